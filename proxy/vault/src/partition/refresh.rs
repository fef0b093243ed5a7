//! Catching up with the other gateways.
//!
//! The listing of the index folder is the change marker. It is fetched only when somebody wants a
//! view, and spends no pad; only a run that is new to this gateway is read.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use archistar_index::RunId;
use futures::future::BoxFuture;
use futures::{StreamExt, stream};
use tokio::sync::Mutex as AsyncMutex;
use tokio::time::{Instant, sleep};

use super::listing::{Listing, Sighting};
use super::{Held, Kind, Name, Partition, Run, View};
use crate::catalog;
use crate::stores::lock;
use crate::{Error, Result};

/// The pauses before each look, which let a write or a compaction in flight finish.
const PAUSES_MS: [u64; 5] = [0, 2, 20, 100, 300];
const CONCURRENT_LOADS: usize = 8;
const MAX_GAPS: usize = 1000;

#[derive(Default)]
pub struct Refresher {
    /// When the last refresh that succeeded began.
    succeeded: Mutex<Option<Instant>>,
    turn: Arc<AsyncMutex<LastFailure>>,
}

/// When the last refresh ended, if it failed, and why.
type LastFailure = Option<(Instant, Error)>;

/// Runs that may have been acknowledged, but cannot be read.
type Doubts = BTreeMap<RunId, Kind>;

impl Partition {
    /// A view with all of this gateway's writes, and the others' but for their very last.
    pub async fn recent(self: &Arc<Self>) -> Result<View> {
        let freshness = self.folder.cluster.tuning.freshness;
        let age = lock(&self.refresher.succeeded).map(|began| began.elapsed());
        let Some(age) = age.filter(|age| *age < freshness) else {
            let now = Instant::now();
            return self.since(now.checked_sub(freshness).unwrap_or(now)).await;
        };
        if age > freshness / 2 {
            self.refresh_ahead();
        }
        Ok(self.view())
    }

    /// A view with every write that any gateway had acknowledged when this was called.
    pub async fn current(self: &Arc<Self>) -> Result<View> {
        self.since(Instant::now()).await
    }

    /// Looks in a recent view. Only a current one can say that something does not exist.
    pub async fn find<T, F: Future<Output = Result<Option<T>>>>(
        self: &Arc<Self>,
        look: impl Fn(View) -> F,
    ) -> Result<Option<T>> {
        let asked = Instant::now();
        match look(self.recent().await?).await? {
            None => look(self.since(asked).await?).await,
            found => Ok(found),
        }
    }

    /// A view from a refresh that began after `moment`. Callers who wait together share one.
    async fn since(self: &Arc<Self>, moment: Instant) -> Result<View> {
        let asked = Instant::now();
        let mut failure = self.refresher.turn.lock().await;
        if lock(&self.refresher.succeeded).is_none_or(|began| began <= moment) {
            match &*failure {
                Some((ended, error)) if asked < *ended => return Err(error.clone()),
                _ => self.catch_up(&mut failure).await?,
            }
        }
        Ok(self.view())
    }

    /// Learns from a recent catalogue whether the bucket has moved to another policy.
    pub(super) fn follow_moves(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            let Some(catalog) = &self.catalog else { return Ok(()) };
            let policies = catalog::policies(&catalog.recent().await?, self.folder.prefix).await?;
            policies.map_or(Ok(()), |policies| self.folder.follow(policies))
        })
    }

    /// Spares a busy bucket's requests the wait.
    fn refresh_ahead(self: &Arc<Self>) {
        if let Ok(mut failure) = self.refresher.turn.clone().try_lock_owned() {
            let partition = self.clone();
            self.folder.cluster.spawn(async move { _ = partition.catch_up(&mut failure).await });
        }
    }

    async fn catch_up(self: &Arc<Self>, failure: &mut LastFailure) -> Result<()> {
        let began = Instant::now();
        let outcome = self.resolve().await;
        *failure = outcome.clone().err().map(|error| (Instant::now(), error));
        if outcome.is_ok() {
            *lock(&self.refresher.succeeded) = Some(began);
        }
        outcome
    }

    /// Looks until nothing is in doubt. A delta that appears only in a later look is too new to
    /// matter, but a merged run may be all that is left of older ones.
    async fn resolve(self: &Arc<Self>) -> Result<()> {
        let (mut first, mut tried, mut cause) = (None::<Doubts>, HashSet::new(), None);
        for pause_ms in PAUSES_MS {
            if pause_ms > 0 {
                sleep(Duration::from_millis(pause_ms)).await;
            }
            self.follow_moves().await?;
            self.folder.check_policy()?;
            let listed = Instant::now();
            let listing = Listing::fetch(&self.folder).await?;
            for kind in [Kind::Merged, Kind::Delta] {
                for error in self.load(&listing, kind, &mut tried).await {
                    // Marked or not, it is no leftover of a crash, to be ignored and collected.
                    if matches!(error, Error::Version(_)) {
                        return Err(error);
                    }
                    cause = Some(error);
                }
            }
            let doubts = self.doubts(&listing);
            let first = first.get_or_insert_with(|| doubts.clone());
            if !doubts.iter().any(|(id, kind)| first.contains_key(id) || *kind == Kind::Merged) {
                self.notice_losses(&listing, listed);
                self.sweep(&listing);
                return Ok(());
            }
            if let Some(error @ (Error::NotEnoughKey(_) | Error::TooLarge(_))) = cause {
                return Err(error);
            }
        }
        let cause = cause.map(|error| format!(" ({error})")).unwrap_or_default();
        Err(Error::Unavailable(format!(
            "a part of the index {} has too few good shares; bring back its stores{cause}",
            self.folder.prefix
        )))
    }

    /// Reads the new runs of one kind, and returns the failures, the first one last. Each run is
    /// tried once for each number of stores that list it.
    async fn load(
        &self,
        listing: &Listing,
        kind: Kind,
        tried: &mut HashSet<(RunId, usize)>,
    ) -> Vec<Error> {
        let k = self.folder.policies().least(|policy| policy.scheme.k());
        let loads: Vec<_> = (self.unknown(listing).into_iter())
            .filter(|(name, seen)| name.kind == kind && (seen.heads.len() >= k || seen.is_marked()))
            .filter(|(name, seen)| tried.insert((name.id, seen.heads.len())))
            .map(|(name, seen)| self.load_run(name, seen))
            .collect();
        let outcomes = stream::iter(loads).buffer_unordered(CONCURRENT_LOADS);
        outcomes.collect::<Vec<_>>().await.into_iter().rev().filter_map(Result::err).collect()
    }

    async fn load_run(&self, name: Name, seen: &Sighting) -> Result<()> {
        let head = name.head(&self.folder);
        let (file, head) =
            self.folder.read_whole(head, &seen.heads, seen.likely_share_bytes()).await?;
        self.adopt(name, Run::decode(&head)?, file);
        Ok(())
    }

    /// The listed runs of other writers that this gateway has neither read nor seen replaced.
    fn unknown<'a>(&self, listing: &'a Listing) -> Vec<(Name, &'a Sighting)> {
        let state = lock(&self.state);
        let is_own = |id: RunId| self.committer.writer == id.writer || self.compactor.writes(id);
        let runs = listing.runs.iter().map(|(name, seen)| (*name, seen));
        runs.filter(|(name, _)| !state.known.contains(name.id) && !is_own(name.id)).collect()
    }

    /// A delta is acknowledged only once it is on every store, or marked. So an unread one counts
    /// if every store that answered lists it, if it is marked, or if its writer went on after it.
    /// An unmarked merged run still has its inputs beside it.
    fn doubts(&self, listing: &Listing) -> Doubts {
        let mut doubts = Doubts::new();
        doubts.extend(lock(&self.state).known.gaps().take(MAX_GAPS).map(|id| (id, Kind::Delta)));
        for (name, seen) in self.unknown(listing) {
            let is_everywhere = seen.heads.len() == listing.answered;
            if seen.is_marked() || (name.kind == Kind::Delta && is_everywhere) {
                doubts.insert(name.id, name.kind);
            }
        }
        doubts
    }

    /// A store that lacks a run of long standing may have lost more.
    fn notice_losses(self: &Arc<Self>, listing: &Listing, listed: Instant) {
        let settled = self.folder.cluster.tuning.timeout;
        let is_incomplete = |held: &Held| {
            let expected = listing.answered.min(held.file.peers.len());
            listing.runs.get(&held.name).is_none_or(|seen| seen.heads.len() < expected)
        };
        let view = self.view();
        if view.runs.iter().any(|held| held.since + settled < listed && is_incomplete(held)) {
            self.folder.cluster.survey_wanted.notify_one();
        }
    }
}
