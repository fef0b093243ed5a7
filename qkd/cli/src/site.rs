//! The commands of a site's operator.

use std::path::PathBuf;

use archistar_assurance::Randomness;
use archistar_node::{Changes, Config};
use tokio::runtime::Runtime;

use crate::recordings::print;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Runs a site's links: makes key, and carries shares and keys to other sites
    Node {
        /// The site's node.toml
        #[arg(long)]
        config: PathBuf,
    },
    /// Shows the state of a running node's links
    Status {
        /// The site's node.toml
        #[arg(long)]
        config: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Checks a topology file or a node's configuration, and names the faulty line
    #[group(required = true, multiple = false)]
    Check {
        /// A topology file
        topology: Option<PathBuf>,
        /// A site's node.toml
        #[arg(long)]
        config: Option<PathBuf>,
    },
    /// Internal: the part of `archistar provision` that writes nodes' files, seeds and certificates
    #[command(hide = true)]
    Provision {
        /// The topology file
        topology: PathBuf,
        /// The folder of the sites' bundles; give the same one each time
        #[arg(long)]
        out: PathBuf,
        /// Give all links of a site new seeds, which fences off its old unit
        #[arg(long, value_name = "SITE")]
        replace: Vec<String>,
        /// Give one link a new seed
        #[arg(long, num_args = 2, value_names = ["SITE", "PEER"])]
        reseed: Vec<String>,
        /// Give a site or an application a new certificate; its old ones stay valid
        #[arg(long, value_name = "NAME")]
        renew: Vec<String>,
        /// Revoke the certificates of a site or an application, and give it a new one
        #[arg(long, value_name = "NAME")]
        revoke: Vec<String>,
        /// Draw seeds from this hardware generator instead of the operating system
        #[arg(long, value_name = "DEVICE")]
        randomness: Option<PathBuf>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Node { config } => {
                let runtime = archistar_service::daemon_runtime()?;
                let outcome = runtime.block_on(archistar_node::run(Config::read(&config)?));
                // A block in mid-distillation is not worth waiting for. Nor may the runtime be shut
                // down under it: its task would panic at its next timer.
                std::mem::forget(runtime);
                outcome?;
            }
            Self::Status { config, json } => {
                let config = Config::read(&config)?;
                show(&Runtime::new()?.block_on(archistar_node::fetch_status(&config))?, json)?;
            }
            Self::Check { topology, config } => {
                if let Some(path) = topology {
                    show(&archistar_node::check_topology(&path)?, false)?;
                }
                if let Some(path) = config {
                    Config::read(&path)?;
                    show(&format!("{}: ok\n", path.display()), false)?;
                }
            }
            Self::Provision { topology, out, replace, reseed, renew, revoke, randomness, json } => {
                let reseed = reseed.as_chunks().0.to_vec();
                let randomness = randomness.map_or(Randomness::Os, Randomness::Device);
                let changes = Changes { replace, reseed, renew, revoke, randomness };
                show(&archistar_node::provision(&topology, &out, &changes)?, json)?;
            }
        }
        Ok(())
    }
}

fn show(result: &(impl serde::Serialize + std::fmt::Display), json: bool) -> anyhow::Result<()> {
    print(json, &serde_json::to_value(result)?, &result.to_string())
}
