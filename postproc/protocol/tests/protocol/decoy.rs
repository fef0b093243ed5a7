//! Decoy-state BB84, from the sender's pulse records and the receiver's clicks.

use archistar_finite_key::entropy;
use archistar_protocol::{
    Abort, BothEnds, Config, Decoy, Error, Intensities, Key, Ledger, MAX_MESSAGE_BYTES, Role, Step,
};
use archistar_synthetic::Recording;
use archistar_tags::Tag;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::network::{Network, endpoint, seeded};

const DECOY: Decoy = Decoy {
    intensities: Intensities { mean_photons: [0.6, 0.2, 0.0], probabilities: [0.5, 0.3, 0.2] },
    period_ps: 10_000,
    first_pulse_ps: -4_321_000,
};
const TEST_BASIS_SHARE: f64 = 0.3;

pub fn config() -> Config {
    Config { decoy: Some(DECOY), join_tail: true, ..Config::default() }
}

struct Run {
    records: Vec<u8>,
    clicks: Vec<Tag>,
    /// The clicks in the key basis that came from one photon or none.
    safe_bits: u64,
}

/// `arrives` is the probability of a click, given the number of photons.
fn send(pulses: i64, qber: f64, arrives: fn(i32) -> f64) -> Run {
    let mut rng = StdRng::seed_from_u64(1);
    let mut run = Run { records: Vec::new(), clicks: Vec::new(), safe_bits: 0 };
    let empty = DECOY.intensities.mean_photons.map(|mu| (-mu).exp());
    for pulse in 0..pulses {
        let intensity = [0, 0, 0, 0, 0, 1, 1, 1, 2, 2][rng.random_range(0..10)];
        let (basis, bit) = (u8::from(rng.random_bool(TEST_BASIS_SHARE)), rng.random_range(0..2));
        run.records.push(bit + 2 * basis + 4 * intensity as u8);
        let (mut photons, mut product) = (0, rng.random::<f64>());
        while product > empty[intensity] {
            (photons, product) = (photons + 1, product * rng.random::<f64>());
        }
        if rng.random_bool(arrives(photons)) {
            let measured = u8::from(rng.random_bool(TEST_BASIS_SHARE));
            let wrong = rng.random_bool(if measured == basis && photons > 0 { qber } else { 0.5 });
            let time_ps = DECOY.first_pulse_ps + pulse * 10_000 + rng.random_range(-900..900);
            run.clicks
                .push(Tag { time_ps, detectors: 1 << (2 * measured + (bit ^ u8::from(wrong))) });
            run.safe_bits += u64::from(photons < 2 && basis == 0 && measured == 0);
        }
    }
    run
}

fn fibre(photons: i32) -> f64 {
    1.0 - (1.0 - 1e-5) * 0.6_f64.powi(photons)
}

fn distil(run: &Run) -> Result<Vec<(Ledger, [Key; 2])>, Error> {
    let mut seeds = 0..;
    let mut link = BothEnds::new(config(), || Ok(seeded(seeds.next().unwrap())))?;
    let (mut records, mut clicks) = (run.records.chunks(100_001), run.clicks.chunks(7_777));
    let mut blocks = Vec::new();
    loop {
        match link.poll()? {
            Step::Need(Role::Alice) => match records.next() {
                Some(records) => link.end(Role::Alice).push_pulses(records)?,
                None => link.end(Role::Alice).end_of_tags()?,
            },
            Step::Need(Role::Bob) => match clicks.next() {
                Some(clicks) => link.end(Role::Bob).push_tags(clicks)?,
                None => link.end(Role::Bob).end_of_tags()?,
            },
            Step::Block { ledger, keys } => blocks.push((*ledger, keys)),
            Step::Done => return Ok(blocks),
        }
    }
}

#[test]
fn pulses_and_clicks_become_equal_keys_from_single_photons_alone() {
    let run = send(12_000_000, 0.01, fibre);
    let [(ledger, [alice, bob])] = &distil(&run).unwrap()[..] else { panic!("not one block") };
    assert!(alice == bob && 8 * alice.len() as u64 == ledger.secret_bits);
    assert_eq!((ledger.pairs, ledger.sample[0].bits), (run.clicks.len() as u64, 0));
    let ideal = run.safe_bits as f64 * (1.0 - entropy(0.01)) - ledger.syndrome_bits as f64;
    assert!((0.4..1.0).contains(&(ledger.secret_bits as f64 / ideal)), "{ledger}\n{ideal}");
}

#[test]
fn splitting_photon_numbers_gives_no_key_although_it_causes_no_errors() {
    let run = send(12_000_000, 0.01, |photons| if photons < 2 { 0.0 } else { 1.0 });
    let (ledger, keys) = &distil(&run).unwrap()[0];
    assert!(ledger.qber() < 0.012 && keys[0].is_empty());
    assert_eq!(ledger.abort, Some(Abort::TooUncertain));
}

#[test]
fn a_dead_detector_in_the_key_basis_gives_no_key() {
    let mut run = send(12_000_000, 0.01, fibre);
    run.clicks.retain(|click| click.detectors != 0b0010);
    assert_eq!(distil(&run).unwrap()[0].0.abort, Some(Abort::BiasedValues));
}

#[test]
fn intercept_resend_raises_an_alarm() {
    let (ledger, _) = &distil(&send(1_000_000, 0.25, fibre)).unwrap()[0];
    assert_eq!(ledger.abort, Some(Abort::QberTooHigh));
}

#[test]
fn clicks_outside_the_records_are_left_out_and_those_of_one_pulse_merge() {
    let click = |time_ps| Tag { time_ps: DECOY.first_pulse_ps + time_ps, detectors: 1 };
    let clicks = [-20_000, -3_000, 3_000, 20_000, 90_000, 100_000].map(click).into();
    let run = Run { records: vec![0; 10], clicks, safe_bits: 0 };
    assert_eq!(distil(&run).unwrap()[0].0.pairs, 3);
}

#[test]
fn a_message_larger_than_a_frame_arrives_whole() {
    // Each pulse clicks, and its intensity takes a byte of the opening message.
    let pulses = MAX_MESSAGE_BYTES + 1;
    let click = |pulse| Tag { time_ps: DECOY.first_pulse_ps + 10_000 * pulse as i64, detectors: 1 };
    let recording = Recording { bob: (0..pulses).map(click).collect(), ..Recording::default() };
    let mut network = Network::new(&Config { block_bits: 3_000_000, ..config() }, &recording);
    network.sides[0].end.push_pulses(&vec![2; pulses]).unwrap();
    assert_eq!(network.distil()[0].pairs, pulses as u64);
    assert!(network.sides[0].sent.iter().any(|frame| frame.len() == MAX_MESSAGE_BYTES));
}

#[test]
fn wrong_input_and_settings_are_named() {
    let mut run = send(1_000, 0.01, fibre);
    run.records[123] = 12;
    assert!(matches!(distil(&run), Err(Error::PulseRecord { pulse: 123, record: 12 })));
    assert!(matches!(endpoint(Role::Alice, &config()).push_tags(&[]), Err(Error::Input(_))));
    assert!(matches!(endpoint(Role::Bob, &config()).push_pulses(&[]), Err(Error::Input(_))));
    for (config, named) in [
        (Config { decoder: Role::Alice, ..config() }, "decoder bob"),
        (Config { decoy: Some(Decoy { period_ps: 0, ..DECOY }), ..config() }, "period"),
        (Config { block_bits: 0, ..config() }, "block size"),
    ] {
        assert!(config.check().unwrap_err().to_string().contains(named));
    }
}
