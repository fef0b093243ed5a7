//! The HTTP server under every port: connections, TLS and their bounds.

mod connection;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use archistar_service::accept_each;
use archistar_tls::{Endpoint, Peer};
use hyper::body::{Body, Incoming};
use hyper::{Request, Response};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::connection::Port;

/// What one port's clients may take.
#[derive(Clone, Copy)]
pub struct Limits {
    /// How many connections are served at once.
    pub connections: usize,
    /// How many more get one answer each, as [surplus](Caller::is_surplus). Further ones wait.
    pub surplus: usize,
    /// The size of a connection's buffer, and so the longest head. It is at least 8 KiB.
    pub buffer_bytes: usize,
    /// How long a connection may wait for the whole head of its next request.
    pub head_timeout: Duration,
    /// How long a client may leave an answer unread.
    pub send_timeout: Duration,
    /// How long requests in flight get to finish when the port stops.
    pub grace: Duration,
}

impl Limits {
    /// For short requests and answers.
    pub const DEFAULT: Self = Self {
        connections: 1024,
        surplus: 0,
        buffer_bytes: 64 << 10,
        head_timeout: Duration::from_secs(120),
        send_timeout: Duration::from_secs(120),
        grace: Duration::from_secs(3),
    };
}

/// The other end of a connection.
pub struct Caller {
    /// Where it is.
    pub address: IpAddr,
    /// The certificates that it showed.
    pub peer: Option<Peer>,
    /// When it connected.
    pub since: Instant,
    /// Whether the port was full. It should then get a refusal, or an answer that takes no time.
    pub is_surplus: bool,
}

/// Answers a port's requests.
pub trait Handler: Send + Sync + 'static {
    /// That of its answers.
    type Body: Body<Data: Send, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send;

    /// Answers one request.
    fn handle(
        &self,
        request: Request<Incoming>,
        caller: &Caller,
    ) -> impl Future<Output = Response<Self::Body>> + Send;
}

/// Serves until `stop` completes, and then until the requests in flight are answered.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Endpoint>,
    limits: Limits,
    handler: Arc<impl Handler>,
    stop: impl Future,
) {
    let port = Arc::new(Port { tls, limits, handler, stopping: CancellationToken::new() });
    let (places, connections) = (Arc::new(Semaphore::new(limits.connections)), TaskTracker::new());
    let accept = accept_each(listener, limits.connections + limits.surplus, |socket, address| {
        let (port, place) = (Arc::clone(&port), Arc::clone(&places).try_acquire_owned());
        let (address, since) = (address.ip().to_canonical(), Instant::now());
        let caller = Caller { address, peer: None, since, is_surplus: place.is_err() };
        connections.track_future(async move {
            port.serve(socket, caller).await;
            drop(place);
        })
    });
    tokio::select! {
        () = accept => {}
        _ = stop => {}
    }
    port.stopping.cancel();
    connections.close();
    if timeout(limits.grace, connections.wait()).await.is_err() {
        tracing::warn!("stopping with {} requests unfinished", connections.len());
    }
}
