//! Moving a bucket while another gateway uses it.

use std::time::Duration;

use archistar_assurance::Level;
use archistar_shares::Outline;
use archistar_vault::{Attributes, Mode, Policy, Remains, Scheme};
use tokio::time::sleep;

use crate::memory::Fault;
use crate::nodes::write_files;
use crate::renewal::{expect_stock, stock};
use crate::rig::*;
use crate::{Gateway, finish};

fn policy(mode: Mode, k: usize, n: usize) -> Policy {
    Policy::new(Scheme::new(mode, k, n).unwrap())
}

/// The number of the bucket's shares, on all stores, that are under another scheme.
fn strays(rig: &Rig, prefix: &str, policy: Policy) -> usize {
    let files = (0..rig.stores.len()).flat_map(|store| rig.files(store));
    let shares = files.filter(|(name, file)| name.starts_with(prefix) && !file.is_empty());
    shares.filter(|(_, share)| Outline::read(&share[..]).unwrap().scheme() != policy.scheme).count()
}

#[tokio::test(start_paused = true)]
async fn every_request_succeeds_while_k_n_and_the_mode_change() {
    let rig = Rig::with(2, 3, 5);
    (0..5).for_each(|store| rig.set_fault(store, Fault::Slow(Duration::from_millis(5))));
    let (gateway, other) = (Gateway::new(rig.config()), Gateway::new(rig.config()));
    stock(&gateway.bucket("bulk").await).await;
    let mut written = 0;
    for target in [
        policy(Mode::RobustKrawczyk, 3, 5),
        policy(Mode::RobustShamir, 3, 4),
        policy(Mode::Krawczyk, 2, 2),
    ] {
        gateway.custodian.move_bucket("bulk", target, true).await.unwrap();
        while !gateway.custodian.status().jobs.is_empty() {
            let (writer, reader) =
                if written % 2 == 0 { (&other, &gateway) } else { (&gateway, &other) };
            let (key, content) = (format!("new-{written}"), data(written, 17_000));
            put(&writer.bucket("bulk").await, &key, &content).await.unwrap();
            expect(&reader.bucket("bulk").await, &key, &content).await;
            written += 1;
            sleep(Duration::from_millis(if written % 40 < 15 { 300 } else { 4_000 })).await;
            assert!(written < 1000, "the move does not end");
        }
        let fresh = Gateway::new(rig.config());
        let bucket = fresh.bucket("bulk").await;
        assert_eq!((bucket.policy, strays(&rig, &bucket.prefix(), target)), (target, 0));
        expect_stock(&bucket).await;
        assert_eq!(keys(&bucket, "new-").await.unwrap().len() as u64, written);
        fresh.expect_whole().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_leaves_the_bucket_whole_and_the_move_goes_on() {
    for crash_after_ms in [1, 1_000, 2_050, 3_000, 4_100, 4_200, 30_000, 64_300, 64_400, 65_000] {
        let rig = Rig::with(2, 3, 4);
        let (gateway, target) = (Gateway::new(rig.config()), policy(Mode::RobustShamir, 3, 4));
        let bucket = gateway.vault.create_bucket("new", "me", Attributes::new()).await.unwrap();
        stock(&bucket).await;
        pass(100).await;
        (0..4).for_each(|store| rig.set_fault(store, Fault::Slow(Duration::from_millis(10))));
        gateway.custodian.move_bucket("new", target, false).await.unwrap();
        sleep(Duration::from_millis(crash_after_ms)).await;
        let state = gateway.crash();
        expect_stock(&rig.open("new").await.1).await;
        let gateway = Gateway::resume(rig.config(), state);
        gateway.settle().await;
        let (_fresh, bucket) = rig.open("new").await;
        assert_eq!((bucket.policy, strays(&rig, &bucket.prefix(), target)), (target, 0));
        expect_stock(&bucket).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_after_a_late_upload_was_split_again_leaves_none_of_its_old_shares() {
    let rig = Rig::with(2, 3, 4);
    let (gateway, (_other, bucket)) = (Gateway::new(rig.config()), rig.open("bulk").await);
    let late = stage(&bucket, &data(0, 20_000)).await.unwrap();
    let target = policy(Mode::RobustKrawczyk, 3, 4);
    gateway.custodian.move_bucket("bulk", target, false).await.unwrap();
    pass(30).await;
    bucket.lock("late").await.unwrap().put(late, Attributes::new(), false).await.unwrap();
    pass(60).await;
    assert_eq!(rig.count("/d/").iter().sum::<usize>(), 3 + 4);

    let gateway = Gateway::resume(rig.config(), gateway.crash());
    gateway.settle().await;
    assert_eq!(strays(&rig, &bucket.prefix(), target), 0);
    expect(&gateway.bucket("bulk").await, "late", &data(0, 20_000)).await;
}

#[tokio::test(start_paused = true)]
async fn the_level_shown_is_the_lower_one_and_never_falls_by_itself() {
    let rig = Rig::new();
    let (gateway, its) = (Gateway::new(rig.config()), policy(Mode::RobustShamir, 2, 3));
    let refusal = async |bucket, policy| {
        gateway.custodian.move_bucket(bucket, policy, false).await.err().unwrap().to_string()
    };
    assert!(refusal("its", policy(Mode::RobustKrawczyk, 2, 3)).await.contains("--downgrade"));
    assert!(refusal("bulk", policy(Mode::Replication, 1, 3)).await.contains("--downgrade"));
    assert!(refusal("bulk", policy(Mode::RobustKrawczyk, 2, 4)).await.contains("4 stores"));
    assert!(refusal("none", its).await.contains("no bucket"));

    let bucket = gateway.bucket("bulk").await;
    put(&bucket, "old", &data(0, 20_000)).await.unwrap();
    let slow_upload = stage(&bucket, &data(1, 20_000)).await.unwrap();
    let started = gateway.custodian.move_bucket("bulk", its, false).await;
    pass(30).await;
    assert_eq!(gateway.bucket("bulk").await.policy.level, Level::Computational);
    assert!(refusal("bulk", policy(Mode::RobustShamir, 3, 3)).await.contains("finish that"));
    assert_eq!(finish(started).await.files, 1);
    assert_eq!(gateway.bucket("bulk").await.policy.level, Level::Its);
    let lock = bucket.lock("slow").await.unwrap();
    assert!(lock.put(slow_upload, Attributes::new(), false).await.is_err());

    let weak = total(&rig.stores, |traffic| traffic.sent_bytes + traffic.received_bytes);
    put(&bucket, "new", &data(2, 20_000)).await.unwrap();
    expect(&bucket, "old", &data(0, 20_000)).await;
    assert_eq!(total(&rig.stores, |traffic| traffic.sent_bytes + traffic.received_bytes), weak);
}

/// The keys that recovery finds in copies of these stores, and whether it reports no hole.
fn recovered(rig: &Rig, stores: &[usize], k: Option<usize>) -> (Vec<String>, bool) {
    let root = tempfile::tempdir().unwrap();
    let folders: Vec<_> = stores.iter().map(|store| root.path().join(store.to_string())).collect();
    stores.iter().zip(&folders).for_each(|(&store, to)| write_files(to, &rig.files(store)));
    let mut remains = Remains::of_all(&folders, k).unwrap().next().unwrap();
    let versions = std::iter::from_fn(|| remains.next_versions().unwrap());
    (versions.map(|versions| versions[0].key.clone()).collect(), remains.holes.is_empty())
}

#[tokio::test(start_paused = true)]
async fn recovery_in_mid_move_believes_the_lower_k_only_from_enough_folders_or_when_told() {
    let rig = Rig::with(2, 3, 4);
    let gateway = Gateway::new(rig.config());
    put(&gateway.bucket("bulk").await, "old", &data(0, 100)).await.unwrap();
    let target = policy(Mode::RobustKrawczyk, 3, 4);
    gateway.custodian.move_bucket("bulk", target, false).await.unwrap();
    pass(30).await;
    put(&gateway.bucket("bulk").await, "new", &data(1, 100)).await.unwrap();

    let everything = (vec!["new".to_owned(), "old".to_owned()], true);
    assert_eq!(recovered(&rig, &[0, 1, 2], None), everything);
    // The first two could have made up the old index, and the catalogue's record of the move.
    assert_eq!(recovered(&rig, &[0, 1, 3], None), (vec!["new".to_owned()], false));
    assert_eq!(recovered(&rig, &[0, 1, 3], Some(2)), everything);
    assert_eq!(recovered(&rig, &[0, 1], None), (vec!["old".to_owned()], false));
}
