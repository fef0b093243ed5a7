//! `audit`, `repair`, `renew`, `move`, `erase` and `status`: the commands' side.

mod request;
mod show;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use archistar_assurance::Level;
use archistar_custody::{Report, Scope, SpotCheck};
use archistar_shares::Cipher;

pub use self::request::Request;
use self::request::{Done, Work};
use super::admin::Gateway;
use super::admin::Request::Custody;
use super::attest;
use super::config::{ModeName, Policy};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Checks that every store holds all its shares, and names those that do not
    Audit {
        #[command(flatten)]
        gateway: Gateway,
        /// Only this bucket
        #[arg(long)]
        bucket: Option<String>,
        /// Only so many random blocks of each bucket
        #[arg(long, value_name = "BLOCKS", num_args = 0..=1, default_missing_value = "460")]
        spot: Option<u32>,
        /// The fraction of damaged blocks for which a spot check states its confidence
        #[arg(long, value_name = "FRACTION", default_value_t = 0.01, requires = "spot")]
        damage: f64,
        /// Download every share and check its tags, instead of asking the storage nodes
        #[arg(long)]
        scrub: bool,
        /// Write what an outsider needs for `attest`
        #[arg(long, value_name = "FILE", conflicts_with = "scrub")]
        tickets: Option<PathBuf>,
    },
    /// Rebuilds the shares that are missing or bad
    Repair {
        #[command(flatten)]
        job: Job,
        /// Only this bucket
        #[arg(long)]
        bucket: Option<String>,
        /// Download every share and check its tags, instead of asking the storage nodes
        #[arg(long)]
        scrub: bool,
    },
    /// Replaces every share with one that does not combine with the old ones
    Renew {
        #[command(flatten)]
        job: Job,
        /// Only this bucket
        #[arg(long)]
        bucket: Option<String>,
    },
    /// Moves a bucket to another mode, k or n, while it is in use
    Move {
        #[command(flatten)]
        job: Job,
        /// The bucket
        bucket: String,
        #[command(flatten)]
        target: Target,
    },
    /// Purges every version and every trace of an object
    Erase {
        #[command(flatten)]
        job: Job,
        /// The object's bucket
        bucket: String,
        /// The object's key. Without it, one line of standard input, which no process list shows
        key: Option<String>,
        /// Also erase versions that are retained in governance mode
        #[arg(long)]
        bypass_governance: bool,
    },
    /// Shows the last audit and renewal, the repair backlog and the jobs under way
    Status {
        #[command(flatten)]
        gateway: Gateway,
    },
}

#[derive(clap::Args)]
pub struct Job {
    #[command(flatten)]
    gateway: Gateway,
    /// Return once the work has begun; `status` shows it
    #[arg(long)]
    background: bool,
}

#[derive(clap::Args)]
pub struct Target {
    /// The sharing
    #[arg(long)]
    mode: ModeName,
    /// How many shares restore an object
    #[arg(short)]
    k: usize,
    /// How many shares there are
    #[arg(short)]
    n: usize,
    /// The fewest stores that must hold a write [default: k or a majority]
    #[arg(long, value_name = "STORES")]
    write_quorum: Option<u8>,
    /// Send Shamir shares over the computational endpoints
    #[arg(long)]
    computational: bool,
    /// ChaCha20 instead of AES-256
    #[arg(long)]
    chacha20: bool,
    /// Allow a lower level, or readable copies
    #[arg(long)]
    downgrade: bool,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Audit { gateway, bucket, spot, damage, scrub, tickets } => {
                let spot_check = spot.map(|blocks| SpotCheck { blocks, damage });
                let scope = Scope { bucket, spot_check, scrub, tickets: tickets.is_some() };
                let mut report: Report = gateway.ask(Custody(Request::Audit(scope))).await?;
                let issued = std::mem::take(&mut report.tickets);
                if let Some(path) = tickets.filter(|_| report.ok) {
                    attest::write_tickets(&path, issued)?;
                }
                gateway.print(&report, show::report)?;
                ensure!(report.ok, "the audit failed; `archistar-proxy repair` mends what it can");
                Ok(())
            }
            Self::Repair { job, bucket, scrub } => job.run(Work::Repair { bucket, scrub }).await,
            Self::Renew { job, bucket } => job.run(Work::Renew { bucket }).await,
            Self::Move { job, bucket, target } => {
                let (policy, downgrade) = (target.policy().parse()?, target.downgrade);
                job.run(Work::Move { bucket, policy, downgrade }).await
            }
            Self::Erase { job, bucket, key, bypass_governance } => {
                let key = key.map_or_else(read_key, Ok)?;
                ensure!(!key.is_empty(), "the key is empty");
                job.run(Work::Erase { bucket, key, bypass_governance }).await
            }
            Self::Status { gateway } => {
                gateway.print(&gateway.ask(Custody(Request::Status)).await?, show::status)
            }
        }
    }
}

impl Job {
    async fn run(self, work: Work) -> anyhow::Result<()> {
        if !self.background && io::stderr().is_terminal() {
            eprintln!("the gateway is at work, and goes on if you interrupt this command");
        }
        let is_erasure = matches!(work, Work::Erase { .. });
        let request = Request::Start { work, wait: !self.background };
        let done: Done = self.gateway.ask(Custody(request)).await?;
        if is_erasure && done.versions + done.uploads == 0 {
            eprintln!(
                "warning: no version or upload has this key; unless it was deleted, check it"
            );
        }
        if let Some(report) = &done.report {
            self.gateway.print(report, show::report)?;
            ensure!(
                done.done,
                "not done; the gateway keeps trying, and `status` shows for what it waits"
            );
            ensure!(report.ok, "not everything could be mended");
            return Ok(());
        }
        self.gateway.print(&done, show::done)?;
        let unreached = done.unreached.join(", ");
        ensure!(unreached.is_empty(), "not yet reached: {unreached}; the gateway keeps trying");
        Ok(())
    }
}

impl Target {
    fn policy(&self) -> Policy {
        let Self { mode, k, n, write_quorum, .. } = *self;
        let cipher = if self.chacha20 { Cipher::ChaCha20 } else { Cipher::Aes256 };
        let level = self.computational.then_some(Level::Computational);
        Policy { mode, k, n, write_quorum, level, cipher }
    }
}

pub fn read_key() -> anyhow::Result<String> {
    const MAX_BYTES: u64 = 4096;
    if io::stdin().is_terminal() {
        eprintln!("type the key, then Enter and Ctrl-D");
    }
    let text = io::read_to_string(io::Read::take(io::stdin(), MAX_BYTES));
    let text = text.context("cannot read the key from standard input")?;
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    ensure!(lines.len() == 1, "standard input holds {} lines; give one key", lines.len());
    Ok(lines[0].into())
}
