//! The server's half.

use archistar_bits::Bits;
use archistar_bounded::at_most;
use archistar_hashing::product;
use serde::{Deserialize, Serialize};

use crate::{Error, Scheme};

/// What one server is given. Its distribution does not depend on the key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// The public seed of the Toeplitz matrix.
    pub seed: Bits,
    /// The server's share, as one polynomial over GF(2) for each bit of a field element.
    #[serde(deserialize_with = "at_most::<{ Scheme::MAX_PLANES }, _, _>")]
    pub planes: Vec<Bits>,
}

/// The whole product of the seed and each plane. The key needs only its middle, but the middle
/// alone could not be checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer(
    #[serde(deserialize_with = "at_most::<{ Scheme::MAX_PLANES }, _, _>")] pub Vec<Bits>,
);

impl Task {
    /// The longest seed. It suffices for any block of 2^24 bits.
    pub const MAX_SEED_BITS: usize = 1 << 25;
    /// What no encoded task exceeds.
    pub const MAX_BYTES: usize = 2 * Self::MAX_SEED_BITS / 8 + 128;

    /// Checks the lengths, which bound the work.
    pub fn validate(&self) -> Result<(), Error> {
        let plane_bits = self.planes.first().map_or(0, Bits::len);
        if self.seed.len() > Self::MAX_SEED_BITS {
            Err(Error::TooLong)
        } else if plane_bits == 0 || self.planes.len() > Scheme::MAX_PLANES {
            Err(Error::Task("the share is empty, or has too many planes"))
        } else if self.planes.iter().any(|plane| plane.len() != plane_bits) {
            Err(Error::Task("the planes differ in length"))
        } else if plane_bits > self.seed.len().div_ceil(self.planes.len()) {
            Err(Error::Task("the share is longer than the seed"))
        } else {
            Ok(())
        }
    }

    /// Multiplies.
    pub fn solve(&self) -> Result<Answer, Error> {
        self.validate()?;
        let multiply = |plane| product(&self.seed, plane).map_err(|_| Error::TooLong);
        self.planes.iter().map(multiply).collect::<Result<_, _>>().map(Answer)
    }

    /// What the encoded answer does not exceed.
    pub fn max_answer_bytes(&self) -> usize {
        self.planes.iter().map(|plane| (self.seed.len() + plane.len()) / 8 + 32).sum()
    }
}
