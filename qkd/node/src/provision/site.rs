//! One site's part of a topology: its ports, and its node's configuration.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;

use archistar_keystore::End;
use archistar_service::config_error;
use archistar_topology::{Link, Role, Site, Topology};
use toml::Spanned;

use super::offload::Offloading;
use super::plan::SitePlan;
use super::record::Record;
use super::{SEEDS, certificates, ipsec, links, parse, unplaced};
use crate::config::{self, Config, Source, Tunnel};

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// A site that is being laid out. Its ports are numbered in the order in which they are first bound.
struct Layout<'a> {
    path: &'a Path,
    topology: &'a Topology,
    record: &'a mut Record,
    site: &'a Site,
    offload: Option<archistar_offload_client::Config>,
}

pub(super) fn lay_out(
    path: &Path,
    topology: &Topology,
    offloading: &Offloading,
    record: &mut Record,
    place: &Spanned<Site>,
) -> anyhow::Result<(SitePlan, Config)> {
    let site = place.get_ref();
    let is_hospital = site.role == Role::Hospital;
    let listen = address(site, record.port(site, "links")?);
    let mut layout = Layout { path, topology, record, site, offload: offloading.config_of(site) };
    let admin = layout.bind(LOOPBACK, "admin")?;
    let s3 = layout.bind(if is_hospital { site.inside_host } else { LOOPBACK }, "s3")?;
    let links = topology.links.iter().filter(|link| link.get_ref().ends.contains(&site.name));
    let links = links.map(|link| layout.link(link)).collect::<anyhow::Result<Vec<_>>>()?;
    let tunnels = layout.tunnels()?;
    let has_applications = !site.applications.is_empty();
    let kme = has_applications.then(|| layout.bind(site.inside_host, "keys")).transpose()?;
    let console = is_hospital.then(|| layout.bind(LOOPBACK, "console")).transpose()?;
    let Layout { record, offload, .. } = layout;

    let decoded = links.iter().filter(|link| link.decodes()).map(|link| link.peer.clone());
    let offloads_decoding = offload.as_ref().is_some_and(|offload| !offload.decode.is_empty());
    let plan = SitePlan {
        name: site.name.clone(),
        number: record.number(site),
        role: site.role,
        randomness: site.randomness.clone(),
        admin,
        s3,
        console,
        tunnels: tunnels.clone(),
        kme,
        applications: site.applications.clone(),
        offloaded_links: offloads_decoding.then(|| decoded.collect()),
    };
    let key_delivery = kme.map(|listen| key_delivery(topology, site, listen)).transpose();
    let key_delivery =
        key_delivery.map_err(|error| config_error(path, place.span().start, error))?;
    let routes = record.routes.iter().filter(|route| route.path.contains(&site.name));
    let config = Config {
        site: site.name.clone(),
        generation: topology.generation,
        threshold: topology.threshold(),
        listen,
        admin,
        store: (site.role == Role::DataCentre).then_some(s3),
        state: "state".into(),
        seeds: SEEDS.into(),
        storage_key: "storage.key".into(),
        randomness: site.randomness.clone(),
        production: site.production,
        key_delivery: key_delivery.map(unplaced),
        offload: offload.map(unplaced),
        links: links.into_iter().map(unplaced).collect(),
        tunnels,
        ipsec: ipsec::lay_out(path, topology, &record.routes, site)?,
        routes: routes.cloned().map(unplaced).collect(),
    };
    Ok((plan, config))
}

impl Layout<'_> {
    fn bind(&mut self, host: IpAddr, service: &str) -> anyhow::Result<SocketAddr> {
        Ok(SocketAddr::new(host, self.record.port(self.site, service)?))
    }

    /// This site's end of a link.
    fn link(&mut self, place: &Spanned<Link>) -> anyhow::Result<config::Link> {
        let Self { path, topology, site, .. } = *self;
        let (link, offset) = (place.get_ref(), place.span().start);
        let end = if link.ends[0] == site.name { End::Alice } else { End::Bob };
        let peer =
            topology.site(&link.ends[end.peer() as usize]).expect("the topology was checked");
        let source = match &link.devices {
            Some(tables) => links::device(&tables[end as usize])
                .map_err(|error| config_error(path, offset, format!("in a device: {error}")))?,
            None if link.fibre => {
                let host = site.detector_host.unwrap_or(site.inside_host);
                let address = self.bind(host, &format!("tags {}", peer.name))?;
                site.detector_host.map_or(Source::Tags(address), |_| Source::Unit(address))
            }
            None => Source::None,
        };
        let (address, settings) =
            (address(peer, peer.port), links::settings(path, topology, place)?);
        let link = config::Link { peer: peer.name.clone(), address, end, source, settings };
        let checked = link.check_offload(self.offload.as_ref());
        checked.map(|()| link).map_err(|error| config_error(path, offset, error))
    }

    /// The ports of the stores that routes from this site lead to.
    fn tunnels(&mut self) -> anyhow::Result<Vec<Tunnel>> {
        let routes = self.record.routes.iter();
        let outgoing = routes.filter(|it| it.cargo.is_for_store() && it.path[0] == self.site.name);
        let reached: Vec<_> = outgoing.filter_map(|route| route.path.last().cloned()).collect();
        let stores = self.topology.sites_with(Role::DataCentre);
        let tunnel = |Site { name, .. }: &Site| {
            Ok(Tunnel {
                store: name.clone(),
                its: self.bind(LOOPBACK, &format!("its {name}"))?,
                computational: self.bind(LOOPBACK, &format!("computational {name}"))?,
            })
        };
        stores.filter(|store| reached.contains(&store.name)).map(tunnel).collect()
    }
}

fn key_delivery(
    topology: &Topology,
    site: &Site,
    listen: SocketAddr,
) -> anyhow::Result<archistar_etsi::Config> {
    let applications = topology.sites.iter().map(Spanned::get_ref).flat_map(|home| {
        home.applications.iter().map(|application| (application.clone(), home.name.clone()))
    });
    let config = archistar_etsi::Config {
        listen,
        tls: certificates::complete(parse(&site.tls)?, certificates::TLS),
        settings: parse(&site.key_delivery)?,
        applications: applications.collect(),
    };
    config.check().map(|()| config)
}

fn address(site: &Site, port: u16) -> String {
    match site.host.parse() {
        Ok(ip) => SocketAddr::new(ip, port).to_string(),
        Err(_) => format!("{}:{port}", site.host),
    }
}
