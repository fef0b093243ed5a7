//! What a console shows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The state of one gateway's custody work. It survives a restart, and holds no object's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// The last audit of all buckets that ran to its end, or that with which a repair ended.
    pub last_audit: Option<LastAudit>,
    /// By store, the shares that wait to be mended or deleted there.
    pub repair_backlog: BTreeMap<String, u64>,
    /// When the last renewal of all buckets had removed its old shares from every store.
    pub last_renewal_unix_s: Option<u64>,
    /// The erasures that are not complete.
    pub pending_erasures: Vec<PendingErasure>,
    /// The work that is under way or waits for a store, in words.
    pub jobs: Vec<String>,
    /// By store, why jobs and healing get no one-time pad on the way to it.
    pub waiting_for_key: BTreeMap<String, String>,
}

/// The verdict of an audit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastAudit {
    /// When it ended.
    pub finished_unix_s: u64,
    /// Whether it found everything in order.
    pub ok: bool,
    /// The names of the stores that lacked a share, had a bad one, or did not answer.
    pub faulty: Vec<String>,
}

/// An erasure whose name is gone from the bucket, but not yet from every store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingErasure {
    /// The bucket's opaque prefix.
    pub prefix: String,
    /// When it was asked for.
    pub since_unix_s: u64,
    /// The stores that the last attempt did not reach.
    pub unreached: Vec<String>,
}
