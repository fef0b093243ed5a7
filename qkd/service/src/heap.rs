//! Makes glibc's allocator give freed memory back.
//!
//! Left to itself it keeps a heap for each thread, at the largest size that the heap ever had, so a
//! daemon grows whenever a burst beats the last. jemalloc and mimalloc keep more than these
//! settings do.

#![allow(unsafe_code, reason = "glibc's allocator is steered by C functions")]

use std::ffi::c_int;
use std::thread::available_parallelism;
use std::time::Duration;

/// Fewer heaps hold less, and more of them spare the threads a wait for each other.
const CORES_PER_HEAP: usize = 2;
/// Within ten seconds, a busy node touches 20 MB that it has freed.
const TRIM_PERIOD: Duration = Duration::from_secs(1);

/// Has threads share their heaps, and large blocks bypass them. Call it before any thread starts.
pub fn configure() {
    let heaps = available_parallelism().map_or(1, |cores| cores.get().div_ceil(CORES_PER_HEAP));
    for (parameter, value) in [
        (libc::M_ARENA_MAX, heaps as c_int),
        (libc::M_MMAP_THRESHOLD, 1 << 20),
        (libc::M_TRIM_THRESHOLD, 8 << 20),
    ] {
        // SAFETY: it takes two numbers, and no other thread is allocating yet.
        unsafe { libc::mallopt(parameter, value) };
    }
}

/// Gives back the free pages that lie between blocks in use.
pub async fn keep_trimmed() {
    loop {
        tokio::time::sleep(TRIM_PERIOD).await;
        // SAFETY: it takes a number, and locks each heap while it works on it.
        unsafe { libc::malloc_trim(0) };
    }
}
