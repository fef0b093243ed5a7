//! A site among others. It opens circuits along planned routes, and carries those of other sites.
//!
//! A circuit is a chain of pipes, all at one level. Each relay decrypts and encrypts again, so it
//! sees what passes; it therefore carries only the routes that its own configuration lists.

mod circuit;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod keys;
mod tunnel;

use std::io::{self, ErrorKind::InvalidData};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use archistar_assurance::Randomness;
use archistar_link::{Link, Refusal};
use archistar_topology::{Cargo, Route};
use futures::TryFutureExt;
use tokio::net::{TcpListener, TcpStream};
use tracing::{debug, warn};

pub use crate::keys::{Delivery, MAX_KEY_BYTES};

const MAX_CONNECTIONS: usize = 1024;

/// A site's part in the network.
pub struct Config {
    /// The site's name.
    pub site: String,
    /// Its links.
    pub links: Vec<Arc<Link>>,
    /// The routes that start, pass or end here.
    pub routes: Vec<Route>,
    /// Into how many parts a key is split when it must cross relays.
    pub threshold: usize,
    /// The storage node at which routes for shares end.
    pub store: Option<SocketAddr>,
    /// For relayed keys.
    pub randomness: Randomness,
}

/// A site's part in the network, at work.
pub struct Network {
    config: Config,
    /// How many circuits each route has had.
    circuits: Vec<AtomicU64>,
    keys: keys::State,
}

impl Network {
    /// Joins the links. Nothing happens until they run, and [`serve`](Self::serve) does.
    pub fn new(config: Config) -> Arc<Self> {
        let circuits = config.routes.iter().map(|_| AtomicU64::new(0)).collect();
        Arc::new(Self { keys: keys::State::new(&config), config, circuits })
    }

    /// This site's name.
    pub fn site(&self) -> &str {
        &self.config.site
    }

    /// This site's links.
    pub fn links(&self) -> &[Arc<Link>] {
        &self.config.links
    }

    /// The routes, each with the number of circuits that it has carried through this site.
    pub fn routes(&self) -> impl Iterator<Item = (&Route, u64)> {
        self.config
            .routes
            .iter()
            .zip(self.circuits.iter().map(|count| count.load(Ordering::Relaxed)))
    }

    /// Takes connections from other sites, and never returns.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        accept_forever(listener, |stream| Arc::clone(&self).answer(stream)).await;
    }

    fn link(&self, peer: &str) -> Option<&Arc<Link>> {
        self.config.links.iter().find(|link| link.peer() == peer)
    }

    /// The routes from here to `site`, best first.
    fn routes_to<'a>(&'a self, cargo: Cargo, site: &'a str) -> impl Iterator<Item = &'a Route> {
        self.config.routes.iter().filter(move |route| {
            let Route { path, .. } = route;
            route.cargo == cargo
                && path.first().is_some_and(|first| first == self.site())
                && path.last().is_some_and(|last| last == site)
        })
    }
}

/// Connections come and go, but forged records and refused routes need an operator's eye.
fn log_failure(error: &anyhow::Error) {
    let is_forged = error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == InvalidData);
    if is_forged || matches!(error.downcast_ref(), Some(Refusal::Never(_))) {
        warn!("connection refused: {error:#}");
    } else {
        debug!("connection ended: {error:#}");
    }
}

/// Runs `handle` on each connection, and logs its failure.
async fn accept_forever<F>(listener: TcpListener, handle: impl Fn(TcpStream) -> F)
where
    F: Future<Output = anyhow::Result<()>> + Send + 'static,
{
    let serve = |stream, _| handle(stream).unwrap_or_else(|error| log_failure(&error));
    archistar_service::accept_each(listener, MAX_CONNECTIONS, serve).await;
}
