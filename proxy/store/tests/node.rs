//! The storage node, through the client that gateways use.

use std::fs;
use std::ops::Range;
use std::path::Path;

use archistar_backend::s3::{S3Backend, S3Config};
use archistar_backend::{Backend, Error, OVERHEAD_BYTES, Result};
use archistar_store::{Config, Store};
use bytes::Bytes;
use futures::future::{pending, try_join_all};
use futures::{StreamExt, TryStreamExt, stream};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const CONFIG: &str = r#"
listen = "127.0.0.1:0"
dir = "shares"
gateways = [
    { access_key = "all", secret_key = "secret", write = [""] },
    { access_key = "guest", secret_key = "secret", write = ["own/"], read = ["seen/"] },
]"#;

async fn open(base: &Path) -> anyhow::Result<Store> {
    Store::open(toml::from_str(CONFIG).unwrap(), base).await
}

/// Starts a node, and returns its folder and its address.
async fn start() -> (TempDir, String) {
    let base = TempDir::new().unwrap();
    let store = open(base.path()).await.unwrap();
    let address = store.address().unwrap().to_string();
    tokio::spawn(store.serve(pending::<()>()));
    (base, address)
}

fn config(address: &str, access_key: &str) -> S3Config {
    S3Config {
        endpoint: format!("http://{address}").parse().unwrap(),
        bucket: "archistar".into(),
        region: "us-east-1".into(),
        access_key: access_key.into(),
        secret_key: "secret".into(),
        tls: Default::default(),
        admission: None,
    }
}

fn client(address: &str, access_key: &str) -> S3Backend {
    S3Backend::new(config(address, access_key)).unwrap()
}

async fn put(store: &S3Backend, name: &str, data: &[u8]) -> Result<()> {
    let chunks: Vec<_> = data.chunks(100_000).map(Bytes::copy_from_slice).map(Ok).collect();
    store.put(name, data.len() as u64, stream::iter(chunks).boxed()).await
}

async fn get(store: &S3Backend, name: &str, range: Option<Range<u64>>) -> Result<Vec<u8>> {
    Ok(store.get(name, range).await?.try_collect::<Vec<_>>().await?.concat())
}

async fn list(store: &S3Backend, prefix: &str, after: Option<&str>) -> Vec<String> {
    store.list(prefix, after).await.unwrap().files.into_iter().map(|file| file.name).collect()
}

fn assert_refused<T>(outcome: Result<T>, code: &str) {
    assert!(matches!(outcome, Err(Error::Failed(why)) if why.contains(code)), "expected {code}");
}

#[tokio::test]
async fn files_come_back_whole_and_in_ranges() {
    let (base, address) = start().await;
    let store = client(&address, "all");
    let data: Vec<u8> = (0..40_000_003u32).map(|i| (i ^ i >> 11) as u8).collect();
    for size in [0, 1, 512 << 10, data.len()] {
        put(&store, "a/b/c", &data[..size]).await.unwrap();
        assert_eq!(get(&store, "a/b/c", None).await.unwrap(), data[..size]);
    }
    assert_eq!(get(&store, "a/b/c", Some(5..700_000)).await.unwrap(), data[5..700_000]);
    assert_eq!(get(&store, "a/b/c", Some(40_000_000..u64::MAX)).await.unwrap(), data[40_000_000..]);
    assert_eq!(get(&store, "a/b/c", Some(50_000_000..50_000_001)).await.unwrap(), b"");
    for missing in ["a/b/d", "a/b", "a/b/c/d"] {
        assert_eq!(get(&store, missing, None).await, Err(Error::NotFound));
        store.delete(missing).await.unwrap();
    }
    store.delete("a/b/c").await.unwrap();
    assert!(!base.path().join("shares/a").exists());
}

#[tokio::test]
async fn a_bad_body_stores_nothing() {
    let (_base, address) = start().await;
    let store = client(&address, "all");
    put(&store, "file", b"kept").await.unwrap();
    let (data, failure) = (Ok(Bytes::from("data")), Err(Error::Failed("broken".into())));
    for (bytes, chunks) in [
        (5, vec![data.clone()]),
        (3, vec![data.clone()]),
        (0, vec![data.clone()]),
        (4, vec![data.clone(), data.clone()]),
        (4, vec![data.clone(), failure.clone()]),
        (0, vec![failure.clone()]),
    ] {
        assert!(store.put("file", bytes, stream::iter(chunks).boxed()).await.is_err());
        assert_eq!(get(&store, "file", None).await.unwrap(), b"kept");
    }
}

#[tokio::test]
async fn listings_agree_with_a_sorted_list() {
    let (base, address) = start().await;
    let store = client(&address, "all");
    let mut names = ["a-b", "a.b", "a/a/a", "a/a-", "a/b", "a0", "b/a", "c"];
    try_join_all(names.map(|name| put(&store, name, b""))).await.unwrap();
    fs::write(base.path().join("shares/.incoming/half"), "").unwrap();
    names.sort_unstable();
    for prefix in ["", "a", "a/", "a/a", "a/a/", "a0/", "x/", ".", ".incoming/", "../", "/"] {
        for after in names.into_iter().chain(["", "a/", "a/a", "z"]) {
            let expected =
                names.into_iter().filter(|name| name.starts_with(prefix) && *name > after);
            assert_eq!(list(&store, prefix, Some(after)).await, expected.collect::<Vec<_>>());
        }
    }
}

#[tokio::test]
async fn long_listings_come_in_pages() {
    let (base, address) = start().await;
    let store = client(&address, "all");
    (0..1001).for_each(|i| fs::write(base.path().join(format!("shares/{i:04}")), "abc").unwrap());
    let first = store.list("", None).await.unwrap();
    assert_eq!((first.files.len(), first.files[0].bytes, first.truncated), (1000, 3, true));
    let last = store.list("", Some("0000")).await.unwrap();
    assert_eq!((last.files[999].name.as_str(), last.truncated), ("1000", false));
}

#[tokio::test(flavor = "multi_thread")]
async fn pruning_folders_fails_no_concurrent_put() {
    let (_base, address) = start().await;
    let store = &client(&address, "all");
    let churn = |writer: u32| async move {
        for _ in 0..50 {
            put(store, &format!("a/b/{writer}"), b"").await?;
            store.delete(&format!("a/b/{writer}")).await?;
        }
        Ok::<_, Error>(())
    };
    try_join_all((0..3).map(churn)).await.unwrap();
}

#[tokio::test]
async fn a_gateway_gets_only_what_was_granted() {
    let (_base, address) = start().await;
    let (all, guest) = (client(&address, "all"), client(&address, "guest"));
    try_join_all(["seen/a", "hidden/a"].map(|name| put(&all, name, b"x"))).await.unwrap();
    put(&guest, "own/a", b"x").await.unwrap();
    assert_eq!(list(&guest, "seen/", None).await, ["seen/a"]);
    assert_eq!(get(&guest, "seen/a", None).await.unwrap(), b"x");
    assert_refused(put(&guest, "seen/a", b"y").await, "AccessDenied");
    assert_refused(guest.delete("seen/a").await, "AccessDenied");
    assert_refused(get(&guest, "hidden/a", None).await, "AccessDenied");
    assert_refused(guest.list("", None).await, "AccessDenied");
    assert_eq!(list(&guest, "own/../hidden/", None).await, [""; 0]);
    assert_refused(put(&all, ".incoming/a", b"").await, "InvalidArgument");
    assert_refused(client(&address, "stranger").list("", None).await, "403");
    let elsewhere = S3Backend::new(S3Config { bucket: "other".into(), ..config(&address, "all") });
    assert_refused(get(&elsewhere.unwrap(), "seen/a", None).await, "NoSuchBucket");
}

#[tokio::test]
async fn a_node_holds_its_folder_and_clears_leftovers() {
    let base = TempDir::new().unwrap();
    let first = open(base.path()).await.unwrap();
    let leftover = base.path().join("shares/.incoming/half");
    fs::write(&leftover, "").unwrap();
    let refusal = open(base.path()).await.err().unwrap();
    assert!(format!("{refusal:#}").contains("another storage node") && leftover.exists());
    drop(first);
    open(base.path()).await.unwrap();
    assert!(!leftover.exists());
}

/// A gateway admits each request on a padded link with this much for its headers, each way.
#[tokio::test]
async fn headers_cost_no_more_than_is_admitted() {
    let (_base, address) = start().await;
    let tap = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let store = client(&tap.local_addr().unwrap().to_string(), "all");
    let name = format!("{0}/d/00/{0}", "0".repeat(32));
    let requests = async {
        put(&store, &name, b"x").await.unwrap();
        get(&store, &name, Some(0..1 << 40)).await.unwrap();
    };
    let relay = async {
        let (mut near, _) = tap.accept().await.unwrap();
        let mut far = TcpStream::connect(address).await.unwrap();
        let ((mut from_near, mut to_near), (mut from_far, mut to_far)) =
            (near.split(), far.split());
        let (mut up, mut down) =
            ((&mut from_near).take(2 * OVERHEAD_BYTES), (&mut from_far).take(OVERHEAD_BYTES));
        tokio::select! {
            _ = tokio::io::copy(&mut up, &mut to_far) => {}
            _ = tokio::io::copy(&mut down, &mut to_near) => {}
        }
        to_near.shutdown().await.unwrap();
    };
    tokio::select! {
        () = requests => {}
        () = relay => panic!("the headers are too long"),
    }
}

#[test]
fn the_folder_of_the_configuration_is_never_served() {
    let site = TempDir::new().unwrap();
    fs::create_dir(site.path().join("shares")).unwrap();
    let is_accepted = |dir: &str| {
        let config: Config = toml::from_str(&CONFIG.replace("shares", dir)).unwrap();
        config.check_outside(&site.path().join("shares/../store.toml")).is_ok()
    };
    assert_eq!(["shares", "new", "../new"].map(is_accepted), [true; 3]);
    assert_eq!(["", ".", "..", "/", "shares/.."].map(is_accepted), [false; 5]);
}
