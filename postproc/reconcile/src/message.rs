//! The two messages. The enclosing protocol versions and authenticates them.

use archistar_bits::Bits;
use archistar_bounded::at_most;
use archistar_ldpc::{Code, CodeId, LIFT};
use serde::{Deserialize, Serialize};

use crate::Error;

/// Ten times the frames of the protocol's largest block.
const MAX_BLOCK_FRAMES: usize = 4096;

/// What the corrector wants to know about each frame. It depends on the error pattern alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub(crate) block_bits: u64,
    /// The code of all frames, unless they are too short or noisy for any.
    pub(crate) code: Option<CodeId>,
    #[serde(deserialize_with = "at_most::<MAX_BLOCK_FRAMES, _, _>")]
    pub(crate) wants: Vec<Want>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Want {
    Nothing,
    /// The syndrome's rows `from..to`.
    Rows {
        from: u16,
        to: u16,
    },
    /// The bits themselves.
    Frame,
}

impl Want {
    /// What is wanted, taken from `frame`.
    pub fn part_of(self, frame: &Bits, code: Option<&Code>) -> Result<Bits, Error> {
        match self {
            Self::Nothing => Ok(Bits::default()),
            Self::Frame => Ok(frame.clone()),
            Self::Rows { from, to } => {
                let rows = usize::from(from)..usize::from(to);
                let code = code
                    .filter(|code| frame.len() <= code.columns() * LIFT)
                    .ok_or(Error::Peer("the request names no code that holds a frame"))?;
                if rows.is_empty() || rows.end > code.columns() {
                    return Err(Error::Peer("the request names rows that its code lacks"));
                }
                Ok(code.syndrome(frame, rows))
            }
        }
    }
}

/// The sender's answer to a [`Request`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    /// What was wanted of each frame.
    #[serde(deserialize_with = "at_most::<MAX_BLOCK_FRAMES, _, _>")]
    pub(crate) parts: Vec<Bits>,
    /// Each frame's checksum in the first response, and none later.
    pub(crate) checksums: Vec<u32>,
}
