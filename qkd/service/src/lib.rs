//! What every Archistar program needs: configuration, logs, signals and private files.

mod documents;
mod small;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use tempfile::NamedTempFile;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

pub use self::documents::{config_error, config_text, parse_config, parse_json, read_config};
pub use self::small::{read_at_most, read_small, read_small_text};

/// Runs a program. An error becomes a message with its causes and a failing exit code. Logs go to
/// standard error, filtered by `ARCHISTAR_LOG`, and as JSON if `ARCHISTAR_LOG_FORMAT` is `json`.
pub fn run(program: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    let filter = EnvFilter::try_from_env("ARCHISTAR_LOG").unwrap_or_else(|_| "info".into());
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

/// Writes a file that only its owner may read, durably and all at once.
pub fn write_private(path: &Path, content: &[u8]) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| path.display().to_string())
}

/// Returns on SIGTERM or SIGINT.
pub async fn shutdown_signal() -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}
