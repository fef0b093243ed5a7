//! `archistar-proxy buckets`: both the command and the gateway's side of it.

use archistar_assurance::{Level, Randomness};
use archistar_vault::Vault;
use serde::{Deserialize, Serialize};

use super::admin::{Gateway, Request};

#[derive(Serialize, Deserialize)]
pub struct Reply {
    buckets: Vec<Shown>,
    /// What every level rests on.
    randomness: String,
}

#[derive(Serialize, Deserialize)]
struct Shown {
    name: String,
    owner: Option<String>,
    level: Level,
    prefix: String,
}

pub async fn run(gateway: Gateway) -> anyhow::Result<()> {
    gateway.print(&gateway.ask(Request::Buckets).await?, show)
}

fn show(Reply { buckets, randomness }: &Reply) {
    for Shown { name, owner, level, prefix } in buckets {
        println!("{name}\n  level   {level} ({randomness})\n  prefix  {prefix}");
        owner.iter().for_each(|owner| println!("  owner   {owner}"));
    }
}

pub async fn answer(vault: &Vault, randomness: &Randomness) -> anyhow::Result<Reply> {
    let shown = vault.buckets().await?.into_iter().map(|bucket| Shown {
        level: bucket.policy.level,
        prefix: bucket.prefix(),
        owner: Some(bucket.owner).filter(|owner| !owner.is_empty()),
        name: bucket.name,
    });
    Ok(Reply { buckets: shown.collect(), randomness: randomness.to_string() })
}
