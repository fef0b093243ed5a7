//! The offload servers of a topology, and the sites that are their tenants.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use archistar_offload_client::api::{Quota, check_operator, same_operator};
use archistar_offload_client::{Config, ServerConfig};
use archistar_service::{config_error, config_text, make_private_folder, write_private};
use archistar_tls::{Holder, Tls};
use archistar_topology::{Site, Topology, check_name};
use serde::{Deserialize, Serialize};

use super::certificates::{self, Certificates, TLS};
use super::{Changes, parse};

/// The folder of the services' bundles, and of an authority of their own: they are not trusted,
/// so their certificates must mean nothing to key delivery.
const SERVICES: &str = "_offload";
/// The folder of a site's certificate as a tenant.
const TENANT_TLS: &str = "offload-tls";

/// One `[[offload]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Server {
    name: String,
    url: String,
    listen: Option<SocketAddr>,
    admin: Option<SocketAddr>,
    /// Who runs it, if it is to get shares.
    operator: Option<String>,
    /// How sites reach a service that somebody else sets up.
    tls: Option<Tls>,
}

/// A server's address, as its URL gives it.
struct Place {
    host: String,
    port: u16,
    is_https: bool,
}

/// A service's `offload.toml`.
#[derive(Serialize)]
struct ServiceFile<'a> {
    listen: SocketAddr,
    admin: Option<SocketAddr>,
    operator: Option<&'a str>,
    tls: Option<Tls>,
    tenants: BTreeMap<&'a str, Quota>,
}

/// Who offloads to whom.
#[derive(Default)]
pub(super) struct Offloading {
    servers: BTreeMap<String, (Server, Place)>,
    tenants: BTreeMap<String, (Config, Quota)>,
}

impl Offloading {
    pub fn read(path: &Path, topology: &Topology) -> anyhow::Result<Self> {
        let mut this = Self::default();
        for table in &topology.offload {
            let added = parse(table.get_ref()).and_then(|server| this.add_server(topology, server));
            added.map_err(|error| config_error(path, table.span().start, error))?;
        }
        for site in &topology.sites {
            let fault =
                |error| config_error(path, site.span().start, format!("in offload: {error}"));
            this.add_tenant(site.get_ref()).map_err(fault)?;
        }
        Ok(this)
    }

    /// What a site's node needs to know, if it offloads.
    pub fn config_of(&self, site: &Site) -> Option<Config> {
        self.tenants.get(&site.name).map(|(config, _)| config.clone())
    }

    /// The certificates of the `https` services and of their tenants.
    pub fn certificates<'a>(&self, out: &Path, changes: &'a Changes) -> Certificates<'a> {
        let (mut holders, mut tenants) = (Vec::new(), BTreeSet::new());
        for (Server { name, .. }, place) in self.own_servers().filter(|(_, place)| place.is_https) {
            let holder = Holder { name: name.clone(), hosts: [place.host.clone()].into() };
            holders.push((holder, bundle(out, name).join(TLS)));
            tenants.extend(self.tenants_of(name).map(|(site, _)| site));
        }
        holders.extend(tenants.into_iter().map(|site| {
            let holder = Holder { name: site.into(), hosts: BTreeSet::new() };
            (holder, out.join(site).join(TENANT_TLS))
        }));
        Certificates::mutual(&out.join(SERVICES), changes, holders)
    }

    /// Writes each service's `offload.toml`.
    pub fn write(&self, out: &Path) -> anyhow::Result<()> {
        for (Server { name, listen, admin, operator, .. }, place) in self.own_servers() {
            let file = ServiceFile {
                listen: listen.unwrap_or_else(|| place.address()),
                admin: *admin,
                operator: operator.as_deref(),
                tls: place.is_https.then(|| certificates::complete(Tls::default(), TLS)),
                tenants: self.tenants_of(name).filter(|_| place.is_https).collect(),
            };
            let folder = bundle(out, name);
            make_private_folder(&folder)?;
            write_private(&folder.join("offload.toml"), config_text(&file)?.as_bytes())?;
        }
        Ok(())
    }

    fn add_server(&mut self, topology: &Topology, server: Server) -> anyhow::Result<()> {
        let name = server.name.clone();
        check_name(&name).map_err(anyhow::Error::msg)?;
        ensure!(
            topology.site(&name).is_none() && !self.servers.contains_key(&name),
            "another offload server or a site is called {name}"
        );
        server.operator.as_deref().map(check_operator).transpose()?;
        let uri = ServerConfig { url: server.url.clone(), tls: server.tls.clone() }.uri()?;
        let is_https = uri.scheme_str() == Some("https");
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
        let port = uri.port_u16().unwrap_or(if is_https { 443 } else { 80 });
        self.servers.insert(name, (server, Place { host, port, is_https }));
        Ok(())
    }

    fn add_tenant(&mut self, site: &Site) -> anyhow::Result<()> {
        let Some(mut table) = site.offload.clone() else { return Ok(()) };
        let quota = match table.remove("quota") {
            Some(quota) => parse(quota.as_table().context("`quota` must be a table")?)?,
            None => Quota::default(),
        };
        ensure!(!table.contains_key("servers"), "declare each server in an [[offload]] of its own");
        let mut config: Config = parse(&table)?;
        for (server, place) in self.servers.values() {
            if config.uses(&server.name) {
                let provisioned = || certificates::complete(Tls::default(), TENANT_TLS);
                let tls = server.tls.clone().or_else(|| place.is_https.then(provisioned));
                let reach = ServerConfig { url: server.url.clone(), tls };
                config.servers.insert(server.name.clone(), reach);
            }
        }
        config.check()?;
        self.check_operators(&config.amplify)?;
        self.check_operators(&config.parties)?;
        self.tenants.insert(site.name.clone(), (config, quota));
        Ok(())
    }

    /// Checks that the servers which share a secret have an operator each.
    fn check_operators(&self, group: &[String]) -> anyhow::Result<()> {
        let mut seen = Vec::new();
        for name in group {
            let operator = self.servers[name].0.operator.as_deref();
            let operator = operator.with_context(|| format!("{name} needs an `operator`"))?;
            ensure!(
                !seen.iter().any(|other: &&str| same_operator(other, operator)),
                "{operator:?} would see two shares; use servers of different operators"
            );
            seen.push(operator);
        }
        Ok(())
    }

    fn own_servers(&self) -> impl Iterator<Item = &(Server, Place)> {
        self.servers.values().filter(|(server, _)| server.tls.is_none())
    }

    fn tenants_of(&self, server: &str) -> impl Iterator<Item = (&str, Quota)> {
        let tenants = self.tenants.iter().filter(move |(_, (config, _))| config.uses(server));
        tenants.map(|(site, (_, quota))| (site.as_str(), *quota))
    }
}

impl Place {
    fn address(&self) -> SocketAddr {
        let named =
            if self.host == "localhost" { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
        SocketAddr::new(self.host.parse().unwrap_or(IpAddr::V4(named)), self.port)
    }
}

fn bundle(out: &Path, server: &str) -> PathBuf {
    out.join(SERVICES).join(server)
}
