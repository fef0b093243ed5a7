//! The messages of audits and rebuilds: what a storage node is asked, and what it may answer.

use std::collections::VecDeque;
use std::fs;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use archistar_assurance::Level;
use archistar_audit::wire::{self, Answer, Flaw, Order, Request, Terms, Testimony};
use archistar_audit::{Element, Entry, Holder, Manifest, Node, Outcome, Session};
use archistar_backend::{Backend, Body, Demand, Error, Page, Result};
use archistar_shares::{Mode, Scheme, split};
use archistar_store::fuzzing::answer;
use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, stream};
use serde::Serialize;
use tempfile::{TempDir, tempdir};

use crate::support::{join, pick, pieces, seeded, without_waiting};

type Reply<T> = std::result::Result<T, String>;

const CALLERS: [&str; 3] = ["gateway", "auditor", "peer"];
const DATA_BYTES: u64 = 600;
/// The node never dials its peer, whose entry is there for its login.
const CONFIG: &str = r#"
    listen = "127.0.0.1:0"
    gateways = [{ access_key = "gateway", secret_key = "s", read = [""], write = ["new/"] },
                { access_key = "auditor", secret_key = "s", audit = [""] }]
    peers = [{ id = 2, access_key = "peer", secret_key = "s", computational = "http://127.0.0.1" }]
"#;

fn scheme(k: usize) -> Scheme {
    Scheme::new(Mode::RobustKrawczyk, k, 4).unwrap().with_chunk_log2(8).unwrap()
}

fn holder(number: u8) -> Holder {
    Holder { store: number.into(), number }
}

fn manifest(holders: u8) -> Manifest {
    let blocks = 0..scheme(2).block_count(DATA_BYTES);
    Manifest {
        prefix: "old/".into(),
        level: Level::Computational,
        k: 2,
        holders: (1..=holders).map(holder).collect(),
        entries: vec![Entry { name: "share".into(), data_bytes: DATA_BYTES, blocks }],
    }
}

/// Requests to one node, each after its caller. Terms name the manifest that was sealed last.
pub fn custody_request(input: &[u8]) -> Option<()> {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
        let folder = tempdir().unwrap();
        let (_, shares) = split(scheme(2), &[7; DATA_BYTES as usize], &mut seeded(1)).unwrap();
        fs::create_dir(folder.path().join("old")).unwrap();
        fs::write(folder.path().join("old/share"), &shares[0]).unwrap();
        folder
    });
    let (mut sealed, mut messages) = (None, Vec::new());
    for piece in pieces(input) {
        let (&caller, message) = piece.split_first()?;
        let mut request = wire::decode(message);
        match &mut request {
            Ok(Request::Seal { manifest, .. }) => sealed = Some(manifest.ticket().manifest),
            Ok(Request::Deal { terms, .. } | Request::Challenge { terms, .. }) => {
                terms.manifest = sealed.unwrap_or(terms.manifest);
            }
            _ => {}
        }
        let message = request.map_or_else(|_| message.to_vec().into(), |it| wire::encode(&it));
        messages.push((pick(&CALLERS, caller), message));
    }
    let requests: Vec<_> =
        messages.iter().map(|(caller, message)| (*caller, &message[..])).collect();
    let config = toml::from_str(&format!("dir = {:?}{CONFIG}", FOLDER.path())).unwrap();
    let replies = without_waiting(answer(config, &requests)).unwrap();
    _ = fs::remove_dir_all(FOLDER.path().join("new"));
    assert_eq!(fs::read_dir(FOLDER.path()).unwrap().count(), [".incoming", "old"].len());
    replies.iter().try_for_each(|reply| wire::decode::<Reply<()>>(reply).unwrap().ok())
}

pub fn requests() -> Vec<Vec<u8>> {
    let (digest, challenge, id) = (manifest(2).ticket().manifest, Element([9; 16]), [8; 16]);
    let terms = Terms { manifest: digest, challenge, blocks: 0..3, slices: 1, skipped: vec![] };
    let order = Order {
        id,
        name: "old/share".into(),
        level: Level::Computational,
        scheme: scheme(2),
        data_bytes: DATA_BYTES,
        stripes: 0..2,
        helpers: vec![holder(1), holder(2)],
        target: holder(3),
    };
    // With itself for its only helper, a target needs no peer.
    let (name, helpers) = ("new/share".into(), vec![holder(3)]);
    let alone = Order { name, scheme: scheme(1), stripes: 0..3, helpers, ..order.clone() };
    let close = Request::Close { id, head: "head".into(), frames: vec!["frame".into(); 3] };
    let seal = || (0, Request::Seal { manifest: manifest(2), store: 1 });
    let deal = Request::Deal { terms: terms.clone(), stores: vec![2] };
    let talks = [
        vec![seal(), (1, Request::Recall(digest)), (2, deal)],
        vec![seal(), (0, Request::Challenge { terms, brought: vec![(2, vec![challenge])] })],
        vec![(0, Request::Split { order: order.clone(), store: 1 }), (2, Request::Part(id))],
        vec![(0, Request::Witness { order, challenge }), (0, Request::Peers(Level::Its))],
        vec![(0, Request::Gather(alone)), (0, close)],
    ];
    let send = |(caller, request): (u8, Request)| [&[caller], &wire::encode(&request)[..]].concat();
    talks.map(|talk| join(talk.into_iter().map(send))).into()
}

/// Storage nodes that give these replies in turn, whatever they are asked.
struct Script(Mutex<VecDeque<Bytes>>);

#[async_trait]
impl Backend for Script {
    async fn put(&self, _: &str, _: u64, _: Body) -> Result<()> {
        Err(Error::NotFound)
    }

    async fn get(&self, _: &str, _: Option<Range<u64>>) -> Result<Body> {
        Err(Error::NotFound)
    }

    async fn list(&self, _: &str, _: Option<&str>) -> Result<Page> {
        Err(Error::NotFound)
    }

    async fn delete(&self, _: &str) -> Result<()> {
        Err(Error::NotFound)
    }

    async fn admit(&self, _: Demand) -> Result<()> {
        Ok(())
    }

    async fn call(&self, _: Bytes) -> Result<Body> {
        Ok(stream::iter(self.0.lock().unwrap().pop_front().map(Ok)).boxed())
    }
}

/// The replies of four nodes to an audit.
pub fn custody_reply(input: &[u8]) -> Option<()> {
    _ = wire::decode::<Reply<Testimony>>(input);
    let replies = pieces(input).into_iter().map(Bytes::copy_from_slice).collect();
    let script = Arc::new(Script(Mutex::new(replies)));
    let node = |id| Node { id, name: String::new(), computational: script.clone(), its: None };
    without_waiting(async {
        let session = Session::seal(&manifest(4), (1..=4).map(node).collect()).await.ok()?;
        match session.check(Vec::new()).await.ok()? {
            Outcome::Complaints(complaints) => assert!(complaints.keys().eq(&[0])),
            Outcome::Answered(failed) => {
                for found in session.narrow(failed).await.ok()? {
                    assert!(
                        found.suspects.len() <= 1 && found.blocks.end <= session.ticket().blocks
                    );
                }
            }
        }
        Some(())
    })
}

fn reply(value: impl Serialize) -> Vec<u8> {
    wire::encode(&Ok::<_, String>(value)).into()
}

pub fn replies() -> Vec<Vec<u8>> {
    let recalled = |peers: &[u16]| vec![reply(Some(peers)); 4];
    // The last node's answers are off the others' polynomial by `error`.
    let round = |slices: usize, error: u8| {
        [0, 0, 0, error].map(|byte| reply(Answer::Sums(vec![Element([byte; 16]); slices]))).to_vec()
    };
    let complaints = vec![reply(Answer::Complaints(vec![(0, Flaw::Missing)])); 4];
    let masks = vec![reply(vec![vec![Element([9; 16])]; 3]); 4];
    let talks = [
        vec![recalled(&[1, 2, 3, 4]), round(1, 1), round(3, 1)],
        vec![recalled(&[1, 2, 3, 4]), complaints],
        vec![recalled(&[]), masks, round(1, 0)],
    ];
    talks.map(|talk| join(talk.concat())).into()
}
