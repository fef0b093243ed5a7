//! One store, and what its recent answers say of it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use archistar_assurance::Level;
use archistar_backend::{ADMISSION_TIMEOUT, Backend, Demand, Error, Result, admit};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::{Notify, broadcast};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::heal::Backlog;
use super::{Prefix, Tasks, lock};
use crate::{Store, Tuning};

/// How long reads prefer other stores after a bad or late answer.
const DISFAVOUR: Duration = Duration::from_secs(5);
/// How far maintenance may run ahead of its rate.
const BURST: Duration = Duration::from_millis(50);
/// Compaction keeps an index folder far below this. It stops a store that lists without end.
const MAX_INDEX_FILES: usize = 100_000;
/// A storage node syncs a folder once for all the deletions that wait together.
pub const CONCURRENT_DELETIONS: usize = 8;

/// Work that waits for key asks again sooner than this.
const SHORTAGE_SHOWN: Duration = ADMISSION_TIMEOUT.saturating_mul(2);

/// A bad share that a read came across.
#[derive(Clone, Debug)]
pub struct Noticed {
    /// The id of its store.
    pub store: u16,
    /// Its name.
    pub file: String,
    /// Whether it was missing rather than wrong.
    pub is_missing: bool,
}

/// Maintenance for which the link had too little pad.
struct Shortage {
    demand: Demand,
    why: String,
    refused: Instant,
}

pub struct Peer {
    pub store: Store,
    pub tuning: Tuning,
    pub backlog: Backlog,
    /// It let a deadline pass, and is not waited for until it answers a probe in time.
    silent: AtomicBool,
    /// The last listing failed.
    away: AtomicBool,
    disfavoured_until: Mutex<Instant>,
    /// When the maintenance so far is due to have ended.
    paced_until: Mutex<Instant>,
    /// The last one, until as much has been admitted.
    shortage: Mutex<Option<Shortage>>,
    pub noticed: broadcast::Sender<Noticed>,
    tasks: Tasks,
    survey_wanted: Arc<Notify>,
}

impl Peer {
    pub fn new(
        store: Store,
        tuning: &Tuning,
        tasks: &Tasks,
        survey: &Arc<Notify>,
        noticed: &broadcast::Sender<Noticed>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store,
            tuning: tuning.clone(),
            backlog: Backlog::default(),
            silent: AtomicBool::new(false),
            away: AtomicBool::new(false),
            disfavoured_until: Mutex::new(Instant::now()),
            paced_until: Mutex::new(Instant::now()),
            shortage: Mutex::default(),
            noticed: noticed.clone(),
            tasks: tasks.clone(),
            survey_wanted: survey.clone(),
        })
    }

    pub fn backend(&self, level: Level) -> Result<&dyn Backend> {
        match level {
            Level::Computational => Ok(&*self.store.computational),
            Level::Its => self.store.its.as_deref().ok_or(Error::Failed("no its endpoint".into())),
        }
    }

    pub fn is_silent(&self) -> bool {
        self.silent.load(Relaxed)
    }

    /// Its return will call for a survey.
    pub fn is_away(&self) -> bool {
        self.away.load(Relaxed)
    }

    /// Sorts the stores that are likely to answer well first.
    pub fn rank(&self) -> impl Ord + use<> {
        let disfavoured = *lock(&self.disfavoured_until) > Instant::now();
        (self.is_silent(), self.is_away(), disfavoured)
    }

    pub fn disfavour(&self) {
        *lock(&self.disfavoured_until) = Instant::now() + DISFAVOUR;
    }

    /// Waits until maintenance may transfer so many more bytes.
    pub async fn pace(&self, bytes: u64) {
        let rate = self.tuning.maintenance_bytes_per_s.get();
        let due = {
            let mut until = lock(&self.paced_until);
            *until =
                Instant::now().max(*until) + Duration::from_secs_f64(bytes as f64 / rate as f64);
            *until
        };
        if due > Instant::now() + BURST {
            sleep_until(due - BURST).await;
        }
    }

    /// Stops waiting for this store. A refusal is as good as an answer: it costs no time.
    pub fn fall_silent(self: &Arc<Self>) {
        if self.silent.swap(true, Relaxed) {
            return;
        }
        let peer = self.clone();
        self.tasks.spawn(async move {
            loop {
                let asked = Instant::now();
                let answered = peer.probe().await.is_ok();
                if asked.elapsed() < peer.tuning.patience {
                    break peer.silent.store(false, Relaxed);
                }
                if !answered {
                    sleep(peer.tuning.hedge_after).await;
                }
            }
        });
    }

    /// Asks for a sign of life, which costs no pad.
    pub async fn probe(&self) -> Result<()> {
        self.list(&format!("{}/probe/", Prefix::CATALOG), |_, _| Ok(())).await
    }

    /// Shows `visit` the rest of each name that starts with `prefix`, and the size.
    pub async fn list(
        &self,
        prefix: &str,
        mut visit: impl FnMut(&str, u64) -> Result<()>,
    ) -> Result<()> {
        let mut after: Option<String> = None;
        loop {
            let page = self.in_time(self.store.computational.list(prefix, after.as_deref())).await;
            self.note_presence(page.as_ref().err());
            let mut page = page?;
            for file in &page.files {
                file.name.strip_prefix(prefix).map_or(Ok(()), |rest| visit(rest, file.bytes))?;
            }
            let last = page.files.pop().map(|file| file.name);
            if !page.truncated {
                return Ok(());
            }
            if last <= after {
                return Err(Error::Failed("its listing does not advance".into()));
            }
            after = last;
        }
    }

    /// The last components of the names of an index's heads and marks, and their sizes.
    pub async fn list_index(&self, prefix: Prefix) -> Result<Vec<(String, u64)>> {
        let mut files = Vec::new();
        let visit = |name: &str, bytes| {
            files.push((name.to_owned(), bytes));
            let endless = || Error::Failed("it lists too many index files".into());
            if files.len() > MAX_INDEX_FILES { Err(endless()) } else { Ok(()) }
        };
        self.list(&prefix.index_name(""), visit).await?;
        Ok(files)
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        self.in_time(self.store.computational.delete(name)).await
    }

    /// Deletes files that are not to be restored either. It stops at the first failure.
    pub async fn delete_all(&self, names: Vec<String>) -> Result<()> {
        let delete = async |name: String| {
            self.backlog.cancel(&name);
            self.delete(&name).await
        };
        stream::iter(names).map(Ok).try_for_each_concurrent(CONCURRENT_DELETIONS, delete).await
    }

    pub async fn put_empty(&self, name: &str) -> Result<()> {
        self.in_time(self.store.computational.put(name, 0, stream::empty().boxed())).await
    }

    /// Waits until the link can carry one request with this much payload.
    pub async fn admit(&self, level: Level, demand: Demand) -> Result<()> {
        if level == Level::Computational {
            return Ok(());
        }
        let outcome = admit(self.backend(level)?, demand).await;
        if demand.maintenance {
            self.note_shortage(demand, outcome.as_ref().err());
        }
        outcome
    }

    /// Asks again for the pad that maintenance was last refused, or else for the least.
    pub async fn lacks_key(&self) -> bool {
        let last = lock(&self.shortage).as_ref().map(|last| last.demand);
        let demand = Demand { maintenance: true, ..last.unwrap_or_default() };
        matches!(self.admit(Level::Its, demand).await, Err(Error::NotEnoughKey(_)))
    }

    /// Why maintenance gets no pad, if it has asked of late.
    pub fn shortage(&self) -> Option<String> {
        let shortage = lock(&self.shortage);
        let recent = shortage.as_ref().filter(|last| last.refused.elapsed() < SHORTAGE_SHOWN);
        recent.map(|last| last.why.clone())
    }

    fn note_shortage(&self, demand: Demand, error: Option<&Error>) {
        let mut shortage = lock(&self.shortage);
        if let Some(Error::NotEnoughKey(why)) = error {
            *shortage = Some(Shortage { demand, why: why.clone(), refused: Instant::now() });
        } else {
            shortage.take_if(|Shortage { demand: last, .. }| {
                last.send_bytes <= demand.send_bytes && last.receive_bytes <= demand.receive_bytes
            });
        }
    }

    async fn in_time<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        within(self.tuning.timeout, request).await
    }

    fn note_presence(&self, error: Option<&Error>) {
        let store = &self.store.name;
        match (self.away.swap(error.is_some(), Relaxed), error) {
            (false, Some(error)) => tracing::warn!(store, %error, "a store is away"),
            (true, None) => {
                tracing::info!(store, "a store is back");
                self.survey_wanted.notify_one();
            }
            _ => {}
        }
    }

    pub fn want_survey(&self) {
        self.survey_wanted.notify_one();
    }
}

impl Tuning {
    /// How long a transfer may make no progress.
    pub(crate) fn stall_limit(&self, level: Level) -> Duration {
        if level == Level::Its { 3 * self.timeout } else { self.timeout }
    }
}

pub async fn within<T>(limit: Duration, request: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, request).await.unwrap_or_else(|_| Err(Error::Failed("no answer in time".into())))
}
