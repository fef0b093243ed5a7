//! What REM-IR saves a client, and what the service makes of a core.
//!
//! The service is a real process, reached over mutual post-quantum TLS. All figures are CPU time.
//! The client's includes its network thread, and the frames that it decodes to check on the
//! service, for which it too has only the portable kernel.

#[path = "../tests/offload/rig.rs"]
mod rig;

use std::fs::{self, File};
use std::sync::Arc;
use std::thread;

use archistar_bits::Bits;
use archistar_ldpc::{BeliefPropagation, Decoder, Job, Kernel};
use archistar_offload_client::Offload;
use archistar_protocol::{Config, Delays, Endpoint, Event, HashKey, Role};
use archistar_reconcile::{Corrector, Sender, reconcile_with};
use archistar_synthetic::{Link, Recording};
use cpu_time::ProcessTime;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rig::{Process, Recorder, certify, client, list_tenants, noisy_pair};

const QBER: f64 = 0.02;
const BLOCKS: u64 = 40;
/// Runs of the whole protocol, each of two blocks.
const RUNS: usize = 4;
const PASSES: usize = 5;
const CONNECTIONS: usize = 3;
const LINK_BPS: f64 = 100e3;

/// A block as a live link has it: of no exact length, and with an estimate that is a little off.
struct Block {
    alice: Bits,
    bob: Bits,
    estimate: f64,
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let [_, tenant] = ["server", "clinic"].map(|name| certify(folder.path(), name));
    list_tenants(folder.path(), "clinic = {}");
    let options = "serve --config offload.toml --listen 127.0.0.1:0 --threads 1";
    let service = Process::offload(folder.path(), options);
    let url = service.after("serving at ");
    let offload = client(&[&url], Some(tenant.clone()), |_| {});
    let trusting = client(&[&url], Some(tenant), |config| config.check_every_refusal = false);

    println!("REM-IR: the client's CPU ms for 10^6 bits, with the portable kernel");
    println!("{:<50}{:>8}{:>11}{:>7}", "", "local", "offloaded", "ratio");
    for qber in [0.01, QBER, 0.05] {
        let blocks = blocks(qber);
        // Offloaded first, so that it is the one to generate the codes.
        let (remote_s, remote_leak) = reconciliation(&blocks, &mut *remote(&offload));
        let (local_s, local_leak) = reconciliation(&blocks, &mut portable());
        let (trusting_s, trusting_leak) = reconciliation(&blocks, &mut *remote(&trusting));
        assert_eq!([remote_leak, trusting_leak], [local_leak; 2]);
        row(&format!("reconciliation at {}% QBER", 100.0 * qber), local_s, remote_s);
        row("  with check_every_refusal = false", local_s, trusting_s);
    }
    let recording = Link { qber: QBER, ..Link::bright() }.record(20.5, 1);
    let local_s = whole_client(&recording, || Box::new(portable()));
    let remote_s = whole_client(&recording, || remote(&offload));
    row(&format!("all from time tags to key, at {}%", 100.0 * QBER), local_s, remote_s);
    println!("the whole client saves {:.0}%", 100.0 * (1.0 - remote_s / local_s));

    let [bare_bps, service_bps] = throughput(&blocks(QBER), &service, &offload);
    let status = offload.status();
    assert_eq!(status.servers[0].lies + status.servers[0].failures, 0, "{status}");
    println!(
        "a core at {}%, {} kernel: bare decoder {:.1} Mbit/s, service {:.1} Mbit/s, {:.1}%",
        100.0 * QBER,
        Kernel::default(),
        bare_bps / 1e6,
        service_bps / 1e6,
        100.0 * service_bps / bare_bps
    );
    println!("one core serves {:.0} links of 100 kbit/s of sifted key", service_bps / LINK_BPS);
}

fn row(name: &str, local_s: f64, remote_s: f64) {
    let ratio = remote_s / local_s;
    println!("{name:<50}{:>8.1}{:>11.1}{ratio:>7.3}", 1e3 * local_s, 1e3 * remote_s);
}

fn blocks(qber: f64) -> Vec<Block> {
    let mut random = StdRng::seed_from_u64(qber.to_bits());
    let block = |seed| {
        let (alice, bob) = noisy_pair(random.random_range(998_500..1_001_500), qber, seed);
        Block { alice, bob, estimate: qber * random.random_range(0.95..1.05) }
    };
    (0..BLOCKS).map(block).collect()
}

fn portable() -> BeliefPropagation {
    BeliefPropagation::default().with_kernel(Kernel::PORTABLE)
}

fn remote(offload: &Arc<Offload>) -> Box<dyn Decoder + Send> {
    offload.decoder_beside(&Config::default(), portable()).unwrap()
}

/// Does `work`, and adds the CPU time of all threads meanwhile to `seconds`.
fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = ProcessTime::now();
    let outcome = work();
    *seconds += start.elapsed().as_secs_f64();
    outcome
}

/// Bob's seconds a block, and all that was leaked.
fn reconciliation(blocks: &[Block], decoder: &mut dyn Decoder) -> (f64, u64) {
    let (mut seconds, mut leaked_bits) = (0.0, 0);
    for Block { alice, bob, estimate } in blocks {
        let mut sender = Sender::new(alice);
        let mut corrector = timed(&mut seconds, || Corrector::new(bob, *estimate).unwrap());
        while let Some(request) = corrector.request() {
            let response = sender.answer(request).unwrap();
            timed(&mut seconds, || corrector.receive(&response, decoder).unwrap());
        }
        assert_eq!(&timed(&mut seconds, || corrector.finish().unwrap()).key, alice);
        leaked_bits += sender.leaked_bits();
    }
    (seconds / blocks.len() as f64, leaked_bits)
}

/// Bob's seconds a block, for all that his end of the protocol does.
fn whole_client(recording: &Recording, decoder: impl Fn() -> Box<dyn Decoder + Send>) -> f64 {
    let config = Config { delays_ps: Some(Delays::default()), ..Config::default() };
    let (mut seconds, mut blocks) = ([0.0; 2], 0);
    for run in 1..=RUNS {
        let mut ends = [Role::Alice, Role::Bob].map(|role| {
            let randomness = Box::new(File::open("/dev/urandom").unwrap());
            Endpoint::new(role, config.clone(), HashKey::from([1; 16]), [0; 32], randomness)
                .unwrap()
        });
        ends[1].set_decoder(decoder());
        let mut chunks = [&recording.alice, &recording.bob].map(|tags| tags.chunks(1 << 14));
        while blocks < 2 * run {
            match (0..2).find_map(|end| Some((end, ends[end].poll()?))) {
                Some((end, Event::Send(frame))) => {
                    timed(&mut seconds[1 - end], || ends[1 - end].receive(&frame).unwrap());
                }
                Some((1, Event::Block(_))) => blocks += 1,
                Some(_) => {}
                None => {
                    let end = ends.iter().position(Endpoint::wants_tags).unwrap();
                    let tags = chunks[end].next().expect("the recording holds two blocks");
                    timed(&mut seconds[end], || ends[end].push_tags(tags).unwrap());
                }
            }
        }
    }
    seconds[1] / blocks as f64
}

/// Sifted bits per CPU second, retries included, of the bare decoder and of the whole service.
fn throughput(blocks: &[Block], service: &Process, offload: &Arc<Offload>) -> [f64; 2] {
    let mut recorder = Recorder::default();
    for Block { alice, bob, estimate } in blocks {
        reconcile_with(alice, bob, *estimate, &mut recorder).unwrap();
    }
    let Recorder(mut bare, batches) = recorder;
    let decode = |decoder: &mut dyn Decoder, batches: &[Vec<Job>]| {
        batches.iter().for_each(|jobs| drop(decoder.decode(jobs).unwrap()));
    };
    let (mut bare_s, start_s) = (0.0, cpu_seconds(service));
    // In short turns, so that a change in the machine's speed falls on both alike.
    for batches in (0..PASSES).flat_map(|_| batches.chunks(3 * CONNECTIONS)) {
        timed(&mut bare_s, || decode(&mut bare, batches));
        thread::scope(|scope| {
            for part in batches.chunks(batches.len().div_ceil(CONNECTIONS)) {
                scope.spawn(|| decode(&mut *offload.decoder(&Config::default()).unwrap(), part));
            }
        });
    }
    let bits = PASSES * blocks.iter().map(|block| block.bob.len()).sum::<usize>();
    [bare_s, cpu_seconds(service) - start_s].map(|seconds| bits as f64 / seconds)
}

/// User and system time, which Linux gives in hundredths of a second.
fn cpu_seconds(process: &Process) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{}/stat", process.child.id())).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}
