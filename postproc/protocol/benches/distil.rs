//! The CPU time of both ends together for a block of 10⁶ sifted bits, and the key that it yields.

use std::fs::File;
use std::io::Read;

use archistar_finite_key::entropy;
use archistar_protocol::{BothEnds, Config, Delays, Error, Step};
use archistar_synthetic::{Link, Recording};
use cpu_time::ThreadTime;

/// Four blocks and a little. The first one also pays for the lock and for building the codes.
const SECONDS: f64 = 42.0;

fn main() -> Result<(), Error> {
    println!("Distillation, both ends on one core, 820,000 events and 200,000 pairs a second");
    println!(" QBER  first block s  next ones, s  secret bits  of 1 - 2h");
    for qber in [0.01, 0.025, 0.05, 0.08] {
        distil(&Link { qber, ..Link::bright() }.record(SECONDS, 1))?;
    }
    Ok(())
}

fn distil(recording: &Recording) -> Result<(), Error> {
    let config = Config { delays_ps: Some(Delays::default()), ..Config::default() };
    let randomness = || Ok(Box::new(File::open("/dev/urandom")?) as Box<dyn Read + Send>);
    let mut link = BothEnds::new(config, randomness)?;
    let mut chunks = [&recording.alice, &recording.bob].map(|tags| tags.chunks(1 << 14));
    let mut blocks = Vec::new();
    let mut start = ThreadTime::now();
    while blocks.len() < 4 {
        match link.poll()? {
            Step::Need(role) => {
                let tags = chunks[role as usize].next().expect("the recording is long enough");
                link.end(role).push_tags(tags)?;
            }
            Step::Block { ledger, .. } => {
                blocks.push((start.elapsed().as_secs_f64(), ledger));
                start = ThreadTime::now();
            }
            Step::Done => break,
        }
    }
    let first_s = blocks[0].0;
    blocks[1..].sort_by(|a, b| a.0.total_cmp(&b.0));
    let (median_s, ledger) = &blocks[2];
    let asymptote = ledger.sifted_bits as f64 * (1.0 - 2.0 * entropy(ledger.qber()));
    println!(
        "{:>4.1}%  {first_s:>13.3}  {median_s:>12.3}  {:>11}  {:>8.1}%",
        100.0 * ledger.qber(),
        ledger.secret_bits,
        100.0 * ledger.secret_bits as f64 / asymptote
    );
    Ok(())
}
