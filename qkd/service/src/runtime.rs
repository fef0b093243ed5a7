//! The threads of a program that runs for months.

use std::io;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// Spare threads are woken in turn, so with tokio's 10 s a trickle of work keeps a burst's alive.
const SPARE_THREAD_LIFE: Duration = Duration::from_millis(100);

/// A runtime whose threads and memory shrink again after a burst. Call it before any thread starts.
pub fn daemon_runtime() -> io::Result<Runtime> {
    daemon_runtime_from(Builder::new_multi_thread().thread_keep_alive(SPARE_THREAD_LIFE))
}

/// [`daemon_runtime`], for a program that bounds its threads itself.
pub fn daemon_runtime_from(builder: &mut Builder) -> io::Result<Runtime> {
    #[cfg(target_env = "gnu")]
    crate::heap::configure();
    let runtime = builder.enable_all().build()?;
    #[cfg(target_env = "gnu")]
    runtime.spawn(crate::heap::keep_trimmed());
    Ok(runtime)
}
