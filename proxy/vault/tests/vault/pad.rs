//! What spends one-time pad, and what must not.

use archistar_vault::{Attributes, Error};
use futures::join;

use crate::memory::Fault;
use crate::rig::*;

fn padded_requests(rig: &Rig) -> u64 {
    total(&rig.padded, |traffic| traffic.requests)
}

fn set_key(rig: &Rig, key_bytes: u64) {
    rig.padded.iter().for_each(|port| port.traffic().key_bytes = Some(key_bytes));
}

#[tokio::test(start_paused = true)]
async fn an_its_object_takes_two_requests_per_store_and_nothing_goes_the_weak_way() {
    let rig = Rig::new();
    let ((_a, a), (_b, b)) = join!(rig.open("its"), rig.open("its"));
    put(&a, "key", &data(0, 20_000)).await.unwrap();
    assert_eq!(padded_requests(&rig), 3 * 2);
    let sent = rig.padded[0].traffic().sent_bytes;
    assert!((20_000..21_000).contains(&sent), "{sent}");
    expect(&b, "key", &data(0, 20_000)).await;
    assert_eq!(padded_requests(&rig), 3 * 2 + 2 * 2);
    for seed in 0..100 {
        put(&a, &format!("{seed:0100}"), &data(seed, 100)).await.unwrap();
    }
    pass(1).await;
    assert_eq!(keys(&b, "").await.unwrap().len(), 101);
    assert_eq!(total(&rig.stores, |t| t.sent_bytes + t.received_bytes), 0);
}

#[tokio::test(start_paused = true)]
async fn looking_and_idling_spend_none() {
    let rig = Rig::new();
    let (_vault, bucket) = rig.open("its").await;
    put(&bucket, "key", &data(0, 1000)).await.unwrap();
    let (spent, _restarted) = (padded_requests(&rig), rig.gateway());
    for _ in 0..30 {
        pass(3600).await;
        assert_eq!(keys(&bucket, "").await.unwrap(), ["key"]);
        assert_eq!(get(&bucket, "other").await, Ok(None));
    }
    assert_eq!(padded_requests(&rig), spent);
}

#[tokio::test(start_paused = true)]
async fn a_transfer_without_enough_key_spends_none() {
    let rig = Rig::new();
    let (_vault, bucket) = rig.open("its").await;
    put(&bucket, "key", &data(0, 100_000)).await.unwrap();
    let spent = padded_requests(&rig);
    set_key(&rig, 50_000);
    rig.padded[0].traffic().key_bytes = None;
    assert!(matches!(put(&bucket, "big", &data(0, 100_000)).await, Err(Error::NotEnoughKey(_))));
    assert!(matches!(get(&bucket, "key").await, Err(Error::NotEnoughKey(_))));
    set_key(&rig, 0);
    assert!(matches!(put(&bucket, "tiny", &data(0, 1)).await, Err(Error::NotEnoughKey(_))));
    assert!(matches!(get(&rig.open("its").await.1, "key").await, Err(Error::NotEnoughKey(_))));
    pass(100).await;
    assert_eq!(padded_requests(&rig), spent);
}

#[tokio::test(start_paused = true)]
async fn other_buckets_need_none() {
    let rig = Rig::new();
    let (_writer, its) = rig.open("its").await;
    put(&its, "key", &data(0, 10)).await.unwrap();
    let spent = padded_requests(&rig);
    set_key(&rig, 0);
    let vault = rig.gateway();
    let bucket = vault.create_bucket("new", "me", Attributes::new()).await.unwrap();
    put(&bucket, "key", &data(0, 100_000)).await.unwrap();
    expect(&bucket, "key", &data(0, 100_000)).await;
    delete(&bucket, "key").await.unwrap();
    vault.delete_bucket("new").await.unwrap();
    assert_eq!(vault.buckets().await.unwrap().len(), 2);
    pass(100).await;
    assert_eq!(padded_requests(&rig), spent);
}

#[tokio::test(start_paused = true)]
async fn none_is_spent_on_a_stopped_store() {
    for fault in [Fault::Down, Fault::Hanging] {
        let rig = Rig::new();
        let (_vault, bucket) = rig.open("its").await;
        rig.set_fault(0, fault);
        put(&bucket, "key", &data(0, 20_000)).await.unwrap();
        expect(&bucket, "key", &data(0, 20_000)).await;
        pass(100).await;
        assert_eq!(rig.padded[0].traffic().requests, 0);
        assert_eq!(padded_requests(&rig), 2 * 2 + 2);
    }
}
