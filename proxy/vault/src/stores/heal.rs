//! Brings a store up to date with what it missed or lost.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use archistar_backend as backend;
use archistar_shares::{Decoder, Piece};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Notify;
use tokio::time::sleep;

use super::quorum::Failures;
use super::read::{Extent, Reader};
use super::write::Transfer;
use super::{Peer, SharedFile, lock};
use crate::{Error, Result};

/// What does not fit is found again by a survey.
const MAX_JOBS: usize = 20_000;
const MAX_ATTEMPTS: u32 = 8;
const CONCURRENT_JOBS: usize = 4;
const PROBE_INTERVAL: Duration = Duration::from_millis(500);

/// What one store is owed, by file name.
#[derive(Default)]
pub struct Backlog {
    jobs: Mutex<Jobs>,
    added: Notify,
}

#[derive(Default)]
struct Jobs {
    by_name: HashMap<String, Job>,
    overflowed: bool,
}

#[derive(Clone)]
struct Job {
    /// The file whose share is to be restored, or `None` if it is to be deleted.
    restore: Option<Arc<SharedFile>>,
    attempts: u32,
}

impl Peer {
    /// Returns whether this is news.
    pub fn restore_later(&self, file: SharedFile) -> bool {
        let known = lock(&self.backlog.jobs).by_name.contains_key(&file.name);
        !known && self.backlog.add(file.name.clone(), Some(Arc::new(file)))
    }

    pub fn delete_later(&self, name: String) {
        self.backlog.add(name, None);
    }
}

impl Backlog {
    pub fn len(&self) -> usize {
        lock(&self.jobs).by_name.len()
    }

    /// Forgets a file that has become obsolete.
    pub fn cancel(&self, name: &str) {
        lock(&self.jobs).by_name.remove(name);
    }

    fn add(&self, name: String, restore: Option<Arc<SharedFile>>) -> bool {
        let mut jobs = lock(&self.jobs);
        let fits = jobs.by_name.len() < MAX_JOBS;
        jobs.overflowed |= !fits;
        if fits {
            jobs.by_name.insert(name, Job { restore, attempts: 0 });
            self.added.notify_one();
        }
        fits
    }

    /// The names of all jobs, those that failed least often first.
    fn round(&self) -> Vec<String> {
        let jobs = lock(&self.jobs);
        let mut round: Vec<_> = jobs.by_name.iter().map(|(n, j)| (j.attempts, n.clone())).collect();
        round.sort_unstable();
        round.into_iter().map(|(_, name)| name).collect()
    }

    fn conclude(&self, name: &str, job: &Job, outcome: &Result<()>) {
        let mut jobs = lock(&self.jobs);
        // A deletion may have taken the place of the restoration meanwhile.
        let same = |current: &&mut Job| current.restore.is_some() == job.restore.is_some();
        let Some(current) = jobs.by_name.get_mut(name).filter(same) else { return };
        current.attempts += 1;
        // A new link takes hours to make the pad, and asking for it costs none.
        let lacks_key = matches!(outcome, Err(Error::NotEnoughKey(_)));
        if outcome.is_ok() || (current.attempts >= MAX_ATTEMPTS && !lacks_key) {
            jobs.by_name.remove(name);
        }
    }
}

pub async fn work_off_backlog(peer: Arc<Peer>) {
    let mut failed_rounds = 0;
    loop {
        while peer.backlog.len() == 0 {
            if std::mem::take(&mut lock(&peer.backlog.jobs).overflowed) {
                peer.want_survey();
            }
            peer.backlog.added.notified().await;
        }
        if peer.is_silent() || peer.probe().await.is_err() {
            sleep(PROBE_INTERVAL).await;
            continue;
        }
        let round = stream::iter(peer.backlog.round()).map(Ok);
        match round.try_for_each_concurrent(CONCURRENT_JOBS, |name| attempt(&peer, name)).await {
            Ok(()) => failed_rounds = 0,
            Err(error) => {
                tracing::warn!(store = peer.store.name, %error, "healing is put off");
                sleep(PROBE_INTERVAL * (1 << failed_rounds)).await;
                failed_rounds = (failed_rounds + 1).min(6);
            }
        }
    }
}

async fn attempt(peer: &Arc<Peer>, name: String) -> Result<()> {
    let Some(job) = lock(&peer.backlog.jobs).by_name.get(&name).cloned() else { return Ok(()) };
    let outcome = match &job.restore {
        Some(file) => restore(file, peer).await,
        None => peer.delete(&name).await.map_err(blaming(peer)),
    };
    peer.backlog.conclude(&name, &job, &outcome);
    outcome
}

/// Rebuilds one share from the others, byte for byte as it was first written.
pub async fn restore(file: &SharedFile, target: &Arc<Peer>) -> Result<()> {
    let is_target =
        |peer: &Option<Arc<Peer>>| peer.as_ref().is_some_and(|p| Arc::ptr_eq(p, target));
    let Some((number, _)) = (1..=u8::MAX).zip(&file.peers).find(|(_, peer)| is_target(peer)) else {
        return Ok(());
    };
    let scheme = file.seal.scheme();
    let share_bytes = scheme.share_bytes(file.bytes);
    let endings = endings_elsewhere(file, target).await;
    if endings.is_empty() {
        return Ok(());
    }
    // Without its mark, the last share of an index file would pass for what a crash left.
    for mark in endings.iter().filter(|ending| !ending.is_empty()) {
        target.put_empty(&format!("{}{mark}", file.name)).await.map_err(blaming(target))?;
    }
    let demand = backend::Demand { send_bytes: share_bytes, receive_bytes: 0, maintenance: true };
    target.admit(file.level, demand).await.map_err(blaming(target))?;
    let mut decoder = Decoder::new(&file.seal)?;
    let mut reader = Reader::of(file, 0..share_bytes).for_maintenance().admitted().await?;
    reader.ask_last(number);

    let rebuild_head = |pieces: &[Piece]| {
        let mut head = Vec::new();
        decoder.rebuild_head(pieces, number, &mut head).map(|bad| (head, bad))
    };
    let head = reader.next(Extent::Exactly(scheme.head_bytes()), rebuild_head).await?;
    let transfer = Transfer::start(target, file.level, &file.name, share_bytes);
    let mut transfer = transfer.send(head.into()).await.map_err(blaming(target))?;
    for stripe in 0..scheme.stripe_count(file.bytes) {
        let rebuild = |pieces: &[Piece]| {
            let mut record = Vec::new();
            decoder.rebuild(stripe, pieces, number, &mut record).map(|bad| (record, bad))
        };
        let range = scheme.record_range(file.bytes, stripe);
        target.pace(range.end - range.start).await;
        let record = reader.next(Extent::Exactly(range.end - range.start), rebuild).await?;
        transfer = transfer.send(record.into()).await.map_err(blaming(target))?;
    }
    transfer.finish(share_bytes).await.map(drop).map_err(blaming(target))
}

/// What follows the file's name in the other stores' listings: nothing for a share, and a
/// signature for its mark. There are none if the file has been deleted. Asking spends no pad.
async fn endings_elsewhere(file: &SharedFile, target: &Arc<Peer>) -> BTreeSet<String> {
    let mut endings = BTreeSet::new();
    for peer in file.peers.iter().flatten().filter(|peer| !Arc::ptr_eq(peer, target)) {
        let mut listed = Vec::new();
        let visit = |ending: &str, _| {
            listed.push(ending.to_owned());
            let is_plausible = listed.len() <= 2 && (ending.is_empty() || is_signature(ending));
            is_plausible.then_some(()).ok_or(backend::Error::Failed("it invents files".into()))
        };
        if peer.is_silent() || peer.list(&file.name, visit).await.is_err() {
            // It may have a share.
            listed = vec![String::new()];
        }
        endings.extend(listed);
    }
    endings
}

fn is_signature(ending: &str) -> bool {
    ending.strip_prefix('.').is_some_and(|digits| hex::decode_to_slice(digits, &mut [0; 8]).is_ok())
}

pub(super) fn blaming(peer: &Peer) -> impl Fn(backend::Error) -> Error {
    move |error| {
        let mut failures = Failures::default();
        failures.add(peer, error);
        failures.into_error(1)
    }
}
