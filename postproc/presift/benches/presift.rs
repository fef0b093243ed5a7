//! The processor time of a cold lock, and the speed of a locked link against real time.

use archistar_presift::{
    Config, DEFAULT_RESOLUTION_PS, Delays, Pair, Presifter, Publisher, Side, Step,
};
use archistar_synthetic::{Link, Recording};
use cpu_time::ThreadTime;

const SECONDS: f64 = 10.0;
const CHUNK: usize = 1 << 14;

fn main() {
    let busy = Link { alice_hz: 500e3, bob_hz: 500e3, ..Link::bright() };
    let links = [
        ("500 kEvents/s, 40% paired", busy),
        ("500 kEvents/s, 5% paired", Link { pairs_hz: 25e3, ..busy }),
        ("65 kEvents/s, 5% paired", Link::faint()),
        ("65 kEvents/s, 2% paired", Link { pairs_hz: 1_300.0, ..Link::faint() }),
    ];
    println!("link                        cold lock    locked: Alice         Bob   pairs found");
    for (name, link) in links {
        let recording =
            Link { offset_ps: 987_654_321_000, drift_ppm: -97.0, ..link }.record(SECONDS, 1);
        let (published, bob_s) = publish(&recording);
        let runs = (0..3).map(|_| presift(&recording, &published));
        let run = runs.min_by(|a, b| a.speed.total_cmp(&b.speed).reverse()).unwrap();
        println!(
            "{name:<27} {:>6.0} ms {:>5.0}x real time {:>10.0}x {:>12.1}%",
            run.cold_s * 1e3,
            run.speed,
            SECONDS / bob_s,
            100.0 * run.true_pairs as f64 / recording.pairs.len() as f64,
        );
    }
}

fn publish(recording: &Recording) -> (Vec<i64>, f64) {
    let mut publisher = Publisher::new(Delays::default(), DEFAULT_RESOLUTION_PS);
    let (mut times, mut seconds) = (Vec::new(), 0.0);
    for chunk in recording.bob.chunks(CHUNK) {
        let start = ThreadTime::now();
        let tags = publisher.push(chunk).unwrap();
        seconds += start.elapsed().as_secs_f64();
        times.extend(tags.iter().map(|tag| tag.time_ps));
    }
    (times, seconds)
}

struct Run {
    cold_s: f64,
    speed: f64,
    true_pairs: usize,
}

fn presift(recording: &Recording, published: &[i64]) -> Run {
    // The cold search reads ahead, so the locked speed counts from when that is used up.
    const WARM_BLOCKS: usize = 12;
    let mut twins: Vec<_> = recording.pairs.iter().map(|(_, bob)| bob.time_ps).collect();
    twins.sort_unstable();
    let is_true = |pair: &&Pair| {
        let time_ps = published[pair.bob_index as usize];
        let next = twins.get(twins.partition_point(|&twin_ps| twin_ps < time_ps - 128));
        next.is_some_and(|&twin_ps| twin_ps <= time_ps + 128)
    };
    let mut presifter = Presifter::new(Config::default());
    let (mut alice, mut bob) = (recording.alice.chunks(CHUNK), published.chunks(CHUNK));
    let (mut start, mut block_s) = (ThreadTime::now(), Vec::new());
    let (mut cold_s, mut true_pairs) = (0.0, 0);
    loop {
        match presifter.poll().unwrap() {
            Step::Need(Side::Alice) => match alice.next() {
                Some(tags) => presifter.push_alice(tags).unwrap(),
                None => presifter.end(Side::Alice),
            },
            Step::Need(Side::Bob) => match bob.next() {
                Some(times) => presifter.push_bob(times).unwrap(),
                None => presifter.end(Side::Bob),
            },
            Step::Block(block) => {
                block_s.push(start.elapsed().as_secs_f64());
                if true_pairs == 0 {
                    cold_s = block_s.iter().sum();
                }
                true_pairs += block.pairs.iter().filter(is_true).count();
                start = ThreadTime::now();
            }
            Step::Done => break,
        }
    }
    let warm_s = &block_s[WARM_BLOCKS..];
    Run { cold_s, speed: warm_s.len() as f64 * 0.25 / warm_s.iter().sum::<f64>(), true_pairs }
}
