//! Time tags: the [`stream`] that carries them from a detector unit, and the taggers' [`mod@file`]s.

mod distinct;
pub mod file;
pub mod stream;

pub use distinct::{SameClicks, check_distinct};

/// The number of detectors at one end of a link: H, V, D and A.
pub const DETECTORS: usize = 4;

/// One detection event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tag {
    /// The time on the tagger's own clock.
    pub time_ps: i64,
    /// The detectors that clicked: bits 0 to 3 are H, V, D and A, which are channels 1 to 4.
    /// Several bits mark a double click; none, an event whose detector is withheld.
    pub detectors: u8,
}
