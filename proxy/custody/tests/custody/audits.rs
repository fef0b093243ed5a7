//! Three nodes that reach each other only through the gateway, and passive stores.

use std::fs;
use std::num::NonZeroU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use archistar_audit::wire::Flaw;
use archistar_custody::{Report, Scope, SpotCheck};
use futures::future::join_all;
use tokio::time::{Instant, pause, resume};

use crate::memory::{Fault, Files};
use crate::nodes::Nodes;
use crate::rig::*;
use crate::{Gateway, finish};

/// Writes objects to the stores in memory, and lets the gateway delete what it has replaced.
pub async fn fill(rig: &Rig, bucket: &str, keys: std::ops::Range<u64>, bytes: usize) {
    pause();
    let (_vault, bucket) = rig.open(bucket).await;
    for some in keys.collect::<Vec<_>>().chunks(500) {
        let put =
            async |&key: &u64| put(&bucket, &key.to_string(), &data(key, bytes)).await.unwrap();
        join_all(some.iter().map(put)).await;
    }
    pass(100).await;
    resume();
}

pub fn largest(files: &Files) -> &str {
    files.iter().max_by_key(|(_, file)| file.len()).unwrap().0
}

fn only_finding(report: &Report) -> (&str, Flaw, &str) {
    assert!(!report.ok && report.findings.len() == 1 && report.problems.is_empty(), "{report:#?}");
    let finding = &report.findings[0];
    assert_eq!(report.faulty, [&*finding.store]);
    (&finding.store, finding.flaw, &finding.file)
}

#[tokio::test]
async fn among_ten_thousand_a_flipped_byte_a_deleted_share_and_a_rollback_are_named_and_mended() {
    let rig = Rig::new();
    fill(&rig, "its", 0..9_950, 200).await;
    let earlier = rig.files(2);
    fill(&rig, "its", 9_950..10_000, 200).await;
    let nodes = Nodes::start(&rig, false).await;
    let gateway = nodes.gateway();
    let report = gateway.audit().await;
    assert!(report.ok && report.files > 10_000 && report.scrubbed_blocks == 0, "{report:#?}");

    let files = rig.files(0);
    let objects: Vec<_> = files.iter().filter(|(_, file)| file.len() == 435).map(|f| f.0).collect();
    nodes.flip(0, objects[6_789], 100);
    let report = gateway.audit().await;
    assert_eq!(only_finding(&report), ("dc-0", Flaw::Damaged, &**objects[6_789]));
    assert_eq!(report.scrubbed_blocks, 1);
    let key = report.findings[0].object.clone().unwrap();
    assert_eq!(gateway.custodian.status().repair_backlog["dc-0"], 1);
    assert!(gateway.repair().await.ok);
    assert_eq!(nodes.read(0, objects[6_789]), files[objects[6_789]]);
    expect(&gateway.bucket("its").await, &key, &data(key.parse().unwrap(), 200)).await;

    fs::remove_file(nodes.path(1, objects[1_234])).unwrap();
    assert_eq!(only_finding(&gateway.audit().await), ("dc-1", Flaw::Missing, &**objects[1_234]));
    assert!(gateway.repair().await.ok);
    assert!(nodes.holds(1, &rig.files(1)));

    let latest = rig.files(2);
    for name in latest.keys().filter(|name| !earlier.contains_key(*name)) {
        fs::remove_file(nodes.path(2, name)).unwrap();
    }
    nodes.restore(2, &earlier.into_iter().filter(|(name, _)| !latest.contains_key(name)).collect());
    let report = gateway.audit().await;
    assert!(report.faulty == ["dc-2"] && report.flawed["dc-2"] > 50, "{:?}", report.flawed);
    assert!(gateway.repair().await.ok);
    assert!(nodes.holds(2, &latest));
    gateway.expect_whole().await;
    assert_eq!(gateway.custodian.status().repair_backlog.values().sum::<u64>(), 0);
}

#[tokio::test]
async fn a_change_in_any_field_of_any_kind_of_file_is_named() {
    let rig = Rig::new();
    fill(&rig, "its", 0..1, 70_000).await;
    fill(&rig, "bulk", 0..1, 140_000).await;
    let nodes = Nodes::start(&rig, false).await;
    let gateway = nodes.gateway();
    gateway.expect_whole().await;
    for (name, file) in rig.files(1).into_iter().filter(|(_, file)| !file.is_empty()) {
        // The header, the key's record, a payload, the length or check, the tag and the checksum.
        let end = file.len();
        let flipped = [11, 40, 100, end / 2, end - 22, end - 10, end - 1].map(|offset| {
            let mut file = file.clone();
            flip(&mut file, offset);
            file
        });
        let resized =
            [file.slice(..end - 1), [&file[..], &[0]].concat().into(), Default::default()];
        for changed in flipped.into_iter().chain(resized).chain([rig.files(0)[&name].clone()]) {
            fs::write(nodes.path(1, &name), changed).unwrap();
            assert_eq!(only_finding(&gateway.audit().await), ("dc-1", Flaw::Damaged, &*name));
        }
        assert!(gateway.repair().await.ok);
        assert_eq!(nodes.read(1, &name), file);
    }
}

#[tokio::test]
async fn damage_to_an_index_is_named_though_reading_it_heals_it() {
    let rig = Rig::new();
    fill(&rig, "bulk", 0..3, 100).await;
    let nodes = Nodes::start(&rig, false).await;
    let head = largest(&rig.files(0)).to_owned();
    nodes.flip(0, &head, 400);
    assert_eq!(only_finding(&nodes.gateway().audit().await), ("dc-0", Flaw::Damaged, &*head));
}

#[tokio::test]
async fn two_stores_that_are_damaged_in_one_file_are_both_named_and_mended() {
    let rig = Rig::new();
    fill(&rig, "its", 0..1, 2_000_000).await;
    let (nodes, name) = (Nodes::start(&rig, false).await, largest(&rig.files(0)).to_owned());
    let gateway = nodes.gateway();
    nodes.flip(0, &name, 100_000);
    nodes.flip(2, &name, 1_900_000);
    let report = gateway.audit().await;
    assert!(report.faulty == ["dc-0", "dc-2"] && report.scrubbed_blocks == 2, "{report:#?}");
    assert!(gateway.repair().await.ok);
    assert!((0..3).all(|id| nodes.holds(id, &rig.files(id))));

    (0..2).for_each(|id| nodes.flip(id, &name, 100_000));
    let report = gateway.repair().await;
    assert!(report.faulty == ["dc-0", "dc-1"] && report.problems[0].contains("fewer than k"));
}

#[tokio::test]
async fn traffic_does_not_grow_with_the_data_and_masks_take_the_buckets_level() {
    let mut traffic = Vec::new();
    for bytes in [1_000, 8_000_000] {
        let rig = Rig::new();
        fill(&rig, "its", 0..1, bytes).await;
        let nodes = Nodes::start(&rig, false).await;
        let gateway = nodes.gateway();
        gateway.expect_whole().await;
        nodes.traffic();
        gateway.expect_whole().await;
        assert!(nodes.its.calls.load(Relaxed) > nodes.computational.calls.load(Relaxed));
        traffic.push(nodes.traffic());
    }
    // The object's shares may be placed like the index's, and then need no manifest of their own.
    assert!(traffic.iter().all(|&[shares, calls]| shares == 0 && calls < 2_500), "{traffic:?}");
}

#[tokio::test]
async fn a_spot_check_finds_what_it_says_and_reads_no_more() {
    let rig = Rig::new();
    fill(&rig, "its", 0..600, 200).await;
    let nodes = Nodes::start(&rig, false).await;
    let gateway = nodes.gateway();
    let spot_check = Some(SpotCheck { blocks: 460, damage: 0.01 });
    let scope = Scope { bucket: Some("its".into()), spot_check, ..Scope::default() };
    let report = gateway.custodian.audit(&scope).await.unwrap();
    assert!(report.ok && (300..=460).contains(&report.blocks), "{report:#?}");
    assert!((0.990..0.991).contains(&report.confidence.unwrap()));
    assert_eq!(gateway.custodian.status().last_audit, None);

    // The last twentieth of the blocks, which 460 draws miss with a chance below 10^-9.
    let files = rig.files(2);
    let objects = files.iter().rev().filter(|(_, file)| file.len() == 435);
    objects.take(65).for_each(|(name, _)| nodes.flip(2, name, 100));
    assert_eq!(gateway.custodian.audit(&scope).await.unwrap().faulty, ["dc-2"]);
}

#[tokio::test(start_paused = true)]
async fn passive_stores_are_scrubbed_and_one_that_is_down_is_named() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    put(&gateway.bucket("bulk").await, "scan", &data(0, 5_000_000)).await.unwrap();
    pass(10).await;
    let (whole, report) = (rig.files(0), gateway.audit().await);
    assert!(report.ok && report.scrubbed_blocks == report.blocks);
    for (name, file) in &whole {
        let mut flipped = file.clone();
        flip(&mut flipped, file.len() / 2);
        let grown = [&file[..], &[0]].concat().into();
        for changed in
            [Some(flipped), Some(grown), None].into_iter().filter(|c| c.as_ref() != Some(file))
        {
            rig.stores[0].files().remove(name);
            rig.stores[0].files().extend(changed.map(|changed| (name.clone(), changed)));
            assert_eq!(only_finding(&gateway.audit().await).2, name);
            assert!(gateway.repair().await.ok);
            assert!(rig.files(0) == whole);
        }
    }
    rig.set_fault(1, Fault::Hanging);
    rig.rot(2, "/d/");
    let report = gateway.audit().await;
    assert!(report.faulty == ["dc-1", "dc-2"] && report.unreachable.contains_key("dc-1"));
    let status = Gateway::resume(rig.config(), gateway.crash()).custodian.status();
    assert_eq!(status.last_audit.unwrap().faulty, ["dc-1", "dc-2"]);
}

#[tokio::test(start_paused = true)]
async fn writes_and_deletions_in_flight_raise_no_alarm() {
    let rig = Rig::new();
    rig.set_fault(1, Fault::Slow(Duration::from_millis(20)));
    rig.set_fault(2, Fault::Slow(Duration::from_millis(400)));
    let (gateway, (_other, bucket)) = (Gateway::new(rig.config()), rig.open("bulk").await);
    let writer = tokio::spawn(async move {
        for round in 0..300 {
            put(&bucket, &(round % 20).to_string(), &data(round, 20_000)).await.unwrap();
        }
    });
    while !writer.is_finished() {
        gateway.expect_whole().await;
    }
    writer.await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_empty_store_is_filled_at_the_given_rate_across_a_restart() {
    let rig = Rig::new();
    let mut config = rig.config();
    config.tuning.maintenance_bytes_per_s = NonZeroU64::new(100_000).unwrap();
    let gateway = Gateway::new(config.clone());
    for key in 0..20 {
        put(&gateway.bucket("bulk").await, &key.to_string(), &data(key, 400_000)).await.unwrap();
    }
    pass(100).await;
    let whole = std::mem::take(&mut *rig.stores[0].files());
    let (began, sent) = (Instant::now(), rig.stores[0].traffic().sent_bytes);
    gateway.custodian.repair(None, false).await.unwrap();
    while rig.count("/d/")[0] < 10 {
        pass(1).await;
    }
    assert!(began.elapsed() >= Duration::from_secs(20));
    assert!((5..=15).contains(&gateway.custodian.status().repair_backlog["dc-0"]));
    let gateway = Gateway::resume(config, gateway.crash());
    gateway.settle().await;
    assert!(rig.files(0) == whole);
    assert!(rig.stores[0].traffic().sent_bytes - sent < 6_500_000, "it started again");
}

#[tokio::test(start_paused = true)]
async fn a_repair_goes_on_when_a_store_is_back() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    put(&gateway.bucket("bulk").await, "scan", &data(0, 20_000)).await.unwrap();
    pass(100).await;
    let whole = rig.files(2);
    rig.rot(2, "/d/");
    rig.set_fault(2, Fault::Down);
    assert_eq!(gateway.repair().await.faulty, ["dc-2"]);
    pass(600).await;
    assert_eq!(gateway.custodian.status().jobs, ["repair of all buckets, waiting for dc-2"]);
    rig.set_fault(2, Fault::None);
    gateway.settle().await;
    assert!(rig.files(2) == whole && gateway.custodian.status().last_audit.unwrap().ok);
}

#[tokio::test(start_paused = true)]
async fn a_store_that_lists_a_share_which_it_has_lost_is_named() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    put(&gateway.bucket("bulk").await, "scan", &data(0, 20_000)).await.unwrap();
    pass(100).await;
    let whole = rig.files(1);
    rig.set_fault(1, Fault::Listing(whole.clone().into()));
    rig.stores[1].files().remove(largest(&whole));
    assert_eq!(only_finding(&gateway.audit().await), ("dc-1", Flaw::Missing, largest(&whole)));
    assert!(gateway.repair().await.ok && rig.files(1) == whole);
}

#[tokio::test(start_paused = true)]
async fn a_repair_does_not_take_the_place_of_a_scrub() {
    let rig = Rig::new();
    let gateway = Gateway::new(rig.config());
    rig.set_fault(2, Fault::Down);
    for (scrub, jobs) in [(true, 1), (false, 2), (false, 2), (true, 1)] {
        finish(gateway.custodian.repair(None, scrub).await).await;
        assert_eq!(gateway.custodian.status().jobs.len(), jobs);
    }
}
