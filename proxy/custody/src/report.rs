//! What an audit or a repair has found.

use std::collections::{BTreeMap, BTreeSet};

use archistar_audit::Ticket;
use archistar_audit::wire::Flaw;
use archistar_vault::Error;
use serde::{Deserialize, Serialize};

use crate::SpotCheck;

const MAX_LISTED: usize = 1000;

/// The result of an audit, or the state that a repair has left.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// Whether every store answered, and holds all that was checked.
    pub ok: bool,
    /// The names of the stores that lack a share, have a bad one, or do not answer.
    pub faulty: Vec<String>,
    /// By store, the number of its files that are missing or bad.
    pub flawed: BTreeMap<String, u64>,
    /// The first thousand of those.
    pub findings: Vec<Finding>,
    /// By store, why it could not be asked.
    pub unreachable: BTreeMap<String, String>,
    /// What is wrong that no single store's finding says.
    pub problems: Vec<String>,
    /// The files that were checked, in whole or in part. Each has n shares.
    pub files: u64,
    /// The blocks that were checked.
    pub blocks: u64,
    /// The blocks that the gateway downloaded, to judge them by their tags.
    pub scrubbed_blocks: u64,
    /// For a spot check, its size.
    pub spot_check: Option<SpotCheck>,
    /// For a spot check, the least chance that it finds such damage in any one bucket.
    pub confidence: Option<f64>,
    /// The shares that storage nodes rebuilt among themselves.
    pub mended_between_nodes: u64,
    /// The shares and marks that the gateway rebuilt.
    pub mended_by_gateway: u64,
    /// What an outsider needs to repeat the audit, if it was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tickets: Vec<Ticket>,
    /// Whether something was left undone for want of one-time pad.
    #[serde(skip)]
    pub(crate) lacks_key: bool,
}

/// One store's missing or bad file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The store's name.
    pub store: String,
    /// What is wrong.
    pub flaw: Flaw,
    /// The file's name at the store.
    pub file: String,
    /// The bucket; `None` for the catalogue.
    pub bucket: Option<String>,
    /// The object; `None` for a part of the index.
    pub object: Option<String>,
}

impl Report {
    pub(crate) fn add(&mut self, finding: Finding) {
        let is_known = |old: &Finding| (&old.store, &old.file) == (&finding.store, &finding.file);
        if self.findings.len() == MAX_LISTED || !self.findings.iter().any(is_known) {
            *self.flawed.entry(finding.store.clone()).or_default() += 1;
            self.findings.extend((self.findings.len() < MAX_LISTED).then_some(finding));
        }
    }

    pub(crate) fn add_problem(&mut self, problem: String) {
        if self.problems.len() < MAX_LISTED && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Adds a problem that an error of the vault's has caused.
    pub(crate) fn add_failure(&mut self, what: &str, error: &Error) {
        self.lacks_key |= matches!(error, Error::NotEnoughKey(_));
        self.add_problem(format!("{what}: {error}"));
    }

    pub(crate) fn conclude(&mut self) {
        let faulty: BTreeSet<_> = self.flawed.keys().chain(self.unreachable.keys()).collect();
        self.faulty = faulty.into_iter().cloned().collect();
        self.ok = self.faulty.is_empty() && self.problems.is_empty();
        self.lacks_key &= !self.ok;
    }
}
