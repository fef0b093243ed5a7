//! Secret-shared files on the stores: quorum writes, hedged reads and healing.

mod folder;
mod heal;
mod peer;
mod quorum;
mod read;
mod reshare;
mod scrub;
mod write;

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use archistar_assurance::{Level, Randomness};
use archistar_index::{Cache, Clock};
use archistar_shares::Seal;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::sign::Signer;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, Notify, broadcast, mpsc};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

pub use self::folder::{Blob, Folder, Origin, Prefix};
pub use self::heal::restore;
pub use self::peer::{CONCURRENT_DELETIONS, Noticed, Peer};
pub use self::quorum::{gather, gather_all};
pub use self::scrub::Scrubbed;
pub use self::write::{Data, exactly};
use crate::{Config, Error, Result, Store, Tuning};

/// Beyond this many, postponed deletions are left to garbage collection.
const MAX_POSTPONED: usize = 1 << 16;
const MAX_NOTICED: usize = 256;

type Postponed = (Instant, BoxFuture<'static, ()>);

/// The stores, and what all buckets of one gateway have in common.
pub struct Cluster {
    pub peers: Vec<Arc<Peer>>,
    pub tuning: Tuning,
    pub clock: Clock,
    /// Signalled when some shares may be missing that no backlog knows of.
    pub survey_wanted: Arc<Notify>,
    /// The bad shares that reads come across.
    pub noticed: broadcast::Sender<Noticed>,
    cache: Cache,
    randomness: Randomness,
    namespace_key: PKey<Private>,
    /// Admission reserves nothing, so uploads that spend pad take turns.
    padded_upload: Mutex<()>,
    postponed: mpsc::Sender<Postponed>,
    tasks: Tasks,
}

/// A file of which each of n stores should hold one share.
#[derive(Clone)]
pub struct SharedFile {
    pub name: String,
    pub level: Level,
    pub seal: Seal,
    pub bytes: u64,
    /// The holder of share 1 first. `None` stands for a store that is no longer configured.
    pub peers: Vec<Option<Arc<Peer>>>,
}

/// Background work that ends with the vault.
#[derive(Clone)]
pub struct Tasks {
    runtime: Handle,
    closed: CancellationToken,
}

impl Tasks {
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(self.closed.clone().run_until_cancelled_owned(task));
    }
}

impl Cluster {
    /// Starts the background work, which goes on until `closed` is cancelled.
    pub fn start(config: &Config, closed: CancellationToken) -> Result<Arc<Self>> {
        let runtime = Handle::try_current().map_err(|error| Error::Invalid(error.to_string()))?;
        let tasks = Tasks { runtime, closed };
        let survey_wanted = Arc::new(Notify::new());
        let noticed = broadcast::Sender::new(MAX_NOTICED);
        let peers: Vec<_> = (config.stores.iter().cloned())
            .map(|store| Peer::new(store, &config.tuning, &tasks, &survey_wanted, &noticed))
            .collect();
        peers.iter().for_each(|peer| tasks.spawn(heal::work_off_backlog(peer.clone())));
        let (postponed, queue) = mpsc::channel(MAX_POSTPONED);
        tasks.spawn(run_when_due(queue));
        Ok(Arc::new(Self {
            peers,
            tuning: config.tuning.clone(),
            clock: Clock::new(random_id()),
            survey_wanted,
            noticed,
            cache: Cache::new(config.tuning.cache_bytes),
            randomness: config.randomness.clone(),
            namespace_key: PKey::hmac(&config.namespace_key)
                .map_err(|error| Error::Invalid(format!("OpenSSL has no HMAC: {error}")))?,
            padded_upload: Mutex::new(()),
            postponed,
            tasks,
        }))
    }

    pub fn stores(&self) -> impl ExactSizeIterator<Item = &Store> {
        self.peers.iter().map(|peer| &peer.store)
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    /// Runs `task` once nobody should be using what was just replaced. It may never run.
    pub fn postpone(&self, task: impl Future<Output = ()> + Send + 'static) {
        let due = Instant::now() + self.tuning.release_after;
        _ = self.postponed.try_send((due, task.boxed()));
    }

    /// The source of coefficients and keys.
    fn random(&self) -> Result<Box<dyn Read + Send>> {
        self.randomness.open().map_err(|error| Error::Unavailable(error.to_string()))
    }

    /// Microseconds since 1970, if the clock is right.
    pub fn now_us(&self) -> u64 {
        let since_1970 = (self.tuning.wall_clock)().duration_since(std::time::UNIX_EPOCH);
        since_1970.unwrap_or(Duration::ZERO).as_micros() as u64
    }

    /// A value that only gateways can compute: HMAC-SHA-256, cut to 128 bits.
    pub fn sign(&self, message: &str) -> u128 {
        let mac = Signer::new(MessageDigest::sha256(), &self.namespace_key)
            .and_then(|mut signer| signer.sign_oneshot_to_vec(message.as_bytes()))
            .expect("OpenSSL made the key, so it can use it");
        u128::from_be_bytes(*mac.first_chunk().expect("SHA-256 has 32 bytes"))
    }
}

async fn run_when_due(mut queue: mpsc::Receiver<Postponed>) {
    let run = async |(due, task): Postponed| {
        sleep_until(due).await;
        task.await;
    };
    stream::poll_fn(|context| queue.poll_recv(context)).for_each_concurrent(8, run).await;
}

/// A name that needs to be unique, not secret.
pub fn random_id() -> u64 {
    getrandom::u64().expect("the operating system has a random generator")
}

/// Locks a mutex whose data no panic can leave half changed.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
