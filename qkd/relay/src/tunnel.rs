//! A gateway's or a storage node's way to a store: a local port for each level.

use std::convert::Infallible;
use std::sync::Arc;

use archistar_assurance::Level;
use archistar_encryptor::Pipe;
use archistar_link::{OPEN_TIMEOUT, Refusal, Request};
use archistar_topology::{Cargo, Route};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use crate::{Network, accept_forever};

impl Network {
    /// Carries each connection at `listener` to the storage node of `store`, and never returns.
    pub async fn tunnel(self: Arc<Self>, listener: TcpListener, store: String, level: Level) {
        let carry = |stream| Arc::clone(&self).carry(stream, store.clone(), level);
        accept_forever(listener, carry).await;
    }

    /// Waits until the route to `store` holds the pad for a transfer.
    pub async fn admit(&self, store: &str, request: Request) -> Result<(), Refusal> {
        self.on_first_live_route(store, |route| self.admit_along(route, request)).await
    }

    async fn carry(
        self: Arc<Self>,
        local: TcpStream,
        store: String,
        level: Level,
    ) -> anyhow::Result<()> {
        match self.on_first_live_route(&store, |route| self.open(route, level)).await {
            Ok(hop) => hop.splice(Pipe::plain(local)?).await,
            Err(refusal) => {
                explain(local, &refusal).await;
                Err(refusal.into())
            }
        }
    }

    /// Tries a detour only around what is down; key that is short is waited for, not evaded.
    async fn on_first_live_route<'a, T, F>(
        &'a self,
        store: &'a str,
        attempt: impl Fn(&'a Route) -> F,
    ) -> Result<T, Refusal>
    where
        F: Future<Output = Result<T, Refusal>>,
    {
        let mut first_refusal = None;
        let cargoes = [Cargo::Shares, Cargo::Custody].into_iter();
        for route in cargoes.flat_map(|cargo| self.routes_to(cargo, store)) {
            match attempt(route).await {
                Err(refusal @ Refusal::Down(_)) => drop(first_refusal.get_or_insert(refusal)),
                // A detour that cannot serve leaves the reason why one was needed.
                Err(Refusal::Never(_)) if first_refusal.is_some() => {}
                outcome => return outcome,
            }
        }
        Err(first_refusal.unwrap_or_else(|| Refusal::Never(format!("no route leads to {store:?}"))))
    }
}

/// Answers one request in the store's place, if the caller is still there.
async fn explain(local: TcpStream, refusal: &Refusal) {
    let answer = service_fn(|_| async {
        let mut response = Response::new(refusal.to_string());
        *response.status_mut() = StatusCode::BAD_GATEWAY;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
        Ok::<_, Infallible>(response)
    });
    let served =
        http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(local), answer);
    _ = timeout(OPEN_TIMEOUT, served).await;
}
