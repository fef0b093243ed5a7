//! Flow control, greetings and local faults.

use std::io;

use archistar_protocol::{
    Bound, Budget, Config, Endpoint, Error, HashKey, MAX_MESSAGE_BYTES, Role,
};
use archistar_synthetic::{Link, Recording};

use crate::network::{HASH_KEY, Network, ROLES, calibrated, clean_link, endpoint, kind, seeded};

#[test]
fn pausing_either_end_stops_the_other_and_loses_nothing() {
    let recording = clean_link(400e3, 0.02).record(6.0, 1);
    let config = calibrated(300_000);
    let unpaused = Network::new(&config, &recording).distil();
    for role in ROLES {
        let mut network = Network::new(&config, &recording);
        network.sides[role as usize].paused = true;
        let other = &network.run().sides[role.peer() as usize];
        assert!(other.error.is_none() && !other.end.wants_tags());
        assert!(other.tags.len() > recording.bob.len() / 2, "it read on without its peer");
        network.sides[role as usize].paused = false;
        let pairs = |ledgers: &[archistar_protocol::Ledger]| -> Vec<_> {
            ledgers.iter().map(|ledger| (ledger.pairs, ledger.sifted_bits)).collect()
        };
        assert_eq!(pairs(&network.distil()), pairs(&unpaused));
    }
}

#[test]
fn pairing_waits_for_blocks_that_are_held_up() {
    let recording = clean_link(400e3, 0.02).record(8.0, 2);
    let mut network = Network::new(&calibrated(10_000), &recording);
    network.tamper = Box::new(|to, frame| match kind(&frame) {
        "sample" => Vec::new(),
        _ => vec![(to, frame)],
    });
    for side in &network.run().sides {
        assert!(side.error.is_none() && !side.end.wants_tags() && !side.tags.is_empty());
        assert!(side.status.pairs < 250_000);
    }
}

#[test]
fn a_round_trip_of_50_ms_keeps_several_times_ahead_of_a_bright_link() {
    let (link, seconds) = (Link::bright(), 21.0);
    let recording = link.record(seconds, 3);
    let mut network = Network::new(&calibrated(1_000_000), &recording);
    assert!(network.distil()[1].secret_bits > 0);
    assert!(f64::from(network.hops) * 0.025 < seconds / 5.0, "{} hops", network.hops);
    assert!(network.most_bytes_in_flight < 6 << 20);
    let status = network.sides[1].status;
    assert_eq!(status, network.sides[0].status);
    assert!(status.locked && (status.drift_ppm - link.drift_ppm).abs() < 0.01, "{status:?}");
    assert!((status.link_time_ps as f64 * 1e-12 - seconds).abs() < 0.1, "{status:?}");
}

#[test]
fn empty_or_unrelated_input_finishes_without_a_block() {
    let link = clean_link(30e3, 0.02);
    let (alice, bob) = (link.record(2.0, 4).alice, link.record(2.0, 5).bob);
    for (alice, bob) in [(&alice[..], &bob[..]), (&alice, &[]), (&[], &bob), (&[], &[])] {
        let recording = Recording { alice: alice.to_vec(), bob: bob.to_vec(), pairs: Vec::new() };
        assert_eq!(Network::new(&Config::default(), &recording).distil(), []);
    }
}

fn meet(peer: Endpoint) -> String {
    let recording = Recording::default();
    let mut network = Network::new(&Config::default(), &recording);
    network.sides[1].end = peer;
    network.run().sides[0].error.as_ref().unwrap().to_string()
}

#[test]
fn a_mismatch_is_named() {
    let default = Config::default;
    for (config, named) in [
        (Config { block_bits: 50_000, ..default() }, "block_bits: 1000000 here, 50000 at the peer"),
        (Config { epsilon: Budget::try_from(1e-9).unwrap(), ..default() }, "epsilon: 1e-10 here"),
        (Config { bound: Bound::Lim, ..default() }, "bound"),
        (Config { join_tail: true, ..default() }, "join_tail"),
        (Config { searcher: Role::Bob, ..default() }, "searcher"),
        (Config { decoder: Role::Alice, ..default() }, "decoder"),
        (Config { join_tail: false, ..crate::decoy::config() }, "decoy: none here"),
    ] {
        let error = meet(endpoint(Role::Bob, &config));
        assert!(error.contains(named), "{error}");
    }
    assert!(meet(endpoint(Role::Alice, &default())).contains("both ends have the role Alice"));
    let other_run = Endpoint::new(Role::Bob, default(), HASH_KEY.into(), [8; 32], seeded(0));
    assert!(meet(other_run.unwrap()).contains("another run"));
}

#[test]
fn an_unknown_version_ends_the_run_for_good() {
    let mut end = endpoint(Role::Alice, &Config::default());
    assert!(end.receive(&[2, 0, 0]).unwrap_err().to_string().contains("newer version 2"));
    assert!(matches!(end.push_tags(&[]), Err(Error::Ended)));
}

#[test]
fn a_message_without_end_is_refused() {
    let mut end = endpoint(Role::Alice, &Config::default());
    let frame = vec![1; MAX_MESSAGE_BYTES];
    let error = (0..10).find_map(|_| end.receive(&frame).err()).unwrap();
    assert!(error.to_string().contains("oversized"));
}

#[test]
fn failing_or_stuck_randomness_is_an_error() {
    let recording = clean_link(20e3, 0.02).record(2.0, 6);
    let sources: [Box<dyn io::Read + Send>; 2] = [Box::new(io::empty()), Box::new(io::repeat(0))];
    for source in sources {
        let (config, key) = (calibrated(10_000), HashKey::from(HASH_KEY));
        let mut network = Network::new(&config, &recording);
        network.sides[1].end = Endpoint::new(Role::Bob, config, key, [7; 32], source).unwrap();
        assert!(matches!(network.run().sides[1].error, Some(Error::Randomness(_))));
    }
}
