//! Locks onto synthetic links and compares the result with their truth.

use archistar_presift::{Error, Extent, Survey, survey};
use archistar_synthetic::{Link, Recording};
use archistar_tags::Tag;

const SECOND_PS: i64 = 1_000_000_000_000;

fn surveyed(alice: &[Tag], bob: &[Tag]) -> Result<Survey, Error> {
    let chunks = |tags: &[Tag]| tags.chunks(10_000).map(|c| Ok(c.to_vec())).collect::<Vec<_>>();
    survey(chunks(alice), chunks(bob), Extent::Whole)
}

/// Checks the clock, and that the coincidences number 95% to 105% of the pairs in both recordings.
fn assert_found(link: &Link, recording: &Recording) -> Survey {
    let Recording { alice, bob, pairs } = recording;
    let survey = surveyed(alice, bob).unwrap_or_else(|error| panic!("{error}: {link:?}"));
    let offset_ps = link.bob_clock_ps(alice[0].time_ps) - alice[0].time_ps;
    let holds =
        |tags: &[Tag], tag: &Tag| tags.binary_search_by_key(&tag.time_ps, |t| t.time_ps).is_ok();
    let pairs = pairs.iter().filter(|(a, b)| holds(alice, a) && holds(bob, b)).count();
    let share = survey.coincidences as f64 / pairs as f64;
    assert!((0.95..1.05).contains(&share), "{share} of the pairs: {survey:?} {link:?}");
    assert!((survey.offset_ps - offset_ps).abs() < 200, "not {offset_ps}: {survey:?} {link:?}");
    assert!((survey.drift_ppm - link.drift_ppm).abs() < 2e-4, "{survey:?} {link:?}");
    survey
}

#[test]
fn locks_on_a_faint_link_across_all_offsets_and_drifts() {
    for seed in 0..11 {
        let offset_ps = (seed % 5 - 2) * (SECOND_PS / 2 - 1_234_567 * seed);
        let link = Link { offset_ps, drift_ppm: (seed - 5) as f64 * 20.0, ..Link::faint() };
        assert_found(&link, &link.record(2.0, seed as u64));
    }
}

#[test]
fn locks_on_one_second_at_any_rate() {
    let rates = [(200e3, 500e3, 320e3), (25e3, 500e3, 500e3), (500.0, 3e3, 2e3), (3e3, 400e3, 5e3)];
    for (pairs_hz, alice_hz, bob_hz) in rates {
        let link = Link { pairs_hz, alice_hz, bob_hz, ..Link::bright() };
        assert_found(&link, &link.record(1.0, 1));
    }
}

#[test]
fn locks_on_a_bright_recording_shorter_than_three_blocks() {
    for seconds in [0.1, 0.4] {
        let link = Link { drift_ppm: -91.0, ..Link::bright() };
        let Recording { alice, bob, pairs } = link.record(seconds, 13);
        let survey = surveyed(&alice, &bob).unwrap();
        assert_eq!(survey.locked_blocks, 3);
        assert!(survey.coincidences as f64 > 0.97 * pairs.len() as f64, "{survey:?}");
    }
}

#[test]
fn searches_deeper_for_a_fainter_link() {
    let link = Link { pairs_hz: 1_600.0, drift_ppm: -87.0, ..Link::faint() };
    assert_found(&link, &link.record(3.0, 2));
}

#[test]
fn clock_values_do_not_matter() {
    let year_ps = 1 << 61;
    let clocks = [
        (i64::MAX - 4 * SECOND_PS, SECOND_PS),
        (i64::MIN + 2 * SECOND_PS, -SECOND_PS),
        (-SECOND_PS, 0),
        (0, 17 * SECOND_PS),
        (year_ps, -2 * year_ps),
    ];
    for (start_ps, offset_ps) in clocks {
        let link = Link { start_ps, offset_ps, ..Link::faint() };
        assert_found(&link, &link.record(2.0, 3));
    }
}

#[test]
fn recordings_may_start_and_end_apart() {
    for (offset_ps, late_ms) in [(SECOND_PS, 300), (-SECOND_PS, 1_700), (0, 4_100), (-9 << 50, 900)]
    {
        let link = Link { offset_ps, drift_ppm: -99.0, ..Link::faint() };
        let whole = link.record(9.0, 4);
        let cut = |tags: &[Tag]| tags[65 * late_ms..tags.len() - 100_000].to_vec();
        assert_found(&link, &Recording { alice: cut(&whole.alice), ..whole.clone() });
        assert_found(&link, &Recording { bob: cut(&whole.bob), ..whole.clone() });
    }
}

#[test]
fn calibrates_the_delays_of_both_sides() {
    for (scale, base) in [(1, Link::faint()), (4, Link::bright()), (20, Link::faint())] {
        let alice_delays_ps = [900, -300, 100, -700].map(|ps| ps * scale);
        let bob_delays_ps = [-800, 650, 400, -250].map(|ps| ps * scale);
        let link = Link { alice_delays_ps, bob_delays_ps, ..base };
        let survey = assert_found(&link, &link.record(2.0, 5));
        let found = [survey.alice_delays.0, survey.bob_delays.0].concat();
        let truth = [alice_delays_ps, bob_delays_ps].concat();
        assert!(found.iter().zip(truth).all(|(found, ps)| (found - ps).abs() < 50), "{survey:?}");
        assert!(survey.window_ps < 4_000.0, "{survey:?}");
    }
}

#[test]
fn follows_a_wandering_drift() {
    for wander_ppm in [0.01, 0.3, 2.0] {
        let link = Link { wander_ppm, wander_period_s: 20.0, ..Link::faint() };
        let recording = link.record(10.0, 6);
        let survey = surveyed(&recording.alice, &recording.bob).unwrap();
        assert_eq!(survey.locked_blocks, survey.blocks, "{survey:?}");
        assert!(survey.coincidences as f64 > 0.97 * recording.pairs.len() as f64, "{survey:?}");
        assert!(survey.window_ps < 4_000.0 && survey.wander_ps > 1e5 * wander_ppm, "{survey:?}");
    }
}

#[test]
fn the_window_follows_the_jitter() {
    for jitter_ps in [30.0, 300.0, 1_500.0] {
        let link = Link { jitter_ps, ..Link::faint() };
        let survey = assert_found(&link, &link.record(4.0, 7));
        let sigmas = survey.window_ps / (jitter_ps * 2f64.sqrt());
        assert!(sigmas > 4.0 && survey.window_ps < 2_000.0 + 8.0 * jitter_ps, "{survey:?}");
    }
}

#[test]
fn never_locks_on_unrelated_streams() {
    let sparse = Link { pairs_hz: 0.0, alice_hz: 300.0, bob_hz: 200.0, ..Link::faint() };
    for (link, seconds) in [(Link::faint(), 4.0), (Link::bright(), 2.0), (sparse, 4.0)] {
        let (alice, bob) = (link.record(seconds, 8).alice, link.record(seconds, 9).bob);
        assert_eq!(surveyed(&alice, &bob), Err(Error::NoLock));
    }
    assert_eq!(surveyed(&[], &[]), Err(Error::NoLock));
}

#[test]
fn common_pulses_and_blinking_are_no_pairs() {
    let link = Link { offset_ps: 0, drift_ppm: 0.0, ..Link::faint() };
    let shaped = |tags: Vec<Tag>| -> Vec<Tag> {
        let lit = tags.into_iter().filter(|tag| tag.time_ps % 700_000_000 < 400_000_000);
        lit.map(|tag| Tag { time_ps: tag.time_ps / 12_500 * 12_500, ..tag }).collect()
    };
    let (one, other) = (link.record(2.0, 10), link.record(2.0, 11));
    let alice = shaped(one.alice);
    assert_eq!(surveyed(&alice, &shaped(other.bob)), Err(Error::NoLock));
    assert_eq!(surveyed(&alice, &shaped(one.bob)).map(|survey| survey.offset_ps / 1_000), Ok(0));
}

#[test]
fn correlations_tell_singlets_from_swapped_channels_and_noise() {
    let flips = |link: Link, alice: [u8; 4], bob: [u8; 4]| {
        let recording = link.record(1.0, 12);
        let wired = |tags: &[Tag], channels: [u8; 4]| -> Vec<Tag> {
            let channel = |tag: &Tag| channels[tag.detectors.trailing_zeros() as usize];
            tags.iter().map(|tag| Tag { detectors: 1 << (channel(tag) - 1), ..*tag }).collect()
        };
        let survey = surveyed(&wired(&recording.alice, alice), &wired(&recording.bob, bob));
        survey.unwrap().correlations.flips().map_err(|swapped| (swapped.alice, swapped.bob))
    };
    let (link, straight, crossed) = (Link::faint(), [1, 2, 3, 4], [1, 3, 2, 4]);
    assert_eq!(flips(link, straight, straight), Ok([false, false]));
    assert_eq!(flips(Link { singlet: true, ..link }, straight, straight), Ok([true, true]));
    assert_eq!(flips(link, straight, [1, 2, 4, 3]), Ok([false, true]));
    assert_eq!(flips(Link { qber: 0.25, ..link }, straight, straight), Ok([false, false]));
    assert!(flips(Link { qber: 0.5, ..link }, straight, straight).is_ok());
    assert_eq!(flips(link, straight, [3, 4, 1, 2]), Err(([1, 2, 3, 4], [3, 4, 1, 2])));
    assert_eq!(flips(link, straight, crossed), Err(([1, 2, 3, 4], [1, 3, 2, 4])));
    assert_eq!(flips(link, crossed, crossed), Err(([1, 3, 2, 4], [1, 3, 2, 4])));
}
