//! The service's configuration file.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use archistar_offload_client::api::{Quota, check_operator, post_quantum};
use archistar_service::read_config;
use archistar_tls::Tls;
use serde::Deserialize;

const DEFAULT_ADDRESS: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 7600);
/// The longest common name in a certificate.
const MAX_TENANT_BYTES: usize = 64;
const MAX_THREADS: u16 = 1024;

/// The one tenant of a service that asks for no certificates.
pub const ANONYMOUS: &str = "anonymous";

/// Paths are relative to the file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(default = "default_address")]
    pub listen: SocketAddr,
    pub admin: Option<SocketAddr>,
    pub threads: Option<NonZeroU16>,
    /// Who runs the service. Without one it takes no shares.
    pub operator: Option<String>,
    pub tls: Option<Tls>,
    pub nats: Option<NatsConfig>,
    /// By the common name of their certificates.
    #[serde(default)]
    pub tenants: BTreeMap<String, Quota>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NatsConfig {
    pub url: String,
    pub token_file: Option<PathBuf>,
    pub ca: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// How many frames a service has with the workers at once.
    pub in_flight: NonZeroU16,
    /// How long it waits for one before it asks another worker too.
    pub resend_ms: NonZeroU16,
}

fn default_address() -> SocketAddr {
    DEFAULT_ADDRESS
}

impl Default for Config {
    fn default() -> Self {
        let (admin, threads, operator, tls, nats, tenants) = Default::default();
        Self { listen: DEFAULT_ADDRESS, admin, threads, operator, tls, nats, tenants }
    }
}

impl Default for NatsConfig {
    fn default() -> Self {
        let (url, token_file, ca, certificate, key) = Default::default();
        let [in_flight, resend_ms] = [32, 500].map(|n| NonZeroU16::new(n).expect("not zero"));
        Self { url, token_file, ca, certificate, key, in_flight, resend_ms }
    }
}

impl Config {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut config: Self = read_config(path)?;
        config.check().with_context(|| path.display().to_string())?;
        let folder = path.parent().unwrap_or(Path::new(""));
        config.tls = config.tls.map(|tls| post_quantum(&tls.relative_to(folder)));
        if let Some(NatsConfig { token_file, ca, certificate, key, .. }) = &mut config.nats {
            for relative in [token_file, ca, certificate, key].into_iter().flatten() {
                *relative = folder.join(&relative);
            }
        }
        Ok(config)
    }

    pub fn check(&self) -> anyhow::Result<()> {
        self.operator.as_deref().map(check_operator).transpose()?;
        let threads = self.threads.map_or(1, NonZeroU16::get);
        ensure!(threads <= MAX_THREADS, "threads is {threads}; choose 1 to {MAX_THREADS}");
        ensure!(
            self.tls.iter().all(|tls| tls.certificate.is_some() && tls.key.is_some()),
            "[tls] needs the service's `certificate` and `key`"
        );
        for name in self.tenants.keys() {
            ensure!(
                (1..=MAX_TENANT_BYTES).contains(&name.len())
                    && !name.contains(|c: char| c.is_control() || matches!(c, '"' | '\\')),
                "{name:?} is no tenant's name; use its certificate's common name, of up to \
                 {MAX_TENANT_BYTES} bytes and without quotes or backslashes"
            );
            ensure!(
                self.knows_tenants() || name == ANONYMOUS,
                "the tenant {name} cannot be told from others; give [tls] the `ca` of its certificate"
            );
        }
        if let Some(NatsConfig { url, certificate, key, .. }) = &self.nats {
            ensure!(!url.is_empty(), "[nats] needs a `url`");
            ensure!(!url.contains('@'), "the NATS URL holds no login; use `token_file`");
            ensure!(certificate.is_some() == key.is_some(), "[nats] needs a certificate's key");
        }
        Ok(())
    }

    /// Whether clients must show a certificate.
    pub fn knows_tenants(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.ca.is_some())
    }

    /// Who is served, and how much.
    pub fn quotas(&self) -> BTreeMap<String, Quota> {
        let mut quotas = self.tenants.clone();
        if !self.knows_tenants() {
            quotas.entry(ANONYMOUS.into()).or_default();
        }
        quotas
    }

    pub fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.threads.map_or_else(cores, |threads| threads.get().into())
    }
}
