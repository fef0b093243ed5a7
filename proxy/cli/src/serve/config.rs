//! The gateway's configuration file.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use archistar_assurance::{Level, Randomness};
use archistar_backend::Backend;
use archistar_backend::s3::{S3Backend, S3Config};
use archistar_s3::User;
use archistar_shares::{Cipher, Fpga, Mode, Scheme};
use archistar_tls::Tls;
use archistar_vault::{self as vault, DeclaredBucket, Tuning};
use serde::Deserialize;
use url::Url;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    pub state: PathBuf,
    #[serde(default = "default_region")]
    pub region: String,
    #[serde(default)]
    domains: Vec<String>,
    pub tls: Option<Tls>,
    pub console: Option<archistar_console::Config>,
    #[serde(default = "default_access_log_mib")]
    pub access_log_mib: u32,
    namespace_key: String,
    #[serde(default)]
    pub randomness: Randomness,
    pub fpga: Option<Fpga>,
    upload_expiry_hours: Option<u32>,
    index_cache_mib: Option<u32>,
    release_after_s: Option<u32>,
    /// For tests that must see garbage go. A gateway whose grace is shorter than another's collects
    /// files that the other is about to index, so the manual does not offer it.
    unsafe_collect_after_s: Option<u32>,
    maintenance_mib_per_s: Option<u32>,
    default_policy: Policy,
    #[serde(default)]
    buckets: BTreeMap<String, Policy>,
    #[serde(default)]
    pub users: Vec<User>,
    stores: Vec<Store>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub mode: ModeName,
    pub k: usize,
    pub n: usize,
    pub write_quorum: Option<u8>,
    pub level: Option<Level>,
    #[serde(default)]
    pub cipher: Cipher,
}

#[derive(Clone, Copy, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ModeName {
    Pss,
    Css,
    PlainPss,
    PlainCss,
    Replication,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Store {
    id: u16,
    name: String,
    access_key: String,
    secret_key: String,
    #[serde(default = "archistar_store::default_bucket")]
    bucket: String,
    #[serde(default = "default_region")]
    region: String,
    computational: Option<Url>,
    its: Option<Url>,
    admission: Option<Url>,
    #[serde(default)]
    pub tls: Tls,
}

fn default_region() -> String {
    "us-east-1".into()
}

fn default_access_log_mib() -> u32 {
    256
}

impl Config {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut config: Self = archistar_service::read_config(path)?;
        let folder = super::folder_of(path);
        config.state = folder.join(&config.state);
        config.tls = config.tls.map(|tls| tls.relative_to(folder));
        if let Some(console) = &mut config.console {
            console.tls = console.tls.take().map(|tls| tls.relative_to(folder));
        }
        for store in &mut config.stores {
            store.tls = store.tls.relative_to(folder);
        }
        if let Randomness::Device(device) = &mut config.randomness {
            *device = folder.join(&device);
        }
        if let Some(Fpga::Model(socket)) = &mut config.fpga {
            *socket = folder.join(&socket);
        }
        Ok(config)
    }

    /// The domains below which a host names a bucket.
    pub fn domains(&self) -> Vec<String> {
        let configured = self.domains.iter().map(|domain| domain.to_ascii_lowercase());
        configured.chain(["localhost".into(), self.listen.ip().to_string()]).collect()
    }

    pub fn access_log(&self) -> PathBuf {
        self.state.join("access-log")
    }

    pub fn namespace_key(&self) -> anyhow::Result<[u8; 32]> {
        let mut namespace_key = [0; 32];
        hex::decode_to_slice(&self.namespace_key, &mut namespace_key).map_err(|_| {
            anyhow!("namespace_key is not 64 hex digits; make one with `openssl rand -hex 32`")
        })?;
        Ok(namespace_key)
    }

    pub fn vault(&self) -> anyhow::Result<vault::Config> {
        let namespace_key = self.namespace_key()?;
        let stores =
            self.stores.iter().map(|s| s.open().with_context(|| format!("store {}", s.name)));
        let buckets = self
            .buckets
            .iter()
            .map(|(name, policy)| declare(name, policy).with_context(|| format!("bucket {name}")));
        Ok(vault::Config {
            stores: stores.collect::<Result<_, _>>()?,
            namespace_key,
            default_policy: self.default_policy.parse().context("the default policy")?,
            buckets: buckets.collect::<Result<_, _>>()?,
            randomness: self.randomness.clone(),
            tuning: self.tuning()?,
        })
    }

    fn tuning(&self) -> anyhow::Result<Tuning> {
        let mut tuning = Tuning::default();
        if let Some(hours) = self.upload_expiry_hours {
            ensure!(hours > 0, "upload_expiry_hours is 0, so no upload could finish");
            tuning.upload_expiry = Duration::from_hours(hours.into());
        }
        if let Some(mib) = self.index_cache_mib {
            tuning.cache_bytes = u64::from(mib) << 20;
        }
        if let Some(seconds) = self.release_after_s {
            ensure!((10..=3600).contains(&seconds), "release_after_s is not from 10 to 3600");
            tuning.release_after = Duration::from_secs(seconds.into());
        }
        if let Some(seconds) = self.unsafe_collect_after_s {
            tuning.garbage_grace = Duration::from_secs(seconds.into());
            // A rewrite takes two releases, and its fence lapses after the grace.
            let least = 4 * tuning.release_after.as_secs();
            ensure!(
                u64::from(seconds) >= least,
                "unsafe_collect_after_s is under {least}, four times release_after_s"
            );
        }
        if let Some(mib) = self.maintenance_mib_per_s {
            let rate = NonZeroU64::new(u64::from(mib) << 20);
            tuning.maintenance_bytes_per_s =
                rate.context("maintenance_mib_per_s is 0, so nothing could be mended")?;
        }
        Ok(tuning)
    }

    /// Says what holds for each bucket.
    pub fn log_levels(&self) -> anyhow::Result<()> {
        let declared = self.buckets.iter().map(|(name, policy)| (format!("bucket {name}"), policy));
        for (what, policy) in declared.chain([("new buckets".into(), &self.default_policy)]) {
            let (k, n, level) = (policy.k, policy.n, policy.parse()?.level);
            tracing::info!("{what}: {k} of {n}, {level} ({})", self.randomness);
        }
        Ok(())
    }
}

fn declare(name: &str, policy: &Policy) -> anyhow::Result<DeclaredBucket> {
    ensure!(
        s3s::path::check_bucket_name(name),
        "a name has 3 to 63 lower-case letters, digits, dots and hyphens"
    );
    Ok(DeclaredBucket { name: name.into(), owner: String::new(), policy: policy.parse()? })
}

impl Policy {
    pub fn parse(&self) -> anyhow::Result<vault::Policy> {
        let mode = match self.mode {
            ModeName::Pss => Mode::RobustShamir,
            ModeName::Css => Mode::RobustKrawczyk,
            ModeName::PlainPss => Mode::Shamir,
            ModeName::PlainCss => Mode::Krawczyk,
            ModeName::Replication => Mode::Replication,
        };
        let mut policy =
            vault::Policy::new(Scheme::new(mode, self.k, self.n)?.with_cipher(self.cipher));
        policy.write_quorum = self.write_quorum.unwrap_or(policy.write_quorum);
        policy.level = self.level.unwrap_or(policy.level);
        Ok(policy)
    }
}

impl Store {
    /// A store with an `its` endpoint alone carries everything over it.
    pub fn open(&self) -> anyhow::Result<vault::Store> {
        let its =
            self.its.as_ref().map(|url| self.backend(url, self.admission.clone())).transpose()?;
        ensure!(its.is_some() || self.admission.is_none(), "`admission` needs an `its` endpoint");
        let computational =
            self.computational.as_ref().map(|url| self.backend(url, None)).transpose()?;
        let computational = computational.or(its.clone());
        let computational =
            computational.context("give it a `computational` or an `its` endpoint")?;
        Ok(vault::Store { id: self.id, name: self.name.clone(), computational, its })
    }

    fn backend(&self, endpoint: &Url, admission: Option<Url>) -> anyhow::Result<Arc<dyn Backend>> {
        Ok(Arc::new(S3Backend::new(S3Config {
            endpoint: endpoint.clone(),
            bucket: self.bucket.clone(),
            region: self.region.clone(),
            access_key: self.access_key.clone(),
            secret_key: self.secret_key.clone(),
            tls: self.tls.clone(),
            admission,
        })?))
    }
}
