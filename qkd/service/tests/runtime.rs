//! It reads the whole process's figures, so it is alone in its program.

#![cfg(target_env = "gnu")]

use std::fs;
use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::thread::sleep;
use std::time::{Duration, Instant};

const THREADS: usize = 32;
const BLOCK_KIB: usize = 64;
const BLOCKS_PER_THREAD: usize = 32;

fn status(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    value.split_whitespace().next().unwrap().parse().unwrap()
}

fn threads_and_kib() -> (usize, usize) {
    (status("Threads:"), status("RssAnon:"))
}

#[test]
fn a_burst_leaves_no_threads_and_no_memory_behind_although_work_trickles_on() {
    let runtime = archistar_service::daemon_runtime().unwrap();
    let (threads, kib) = threads_and_kib();

    let all_at_once = Arc::new(Barrier::new(THREADS));
    let jobs = [(); THREADS].map(|()| {
        let all_at_once = all_at_once.clone();
        runtime.spawn_blocking(move || {
            all_at_once.wait();
            (0..BLOCKS_PER_THREAD).map(|_| vec![1_u8; BLOCK_KIB << 10]).collect::<Vec<_>>()
        })
    });
    let mut blocks = jobs.map(|job| runtime.block_on(job).unwrap());
    let burst_kib = THREADS * BLOCKS_PER_THREAD * BLOCK_KIB;
    assert!(status("RssAnon:") > burst_kib);
    // What stays in use pins the free space below it.
    blocks.iter_mut().for_each(|blocks| drop(blocks.drain(..BLOCKS_PER_THREAD - 1)));

    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let now = threads_and_kib();
        if now.0 < threads + THREADS / 4 && now.1 < kib + burst_kib / 8 {
            break;
        }
        assert!(Instant::now() < deadline, "{now:?} against {threads} threads and {kib} KiB");
        runtime.block_on(runtime.spawn_blocking(|| ())).unwrap();
        sleep(Duration::from_millis(50));
    }
    black_box(blocks);
}
