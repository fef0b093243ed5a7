//! Turns a topology file into a folder for each site. Run again, it changes only what it must.

mod certificates;
mod ipsec;
mod links;
mod offload;
mod plan;
mod record;
mod site;

use std::path::Path;

use anyhow::{Context, ensure};
use archistar_assurance::Randomness;
use archistar_keystore::Seed;
use archistar_link::seed_path;
use archistar_service::{config_error, config_text, make_private_folder, write_private};
use archistar_topology::Topology;
use serde::de::DeserializeOwned;
use toml::{Spanned, Table};
use zeroize::Zeroizing;

use self::certificates::{Certificates, Policy};
use self::offload::Offloading;
pub use self::plan::Plan;
use self::record::Record;
use crate::config::Config;

const SEEDS: &str = "seeds";

/// What to renew, beyond what the topology has changed.
#[derive(Default)]
pub struct Changes {
    /// Sites whose unit is replaced: all their links get new seeds.
    pub replace: Vec<String>,
    /// Links that get a new seed, by their ends.
    pub reseed: Vec<[String; 2]>,
    /// Sites and applications that get a new certificate beside their old ones.
    pub renew: Vec<String>,
    /// Sites and applications that get a new certificate, and lose their old ones.
    pub revoke: Vec<String>,
    /// Where seeds come from.
    pub randomness: Randomness,
}

/// A generation, worked out but not yet written.
struct Draft<'a> {
    path: &'a Path,
    topology: Topology,
    offloading: Offloading,
    record: Record,
}

/// Checks a topology file, as provisioning would, and writes nothing.
pub fn check_topology(path: &Path) -> anyhow::Result<Plan> {
    let mut draft = Draft::read(path, Record::default())?;
    draft.certificate_policy()?;
    draft.lay_out().map(|(plan, _)| plan)
}

/// Writes `out/SITE/node.toml` for each site, and a seed to both ends of each new link.
pub fn provision(path: &Path, out: &Path, changes: &Changes) -> anyhow::Result<Plan> {
    let mut draft = Draft::read(path, Record::read(out)?)?;
    let (mut plan, configs) = draft.lay_out()?;
    plan.seeded = draft.links_to_seed(changes)?;
    let is_production = draft.topology.sites.iter().any(|site| site.get_ref().production);
    ensure!(
        plan.seeded.is_empty() || !is_production || changes.randomness != Randomness::Os,
        "seeds for production need a hardware generator; give --randomness DEVICE"
    );
    let mut randomness = changes.randomness.open()?;
    plan.certified = draft.certify(out, changes)?;
    draft.offloading.write(out)?;

    for config in configs {
        let folder = out.join(&config.site);
        make_private_folder(&folder.join(SEEDS))?;
        write_private(&folder.join("node.toml"), config_text(&config)?.as_bytes())?;
    }
    for ends @ [alice, bob] in &plan.seeded {
        let number = draft.record.seeds.entry(link_name(ends)).or_default();
        *number += 1;
        let seed = Zeroizing::new(config_text(&Seed::generate(*number, &mut randomness)?)?);
        for (site, peer) in [(alice, bob), (bob, alice)] {
            write_private(&seed_path(&out.join(site).join(SEEDS), peer), seed.as_bytes())?;
        }
    }
    draft.record.links = plan.links.iter().map(|link| link_name(&link.ends)).collect();
    draft.record.write(out)?;
    Ok(plan)
}

fn link_name([one, other]: &[String; 2]) -> String {
    format!("{} {}", one.min(other), one.max(other))
}

impl<'a> Draft<'a> {
    fn read(path: &'a Path, record: Record) -> anyhow::Result<Self> {
        let topology = Topology::read(path)?;
        Ok(Self { path, offloading: Offloading::read(path, &topology)?, topology, record })
    }

    fn lay_out(&mut self) -> anyhow::Result<(Plan, Vec<Config>)> {
        let Self { path, topology, offloading, record } = self;
        let (file, generation) = (path.display(), topology.generation);
        let routes = topology.plan(&mut record.exposure).with_context(|| file.to_string())?;
        ensure!(
            generation > record.generation
                || generation == record.generation && routes == record.routes
                || record.routes.is_empty(),
            "{file}: the network has changed since generation {}; raise `generation`",
            record.generation
        );
        (record.generation, record.routes) = (generation, routes.clone());

        let (mut sites, mut configs) = (Vec::new(), Vec::new());
        for site in &topology.sites {
            let (plan, config) = site::lay_out(path, topology, offloading, record, site)?;
            sites.push(plan);
            configs.push(config);
        }
        links::check_levels(topology, &routes, &configs).with_context(|| file.to_string())?;
        let checked = record.check_ports(topology.sites.iter().map(Spanned::get_ref));
        checked.with_context(|| file.to_string())?;

        let links =
            topology.links.iter().map(|link| links::plan(link.get_ref(), &configs)).collect();
        let (threshold, buckets) = (topology.threshold(), topology.buckets.clone());
        let (seeded, certified) = Default::default();
        Ok((
            Plan { generation, threshold, buckets, sites, links, routes, seeded, certified },
            configs,
        ))
    }

    /// Issues and revokes certificates, and names those who have a new one.
    fn certify(&self, out: &Path, changes: &Changes) -> anyhow::Result<Vec<String>> {
        let authorities = [
            Certificates::of_key_delivery(&self.topology, out, changes),
            self.offloading.certificates(out, changes),
        ];
        for name in changes.renew.iter().chain(&changes.revoke) {
            ensure!(
                authorities.iter().any(|certificates| certificates.is_for(name)),
                "no site or application {name:?} gets a certificate"
            );
        }
        let (policy, mut certified) = (self.certificate_policy()?, Vec::new());
        for certificates in &authorities {
            let mut names = certificates.write(&policy)?;
            names.retain(|name| !certified.contains(name));
            certified.extend(names);
        }
        Ok(certified)
    }

    fn certificate_policy(&self) -> anyhow::Result<Policy> {
        let Some(table) = &self.topology.certificates else { return Ok(Policy::default()) };
        parse(table.get_ref()).map_err(|error| config_error(self.path, table.span().start, error))
    }

    fn links_to_seed(&self, changes: &Changes) -> anyhow::Result<Vec<[String; 2]>> {
        for site in &changes.replace {
            ensure!(self.topology.site(site).is_some(), "no site is called {site:?}");
        }
        for [one, other] in &changes.reseed {
            ensure!(
                self.topology.link(one, other).is_some(),
                "no link joins {one:?} and {other:?}"
            );
        }
        let needs_seed = |ends: &[String; 2]| {
            !self.record.links.contains(&link_name(ends))
                || ends.iter().any(|end| changes.replace.contains(end))
                || changes.reseed.iter().any(|asked| link_name(asked) == link_name(ends))
        };
        Ok(self
            .topology
            .links
            .iter()
            .map(|link| link.get_ref().ends.clone())
            .filter(needs_seed)
            .collect())
    }
}

fn parse<T: DeserializeOwned>(table: &Table) -> anyhow::Result<T> {
    table
        .clone()
        .try_into()
        .map_err(|error: toml::de::Error| anyhow::anyhow!("{}", error.message()))
}

/// A part of a configuration that is yet to be written, and so has no line.
fn unplaced<T>(value: T) -> Spanned<T> {
    Spanned::new(0..0, value)
}
