//! Work in an `its` bucket while a link has too little pad, as a new one has for hours.

use std::time::Duration;

use crate::rig::*;
use crate::{Gateway, finish};

const HOURS_S: u64 = 4 * 3600;

async fn gateway_with_a_scan(rig: &Rig, bytes: usize) -> Gateway {
    let gateway = Gateway::new(rig.config());
    put(&gateway.bucket("its").await, "scan", &data(0, bytes)).await.unwrap();
    pass(100).await;
    gateway
}

/// Lets hours pass, in which the status must name the link to `dc-2`, and no pad may be spent.
async fn wait_for_key(rig: &Rig, gateway: &Gateway) {
    pass(100).await;
    let requests = || total(&rig.padded, |traffic| traffic.requests);
    let before = requests();
    pass(HOURS_S).await;
    let waiting = gateway.custodian.status().waiting_for_key;
    assert!(waiting.len() == 1 && waiting["dc-2"].contains("the link holds"), "{waiting:?}");
    assert_eq!(requests(), before);
    rig.padded[2].traffic().key_bytes = None;
}

#[tokio::test(start_paused = true)]
async fn a_repair_waits_for_the_pad_to_audit_and_for_the_pad_to_mend() {
    for key_bytes in [0, 20_000] {
        let rig = Rig::new();
        let gateway = gateway_with_a_scan(&rig, 50_000).await;
        let whole = rig.files(2);
        rig.rot(2, "/d/");
        rig.padded[2].traffic().key_bytes = Some(key_bytes);
        assert!(!finish(gateway.custodian.repair(None, false).await).await.is_final());
        wait_for_key(&rig, &gateway).await;
        gateway.settle().await;
        let status = gateway.custodian.status();
        assert!(status.last_audit.unwrap().ok && status.waiting_for_key.is_empty());
        assert!(rig.files(2) == whole);
    }
}

#[tokio::test(start_paused = true)]
async fn a_repair_outlasts_a_link_that_is_more_patient_than_the_gateway() {
    let rig = Rig::new();
    let gateway = gateway_with_a_scan(&rig, 50_000).await;
    let whole = rig.files(2);
    rig.rot(2, "/d/");
    rig.padded[2].traffic().key_bytes = Some(0);
    rig.padded[2].traffic().key_wait = Duration::from_hours(1);
    assert!(!finish(gateway.custodian.repair(None, false).await).await.is_final());
    pass(HOURS_S).await;
    let waiting = gateway.custodian.status().waiting_for_key;
    assert_eq!(waiting["dc-2"], "the node granted none in 120s");
    rig.padded[2].traffic().key_bytes = None;
    gateway.settle().await;
    assert!(rig.files(2) == whole);
}

#[tokio::test(start_paused = true)]
async fn a_scrub_that_no_stock_suffices_for_stops_spending_pad() {
    let rig = Rig::new();
    let gateway = gateway_with_a_scan(&rig, 1_000_000).await;
    rig.padded[2].traffic().stock_bytes = Some(300_000);
    assert!(!finish(gateway.custodian.repair(None, true).await).await.is_final());
    pass(2 * HOURS_S).await;
    assert_eq!(gateway.custodian.status().jobs.len(), 1);
    pass(HOURS_S).await;
    let status = gateway.custodian.status();
    assert!(status.jobs.is_empty() && !status.last_audit.unwrap().ok);
}

#[tokio::test(start_paused = true)]
async fn a_renewal_goes_on_as_soon_as_there_is_pad() {
    let rig = Rig::new();
    let gateway = gateway_with_a_scan(&rig, 50_000).await;
    rig.padded[2].traffic().key_bytes = Some(0);
    gateway.custodian.renew(None).await.unwrap().outcome().await.unwrap_err();
    wait_for_key(&rig, &gateway).await;
    gateway.settle().await;
    assert!(gateway.custodian.status().last_renewal_unix_s.is_some());
}

#[tokio::test(start_paused = true)]
async fn healing_outlasts_a_want_of_pad() {
    let rig = Rig::new();
    rig.padded[2].traffic().key_bytes = Some(0);
    let gateway = gateway_with_a_scan(&rig, 50_000).await;
    wait_for_key(&rig, &gateway).await;
    assert_eq!(rig.count("/d/"), [1, 1, 0]);
    pass(100).await;
    assert_eq!(rig.count("/d/"), [1, 1, 1]);
}
