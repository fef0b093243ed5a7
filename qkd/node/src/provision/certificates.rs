//! Certificates. For key delivery there is one for each site that has applications, and one for
//! each application, unless the site brings its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use archistar_service::{make_private_folder, write_private};
use archistar_tls::{Algorithm, Authority, Holder, Tls};
use archistar_topology::{Site, Topology};
use serde::Deserialize;
use toml::Spanned;

use super::Changes;

// No site's name starts with an underscore.
const AUTHORITY: &str = "_authority";
const APPLICATIONS: &str = "_applications";
pub(super) const TLS: &str = "tls";
const CERTIFICATE: &str = "certificate.pem";
const KEY: &str = "key.pem";
const CA: &str = "ca.pem";
const CRL: &str = "crl.pem";

/// The topology's `[certificates]`.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Policy {
    algorithm: Algorithm,
    days: std::num::NonZeroU16,
}

impl Default for Policy {
    fn default() -> Self {
        Self { algorithm: Algorithm::default(), days: 397.try_into().expect("not zero") }
    }
}

/// The certificates that a generation needs from one authority.
pub(super) struct Certificates<'a> {
    home: PathBuf,
    changes: &'a Changes,
    /// Each with the folder of its files.
    holders: Vec<(Holder, PathBuf)>,
    /// The folders of those who check others against the authority.
    verifiers: Vec<PathBuf>,
}

/// A site's own `tls`, with the files provisioned in `folder` for what it leaves out.
pub(super) fn complete(mut tls: Tls, folder: &str) -> Tls {
    let provisioned = |file| Some(Path::new(folder).join(file));
    if tls.certificate.is_none() && tls.key.is_none() {
        (tls.certificate, tls.key) = (provisioned(CERTIFICATE), provisioned(KEY));
    }
    if tls.ca.is_none() {
        (tls.ca, tls.crl) = (provisioned(CA), tls.crl.or(provisioned(CRL)));
    }
    tls
}

impl<'a> Certificates<'a> {
    /// For `holders` that all check each other, from the authority in `folder`.
    pub fn mutual(folder: &Path, changes: &'a Changes, holders: Vec<(Holder, PathBuf)>) -> Self {
        let verifiers = holders.iter().map(|(_, folder)| folder.clone()).collect();
        Self { home: folder.join(AUTHORITY), changes, holders, verifiers }
    }

    pub fn of_key_delivery(topology: &Topology, out: &Path, changes: &'a Changes) -> Self {
        let (mut holders, mut verifiers) = (Vec::new(), Vec::new());
        let sites = topology.sites.iter().map(Spanned::get_ref);
        for site in sites.filter(|site| !site.applications.is_empty()) {
            let folder = out.join(&site.name).join(TLS);
            if !site.tls.contains_key("certificate") {
                holders
                    .push((Holder { name: site.name.clone(), hosts: hosts(site) }, folder.clone()));
            }
            if !site.tls.contains_key("ca") {
                verifiers.push(folder);
                holders.extend(site.applications.iter().map(|name| {
                    let holder = Holder { name: name.clone(), hosts: BTreeSet::new() };
                    (holder, out.join(APPLICATIONS).join(name))
                }));
            }
        }
        Self { home: out.join(AUTHORITY), changes, holders, verifiers }
    }

    /// Revokes and issues what it must, and names those who have a new certificate.
    pub fn write(&self, policy: &Policy) -> anyhow::Result<Vec<String>> {
        let (Changes { renew, revoke, replace, .. }, home) = (self.changes, &self.home);
        if self.holders.is_empty() && !home.exists() {
            return Ok(Vec::new());
        }
        make_private_folder(home)?;
        let mut authority = Authority::open(home, policy.algorithm)?;
        for name in authority.holders() {
            if !self.is_for(&name) || revoke.contains(&name) || replace.contains(&name) {
                authority.revoke(&name)?;
            }
        }
        let mut certified = Vec::new();
        for (holder, folder) in &self.holders {
            let is_missing = !folder.join(CERTIFICATE).exists();
            if is_missing || renew.contains(&holder.name) || authority.is_due(holder)? {
                let issued = authority.issue(holder, policy.days.get())?;
                make_private_folder(folder)?;
                write_private(&folder.join(CA), &authority.certificate()?)?;
                write_private(&folder.join(KEY), &issued.key)?;
                write_private(&folder.join(CERTIFICATE), &issued.certificate)?;
                certified.push(holder.name.clone());
            }
        }
        for folder in &self.verifiers {
            make_private_folder(folder)?;
            write_private(&folder.join(CA), &authority.certificate()?)?;
            write_private(&folder.join(CRL), &authority.revocations()?)?;
        }
        Ok(certified)
    }

    pub fn is_for(&self, name: &str) -> bool {
        self.holders.iter().any(|(holder, _)| holder.name == name)
    }
}

/// What a site's applications may call it.
fn hosts(site: &Site) -> BTreeSet<String> {
    let inside = (!site.inside_host.is_unspecified()).then(|| site.inside_host.to_string());
    let always = ["localhost", "127.0.0.1", &site.host].map(String::from);
    always.into_iter().chain(inside).chain(site.inside_names.clone()).collect()
}
