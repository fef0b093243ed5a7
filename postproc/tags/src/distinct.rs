//! The refusal of one recording that is given for both ends of a link.
//!
//! A click that stands at both ends pairs with itself, and would make key that no photon carried.
//! Equal times alone do not show that, since true pairs have them on a shared tagger with coarse
//! steps. But there each end picks its own basis, so no two detectors agree on every click.

use std::array;
use std::iter::zip;

use crate::{DETECTORS, Tag};

/// How many of each end's first events are compared.
const EVENTS: usize = 1 << 16;
/// Fewer clicks than this could agree by chance.
const MIN_CLICKS: usize = 100;
const NAMES: [char; DETECTORS] = ['H', 'V', 'D', 'A'];

/// A detector of each end, which are in truth one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "Alice's detector {alice} and Bob's detector {bob} have the same clicks; \
     give each end its own recording, or its own channels of one"
)]
pub struct SameClicks {
    alice: char,
    bob: char,
}

/// Reads the first chunks of both ends, and fails if they have a detector in common.
pub fn check_distinct<E: From<SameClicks>>(
    alice: impl IntoIterator<Item = Result<Vec<Tag>, E>>,
    bob: impl IntoIterator<Item = Result<Vec<Tag>, E>>,
) -> Result<(), E> {
    let (hers, his) = (first_times(alice)?, first_times(bob)?);
    for (alice, hers) in zip(NAMES, &hers) {
        for (bob, his) in zip(NAMES, &his) {
            let mut pairs = zip(hers, his);
            if pairs.len() >= MIN_CLICKS && pairs.all(|(a, b)| a == b) {
                return Err(SameClicks { alice, bob }.into());
            }
        }
    }
    Ok(())
}

/// The times of an end's first events, by detector.
fn first_times<E>(
    chunks: impl IntoIterator<Item = Result<Vec<Tag>, E>>,
) -> Result<[Vec<i64>; DETECTORS], E> {
    let (mut chunks, mut tags) = (chunks.into_iter(), Vec::new());
    while tags.len() < EVENTS
        && let Some(chunk) = chunks.next()
    {
        tags.extend(chunk?);
    }
    Ok(array::from_fn(|detector| {
        let clicks = tags.iter().filter(|tag| tag.detectors >> detector & 1 == 1);
        clicks.map(|tag| tag.time_ps).collect()
    }))
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Endless, and at the same times for every seed.
    fn clicks(seed: u64) -> impl Iterator<Item = Tag> {
        let mut random = StdRng::seed_from_u64(seed);
        (0..).map(move |i| Tag { time_ps: 5_000 * i, detectors: 1 << random.random_range(0..4) })
    }

    fn check(
        alice: impl Iterator<Item = Tag>,
        bob: impl Iterator<Item = Tag>,
    ) -> Result<(), SameClicks> {
        check_distinct(alice.map(|tag| Ok(vec![tag])), bob.map(|tag| Ok(vec![tag])))
    }

    #[test]
    fn a_copy_is_refused_even_if_it_ends_sooner() {
        let refusal = Err(SameClicks { alice: 'H', bob: 'H' });
        assert_eq!(check(clicks(1), clicks(1)), refusal);
        assert_eq!(check(clicks(1), clicks(1).take(1_000)), refusal);
    }

    #[test]
    fn one_shared_detector_is_refused_under_any_name() {
        let bob = zip(clicks(1), clicks(2)).map(|(hers, his)| match hers.detectors {
            0b1000 => Tag { detectors: 0b0010, ..hers },
            _ => Tag { detectors: his.detectors & !0b0010, ..his },
        });
        assert_eq!(check(clicks(1), bob), Err(SameClicks { alice: 'A', bob: 'V' }));
    }

    #[test]
    fn pairs_at_equal_times_and_silent_detectors_pass() {
        assert_eq!(check(clicks(1), clicks(2)), Ok(()));
        assert_eq!(check(clicks(1), clicks(1).take(0)), Ok(()));
    }
}
