//! The links of a topology: their settings, their devices and their levels.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::bail;
use archistar_assurance::Level;
use archistar_etsi::DeviceConfig;
use archistar_link::Settings;
use archistar_service::config_error;
use archistar_topology::{Cargo, Link, Route, Topology};
use toml::{Spanned, Table, Value};

use super::parse;
use super::plan::LinkPlan;
use crate::config::{Config, Source};

pub(super) fn device(table: &Table) -> anyhow::Result<Source> {
    let device: DeviceConfig = parse(table)?;
    device.check().map(|()| Source::Device(device.into()))
}

/// The network's settings, overridden by the link's own.
pub(super) fn settings(
    path: &Path,
    topology: &Topology,
    link: &Spanned<Link>,
) -> anyhow::Result<Settings> {
    let read = |table: &Table, offset| {
        let checked =
            parse(table).and_then(|settings: Settings| settings.check().map(|()| settings));
        checked.map_err(|error| config_error(path, offset, format!("in the settings: {error}")))
    };
    let mut table = Table::new();
    if let Some(common) = &topology.settings {
        table = common.get_ref().clone();
        read(&table, common.span().start)?;
    }
    for (key, own) in link.get_ref().settings.clone() {
        let value = match (table.remove(&key), own) {
            // A link that sets its block size must not lose the network's epsilon.
            (Some(Value::Table(common)), Value::Table(own)) => {
                Value::Table(common.into_iter().chain(own).collect())
            }
            (_, own) => own,
        };
        table.insert(key, value);
    }
    read(&table, link.span().start)
}

/// Checks that no `its` bucket depends on a link that is set to be computational.
pub(super) fn check_levels(
    topology: &Topology,
    routes: &[Route],
    configs: &[Config],
) -> anyhow::Result<()> {
    let Some((bucket, _)) = topology.buckets.iter().find(|(_, level)| **level == Level::Its) else {
        return Ok(());
    };
    let is_weak = |hop: &&[String]| {
        let links = configs.iter().filter(|config| config.site == hop[0]).flat_map(|it| &it.links);
        links
            .map(Spanned::get_ref)
            .any(|link| link.peer == hop[1] && link.settings.level < Level::Its)
    };
    let mut served = BTreeSet::new();
    // Of the routes between two sites the first counts; the others are detours.
    for Route { path, .. } in routes.iter().filter(|route| route.cargo == Cargo::Shares) {
        if served.insert((path.first(), path.last()))
            && let Some([from, to]) = path.windows(2).find(is_weak)
        {
            bail!("the bucket {bucket} is its, but the link from {from} to {to} is computational");
        }
    }
    Ok(())
}

pub(super) fn plan(link: &Link, configs: &[Config]) -> LinkPlan {
    let [alice, bob] = &link.ends;
    let tags = [(alice, bob), (bob, alice)].into_iter().filter_map(|(site, peer)| {
        let links = &configs.iter().find(|config| config.site == *site)?.links;
        match links.iter().map(Spanned::get_ref).find(|link| link.peer == *peer)?.source {
            Source::Tags(address) => Some(address),
            _ => None,
        }
    });
    LinkPlan {
        ends: link.ends.clone(),
        fibre: link.fibre,
        tags: Some(tags.collect::<Vec<_>>()).filter(|both| both.len() == 2).unwrap_or_default(),
        emulation: link.emulation.clone(),
    }
}
