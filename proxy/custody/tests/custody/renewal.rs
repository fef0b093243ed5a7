//! Renewal, beside writers and across crashes.

use std::time::Duration;

use archistar_gf256::Matrix;
use archistar_shares::combine;
use archistar_vault::custody::Origin;
use archistar_vault::{Attributes, Bucket, Config, Tuning, UploadId};
use tokio::time::sleep;

use crate::memory::Fault;
use crate::rig::*;
use crate::{Gateway, finish};

const STEP: Duration = Duration::from_millis(10);

/// An object of every kind. Returns an upload that is under way.
pub async fn stock(bucket: &Bucket) -> UploadId {
    put(bucket, "inline", &data(0, 100)).await.unwrap();
    let object = put(bucket, "whole", &data(1, 150_000)).await.unwrap();
    bucket.lock("whole").await.unwrap().amend(&object, attributes(&[("l", "held")])).await.unwrap();
    put_version(bucket, "versioned", &data(2, 20_000)).await.unwrap();
    put_version(bucket, "versioned", &data(3, 20_000)).await.unwrap();
    let mut uploads = Vec::new();
    for key in ["parts", "open"] {
        uploads.push(begin_upload(bucket, key).await.unwrap());
        put_part(bucket, key, uploads[uploads.len() - 1], 1, &data(4, 30_000)).await.unwrap();
        put_part(bucket, key, uploads[uploads.len() - 1], 2, &data(5, 0)).await.unwrap();
    }
    complete(bucket, "parts", uploads[0]).await.unwrap();
    uploads[1]
}

pub async fn expect_stock(bucket: &Bucket) {
    for (key, seed, bytes) in
        [("inline", 0, 100), ("whole", 1, 150_000), ("versioned", 3, 20_000), ("parts", 4, 30_000)]
    {
        expect(bucket, key, &data(seed, bytes)).await;
    }
    assert_eq!(bucket.object("whole", None).await.unwrap().unwrap().attributes["l"], "held");
    let versions = bucket.scan("versioned").await.unwrap().next_versions().await.unwrap().unwrap();
    assert_eq!(read(bucket, &versions[1], 0..20_000).await.unwrap(), data(2, 20_000));
}

/// The files on any store that were there at the time of `old`.
pub fn survivors(rig: &Rig, old: &[String]) -> usize {
    let count = |store| rig.files(store).keys().filter(|name| old.contains(name)).count();
    (0..rig.stores.len()).map(count).sum()
}

#[tokio::test(start_paused = true)]
async fn old_shares_mixed_with_renewed_ones_reconstruct_nothing() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    let (bucket, secret) = (gateway.bucket("its").await, data(0, 60_000));
    put(&bucket, "findings", &secret).await.unwrap();
    let shares = || {
        let mut shares: Vec<_> = (0..3).flat_map(|store| rig.files(store).into_values()).collect();
        shares.retain(|share| share.len() > 60_000);
        shares.sort_by_key(|share| share[11]);
        shares
    };
    let old = shares();
    assert_eq!(finish(gateway.custodian.renew(None).await).await.files, 1);
    let new = shares();
    assert!(new.len() == 3 && combine(&new[1..], None).unwrap().data == secret);
    for (x, y) in (0..3).flat_map(|x| (0..3).map(move |y| (x, y))).filter(|(x, y)| x != y) {
        assert!(combine(&[&old[x], &new[y]], None).is_err());
        let right_bytes = |first: &[u8], second: &[u8]| {
            let (payloads, mut guess) = ([&first[36..60_036], &second[36..60_036]], [Vec::new()]);
            Matrix::resampling(&[x as u8 + 1, y as u8 + 1], &[0]).apply(&payloads, &mut guess);
            guess[0].iter().zip(&secret).filter(|(guess, secret)| guess == secret).count()
        };
        assert_eq!(right_bytes(&old[x], &old[y]), 60_000);
        // Chance gets 234 right, with a standard deviation of 15.
        assert!((130..340).contains(&right_bytes(&old[x], &new[y])));
    }
    assert_eq!(total(&rig.stores, |traffic| traffic.sent_bytes / 10_000), 0);
}

#[tokio::test(start_paused = true)]
async fn every_file_is_replaced_and_every_object_stays_as_it_was() {
    let rig = Rig::with(2, 3, 4);
    let (gateway, other) = (Gateway::new(rig.config()), Gateway::new(rig.config()));
    gateway.vault.set_user("pacs", Some("record".into())).await.unwrap();
    let mut uploads = Vec::new();
    for name in ["its", "bulk"] {
        let bucket = other.bucket(name).await;
        uploads.push((name, stock(&bucket).await));
        for key in 0..100 {
            put(&bucket, &format!("{key:0700}"), &data(key, 100)).await.unwrap();
        }
    }
    let old: Vec<_> = (0..4).flat_map(|store| rig.files(store).into_keys()).collect();
    assert_eq!(finish(gateway.custodian.renew(None).await).await.files, 2 * 7);
    assert_eq!(survivors(&rig, &old), 0);
    assert!(gateway.custodian.status().last_renewal_unix_s.is_some());
    for (name, upload) in uploads {
        for reader in [&gateway, &other, &Gateway::new(rig.config())] {
            expect_stock(&reader.bucket(name).await).await;
        }
        complete(&other.bucket(name).await, "open", upload).await.unwrap();
        expect(&other.bucket(name).await, "open", &data(4, 30_000)).await;
    }
    assert_eq!(other.vault.user("pacs").await.unwrap().unwrap(), "record");
    other.expect_whole().await;
}

/// Waits until the stores' files have changed so many times. False if the job ends before that.
async fn await_changes(rig: &Rig, gateway: &Gateway, changes: usize) -> bool {
    let mut counts = rig.count("");
    for _ in 0..changes {
        while counts == rig.count("") {
            if gateway.custodian.status().jobs.is_empty() {
                return false;
            }
            sleep(STEP).await;
        }
        counts = rig.count("");
    }
    true
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_step_loses_nothing_and_the_next_start_finishes() {
    for changes in 0.. {
        let rig = Rig::new();
        let tuning = Tuning { release_after: Duration::from_secs(10), ..Tuning::default() };
        let config = Config { tuning, ..rig.config() };
        let gateway = Gateway::new(config.clone());
        stock(&gateway.bucket("bulk").await).await;
        pass(100).await;
        let old: Vec<_> = rig.files(0).into_keys().collect();
        let started = gateway.custodian.renew(Some("bulk")).await.unwrap();
        // So each file is seen on one, two and three stores.
        (0..3).for_each(|store| rig.set_fault(store, Fault::Slow(STEP * (1 + store as u32))));
        sleep(STEP / 2).await;
        if !await_changes(&rig, &gateway, changes).await {
            assert!(changes > 20, "only {changes} steps were tried");
            return;
        }
        let state = gateway.crash();
        drop(started);
        expect_stock(&rig.open("bulk").await.1).await;

        let gateway = Gateway::resume(config, state);
        gateway.settle().await;
        assert_eq!(survivors(&rig, &old), 0, "{changes}");
        expect_stock(&rig.open("bulk").await.1).await;
    }
}

#[tokio::test(start_paused = true)]
async fn no_write_or_deletion_elsewhere_is_undone() {
    for delay_ms in (0..200).step_by(7) {
        let rig = Rig::new();
        let [gateway, rival] = [(); 2].map(|()| Gateway::new(rig.config()));
        let (_other, bucket) = rig.open("bulk").await;
        for key in ["kept", "replaced", "deleted"] {
            put(&bucket, key, &data(0, 20_000)).await.unwrap();
        }
        (0..3).for_each(|store| rig.set_fault(store, Fault::Slow(Duration::from_millis(10))));
        for renewer in [&gateway, &rival] {
            renewer.custodian.renew(Some("bulk")).await.unwrap();
        }
        sleep(Duration::from_millis(delay_ms)).await;
        let new = data(1, 20_000);
        tokio::try_join!(put(&bucket, "replaced", &new), delete(&bucket, "deleted")).unwrap();
        tokio::join!(gateway.settle(), rival.settle());
        let (_fresh, bucket) = rig.open("bulk").await;
        assert_eq!(keys(&bucket, "").await.unwrap(), ["kept", "replaced"], "{delay_ms}");
        expect(&bucket, "kept", &data(0, 20_000)).await;
        expect(&bucket, "replaced", &new).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_completion_that_read_its_parts_before_they_were_renewed_keeps_no_old_share() {
    let rig = Rig::new();
    let (gateway, (_other, bucket)) = (Gateway::new(rig.config()), rig.open("bulk").await);
    let id = begin_upload(&bucket, "late").await.unwrap();
    put_part(&bucket, "late", id, 1, &data(0, 20_000)).await.unwrap();
    let old: Vec<_> = rig.files(0).into_keys().collect();
    let lock = bucket.lock("late").await.unwrap();
    let upload = lock.upload(id).await.unwrap();
    let parts = lock.parts(&upload).await.unwrap();

    let started = gateway.custodian.renew(Some("bulk")).await;
    pass(20).await;
    lock.complete(&upload, parts, Attributes::new(), false).await.unwrap();
    finish(started).await;
    assert_eq!((survivors(&rig, &old), rig.count("/d/")), (0, vec![1, 1, 1]));
    expect(&rig.open("bulk").await.1, "late", &data(0, 20_000)).await;
}

#[tokio::test(start_paused = true)]
async fn a_later_renewal_takes_the_place_of_one_under_way() {
    let gateway = Gateway::new(Rig::new().config());
    let first = gateway.custodian.renew(Some("bulk")).await.unwrap();
    finish(gateway.custodian.renew(None).await).await;
    let error = first.outcome().await.unwrap_err();
    assert_eq!(format!("{error:#}"), "a later command has taken this one's place");
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_a_store_that_is_down() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    stock(&gateway.bucket("bulk").await).await;
    let old: Vec<_> = rig.files(2).into_keys().collect();
    rig.set_fault(2, Fault::Down);
    assert_eq!(finish(gateway.custodian.renew(None).await).await.unreached, ["dc-2"]);
    pass(600).await;
    assert_eq!(gateway.custodian.status().last_renewal_unix_s, None);
    rig.set_fault(2, Fault::None);
    gateway.settle().await;
    assert_eq!(survivors(&rig, &old), 0);
    assert!(gateway.custodian.status().last_renewal_unix_s.is_some());
}

#[tokio::test(start_paused = true)]
async fn a_failed_write_that_shows_during_the_sweep_and_is_withdrawn_loses_nothing() {
    for overwrite in [None, Some(data(1, 10))] {
        let rig = Rig::new();
        let (gateway, (_other, bucket)) = (Gateway::new(rig.config()), rig.open("bulk").await);
        put(&bucket, "kept", &data(0, 20_000)).await.unwrap();
        let shelf = gateway.shelf("bulk").await;
        shelf.renew(Origin::random()).await.unwrap();
        let rewritten = shelf.rewrite().await.unwrap();

        (0..3).for_each(|store| rig.set_fault(store, Fault::LosingReplies));
        match &overwrite {
            Some(new) => assert!(put(&bucket, "kept", new).await.is_err()),
            None => assert!(delete(&bucket, "kept").await.is_err()),
        }
        (0..3).for_each(|store| rig.set_fault(store, Fault::None));
        assert!(shelf.sweep(&rewritten).await.unwrap().is_empty());
        assert_eq!(get(&gateway.bucket("bulk").await, "kept").await.unwrap(), overwrite);
        pass(100).await;
        expect(&rig.open("bulk").await.1, "kept", &data(0, 20_000)).await;
        assert_eq!(rig.count("/d/"), [1, 1, 1]);
    }
}
