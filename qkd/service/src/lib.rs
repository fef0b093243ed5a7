//! What every Archistar program needs: configuration, logs, signals, the clock, a runtime, private
//! files and listening sockets.

mod documents;
#[cfg(target_env = "gnu")]
mod heap;
mod private;
mod runtime;
mod small;
mod sockets;

use std::io;
use std::process::ExitCode;
use std::time::SystemTime;

use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

pub use self::documents::{config_error, config_text, parse_config, parse_json, read_config};
pub use self::private::{Draft, make_private_folder, write_private};
pub use self::runtime::{daemon_runtime, daemon_runtime_from};
pub use self::small::{read_at_most, read_small, read_small_text};
pub use self::sockets::{accept_each, listen};

/// Runs a program. An error becomes a message with its causes and a failing exit code. Logs go to
/// standard error, filtered by `ARCHISTAR_LOG`, and as JSON if `ARCHISTAR_LOG_FORMAT` is `json`.
pub fn run(program: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    let filter =
        EnvFilter::try_from_env("ARCHISTAR_LOG").unwrap_or_else(|_| "info,async_nats=warn".into());
    // The S3 library would log the names of objects.
    let filter = filter.add_directive("s3s=off".parse().expect("a valid directive"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    let logs = logs.with_ansi(false).with_target(false);
    match std::env::var("ARCHISTAR_LOG_FORMAT").as_deref() {
        Ok("json") => logs.json().flatten_event(true).init(),
        _ => logs.init(),
    }
    match program() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// The system's clock, in seconds since 1970.
pub fn now_unix_s() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed())
}

/// Returns on SIGTERM or SIGINT.
pub async fn shutdown_signal() -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}
