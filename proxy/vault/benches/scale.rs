//! What start-up, a listing page and a look-up cost as a bucket grows, on stores in memory.
//!
//! `cargo bench -p archistar-vault [-- OBJECTS]`

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/vault/memory.rs"]
mod memory;

use std::sync::Arc;
use std::time::{Duration, Instant};

use archistar_vault::{Bucket, Config, DeclaredBucket, Mode, Policy, Result, Scheme, Store, Vault};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use crate::memory::MemoryStore;

const WRITERS: usize = 64;
const PAGE: usize = 1000;

fn open(stores: &[Arc<MemoryStore>]) -> Result<Vault> {
    let policy = Policy::new(Scheme::new(Mode::RobustKrawczyk, 2, 3)?);
    let store = |(id, store): (u16, &Arc<MemoryStore>)| Store {
        id,
        name: format!("dc-{id}"),
        computational: store.clone(),
        its: None,
    };
    Vault::open(Config {
        stores: (0..).zip(stores).map(store).collect(),
        namespace_key: [0; 32],
        default_policy: policy,
        buckets: vec![DeclaredBucket { name: "bench".into(), owner: "bench".into(), policy }],
        randomness: Default::default(),
        tuning: Default::default(),
    })
}

/// Scattered keys are the worst case: every run spans the whole range.
fn key(number: u64) -> String {
    format!("studies/{:016x}.dcm", number.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

async fn put(bucket: &Bucket, number: u64) -> Result<()> {
    let data = bucket.stage(16, stream::iter([Ok(Bytes::from_static(&[0; 16]))])).await?;
    let attributes = [("h".into(), Bytes::from_static(&[0; 48]))].into();
    bucket.lock_to_overwrite(&key(number)).await?.put(data, attributes, false).await.map(drop)
}

async fn list_page(bucket: &Bucket) -> Result<()> {
    let mut scan = bucket.scan("studies/").await?;
    for _ in 0..PAGE {
        scan.next_latest().await?;
    }
    Ok(())
}

/// The median of several runs.
async fn time(mut work: impl AsyncFnMut() -> Result<()>) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..21 {
        let began = Instant::now();
        work().await?;
        times.push(began.elapsed());
    }
    times.sort_unstable();
    Ok(times[times.len() / 2])
}

async fn measure(objects: u64) -> Result<()> {
    let stores: [Arc<MemoryStore>; 3] = Default::default();
    let vault = open(&stores)?;
    let bucket = vault.bucket("bench").await?;
    let began = Instant::now();
    let puts = stream::iter(0..objects).map(|number| put(&bucket, number));
    puts.buffer_unordered(WRITERS).try_collect::<()>().await?;
    let rate = objects as f64 / began.elapsed().as_secs_f64();
    tokio::time::sleep(Duration::from_secs(5)).await;

    let received = || stores.iter().map(|store| store.traffic().received_bytes).sum::<u64>();
    let start_up = time(async || open(&stores)?.bucket("bench").await?.scan("").await.map(drop));
    let start_up = start_up.await?;
    let before = received();
    let first_page = time(async || list_page(&open(&stores)?.bucket("bench").await?).await).await?;
    let fetched_kb = (received() - before) / 21_000;
    let page = time(async || list_page(&bucket).await).await?;
    let head = time(async || bucket.object(&key(objects / 2), None).await.map(drop)).await?;
    println!(
        "{objects:>9} {rate:>8.0} {start_up:>10.1?} {first_page:>12.1?} {fetched_kb:>10} \
         {page:>10.1?} {head:>9.1?}"
    );
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let largest = std::env::args().find_map(|argument| argument.parse().ok());
    println!("  objects   puts/s   start-up + first page fetched kB  warm page   look-up");
    measure(1000).await?;
    measure(largest.unwrap_or(1_000_000)).await
}
