//! Compares what the stores hold with what the indexes refer to: to heal, and to collect garbage.
//!
//! No decision rests on a wall clock alone. A file is garbage once this gateway has twice found it
//! without a reference, a grace period apart on its own monotonic clock.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use archistar_assurance::Level;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout_at};

use crate::bucket::{find_parts, find_upload};
use crate::catalog::{Retired, Stage, Table};
use crate::census::{Census, Holdings};
use crate::partition::Partition;
use crate::schema::{Space, decode, encode, parse_upload_key, time_of};
use crate::stores::{Peer, Prefix, gather};
use crate::vault::Buckets;
use crate::{Bucket, Result, Scan, UploadId};

/// The least pause between surveys, and before the first.
const PAUSE: Duration = Duration::from_secs(5);
/// The rest of a deleted bucket waits for the next survey.
const MAX_CLEARED: usize = 100_000;
/// So does any more garbage than this.
const MAX_NEW_SUSPECTS: usize = 200_000;

pub struct Surveyor {
    buckets: Arc<Buckets>,
    suspects: Mutex<Suspects>,
    /// Each audit under way holds a receiver. A survey would mend what the audit is to report.
    pub audits: watch::Sender<()>,
}

/// When each thing was first seen to be useless, as it has been at every look since.
#[derive(Default)]
struct Suspects {
    earlier: HashMap<Suspect, Instant>,
    now: HashMap<Suspect, Instant>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Suspect {
    File(String),
    /// An upload, and when it was last written to.
    Upload(UploadId, SystemTime),
    Retired(Prefix),
}

impl Suspects {
    fn is_confirmed(&mut self, suspect: Suspect, grace: Duration) -> bool {
        let since = self.earlier.get(&suspect).copied();
        if since.is_some() || self.now.len() < MAX_NEW_SUSPECTS {
            self.now.insert(suspect, since.unwrap_or_else(Instant::now));
        }
        since.is_some_and(|since| since.elapsed() >= grace)
    }
}

impl Surveyor {
    pub fn start(buckets: Arc<Buckets>) -> Arc<Self> {
        let surveyor =
            Arc::new(Self { buckets, suspects: Mutex::default(), audits: Default::default() });
        surveyor.buckets.cluster.spawn(surveyor.clone().run());
        surveyor
    }

    /// Looks for missing shares at the start and whenever some may be, and for garbage rarely.
    async fn run(self: Arc<Self>) {
        let cluster = &self.buckets.cluster;
        let mut thorough_at = Instant::now() + cluster.tuning.garbage_grace;
        let mut pause = PAUSE;
        loop {
            self.await_calm(pause).await;
            let began = Instant::now();
            let outcome = if began < thorough_at {
                self.heal_all().await
            } else {
                let outcome = self.survey_thoroughly().await;
                thorough_at = Instant::now() + cluster.tuning.garbage_grace;
                outcome
            };
            if let Err(error) = outcome {
                tracing::warn!(%error, "a survey of the stores is incomplete");
            }
            pause = PAUSE + 10 * began.elapsed();
            _ = timeout_at(thorough_at, cluster.survey_wanted.notified()).await;
        }
    }

    /// Returns after a `pause` that no audit touched.
    async fn await_calm(&self, pause: Duration) {
        loop {
            self.audits.closed().await;
            let watcher = self.audits.subscribe();
            sleep(pause).await;
            if watcher.has_changed().is_ok_and(|has_begun| !has_begun) {
                return;
            }
        }
    }

    /// Reads an index only if the listings show a file with too few shares.
    async fn heal_all(&self) -> Result<()> {
        let heal = async |partition: Arc<Partition>| {
            let census = Census::take(&partition.folder).await?;
            if census.is_uneven(partition.folder.policy().scheme) {
                census.heal(&partition.current().await?).await?;
            }
            Ok(())
        };
        let catalog = self.buckets.catalog.current().await?;
        let mut outcome = heal(catalog.partition.clone()).await;
        for (name, record) in self.buckets.records(&catalog).await? {
            let bucket = self.buckets.moved(&catalog, name, record, Default::default()).await?;
            outcome = outcome.and(heal(bucket.partition).await);
        }
        outcome
    }

    pub async fn survey_thoroughly(&self) -> Result<()> {
        let suspects = &mut *self.suspects.lock().await;
        let catalog = self.buckets.catalog.current().await?;
        suspects.earlier = std::mem::take(&mut suspects.now);
        let mut outcome = collect_garbage(&catalog.partition, suspects).await;
        for (name, record) in self.buckets.records(&catalog).await? {
            let bucket = self.buckets.moved(&catalog, name, record, Default::default()).await?;
            outcome = outcome.and(survey_bucket(&bucket, suspects).await);
        }
        let grace = self.buckets.cluster.tuning.release_after;
        let parse = |_, retired: bytes::Bytes| decode::<Retired>(&retired);
        for retired in catalog.entries(Table::Retired.key([])).collect(parse).await? {
            let suspect = Suspect::Retired(retired.prefix);
            if retired.stage != Stage::Cleared && suspects.is_confirmed(suspect, grace) {
                outcome = outcome.and(clear(&self.buckets, retired).await);
            }
        }
        outcome
    }
}

/// An idle `its` bucket is left alone, since reading its index may cost pad.
async fn survey_bucket(bucket: &Bucket, suspects: &mut Suspects) -> Result<()> {
    let partition = &bucket.partition;
    if bucket.policy.level == Level::Its && !partition.unsurveyed.swap(false, Relaxed) {
        return Ok(());
    }
    let suspected = suspects.now.len();
    let has_uploads = expire_uploads(bucket, suspects).await;
    let outcome = collect_garbage(partition, suspects).await;
    if has_uploads != Ok(false) || outcome.is_err() || suspects.now.len() > suspected {
        partition.unsurveyed.store(true, Relaxed);
    }
    has_uploads.and(outcome)
}

/// Aborts uploads that look abandoned by the wall clock, at two surveys in a row, and clears the
/// parts that outlived their upload. Returns whether there were any uploads.
async fn expire_uploads(bucket: &Bucket, suspects: &mut Suspects) -> Result<bool> {
    let view = bucket.partition.current().await?;
    let cluster = &view.folder().cluster;
    let mut uploads = BTreeSet::new();
    for space in [Space::Upload, Space::Part] {
        let mut entries = view.entries(space.starting(""));
        while let Some((key, _)) = entries.next().await? {
            uploads.insert(parse_upload_key(&key)?);
        }
    }
    for (key, id) in &uploads {
        let created = find_upload(&view, key, *id).await?.map(|upload| upload.created);
        let written = find_parts(&view, key, *id).await?.into_iter().map(|part| part.modified);
        let idle_since = created.map_or(SystemTime::UNIX_EPOCH, |t| written.fold(t, Ord::max));
        let idle = time_of(cluster.now_us()).duration_since(idle_since).unwrap_or_default();
        let suspect = Suspect::Upload(*id, idle_since);
        let grace = cluster.tuning.garbage_grace;
        if idle >= cluster.tuning.upload_expiry && suspects.is_confirmed(suspect, grace) {
            bucket.lock(key).await?.clear_upload(*id).await?;
        }
    }
    Ok(!uploads.is_empty())
}

async fn collect_garbage(partition: &Arc<Partition>, suspects: &mut Suspects) -> Result<()> {
    let folder = &partition.folder;
    let census = Census::take(folder).await?;
    let view = partition.current().await?;
    let referenced = census.heal(&view).await?;
    // A store that did not answer might have shown a run that the others have lost.
    if census.unanswered > 0 {
        return Ok(());
    }
    let grace = folder.cluster.tuning.garbage_grace;
    let mut garbage = Vec::new();
    for Holdings { peer, blobs, .. } in &census.stores {
        let orphans = blobs.iter().filter(|id| referenced.binary_search(id).is_err());
        let names = orphans.map(|id| folder.blob_name(*id));
        let confirmed = |name: &String| suspects.is_confirmed(Suspect::File(name.clone()), grace);
        garbage.extend(names.filter(confirmed).map(|name| (peer, name)));
    }
    for (position, name) in census.stubs(&view) {
        if suspects.is_confirmed(Suspect::File(name.clone()), grace) {
            garbage.push((&census.stores[position].peer, name));
        }
    }
    view.consolidate(!garbage.is_empty()).await?;
    // What a store that hangs still has is found again by the next survey.
    for (peer, name) in garbage.into_iter().filter(|(peer, _)| !peer.is_silent()) {
        if peer.delete(&name).await.is_err() {
            peer.fall_silent();
        }
    }
    Ok(())
}

/// Removes a deleted bucket's files, unless a late write has put an object there.
pub async fn clear(buckets: &Buckets, retired: Retired) -> Result<()> {
    let Retired { prefix, policy, stage } = retired;
    let reach = async |stage| {
        let mut change = buckets.catalog.change();
        change.set(Table::Retired.key(prefix.0), Some(encode(&Retired { stage, ..retired })));
        buckets.catalog.commit(change, None).await
    };
    if stage == Stage::Deleted {
        let view = buckets.partition(prefix, policy).current().await?;
        if Scan::new(&view, "").next_latest().await?.is_some() {
            tracing::warn!(%prefix, "a deleted bucket was written to, so its files are kept");
            return Ok(());
        }
        reach(Stage::FoundEmpty).await?;
    }
    let folder = format!("{prefix}/");
    let empty = async |peer: Arc<Peer>| {
        let mut names = Vec::new();
        let visit = |name: &str, _| {
            names.extend((names.len() < MAX_CLEARED).then(|| format!("{folder}{name}")));
            Ok(())
        };
        peer.list(&folder, visit).await?;
        let is_all = names.len() < MAX_CLEARED;
        peer.delete_all(names).await.map(|()| is_all)
    };
    let peers = &buckets.cluster.peers;
    let requests: Vec<_> = peers.iter().map(|peer| (peer.clone(), empty(peer.clone()))).collect();
    let emptied = gather(requests, 1, buckets.cluster.tuning.garbage_grace / 8).await?;
    if emptied.iter().filter(|&&emptied| emptied).count() == peers.len() {
        reach(Stage::Cleared).await?;
    }
    Ok(())
}
