//! What outlives a gateway's process: the last results, and the jobs that are not done.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use archistar_service::{now_unix_s, parse_json, write_private};
use archistar_version::{UnknownVersion, Versions};
use serde::{Deserialize, Serialize};

use crate::jobs::{Job, Task};
use crate::{LastAudit, PendingErasure, Report, Status, lock, random};

const FILE: &str = "custody.json";
const VERSIONS: Versions = Versions::new("the journal", 1..=1);
const MAX_JOBS: usize = 1000;

pub struct Journal {
    path: PathBuf,
    content: Mutex<Content>,
}

/// It holds no name of a bucket or an object, and no secret.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Content {
    version: u8,
    last_audit: Option<LastAudit>,
    /// By store, the shares that are known to be missing or bad.
    flawed: BTreeMap<String, u64>,
    last_renewal_unix_s: Option<u64>,
    jobs: Vec<Job>,
}

impl Journal {
    pub fn open(state: &Path) -> Result<Self> {
        let path = state.join(FILE);
        let content = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Ok(Content { version: VERSIONS.newest(), ..Content::default() })
            }
            text => text.map_err(Into::into).and_then(|text| parse_json(&text, VERSIONS)),
        };
        let advice = " (if you remove it, repeat any erasure, renewal or move that was under way)";
        let is_newer = content.as_ref().is_err_and(|error| error.is::<UnknownVersion>());
        let advice = if is_newer { "" } else { advice };
        let content = content.with_context(|| format!("{}{advice}", path.display()))?;
        Ok(Self { path, content: Mutex::new(content) })
    }

    pub fn status(&self) -> Status {
        let Content { last_audit, flawed, last_renewal_unix_s, jobs, .. } =
            lock(&self.content).clone();
        let erasures = jobs.iter().filter_map(|Job { task, since_unix_s, unreached, .. }| {
            let Task::Erase { prefix } = task else { return None };
            let (prefix, unreached) = (prefix.clone(), unreached.clone());
            Some(PendingErasure { prefix, since_unix_s: *since_unix_s, unreached })
        });
        Status {
            last_audit,
            repair_backlog: flawed,
            last_renewal_unix_s,
            pending_erasures: erasures.collect(),
            jobs: jobs.iter().map(Job::to_string).collect(),
            waiting_for_key: BTreeMap::new(),
        }
    }

    pub fn jobs(&self) -> Vec<Job> {
        lock(&self.content).jobs.clone()
    }

    pub fn add(&self, task: Task) -> Result<Job> {
        ensure!(lock(&self.content).jobs.len() < MAX_JOBS, "{MAX_JOBS} jobs are waiting already");
        let job = Job::new(random(), task, now_unix_s().cast_unsigned());
        self.change(|content| content.jobs.push(job.clone())).map(|()| job)
    }

    /// Records a job's progress, unless it has been removed.
    pub fn update(&self, job: &Job) -> Result<()> {
        self.change(|content| {
            content
                .jobs
                .iter_mut()
                .filter(|old| old.id == job.id)
                .for_each(|old| old.clone_from(job));
        })
    }

    pub fn remove(&self, id: u64) -> Result<()> {
        self.change(|content| content.jobs.retain(|job| job.id != id))
    }

    pub fn note_renewal(&self) -> Result<()> {
        self.change(|content| content.last_renewal_unix_s = Some(now_unix_s().cast_unsigned()))
    }

    pub fn note_audit(&self, report: &Report) -> Result<()> {
        let (ok, faulty) = (report.ok, report.faulty.clone());
        self.change(|content| {
            content.last_audit =
                Some(LastAudit { finished_unix_s: now_unix_s().cast_unsigned(), ok, faulty });
            content.flawed.clone_from(&report.flawed);
        })
    }

    /// Keeps the backlog current during a repair, which writes it down only at its end.
    pub fn adjust_backlog(&self, store: &str, adjust: impl FnOnce(u64) -> u64) {
        let mut content = lock(&self.content);
        let count = content.flawed.entry(store.into()).or_default();
        *count = adjust(*count);
    }

    fn change(&self, change: impl FnOnce(&mut Content)) -> Result<()> {
        let mut content = lock(&self.content);
        let mut changed = content.clone();
        change(&mut changed);
        write_private(&self.path, &serde_json::to_vec(&changed)?)?;
        *content = changed;
        Ok(())
    }
}
