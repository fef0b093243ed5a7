//! What a vault is opened with.

use std::collections::HashSet;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use archistar_assurance::{Level, Randomness};
use archistar_backend::Backend;
use archistar_shares::Scheme;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// All that a gateway needs to find everything again.
#[derive(Clone)]
pub struct Config {
    /// The same stores in the same order at every gateway. A bucket's index lies on the first n.
    pub stores: Vec<Store>,
    /// A random secret, the same at every gateway and for good. It turns bucket names into opaque
    /// prefixes and signs commit marks. No data is encrypted with it.
    pub namespace_key: [u8; 32],
    /// The policy of new buckets, and of the catalogue of buckets and users.
    pub default_policy: Policy,
    /// Buckets that exist without being created.
    pub buckets: Vec<DeclaredBucket>,
    /// The source of coefficients and keys.
    pub randomness: Randomness,
    /// Deadlines and sizes.
    pub tuning: Tuning,
}

/// One store, and a way to reach it at each level.
#[derive(Clone)]
pub struct Store {
    /// What the index calls it. It must never change.
    pub id: u16,
    /// What messages call it.
    pub name: String,
    /// Carries listings, deletions, commit marks and the shares of computational buckets.
    pub computational: Arc<dyn Backend>,
    /// Carries the shares of `its` buckets.
    pub its: Option<Arc<dyn Backend>>,
}

/// How a bucket's objects and index are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// The sharing.
    pub scheme: Scheme,
    /// The fewest stores on which a write must be durable, from k to n.
    pub write_quorum: u8,
    /// The level of the links that carry the shares.
    pub level: Level,
}

impl Policy {
    /// The scheme at its own level, with a quorum of k or a majority, whichever is more.
    pub fn new(scheme: Scheme) -> Self {
        let write_quorum = scheme.k().max(scheme.n() / 2 + 1) as u8;
        Self { scheme, write_quorum, level: scheme.mode().level() }
    }

    pub(crate) fn check<'a>(
        &self,
        mut stores: impl ExactSizeIterator<Item = &'a Store>,
    ) -> Result<(), String> {
        let (k, n, quorum) = (self.scheme.k(), self.scheme.n(), self.write_quorum);
        if n > stores.len() {
            return Err(format!("{n} shares need {n} stores, but there are {}", stores.len()));
        }
        if !(k..=n).contains(&quorum.into()) {
            return Err(format!("a write quorum of {quorum} is not between k = {k} and n = {n}"));
        }
        if self.level > self.scheme.mode().level() {
            return Err("only Shamir sharing can have the level its".into());
        }
        match stores.find(|store| self.level == Level::Its && store.its.is_none()) {
            Some(store) => Err(format!("store {} has no its endpoint; add one", store.name)),
            None => Ok(()),
        }
    }
}

/// The policies under which a folder's index may lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Policies {
    /// That of new files.
    pub current: Policy,
    /// While the bucket moves, the one that it is about to have, or had.
    pub other: Option<Policy>,
    /// Later settings have greater ones.
    pub tick: u64,
}

impl Policies {
    pub fn only(policy: Policy) -> Self {
        Self { current: policy, other: None, tick: 0 }
    }

    pub fn both(self) -> [Policy; 2] {
        [self.current, self.other.unwrap_or(self.current)]
    }

    /// The least of some property.
    pub fn least<T: Ord>(self, of: impl Fn(Policy) -> T) -> T {
        let [one, other] = self.both().map(of);
        one.min(other)
    }

    /// The greatest of some property.
    pub fn greatest<T: Ord>(self, of: impl Fn(Policy) -> T) -> T {
        let [one, other] = self.both().map(of);
        one.max(other)
    }

    /// The current one, with the level that holds for the bucket as a whole.
    pub fn shown(self) -> Policy {
        Policy { level: self.least(|policy| policy.level), ..self.current }
    }
}

/// A bucket that every gateway's configuration names.
#[derive(Clone, Debug)]
pub struct DeclaredBucket {
    /// Its name.
    pub name: String,
    /// The user whom it belongs to.
    pub owner: String,
    /// How it is kept.
    pub policy: Policy,
}

/// Deadlines and sizes. All durations but `upload_expiry` are measured on the monotonic clock.
#[derive(Clone, Debug)]
pub struct Tuning {
    /// The age up to which a view of an index is used without asking the stores.
    pub freshness: Duration,
    /// How long the other stores are waited for once a quorum has answered.
    pub patience: Duration,
    /// How long a read waits for a share before it asks another store too.
    pub hedge_after: Duration,
    /// How long a request may make no progress. Padded links get three times as long.
    pub timeout: Duration,
    /// How long replaced data stays for those who are still reading it. A write gives up
    /// unless it can start within half of this after its checks, so it must be the same at every
    /// gateway.
    pub release_after: Duration,
    /// How long a file must stay unreferenced to be collected. Writers give up after half of it,
    /// so it must be the same at every gateway.
    pub garbage_grace: Duration,
    /// The age of its last part at which a multipart upload is aborted.
    pub upload_expiry: Duration,
    /// How fast healing, scrubs, renewals and moves may transfer shares, for each store.
    pub maintenance_bytes_per_s: NonZeroU64,
    /// The memory for index segments.
    pub cache_bytes: u64,
    /// The time of day.
    pub wall_clock: fn() -> SystemTime,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            freshness: Duration::from_secs(1),
            patience: Duration::from_secs(1),
            hedge_after: Duration::from_millis(150),
            timeout: Duration::from_secs(10),
            release_after: Duration::from_secs(60),
            garbage_grace: Duration::from_hours(6),
            upload_expiry: Duration::from_hours(7 * 24),
            maintenance_bytes_per_s: const { NonZeroU64::new(100 << 20).unwrap() },
            cache_bytes: 48 << 20,
            wall_clock: SystemTime::now,
        }
    }
}

impl Config {
    pub(crate) fn check(&self) -> Result<()> {
        let invalid = |what: &str, why: &str| Err(Error::Invalid(format!("{what}: {why}")));
        let mut ids = HashSet::new();
        if let Some(store) = self.stores.iter().find(|store| !ids.insert(store.id)) {
            return invalid(&format!("store {}", store.name), "another store has the same id");
        }
        if let Err(why) = self.default_policy.check(self.stores.iter()) {
            return invalid("the default policy", &why);
        }
        for bucket in &self.buckets {
            if let Err(why) = bucket.policy.check(self.stores.iter()) {
                return invalid(&format!("bucket {}", bucket.name), &why);
            }
        }
        self.randomness.open().map(drop).map_err(|error| Error::Invalid(error.to_string()))
    }
}
