//! Keeps a node's memory from growing with each run of distillation.
//!
//! A run's search fills buffers of tens of megabytes, on whichever thread runs it. Left to itself,
//! glibc learns to keep blocks of that size when they are freed, and does so for each thread.

#![allow(unsafe_code, reason = "glibc's allocator is set up by a C function")]

/// Gives all threads one heap, and has large blocks go back to the system. Call it before any
/// thread starts.
pub fn return_large_blocks() {
    #[cfg(target_env = "gnu")]
    for (parameter, value) in [
        (libc::M_ARENA_MAX, 1),
        (libc::M_MMAP_THRESHOLD, 1 << 20),
        (libc::M_TRIM_THRESHOLD, 8 << 20),
    ] {
        // SAFETY: it takes two numbers, and no other thread is allocating yet.
        unsafe { libc::mallopt(parameter, value) };
    }
}
