//! What holds between gateways.

use std::time::SystemTime;

use archistar_vault::{Attributes, Error};
use futures::future::try_join_all;
use futures::join;

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn a_new_key_shows_at_once_and_any_write_within_a_second() {
    for name in ["its", "bulk"] {
        let rig = Rig::new();
        let ((_a, a), (_b, b)) = join!(rig.open(name), rig.open(name));
        assert_eq!(get(&b, "key").await, Ok(None));
        put(&a, "key", &data(1, 20_000)).await.unwrap();
        expect(&b, "key", &data(1, 20_000)).await;
        put(&a, "key", &data(2, 20)).await.unwrap();
        pass(1).await;
        expect(&b, "key", &data(2, 20)).await;
        put(&a, "other", &data(3, 20)).await.unwrap();
        delete(&b, "other").await.unwrap();
        pass(1).await;
        assert_eq!(keys(&a, "").await.unwrap(), ["key"]);
    }
}

#[tokio::test(start_paused = true)]
async fn concurrent_writes_converge_and_versioning_keeps_the_loser() {
    let rig = Rig::new();
    let ((_a, a), (_b, b)) = join!(rig.open("bulk"), rig.open("bulk"));
    let (one, two) = (data(1, 30_000), data(2, 30));
    try_join_all([put(&a, "plain", &one), put(&b, "plain", &two)]).await.unwrap();
    try_join_all([put_version(&a, "kept", &one), put_version(&b, "kept", &two)]).await.unwrap();
    pass(1).await;
    for key in ["plain", "kept"] {
        expect(&a, key, &get(&b, key).await.unwrap().unwrap()).await;
    }
    assert_eq!(a.scan("kept").await.unwrap().next_versions().await.unwrap().unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_later_write_wins_whatever_its_clock_says() {
    let rig = Rig::new();
    let ahead = rig.gateway_with_clock(|| SystemTime::now() + 1000 * HOUR);
    let behind = rig.gateway_with_clock(|| SystemTime::UNIX_EPOCH);
    let (a, b) = (ahead.bucket("bulk").await.unwrap(), behind.bucket("bulk").await.unwrap());
    put(&a, "key", &data(1, 10)).await.unwrap();
    pass(1).await;
    put(&b, "key", &data(2, 10)).await.unwrap();
    pass(1).await;
    expect(&a, "key", &data(2, 10)).await;
    delete(&b, "key").await.unwrap();
    pass(1).await;
    assert_eq!(get(&a, "key").await, Ok(None));
}

#[tokio::test(start_paused = true)]
async fn a_racing_amendment_revives_nothing_and_undoes_no_other() {
    let rig = Rig::new();
    let ((_a, a), (_b, b)) = join!(rig.open("bulk"), rig.open("bulk"));
    let object = put(&a, "key", &data(1, 10)).await.unwrap();
    let (at_a, at_b) = (a.lock("key").await.unwrap(), b.lock("key").await.unwrap());
    at_a.amend(&object, attributes(&[("hold", "on")])).await.unwrap();
    at_b.amend(&object, attributes(&[("tags", "x")])).await.unwrap();
    let late = b.lock("key").await.unwrap();
    let amended = late.object(None).await.unwrap().unwrap();
    assert_eq!(amended.attributes, attributes(&[("hold", "on"), ("tags", "x")]));

    delete(&a, "key").await.unwrap();
    late.amend(&object, attributes(&[("tags", "y")])).await.unwrap();
    pass(1).await;
    assert_eq!(get(&b, "key").await, Ok(None));
}

#[tokio::test(start_paused = true)]
async fn an_abort_that_races_with_completion_takes_no_data() {
    let rig = Rig::new();
    let ((_a, a), (_b, b)) = join!(rig.open("bulk"), rig.open("bulk"));
    let id = begin_upload(&a, "key").await.unwrap();
    put_part(&b, "key", id, 1, &data(1, 50_000)).await.unwrap();
    let aborting = b.lock("key").await.unwrap();
    complete(&a, "key", id).await.unwrap();
    aborting.abort(id).await.unwrap();
    pass(120).await;
    expect(&b, "key", &data(1, 50_000)).await;
}

#[tokio::test(start_paused = true)]
async fn buckets_and_users_are_shared() {
    let rig = Rig::new();
    let (a, b) = (rig.gateway(), rig.gateway());
    let create = async |vault: &archistar_vault::Vault| {
        vault.create_bucket("new", "me", attributes(&[("lock", "on")])).await
    };
    let bucket = create(&a).await.unwrap();
    assert_eq!(create(&b).await.err(), Some(Error::BucketExists));
    put(&bucket, "key", &data(1, 10)).await.unwrap();
    assert_eq!(b.delete_bucket("new").await, Err(Error::BucketNotEmpty));
    assert_eq!(b.delete_bucket("its").await, Err(Error::BucketDeclared));
    b.set_bucket_attribute(&bucket, "tags", Some("t".into())).await.unwrap();
    b.set_user("nurse", Some("key".into())).await.unwrap();
    pass(1).await;
    assert_eq!(a.user("nurse").await, Ok(Some("key".into())));
    let expected = attributes(&[("lock", "on"), ("tags", "t")]);
    assert_eq!(a.bucket("new").await.unwrap().attributes, expected);

    delete(&bucket, "key").await.unwrap();
    begin_upload(&bucket, "unfinished").await.unwrap();
    a.delete_bucket("new").await.unwrap();
    a.set_user("nurse", None).await.unwrap();
    assert_eq!(put(&bucket, "key", &data(1, 10)).await.err(), Some(Error::NoSuchBucket));
    let names: Vec<_> = b.buckets().await.unwrap().into_iter().map(|b| b.name).collect();
    assert_eq!(names, ["bulk", "its"]);
    assert_eq!(b.users().await, Ok(Vec::new()));
    let again = b.create_bucket("new", "you", Attributes::new()).await.unwrap();
    assert!(again.uploads("").await.unwrap().is_empty());
    assert!(b.bucket("new").await.unwrap().attributes.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_new_gateway_recovers_everything_and_loads_only_what_it_needs() {
    let rig = Rig::new();
    let ((old_a, a), (old_b, b)) = join!(rig.open("bulk"), rig.open("bulk"));
    let key = |i: u64| format!("{:08x}", (i * 0x9e37_79b9) as u32);
    for round in 0..140 {
        let write = async |i| put(if i % 2 == 0 { &a } else { &b }, &key(i), &data(i, 2000)).await;
        try_join_all((round * 30..(round + 1) * 30).map(write)).await.unwrap();
        pass(1).await;
    }
    pass(100).await;
    drop((old_a, old_b));
    assert!(rig.count("/i/")[0] < 50, "{:?} index files", rig.count("/i/"));

    let before = total(&rig.stores, |t| t.received_bytes);
    let (_vault, bucket) = rig.open("bulk").await;
    expect(&bucket, &key(77), &data(77, 2000)).await;
    let fetched = total(&rig.stores, |t| t.received_bytes) - before;
    assert!(fetched < 4200 * 2000 / 4, "{fetched} bytes");
    assert_eq!(keys(&bucket, "").await.unwrap().len(), 4200);
    for i in (0..4200).step_by(7) {
        expect(&bucket, &key(i), &data(i, 2000)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_gateway_asks_the_stores_nothing() {
    let rig = Rig::new();
    let (_vault, bucket) = rig.open("bulk").await;
    put(&bucket, "key", &data(1, 10)).await.unwrap();
    pass(10).await;
    let requests = total(&rig.stores, |t| t.requests);
    pass(3600).await;
    assert_eq!(total(&rig.stores, |t| t.requests), requests);
}

#[tokio::test(start_paused = true)]
async fn a_key_written_over_its_delete_marker_shows_at_once() {
    let rig = Rig::new();
    let ((_a, a), (_b, b)) = join!(rig.open("bulk"), rig.open("bulk"));
    a.lock("key").await.unwrap().put_delete_marker(Attributes::new(), true).await.unwrap();
    assert!(b.object("key", None).await.unwrap().unwrap().delete_marker);
    put_version(&a, "key", &data(1, 10)).await.unwrap();
    expect(&b, "key", &data(1, 10)).await;
}

#[tokio::test(start_paused = true)]
async fn a_setting_holds_everywhere_once_it_is_acknowledged() {
    let rig = Rig::new();
    let ((a, bucket), (b, _)) = join!(rig.open("bulk"), rig.open("bulk"));
    a.set_bucket_attribute(&bucket, "versions", Some("on".into())).await.unwrap();
    assert_eq!(b.bucket("bulk").await.unwrap().attributes, attributes(&[("versions", "on")]));
    a.set_user("nurse", Some("key".into())).await.unwrap();
    assert_eq!(b.user("nurse").await, Ok(Some("key".into())));
}

#[tokio::test(start_paused = true)]
async fn a_bucket_on_more_stores_than_a_gateway_has_is_refused() {
    let wide = Rig::with(2, 4, 4);
    wide.gateway().create_bucket("wide", "radiology", Attributes::new()).await.unwrap();
    let mut narrow = Rig::new();
    narrow.stores = wide.stores[..3].into();
    let (_vault, bucket) = narrow.open("wide").await;
    let refusals = [get(&bucket, "k").await.err(), stage(&bucket, &data(1, 20_000)).await.err()];
    for refusal in refusals {
        assert!(refusal.unwrap().to_string().contains("4 shares need 4 stores, but there are 3"));
    }
}
