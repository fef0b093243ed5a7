//! Healing after restarts, garbage collection and expiry.

use std::time::SystemTime;

use archistar_vault::{Attributes, Config, Error, Tuning, Vault};

use crate::memory::Fault;
use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_new_gateway_refills_an_emptied_store_byte_for_byte() {
    let rig = Rig::new();
    let vault = rig.gateway();
    vault.create_bucket("new", "me", Attributes::new()).await.unwrap();
    for name in ["its", "new"] {
        let bucket = vault.bucket(name).await.unwrap();
        for seed in 0..20 {
            put(&bucket, &format!("{seed}"), &data(seed, seed as usize * 1500)).await.unwrap();
        }
        let id = begin_upload(&bucket, "upload").await.unwrap();
        put_part(&bucket, "upload", id, 1, &data(0, 131_072)).await.unwrap();
    }
    pass(100).await;
    drop(vault);
    let shares = std::mem::take(&mut *rig.stores[1].files());
    let _vault = rig.gateway();
    pass(20).await;
    assert!(rig.files(1) == shares);
}

#[tokio::test(start_paused = true)]
async fn replaced_data_outlasts_its_readers_and_then_goes_everywhere() {
    let rig = Rig::new();
    let (_vault, bucket) = rig.open("bulk").await;
    let old = put(&bucket, "key", &data(1, 50_000)).await.unwrap();
    put(&bucket, "key", &data(2, 50_000)).await.unwrap();
    delete(&bucket, "key").await.unwrap();
    rig.set_fault(2, Fault::Down);
    pass(50).await;
    assert!(read(&bucket, &old, 0..50_000).await == Ok(data(1, 50_000)));
    pass(20).await;
    assert_eq!(rig.count("/d/"), [0, 0, 2]);
    rig.set_fault(2, Fault::None);
    pass(1).await;
    assert_eq!(rig.count("/d/"), [0; 3]);
}

#[tokio::test(start_paused = true)]
async fn collection_spares_a_slow_writer_whatever_the_clocks_say() {
    let rig = Rig::new();
    let collector = rig.gateway_with_clock(|| SystemTime::now() + 100_000 * HOUR);
    let (_vault, bucket) = rig.open("bulk").await;
    let slow = stage(&bucket, &data(1, 50_000)).await.unwrap();
    let too_slow = stage(&bucket, &data(2, 50_000)).await.unwrap();
    for _ in 0..5 {
        collector.survey().await.unwrap();
        pass(2000).await;
    }
    bucket.lock("slow").await.unwrap().put(slow, Attributes::new(), false).await.unwrap();
    pass(2000).await;
    let late = bucket.lock("late").await.unwrap().put(too_slow, Attributes::new(), false).await;
    assert!(matches!(late, Err(Error::Unavailable(_))));
    assert_eq!(rig.count("/d/"), [2; 3]);
    pass(13 * 3600).await;
    assert_eq!(rig.count("/d/"), [1; 3]);
    expect(&bucket, "slow", &data(1, 50_000)).await;
}

#[tokio::test(start_paused = true)]
async fn nothing_is_collected_while_the_index_is_in_doubt() {
    let rig = Rig::new();
    let (vault, bucket) = rig.open("bulk").await;
    put(&bucket, "key", &data(1, 50_000)).await.unwrap();
    pass(1).await;
    drop(vault);
    (0..2).for_each(|store| rig.stores[store].files().retain(|name, _| !name.contains("/i/")));
    let _vault = rig.gateway();
    pass(48 * 3600).await;
    assert_eq!((rig.count("/d/"), rig.count("/i/")), (vec![1; 3], vec![0, 0, 2]));
}

#[tokio::test(start_paused = true)]
async fn an_abandoned_upload_expires_but_a_busy_one_does_not() {
    let rig = Rig::new();
    let tuning = Tuning { wall_clock: || SystemTime::now() + 200 * HOUR, ..Tuning::default() };
    let _a_week_on = Vault::open(Config { tuning, ..rig.config() }).unwrap();
    let (_vault, bucket) = rig.open("bulk").await;
    let abandoned = begin_upload(&bucket, "abandoned").await.unwrap();
    put_part(&bucket, "abandoned", abandoned, 1, &data(0, 10)).await.unwrap();
    let busy = begin_upload(&bucket, "busy").await.unwrap();
    for _ in 0..5 {
        put_part(&bucket, "busy", busy, 1, &data(0, 10)).await.unwrap();
        pass(5 * 3600).await;
    }
    assert_eq!(bucket.upload("abandoned", abandoned).await.err(), Some(Error::NoSuchUpload));
    complete(&bucket, "busy", busy).await.unwrap();
    assert_eq!(rig.count("/d/"), [1; 3]);
}

#[tokio::test(start_paused = true)]
async fn deletions_are_forgotten_and_a_rollback_does_not_undo_them() {
    let rig = Rig::new();
    let (_vault, bucket) = rig.open("bulk").await;
    let key = |i: u64| format!("{i:0500}");
    for i in 0..50 {
        put(&bucket, &key(i), &data(i, 10)).await.unwrap();
    }
    let earlier = [rig.files(0), rig.files(1)];
    for i in 1..50 {
        delete(&bucket, &key(i)).await.unwrap();
    }
    pass(13 * 3600).await;
    let bytes: usize = rig.files(0).values().map(|file| file.len()).sum();
    assert!(bytes < 2000, "{bytes}");
    earlier.into_iter().zip(&rig.stores).for_each(|(files, store)| store.files().extend(files));
    assert_eq!(keys(&rig.open("bulk").await.1, "").await.unwrap(), [key(0)]);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_bucket_is_cleared_unless_a_late_write_reached_it() {
    let rig = Rig::new();
    let (a, b) = (rig.gateway(), rig.gateway());
    let bucket = a.create_bucket("emptied", "me", Attributes::new()).await.unwrap();
    let id = begin_upload(&bucket, "key").await.unwrap();
    put_part(&bucket, "key", id, 1, &data(0, 10)).await.unwrap();
    a.delete_bucket("emptied").await.unwrap();
    pass(70).await;
    assert!(rig.files(0).keys().all(|name| name.starts_with("00000000")));

    a.create_bucket("raced", "me", Attributes::new()).await.unwrap();
    let late = b.bucket("raced").await.unwrap();
    a.delete_bucket("raced").await.unwrap();
    put(&late, "key", &data(0, 50_000)).await.unwrap();
    pass(24 * 3600).await;
    assert_eq!(rig.count("/d/"), [1; 3]);
}

#[tokio::test(start_paused = true)]
async fn in_a_large_index_a_small_write_reads_nothing_and_collection_frees_what_it_replaced() {
    let rig = Rig::new();
    let tuning = Tuning { cache_bytes: 0, ..Tuning::default() };
    let vault = Vault::open(Config { tuning, ..rig.config() }).unwrap();
    let bucket = vault.bucket("its").await.unwrap();
    let key = |i: u64| format!("{i:01000}");
    put(&bucket, &key(0), &data(0, 20_000)).await.unwrap();
    for i in 1..8 {
        put(&bucket, &key(i), &data(i, 10)).await.unwrap();
    }
    pass(1).await;
    let (files, received) = (rig.count("/d/")[0], total(&rig.padded, |t| t.received_bytes));
    put(&bucket, &key(0), &data(9, 10)).await.unwrap();
    assert_eq!(total(&rig.padded, |t| t.received_bytes), received);
    pass(13 * 3600).await;
    assert_eq!(rig.count("/d/"), [files - 1; 3]);
    expect(&bucket, &key(0), &data(9, 10)).await;
}
