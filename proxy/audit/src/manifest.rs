//! What an audit is about. It is fixed beforehand, so that later writes cannot disturb it.

use std::ops::Range;

use archistar_assurance::Level;
use archistar_bounded::at_most;
use serde::{Deserialize, Serialize};

/// Names a manifest: the SHA-256 of its fields. Tickets outlive releases, so the protocol's version
/// has no part in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "hex")] [u8; 32]);

/// A store, and the number of the share that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Holder {
    /// The store's id.
    pub store: u16,
    /// The share's number.
    pub number: u8,
}

/// Files of one folder that are shared alike. Their blocks are numbered through, from 0.
///
/// Only a gateway may seal one. An auditor who could say who holds which share would get a
/// colluding node the mask of another's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// What the files' names start with.
    pub prefix: String,
    /// The level at which masks travel.
    pub level: Level,
    /// The threshold.
    pub k: u8,
    /// Who has which share of every file.
    pub holders: Vec<Holder>,
    /// The files.
    #[serde(deserialize_with = "at_most::<{ Manifest::MAX_ENTRIES }, _, _>")]
    pub entries: Vec<Entry>,
}

/// Some blocks of one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The rest of its name.
    pub name: String,
    /// The size of the data that it is a share of.
    pub data_bytes: u64,
    /// Which of its blocks count.
    pub blocks: Range<u64>,
}

/// All that an auditor needs to know of a sealed manifest. It holds no name and no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ticket {
    /// The manifest.
    pub manifest: Digest,
    /// The level at which masks travel.
    pub level: Level,
    /// The threshold.
    pub k: u8,
    /// Who has which share.
    pub holders: Vec<Holder>,
    /// How many files there are.
    pub files: u64,
    /// How many blocks there are.
    pub blocks: u64,
}

impl Manifest {
    /// The most entries.
    pub const MAX_ENTRIES: usize = 16_384;

    /// What an auditor needs to know of it.
    pub fn ticket(&self) -> Ticket {
        let blocks = self.entries.iter().map(|entry| length(&entry.blocks));
        let fields = postcard::to_stdvec(self).expect("a vector grows as needed");
        Ticket {
            manifest: Digest(openssl::sha::sha256(&fields)),
            level: self.level,
            k: self.k,
            holders: self.holders.clone(),
            files: self.entries.len() as u64,
            blocks: blocks.fold(0, u64::saturating_add),
        }
    }

    /// The entries that a range of the manifest's blocks touches, each with its own blocks in it.
    pub fn locate(&self, blocks: Range<u64>) -> impl Iterator<Item = (usize, Range<u64>)> {
        let mut offset = 0u64;
        self.entries.iter().enumerate().filter_map(move |(index, entry)| {
            let count = length(&entry.blocks);
            let within = |block: u64| entry.blocks.start + block.saturating_sub(offset).min(count);
            let own = within(blocks.start)..within(blocks.end);
            offset = offset.saturating_add(count);
            (!own.is_empty()).then_some((index, own))
        })
    }
}

pub(crate) fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}
