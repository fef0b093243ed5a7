//! BBM92 on honest, noisy and attacked links.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use archistar_bits::Bits;
use archistar_finite_key::entropy;
use archistar_protocol::{Abort, Bound, Config, Pairs, Role, Tally, tally_by_basis};
use archistar_reconcile::{BeliefPropagation, Decoder, DecoderError, Job};
use archistar_synthetic::{Link, Recording};
use archistar_tags::stream::{self, Item};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::network::{Network, ROLES, calibrated, clean_link, kind};

/// Eve measures Bob's photons during `seconds` in a basis that `basis` picks, and sends him
/// what she found. His basis and his time stay as they were.
fn intercept(recording: &mut Recording, seconds: Range<f64>, basis: fn(&mut StdRng) -> u32) {
    let mut rng = StdRng::seed_from_u64(1);
    for (alice, bob) in &recording.pairs {
        let bob_basis = bob.detectors.trailing_zeros() / 2;
        if seconds.contains(&(alice.time_ps as f64 * 1e-12)) && basis(&mut rng) != bob_basis {
            let at = recording.bob.partition_point(|tag| tag.time_ps < bob.time_ps);
            recording.bob[at].detectors = 1 << (2 * bob_basis + rng.random_range(0..2));
        }
    }
}

fn any_basis(rng: &mut StdRng) -> u32 {
    rng.random_range(0..2)
}

#[test]
fn a_million_bits_at_2_5_percent_keep_65_percent_of_the_asymptote() {
    let recording = clean_link(400e3, 0.025).record(5.05, 1);
    let config = Config { join_tail: true, ..calibrated(1_000_000) };
    let [ledger] = &Network::new(&config, &recording).distil()[..] else { panic!("not one block") };
    assert!((990_000..1_020_000).contains(&ledger.sifted_bits), "{ledger}");
    assert!((ledger.qber() - 0.025).abs() < 0.001, "{ledger}");
    let asymptote = ledger.sifted_bits as f64 * (1.0 - 2.0 * entropy(0.025));
    assert!((0.65..0.85).contains(&(ledger.secret_bits as f64 / asymptote)), "{ledger}");
}

#[test]
fn the_length_obeys_the_published_theorem() {
    for (sifted_bits, qber) in [(1e4, 0.01), (3e4, 0.04), (2e5, 0.065)] {
        let recording = clean_link(sifted_bits, qber).record(2.0, 2);
        let [ledger] = &Network::new(&calibrated(1_000_000), &recording).distil()[..] else {
            panic!("not one block")
        };
        let (m, k) = (ledger.sifted_bits as f64, ledger.sample_bits as f64);
        let delta = ledger.sample.into_iter().sum::<Tally>().qber();
        let nu = (m * (k + 1.0) * (2e10_f64).ln() / ((m - k) * k * k)).sqrt();
        let leak = (ledger.syndrome_bits + ledger.confirmation_bits) as f64;
        let most = (m - k) * (1.0 - entropy(delta + nu)) - leak - 2.0 * 0.5e10_f64.log2();
        assert!(leak > (m - k) * entropy(ledger.qber()) * 0.95, "{ledger}");
        assert!(ledger.secret_bits > 0 && (ledger.secret_bits as f64) < most, "{ledger}");
    }
}

#[test]
fn the_2021_bound_gives_more_on_a_short_block() {
    let recording = clean_link(10e3, 0.02).record(2.0, 3);
    let [older, newer] = [Bound::TomamichelLeverrier, Bound::Lim].map(|bound| {
        Network::new(&Config { bound, ..calibrated(10_000) }, &recording).distil()[0].secret_bits
    });
    assert!(0 < older && older < newer, "{older} {newer}");
}

#[test]
fn either_end_may_search_and_either_may_decode() {
    let recording = clean_link(50e3, 0.02).record(3.0, 4);
    for (searcher, decoder) in ROLES.into_iter().flat_map(|a| ROLES.map(|b| (a, b))) {
        let config = Config { searcher, decoder, join_tail: true, ..calibrated(20_000) };
        let ledgers = Network::new(&config, &recording).distil();
        let pairs: Vec<_> = ledgers.iter().map(|ledger| ledger.pairs).collect();
        assert!(matches!(pairs[..], [40_000, 40_000, 60_000..72_000]), "{pairs:?}");
        assert!(ledgers.iter().all(|ledger| ledger.secret_bits > 0));
    }
}

#[test]
fn a_singlet_source_or_one_inverted_basis_gives_key() {
    let mut recording = Link { singlet: true, ..clean_link(30e3, 0.02) }.record(2.0, 5);
    for anticorrelated in [[true, true], [false, true]] {
        let ledger = &Network::new(&calibrated(100_000), &recording).distil()[0];
        assert_eq!(ledger.anticorrelated, anticorrelated);
        assert!(ledger.secret_bits > 0 && ledger.qber() < 0.03, "{ledger}");
        recording.bob.iter_mut().filter(|tag| tag.detectors < 4).for_each(|tag| tag.detectors ^= 3);
    }
}

#[test]
fn double_clicks_are_kept_with_a_random_bit() {
    let mut recording = clean_link(60e3, 0.0).record(2.0, 6);
    for (i, tag) in recording.bob.iter_mut().enumerate().filter(|(i, _)| i % 20 == 0) {
        tag.detectors = [0b0011, 0b1100, 0b1111][i % 3];
    }
    let ledger = &Network::new(&calibrated(100_000), &recording).distil()[0];
    assert!(ledger.pairs as f64 > 0.97 * recording.pairs.len() as f64, "{ledger}");
    assert!((ledger.qber() - 0.025).abs() < 0.003, "{ledger}");
}

#[test]
fn published_times_carry_neither_detector_nor_delay() {
    let bob_delays_ps = [0, 1_500, -2_000, 3_500];
    let link = Link { bob_delays_ps, drift_ppm: 0.0, ..clean_link(100e3, 0.02) };
    let recording = link.record(6.0, 7);
    let mut network = Network::new(&Config::default(), &recording);
    let ledger = &network.distil()[0];
    let mut bare = Vec::new();
    for frame in network.sides[1].sent.iter().filter(|frame| kind(frame) == "bare times") {
        let bytes: &[u8] = postcard::from_bytes(&frame[4..]).unwrap();
        let Some(Item::Tags(tags)) = stream::Decoder::default().feed(bytes).unwrap().pop() else {
            panic!("no tags")
        };
        bare.extend(tags);
    }
    assert!(bare.iter().all(|tag| tag.detectors == 0 && tag.time_ps % 256 == 0));

    // What an eavesdropper sees who knows when each photon arrived.
    let mut lateness_ps = [const { Vec::new() }; 4];
    for (alice, bob) in recording.pairs.iter().filter(|(_, bob)| bob.time_ps > bare[0].time_ps) {
        let true_ps = link.bob_clock_ps(alice.time_ps);
        let seen = bare[bare.partition_point(|tag| tag.time_ps < true_ps - 8_000)].time_ps;
        lateness_ps[bob.detectors.trailing_zeros() as usize].push((seen - true_ps) as f64);
    }
    let hidden_pairs: usize = lateness_ps.iter().map(Vec::len).sum();
    assert!(ledger.secret_bits > 0 && (ledger.pairs as f64) < 1.001 * hidden_pairs as f64);
    let means = lateness_ps.map(|all| all.iter().sum::<f64>() / all.len() as f64);
    assert!(means.iter().all(|mean| (mean - means[0]).abs() < 40.0), "{means:?}");
}

#[test]
fn intercept_resend_raises_an_alarm_and_gives_no_key() {
    for basis in [any_basis, |_: &mut StdRng| 0] {
        let mut recording = clean_link(60e3, 0.01).record(1.9, 8);
        intercept(&mut recording, 0.0..2.0, basis);
        let mut network = Network::new(&calibrated(20_000), &recording);
        let [ledger] = &network.distil()[..] else { panic!("not one block") };
        assert!(ledger.abort.unwrap().is_alarm() && (0.22..0.28).contains(&ledger.qber()));
        assert_eq!((ledger.secret_bits, ledger.syndrome_bits), (0, 0));
        assert_eq!(network.sides[0].probes, [false; 4]);
    }
}

#[test]
fn key_resumes_after_an_attack_and_repeated_aborts_back_off() {
    // A block or a probe takes 20,000 pairs, which is 0.2 s. Eve spares the probes.
    let mut recording = clean_link(100e3, 0.01).record(2.45, 9);
    for seconds in [0.2..0.6, 0.8..1.0, 1.4..1.6] {
        intercept(&mut recording, seconds, any_basis);
    }
    let mut network = Network::new(&calibrated(10_000), &recording);
    let aborts: Vec<_> = network.distil().iter().map(|ledger| ledger.abort).collect();
    let noisy = Some(Abort::QberTooHigh);
    assert_eq!(aborts[..4], [None, noisy, noisy, noisy]);
    assert_eq!(network.sides[0].probes, [false, true, true, true, true, true, true, true]);

    let mut recording = clean_link(100e3, 0.01).record(2.0, 9);
    intercept(&mut recording, 0.2..0.8, any_basis);
    let ledgers = Network::new(&calibrated(10_000), &recording).distil();
    assert_eq!([ledgers[0].abort, ledgers[1].abort, ledgers[2].abort], [None, noisy, None]);
}

#[test]
fn an_attack_in_the_more_frequent_basis_is_not_averaged_away() {
    for (kept_of_10, abort) in [(3, Abort::QberTooHigh), (1, Abort::BiasedBases)] {
        let mut recording = clean_link(100e3, 0.0).record(2.0, 10);
        // On a third of the photons, Eve learns basis 0 and disturbs only the rarer basis 1.
        intercept(&mut recording, 0.0..0.6, |_| 0);
        recording.bob.retain(|tag| tag.detectors < 4 || tag.time_ps % 10 < kept_of_10);
        let ledger = &Network::new(&calibrated(1_000_000), &recording).distil()[0];
        assert!(ledger.qber() < 0.04, "{ledger}");
        assert_eq!(ledger.abort, Some(abort), "{ledger}");
    }
}

#[test]
fn a_dead_detector_at_either_end_gives_no_key() {
    for (alice_dead, bob_dead) in [(0b0010, 0), (0, 0b0100), (0b1010, 0b1010)] {
        let mut recording = clean_link(100e3, 0.01).record(2.0, 11);
        recording.alice.retain(|tag| tag.detectors & alice_dead == 0);
        recording.bob.retain(|tag| tag.detectors & bob_dead == 0);
        let ledger = &Network::new(&calibrated(1_000_000), &recording).distil()[0];
        assert!(ledger.qber() < 0.02, "{ledger}");
        assert_eq!(ledger.abort, Some(Abort::BiasedValues), "{ledger}");
    }
}

#[test]
fn the_ledger_explains_why_there_is_no_key() {
    for (pairs_hz, qber, abort) in
        [(800.0, 0.0, Abort::TooShort), (10e3, 0.07, Abort::TooUncertain)]
    {
        let recording = clean_link(pairs_hz, qber).record(2.0, 11);
        let ledger = &Network::new(&calibrated(100_000), &recording).distil()[0];
        assert_eq!(ledger.abort, Some(abort));
        assert!(!abort.is_alarm() && ledger.to_string().ends_with(&format!("no key: {abort}")));
    }
}

struct Counting(Arc<AtomicUsize>, Option<BeliefPropagation>);

impl Decoder for Counting {
    fn decode(&mut self, jobs: &[Job]) -> Result<Vec<Option<Bits>>, DecoderError> {
        self.0.fetch_add(jobs.len(), Ordering::Relaxed);
        self.1.as_mut().map_or(Ok(vec![None; jobs.len()]), |decoder| decoder.decode(jobs))
    }
}

#[test]
fn the_decoder_is_replaceable_and_its_failures_are_charged() {
    let recording = clean_link(30e3, 0.02).record(2.0, 12);
    for (inner, abort) in
        [(Some(BeliefPropagation::default()), None), (None, Some(Abort::NothingLeft))]
    {
        let jobs = Arc::new(AtomicUsize::new(0));
        let mut network = Network::new(&calibrated(100_000), &recording);
        network.sides[Role::Bob as usize].end.set_decoder(Box::new(Counting(jobs.clone(), inner)));
        assert_eq!(network.distil()[0].abort, abort);
        assert!(jobs.load(Ordering::Relaxed) > 0);
    }
}

#[test]
fn sifting_equals_a_plain_filter() {
    let mut rng = StdRng::seed_from_u64(13);
    for len in [0, 1, 63, 64, 65, 128, 1000] {
        for agreement in [0.0, 0.5, 1.0] {
            let mut draw = |p| -> Bits { (0..len).map(|_| rng.random_bool(p)).collect() };
            let (bases, values, same) = (draw(0.5), draw(0.5), draw(agreement));
            let peer = (0..len).map(|i| bases.get(i) == same.get(i)).collect();
            let sifted = Pairs::new(bases.clone(), values.clone()).unwrap().sift(&peer).unwrap();
            let kept = || (0..len).filter(|&i| same.get(i));
            assert_eq!(sifted.values, kept().map(|i| values.get(i)).collect());
            assert_eq!(sifted.bases, kept().map(|i| bases.get(i)).collect());
            let expected = [false, true].map(|basis| {
                let members = || kept().filter(|&i| bases.get(i) == basis);
                let errors = members().filter(|&i| values.get(i)).count() as u64;
                Tally { bits: members().count() as u64, errors }
            });
            assert_eq!(tally_by_basis(&sifted.bases, &sifted.values), expected);
        }
    }
    assert!(Pairs::default().sift(&Bits::zeros(1)).is_none());
}
