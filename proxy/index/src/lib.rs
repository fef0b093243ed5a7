//! A replicated ordered map, kept as immutable sorted runs.
//!
//! **Merge rule.** Of all entries for a key, the one with the greatest [`Stamp`] wins; a deletion
//! is an entry too. So the map is a function of the set of runs, whatever their order, and runs
//! may be duplicated or merged freely.
//!
//! **Limit.** Writers that have not seen each other's entries both succeed, and one is overruled.
//! A deletion may be forgotten only once no older entry for its key can still turn up.

mod clock;
mod coverage;
mod cursor;
mod merge;
mod run;
mod segment;
mod storage;

pub use clock::{Clock, Stamp};
pub use coverage::{Coverage, RunId};
pub use cursor::Cursor;
pub use merge::{Shape, merge};
pub use run::Run;
pub use segment::Entry;
pub use storage::{Cache, Storage, WritableStorage};

/// Bytes that are no part of an index that this release can read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    /// The format version is unknown.
    #[error(transparent)]
    Version(#[from] archistar_version::UnknownVersion),
    /// The bytes do not parse.
    #[error("an index file is malformed")]
    Structure,
}

impl From<postcard::Error> for Malformed {
    fn from(_: postcard::Error) -> Self {
        Self::Structure
    }
}

fn encode(value: &impl serde::Serialize, onto: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(value, onto).expect("a vector grows as needed")
}
