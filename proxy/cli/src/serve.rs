//! The long-running programs, and the commands that talk to them.

mod admin;
mod attest;
mod buckets;
mod config;
mod console;
mod custody;
mod log;
mod users;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use archistar_access_log::{Access, AccessLog, Keys};
use archistar_console::Console;
use archistar_custody::Custodian;
use archistar_s3::{Gateway, Users};
use archistar_server::Server;
use archistar_service::{read_config, shutdown_signal};
use archistar_store::Store;
use archistar_vault::Vault;

use self::admin::Admin;
use self::config::Config;

/// How long work on the disk may hold up the exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Runs the S3 gateway
    Gateway {
        /// The gateway's configuration
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Runs a storage node
    Store {
        /// The storage node's configuration
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Manages the users of all gateways, through a running one
    User(users::Command),
    /// Lists the buckets, with their levels and their prefixes at the stores
    Buckets(admin::Gateway),
    #[command(flatten)]
    Custody(custody::Command),
    /// Audits sealed manifests as an outsider, with no gateway and no right to read
    Attest(attest::Command),
    /// Reads and verifies the log of who read and wrote what
    Log(log::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        let runtime = archistar_service::daemon_runtime()?;
        let outcome = runtime.block_on(async {
            match self {
                Self::Gateway { config } => gateway(&config).await,
                Self::Store { config } => store(&config).await,
                Self::User(command) => command.run().await,
                Self::Buckets(gateway) => buckets::run(gateway).await,
                Self::Custody(command) => command.run().await,
                Self::Attest(command) => command.run().await,
                Self::Log(command) => command.run().await,
            }
        });
        runtime.shutdown_timeout(EXIT_TIMEOUT);
        outcome
    }
}

async fn gateway(path: &Path) -> anyhow::Result<()> {
    let in_file = || path.display().to_string();
    let config = Config::read(path)?;
    config.fpga.iter().for_each(archistar_shares::use_fpga);
    let settings = config.vault().with_context(in_file)?;
    let keys = Keys::new(&settings.namespace_key);
    let vault = Vault::open(settings).with_context(in_file)?;
    let users = Users::new(vault.clone(), config.users.clone()).with_context(in_file)?;
    let admin = Admin::bind(&config, vault.clone(), users.clone())?;
    let custodian = Custodian::open(vault.clone(), &config.state)?;
    let log = AccessLog::open(&config.access_log(), keys, u64::from(config.access_log_mib) << 20)?;
    let (region, randomness) = (config.region.clone(), config.randomness.clone());
    let gateway = Gateway::new(
        vault.clone(),
        users,
        region,
        config.domains(),
        randomness.clone(),
        log.clone(),
    );
    let traffic = gateway.traffic();
    let parts = console::Parts { vault, custodian: custodian.clone(), traffic, randomness };
    if let Some(settings) = &config.console {
        let console = Console::bind(settings, parts, log.clone()).await;
        let console = console.context("the console").with_context(in_file)?;
        tracing::info!("the console listens on {}", console.address()?);
        tokio::spawn(console.serve(shutdown_signal()));
    }
    // Last, so that no client finds the port of a gateway that will not start.
    let server = Server::bind(config.listen, config.tls.as_ref()).await?;
    tracing::info!("the gateway listens on {}", server.address()?);
    config.log_levels()?;

    log.record(Access::event("Start"));
    let outcome = tokio::select! {
        () = server.serve(gateway, shutdown_signal()) => Ok(()),
        failed = admin.serve(&custodian, &log) => failed.context("the admin socket failed"),
    };
    log.record(Access::event("Stop"));
    tracing::info!("access log checkpoint {}", log.flush().await);
    outcome
}

async fn store(path: &Path) -> anyhow::Result<()> {
    let in_file = || path.display().to_string();
    let config: archistar_store::Config = read_config(path)?;
    config.check_outside(path).with_context(in_file)?;
    let store = Store::open(config, folder_of(path)).await.with_context(in_file)?;
    tracing::info!("the storage node listens on {}", store.address()?);
    store.serve(shutdown_signal()).await;
    Ok(())
}

/// Where a configuration's relative paths start.
fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new("."))
}
