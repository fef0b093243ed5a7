//! The HTTP server under the gateway and the storage node.

mod front;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use archistar_http::Limits;
use archistar_tls::{Endpoint, Tls};
use futures::future::BoxFuture;
use s3s::{HttpRequest, HttpResponse, S3Result};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::front::Front;

/// How long a body, in either direction, may stand still.
pub const BODY_TIMEOUT: Duration = Duration::from_secs(120);

/// Surplus connections are answered `SlowDown`.
const LIMITS: Limits = Limits {
    connections: 512,
    surplus: 64,
    buffer_bytes: 408 << 10,
    send_timeout: BODY_TIMEOUT,
    ..Limits::DEFAULT
};

/// Where a request came from. It is among every request's extensions.
#[derive(Clone, Copy, Debug)]
pub struct Client(pub IpAddr);

/// Answers requests.
pub trait Handler: Send + Sync + 'static {
    /// Answers one request.
    fn handle(&self, request: HttpRequest) -> BoxFuture<'_, S3Result<HttpResponse>>;
}

/// A bound port.
pub struct Server {
    listener: TcpListener,
    tls: Option<Endpoint>,
}

impl Server {
    /// Binds `address`, at once even if a killed process held it.
    pub async fn bind(address: SocketAddr, tls: Option<&Tls>) -> anyhow::Result<Self> {
        let tls = tls.map(Endpoint::server).transpose()?;
        Ok(Self { listener: archistar_service::listen(address).await?, tls })
    }

    /// The bound address, with the port that the system chose for port 0.
    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop` completes. `GET /_health` is answered without asking `handler`.
    pub async fn serve(self, handler: impl Handler, stop: impl Future) {
        let Self { listener, tls } = self;
        let _warnings = JoinSet::from_iter(tls.clone().map(Endpoint::warn_of_expiry));
        let front = Arc::new(Front(Box::new(handler)));
        archistar_http::serve(listener, tls, LIMITS, front, stop).await;
    }
}
