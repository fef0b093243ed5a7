//! A client of another vendor's QKD device.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use archistar_assurance::Level;
use archistar_link::{Device, DeviceKey};
use archistar_tls::{Connector, Endpoint, Tls};
use async_trait::async_trait;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::header::{ACCEPT, CONTENT_TYPE};
use hyper::{Request, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::fault::Fault;
use crate::formats::{
    ASSUMPTIONS, EMULATED, Key, KeyContainer, KeyId, KeyIds, KeyRequest, LEVEL, Supply,
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 4 << 20;
const MAX_ID_BYTES: usize = 128;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// How one end of a link reaches its device.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeviceConfig {
    /// What comes before `/api/v1/keys`.
    pub url: String,
    /// What the devices call the node at the link's other end.
    pub peer_sae_id: String,
    /// The node's certificate as an SAE, and the device's authority.
    pub tls: Tls,
    /// The size of key to ask for, if not the device's default.
    pub key_bits: Option<usize>,
    /// The most keys in one request, if not what the device states. With it, the link's second
    /// end never asks for the status, which some devices tell only the master.
    pub keys_per_request: Option<usize>,
}

impl DeviceConfig {
    /// Checks that a client can work with this.
    pub fn check(&self) -> anyhow::Result<()> {
        let Self { url, tls, key_bits, keys_per_request, .. } = self;
        let is_https = |uri: Uri| uri.scheme_str() == Some("https") && uri.query().is_none();
        ensure!(
            url.parse().is_ok_and(is_https),
            "a device's url is https://HOST:PORT, not {url:?}"
        );
        ensure!(tls.ca.is_some(), "a device's tls needs the `ca` that signed its certificate");
        ensure!(
            key_bits.is_none_or(|bits| bits > 0 && bits.is_multiple_of(8)),
            "key_bits must be a positive multiple of 8"
        );
        ensure!(*keys_per_request != Some(0), "keys_per_request must be at least 1");
        Ok(())
    }
}

/// A link's source of key in a device that speaks ETSI GS QKD 014.
pub struct DeviceClient {
    config: DeviceConfig,
    tls: Endpoint,
    http: Client<Connector, Full<Bytes>>,
    /// The start of a batch, kept while a slow device runs dry.
    gathered: Mutex<Vec<DeviceKey>>,
}

impl DeviceClient {
    /// Loads the certificates. It connects only when key is needed.
    pub fn new(config: DeviceConfig) -> anyhow::Result<Self> {
        config.check()?;
        let tls = Endpoint::client(&config.tls)?;
        let http = Client::builder(TokioExecutor::new()).build(Connector::new(Some(tls.clone())));
        Ok(Self { config, tls, http, gathered: Mutex::default() })
    }

    /// Its TLS, whose certificates will expire.
    pub fn tls(&self) -> &Endpoint {
        &self.tls
    }

    async fn supply(&self) -> anyhow::Result<Supply> {
        let mut supply: Supply = self.call("status", None).await?;
        supply.key_size = self.config.key_bits.unwrap_or(supply.key_size);
        supply.max_key_per_request =
            self.config.keys_per_request.unwrap_or(supply.max_key_per_request).max(1);
        Ok(supply)
    }

    async fn keys(&self, method: &str, request: impl Serialize) -> anyhow::Result<Vec<DeviceKey>> {
        let container: KeyContainer =
            self.call(method, Some(serde_json::to_vec(&request)?)).await?;
        ensure!(!container.keys.is_empty(), "{method} gave no key");
        container.keys.into_iter().map(accept).collect()
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        body: Option<Vec<u8>>,
    ) -> anyhow::Result<T> {
        let peer = utf8_percent_encode(&self.config.peer_sae_id, RESERVED);
        let url = format!("{}/api/v1/keys/{peer}/{method}", self.config.url.trim_end_matches('/'));
        let request = match body {
            Some(_) => Request::post(&url).header(CONTENT_TYPE, "application/json"),
            None => Request::get(&url),
        };
        let request =
            request.header(ACCEPT, "application/json").body(body.unwrap_or_default().into())?;
        let exchange = async {
            let (head, body) = self.http.request(request).await?.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await;
            let body = body.map_err(anyhow::Error::from_boxed)?.to_bytes();
            let reason =
                || serde_json::from_slice(&body).map_or(String::new(), |f: Fault| f.message);
            ensure!(head.status.is_success(), "it answered {} {:?}", head.status, reason());
            // The parser's message could quote a key.
            serde_json::from_slice(&body)
                .map_err(|_| anyhow!("its answer is not the standard's JSON"))
        };
        timeout(REQUEST_TIMEOUT, exchange)
            .await
            .context("it does not answer")
            .flatten()
            .context(url)
    }
}

#[async_trait]
impl Device for DeviceClient {
    async fn new_keys(&self, bytes: usize) -> anyhow::Result<Vec<DeviceKey>> {
        let mut gathered = self.gathered.lock().await;
        let Supply { key_size, mut stored_key_count, max_key_per_request } = self.supply().await?;
        loop {
            let short = bytes.saturating_sub(gathered.iter().map(|key| key.key.len()).sum());
            if short == 0 {
                return Ok(std::mem::take(&mut gathered));
            }
            let number = (8 * short).div_ceil(key_size.max(8)).min(max_key_per_request);
            // A device refuses the whole of a request for more than it holds.
            let number = (number as u64).min(stored_key_count.max(1));
            stored_key_count = stored_key_count.saturating_sub(number);
            let (number, size) = (Some(number as usize), Some(key_size));
            gathered.extend(
                self.keys("enc_keys", KeyRequest { number, size, ..Default::default() }).await?,
            );
        }
    }

    async fn named_keys(&self, ids: &[String]) -> anyhow::Result<Vec<DeviceKey>> {
        let most = match self.config.keys_per_request {
            Some(most) => most,
            None => self.supply().await?.max_key_per_request,
        };
        let mut keys = Vec::new();
        for batch in ids.chunks(most) {
            let ids = batch.iter().map(|id| KeyId { id: id.clone() }).collect();
            let mut given = self.keys("dec_keys", KeyIds { ids }).await?;
            for id in batch {
                let place = given.iter().position(|key| key.id.eq_ignore_ascii_case(id));
                keys.push(given.swap_remove(place.with_context(|| format!("it left out {id:?}"))?));
            }
        }
        Ok(keys)
    }
}

fn accept(Key { id, key, key_extension }: Key) -> anyhow::Result<DeviceKey> {
    ensure!(id.len() <= MAX_ID_BYTES, "a key's id is longer than {MAX_ID_BYTES} bytes");
    // The link will call this key information-theoretic and real.
    let is_emulated =
        key_extension[ASSUMPTIONS].as_array().is_some_and(|all| all.contains(&json!(EMULATED)));
    let is_weak = key_extension[LEVEL] == json!(Level::Computational);
    ensure!(!is_emulated && !is_weak, "it says that its key is emulated or computational");
    let key = key.decode().filter(|key| !key.is_empty());
    Ok(DeviceKey { key: key.with_context(|| format!("the key {id:?} is not base64"))?, id })
}
