//! What a storage node is asked beyond S3.
//!
//! A message is a version byte and a postcard value. A reply is a `Result` of the type that its
//! request names and a text; zeros may precede it, to show that the node is at work. A node
//! refuses a version that it does not know in its own newest, which tells the caller what to speak.

use std::ops::Range;

use archistar_assurance::Level;
use archistar_bounded::{AtMost, at_most};
use archistar_shares::Scheme;
use archistar_version::Versions;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::manifest::length;
use crate::{Digest, Element, Holder, Manifest};

const VERSIONS: Versions = Versions::new("the custody message", 1..=1);
/// The longest message.
pub const MAX_BYTES: usize = 4 << 20;
/// The most payload that one step of a rebuild moves.
pub const WINDOW_BYTES: u64 = 1 << 20;
/// The stripes of a window with the smallest chunks.
const MAX_FRAMES: usize = WINDOW_BYTES as usize / 256;
const MAX_HOLDERS: usize = u8::MAX as usize;

/// Names the rebuilding of one share.
pub type RebuildId = [u8; 16];

/// A request to a storage node.
#[derive(Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Request {
    /// From a gateway: if the manifest is sealed, the peers that this node reaches at its level.
    /// `Option<Vec<u16>>`.
    Recall(Digest),
    /// From a gateway: keep this manifest, in which you are `store`. Replies like `Recall`.
    Seal { manifest: Manifest, store: u16 },
    /// From a peer, or a gateway on its behalf: your parts of these stores' masks. [`Masks`].
    Deal { terms: Terms, stores: Vec<u16> },
    /// From an auditor: answer. A gateway may bring other stores' parts of the mask. [`Answer`].
    Challenge {
        terms: Terms,
        #[serde(deserialize_with = "at_most::<MAX_HOLDERS, _, _>")]
        brought: Vec<(u16, Mask)>,
    },

    /// From a gateway: whom do you reach at this level? `Vec<u16>`.
    Peers(Level),
    /// From a gateway: weight your payloads, as `store`, and split them. `()`.
    Split { order: Order, store: u16 },
    /// From a helper: my part of what you split. `Bytes`.
    Part(RebuildId),
    /// From the target: the sum of your parts. `Bytes`.
    Sum(RebuildId),
    /// From a gateway: add the helpers' sums, and show the payloads. `Bytes`.
    Gather(Order),
    /// From a gateway: what shows whether a rebuilt payload is right. [`Testimony`].
    Witness { order: Order, challenge: Element },
    /// From a gateway: append this head, and the gathered payloads with these frames. The share
    /// takes its place after its last stripe. `()`.
    Close {
        id: RebuildId,
        head: Bytes,
        #[serde(deserialize_with = "at_most::<MAX_FRAMES, _, _>")]
        frames: Vec<Bytes>,
    },
}

/// One round of an audit. A mask belongs to its terms, so nodes that are given different ones
/// answer with unrelated masks, and their answers together still show nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// A sealed manifest.
    pub manifest: Digest,
    /// The point at which the hash is evaluated.
    pub challenge: Element,
    /// The blocks to hash.
    pub blocks: Range<u64>,
    /// Into how many slices they are cut, each with its own mask and answer.
    pub slices: u8,
    /// The entries to leave out, in rising order.
    pub skipped: Vec<u32>,
}

impl Terms {
    /// The blocks of each slice.
    pub fn slices(&self) -> impl Iterator<Item = Range<u64>> {
        let (count, slices) = (u128::from(length(&self.blocks)), u128::from(self.slices));
        let edge = move |slice: u128| self.blocks.start + (count * slice / slices) as u64;
        (0..slices).map(move |slice| edge(slice)..edge(slice + 1))
    }
}

/// A mask, or a part of one, for each slice.
pub type Mask = Vec<Element>;

/// A part of a mask for each of some stores.
pub type Masks = AtMost<MAX_HOLDERS, Mask>;

/// What a node says to a challenge.
#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// The masked hash of each slice.
    Sums(Vec<Element>),
    /// The entries that it cannot hash. A hash without them would give away that of what it lacks.
    Complaints(Vec<(u32, Flaw)>),
}

/// What is wrong with a share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flaw {
    /// The store has no such file.
    Missing,
    /// Some of its bytes are wrong.
    Damaged,
}

/// One step in rebuilding a share between nodes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    /// The same at every step.
    pub id: RebuildId,
    /// The file's whole name.
    pub name: String,
    /// The level at which parts and sums travel.
    pub level: Level,
    /// How the file is shared.
    pub scheme: Scheme,
    /// The size of its data.
    pub data_bytes: u64,
    /// The stripes of this step.
    pub stripes: Range<u64>,
    /// The k nodes that the share is rebuilt from.
    pub helpers: Vec<Holder>,
    /// The node that gets it.
    pub target: Holder,
}

impl Order {
    /// The size of each stripe's payload.
    pub fn payload_sizes(&self) -> impl Iterator<Item = usize> {
        self.stripes.clone().map(|s| self.scheme.payload_bytes(self.data_bytes, s) as usize)
    }

    /// The size of all the payloads.
    pub fn payload_bytes(&self) -> usize {
        self.payload_sizes().sum()
    }

    /// Whether the share ends with this step.
    pub fn is_last(&self) -> bool {
        self.stripes.end == self.scheme.stripe_count(self.data_bytes)
    }
}

/// What a node shows of some stripes of its share, in place of their payloads.
#[derive(Serialize, Deserialize)]
pub struct Testimony {
    /// The share's head, at the first step.
    pub head: Bytes,
    /// The hash of the payloads.
    pub hash: Element,
    /// What follows each payload.
    #[serde(deserialize_with = "at_most::<MAX_FRAMES, _, _>")]
    pub frames: Vec<Bytes>,
}

/// A request or a reply as it is sent.
pub fn encode(message: &impl Serialize) -> Bytes {
    postcard::to_extend(message, vec![VERSIONS.newest()]).expect("a vector grows as needed").into()
}

/// Parses a request or a reply.
pub fn decode<T: DeserializeOwned>(message: &[u8]) -> Result<T, String> {
    let (&version, rest) = message.split_first().ok_or("a message is empty")?;
    VERSIONS.check(version).map_err(|unknown| unknown.to_string())?;
    postcard::from_bytes(rest).or(Err("a message is malformed".into()))
}
