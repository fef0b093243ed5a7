//! A man in the middle of the classical channel.

use std::cell::Cell;
use std::collections::BTreeSet;

use archistar_hashing::collision_probability;
use archistar_protocol::{Abort, Budget, Config, Endpoint, Error, Role, Unverified};
use archistar_synthetic::Recording;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::network::{Network, calibrated, clean_link, kind, seeded};

/// A run with calibration and several blocks, so that every kind of message precedes its last key.
fn scenario() -> (Config, Recording) {
    let config = Config { block_bits: 15_000, join_tail: true, ..Config::default() };
    (config, clean_link(50e3, 0.01).record(7.0, 1))
}

#[derive(Clone, Copy, Debug)]
enum Attack {
    Replay,
    Reorder,
    Reflect,
    Drop,
    Truncate,
    Extend,
    /// Flips this bit, counted from the frame's end and around.
    Alter(usize),
}

/// Attacks the first frame of `target`, a receiver and a kind, and checks that no block that ends
/// after it gives key at either end.
fn attack(config: &Config, recording: &Recording, target: (Role, &str), attack: Attack) {
    let (struck, earlier_blocks, mut held) = (Cell::new(false), Cell::new(0), None);
    let mut network = Network::new(config, recording);
    network.tamper = Box::new(|to, mut frame| {
        if to == target.0
            && let Some(late) = held.take()
        {
            return vec![(to, frame), (to, late)];
        }
        if struck.get() || (to, kind(&frame)) != target {
            earlier_blocks.update(|n| n + usize::from(!struck.get() && kind(&frame) == "accept"));
            return vec![(to, frame)];
        }
        struck.set(true);
        match attack {
            Attack::Replay => return vec![(to, frame.clone()), (to, frame)],
            Attack::Reflect => return vec![(to.peer(), frame.clone()), (to, frame)],
            Attack::Drop => return Vec::new(),
            Attack::Reorder => {
                held = Some(frame);
                return Vec::new();
            }
            Attack::Truncate => frame.truncate(frame.len() - 1),
            Attack::Extend => frame.push(0),
            Attack::Alter(bit) => {
                let at = frame.len() - 1 - bit / 8 % frame.len();
                frame[at] ^= 1 << (bit % 8);
            }
        }
        vec![(to, frame)]
    });
    let released = network.run().release();
    assert!(struck.get());
    // A copy of a block's last message arrives once that block is over, and ends the run.
    let too_late = matches!(
        (attack, target.1),
        (Attack::Replay, "confirm" | "accept") | (Attack::Reflect, "accept")
    );
    assert!(!too_late || network.sides.iter().any(|side| side.error.is_some()));
    let honest = earlier_blocks.get() + usize::from(too_late);
    for keys in released.iter().skip(honest) {
        assert!(keys.iter().all(Result::is_err), "{attack:?} on {target:?} went unnoticed");
    }
}

fn attack_every_kind(attacks: &[Attack]) {
    let (config, recording) = scenario();
    let mut honest = Network::new(&config, &recording);
    assert!(honest.distil().iter().filter(|ledger| ledger.secret_bits > 0).count() >= 2);
    let mut targets = 0;
    for (side, to) in honest.sides.iter().zip([Role::Bob, Role::Alice]) {
        for kind in BTreeSet::from_iter(side.sent.iter().map(|frame| kind(frame))) {
            attacks.iter().for_each(|how| attack(&config, &recording, (to, kind), *how));
            targets += 1;
        }
    }
    // The greeting counts twice, and a refutation has a test of its own.
    assert_eq!(targets, 15);
}

#[test]
fn replayed_reordered_or_reflected_messages_give_no_key() {
    attack_every_kind(&[Attack::Replay, Attack::Reorder, Attack::Reflect]);
}

#[test]
fn dropped_truncated_extended_or_altered_messages_give_no_key() {
    let altered = [Attack::Alter(0), Attack::Alter(77), Attack::Alter(1_003)];
    attack_every_kind(&[&[Attack::Drop, Attack::Truncate, Attack::Extend], &altered[..]].concat());
}

#[test]
fn a_changed_header_causes_no_panic_and_no_unequal_keys() {
    let (config, recording) = (calibrated(10_000), clean_link(15e3, 0.02).record(2.0, 2));
    let mut rng = StdRng::seed_from_u64(2);
    for _ in 0..40 {
        let mut network = Network::new(&config, &recording);
        let (victim, mut seen) = (rng.random_range(2..30), 0);
        let (offset, byte): (usize, u8) = (rng.random_range(0..24), rng.random_range(1..=255));
        network.tamper = Box::new(move |to, mut frame| {
            seen += 1;
            if seen == victim {
                let at = offset % frame.len();
                frame[at] ^= byte;
            }
            vec![(to, frame)]
        });
        for [alice, bob] in network.run().release() {
            assert_eq!(alice.ok(), bob.ok());
        }
    }
}

#[test]
fn a_failed_confirmation_aborts_and_taints_the_rest_of_the_run() {
    let recording = clean_link(40e3, 0.01).record(2.0, 3);
    for refutation in [None, Some(Attack::Replay), Some(Attack::Reflect), Some(Attack::Extend)] {
        let mut network = Network::new(&calibrated(10_000), &recording);
        let mut first = true;
        network.tamper = Box::new(move |to, mut frame| match (kind(&frame), refutation) {
            ("confirm", _) if std::mem::take(&mut first) => {
                frame[25] ^= 1;
                vec![(to, frame)]
            }
            ("refute", Some(Attack::Replay)) => vec![(to, frame.clone()), (to, frame)],
            ("refute", Some(Attack::Reflect)) => vec![(to.peer(), frame)],
            ("refute", Some(_)) => vec![(to, [&frame[..], &[0]].concat())],
            _ => vec![(to, frame)],
        });
        let released = network.run().release();
        let [alice, bob] = &network.sides;
        assert_eq!(alice.ledgers[0].abort, Some(Abort::NotConfirmed));
        assert_eq!(alice.error.is_some() || bob.error.is_some(), refutation.is_some());
        assert_eq!(released.is_empty(), refutation.is_some());
        assert!(released.iter().flatten().all(|key| matches!(key, Err(Error::Forged))));
    }
}

fn blocks(recording: &Recording, bob_hash_key: [u8; 16]) -> [Vec<Unverified>; 2] {
    let config = calibrated(10_000);
    let mut network = Network::new(&config, recording);
    network.sides[1].end =
        Endpoint::new(Role::Bob, config, bob_hash_key.into(), [7; 32], seeded(1)).unwrap();
    network.run();
    network.sides.map(|side| side.unverified.into())
}

#[test]
fn a_tag_holds_only_for_its_author_block_pad_context_and_key() {
    let recording = clean_link(70e3, 0.01).record(2.0, 4);
    let [alice, bob] = blocks(&recording, crate::network::HASH_KEY);
    let (pad, other_pad) = ([1; 16], [2; 16]);
    let tags: Vec<_> = bob.iter().map(|block| block.tag(&pad, b"context")).collect();
    let mut alice = alice.into_iter();
    let mut next = || alice.next().unwrap();
    assert!(next().release(&tags[0], &pad, b"context").is_ok());
    assert!(next().release(&tags[0], &pad, b"context").is_err(), "replayed");
    assert!(next().release(&tags[2], &other_pad, b"context").is_err());
    assert!(next().release(&tags[3], &pad, b"context\0").is_err());
    let block = next();
    let own = block.tag(&pad, b"context");
    assert!(block.release(&own, &pad, b"context").is_err(), "reflected");

    let [mut alice, bob] = blocks(&recording, [9; 16]);
    assert!(alice.remove(0).release(&bob[0].tag(&pad, b""), &pad, b"").is_err());
}

#[test]
fn the_hashes_fit_the_smallest_budget_at_the_greatest_lengths() {
    let budget = Budget::try_from(1e-18).unwrap();
    // Two tags, each on both directions of a run of 2^60 bytes.
    assert!(2.0 * 2.0 * collision_probability(1 << 59) <= 2_f64.powi(-70));
    assert!(2_f64.powi(-70) <= budget.authentication());
    // The last of the largest blocks, with every pair sifted.
    assert!(Config { block_bits: 50_000_001, ..Config::default() }.check().is_err());
    assert!(collision_probability(4 * 50_000_000 / 8) <= 2_f64.powi(-107));
    assert!(2_f64.powi(-107) <= budget.confirmation());
}
