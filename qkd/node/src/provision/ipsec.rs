//! The two ends of each IPsec tunnel in a topology.

use std::path::Path;

use anyhow::{Context, ensure};
use archistar_ipsec::{Config, Settings};
use archistar_service::config_error;
use archistar_topology::{Route, Site, Topology};
use ipnet::IpNet;
use serde::Deserialize;
use toml::Spanned;

use crate::config::check_ipsec;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tunnel {
    ends: [String; 2],
    /// Those behind each end.
    networks: [Vec<IpNet>; 2],
    #[serde(default)]
    settings: Settings,
}

/// The tunnels that end at `site`.
pub(super) fn lay_out(
    path: &Path,
    topology: &Topology,
    routes: &[Route],
    site: &Site,
) -> anyhow::Result<Vec<Spanned<Config>>> {
    let mut ends = Vec::new();
    for place in &topology.ipsec {
        let fault = |error| config_error(path, place.span().start, error);
        let tunnel: Tunnel = super::parse(place.get_ref()).map_err(fault)?;
        if let Some(end) = tunnel.end_at(topology, site).map_err(fault)? {
            check_ipsec(&end, &ends, &site.name, routes).map_err(fault)?;
            ends.push(super::unplaced(end));
        }
    }
    Ok(ends)
}

impl Tunnel {
    fn end_at(mut self, topology: &Topology, site: &Site) -> anyhow::Result<Option<Config>> {
        ensure!(self.ends[0] != self.ends[1], "a tunnel joins two different sites");
        if self.ends[1] == site.name {
            self.ends.reverse();
            self.networks.reverse();
        }
        let Self { ends: [near, peer], networks: [local, remote], settings } = self;
        let far = topology.site(&peer).with_context(|| format!("no site is called {peer:?}"))?;
        let host = far.host.clone();
        Ok((near == site.name).then_some(Config { peer, host, local, remote, settings }))
    }
}
