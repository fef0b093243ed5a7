//! What the console shows of the gateway, as plain data.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use prometheus_client::registry::Registry;
use tokio::sync::Mutex;

/// However many look, the stores are asked no more often.
const FRESH: Duration = Duration::from_secs(1);

/// The gateway, as the console sees it.
pub trait Source: Send + Sync + 'static {
    /// Its state now. It must return within seconds, whatever the stores do.
    fn storage(&self) -> BoxFuture<'_, Storage>;
    /// Adds its own metrics.
    fn register(&self, registry: &mut Registry);
}

/// The state of the stores and of what they hold.
pub struct Storage {
    /// In the configuration's order.
    pub stores: Vec<Store>,
    /// The buckets, or why they cannot be listed.
    pub buckets: Result<Vec<Bucket>, String>,
    /// What every level rests on.
    pub randomness: String,
    /// The last audit of all buckets.
    pub last_audit: Option<Audit>,
    /// When all shares were last renewed.
    pub last_renewal_unix_s: Option<u64>,
    /// The erasures that are not complete.
    pub erasures: Vec<Erasure>,
    /// The work under way, in words.
    pub jobs: Vec<String>,
}

/// One store.
pub struct Store {
    /// As in the configuration.
    pub name: String,
    /// How long it took to answer just now, or why it did not.
    pub answer: Result<Duration, String>,
    /// Whether it has an endpoint for `its` shares.
    pub takes_its: bool,
    /// The shares that wait to be mended or deleted there.
    pub backlog: u64,
    /// Why jobs and healing get no pad on the way to it.
    pub shortage: Option<String>,
}

/// One bucket.
pub struct Bucket {
    /// As its users know it.
    pub name: String,
    /// Empty if it has none.
    pub owner: String,
    /// `its` or `computational`.
    pub level: String,
    /// Its mode of sharing, in words.
    pub sharing: &'static str,
    /// How many shares restore an object.
    pub k: usize,
    /// How many there are.
    pub n: usize,
}

/// The verdict of an audit.
pub struct Audit {
    /// When it ended.
    pub finished_unix_s: u64,
    /// Whether it found everything in order.
    pub ok: bool,
    /// The stores that it blames.
    pub faulty: Vec<String>,
}

/// An erasure that has not reached every store.
pub struct Erasure {
    /// When it was asked for.
    pub since_unix_s: u64,
    /// The stores that are left.
    pub unreached: Vec<String>,
}

impl Storage {
    pub(crate) fn backlog(&self) -> u64 {
        self.stores.iter().map(|store| store.backlog).sum()
    }

    pub(crate) fn blames(&self, store: &Store) -> bool {
        self.last_audit.as_ref().is_some_and(|audit| audit.faulty.contains(&store.name))
    }
}

/// A source, and its last answer.
pub(crate) struct Recent {
    pub source: Box<dyn Source>,
    last: Mutex<Option<(Instant, Arc<Storage>)>>,
}

impl Recent {
    pub fn new(source: impl Source) -> Self {
        Self { source: Box::new(source), last: Mutex::default() }
    }

    pub async fn get(&self) -> Arc<Storage> {
        let mut last = self.last.lock().await;
        if let Some((_, storage)) = last.as_ref().filter(|(when, _)| when.elapsed() < FRESH) {
            return storage.clone();
        }
        let storage = Arc::new(self.source.storage().await);
        last.insert((Instant::now(), storage)).1.clone()
    }
}
