//! The service's two ports.

use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;

use archistar_http::{Caller, Handler, Limits};
use archistar_offload_client::api::MAX_DEADLINE;
use archistar_tls::Endpoint;
use http_body_util::Full;
use hyper::StatusCode;
use hyper::body::{Bytes, Incoming};
use tokio::task::JoinHandle;
use tracing::info;

const LIMITS: Limits = Limits {
    connections: 4096,
    buffer_bytes: 32 << 10,
    send_timeout: MAX_DEADLINE,
    grace: MAX_DEADLINE,
    ..Limits::DEFAULT
};

pub type Body = Full<Bytes>;
pub type Request = hyper::Request<Incoming>;
pub type Response = hyper::Response<Body>;

pub fn respond(status: StatusCode, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response
}

/// Starts to serve at `address`. The task ends once `stop` has come, and all is answered.
pub async fn open(
    name: &str,
    address: SocketAddr,
    tls: Option<Endpoint>,
    handler: Arc<impl Handler>,
    stop: impl Future<Output = ()> + Send + 'static,
) -> anyhow::Result<JoinHandle<()>> {
    let listener = archistar_service::listen(address).await?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    info!("{name} at {scheme}://{}", listener.local_addr()?);
    Ok(tokio::spawn(archistar_http::serve(listener, tls, LIMITS, handler, stop)))
}

/// Serves the operator's `pages` at `address`, if there is one, until the process ends.
pub async fn open_admin(
    address: Option<SocketAddr>,
    pages: impl Fn(&str) -> Response + Send + Sync + 'static,
) -> anyhow::Result<()> {
    if let Some(address) = address {
        open("admin", address, None, Arc::new(Pages(pages)), pending()).await?;
    }
    Ok(())
}

/// Pages that depend on the path alone.
struct Pages<F>(F);

impl<F: Fn(&str) -> Response + Send + Sync + 'static> Handler for Pages<F> {
    type Body = Body;

    async fn handle(&self, request: Request, _: &Caller) -> Response {
        self.0(request.uri().path())
    }
}
