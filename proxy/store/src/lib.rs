//! The storage node: a small S3 service over one folder of shares and index segments.
//!
//! It puts, gets, lists and deletes files in a single bucket, and learns nothing from them. With
//! other nodes it answers audits and rebuilds lost shares.

mod custody;
mod folder;
mod listing;
mod peers;
mod rights;
mod service;
mod syncs;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use archistar_assurance::Randomness;
use archistar_server::{Handler, Server};
use archistar_tls::Tls;
use futures::future::BoxFuture;
use s3s::header::X_AMZ_CONTENT_SHA256;
use s3s::service::{S3Service, S3ServiceBuilder};
use s3s::{HttpRequest, HttpResponse, S3Result, s3_error};
use serde::Deserialize;

use crate::custody::Custody;
#[cfg(feature = "fuzzing")]
pub use crate::custody::fuzzing;
use crate::folder::Folder;
use crate::peers::Peer;
use crate::rights::{Gateway, Rights};
use crate::service::{Doorkeeper, Service};

/// The content of a storage node's configuration file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    listen: SocketAddr,
    dir: PathBuf,
    #[serde(default = "default_bucket")]
    bucket: String,
    tls: Option<Tls>,
    #[serde(default)]
    randomness: Randomness,
    gateways: Vec<Gateway>,
    #[serde(default)]
    peers: Vec<Peer>,
}

impl Config {
    /// Refuses a `dir` that holds this configuration's `file`: gateways could read its secrets.
    pub fn check_outside(&self, file: &Path) -> anyhow::Result<()> {
        let folder = std::path::absolute(file)?.with_file_name("").canonicalize()?;
        ensure!(
            !folder.join(&self.dir).canonicalize().is_ok_and(|dir| folder.starts_with(dir)),
            "`dir` holds this file, which would be served; give the shares a folder of their own"
        );
        Ok(())
    }
}

/// The name of a storage node's bucket, unless it is configured.
pub fn default_bucket() -> String {
    "archistar".into()
}

/// A storage node that holds its folder and its port.
pub struct Store {
    server: Server,
    service: S3Service,
}

impl Store {
    /// Opens the folder and binds the port. Relative paths start at `base`.
    pub async fn open(config: Config, base: &Path) -> anyhow::Result<Self> {
        let peers = config.peers.iter().map(|peer| peer.node(base)).collect::<Result<_, _>>()?;
        let rights = Arc::new(Rights::new(config.bucket, config.gateways, &config.peers)?);
        let randomness = match config.randomness {
            Randomness::Device(device) => Randomness::Device(base.join(device)),
            other => other,
        };
        randomness.open()?;
        let dir = base.join(config.dir);
        let folder = Arc::new(Folder::open(&dir).with_context(|| dir.display().to_string())?);
        let tls = config.tls.map(|tls| tls.relative_to(base));
        let server = Server::bind(config.listen, tls.as_ref()).await?;
        let secret_keys = rights.secret_keys();
        let mut service = S3ServiceBuilder::new(Service::new(folder.clone(), rights.clone()));
        service.set_route(Custody::route(folder, rights, peers, randomness));
        service.set_auth(secret_keys);
        service.set_access(Doorkeeper);
        Ok(Self { server, service: service.build() })
    }

    /// Where it listens.
    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.server.address()
    }

    /// Serves until `stop` completes.
    pub async fn serve(self, stop: impl Future) {
        self.server.serve(Requests(self.service), stop).await;
    }
}

struct Requests(S3Service);

impl Handler for Requests {
    fn handle(&self, request: HttpRequest) -> BoxFuture<'_, S3Result<HttpResponse>> {
        Box::pin(async {
            // s3s would hold each chunk in memory, however long it is. No gateway sends one.
            let hashes = request.headers().get_all(X_AMZ_CONTENT_SHA256);
            if hashes.iter().any(|hash| hash.as_bytes().starts_with(b"STREAMING-")) {
                return Err(s3_error!(NotImplemented, "a storage node takes no aws-chunked body"));
            }
            self.0.call(request).await.map_err(|_| s3_error!(InternalError))
        })
    }
}
