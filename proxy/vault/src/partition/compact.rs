//! Keeps the runs few: eight of one tier become one of the next, and their files are swept away.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use archistar_assurance::Level;
use archistar_index::{Cache, Coverage, Entry, RunId, Shape, Storage, WritableStorage, merge};
use bytes::Bytes;
use futures::{StreamExt, stream};
use tokio::sync::Mutex as AsyncMutex;
use tokio::time::{Instant, sleep};

use super::listing::Listing;
use super::{ERASED, Held, Kind, Name, Partition, Rewritten, Run, View};
use crate::stores::{Blob, CONCURRENT_DELETIONS, Folder, Origin, Peer, lock, random_id};
use crate::{Error, Result};

const FAN_IN: u64 = 8;
const UNREADABLE_REST: Duration = Duration::from_secs(600);

pub struct Compactor {
    /// The name of the next merged run.
    next: Mutex<RunId>,
    publishing: AsyncMutex<()>,
    /// The inputs of the merges under way.
    busy: Mutex<HashSet<RunId>>,
    /// The obsolete files of the last listing.
    garbage: Mutex<Vec<(Arc<Peer>, String)>>,
    /// What the last sweep deleted, by store.
    sweeping: AsyncMutex<HashSet<(u16, String)>>,
    /// The last rewrite, which serves all who wait for its generation.
    pub rewritten: AsyncMutex<Option<Rewritten>>,
}

impl Compactor {
    pub fn new() -> Self {
        Self {
            next: Mutex::new(RunId { writer: random_id(), sequence: 0 }),
            publishing: AsyncMutex::default(),
            busy: Mutex::default(),
            garbage: Mutex::default(),
            sweeping: AsyncMutex::default(),
            rewritten: AsyncMutex::default(),
        }
    }

    fn free(&self, runs: Vec<Arc<Held>>) {
        lock(&self.busy).retain(|id| runs.iter().all(|held| held.name.id != *id));
    }

    pub fn writes(&self, id: RunId) -> bool {
        lock(&self.next).writer == id.writer
    }
}

/// Grows with the logarithm of the number of commits in the run.
fn tier(held: &Held) -> u32 {
    held.run.replaces().count().max(1).ilog(FAN_IN)
}

fn shape(level: Level) -> Shape {
    match level {
        Level::Computational => Shape { segment_bytes: 64 << 10, volume_bytes: 4 << 20 },
        // A file for each segment, since no less than a stripe can be fetched.
        Level::Its => Shape { segment_bytes: 8 << 10, volume_bytes: 1 },
    }
}

impl Partition {
    /// Starts a merge of the highest tier that is full, together with all below it.
    pub(super) fn compact_if_due(self: &Arc<Self>) {
        let mut busy = lock(&self.compactor.busy);
        let view = self.view();
        let idle = view.runs.iter().filter(|h| !busy.contains(&h.name.id) && !self.is_frozen(h));
        let idle: Vec<_> = idle.map(|held| (tier(held), held)).collect();
        let is_full =
            |tier: &u32| idle.iter().filter(|run| run.0 == *tier).count() as u64 >= FAN_IN;
        let Some(top) = idle.iter().map(|run| run.0).filter(is_full).max() else { return };
        let inputs: Vec<_> = idle.iter().filter(|run| run.0 <= top).map(|r| r.1.clone()).collect();
        busy.extend(inputs.iter().map(|held| held.name.id));
        let partition = self.clone();
        self.folder.cluster.spawn(async move { partition.compact_in_background(inputs).await });
    }

    /// After a failure the inputs rest, and newer runs are merged without them. One that cannot be
    /// read rests much longer, so that it does not hold up the others for ever.
    async fn compact_in_background(self: Arc<Self>, inputs: Vec<Arc<Held>>) {
        let storage = Watched::new(&self);
        if let Err(error) = self.compact(&inputs, &storage).await {
            tracing::warn!(prefix = %self.folder.prefix, %error, "compaction is put off");
            sleep(self.folder.cluster.tuning.stall_limit(self.folder.policy().level)).await;
        }
        let (unreadable, others): (Vec<_>, _) =
            inputs.into_iter().partition(|held| storage.failed_on(&held.run));
        self.compactor.free(others);
        if !unreadable.is_empty() {
            sleep(UNREADABLE_REST).await;
            self.compactor.free(unreadable);
        }
    }

    /// Replaces `inputs` with one run, unless a fence keeps one of them for a rewrite.
    async fn compact(self: &Arc<Self>, inputs: &[Arc<Held>], storage: &Watched<'_>) -> Result<()> {
        if inputs.iter().any(|held| self.is_frozen(held)) {
            return Err(fenced());
        }
        let forgetful = self.long_settled(inputs).await?;
        let may_forget =
            |_: &Entry, run: &Arc<Run>| forgetful.iter().any(|other| Arc::ptr_eq(other, run));
        self.replace(inputs, may_forget, storage).await.map(drop)
    }

    /// Like [`Self::compact`] for the runs behind the fence of `generation`, whose erasures it
    /// forgets. Returns all that is obsolete thereby.
    pub(super) async fn compact_fenced(
        self: &Arc<Self>,
        inputs: &[Arc<Held>],
        generation: u32,
    ) -> Result<Coverage> {
        let may_forget = |entry: &Entry, run: &Arc<Run>| {
            entry.stamp.revision == ERASED && run.generation() < generation
        };
        self.replace(inputs, may_forget, &Watched { generation, ..Watched::new(self) }).await
    }

    async fn replace(
        self: &Arc<Self>,
        inputs: &[Arc<Held>],
        may_forget: impl Fn(&Entry, &Arc<Run>) -> bool,
        storage: &Watched<'_>,
    ) -> Result<Coverage> {
        let tuning = &self.folder.cluster.tuning;
        let expires = Instant::now() + tuning.garbage_grace / 2;
        let runs: Vec<_> = inputs.iter().map(|held| held.run.clone()).collect();
        let merged = merge(&runs, may_forget, shape(self.folder.policy().level), storage).await?;
        let mut merged = merged.in_generation(storage.generation, 0);
        for RunId { writer, sequence } in inputs.iter().map(|held| held.name.id) {
            merged.replace(writer, sequence..sequence + 1);
        }
        // Whoever sets a fence counts on every earlier merge having landed or given up soon after.
        let expires = expires.min(Instant::now() + tuning.release_after / 2);
        if self.recent().await.is_err() || self.generation() > storage.generation {
            self.folder.discard(merged.volumes());
            return Err(fenced());
        }
        let replaced = merged.replaces().clone();
        let turn = self.compactor.publishing.lock().await;
        let name = Name { kind: Kind::Merged, id: *lock(&self.compactor.next) };
        let outcome = self.publish(name, merged, expires, || {}).await;
        // A new identity after a failure leaves no gap for readers to wonder about.
        *lock(&self.compactor.next) = match outcome {
            Ok(_) => RunId { sequence: name.id.sequence + 1, ..name.id },
            Err(_) => RunId { writer: random_id(), sequence: 0 },
        };
        drop(turn);
        outcome?;
        self.mark(name).await?;
        self.folder.release(runs.iter().flat_map(|run| run.volumes()).cloned().collect());
        self.current().await.map(|_| replaced)
    }

    /// The inputs whose deletions may be forgotten. All that they overrule must be among the
    /// inputs, and they must be older than any write or merge that can still be under way.
    async fn long_settled(self: &Arc<Self>, inputs: &[Arc<Held>]) -> Result<Vec<Arc<Run>>> {
        let grace = self.folder.cluster.tuning.garbage_grace;
        let is_old = |held: &&Arc<Held>| held.since.elapsed() >= grace && held.run.deletions() > 0;
        let old: Vec<_> = inputs.iter().filter(is_old).map(|held| held.run.clone()).collect();
        if old.is_empty() {
            return Ok(old);
        }
        let is_input = |held: &Arc<Held>| inputs.iter().any(|input| Arc::ptr_eq(input, held));
        Ok(if self.current().await?.runs.iter().all(is_input) { old } else { Vec::new() })
    }

    /// Deletes the listed files that a marked run replaces.
    pub(super) fn sweep(self: &Arc<Self>, listing: &Listing) {
        let mut obsolete = Coverage::default();
        for held in self.view().runs.iter() {
            if listing.runs.get(&held.name).is_some_and(|seen| seen.is_marked()) {
                obsolete.extend(held.run.replaces());
            }
        }
        let (home, mut garbage) = (&self.folder.cluster.peers, Vec::new());
        for (name, seen) in listing.runs.iter().filter(|(name, _)| obsolete.contains(name.id)) {
            let head = name.head(&self.folder);
            let marks =
                seen.marks.iter().map(|(at, signature)| (at, format!("{head}.{signature}")));
            let files = marks.chain(seen.heads.iter().map(|at| (at, head.clone())));
            garbage.extend(files.map(|(&at, file)| (home[at].clone(), file)));
        }
        if !garbage.is_empty() {
            *lock(&self.compactor.garbage) = garbage;
            self.folder.cluster.spawn(self.clone().delete_garbage());
        }
    }

    /// A listing taken during one sweep shows files that the next need not delete again.
    async fn delete_garbage(self: Arc<Self>) {
        let mut just_deleted = self.compactor.sweeping.lock().await;
        let garbage = std::mem::take(&mut *lock(&self.compactor.garbage));
        let deletions: Vec<_> = (garbage.into_iter())
            .filter(|(peer, file)| !just_deleted.contains(&(peer.store.id, file.clone())))
            .map(async |(peer, file)| {
                let deleted = !peer.is_silent() && peer.delete(&file).await.is_ok();
                deleted.then_some((peer.store.id, file))
            })
            .collect();
        let deleted = stream::iter(deletions).buffer_unordered(CONCURRENT_DELETIONS);
        *just_deleted = deleted.collect::<Vec<_>>().await.into_iter().flatten().collect();
    }
}

impl View {
    /// Merges all runs if that lets many deletions be forgotten. Otherwise, with `pin`, it merges
    /// the deltas: one whose write failed could yet be withdrawn, but not from a merged run.
    pub async fn consolidate(&self, pin: bool) -> Result<()> {
        let storage = &Watched::new(&self.partition);
        let settled = self.partition.long_settled(&self.runs).await?;
        let forgettable: u64 = settled.iter().map(|run| run.deletions()).sum();
        if 4 * forgettable > self.runs.iter().map(|held| held.run.entries()).sum() {
            return self.partition.compact(&self.runs, storage).await;
        }
        let deltas = self.runs.iter().filter(|held| pin && held.name.kind == Kind::Delta);
        let deltas: Vec<_> = deltas.cloned().collect();
        if deltas.is_empty() { Ok(()) } else { self.partition.compact(&deltas, storage).await }
    }
}

fn fenced() -> Error {
    Error::Unavailable("the index is being rewritten, or cannot be listed; try again".into())
}

/// The folder for one merge. It remembers which volume it could not read.
struct Watched<'a> {
    folder: &'a Folder,
    generation: u32,
    unreadable: OnceLock<[u8; 16]>,
}

impl<'a> Watched<'a> {
    fn new(partition: &'a Partition) -> Self {
        Self {
            folder: &partition.folder,
            generation: partition.generation(),
            unreadable: OnceLock::new(),
        }
    }

    fn failed_on(&self, run: &Run) -> bool {
        run.volumes().iter().any(|volume| self.unreadable.get() == Some(&volume.id))
    }
}

impl Storage for Watched<'_> {
    type Volume = Blob;
    type Error = Error;

    fn cache(&self) -> &Cache {
        self.folder.cache()
    }

    async fn read(&self, volume: &Blob, range: Range<u64>) -> Result<Bytes> {
        self.folder.read(volume, range).await.inspect_err(|_| _ = self.unreadable.set(volume.id))
    }
}

impl WritableStorage for Watched<'_> {
    async fn write(&self, bytes: Bytes) -> Result<Blob> {
        let (origin, length) = (Origin::volume(self.generation), bytes.len() as u64);
        self.folder.write_blob(origin, length, stream::iter([Ok(bytes)])).await
    }
}
