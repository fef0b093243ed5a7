//! The `archistar-offload` service, which computes for small gateways that need not trust it.

mod config;
mod metrics;
mod nats;
mod port;
mod refusal;
mod scheduler;
mod service;
mod work;
mod worker;

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::process::ExitCode;

use archistar_ldpc::Code;
use clap::Parser;
use tokio::runtime::{Builder, Runtime};

use crate::config::{Config, NatsConfig};

/// Enough for links at every error rate, in at most 100 MB.
const CACHED_CODES: usize = 256;

/// Computes for small gateways that need not trust it.
#[derive(Parser)]
#[command(name = "archistar-offload", version)]
enum Command {
    /// Answers gateways, with this machine's cores or with workers
    Serve {
        /// The address for gateways [default: 127.0.0.1:7600]
        #[arg(long, value_name = "IP:PORT")]
        listen: Option<SocketAddr>,
        /// Who runs the service; only with this does it amplify shares
        #[arg(long, value_name = "NAME")]
        operator: Option<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Decodes for the services that share a NATS server with it
    Worker(Options),
    /// Checks a configuration, and names the faulty line
    Check {
        /// An offload.toml
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
}

#[derive(clap::Args)]
struct Options {
    /// TLS, tenants and quotas; the other options override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// An address for health and metrics, without TLS
    #[arg(long, value_name = "IP:PORT")]
    admin: Option<SocketAddr>,
    /// How many jobs run at once [default: one for each core]
    #[arg(long)]
    threads: Option<NonZeroU16>,
    /// The NATS server at which services and workers meet
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
}

impl Options {
    fn read(&self) -> anyhow::Result<Config> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        config.admin = self.admin.or(config.admin);
        config.threads = self.threads.or(config.threads);
        if let Some(url) = self.nats.clone() {
            config.nats = Some(NatsConfig { url, ..config.nats.unwrap_or_default() });
        }
        config.check().map(|()| config)
    }
}

/// Jobs run on the blocking threads, and the others only move bytes.
fn runtime(config: &Config) -> std::io::Result<Runtime> {
    let threads = config.threads();
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(threads.div_ceil(4)).max_blocking_threads(threads);
    archistar_service::daemon_runtime_from(&mut builder)
}

fn main() -> ExitCode {
    Code::keep(CACHED_CODES);
    archistar_service::run(|| match Command::parse() {
        Command::Serve { listen, operator, options } => {
            let mut config = options.read()?;
            config.listen = listen.unwrap_or(config.listen);
            config.operator = operator.or(config.operator);
            config.check()?;
            runtime(&config)?.block_on(service::run(config, options.config))
        }
        Command::Worker(options) => {
            let config = options.read()?;
            runtime(&config)?.block_on(worker::run(config))
        }
        Command::Check { config } => {
            Config::read(&config).map(|_| println!("{}: ok", config.display()))
        }
    })
}
