//! The messages on the wire. Any change here needs a new version in `channel`.

use archistar_bits::Bits;
use archistar_bounded::at_most;
use archistar_reconcile::{Request, Response};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Delays, Role, Status};

const MAX_TERMS: usize = 64;

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// Each end's first message.
    Hello(Hello),
    /// From the publisher to the searcher.
    Times(Times),
    /// From the searcher to the publisher.
    Matches(Matches),
    /// Between the leader, whose bits become the key, and the follower, who decodes.
    Block(BlockMessage),
}

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub role: Role,
    pub run_id: [u8; 32],
    #[serde(deserialize_with = "at_most::<MAX_TERMS, _, _>")]
    pub terms: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Times {
    /// Events without their detectors, as a tag stream.
    Bare(Bytes),
    /// Events with their detectors. They calibrate, and never become key.
    Disclosed(Bytes),
    /// No more will follow.
    End,
}

#[derive(Serialize, Deserialize)]
pub struct Matches {
    /// For each new pair, how many of the publisher's events to skip before it.
    pub skips: Vec<u64>,
    /// No later pair will have one of the publisher's first so many events.
    pub settled: u64,
    /// How many more batches of times the publisher may send.
    pub credit: u8,
    /// The delays of the publisher's detectors, once they are measured.
    pub delays_ps: Option<Delays>,
    pub status: Status,
    /// No more will follow.
    pub end: bool,
}

/// In the order of their use.
#[derive(Serialize, Deserialize)]
pub enum BlockMessage {
    /// Leader: takes as many of the oldest pairs as it has bases.
    Open { bases: Bits, intensities: Vec<u8> },
    /// Follower: which of the sifted bits are the sample, its values there, and whether its
    /// values as a whole are too lopsided for key.
    Sample { bases: Bits, chosen: Bits, values: Bits, lopsided: bool },
    /// Leader: its values in the sample.
    Compare { values: Bits },
    /// Follower: asks for parities.
    Request(Request),
    /// Leader: gives them.
    Response(Response),
    /// Follower: it has corrected so many bits. `computational` is this end's part of the label.
    Corrected { corrected_bits: u64, computational: bool },
    /// Leader: the Toeplitz matrix, which it has applied. The seed is empty if no key is left.
    Amplify { seed: Bits, computational: bool },
    /// Follower: a padded hash of its key, under a fresh hash key.
    Confirm { hash_key: [u8; 16], tag: [u8; 16] },
    /// Leader: the tag differs from its own.
    Refute,
    /// Leader: the tag agrees.
    Accept,
}
