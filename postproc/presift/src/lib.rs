//! Pre-sifting: finds the photon pairs in the events of two free-running time taggers.
//!
//! Bob's [`Publisher`] makes his times safe to send. Alice's [`Presifter`] finds and follows his
//! clock in them, and matches them with her own events. [`survey`] does both for two recordings.
//! `docs/time-tags.md` explains the method and its limits.

mod acquire;
mod clock;
mod correlations;
mod delays;
mod differences;
mod histogram;
mod presifter;
mod publisher;
mod ridge;
mod search;
mod survey;
mod timeline;
mod track;

use std::fmt;

pub use correlations::{Correlations, SwappedChannels};
pub use delays::Delays;
pub use histogram::Histogram;
pub use presifter::{Block, Config, Pair, Presifter, Status, Step};
pub use publisher::{DEFAULT_RESOLUTION_PS, Publisher};
pub use survey::{Extent, Survey, survey};

const MILLISECOND_PS: i64 = 1_000_000_000;
const SECOND_PS: i64 = 1_000 * MILLISECOND_PS;

/// The shortest span of time that is searched.
const MIN_SPAN_PS: i64 = 10 * MILLISECOND_PS;

/// The length of a block on Alice's clock, unless the whole recording is shorter than three.
pub const BLOCK_PS: i64 = 250 * MILLISECOND_PS;

/// An end of the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The end that searches.
    Alice,
    /// The end that publishes its times.
    Bob,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Why pre-sifting cannot go on. A live link starts afresh after any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(
        "{side}'s time steps back from {from_ps} ps to {to_ps} ps; \
         did the tagger restart, or are the events not sorted by time?"
    )]
    Backwards { side: Side, from_ps: i64, to_ps: i64 },
    #[error("{side}'s time {time_ps} ps is over 53 days from the start; is it in picoseconds?")]
    OutOfRange { side: Side, time_ps: i64 },
    #[error(
        "more than {limit} of {side}'s events wait to be matched; \
         the rate is too high, or the times are not in picoseconds"
    )]
    TooDense { side: Side, limit: usize },
    #[error(
        "no lock: the recordings show no common photon pairs; they must come from one run, \
         overlap by a second, and have clocks or starts within 1 s and rates within 100 ppm; \
         check also the channel maps, and that times are in picoseconds"
    )]
    NoLock,
}
