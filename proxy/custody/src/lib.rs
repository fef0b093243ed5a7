//! A gateway's long work: audit, repair, renewal, moves and erasure. See `docs/custody.md`.

mod audit;
mod examine;
mod jobs;
mod journal;
mod mend;
mod outsider;
mod report;
mod sample;
mod status;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use archistar_vault::custody::{Erased, Origin, Shelf};
use archistar_vault::{self as vault, Object, Policy, Vault};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

pub use crate::audit::Scope;
pub use crate::jobs::Outcome;
use crate::jobs::{Job, Task};
use crate::journal::Journal;
pub use crate::outsider::{Attestation, attest};
pub use crate::report::{Finding, Report};
pub use crate::sample::SpotCheck;
pub use crate::status::{LastAudit, PendingErasure, Status};

/// Does a gateway's long work, which goes on until the last clone is dropped, and resumes at the
/// next start.
#[derive(Clone)]
pub struct Custodian {
    vault: Vault,
    journal: Arc<Journal>,
    workers: Arc<Mutex<HashMap<u64, AbortOnDropHandle<()>>>>,
}

/// A job that has been recorded and started. It goes on if this is dropped.
pub struct Started(oneshot::Receiver<Result<Outcome>>);

impl Started {
    /// The outcome of its first attempt.
    pub async fn outcome(self) -> Result<Outcome> {
        self.0.await.ok().context("a later command has taken this one's place")?
    }
}

impl Custodian {
    /// Reads the journal in the folder `state`, and resumes its jobs. It needs a Tokio runtime.
    pub fn open(vault: Vault, state: &Path) -> Result<Self> {
        let journal = Arc::new(Journal::open(state)?);
        let custodian = Self { vault, journal, workers: Arc::default() };
        custodian.journal.jobs().into_iter().for_each(|job| drop(custodian.start(job)));
        Ok(custodian)
    }

    /// What a console shows. It asks no store.
    pub fn status(&self) -> Status {
        let mut status =
            Status { waiting_for_key: self.vault.shortages(), ..self.journal.status() };
        for (store, owed) in self.vault.backlog() {
            *status.repair_backlog.entry(store).or_default() += owed as u64;
        }
        status
    }

    /// Checks that the stores hold all that the indexes refer to. It changes nothing.
    pub async fn audit(&self, scope: &Scope) -> Result<Report> {
        audit::run(&self.vault, &self.journal, scope, false).await
    }

    /// Audits one bucket or everything, and mends what that finds.
    pub async fn repair(&self, bucket: Option<&str>, scrub: bool) -> Result<Started> {
        self.begin(Task::Repair { prefix: self.prefix(bucket).await?, scrub })
    }

    /// Replaces every share of one bucket, or of everything, with one of a new epoch.
    pub async fn renew(&self, bucket: Option<&str>) -> Result<Started> {
        self.begin(Task::Renew { prefix: self.prefix(bucket).await?, origin: Origin::random() })
    }

    /// Moves a bucket to another policy. Its level falls only with `downgrade`.
    pub async fn move_bucket(
        &self,
        bucket: &str,
        policy: Policy,
        downgrade: bool,
    ) -> Result<Started> {
        let shelf = shelf_of(&self.vault, bucket).await?;
        let is_readable = |policy: Policy| policy.scheme.k() == 1;
        let is_weaker = policy.level < shelf.policy().level
            || (is_readable(policy) && !is_readable(shelf.policy()));
        ensure!(downgrade || !is_weaker, "that would weaken the bucket's secrecy; add --downgrade");
        shelf.check_move(policy).await?;
        self.begin(Task::Move { prefix: shelf.prefix(), policy })
    }

    /// Deletes every version and upload of a key, unless `objection` has one to a version, and
    /// starts to purge all traces of it.
    pub async fn erase(
        &self,
        bucket: &str,
        key: &str,
        objection: impl Fn(&Object) -> Option<String>,
    ) -> Result<(Erased, Started)> {
        let shelf = shelf_of(&self.vault, bucket).await?;
        // Recorded first, since no crash may leave a deletion without its purge.
        let job = self.journal.add(Task::Erase { prefix: shelf.prefix() })?;
        match shelf.erase(key, objection).await {
            Err(refusal @ vault::Error::Protected(_)) => {
                self.journal.remove(job.id)?;
                Err(refusal.into())
            }
            erased => {
                let started = self.start(job);
                Ok((erased?, started))
            }
        }
    }

    async fn prefix(&self, bucket: Option<&str>) -> Result<Option<String>> {
        let Some(bucket) = bucket else { return Ok(None) };
        Ok(Some(shelf_of(&self.vault, bucket).await?.prefix()))
    }

    fn begin(&self, task: Task) -> Result<Started> {
        for earlier in self.journal.jobs().iter().filter(|job| task.supersedes(&job.task)) {
            lock(&self.workers).remove(&earlier.id);
            self.journal.remove(earlier.id)?;
        }
        Ok(self.start(self.journal.add(task)?))
    }

    fn start(&self, job: Job) -> Started {
        let (id, (first, outcome)) = (job.id, oneshot::channel());
        let worker = tokio::spawn(jobs::work(self.vault.clone(), self.journal.clone(), job, first));
        let mut workers = lock(&self.workers);
        workers.retain(|_, worker| !worker.is_finished());
        workers.insert(id, AbortOnDropHandle::new(worker));
        Started(outcome)
    }
}

async fn shelf_of(vault: &Vault, bucket: &str) -> Result<Shelf> {
    let mut shelves = vault.shelves().await?.into_iter();
    let shelf = shelves.find(|shelf| shelf.bucket.as_deref() == Some(bucket));
    shelf.with_context(|| format!("there is no bucket {bucket:?}"))
}

fn is_want_of_key(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(vault::Error::NotEnoughKey(_)))
}

fn random() -> u64 {
    getrandom::u64().expect("the operating system has a random generator")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
