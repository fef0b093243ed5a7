//! One fault at a time, and what happens past the threshold.

use std::sync::Arc;
use std::time::Duration;

use archistar_vault::{Attributes, Error, Result, Vault};
use bytes::Bytes;
use tokio::time::Instant;

use crate::memory::{Fault, Files};
use crate::rig::*;

/// What a gateway that starts now makes of a key.
async fn get_afresh(rig: &Rig, bucket: &str, key: &str) -> Result<Option<Bytes>> {
    let vault = rig.gateway();
    get(&vault.bucket(bucket).await?, key).await
}

fn is_unavailable<T>(outcome: Result<T>) -> bool {
    matches!(outcome, Err(Error::Unavailable(_)))
}

#[tokio::test(start_paused = true)]
async fn a_stopped_store_delays_only_the_first_request_and_is_healed() {
    for name in ["its", "bulk"] {
        for fault in [Fault::Down, Fault::Hanging, Fault::Slow(Duration::from_secs(4))] {
            let rig = Rig::new();
            let (_vault, bucket) = rig.open(name).await;
            put(&bucket, "before", &data(0, 140_000)).await.unwrap();
            rig.set_fault(0, fault);
            let began = Instant::now();
            for seed in 1..10 {
                put(&bucket, "during", &data(seed, 20_000)).await.unwrap();
                expect(&bucket, "before", &data(0, 140_000)).await;
            }
            assert!(began.elapsed() < Duration::from_millis(1500), "{:?}", began.elapsed());

            rig.set_fault(0, Fault::None);
            pass(6).await;
            rig.set_fault(1, Fault::Down);
            assert!(get_afresh(&rig, name, "during").await == Ok(Some(data(9, 20_000))));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_waits_for_every_store_that_answers_in_time() {
    let rig = Rig::new();
    let (_vault, bucket) = rig.open("bulk").await;
    rig.set_fault(2, Fault::Slow(Duration::from_millis(600)));
    put(&bucket, "key", &data(0, 900_000)).await.unwrap();
    assert_eq!((rig.count("/d/"), rig.count(".d")[2] > 0), (vec![1; 3], true));
}

#[tokio::test(start_paused = true)]
async fn a_write_below_its_quorum_is_refused() {
    for fault in [Fault::Down, Fault::Hanging, Fault::Full] {
        let rig = Rig::new();
        let (_vault, bucket) = rig.open("bulk").await;
        put(&bucket, "key", &data(0, 10)).await.unwrap();
        (0..2).for_each(|store| rig.set_fault(store, fault.clone()));
        assert!(is_unavailable(put(&bucket, "key", &data(1, 10)).await));
        assert!(is_unavailable(put(&bucket, "key", &data(2, 900_000)).await));
        rig.set_fault(0, Fault::None);
        pass(60).await;
        assert_eq!(get_afresh(&rig, "bulk", "key").await, Ok(Some(data(0, 10))));
    }
}

#[tokio::test(start_paused = true)]
async fn a_higher_quorum_is_kept() {
    let rig = Rig::new();
    let mut config = rig.config();
    config.default_policy.write_quorum = 3;
    let vault = Vault::open(config).unwrap();
    let bucket = vault.create_bucket("b", "me", Attributes::new()).await.unwrap();
    rig.set_fault(1, Fault::Down);
    assert!(is_unavailable(put(&bucket, "key", &data(0, 10)).await));
}

#[tokio::test(start_paused = true)]
async fn reads_correct_for_a_lying_store_and_mend_it() {
    for (name, liar) in [("its", 0), ("its", 2), ("bulk", 0), ("bulk", 1)] {
        let rig = Rig::new();
        let (_vault, bucket) = rig.open(name).await;
        put(&bucket, "key", &data(0, 300_000)).await.unwrap();
        pass(1).await;
        let healthy = rig.files(liar);
        rig.rot(liar, "");
        assert!(get_afresh(&rig, name, "key").await == Ok(Some(data(0, 300_000))));

        // With another store slow, the reader tries the liar first.
        rig.set_fault((liar + 1) % 3, Fault::Slow(Duration::from_millis(500)));
        expect(&bucket, "key", &data(0, 300_000)).await;
        pass(10).await;
        let blob = healthy.keys().find(|name| name.contains("/d/")).unwrap();
        assert!(rig.files(liar)[blob] == healthy[blob]);
    }
}

#[tokio::test(start_paused = true)]
async fn shares_damaged_in_different_stripes_still_add_up() {
    let rig = Rig::new();
    let (_vault, bucket) = rig.open("bulk").await;
    put(&bucket, "key", &data(0, 400_000)).await.unwrap();
    for (stripe, store) in rig.stores.iter().enumerate() {
        let mut files = store.files();
        let share = files.iter_mut().find(|(name, _)| name.contains("/d/")).unwrap().1;
        flip(share, bucket.policy.scheme.record_range(400_000, stripe as u64).start as usize);
    }
    expect(&bucket, "key", &data(0, 400_000)).await;
}

#[tokio::test(start_paused = true)]
async fn below_k_good_shares_there_is_no_answer_rather_than_a_wrong_one() {
    let wipe: fn(&Rig, usize, &Files) = |rig, store, _| rig.stores[store].files().clear();
    let faults = [
        wipe,
        |rig, store, earlier| *rig.stores[store].files() = earlier.clone(),
        |rig, store, _| rig.rot(store, ""),
        |rig, store, _| rig.set_fault(store, Fault::Down),
        |rig, store, _| rig.set_fault(store, Fault::Hanging),
    ];
    for (name, size) in [("its", 10), ("bulk", 10), ("bulk", 20_000)] {
        for (first, second) in faults.iter().flat_map(|a| faults.iter().map(move |b| (a, b))) {
            let rig = Rig::new();
            let (vault, bucket) = rig.open(name).await;
            put(&bucket, "key", &data(1, size)).await.unwrap();
            pass(1).await;
            let earlier = [rig.files(0), rig.files(1)];
            put(&bucket, "key", &data(2, size)).await.unwrap();
            put(&bucket, "new", &data(3, size)).await.unwrap();
            pass(1).await;
            drop(vault);

            first(&rig, 0, &earlier[0]);
            let damaged = rig.files(0);
            assert!(get_afresh(&rig, name, "key").await == Ok(Some(data(2, size))));
            *rig.stores[0].files() = damaged;
            second(&rig, 1, &earlier[1]);
            assert!(is_unavailable(get_afresh(&rig, name, "key").await));
            assert!(is_unavailable(get_afresh(&rig, name, "new").await));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_crashed_writer_left_on_one_store_is_ignored_then_removed() {
    let rig = Rig::new();
    let (vault, bucket) = rig.open("bulk").await;
    (0..2).for_each(|store| rig.set_fault(store, Fault::Full));
    assert!(is_unavailable(put(&bucket, "key", &data(0, 10)).await));
    drop(vault);
    (0..2).for_each(|store| rig.set_fault(store, Fault::None));
    assert_eq!(rig.count("/i/"), [0, 0, 1]);

    rig.set_fault(0, Fault::Down);
    assert_eq!(get_afresh(&rig, "bulk", "key").await, Ok(None));
    rig.set_fault(0, Fault::None);
    let _vault = rig.gateway();
    pass(13 * 3600).await;
    assert_eq!(rig.count("/i/"), [0; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_store_cannot_block_a_bucket_by_making_up_files() {
    let rig = Rig::new();
    let (_vault, bucket) = rig.open("bulk").await;
    put(&bucket, "key", &data(0, 10)).await.unwrap();
    let mut listing = rig.files(0);
    let folder = listing.keys().next().unwrap().rsplit_once('/').unwrap().0.to_owned();
    for name in ["1-5.d", "1-5.d.0123456789abcdef", "2-0.m", "2-ffffffffffffffff.d", "x", "-."] {
        listing.insert(format!("{folder}/{name}"), "junk".into());
    }
    rig.set_fault(0, Fault::Listing(Arc::new(listing)));
    assert_eq!(get_afresh(&rig, "bulk", "key").await, Ok(Some(data(0, 10))));
    assert_eq!(get_afresh(&rig, "bulk", "other").await, Ok(None));
}

#[tokio::test(start_paused = true)]
async fn objects_avoid_a_stopped_store_if_there_are_spare_ones() {
    let rig = Rig::with(2, 3, 5);
    let (_vault, bucket) = rig.open("bulk").await;
    rig.set_fault(1, Fault::Down);
    keys(&bucket, "").await.unwrap();
    for seed in 0..40 {
        put(&bucket, &format!("{seed}"), &data(seed, 17_000)).await.unwrap();
    }
    let shares = rig.count("/d/");
    assert_eq!((shares.iter().sum::<usize>(), shares[1]), (120, 0));
    assert!(shares[3] > 0 && shares[4] > 0);
    assert!(get_afresh(&rig, "bulk", "7").await == Ok(Some(data(7, 17_000))));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_missed_a_store_is_not_taken_for_a_crashed_one() {
    let rig = Rig::new();
    let (vault, bucket) = rig.open("bulk").await;
    rig.set_fault(0, Fault::Down);
    (1..3).for_each(|store| rig.set_fault(store, Fault::Slow(Duration::from_millis(10))));
    put(&bucket, "key", &data(0, 10)).await.unwrap();
    drop(vault);
    rig.set_fault(0, Fault::None);
    rig.set_fault(1, Fault::Down);
    assert!(is_unavailable(get_afresh(&rig, "bulk", "key").await));
}

#[tokio::test(start_paused = true)]
async fn writes_go_on_and_stay_compact_beside_a_lost_volume() {
    let rig = Rig::new();
    let (vault, bucket) = rig.open("bulk").await;
    for seed in 0..8 {
        put(&bucket, &format!("a{seed}"), &data(seed, 16_000)).await.unwrap();
    }
    pass(1).await;
    drop(vault);
    (0..3).for_each(|store| rig.rot(store, "/d/"));
    let (_vault, bucket) = rig.open("bulk").await;
    for seed in 0..200 {
        put(&bucket, &format!("b{seed}"), &data(seed, 10)).await.unwrap();
        pass(1).await;
    }
    assert!(is_unavailable(get(&bucket, "a0").await));
    assert!(rig.count("/i/")[0] < 60, "{:?}", rig.count("/i/"));
}

#[tokio::test(start_paused = true)]
async fn a_read_resumes_where_its_connections_were_cut() {
    let rig = Rig::new();
    let (_vault, bucket) = rig.open("bulk").await;
    put(&bucket, "key", &data(0, 900_000)).await.unwrap();
    (0..3).for_each(|store| rig.set_fault(store, Fault::Resetting));
    expect(&bucket, "key", &data(0, 900_000)).await;
}

#[tokio::test(start_paused = true)]
async fn a_slow_store_is_waited_for_again_once_another_stops() {
    for name in ["its", "bulk"] {
        let rig = Rig::new();
        let (_vault, bucket) = rig.open(name).await;
        rig.set_fault(0, Fault::Slow(Duration::from_secs(2)));
        keys(&bucket, "").await.unwrap();
        pass(5).await;
        rig.set_fault(1, Fault::Down);
        assert_eq!(get(&bucket, "key").await, Ok(None));
        put(&bucket, "key", &data(0, 20_000)).await.unwrap();
        expect(&bucket, "key", &data(0, 20_000)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_healed_store_vouches_for_a_write_that_the_others_lose() {
    let rig = Rig::new();
    let (vault, bucket) = rig.open("bulk").await;
    rig.set_fault(0, Fault::Down);
    put(&bucket, "key", &data(0, 10)).await.unwrap();
    rig.set_fault(0, Fault::None);
    pass(10).await;
    drop(vault);
    rig.stores[1].files().clear();
    rig.set_fault(2, Fault::Down);
    assert!(is_unavailable(get_afresh(&rig, "bulk", "key").await));
}
