//! The gateway's side of the custody commands.

use archistar_access_log::{Access, AccessLog};
use archistar_custody::{Custodian, Outcome, Report, Scope};
use archistar_s3::objection_to_erasure;
use archistar_vault::{Object, Policy};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    Audit(Scope),
    Start { work: Work, wait: bool },
    Status,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Repair { bucket: Option<String>, scrub: bool },
    Renew { bucket: Option<String> },
    Move { bucket: String, policy: Policy, downgrade: bool },
    Erase { bucket: String, key: String, bypass_governance: bool },
}

/// How far some work has come.
#[derive(Default, Serialize, Deserialize)]
pub struct Done {
    /// Whether nothing is left to do.
    pub done: bool,
    pub unreached: Vec<String>,
    /// The data files that were renewed or moved.
    pub files: u64,
    /// The versions and delete markers that were erased.
    pub versions: u64,
    /// The uploads that were erased.
    pub uploads: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<Report>,
}

impl Request {
    pub async fn answer(self, custodian: &Custodian, log: &AccessLog) -> anyhow::Result<Value> {
        Ok(match self {
            Self::Audit(scope) => to_value(custodian.audit(&scope).await?)?,
            Self::Start { work, wait } => to_value(work.start(custodian, log, wait).await?)?,
            Self::Status => to_value(custodian.status())?,
        })
    }
}

impl Work {
    async fn start(
        self,
        custodian: &Custodian,
        log: &AccessLog,
        wait: bool,
    ) -> anyhow::Result<Done> {
        let mut done = Done::default();
        let started = match self {
            Self::Repair { bucket, scrub } => custodian.repair(bucket.as_deref(), scrub).await?,
            Self::Renew { bucket } => custodian.renew(bucket.as_deref()).await?,
            Self::Move { bucket, policy, downgrade } => {
                custodian.move_bucket(&bucket, policy, downgrade).await?
            }
            Self::Erase { bucket, key, bypass_governance } => {
                let objection = |version: &Object| objection_to_erasure(version, bypass_governance);
                let outcome = custodian.erase(&bucket, &key, objection).await;
                let (bucket, key) = (Some(bucket), Some(key));
                let status = Some(if outcome.is_ok() { 200 } else { 409 });
                log.record(Access { bucket, key, status, ..Access::event("Erase") });
                let (erased, started) = outcome?;
                (done.versions, done.uploads) = (erased.versions, erased.uploads);
                started
            }
        };
        if !wait {
            return Ok(done);
        }
        let outcome = started.outcome().await?;
        let (is_final, Outcome { files, unreached, report }) = (outcome.is_final(), outcome);
        Ok(Done { done: is_final, unreached, files, report, ..done })
    }
}
