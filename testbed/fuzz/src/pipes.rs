//! The encryptors' records, and what travels inside them: a circuit's opening and relayed key.

use std::cell::Cell;
use std::collections::HashSet;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use archistar_encryptor::{Epoch, Epochs, Pads, Pipe, Suite, VouchedKey};
use archistar_keystore::{LOT_BYTES, Lot, LotId};
use archistar_link::{Link, Refusal, Request};
use archistar_relay::{Config, Network, fuzzing};
use archistar_topology::{Cargo, Route};
use async_trait::async_trait;
use futures::executor::block_on;
use futures::future::join_all;
use serde::ser::{Serialize, SerializeTuple, Serializer};
use tempfile::{TempDir, tempdir};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex, split};

use crate::link::open_link;
use crate::support::{encode, join, pick, pieces, seeded, without_waiting};

/// No suite means one-time pad.
const SUITES: [Option<Suite>; 3] = [None, Some(Suite::Aes256Gcm), Some(Suite::ChaCha20Poly1305)];
const TEXT_BYTES: [usize; 4] = [20, 1, 300, 7];
const WIRE_BYTES: usize = 1 << 20;

/// Key that follows from its name.
#[derive(Default)]
struct Supply {
    drawn: AtomicU32,
    claimed: Mutex<HashSet<LotId>>,
}

fn lot(id: LotId) -> Lot {
    Lot { id, key: seeded(id.0 as u64).take_bytes(LOT_BYTES).into() }
}

#[async_trait]
impl Pads for Supply {
    async fn draw(&self, count: usize) -> io::Result<Vec<Lot>> {
        Ok((0..count).map(|_| lot(LotId(self.drawn.fetch_add(1, Relaxed).into()))).collect())
    }

    fn claim(&self, ids: &[LotId]) -> io::Result<Vec<Lot>> {
        let claim = |&id| self.claimed.lock().unwrap().insert(id).then(|| lot(id));
        ids.iter().map(claim).collect::<Option<_>>().ok_or(io::ErrorKind::NotFound.into())
    }
}

#[async_trait]
impl Epochs for Supply {
    async fn for_sending(&self, _: usize) -> io::Result<Epoch> {
        self.for_receiving(self.drawn.fetch_add(1, Relaxed) / 2).await
    }

    async fn for_receiving(&self, number: u32) -> io::Result<Epoch> {
        Ok(Epoch { number, secret: [number as u8; 32].into() })
    }
}

fn pipe(suite: Option<Suite>, wire: DuplexStream) -> Pipe {
    let supply = Arc::new(Supply::default());
    let Some(suite) = suite else { return Pipe::padded(wire, supply) };
    let (reader, writer) = split(wire);
    Pipe::ciphered(reader, writer, supply, suite, &[1; 32].into()).unwrap()
}

/// A suite, and the wire. Whatever comes out must be the start of what went in.
pub fn record(input: &[u8]) -> Option<()> {
    let (&suite, wire) = input.split_first()?;
    let (mut near, far) = duplex(wire.len() + 1);
    let mut pipe = pipe(pick(&SUITES, suite), far);
    block_on(async {
        near.write_all(wire).await.unwrap();
        drop(near);
        for bytes in TEXT_BYTES {
            assert_eq!(pipe.receive::<Vec<u8>>().await.ok()?, vec![7; bytes]);
        }
        assert!(pipe.receive::<()>().await.is_err());
        Some(())
    })
}

pub fn records() -> Vec<Vec<u8>> {
    let send = async |suite: u8| {
        let ((near, mut far), mut input) = (duplex(WIRE_BYTES), vec![suite]);
        let mut pipe = pipe(pick(&SUITES, suite), near);
        for bytes in TEXT_BYTES {
            pipe.send(&vec![7_u8; bytes]).await.unwrap();
        }
        drop(pipe);
        far.read_to_end(&mut input).await.unwrap();
        input
    };
    (0..3).map(|suite| block_on(send(suite))).collect()
}

/// Bytes that are sent as they are.
struct Verbatim<'a>(&'a [u8]);

impl Serialize for Verbatim<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(self.0.len())?;
        self.0.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
        tuple.end()
    }
}

/// Each letter is a site.
fn route(cargo: Cargo, path: &str) -> Route {
    Route { cargo, path: path.chars().map(String::from).collect() }
}

/// Messages to site b, each after the number of its pipe. They are sealed as a peer would.
pub fn circuit(input: &[u8]) -> Option<()> {
    static LINK: LazyLock<(Arc<Link>, TempDir)> = LazyLock::new(|| {
        let folder = tempdir().unwrap();
        (open_link(folder.path()), folder)
    });
    let mut routes = ["ab", "oab", "oxab"].map(|path| route(Cargo::Keys, path)).to_vec();
    routes.extend(["ab", "aba", "abc"].map(|path| route(Cargo::Shares, path)));
    let (site, links, randomness) = ("b".into(), vec![LINK.0.clone()], Default::default());
    let network =
        Network::new(Config { site, links, routes, threshold: 2, store: None, randomness });
    let (messages, deliveries) = (pieces(input), Cell::new(0));
    let mut inbox = network.receive_keys("kme");
    let consume = async {
        while let Some(delivery) = inbox.recv().await {
            assert!(["a", "o"].contains(&&*delivery.origin));
            deliveries.update(|count| count + 1);
            delivery.receipt.send(Ok(())).unwrap();
        }
    };
    let converse = async |number: u8| {
        let (near, far) = duplex(WIRE_BYTES);
        let (mut near, far) = (pipe(None, near), pipe(None, far));
        let (messages, deliveries) = (&messages, &deliveries);
        let ask = async move {
            let own = messages.iter().filter_map(|message| message.strip_prefix(&[number]));
            for (place, message) in own.filter(|message| !message.is_empty()).enumerate() {
                near.send(&Verbatim(message)).await.ok()?;
                if place == 0 {
                    _ = near.receive::<Result<(), Refusal>>().await.ok()?;
                } else {
                    near.receive::<Result<(), String>>().await.ok()?.ok()?;
                    assert!(deliveries.get() > 0, "a receipt for a key that nobody got");
                }
            }
            Some(())
        };
        tokio::join!(ask, fuzzing::serve(&network, far)).0
    };
    without_waiting(async {
        tokio::select! {
            biased;
            pipes = join_all([converse(0), converse(1)]) => pipes.into_iter().collect(),
            () = consume => None,
        }
    })
}

pub fn circuits() -> Vec<Vec<u8>> {
    let open = |pipe: u8, cargo, path| encode(&(pipe, route(cargo, path), None::<Request>));
    let secret = seeded(1).take_bytes(VouchedKey::COST_BYTES + 8);
    let heading = ([1_u8, 1], "kme", "label", VouchedKey::new(&secret, &[]).unwrap().tag());
    let part = |pipe: u8, share: &[u8]| encode(&(pipe, heading, share));
    let opens = [open(0, Cargo::Keys, "oab"), open(1, Cargo::Keys, "oxab")];
    let admit = encode(&(1_u8, route(Cargo::Shares, "aba"), Some(Request::default())));
    vec![
        join([open(0, Cargo::Keys, "ab"), part(0, &secret), part(0, &secret)]),
        join([opens, [part(0, &secret), part(1, &vec![0; secret.len()])]].concat()),
        join([open(0, Cargo::Shares, "ab"), admit]),
    ]
}
