//! What a link end reads: a caller's offer, its session's messages, and a detector unit's reports.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use archistar_encryptor::hybrid::{self, PublicKey};
use archistar_keystore::{Account, Batch, End, KeyStore, LOT_BYTES, LotId, PerEnd, Purpose, Seed};
use archistar_link::fuzzing::{Listener, read_report};
use archistar_link::{Caller, Config, Link, Settings, Site, Source};
use tempfile::{TempDir, tempdir};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

use crate::support::{encode, join, pieces, seeded};

const LOOPBACK: &str = "127.0.0.1:0";

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

/// The end at site b of a link from site a. It never runs, and so dials nobody.
pub fn open_link(folder: &Path) -> Arc<Link> {
    let site = Site {
        name: "b".into(),
        state: folder.into(),
        seeds: folder.into(),
        storage_key: [0; 32].into(),
        offload: None,
        randomness: Default::default(),
        production: false,
    };
    let (source, settings) = (Source::Tags(LOOPBACK.parse().unwrap()), Settings::default());
    let config =
        Config { peer: "a".into(), address: String::new(), end: End::Bob, source, settings };
    RUNTIME.block_on(Link::open(site, config)).unwrap()
}

fn framed(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u32).to_be_bytes(), message].concat()
}

/// What a caller sends first, and perhaps the public key in its greeting.
pub fn offer(input: &[u8]) -> Option<()> {
    static PORT: LazyLock<TcpListener> =
        LazyLock::new(|| RUNTIME.block_on(TcpListener::bind(LOOPBACK)).unwrap());
    let (port, pieces) = (&*PORT, pieces(input));
    RUNTIME.block_on(async {
        let mut caller = TcpStream::connect(port.local_addr().unwrap()).await.unwrap();
        let (callee, _) = port.accept().await.unwrap();
        // A reset leaves no port waiting, of which there would soon be none left.
        callee.set_zero_linger().unwrap();
        caller.write_all(pieces[0]).await.unwrap();
        caller.shutdown().await.unwrap();
        assert!(Caller::greet(callee).await.ok()?.site().len() < pieces[0].len());
        Some(())
    })?;
    let Some(key) = pieces.get(1) else { return Some(()) };
    postcard::from_bytes::<PublicKey>(key).ok()?.encapsulate(&[]).ok().map(drop)
}

pub fn offers() -> Vec<Vec<u8>> {
    let offer = |kind: u8| framed(&encode(&(1..=1_u8, encode(&("a", kind, 1_u8, [5_u8; 16])))));
    vec![offer(0), offer(1), join([offer(0), encode(&hybrid::generate().1)])]
}

fn seed(number: u32) -> Seed {
    Seed::generate(number, &mut seeded(1)).unwrap()
}

fn batch() -> Batch {
    let (key, lots) = (vec![7; 2 * LOT_BYTES].into(), PerEnd([1; 2]));
    Batch { id: 5, key, lots, emulated: true, computational: false }
}

struct Bob {
    listener: Listener,
    seed_number: u32,
    _folder: TempDir,
}

/// Alice's messages. After the first, Bob leases a lot and offers new key.
pub fn session(input: &[u8]) -> Option<()> {
    static BOB: LazyLock<Mutex<Bob>> = LazyLock::new(|| {
        let folder = tempdir().unwrap();
        let listener = Listener::new(open_link(folder.path())).unwrap();
        Bob { listener, seed_number: 0, _folder: folder }.into()
    });
    let Bob { listener, seed_number, .. } = &mut *BOB.lock().unwrap();
    *seed_number += 1;
    listener.restart(&seed(*seed_number)).unwrap();
    let mut claimed = HashSet::new();
    for (place, message) in pieces(input).into_iter().enumerate() {
        RUNTIME.block_on(listener.hear(&framed(message))).ok()?;
        assert_eq!(listener.divide(3).0.iter().sum::<u64>(), 3);
        let work = |account: &mut Account, store: &mut KeyStore| {
            if place == 0 {
                account.lease(store, Purpose::Authentication, 1)?;
                account.offer(store, batch(), 0)?;
            }
            if let Ok(lot) = account.claim(LotId(5 << 20)) {
                assert!(claimed.insert(lot.id), "a lot is handed out twice");
            }
            Ok(())
        };
        listener.with_account(work).unwrap();
    }
    Some(())
}

pub fn sessions() -> Vec<Vec<u8>> {
    let folder = tempdir().unwrap();
    let mut store = KeyStore::open(&folder.path().join("keys"), [0; 32].into()).unwrap();
    store.plant(&seed(1), 0).unwrap();
    let holdings = Account::open(End::Alice, &store, 0).unwrap().next_message().unwrap();
    let holdings = encode(&(1_u8, holdings));
    let (new, tag) = (vec![LotId(5 << 20)], [9_u8; 16]);
    let (_, capsule) = hybrid::generate().1.encapsulate(&[]).unwrap();
    // The numbers are those of the messages' variants.
    let (_, _, runs): (u8, u8, Vec<(LotId, LotId)>) = postcard::from_bytes(&holdings).unwrap();
    let (hers, his) = (vec![runs[0].0], vec![LotId(runs[0].0.0 + 16)]);
    let lease = |lots| encode(&([1_u8, 2, 7], lots));
    let accounting =
        vec![vec![1, 1, 5], lease(&new), encode(&([1_u8, 3, 1], his)), encode(&([1_u8, 4], &hers))];
    let others = vec![
        vec![0],
        vec![2, 1, 2],
        vec![4, 0, 1, 1, 7],
        encode(&([4_u8, 0, 2, 5, 1, 2, 1], &hers, tag)),
        encode(&([4_u8, 1], vec!["a"], [5_u8, 1, 2], tag)),
    ];
    let rekeying = vec![lease(&hers), encode(&([3_u8, 0], &hers, capsule))];
    [accounting, others, rekeying].map(|rest| join([vec![holdings.clone()], rest].concat())).into()
}

pub fn report(datagram: &[u8]) -> Option<()> {
    let (is_tampered, alarm) = read_report(datagram)?;
    let &[b'D', b'U', 1, flags, bright, dead] = datagram else { panic!("it is no report") };
    assert_eq!((is_tampered, alarm.is_some()), (flags & 1 == 1, flags | bright | dead != 0));
    Some(())
}

pub fn reports() -> Vec<Vec<u8>> {
    vec![b"DU\x01\0\0\0".into(), b"DU\x01\x05\x03\x08".into()]
}
