//! The keys and values in an index, as a gateway meets them.

#[path = "../../../proxy/vault/tests/vault/memory.rs"]
#[allow(dead_code, reason = "the vault's tests use the rest")]
mod memory;

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use archistar_shares::{combine, split};
use archistar_vault::{Attributes, Bucket, Config, Mode, Policy, Result, Scheme, Staged, Store};
use archistar_vault::{Tuning, Vault};
use bytes::Bytes;
use futures::{TryStreamExt, stream};

use self::memory::MemoryStore;
use crate::support::{join, pieces, seeded, without_waiting};

/// With one store, a head's share is quickly made again around any content.
fn scheme() -> Scheme {
    Scheme::new(Mode::Replication, 1, 1).unwrap()
}

fn open(store: &Arc<MemoryStore>) -> Vault {
    let wall_clock = || SystemTime::UNIX_EPOCH + Duration::from_secs(1);
    let config = Config {
        stores: vec![Store { id: 0, name: "dc".into(), computational: store.clone(), its: None }],
        namespace_key: [7; 32],
        default_policy: Policy::new(scheme()),
        buckets: Vec::new(),
        randomness: Default::default(),
        tuning: Tuning { wall_clock, ..Tuning::default() },
    };
    Vault::open(config).unwrap()
}

fn is_head(name: &str) -> bool {
    name.ends_with(".d") || name.ends_with(".m")
}

async fn stage(bucket: &Bucket) -> Result<Staged> {
    bucket.stage_part(4, stream::iter([io::Result::Ok(Bytes::from("data"))])).await
}

/// A store's files, each as its name and its content. Heads are shared here.
pub fn index_entry(input: &[u8]) -> Option<()> {
    let store = Arc::new(MemoryStore::default());
    for &[name, content] in pieces(input).as_chunks().0 {
        let name = str::from_utf8(name).ok()?;
        let file = match is_head(name) {
            true => split(scheme(), content, &mut seeded(1)).unwrap().1.remove(0),
            false => content.to_vec(),
        };
        store.files().insert(name.into(), file.into());
    }
    without_waiting(async {
        let vault = open(&store);
        let mut outcome = vault.users().await.map(drop);
        let buckets = vault.buckets().await.ok()?;
        for bucket in &buckets {
            outcome = outcome.and(read_all(bucket).await).and(overwrite(bucket).await);
        }
        outcome.and(vault.survey().await).ok().filter(|()| !buckets.is_empty())
    })
}

async fn read_all(bucket: &Bucket) -> Result<()> {
    let mut scan = bucket.scan("").await?;
    while let Some(versions) = scan.next_versions().await? {
        for object in versions {
            let body: Vec<_> = bucket.read(&object, 0..object.size).await?.try_collect().await?;
            assert_eq!(body.concat().len() as u64, object.size);
        }
    }
    Ok(())
}

async fn overwrite(bucket: &Bucket) -> Result<()> {
    let staged = stage(bucket).await?;
    bucket.lock("k").await?.put(staged, Attributes::new(), false).await?;
    for upload in bucket.uploads("").await? {
        let (parts, lock) = (bucket.parts(&upload).await?, bucket.lock(&upload.key).await?);
        lock.complete(&upload, parts, Attributes::new(), true).await?;
    }
    Ok(())
}

/// Writes a deleted bucket and a user (0), an object (1), an upload (2) or a completed one (3).
async fn write(vault: &Vault, story: usize) -> Result<()> {
    let attributes = || Attributes::from([("a".into(), "v".into())]);
    let bucket = vault.create_bucket("b", "owner", attributes()).await?;
    if story == 0 {
        vault.create_bucket("gone", "owner", Attributes::new()).await?;
        vault.delete_bucket("gone").await?;
        return vault.set_user("u", Some("record".into())).await;
    }
    if story == 1 {
        let staged = stage(&bucket).await?;
        let object = bucket.lock("k").await?.put(staged, attributes(), false).await?;
        return bucket.lock("k").await?.amend(&object, attributes()).await;
    }
    let upload = bucket.lock("m").await?.create_upload(attributes()).await?;
    let staged = stage(&bucket).await?;
    bucket.lock("m").await?.put_part(upload.id, 1, staged, attributes()).await?;
    if story == 2 { Ok(()) } else { overwrite(&bucket).await }
}

pub fn indexes() -> Vec<Vec<u8>> {
    let files_of = |story| {
        let store = Arc::new(MemoryStore::default());
        without_waiting(async { write(&open(&store), story).await }).unwrap();
        let files = store.files().clone();
        join(files.into_iter().flat_map(|(name, file)| {
            let content = is_head(&name).then(|| combine(&[&file], None).unwrap().data);
            [name.into_bytes(), content.unwrap_or_else(|| file.to_vec())]
        }))
    };
    (0..4).map(files_of).collect()
}
