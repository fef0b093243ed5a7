//! Turns data into n shares of which any k restore it. `docs/share-format.md` has the bytes.
//!
//! Data is cut into *stripes*. A share is a *head* followed by one *record* per stripe, and is
//! known by its *number*, 1 to n. Shares are self-contained: [`combine`] and [`Combiner`] need
//! nothing else. Whoever keeps the [`Seal`] can skip the heads and read any stripe with a
//! [`Decoder`].
//!
//! ```
//! use archistar_assurance::Randomness;
//! use archistar_shares::{Mode, Scheme, combine, split};
//!
//! let scheme = Scheme::new(Mode::RobustShamir, 2, 3)?;
//! let (_seal, mut shares) = split(scheme, b"findings", &mut Randomness::Os.open()?)?;
//! shares[0][40] ^= 1;
//!
//! let combined = combine(&shares, Some(2))?;
//! assert_eq!(combined.data, b"findings");
//! assert_eq!(combined.bad, [0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod checking;
mod cipher;
mod codec;
mod combiner;
mod decoder;
mod encoder;
mod error;
mod fpga;
mod header;
mod memory;
mod record;
mod scheme;
mod seal;
mod upkeep;

pub use archistar_fpga::Device as Fpga;
pub use block::Outline;
pub use cipher::Cipher;
pub use combiner::Combiner;
pub use decoder::{Decoded, Decoder};
pub use encoder::Encoder;
pub use error::{Error, Fault};
pub use fpga::use_fpga;
pub use memory::{Combined, combine, split};
pub use scheme::{Mode, Scheme};
pub use seal::Seal;
pub use upkeep::{Inspector, Renewal};

/// A share's number, 1 to n, and some of its bytes.
pub type Piece<'a> = (u8, &'a [u8]);
