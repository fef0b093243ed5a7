//! `archistar-fleet`: a head that sends designs and jobs to boards, and the boards' agent.
//! `docs/fleet.md` describes both.

mod board;
mod config;
mod configuration;
#[cfg(test)]
mod golden;
mod head;
mod message;
mod output;
mod signature;
mod slots;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, value_parser};

use crate::config::BoardConfig;
use crate::head::{Head, Workload};
use crate::slots::SLOTS;
use crate::workloads::{KeySearch, Logarithm, Rho};

/// Lends boards' FPGAs to other designs, and deals jobs out to them.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run on a board, and obey its head
    Board {
        /// The board's configuration
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Show each board's design and slots
    Status(HeadOptions),
    /// Sign a bitstream, and store it on every board
    Send {
        /// A `.bit` file
        bitstream: PathBuf,
        /// The slot that it replaces
        #[arg(long, value_parser = value_parser!(u8).range(..i64::from(SLOTS)))]
        slot: u8,
        #[command(flatten)]
        head: HeadOptions,
    },
    /// Search a range of PRESENT-80 keys
    Present {
        #[command(flatten)]
        search: KeySearch,
        #[command(flatten)]
        run: RunOptions,
    },
    /// Find a discrete logarithm on a 32-bit elliptic curve
    Rho {
        #[command(flatten)]
        logarithm: Logarithm,
        #[command(flatten)]
        run: RunOptions,
    },
}

#[derive(Args)]
struct HeadOptions {
    /// The head's configuration
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct RunOptions {
    /// The design's `.bit` file, as it was sent
    bitstream: PathBuf,
    /// A board that takes longer for a job has failed
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u16).range(1..))]
    job_seconds: u16,
    #[command(flatten)]
    head: HeadOptions,
}

impl RunOptions {
    async fn run(self, workload: impl Workload) -> anyhow::Result<()> {
        let head = Head::connect(&self.head.config).await?;
        let report = head.run(&self.bitstream, self.job_seconds, workload).await?;
        output::report(&report, self.head.json)
    }
}

impl Command {
    async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Board { config } => board::serve(BoardConfig::read(&config)?).await,
            Self::Status(HeadOptions { config, json }) => {
                output::statuses(&Head::connect(&config).await?.statuses().await, json)
            }
            Self::Send { bitstream, slot, head: HeadOptions { config, json } } => {
                output::statuses(&Head::connect(&config).await?.send(&bitstream, slot).await?, json)
            }
            Self::Present { search, run } => run.run(search.checked()?).await,
            Self::Rho { logarithm, run } => run.run(Rho::new(logarithm)?).await,
        }
    }
}

fn main() -> ExitCode {
    let command = Command::parse();
    archistar_service::run(|| {
        // A switch blocks this thread, so the connection to NATS has another.
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        archistar_service::daemon_runtime_from(builder.worker_threads(1))?.block_on(command.run())
    })
}
