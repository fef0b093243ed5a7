//! Asks this site's node about its links and routes.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::Bytes;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde::Deserialize;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 4 << 20;

pub struct Node {
    admin: SocketAddr,
    client: Client<HttpConnector, Empty<Bytes>>,
}

/// The part of a node's `/status` that is shown. The node may be of another release.
#[derive(Deserialize)]
pub struct Status {
    pub site: String,
    pub links: Vec<Link>,
    pub routes: Vec<RouteUse>,
}

#[derive(Deserialize)]
pub struct Link {
    pub peer: String,
    pub assurance: String,
    pub up: bool,
    pub has_key: bool,
    pub problem: Option<String>,
    pub alarm: Option<String>,
    pub emulated: bool,
    pub qber: Option<f64>,
    pub key_rate_bps: f64,
    pub send: Direction,
    pub receive: Direction,
    pub recent: Vec<Block>,
}

#[derive(Deserialize)]
pub struct Direction {
    pub stock_bits: u64,
}

#[derive(Deserialize)]
pub struct Block {
    pub qber: Option<f64>,
}

#[derive(Deserialize)]
pub struct RouteUse {
    pub route: Route,
    pub circuits: u64,
}

#[derive(Deserialize)]
pub struct Route {
    pub cargo: String,
    pub path: Vec<String>,
}

impl Node {
    pub fn new(admin: SocketAddr) -> Self {
        let client = Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build_http();
        Self { admin, client }
    }

    pub async fn status(&self) -> Result<Status> {
        let status = serde_json::from_slice(&self.get("/status").await?);
        status.with_context(|| format!("what answers at {} is no node", self.admin))
    }

    pub async fn get(&self, path: &str) -> Result<Bytes> {
        let get = async {
            let response = self.client.get(format!("http://{}{path}", self.admin).parse()?).await?;
            ensure!(response.status().is_success(), "{}", response.status());
            let body = Limited::new(response.into_body(), MAX_BYTES).collect().await;
            Ok(body.map_err(|error| anyhow!(error))?.to_bytes())
        };
        let got = tokio::time::timeout(TIMEOUT, get).await.map_err(Into::into).flatten();
        got.with_context(|| format!("no node answers at {}", self.admin))
    }
}
