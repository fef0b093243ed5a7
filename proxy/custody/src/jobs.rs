//! Work that outlasts its command. Every step may be repeated, so a job resumes by starting over:
//! what is done already is recognised on the stores.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use archistar_vault::custody::{Origin, Rewritten, Shelf};
use archistar_vault::{self as vault, Policy, Vault};
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::journal::Journal;
use crate::{Report, Scope, audit, is_want_of_key};

const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_hours(6);
/// How often a move looks for uploads that began before it.
const MOVE_PASSES: usize = 4;

/// Buckets go by their prefixes; `None` stands for all, and for the catalogue.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    Repair { prefix: Option<String>, scrub: bool },
    Renew { prefix: Option<String>, origin: Origin },
    Move { prefix: String, policy: Policy },
    Erase { prefix: String },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: u64,
    pub task: Task,
    pub since_unix_s: u64,
    /// By prefix, the indexes for which only the sweep is left.
    rewritten: BTreeMap<String, Rewritten>,
    /// The stores that the last attempt did not reach.
    pub unreached: Vec<String>,
}

/// What one attempt at a job has done.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The data files that were renewed or moved.
    pub files: u64,
    /// The stores that may still hold old or bad shares. The job goes on when they are back.
    pub unreached: Vec<String>,
    /// For a repair, the state that it left.
    pub report: Option<Report>,
}

impl Outcome {
    /// Whether the job is over. Otherwise the gateway keeps trying.
    pub fn is_final(&self) -> bool {
        self.unreached.is_empty() && !self.lacks_key()
    }

    fn lacks_key(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.lacks_key)
    }

    fn has_mended(&self) -> bool {
        self.report.as_ref().is_some_and(|it| it.mended_between_nodes + it.mended_by_gateway > 0)
    }
}

impl Task {
    /// Whether starting this leaves nothing for `earlier` to do.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        let is_alike = match (self, earlier) {
            (Self::Repair { scrub: false, .. }, Self::Repair { scrub: true, .. }) => false,
            _ => std::mem::discriminant(self) == std::mem::discriminant(earlier),
        };
        is_alike && self.prefix().is_none_or(|prefix| earlier.prefix() == Some(prefix))
    }

    fn prefix(&self) -> Option<&str> {
        match self {
            Self::Repair { prefix, .. } | Self::Renew { prefix, .. } => prefix.as_deref(),
            Self::Move { prefix, .. } | Self::Erase { prefix } => Some(prefix),
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.task {
            Task::Repair { .. } => "repair of",
            Task::Renew { .. } => "renewal of",
            Task::Move { .. } => "move of",
            Task::Erase { .. } => "erasure in",
        };
        write!(f, "{what} {}", self.task.prefix().unwrap_or("all buckets"))?;
        if !self.unreached.is_empty() {
            write!(f, ", waiting for {}", self.unreached.join(", "))?;
        }
        Ok(())
    }
}

/// Attempts a job until it is done, and tells `first` how the first attempt went.
pub async fn work(
    vault: Vault,
    journal: Arc<Journal>,
    mut job: Job,
    first: oneshot::Sender<Result<Outcome>>,
) {
    let (mut first, mut pause) = (Some(first), FIRST_PAUSE);
    // How long the links get to stock up beyond what was last refused.
    let mut stocking = FIRST_PAUSE;
    loop {
        let mut outcome = job.attempt(&vault, &journal).await;
        let lacks_key = outcome.as_ref().map_or_else(is_want_of_key, Outcome::lacks_key);
        if outcome.as_ref().is_ok_and(Outcome::has_mended) {
            stocking = FIRST_PAUSE;
        }
        let is_over = match &outcome {
            // A repair starts over each time, so one that hours of key took no further never ends.
            Ok(outcome) if stocking == LONGEST_PAUSE => outcome.unreached.is_empty(),
            Ok(outcome) => outcome.is_final(),
            Err(error) => {
                tracing::warn!(%job, "a job failed: {error:#}");
                matches!(error.downcast_ref(), Some(vault::Error::Invalid(_)))
            }
        };
        if is_over {
            outcome = journal.remove(job.id).and(outcome);
        } else {
            outcome = outcome.map_err(|error| error.context("not done; the gateway keeps trying"));
        }
        if let Some(first) = first.take() {
            _ = first.send(outcome);
        }
        if is_over {
            return;
        }
        if !lacks_key {
            back_off(&mut pause).await;
            while !job.unreached.is_empty() && absent(&vault).await == job.unreached {
                sleep(FIRST_PAUSE).await;
            }
        } else if timeout(LONGEST_PAUSE, await_key(&vault)).await.is_ok() {
            back_off(&mut stocking).await;
        }
    }
}

async fn back_off(pause: &mut Duration) {
    sleep(*pause).await;
    *pause = LONGEST_PAUSE.min(2 * *pause);
}

/// Returns once one of the links that lack pad has it: the job may not need the others.
async fn await_key(vault: &Vault) {
    let lacking = vault.lacking_key().await;
    while !lacking.is_empty() && vault.lacking_key().await.is_superset(&lacking) {
        sleep(FIRST_PAUSE).await;
    }
}

/// The names of the stores that do not answer, sorted.
async fn absent(vault: &Vault) -> Vec<String> {
    let probes: Vec<_> = vault.stores().map(|store| vault.probe(store.id)).collect();
    let answers = join_all(probes).await;
    let absent = vault.stores().zip(answers).filter(|(_, answer)| answer.is_err());
    absent.map(|(store, _)| store.name.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

impl Job {
    pub fn new(id: u64, task: Task, since_unix_s: u64) -> Self {
        Self { id, task, since_unix_s, rewritten: BTreeMap::new(), unreached: Vec::new() }
    }

    /// Of the jobs in a bucket that has been deleted meanwhile, only an erasure goes on.
    async fn attempt(&mut self, vault: &Vault, journal: &Journal) -> Result<Outcome> {
        let mut shelves = [vault.shelves().await?, vec![vault.catalog()]].concat();
        shelves.retain(|shelf| self.task.prefix().is_none_or(|prefix| shelf.prefix() == prefix));
        // New shares go to all n stores, so without one there is nothing to begin with.
        if matches!(self.task, Task::Renew { .. } | Task::Move { .. }) {
            self.unreached = absent(vault).await;
            journal.update(self)?;
            if !self.unreached.is_empty() {
                return Ok(Outcome { unreached: self.unreached.clone(), ..Outcome::default() });
            }
        }
        match (self.task.clone(), &shelves[..]) {
            (Task::Erase { prefix }, []) => self.clear(vault, &prefix, journal).await,
            (_, []) => Ok(Outcome::default()),
            (Task::Repair { prefix, scrub }, [shelf, ..]) => {
                let scope =
                    Scope { bucket: prefix.and(shelf.bucket.clone()), scrub, ..Scope::default() };
                let report = audit::run(vault, journal, &scope, true).await?;
                self.unreached = report.unreachable.keys().cloned().collect();
                journal.update(self)?;
                Ok(Outcome { files: 0, unreached: self.unreached.clone(), report: Some(report) })
            }
            (Task::Renew { prefix, origin }, _) => {
                let outcome = self.renew(&shelves, origin, journal).await?;
                if prefix.is_none() && outcome.unreached.is_empty() {
                    journal.note_renewal()?;
                }
                Ok(outcome)
            }
            (Task::Move { policy, .. }, [shelf, ..]) => self.move_to(policy, shelf, journal).await,
            (Task::Erase { .. }, _) => self.purge(&shelves, journal).await,
        }
    }

    /// One file that cannot be renewed does not keep the others' old shares on the stores.
    async fn renew(
        &mut self,
        shelves: &[Shelf],
        origin: Origin,
        journal: &Journal,
    ) -> Result<Outcome> {
        let (mut files, mut whole, mut failure) = (0, Vec::new(), None);
        for shelf in shelves {
            let is_done = self.rewritten.contains_key(&shelf.prefix());
            match if is_done { Ok(0) } else { shelf.renew(origin).await } {
                Ok(count) => {
                    files += count;
                    whole.push(shelf.clone());
                }
                Err(error) => {
                    failure.get_or_insert(error);
                    _ = async { shelf.sweep(&shelf.rewrite().await?).await }.await;
                }
            }
        }
        let purged = self.purge(&whole, journal).await?;
        failure.map_or(Ok(Outcome { files: files + purged.files, ..purged }), |error| {
            Err(error.into())
        })
    }

    async fn move_to(
        &mut self,
        policy: Policy,
        shelf: &Shelf,
        journal: &Journal,
    ) -> Result<Outcome> {
        shelf.begin_move(policy).await?;
        let mut files = 0;
        for _ in 0..MOVE_PASSES {
            // The last rewrite holds only if this pass replaces nothing, which a crash would hide.
            let rewritten = std::mem::take(&mut self.rewritten);
            journal.update(self)?;
            let count = shelf.resplit(policy).await?;
            let is_settled = count == 0 && !rewritten.is_empty();
            if is_settled {
                self.rewritten = rewritten;
            }
            files += count;
            let purged = self.purge(std::slice::from_ref(shelf), journal).await?;
            if is_settled && purged.unreached.is_empty() {
                shelf.end_move(policy).await?;
            }
            if is_settled {
                return Ok(Outcome { files, ..purged });
            }
        }
        bail!("uploads that began before the move are still arriving")
    }

    async fn clear(&mut self, vault: &Vault, prefix: &str, journal: &Journal) -> Result<Outcome> {
        let is_cleared = vault.clear_deleted(prefix).await?;
        self.unreached = if is_cleared { Vec::new() } else { absent(vault).await };
        journal.update(self)?;
        ensure!(is_cleared || !self.unreached.is_empty(), "the bucket is gone, but not its files");
        Ok(Outcome { unreached: self.unreached.clone(), ..Outcome::default() })
    }

    /// Rewrites the indexes, side by side since that is mostly waiting, and sweeps the stores.
    async fn purge(&mut self, shelves: &[Shelf], journal: &Journal) -> Result<Outcome> {
        let due: Vec<_> =
            shelves.iter().filter(|s| !self.rewritten.contains_key(&s.prefix())).collect();
        let rewrites =
            join_all(due.iter().map(|shelf| self.rewrite(shelf)).collect::<Vec<_>>()).await;
        let (mut files, mut failure) = (0, None);
        for (shelf, rewritten) in due.into_iter().zip(rewrites) {
            match rewritten {
                Ok((rewritten, renewed)) => {
                    self.rewritten.insert(shelf.prefix(), rewritten);
                    files += renewed;
                }
                Err(error) => failure = Some(error),
            }
        }
        journal.update(self)?;
        let mut unreached = BTreeSet::new();
        for shelf in shelves {
            if let Some(rewritten) = self.rewritten.get(&shelf.prefix()) {
                unreached.extend(shelf.sweep(rewritten).await?);
            }
        }
        self.unreached = unreached.into_iter().collect();
        journal.update(self)?;
        let outcome = Outcome { files, unreached: self.unreached.clone(), report: None };
        failure.map_or(Ok(outcome), |error| Err(error.into()))
    }

    /// Also returns the number of files that a renewal could find only afterwards.
    async fn rewrite(&self, shelf: &Shelf) -> vault::Result<(Rewritten, u64)> {
        let rewritten = shelf.rewrite().await?;
        let Task::Renew { origin, .. } = self.task else { return Ok((rewritten, 0)) };
        match shelf.renew_completions(origin).await? {
            0 => Ok((rewritten, 0)),
            files => Ok((shelf.rewrite().await?, files)),
        }
    }
}
