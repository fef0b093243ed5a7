//! The steps of audits, repairs, renewals, moves and erasures. Each may be repeated, and is safe
//! beside other gateways' work and against a crash. `docs/custody.md` puts them together.

mod inventory;
mod purge;
mod reshare;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::join_all;
use tokio::sync::{broadcast, watch};

pub use self::inventory::{File, Inventory};
pub use self::purge::Erased;
use crate::partition::Partition;
pub use crate::partition::Rewritten;
use crate::stores::Peer;
pub use crate::stores::{Noticed, Origin, Scrubbed};
use crate::vault::Buckets;
use crate::{Error, Policy, Result, Store, Tuning, Vault};

/// All that lies below one prefix: a bucket, or the catalogue of buckets and users.
#[derive(Clone)]
pub struct Shelf {
    /// The bucket's name; `None` for the catalogue.
    pub bucket: Option<String>,
    partition: Arc<Partition>,
    buckets: Arc<Buckets>,
}

/// While it lasts, no survey starts, and what reads find damaged is kept.
pub struct Watch {
    noticed: broadcast::Receiver<Noticed>,
    _audit: watch::Receiver<()>,
}

impl Watch {
    /// The latest of the bad shares that reads have found since the last call. Healing may have
    /// mended them already.
    pub fn noticed(&mut self) -> Vec<Noticed> {
        let waiting = self.noticed.len();
        (0..waiting).filter_map(|_| self.noticed.try_recv().ok()).collect()
    }
}

impl Vault {
    /// The catalogue.
    pub fn catalog(&self) -> Shelf {
        let partition = self.buckets.catalog.clone();
        Shelf { bucket: None, partition, buckets: self.buckets.clone() }
    }

    /// The buckets, by name.
    pub async fn shelves(&self) -> Result<Vec<Shelf>> {
        let shelf = |bucket: crate::Bucket| Shelf {
            bucket: Some(bucket.name),
            partition: bucket.partition,
            buckets: self.buckets.clone(),
        };
        Ok(self.buckets().await?.into_iter().map(shelf).collect())
    }

    /// The stores, as configured.
    pub fn stores(&self) -> impl Iterator<Item = &Store> {
        self.buckets.cluster.stores()
    }

    /// The deadlines and sizes, as configured.
    pub fn tuning(&self) -> &Tuning {
        &self.buckets.cluster.tuning
    }

    /// Asks a store for a sign of life, which costs no pad.
    pub async fn probe(&self, store: u16) -> Result<()> {
        let probed = self.buckets.peer(store)?.probe().await;
        probed.map_err(|error| Error::Unavailable(error.to_string()))
    }

    /// The stores whose links have too little pad for maintenance. Asking spends none, but takes
    /// as long as a link waits for key, and has it make more meanwhile.
    pub async fn lacking_key(&self) -> BTreeSet<u16> {
        let peers = &self.buckets.cluster.peers;
        let lacks = join_all(peers.iter().map(|peer| peer.lacks_key()).collect::<Vec<_>>()).await;
        peers.iter().zip(lacks).filter_map(|(peer, lacks)| lacks.then_some(peer.store.id)).collect()
    }

    /// By store, why maintenance has lately got no pad. It asks nobody.
    pub fn shortages(&self) -> BTreeMap<String, String> {
        let peers = self.buckets.cluster.peers.iter();
        peers.filter_map(|peer| Some((peer.store.name.clone(), peer.shortage()?))).collect()
    }

    /// Waits until maintenance may transfer so many more bytes of a store's.
    pub async fn pace(&self, store: u16, bytes: u64) -> Result<()> {
        self.buckets.peer(store)?.pace(bytes).await;
        Ok(())
    }

    /// To be held for the length of an audit.
    pub fn watch(&self) -> Watch {
        let _audit = self.surveyor.audits.subscribe();
        self.surveyor.audits.send_replace(());
        Watch { noticed: self.buckets.cluster.noticed.subscribe(), _audit }
    }
}

impl Buckets {
    fn peer(&self, store: u16) -> Result<&Arc<Peer>> {
        let peer = self.cluster.peers.iter().find(|peer| peer.store.id == store);
        peer.ok_or_else(|| Error::Invalid(format!("no store has the id {store}")))
    }
}

impl Shelf {
    /// The opaque folder that holds it at each store.
    pub fn prefix(&self) -> String {
        self.partition.folder.prefix.to_string()
    }

    /// How it is kept. While it moves, the level is the lower one.
    pub fn policy(&self) -> Policy {
        self.partition.folder.policies().shown()
    }
}

/// Names the store in an error of its own.
fn at(peer: &Peer) -> impl Fn(archistar_backend::Error) -> Error {
    move |error| Error::Unavailable(format!("{}: {error}", peer.store.name))
}
