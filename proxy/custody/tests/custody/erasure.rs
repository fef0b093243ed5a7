//! Erasure, checked by restoring every file that the stores still hold.

use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use archistar_shares::combine;
use archistar_vault::custody::Origin;
use archistar_vault::{Attributes, Bucket, Config, Object, Tuning};
use bytes::Bytes;
use tokio::time::{Instant, sleep};

use crate::Gateway;
use crate::memory::Fault;
use crate::renewal::{expect_stock, stock, survivors};
use crate::rig::*;

const NAME: &str = "patients/0815/findings";
const MARK: &[u8] = b"a diagnosis";

fn record(bytes: usize) -> Bytes {
    [MARK, &data(0, bytes)].concat().into()
}

/// The number of files that hold the name or its data.
fn traces(rig: &Rig) -> usize {
    let stores: Vec<_> = (0..rig.stores.len()).map(|store| rig.files(store)).collect();
    let indexed_name: Vec<_> = NAME.bytes().map(|byte| byte + 1).collect();
    let has_trace = |name: &&String| {
        let shares: Vec<_> = stores.iter().filter_map(|files| files.get(*name)).collect();
        let content = combine(&shares, None).map(|whole| whole.data).unwrap_or_default();
        [MARK, &indexed_name].iter().any(|trace| content.windows(trace.len()).any(|w| w == *trace))
    };
    stores
        .iter()
        .flat_map(|files| files.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter(has_trace)
        .count()
}

async fn write_history(bucket: &Bucket) {
    put(bucket, NAME, &record(30_000)).await.unwrap();
    put(bucket, NAME, &record(20_000)).await.unwrap();
    put_version(bucket, NAME, &record(10)).await.unwrap();
    let object = put_version(bucket, NAME, &record(40_000)).await.unwrap();
    bucket.lock(NAME).await.unwrap().amend(&object, attributes(&[("t", "tag")])).await.unwrap();
    bucket.lock(NAME).await.unwrap().put_delete_marker(Attributes::new(), true).await.unwrap();
    let upload = begin_upload(bucket, NAME).await.unwrap();
    put_part(bucket, NAME, upload, 1, &record(1_000)).await.unwrap();
}

fn no_objection(_: &Object) -> Option<String> {
    None
}

#[tokio::test(start_paused = true)]
async fn no_trace_is_left_though_another_gateway_keeps_writing_and_merging() {
    for name in ["its", "bulk"] {
        let rig = Rig::new();
        (0..3).for_each(|store| rig.set_fault(store, Fault::Slow(Duration::from_millis(10))));
        let (gateway, (_other, bucket)) = (Gateway::new(rig.config()), rig.open(name).await);
        stock(&bucket).await;
        write_history(&bucket).await;
        let write =
            async |key| put(&bucket, &format!("z{key:0900}"), &data(key, 100)).await.unwrap();
        for key in 0..100 {
            write(key).await;
        }
        assert!(traces(&rig) >= 4);

        let (erased, _) = gateway.custodian.erase(name, NAME, no_objection).await.unwrap();
        assert_eq!((erased.versions, erased.uploads), (4, 1));
        let mut written = 100;
        while !gateway.custodian.status().pending_erasures.is_empty() {
            write(written).await;
            written += 1;
            sleep(Duration::from_millis(if written < 130 { 0 } else { 1_000 })).await;
        }
        assert_eq!(traces(&rig), 0);
        let (_fresh, bucket) = rig.open(name).await;
        expect_stock(&bucket).await;
        assert_eq!(keys(&bucket, "z").await.unwrap().len() as u64, written);
        assert!(keys(&bucket, "patients").await.unwrap().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_was_deleted_before_leaves_the_index_too() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    let bucket = gateway.bucket("bulk").await;
    put(&bucket, NAME, &record(10)).await.unwrap();
    delete(&bucket, NAME).await.unwrap();
    pass(600).await;
    assert!(traces(&rig) > 0);
    let (erased, started) = gateway.custodian.erase("bulk", NAME, no_objection).await.unwrap();
    started.outcome().await.unwrap();
    assert_eq!((erased.versions, traces(&rig)), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn an_objection_to_one_version_keeps_them_all() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    write_history(&gateway.bucket("bulk").await).await;
    pass(100).await;
    let shares =
        || rig.files(0).into_iter().filter(|(_, file)| !file.is_empty()).collect::<Vec<_>>();
    let before = shares();
    let objection = |object: &Object| object.attributes.get("t").map(|_| "is held".into());
    let error = gateway.custodian.erase("bulk", NAME, objection).await.err().unwrap();
    assert!(error.to_string().contains("is held"));
    pass(600).await;
    assert!(shares() == before && gateway.custodian.status().jobs.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_store_that_is_down_is_reported_until_it_is_reached_even_after_a_restart() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    write_history(&gateway.bucket("bulk").await).await;
    pass(100).await;
    let old: Vec<_> = rig.files(1).into_keys().collect();
    rig.set_fault(1, Fault::Down);
    let (_, started) = gateway.custodian.erase("bulk", NAME, no_objection).await.unwrap();
    assert_eq!(started.outcome().await.unwrap().unreached, ["dc-1"]);
    assert_eq!(survivors(&rig, &old), old.len());
    let journal = std::fs::read_to_string(gateway.state().join("custody.json")).unwrap();
    assert!(!journal.contains("patients") && !journal.contains("bulk"));

    let gateway = Gateway::resume(rig.config(), gateway.crash());
    pass(3600).await;
    assert_eq!(gateway.custodian.status().pending_erasures[0].unreached, ["dc-1"]);
    rig.set_fault(1, Fault::None);
    gateway.settle().await;
    assert_eq!(survivors(&rig, &old), 0);
}

#[tokio::test(start_paused = true)]
async fn a_renewal_at_another_gateway_does_not_bring_the_object_back() {
    for delay_ms in (0..200).step_by(7) {
        let rig = Rig::new();
        let [gateway, renewer] = [(); 2].map(|()| Gateway::new(rig.config()));
        put(&gateway.bucket("bulk").await, NAME, &record(20_000)).await.unwrap();
        (0..3).for_each(|store| rig.set_fault(store, Fault::Slow(Duration::from_millis(10))));
        renewer.custodian.renew(Some("bulk")).await.unwrap();
        sleep(Duration::from_millis(delay_ms)).await;
        gateway.custodian.erase("bulk", NAME, no_objection).await.unwrap();
        tokio::join!(gateway.settle(), renewer.settle());
        assert!(keys(&rig.open("bulk").await.1, "").await.unwrap().is_empty(), "{delay_ms}");
        assert_eq!(traces(&rig), 0, "{delay_ms}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_erasure_removes_the_copy_of_a_renewal_whose_clock_is_ahead() {
    let mut crossings = 0;
    for delay_ms in (50..3000).step_by(100) {
        let (rig, latency) = (Rig::new(), Duration::from_millis(200));
        let tuning = Tuning { wall_clock: || SystemTime::now() + HOUR, ..Tuning::default() };
        let mut config = Config { tuning, ..rig.config() };
        for (store, port) in config.stores.iter_mut().zip(&rig.stores) {
            store.computational = Arc::new(port.distant_port(latency));
        }
        let (gateway, renewer) = (Gateway::new(rig.config()), Gateway::new(config));
        put(&gateway.bucket("bulk").await, NAME, &record(20_000)).await.unwrap();
        let shelf = renewer.shelf("bulk").await;
        let erase = async {
            sleep(Duration::from_millis(delay_ms)).await;
            let deltas = rig.files(0).keys().filter(|name| name.ends_with(".d")).count();
            gateway.custodian.erase("bulk", NAME, no_objection).await.unwrap();
            deltas
        };
        // The renewal's own sweep may be hours away.
        let (renewed, deltas_before) = tokio::join!(shelf.renew(Origin::random()), erase);
        // The renewal has committed its copy, and neither had seen the other.
        crossings += u32::from((renewed.unwrap(), deltas_before) == (1, 1));
        gateway.settle().await;
        assert_eq!(traces(&rig), 0, "{delay_ms}");
    }
    assert!(crossings > 0);
}

#[tokio::test(start_paused = true)]
async fn an_erasure_spares_the_readers_of_what_a_renewal_with_a_slow_clock_replaces() {
    let rig = Rig::new();
    let tuning = Tuning {
        wall_clock: || SystemTime::now() - HOUR,
        maintenance_bytes_per_s: NonZeroU64::new(750).unwrap(),
        ..Tuning::default()
    };
    let (gateway, renewer) =
        (Gateway::new(rig.config()), Gateway::new(Config { tuning, ..rig.config() }));
    let (bucket, shelf) = (gateway.bucket("bulk").await, renewer.shelf("bulk").await);
    let object = put(&bucket, "kept", &data(0, 20_000)).await.unwrap();
    let (began, erase) = (Instant::now(), async {
        pass(1).await;
        gateway.custodian.erase("bulk", NAME, no_objection).await.unwrap();
    });
    tokio::join!(shelf.renew(Origin::random()), erase).0.unwrap();
    assert!((20..60).contains(&began.elapsed().as_secs()), "it must end during the rewrite");
    pass(55).await;
    assert_eq!(read(&bucket, &object, 0..20_000).await.unwrap(), data(0, 20_000));
}

#[tokio::test(start_paused = true)]
async fn an_erasure_during_the_sweep_of_a_renewal_removes_the_renewed_data() {
    for delay_ms in (0..100).step_by(10) {
        let rig = Rig::new();
        let gateway = Gateway::new(rig.config());
        put(&gateway.bucket("bulk").await, NAME, &record(20_000)).await.unwrap();
        let shelf = gateway.shelf("bulk").await;
        shelf.renew(Origin::random()).await.unwrap();
        let rewritten = shelf.rewrite().await.unwrap();
        (0..3).for_each(|store| rig.set_fault(store, Fault::Slow(Duration::from_millis(10))));
        let erase = async {
            sleep(Duration::from_millis(delay_ms)).await;
            gateway.custodian.erase("bulk", NAME, no_objection).await.unwrap();
        };
        tokio::join!(shelf.sweep(&rewritten), erase).0.unwrap();
        gateway.settle().await;
        assert_eq!(traces(&rig), 0, "{delay_ms}");
    }
}

#[tokio::test(start_paused = true)]
async fn deleting_the_bucket_does_not_end_an_erasure_that_has_not_reached_a_store() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    let bucket = gateway.vault.create_bucket("new", "me", Attributes::new()).await.unwrap();
    put(&bucket, NAME, &record(20_000)).await.unwrap();
    rig.set_fault(1, Fault::Down);
    let (_, started) = gateway.custodian.erase("new", NAME, no_objection).await.unwrap();
    assert_eq!(started.outcome().await.unwrap().unreached, ["dc-1"]);
    gateway.vault.delete_bucket("new").await.unwrap();

    let gateway = Gateway::resume(rig.config(), gateway.crash());
    pass(600).await;
    assert_eq!(gateway.custodian.status().pending_erasures[0].unreached, ["dc-1"]);
    rig.set_fault(1, Fault::None);
    gateway.settle().await;
    assert_eq!(rig.count(&bucket.prefix()), [0, 0, 0]);
}
