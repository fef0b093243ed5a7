//! Two endpoints on a simulated network, with a seat for a man in the middle.

use std::collections::VecDeque;
use std::io::{self, Read};

use archistar_protocol::{
    Config, Delays, Endpoint, Error, Event, HashKey, Key, Ledger, MAX_MESSAGE_BYTES, Role, Status,
    Unverified,
};
use archistar_synthetic::{Link, Recording};
use archistar_tags::Tag;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

pub const ROLES: [Role; 2] = [Role::Alice, Role::Bob];
pub const HASH_KEY: [u8; 16] = *b"sixteen byte key";

struct Seeded(StdRng);

impl Read for Seeded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.fill_bytes(buffer);
        Ok(buffer.len())
    }
}

pub fn seeded(seed: u64) -> Box<dyn Read + Send> {
    Box::new(Seeded(StdRng::seed_from_u64(seed)))
}

pub fn endpoint(role: Role, config: &Config) -> Endpoint {
    Endpoint::new(role, config.clone(), HashKey::from(HASH_KEY), [7; 32], seeded(role as u64))
        .unwrap()
}

/// A link with few stray events, so that tests are quick.
pub fn clean_link(pairs_hz: f64, qber: f64) -> Link {
    Link { pairs_hz, alice_hz: 1.2 * pairs_hz, bob_hz: 1.2 * pairs_hz, qber, ..Link::bright() }
}

pub fn calibrated(block_bits: u32) -> Config {
    Config { block_bits, delays_ps: Some(Delays::default()), ..Config::default() }
}

/// Decides what is delivered, and to whom, in place of a frame for the given end.
pub type Tamper<'a> = Box<dyn FnMut(Role, Vec<u8>) -> Vec<(Role, Vec<u8>)> + 'a>;

/// One end and what it has reported.
pub struct Side<'a> {
    pub end: Endpoint,
    pub tags: &'a [Tag],
    pub paused: bool,
    pub unverified: VecDeque<Unverified>,
    pub ledgers: Vec<Ledger>,
    pub probes: Vec<bool>,
    pub status: Status,
    pub sent: Vec<Vec<u8>>,
    pub finished: bool,
    pub error: Option<Error>,
}

pub struct Network<'a> {
    pub sides: [Side<'a>; 2],
    pub tamper: Tamper<'a>,
    /// How often the frames on their way were delivered: time, in half round trips.
    pub hops: u32,
    pub most_bytes_in_flight: usize,
    in_flight: Vec<(Role, Vec<u8>)>,
}

impl<'a> Network<'a> {
    pub fn new(config: &Config, recording: &'a Recording) -> Self {
        let side = |role, tags| Side {
            end: endpoint(role, config),
            tags,
            paused: false,
            unverified: VecDeque::new(),
            ledgers: Vec::new(),
            probes: Vec::new(),
            status: Status::default(),
            sent: Vec::new(),
            finished: false,
            error: None,
        };
        Self {
            sides: [side(Role::Alice, &recording.alice[..]), side(Role::Bob, &recording.bob[..])],
            tamper: Box::new(|to, frame| vec![(to, frame)]),
            hops: 0,
            most_bytes_in_flight: 0,
            in_flight: Vec::new(),
        }
    }

    /// Runs until nothing moves. Computing takes no time.
    pub fn run(&mut self) -> &mut Self {
        loop {
            for role in ROLES {
                self.sides[role as usize].feed();
                for frame in self.sides[role as usize].drain() {
                    self.in_flight.extend((self.tamper)(role.peer(), frame));
                }
            }
            if self.in_flight.is_empty() {
                return self;
            }
            let bytes = self.in_flight.iter().map(|(_, frame)| frame.len()).sum();
            self.most_bytes_in_flight = self.most_bytes_in_flight.max(bytes);
            self.hops += 1;
            for (to, frame) in self.in_flight.drain(..) {
                let side = &mut self.sides[to as usize];
                let result = side.end.receive(&frame);
                side.error = side.error.take().or(result.err());
            }
        }
    }

    /// Exchanges the tags of the blocks that both ends have, and returns what each end released.
    pub fn release(&mut self) -> Vec<[Result<Key, Error>; 2]> {
        let [alice, bob] = &mut self.sides;
        let blocks = alice.unverified.drain(..).zip(bob.unverified.drain(..));
        let exchange = |((alice, bob), i): ((Unverified, Unverified), u8)| {
            let pads = [[2 * i; 16], [2 * i + 1; 16]];
            let tags = [alice.tag(&pads[0], b"hers"), bob.tag(&pads[1], b"his")];
            [alice.release(&tags[1], &pads[1], b"his"), bob.release(&tags[0], &pads[0], b"hers")]
        };
        blocks.zip(0..).map(exchange).collect()
    }

    /// Runs an honest link to its end, checks that the ends agree, and returns the ledgers.
    pub fn distil(&mut self) -> Vec<Ledger> {
        self.run();
        let [alice, bob] = &self.sides;
        assert!(alice.finished && bob.finished, "{:?} {:?}", alice.error, bob.error);
        assert_eq!((&alice.ledgers, &alice.probes), (&bob.ledgers, &bob.probes));
        let ledgers = alice.ledgers.clone();
        let keys = self.release();
        let keyed: Vec<_> = ledgers.iter().filter(|ledger| ledger.abort.is_none()).collect();
        assert_eq!(keys.len(), keyed.len());
        for ([alice, bob], ledger) in keys.into_iter().zip(keyed) {
            let (alice, bob) = (alice.unwrap(), bob.unwrap());
            assert!(alice == bob && 8 * alice.len() as u64 == ledger.secret_bits);
            let ones: u32 = alice.iter().map(|byte| byte.count_ones()).sum();
            let bits = ledger.secret_bits as f64;
            assert!((f64::from(ones) - bits / 2.0).abs() < 3.0 * bits.sqrt(), "a biased key");
            let spent = ledger.leaked_bits() + ledger.conceded_bits() + ledger.discarded_bits();
            assert_eq!(spent + ledger.secret_bits, ledger.sifted_bits);
        }
        ledgers
    }
}

impl Side<'_> {
    fn feed(&mut self) {
        while !self.paused && self.end.wants_tags() {
            let result = match self.tags.split_off(..self.tags.len().min(30_000)).unwrap() {
                [] => self.end.end_of_tags(),
                tags => self.end.push_tags(tags),
            };
            self.error = result.err();
        }
    }

    fn drain(&mut self) -> Vec<Vec<u8>> {
        let before = self.sent.len();
        while let Some(event) = self.end.poll() {
            match event {
                Event::Send(frame) => {
                    assert!(frame.len() <= MAX_MESSAGE_BYTES);
                    self.sent.push(frame);
                }
                Event::Status(status) => self.status = status,
                Event::Aborted(ledger) => self.ledgers.push(ledger),
                Event::Probed { clean, .. } => self.probes.push(clean),
                Event::Block(block) => {
                    self.ledgers.push(block.ledger().clone());
                    self.unverified.push_back(block);
                }
                Event::Finished => self.finished = true,
            }
        }
        self.sent[before..].to_vec()
    }
}

/// A frame's kind, read from the first bytes of its message.
pub fn kind(frame: &[u8]) -> &'static str {
    const TIMES: [&str; 3] = ["bare times", "disclosed times", "end of times"];
    const BLOCK: [&str; 10] = [
        "open",
        "sample",
        "compare",
        "request",
        "response",
        "corrected",
        "amplify",
        "confirm",
        "refute",
        "accept",
    ];
    match frame[2] {
        0 => "hello",
        1 => TIMES[usize::from(frame[3])],
        2 => "matches",
        _ => BLOCK[usize::from(frame[3])],
    }
}
