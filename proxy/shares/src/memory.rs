//! Whole shares in memory, for data that is small.

use std::io::Read;

use crate::{Combiner, Encoder, Error, Scheme, Seal};

/// Restored data.
pub struct Combined {
    /// All of it, verified.
    pub data: Vec<u8>,
    /// The seal that it was split with.
    pub seal: Seal,
    /// The positions of the bad shares among those given.
    pub bad: Vec<usize>,
}

/// Returns the seal and the n shares, number 1 first.
pub fn split(
    scheme: Scheme,
    data: &[u8],
    random: &mut dyn Read,
) -> Result<(Seal, Vec<Vec<u8>>), Error> {
    let share_bytes = scheme.share_bytes(data.len() as u64) as usize;
    let mut shares: Vec<_> = (0..scheme.n()).map(|_| Vec::with_capacity(share_bytes)).collect();
    let mut encoder = Encoder::new(scheme, random)?;
    encoder.write(data, random, &mut shares)?;
    Ok((encoder.finish(random, &mut shares)?, shares))
}

/// Restores data from shares in any order. See [`Combiner`].
pub fn combine(shares: &[impl AsRef<[u8]>], expected_k: Option<usize>) -> Result<Combined, Error> {
    let mut combiner = Combiner::new(shares.iter().map(AsRef::as_ref), expected_k);
    let mut data = Vec::new();
    while combiner.read_stripe(&mut data)? {}
    let seal = combiner.seal().ok_or(Error::NoShares)?.clone();
    Ok(Combined { data, seal, bad: combiner.bad() })
}
