//! What provisioning remembers from one generation to the next. It holds no secret.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use archistar_service::{config_text, parse_config, write_private};
use archistar_topology::{Exposure, Route, Site};
use serde::{Deserialize, Serialize};

const FILE: &str = "network.toml";

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Record {
    pub generation: u64,
    /// Every site that there has been. Its place here is its number, which is never given again.
    sites: Vec<String>,
    /// The last seed of every link that there has been, by its ends in alphabetical order.
    pub seeds: BTreeMap<String, u32>,
    /// The links of the last generation.
    pub links: Vec<String>,
    pub exposure: Exposure,
    /// What each site's ports serve, in order, so that none moves when another is added.
    ports: BTreeMap<String, Vec<String>>,
    pub routes: Vec<Route>,
}

impl Record {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        // It holds every route, so a large network's is no small file.
        let text = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        parse_config(&path, &text)
    }

    pub fn write(&self, folder: &Path) -> anyhow::Result<()> {
        write_private(&folder.join(FILE), config_text(self)?.as_bytes())
    }

    pub fn number(&mut self, site: &Site) -> usize {
        place(&mut self.sites, &site.name) + 1
    }

    pub fn port(&mut self, site: &Site, service: &str) -> anyhow::Result<u16> {
        let place = place(self.ports.entry(site.name.clone()).or_default(), service);
        let port = u16::try_from(usize::from(site.port) + place);
        port.ok().with_context(|| format!("the ports of {} run past 65535", site.name))
    }

    /// Checks that no two of `sites` need the same port of the same host.
    pub fn check_ports<'a>(&self, sites: impl Iterator<Item = &'a Site>) -> anyhow::Result<()> {
        let mut owners = BTreeMap::new();
        for site in sites {
            for port in (usize::from(site.port)..).take(self.ports[&site.name].len()) {
                if let Some(other) = owners.insert((&site.host, port), &site.name) {
                    anyhow::bail!(
                        "{other} and {} both need port {port} of {}",
                        site.name,
                        site.host
                    );
                }
            }
        }
        Ok(())
    }
}

fn place(list: &mut Vec<String>, name: &str) -> usize {
    list.iter().position(|known| known == name).unwrap_or_else(|| {
        list.push(name.into());
        list.len() - 1
    })
}
