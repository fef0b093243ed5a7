//! `archistar-proxy attest`, and the file of tickets that `audit --tickets` writes for it.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use archistar_audit::{Node, Ticket};
use archistar_custody::{Attestation, attest};
use archistar_service::{parse_json, read_config, read_small_text, write_private};
use archistar_vault as vault;
use archistar_version::Versions;
use serde::{Deserialize, Serialize};

use super::config::Store;

const VERSIONS: Versions = Versions::new("the file of tickets", 1..=1);

#[derive(clap::Args)]
pub struct Command {
    /// The file that `audit --tickets` wrote
    tickets: PathBuf,
    /// The auditor's ways to the storage nodes: `[[stores]]` tables, as for a gateway
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    stores: Vec<Store>,
}

#[derive(Serialize, Deserialize)]
struct Tickets {
    version: u8,
    tickets: Vec<Ticket>,
}

pub fn write_tickets(path: &Path, tickets: Vec<Ticket>) -> anyhow::Result<()> {
    write_private(path, &serde_json::to_vec(&Tickets { version: VERSIONS.newest(), tickets })?)
}

fn read_tickets(path: &Path) -> anyhow::Result<Vec<Ticket>> {
    let text = read_small_text(path)?;
    let parsed = parse_json::<Tickets>(text.trim_start_matches('\u{feff}').as_bytes(), VERSIONS);
    Ok(parsed.with_context(|| path.display().to_string())?.tickets)
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let tickets = read_tickets(&self.tickets)?;
        let open = |mut store: Store| {
            store.tls = store.tls.relative_to(super::folder_of(&self.config));
            let vault::Store { id, name, computational, its } = store.open()?;
            anyhow::Ok(Node { id, name, computational, its })
        };
        let nodes = read_config::<Config>(&self.config)?.stores.into_iter().map(open);
        let nodes: anyhow::Result<Vec<_>> = nodes.collect();
        let attestation =
            attest(tickets, &nodes.with_context(|| self.config.display().to_string())?).await?;
        let Attestation { ok, faulty, inconsistent, files, gone } = &attestation;
        if self.json {
            println!("{}", serde_json::to_string(&attestation)?);
        } else {
            println!("{files} files checked, {gone} gone from every store");
            println!("{inconsistent} manifests are inconsistent");
            faulty.iter().for_each(|store| println!("{store} is faulty"));
        }
        ensure!(ok, "the stores did not pass; run `archistar-proxy audit` at a gateway");
        Ok(())
    }
}
