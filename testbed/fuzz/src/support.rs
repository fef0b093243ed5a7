//! What the targets share.

use std::io::{self, Read};

use archistar_bits::Bits;
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};
use serde::Serialize;
use tokio::runtime::Builder;

/// Parts an input into pieces. Unlike a length, it stays right when a mutation inserts bytes.
const SEPARATOR: &[u8] = b"\xf5|\xa7|";

pub fn pieces(mut input: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while let Some((piece, rest)) = split_once(input, SEPARATOR) {
        pieces.push(piece);
        input = rest;
    }
    pieces.push(input);
    pieces
}

pub fn join(pieces: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Vec<u8> {
    pieces.into_iter().map(Into::into).collect::<Vec<_>>().join(SEPARATOR)
}

pub fn split_once<'a>(bytes: &'a [u8], mark: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(mark.len()).position(|window| window[0] == mark[0] && window == mark)?;
    Some((&bytes[..at], &bytes[at + mark.len()..]))
}

pub fn pick<T: Clone>(choices: &[T], byte: u8) -> T {
    choices[usize::from(byte) % choices.len()].clone()
}

pub fn encode(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_stdvec(value).unwrap()
}

/// Randomness that repeats, so that a find does.
pub struct Seeded(StdRng);

pub fn seeded(seed: u64) -> Seeded {
    Seeded(StdRng::seed_from_u64(seed))
}

impl Seeded {
    pub fn take_bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.0.fill_bytes(&mut bytes);
        bytes
    }

    pub fn bits(&mut self, len: usize, share_of_ones: f64) -> Bits {
        (0..len).map(|_| self.0.random_bool(share_of_ones)).collect()
    }
}

impl Read for Seeded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.fill_bytes(buffer);
        Ok(buffer.len())
    }
}

/// Runs on a clock that leaps to the next deadline, and then drops whatever was spawned.
pub fn without_waiting<T>(work: impl Future<Output = T>) -> T {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(work)
}
