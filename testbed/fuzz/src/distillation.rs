//! The distillation's frames, as fed to either end. Only the end of a block is authenticated, so
//! nothing needs sealing again.

use std::collections::VecDeque;
use std::sync::LazyLock;

use archistar_bits::Bits;
use archistar_protocol::{Config, Decoy, Delays, Endpoint, Event, Intensities, Role, Unverified};
use archistar_reconcile::{BeliefPropagation, Corrector, Sender};
use archistar_synthetic::Link;
use archistar_tags::Tag;

use crate::support::{encode, join, pieces, seeded, split_once};

/// Stands for the middle of the honest frame at the same place, so that mutations fall on the
/// fields at a frame's ends and not on its bulk.
const ELLIPSIS: &[u8] = b"\xf6..\xa8";
const END_BYTES: usize = 48;
const PERIOD_PS: u32 = 10_000;
const PAD: [u8; 16] = [9; 16];

/// An honest run, and what each end's owner gave it.
struct Scene {
    config: Config,
    tags: [Vec<Tag>; 2],
    pulses: Vec<u8>,
    /// For each end, the frames that it received.
    frames: [Vec<Vec<u8>>; 2],
    /// For each end, the peer's tag on each block.
    seals: [Vec<[u8; 16]>; 2],
}

static SCENES: LazyLock<[Scene; 5]> = LazyLock::new(|| {
    let epsilon = 1e-3.try_into().unwrap();
    let plain = Config { block_bits: 10_000, epsilon, ..Config::default() };
    let calibrated = Config { delays_ps: Some(Delays::default()), ..plain.clone() };
    let scenes = [
        Scene::entangled(calibrated.clone(), 0.005),
        Scene::entangled(Config { decoder: Role::Alice, ..calibrated.clone() }, 0.005),
        // An abort, and then probes.
        Scene::entangled(calibrated, 0.2),
        Scene::entangled(plain.clone(), 0.005),
        Scene::pulsed(plain),
    ];
    let scenes = scenes.map(Scene::played);
    assert!(scenes[..2].iter().all(|scene| !scene.seals[0].is_empty()), "no key is made");
    scenes
});

/// One end, and what it has put out.
struct Player<'a> {
    end: Endpoint,
    tags: &'a [Tag],
    pulses: &'a [u8],
    sent: VecDeque<Vec<u8>>,
    blocks: Vec<Unverified>,
    finished: bool,
}

impl Scene {
    fn new(config: Config, tags: [Vec<Tag>; 2], pulses: Vec<u8>) -> Self {
        Self { config, tags, pulses, frames: Default::default(), seals: Default::default() }
    }

    fn entangled(config: Config, qber: f64) -> Self {
        let (pairs_hz, singles_hz) = (700e3, 720e3);
        let rates = Link { pairs_hz, alice_hz: singles_hz, bob_hz: singles_hz, ..Link::bright() };
        let recording = Link { qber, drift_ppm: 0.0, ..rates }.record(0.032, 1);
        Self::new(config, [recording.alice, recording.bob], Vec::new())
    }

    fn pulsed(config: Config) -> Self {
        let intensities =
            Intensities { mean_photons: [0.6, 0.2, 0.0], probabilities: [0.5, 0.3, 0.2] };
        let decoy = Some(Decoy { intensities, period_ps: PERIOD_PS, first_pulse_ps: 0 });
        let draws = seeded(2).take_bytes(6_000);
        let click = |(pulse, draw): (i64, &u8)| Tag {
            time_ps: pulse * i64::from(PERIOD_PS),
            detectors: 1 << (draw & 3 ^ draw >> 7 << 1),
        };
        let clicks = (0..).zip(&draws).step_by(2).map(click).collect();
        let pulses = draws.iter().map(|draw| draw % 12).collect();
        Self::new(Config { decoy, ..config }, [Vec::new(), clicks], pulses)
    }

    fn player(&self, role: Role) -> Player<'_> {
        let (config, random) = (self.config.clone(), Box::new(seeded(role as u64)));
        let end = Endpoint::new(role, config, [3; 16].into(), [7; 32], random).unwrap();
        let pulses = if role == Role::Alice { &self.pulses[..] } else { &[] };
        let (tags, sent, blocks) = (&self.tags[role as usize], VecDeque::new(), Vec::new());
        let mut player = Player { end, tags, pulses, sent, blocks, finished: false };
        player.go_on().unwrap();
        player
    }

    fn played(self) -> Self {
        let mut players = [Role::Alice, Role::Bob].map(|role| self.player(role));
        let mut frames = [Vec::new(), Vec::new()];
        while let Some((to, frame)) =
            (0..2).find_map(|to| Some((to, players[1 - to].sent.pop_front()?)))
        {
            players[to].receive(&frame).unwrap();
            frames[to].push(frame);
        }
        let seal = |block: &Unverified| block.tag(&PAD, &[]);
        let seals = [1, 0].map(|peer| players[peer].blocks.iter().map(seal).collect());
        Self { frames, seals, ..self }
    }
}

impl Player<'_> {
    fn receive(&mut self, frame: &[u8]) -> Option<()> {
        self.end.receive(frame).ok()?;
        self.go_on()
    }

    fn go_on(&mut self) -> Option<()> {
        while self.end.wants_tags() {
            let pushed = match (std::mem::take(&mut self.tags), std::mem::take(&mut self.pulses)) {
                ([], []) => self.end.end_of_tags(),
                ([], pulses) => self.end.push_pulses(pulses),
                (tags, _) => self.end.push_tags(tags),
            };
            pushed.ok()?;
        }
        while let Some(event) = self.end.poll() {
            match event {
                Event::Send(frame) => self.sent.push_back(frame),
                Event::Block(block) => self.blocks.push(block),
                Event::Aborted(ledger) => assert!(ledger.to_string().contains("no key")),
                Event::Finished => self.finished = true,
                _ => {}
            }
        }
        Some(())
    }
}

fn middle(frame: &[u8]) -> Option<&[u8]> {
    frame.get(END_BYTES..frame.len().checked_sub(END_BYTES)?)
}

/// A scene, and the frames for one of its ends.
fn replay(role: Role, input: &[u8]) -> Option<()> {
    let (&scene, frames) = input.split_first()?;
    let scene = SCENES.get(usize::from(scene))?;
    let (honest, mut player) = (&scene.frames[role as usize], scene.player(role));
    let mut is_changed = false;
    for (place, piece) in pieces(frames).into_iter().enumerate() {
        let frame = match (split_once(piece, ELLIPSIS), honest.get(place).and_then(|f| middle(f))) {
            (Some((start, end)), Some(middle)) => [start, middle, end].concat(),
            _ => piece.to_vec(),
        };
        is_changed |= honest.get(place) != Some(&frame);
        player.receive(&frame)?;
        for block in player.blocks.drain(..) {
            let seal = scene.seals[role as usize].get(block.ledger().block as usize);
            let is_released = seal.is_some_and(|seal| block.release(seal, &PAD, &[]).is_ok());
            assert_eq!(is_released, !is_changed, "a key is released if no frame was changed");
        }
    }
    player.finished.then_some(())
}

fn transcripts(role: Role) -> Vec<Vec<u8>> {
    let shorten = |frame: &Vec<u8>| match middle(frame) {
        Some(_) => [&frame[..END_BYTES], ELLIPSIS, &frame[frame.len() - END_BYTES..]].concat(),
        None => frame.clone(),
    };
    let transcript = |(number, scene): (u8, &Scene)| {
        [vec![number], join(scene.frames[role as usize].iter().map(shorten))].concat()
    };
    (0..).zip(&*SCENES).map(transcript).collect()
}

pub fn publisher(input: &[u8]) -> Option<()> {
    replay(Role::Bob, input)
}

pub fn frames_for_publishers() -> Vec<Vec<u8>> {
    transcripts(Role::Bob)
}

pub fn searcher(input: &[u8]) -> Option<()> {
    replay(Role::Alice, input)
}

pub fn frames_for_searchers() -> Vec<Vec<u8>> {
    transcripts(Role::Alice)
}

/// A block's length, its errors and their estimate; then what is added to each message in turn.
/// Both ends run, since a replay could not answer what a misled corrector asks next.
pub fn reconciliation(input: &[u8]) -> Option<()> {
    let [length, qber, estimate, noise @ ..] = input else { return None };
    let (len, mut noise) = (usize::from(*length) * 33, pieces(noise).into_iter());
    let mut disturb = |mut message: Vec<u8>| {
        let noise = noise.next().unwrap_or_default();
        message.resize(message.len().max(noise.len()), 0);
        message.iter_mut().zip(noise).for_each(|(byte, noise)| *byte ^= noise);
        message
    };
    let alice = Bits::random(len, &mut seeded(1)).unwrap();
    let mut bob = seeded(2).bits(len, f64::from(*qber) / 1_000.0);
    bob ^= &alice;
    let mut sender = Sender::new(&alice);
    let mut corrector = Corrector::new(&bob, f64::from(*estimate) / 1_000.0).unwrap();
    while let Some(request) = corrector.request() {
        let response =
            sender.answer(&postcard::from_bytes(&disturb(encode(request))).ok()?).ok()?;
        let response = postcard::from_bytes(&disturb(encode(&response))).ok()?;
        corrector.receive(&response, &mut BeliefPropagation::default()).ok()?;
    }
    assert!(sender.leaked_bits() <= len as u64);
    (corrector.finish().unwrap().key == alice).then_some(())
}

pub fn reconciliations() -> Vec<Vec<u8>> {
    let blocks = [[250, 20, 20], [120, 50, 5], [3, 200, 200]];
    blocks.map(|block| [block.into(), join([[0; 5]; 6])].concat()).into()
}
