//! An endpoint's settings, and the OpenSSL context that they make.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, anyhow, bail, ensure};
use archistar_service::{read_small, read_small_text};
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::provider::Provider;
use openssl::ssl::{
    SslAcceptor, SslContext, SslContextBuilder, SslFiletype, SslMethod, SslOptions,
    SslSessionCacheMode,
};
use openssl::x509::store::X509Lookup;
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509Crl, X509NameRef};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::Expiry;

/// Slashes part the ranks, so a client that knows the hybrid gets it even if it guessed otherwise.
const GROUPS: &str = "*X25519MLKEM768/*X25519:P-256:P-384:P-521";
const CRL_END: &str = "-----END X509 CRL-----";

/// How one endpoint speaks TLS. All files are PEM.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tls {
    /// Its certificate, followed by the chain.
    pub certificate: Option<PathBuf>,
    /// The certificate's private key.
    pub key: Option<PathBuf>,
    /// The authorities that it trusts. With these, a server demands a certificate of each client.
    /// Without, a client trusts the system's.
    pub ca: Option<PathBuf>,
    /// A revocation list from each authority that issues peers' certificates.
    pub crl: Option<PathBuf>,
    /// For a client: the name in the server's certificate, if that is not the host in its URL.
    pub server_name: Option<String>,
    /// The key exchanges, in the syntax of OpenSSL's `SSL_CTX_set1_groups_list`.
    pub groups: Option<String>,
    /// OpenSSL providers to load for the whole process, by name or absolute path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Server,
    Client,
}

/// What an endpoint's files held at one time.
pub(crate) struct Loaded {
    pub context: SslContext,
    pub expiries: Vec<Expiry>,
}

impl Tls {
    /// Takes relative paths to start at `folder`.
    #[must_use]
    pub fn relative_to(&self, folder: &Path) -> Self {
        let mut tls = self.clone();
        for path in [&mut tls.certificate, &mut tls.key, &mut tls.ca, &mut tls.crl] {
            *path = path.as_ref().map(|relative| folder.join(relative));
        }
        tls
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.certificate, &self.key, &self.ca, &self.crl].into_iter().flatten()
    }

    pub(crate) fn load_providers(&self) -> anyhow::Result<()> {
        for name in &self.providers {
            ensure!(!name.contains('\0'), "{name:?} is no provider's name");
            let provider = Provider::try_load(None, name, true).with_context(|| {
                format!("cannot load the OpenSSL provider {name:?}; give its absolute path")
            })?;
            // Dropping it would unload algorithms that are in use.
            std::mem::forget(provider);
        }
        Ok(())
    }

    fn restrict_groups(&self, context: &mut SslContextBuilder) -> anyhow::Result<()> {
        let groups = self.groups.as_deref().unwrap_or(GROUPS);
        ensure!(
            !groups.contains('\0') && context.set_groups_list(groups).is_ok(),
            "{} does not know all of the groups {groups:?}; is a provider missing?",
            openssl::version::version()
        );
        Ok(())
    }

    pub(crate) fn load(&self, side: Side) -> anyhow::Result<Loaded> {
        let mut context = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls())?;
        self.restrict_groups(&mut context)?;
        let mut expiries = Vec::from_iter(self.load_identity(&mut context)?);
        expiries.extend(self.load_authorities(&mut context)?);
        if side == Side::Client && self.ca.is_none() {
            trust_system(&mut context)?;
        }
        expiries.extend(self.load_revocations(&mut context)?);
        Ok(Loaded { context: context.build().into_context(), expiries })
    }

    fn load_identity(&self, context: &mut SslContextBuilder) -> anyhow::Result<Option<Expiry>> {
        let (certificate, key) = match (&self.certificate, &self.key) {
            (Some(certificate), Some(key)) => (certificate, key),
            (None, None) => return Ok(None),
            _ => bail!("TLS needs both a certificate and its key"),
        };
        let chain = read_certificates(certificate)?;
        let name = certificate.display();
        context.set_certificate_chain_file(certificate).with_context(|| name.to_string())?;
        let unreadable = || format!("{}: cannot read the PEM key of {name}", key.display());
        let pem = Zeroizing::new(read_small(key).with_context(unreadable)?);
        PKey::private_key_from_pem(&pem)
            .and_then(|key| context.set_private_key(&key))
            .and_then(|()| context.check_private_key())
            .with_context(unreadable)?;
        Expiry::earliest(certificate, chain.iter().map(|link| link.not_after()))
    }

    fn load_authorities(&self, context: &mut SslContextBuilder) -> anyhow::Result<Option<Expiry>> {
        let Some(ca) = &self.ca else { return Ok(None) };
        let (authorities, store) = (read_certificates(ca)?, context.cert_store_mut());
        authorities.iter().try_for_each(|authority| store.add_cert(authority.clone()))?;
        // A hospital may trust one issuing authority without all else that its root has signed.
        store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        // A resumed session would skip the check of the client's certificate.
        context.set_session_cache_mode(SslSessionCacheMode::OFF);
        context.set_options(SslOptions::NO_TICKET);
        context.set_num_tickets(0)?;
        Expiry::earliest(ca, authorities.iter().map(|authority| authority.not_after()))
    }

    fn load_revocations(&self, context: &mut SslContextBuilder) -> anyhow::Result<Option<Expiry>> {
        let Some(crl) = &self.crl else { return Ok(None) };
        ensure!(self.ca.is_some(), "{}: a revocation list needs a `ca`", crl.display());
        let store = context.cert_store_mut();
        store.set_flags(X509VerifyFlags::CRL_CHECK)?;
        let mut read = || {
            let text = read_small_text(crl)?;
            store.add_lookup(X509Lookup::file())?.load_crl_file(crl, SslFiletype::PEM)?;
            let blocks = text.split_inclusive(CRL_END).filter(|block| block.ends_with(CRL_END));
            let lists = blocks.map(|block| X509Crl::from_pem(block.as_bytes()));
            anyhow::Ok(lists.collect::<Result<Vec<_>, _>>()?)
        };
        let lists = read()
            .with_context(|| format!("{}: cannot read a PEM revocation list", crl.display()))?;
        Expiry::earliest(crl, lists.iter().filter_map(|list| list.next_update()))
    }
}

/// Trusts the system's authorities. They are many, so the process parses them only once.
fn trust_system(context: &mut SslContextBuilder) -> anyhow::Result<()> {
    static SYSTEM: LazyLock<anyhow::Result<Vec<X509>>> = LazyLock::new(|| {
        openssl_probe::probe().cert_file.map_or(Ok(Vec::new()), |path| read_certificates(&path))
    });
    let authorities = SYSTEM.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    let store = context.cert_store_mut();
    Ok(authorities.iter().try_for_each(|authority| store.add_cert(authority.clone()))?)
}

/// The certificates in a file, of which there is at least one.
pub(crate) fn read_certificates(path: &Path) -> anyhow::Result<Vec<X509>> {
    let pem = read_small(path)?;
    let certificates = X509::stack_from_pem(&pem).ok().filter(|found| !found.is_empty());
    certificates.with_context(|| format!("{}: cannot read a PEM certificate", path.display()))
}

/// The one common name in `name`.
pub(crate) fn common_name(name: &X509NameRef) -> Option<String> {
    let mut entries = name.entries_by_nid(Nid::COMMONNAME);
    let only = entries.next().filter(|_| entries.next().is_none())?;
    only.data().to_string().ok()
}
