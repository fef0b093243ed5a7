//! Bob's publisher and Alice's pre-sifter together, as on a live link.

use std::collections::HashMap;

use archistar_presift::{
    BLOCK_PS, Block, Config, DEFAULT_RESOLUTION_PS, Delays, Error, Histogram, Presifter, Publisher,
    Side, Step,
};
use archistar_synthetic::{Link, Recording};
use archistar_tags::Tag;

const SECOND_PS: i64 = 4 * BLOCK_PS;

#[derive(Default)]
struct Run {
    blocks: Vec<Block>,
    published: Vec<Tag>,
    disclosed: u64,
    /// The most events that Bob had to remember.
    backlog: u64,
}

/// With `disclose`, Bob shows his detectors until Alice has measured his delays.
fn run(recording: &Recording, config: Config, chunk: usize, mut disclose: bool) -> Run {
    let mut presifter = Presifter::new(config);
    let mut publisher = Publisher::new(Delays::default(), DEFAULT_RESOLUTION_PS);
    let (mut alice, mut bob) = (recording.alice.chunks(chunk), recording.bob.chunks(chunk));
    let (mut run, mut settled) = (Run::default(), 0);
    loop {
        match presifter.poll().unwrap() {
            Step::Need(Side::Alice) => match alice.next() {
                Some(tags) => presifter.push_alice(tags).unwrap(),
                None => presifter.end(Side::Alice),
            },
            Step::Need(Side::Bob) => {
                if let Some(delays) = presifter.bob_delays().filter(|_| disclose) {
                    publisher.set_delays(delays);
                    disclose = false;
                }
                let next = bob.next();
                let tags = next.map(|tags| publisher.push(tags).unwrap());
                let tags = tags.unwrap_or_else(|| publisher.finish());
                if disclose {
                    presifter.push_bob_disclosed(&tags).unwrap();
                    run.disclosed += tags.len() as u64;
                } else {
                    presifter.push_bob(&Vec::from_iter(tags.iter().map(|t| t.time_ps))).unwrap();
                }
                run.published.extend(tags);
                if next.is_none() {
                    presifter.end(Side::Bob);
                }
            }
            Step::Block(block) => {
                assert!(block.pairs.is_sorted_by(|a, b| a.bob_index < b.bob_index));
                assert!(block.pairs.iter().all(|pair| pair.bob_index >= settled));
                assert!(block.status.locked || block.pairs.is_empty());
                settled = block.pairs.last().map_or(settled, |pair| pair.bob_index + 1);
                run.blocks.push(block);
            }
            Step::Done => return run,
        }
        assert!(presifter.bob_settled() >= settled);
        settled = presifter.bob_settled();
        run.backlog = run.backlog.max(run.published.len() as u64 - settled);
    }
}

fn plain_run(recording: &Recording) -> Run {
    run(recording, Config::default(), 5_000, false)
}

impl Run {
    fn states(&self) -> String {
        self.blocks.iter().map(|block| block.status.state.to_string()).collect()
    }

    /// Alice's detectors and Bob's event, for every pair.
    fn pairs(&self) -> impl Iterator<Item = (u8, Tag)> {
        let pairs = self.blocks.iter().flat_map(|block| &block.pairs);
        pairs.map(|pair| (pair.alice_detectors, self.published[pair.bob_index as usize]))
    }

    /// The share of the true pairs that came out, with the right detector.
    fn recovered(&self, truth: &[(Tag, Tag)]) -> f64 {
        let found: HashMap<_, _> = self.pairs().map(|(alice, bob)| (bob.time_ps, alice)).collect();
        let is_found =
            |(a, b): &&(Tag, Tag)| found.get(&((b.time_ps + 128) & -256)) == Some(&a.detectors);
        truth.iter().filter(is_found).count() as f64 / truth.len() as f64
    }
}

#[test]
fn recovers_the_true_pairs_from_bare_times_and_replays_the_first_blocks() {
    let busy = Link { pairs_hz: 25e3, bob_hz: 500e3, ..Link::bright() };
    for link in [Link::faint(), busy, Link::bright()] {
        let link = Link { alice_delays_ps: [2_000, -500, 0, -1_500], ..link };
        let recording = link.record(1.5, 1);
        let run = plain_run(&recording);
        assert_eq!(run.states(), "123333");
        let recovered = run.recovered(&recording.pairs);
        assert!(recovered > 0.97, "{recovered} of {link:?}");
        assert!((run.pairs().count() as f64) < 1.03 * recording.pairs.len() as f64);
    }
}

#[test]
fn the_status_follows_the_clock_and_the_histogram() {
    let link = Link { start_ps: -7 << 55, wander_ppm: 0.2, ..Link::faint() };
    for Block { status, histogram, .. } in plain_run(&link.record(2.0, 2)).blocks {
        let offset_at = |time_ps| link.bob_clock_ps(time_ps) - time_ps;
        let rise_ps =
            offset_at(status.time_ps + SECOND_PS / 10) - offset_at(status.time_ps - SECOND_PS / 10);
        assert!((status.offset_ps - offset_at(status.time_ps)).abs() < 150, "{status:?}");
        assert!((status.drift_ppm - rise_ps as f64 / 2e5).abs() < 2e-3, "{status:?}");

        let (middle, half) = (histogram.counts.len() / 2, status.window_ps / Histogram::BIN_PS / 2);
        let inside = &histogram.counts[middle - half as usize..middle + half as usize];
        let [all, inside] = [&histogram.counts, inside].map(|c| f64::from(c.iter().sum::<u32>()));
        let window_ps = f64::from(status.window_ps);
        let snr = (inside / window_ps) / ((all - inside) / (1e6 - window_ps)) - 1.0;
        assert!((status.snr / snr - 1.0).abs() < 0.05, "{snr}: {status:?}");
    }
}

#[test]
fn chunks_and_small_backward_steps_change_nothing() {
    let mut recording = Link::faint().record(3.0, 3);
    let expected = plain_run(&recording).blocks;
    for tags in [&mut recording.alice, &mut recording.bob] {
        tags[1..].chunks_mut(7).for_each(<[Tag]>::reverse);
    }
    for chunk in [3, 1_001, usize::MAX] {
        assert!(run(&recording, Config::default(), chunk, false).blocks == expected, "{chunk}");
    }
}

#[test]
fn calibration_makes_no_key_and_then_hides_the_detector() {
    let link = Link { bob_delays_ps: [1_500, -1_500, 400, -400], ..Link::faint() };
    let run = run(&link.record(6.0, 4), Config::default(), 5_000, true);
    assert!((1..3 * 65_000).contains(&run.disclosed), "{}", run.disclosed);
    assert!(run.states().starts_with("12") && !run.states().contains('0'), "{}", run.states());
    let mut pairs = run.blocks.iter().flat_map(|block| &block.pairs);
    assert!(pairs.all(|pair| pair.bob_index >= run.disclosed));
    assert!(run.pairs().count() > 9_000);

    // An eavesdropper who knows when each photon arrived sees the same lag for every detector.
    let arrivals: Vec<_> = Link::faint().record(6.0, 4).bob.iter().map(|t| t.time_ps).collect();
    let lag_ps = |tag: &Tag| {
        arrivals[arrivals.partition_point(|&ps| ps < tag.time_ps - 3_000)] - tag.time_ps
    };
    for detector in 0..4 {
        let bare = run.published[run.disclosed as usize..].iter();
        let lags: Vec<_> = bare.filter(|tag| tag.detectors == 1 << detector).map(lag_ps).collect();
        assert!((lags.iter().sum::<i64>() / lags.len() as i64).abs() < 40);
    }
}

#[test]
fn a_lost_signal_falls_back_and_relocks() {
    let link = Link { offset_ps: 0, drift_ppm: 60.0, ..Link::faint() };
    let whole = link.record(8.0, 5);
    let outage = 2 * SECOND_PS + BLOCK_PS / 2..4 * SECOND_PS + BLOCK_PS / 2;
    let outside =
        |tags: &[Tag]| tags.iter().filter(|t| !outage.contains(&t.time_ps)).copied().collect();
    let jumped = |jump_ps| {
        let moved = |tag: &Tag| Tag {
            time_ps: tag.time_ps + jump_ps * i64::from(tag.time_ps > outage.start),
            ..*tag
        };
        Recording { bob: whole.bob.iter().map(moved).collect(), ..whole.clone() }
    };
    let states = |recording: Recording| plain_run(&recording).states();
    let cut_fibre = Recording { bob: outside(&whole.bob), ..whole.clone() };
    assert_eq!(states(cut_fibre), "12333333300000001233333333333333");
    let idle_tagger = Recording { alice: outside(&whole.alice), ..whole.clone() };
    assert_eq!(states(idle_tagger), "12333333312333333333333333"[..25]);
    assert_eq!(states(jumped(400_000_000)), "12333333301233333333333333333333");
    assert_eq!(states(jumped(SECOND_PS)), "12333333300123333333333333333333");
}

#[test]
fn two_good_blocks_make_no_key() {
    let mut recording = Link { offset_ps: 0, ..Link::faint() }.record(3.0, 6);
    recording.bob.retain(|tag| tag.time_ps < 2 * BLOCK_PS - BLOCK_PS / 10);
    let run = plain_run(&recording);
    assert_eq!((run.states().as_str(), run.pairs().count()), ("120000000000", 0));
}

#[test]
fn buffers_stay_bounded_with_a_head_start_or_no_signal() {
    let link = Link { pairs_hz: 500.0, alice_hz: 5e3, bob_hz: 5e3, ..Link::faint() };
    let (whole, other) = (link.record(40.0, 7), link.record(8.0, 8));
    let config = Config { max_events: 19_000, ..Config::default() };
    let late = |tags: &[Tag]| tags[150_000..].to_vec();
    for (recording, locked) in [
        (Recording { alice: late(&whole.alice), ..whole.clone() }, 39..42),
        (Recording { bob: late(&whole.bob), ..whole.clone() }, 39..43),
        (Recording { alice: other.alice, ..whole.clone() }, 0..1),
    ] {
        let run = run(&recording, config, 500, false);
        let blocks = run.blocks.iter().filter(|block| block.status.locked).count();
        assert!(locked.contains(&blocks), "{}", run.states());
        assert!(run.backlog < 19_000, "{}", run.backlog);
    }
}

#[test]
fn double_clicks_become_one_event() {
    let mut recording = Link::faint().record(1.0, 9);
    let twin = |tag: Tag| Tag {
        time_ps: tag.time_ps + 50,
        detectors: tag.detectors % 8 * 2 + tag.detectors / 8,
    };
    for (alice, bob) in &recording.pairs[..200] {
        recording.alice.push(twin(*alice));
        recording.bob.push(twin(*bob));
    }
    recording.alice.sort_by_key(|tag| tag.time_ps);
    recording.bob.sort_by_key(|tag| tag.time_ps);
    let run = plain_run(&recording);
    let doubles = run.pairs().filter(|(a, b)| a.count_ones() == 2 && b.detectors.count_ones() == 2);
    assert!((195..=200).contains(&doubles.count()));
}

#[test]
fn published_times_are_sorted_and_on_the_grid() {
    let mut publisher = Publisher::new(Delays([0, 9_000, 0, 0]), 256);
    let tags = |list: &[(i64, u8)]| {
        Vec::from_iter(list.iter().map(|&(time_ps, detectors)| Tag { time_ps, detectors }))
    };
    assert_eq!(
        publisher.push(&tags(&[(-130, 1), (4_000, 2), (10_000, 4), (11_000, 8)])),
        Ok(vec![])
    );
    assert_eq!(publisher.finish(), tags(&[(-5_120, 2), (-256, 1), (9_984, 12)]));
}

#[test]
fn a_coarse_taggers_times_keep_their_lattice_whichever_detector_clicked() {
    let mut publisher = Publisher::new(Delays([0, -200, 300, 1_100]), 1_000);
    let tags = [0, 1, 2, 3].map(|n| Tag { time_ps: 7_000 * (n - 1), detectors: 1 << n });
    assert_eq!(publisher.push(&tags), Ok(vec![]));
    let times_ps = Vec::from_iter(publisher.finish().iter().map(|tag| tag.time_ps));
    assert_eq!(times_ps, [-7_000, 0, 7_000, 13_000]);
}

#[test]
fn impossible_times_are_refused() {
    let pushed = |times: &[i64]| {
        let mut presifter = Presifter::new(Config { max_events: 3, ..Config::default() });
        presifter.push_alice(&Vec::from_iter(
            times.iter().map(|&time_ps| Tag { time_ps, detectors: 1 }),
        ))?;
        presifter.poll()
    };
    let side = Side::Alice;
    assert_eq!(
        pushed(&[5, SECOND_PS, 7]),
        Err(Error::Backwards { side, from_ps: SECOND_PS, to_ps: 7 })
    );
    assert_eq!(pushed(&[i64::MIN, i64::MAX]), Err(Error::OutOfRange { side, time_ps: i64::MAX }));
    assert_eq!(pushed(&[1, 1, 1, 1]), Err(Error::TooDense { side, limit: 3 }));
    let backwards = Error::Backwards { side: Side::Bob, from_ps: 2, to_ps: 1 };
    assert_eq!(Presifter::new(Config::default()).push_bob(&[2, 1]), Err(backwards));
}

#[test]
fn bursts_and_endless_gaps_take_bounded_work() {
    let burst = |time_ps| vec![Tag { time_ps, detectors: 1 }; 50_000];
    let mut recording = Link::faint().record(1.0, 10);
    let bob_ps = Link::faint().bob_clock_ps(SECOND_PS + 5_000);
    recording.alice.extend([burst(SECOND_PS + 5_000), burst(1 << 62)].concat());
    recording.bob.extend((0..50_000).map(|i| Tag { time_ps: bob_ps + 2_000 * i, detectors: 1 }));
    recording.bob.extend(burst(1 << 62));
    assert!(plain_run(&recording).states().starts_with("1233"));
}
