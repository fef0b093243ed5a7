//! Stores, gateways on them, and shorthand for using both.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use archistar_vault::{Attributes, Bucket, Config, DeclaredBucket, Mode, Object, Policy, Result};
use archistar_vault::{Scheme, Staged, Store, Tuning, UploadId, Vault, VersionId};
use bytes::Bytes;
use futures::{Stream, TryStreamExt, stream};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::memory::{Fault, Files, MemoryStore, Traffic};

pub const HOUR: Duration = Duration::from_secs(3600);

pub struct Rig {
    pub stores: Vec<Arc<MemoryStore>>,
    pub padded: Vec<Arc<MemoryStore>>,
    k: usize,
    n: usize,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(2, 3, 3)
    }

    pub fn with(k: usize, n: usize, stores: usize) -> Self {
        let stores: Vec<Arc<MemoryStore>> = (0..stores).map(|_| Arc::default()).collect();
        let padded = stores.iter().map(|store| Arc::new(store.other_port())).collect();
        Self { stores, padded, k, n }
    }

    pub fn config(&self) -> Config {
        let policy = |mode| Policy::new(Scheme::new(mode, self.k, self.n).unwrap());
        let declare = |name: &str, mode| DeclaredBucket {
            name: name.into(),
            owner: "radiology".into(),
            policy: policy(mode),
        };
        let store = |id: usize| Store {
            id: id as u16,
            name: format!("dc-{id}"),
            computational: self.stores[id].clone(),
            its: Some(self.padded[id].clone()),
        };
        Config {
            stores: (0..self.stores.len()).map(store).collect(),
            namespace_key: [7; 32],
            default_policy: policy(Mode::RobustKrawczyk),
            buckets: vec![
                declare("its", Mode::RobustShamir),
                declare("bulk", Mode::RobustKrawczyk),
            ],
            randomness: Default::default(),
            tuning: Tuning::default(),
        }
    }

    pub fn gateway(&self) -> Vault {
        self.gateway_with_clock(SystemTime::now)
    }

    pub fn gateway_with_clock(&self, wall_clock: fn() -> SystemTime) -> Vault {
        let tuning = Tuning { wall_clock, ..Tuning::default() };
        Vault::open(Config { tuning, ..self.config() }).unwrap()
    }

    /// A new gateway, which must be kept, and one of its buckets.
    pub async fn open(&self, bucket: &str) -> (Vault, Bucket) {
        let vault = self.gateway();
        let bucket = vault.bucket(bucket).await.unwrap();
        (vault, bucket)
    }

    pub fn set_fault(&self, store: usize, fault: Fault) {
        self.stores[store].set_fault(fault);
    }

    pub fn files(&self, store: usize) -> Files {
        self.stores[store].files().clone()
    }

    /// How many files whose names contain `part` each store has.
    pub fn count(&self, part: &str) -> Vec<usize> {
        let count = |files: &Files| files.keys().filter(|name| name.contains(part)).count();
        self.stores.iter().map(|store| count(&store.files())).collect()
    }

    /// Flips a bit in the middle of each file whose name contains `part`.
    pub fn rot(&self, store: usize, part: &str) {
        let mut files = self.stores[store].files();
        for (_, file) in files.iter_mut().filter(|(name, _)| name.contains(part)) {
            flip(file, file.len() / 2);
        }
    }
}

pub fn flip(file: &mut Bytes, position: usize) {
    let mut bytes = file.to_vec();
    if let Some(byte) = bytes.get_mut(position) {
        *byte ^= 4;
    }
    *file = bytes.into();
}

pub fn total(ports: &[Arc<MemoryStore>], of: impl Fn(Traffic) -> u64) -> u64 {
    ports.iter().map(|port| of(*port.traffic())).sum()
}

pub fn data(seed: u64, bytes: usize) -> Bytes {
    let mut data = vec![0; bytes];
    StdRng::seed_from_u64(seed).fill_bytes(&mut data);
    data.into()
}

pub fn body(data: &Bytes) -> impl Stream<Item = std::io::Result<Bytes>> + Send + use<> {
    let chunks: Vec<_> = data.chunks(70_001).map(|chunk| Ok(data.slice_ref(chunk))).collect();
    stream::iter(chunks)
}

pub fn attributes(pairs: &[(&str, &'static str)]) -> Attributes {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

pub async fn pass(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

pub async fn stage(bucket: &Bucket, data: &Bytes) -> Result<Staged> {
    bucket.stage(data.len() as u64, body(data)).await
}

pub async fn put(bucket: &Bucket, key: &str, data: &Bytes) -> Result<Object> {
    let staged = stage(bucket, data).await?;
    bucket.lock_to_overwrite(key).await?.put(staged, Attributes::new(), false).await
}

pub async fn put_version(bucket: &Bucket, key: &str, data: &Bytes) -> Result<Object> {
    let staged = stage(bucket, data).await?;
    bucket.lock_to_overwrite(key).await?.put(staged, Attributes::new(), true).await
}

pub async fn put_part(
    bucket: &Bucket,
    key: &str,
    id: UploadId,
    number: u16,
    data: &Bytes,
) -> Result<()> {
    let staged = bucket.stage_part(data.len() as u64, body(data)).await?;
    let lock = bucket.lock_to_overwrite(key).await?;
    lock.put_part(id, number, staged, Attributes::new()).await.map(drop)
}

pub async fn begin_upload(bucket: &Bucket, key: &str) -> Result<UploadId> {
    Ok(bucket.lock(key).await?.create_upload(Attributes::new()).await?.id)
}

/// Completes an upload with all its parts.
pub async fn complete(bucket: &Bucket, key: &str, id: UploadId) -> Result<Object> {
    let lock = bucket.lock(key).await?;
    let upload = lock.upload(id).await?;
    let parts = lock.parts(&upload).await?;
    lock.complete(&upload, parts, Attributes::new(), false).await
}

pub async fn delete(bucket: &Bucket, key: &str) -> Result<()> {
    bucket.lock(key).await?.remove(VersionId::NULL).await
}

pub async fn read(bucket: &Bucket, object: &Object, range: Range<u64>) -> Result<Bytes> {
    let stripes: Vec<_> = bucket.read(object, range).await?.try_collect().await?;
    Ok(stripes.concat().into())
}

pub async fn get(bucket: &Bucket, key: &str) -> Result<Option<Bytes>> {
    let Some(object) = bucket.object(key, None).await? else { return Ok(None) };
    read(bucket, &object, 0..object.size).await.map(Some)
}

/// Asserts without printing megabytes.
pub async fn expect(bucket: &Bucket, key: &str, data: &Bytes) {
    assert!(get(bucket, key).await.unwrap().as_ref() == Some(data), "{key} is wrong or missing");
}

pub async fn keys(bucket: &Bucket, prefix: &str) -> Result<Vec<String>> {
    let (mut scan, mut keys) = (bucket.scan(prefix).await?, Vec::new());
    while let Some(object) = scan.next_latest().await? {
        keys.push(object.key);
    }
    Ok(keys)
}
