//! The files of one bucket, under one opaque prefix.

use std::fmt;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use archistar_assurance::Level;
use archistar_index::{Cache, Storage};
use archistar_shares::Seal;
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::write::{Data, Dealer};
use super::{Cluster, Peer, SharedFile, lock, random_id};
use crate::config::Policies;
use crate::schema::plausible_size;
use crate::{Error, Policy, Result};

/// What stores know a bucket by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Prefix(pub [u8; 16]);

impl Prefix {
    /// Every gateway may read it, and recovery without a configuration starts from it.
    pub const CATALOG: Self = Self([0; 16]);

    pub fn blob_name(self, id: [u8; 16]) -> String {
        format!("{self}/d/{:02x}/{}", id[0], hex::encode(&id[1..]))
    }

    pub fn index_name(self, last: &str) -> String {
        format!("{self}/i/{last}")
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// What the index keeps of a data file: an object, a part or a volume.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blob {
    pub id: [u8; 16],
    #[serde(deserialize_with = "plausible_size")]
    pub bytes: u64,
    pub seal: Seal,
    level: Level,
    /// The id of the store that holds share 1 first.
    stores: Vec<u16>,
}

impl Blob {
    pub fn level(&self) -> Level {
        self.level
    }

    pub fn is_under(&self, policy: Policy) -> bool {
        (self.seal.scheme(), self.level) == (policy.scheme, policy.level)
    }
}

/// The last bytes of a data file's id, which say what wrote it. The others are random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin([u8; 6]);

impl Origin {
    /// That of an upload, or of all the files that one renewal writes.
    pub fn random() -> Self {
        let [.., a, b, c, d, e, f] = random_id().to_be_bytes();
        Self([a | 1, b, c, d, e, f])
    }

    pub(crate) fn volume(generation: u32) -> Self {
        let [a, b, c, d] = generation.to_be_bytes();
        Self([0, 0, a, b, c, d])
    }

    pub(crate) fn of(id: [u8; 16]) -> Self {
        let [.., a, b, c, d, e, f] = id;
        Self([a, b, c, d, e, f])
    }

    pub(crate) fn is_volume_before(self, generation: u32) -> bool {
        self.0 < Self::volume(generation).0
    }
}

/// Its clones follow the bucket's moves together.
#[derive(Clone)]
pub struct Folder {
    pub cluster: Arc<Cluster>,
    pub prefix: Prefix,
    policies: Arc<Mutex<Policies>>,
    /// Whether its writes give way to users.
    pub(super) is_maintenance: bool,
}

impl Folder {
    pub fn new(cluster: Arc<Cluster>, prefix: Prefix, policy: Policy) -> Self {
        let policies = Arc::new(Mutex::new(Policies::only(policy)));
        Self { cluster, prefix, policies, is_maintenance: false }
    }

    /// That of new files.
    pub fn policy(&self) -> Policy {
        self.policies().current
    }

    pub fn policies(&self) -> Policies {
        *lock(&self.policies)
    }

    /// Takes the catalogue's word, unless a later one is known.
    pub fn follow(&self, policies: Policies) -> Result<()> {
        let unfit = |why| Error::Unavailable(format!("the bucket has moved, and {why}"));
        policies
            .both()
            .iter()
            .try_for_each(|policy| policy.check(self.cluster.stores()))
            .map_err(unfit)?;
        let mut known = lock(&self.policies);
        if known.tick < policies.tick {
            *known = policies;
        }
        Ok(())
    }

    /// Refuses a policy from the catalogue that this gateway's stores cannot serve.
    pub fn check_policy(&self) -> Result<()> {
        let unfit = |why| Error::Unavailable(format!("the bucket's policy does not fit: {why}"));
        self.policy().check(self.cluster.stores()).map_err(unfit)
    }

    /// A copy whose policy stays as it is now, for the steps of one write.
    pub fn pinned(&self) -> Self {
        Self::new(self.cluster.clone(), self.prefix, self.policy())
    }

    /// A copy for replacing files that are whole: it writes to all n stores, or fails.
    pub fn for_maintenance(&self, policy: Policy) -> Self {
        let policy = Policy { write_quorum: policy.scheme.n() as u8, ..policy };
        Self { is_maintenance: true, ..Self::new(self.cluster.clone(), self.prefix, policy) }
    }

    /// The stores that may hold a part of the index.
    pub fn home(&self) -> &[Arc<Peer>] {
        &self.cluster.peers[..self.policies().greatest(|policy| policy.scheme.n())]
    }

    pub fn blob_name(&self, id: [u8; 16]) -> String {
        self.prefix.blob_name(id)
    }

    /// The inverse of [`Self::blob_name`], for what follows the prefix and its slash.
    pub fn blob_id(name: &str) -> Option<[u8; 16]> {
        let (first, rest) = name.strip_prefix("d/")?.split_once('/')?;
        hex::FromHex::from_hex([first, rest].concat()).ok()
    }

    pub fn file_of(&self, blob: &Blob) -> SharedFile {
        let find = |id: &u16| self.cluster.peers.iter().find(|peer| peer.store.id == *id).cloned();
        SharedFile {
            name: self.blob_name(blob.id),
            level: blob.level,
            seal: blob.seal.clone(),
            bytes: blob.bytes,
            peers: blob.stores.iter().map(find).collect(),
        }
    }

    /// Stores new data.
    pub async fn write_blob(
        &self,
        origin: Origin,
        bytes: u64,
        body: impl Stream<Item = io::Result<Bytes>> + Send,
    ) -> Result<Blob> {
        self.pinned().deal_blob(origin, bytes, Data::of(bytes, body)).await
    }

    /// Stores a data file on the n most promising stores, starting from a random one. The folder
    /// must be pinned.
    pub(super) async fn deal_blob(
        &self,
        origin: Origin,
        bytes: u64,
        dealer: impl Dealer,
    ) -> Result<Blob> {
        self.check_policy()?;
        let mut id = (u128::from(random_id()) << 64 | u128::from(random_id())).to_be_bytes();
        id[10..].copy_from_slice(&origin.0);
        let mut peers = self.cluster.peers.clone();
        peers.rotate_left((random_id() % self.cluster.peers.len() as u64) as usize);
        peers.sort_by_cached_key(|peer| peer.rank());
        peers.truncate(self.policy().scheme.n());
        let file = self.write_data(self.blob_name(id), &peers, bytes, dealer).await?;
        let stores = peers.iter().map(|peer| peer.store.id).collect();
        Ok(Blob { id, bytes, seal: file.seal, level: file.level, stores })
    }

    /// Deletes data files that nothing refers to any more.
    pub fn discard<'a>(&self, blobs: impl IntoIterator<Item = &'a Blob>) {
        for file in blobs.into_iter().map(|blob| self.file_of(blob)) {
            file.peers.iter().flatten().for_each(|peer| peer.delete_later(file.name.clone()));
        }
    }

    /// Like [`Self::discard`], once their readers have had time to finish.
    pub fn release(&self, blobs: Vec<Blob>) {
        if !blobs.is_empty() {
            let folder = self.clone();
            self.cluster.postpone(async move { folder.discard(&blobs) });
        }
    }
}

impl Storage for Folder {
    type Volume = Blob;
    type Error = Error;

    fn cache(&self) -> &Cache {
        &self.cluster.cache
    }

    async fn read(&self, volume: &Blob, range: Range<u64>) -> Result<Bytes> {
        let stripes: Vec<_> = self.file_of(volume).read(range).try_collect().await?;
        Ok(stripes.concat().into())
    }
}
