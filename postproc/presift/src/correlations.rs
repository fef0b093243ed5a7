//! Which detectors click together, and what that says about the source and the wiring.

use std::array;
use std::ops::AddAssign;

use archistar_tags::DETECTORS;
use archistar_tags::file::ChannelMap;

use crate::delays::detector;

/// With fewer coincidences, chance can mimic swapped channels.
const MIN_COINCIDENCES: u64 = 400;
/// Another order of the channels must lower the error rate by this much to be believed.
const MIN_GAIN: f64 = 0.1;

/// The detectors that serve as H, V, D and A.
type Order = [usize; DETECTORS];

/// Coincidences of single clicks, by Alice's detector and then Bob's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Correlations(pub [[u64; DETECTORS]; DETECTORS]);

/// The channels are not in the order H, V, D, A.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "channels are swapped: the clicks agree only if H, V, D, A are channels {alice:?} at Alice \
     and {bob:?} at Bob; check the cables, or give that order as the channel map"
)]
pub struct SwappedChannels {
    /// An order of Alice's channels that fits the coincidences.
    pub alice: [usize; DETECTORS],
    /// The order of Bob's that goes with it.
    pub bob: [usize; DETECTORS],
}

impl SwappedChannels {
    /// The same in the taggers' own numbers, for recordings that were read through these maps.
    pub fn before_maps(self, alice: ChannelMap, bob: ChannelMap) -> Self {
        let unmapped = |order: Order, map: ChannelMap| order.map(|i| map.channels()[i - 1].into());
        Self { alice: unmapped(self.alice, alice), bob: unmapped(self.bob, bob) }
    }
}

impl Correlations {
    pub(crate) fn count(&mut self, alice_mask: u8, bob_mask: u8) {
        if let (Some(alice), Some(bob)) = (detector(alice_mask), detector(bob_mask)) {
            self.0[alice][bob] += 1;
        }
    }

    /// For each basis, whether the bits are anticorrelated, as those of a singlet source are.
    /// A link that is merely noisy passes: judging that is the task of error estimation.
    pub fn flips(&self) -> Result<[bool; 2], SwappedChannels> {
        let straight = [0, 1, 2, 3];
        let flips = [0, 1].map(|basis| {
            let (equal, unequal) = self.agreement(straight, straight, basis);
            unequal > equal
        });
        let flipped = array::from_fn(|i| i ^ usize::from(flips[i / 2]));
        let mut best = (self.error_rate(straight, flipped) - MIN_GAIN, None);
        for (alice, bob) in orders().flat_map(|alice| orders().map(move |bob| (alice, bob))) {
            let error_rate = self.error_rate(alice, bob);
            if error_rate < best.0 {
                best = (error_rate, Some([alice, bob].map(|order| order.map(|i| i + 1))));
            }
        }
        match best.1 {
            Some([alice, bob]) if self.0.as_flattened().iter().sum::<u64>() >= MIN_COINCIDENCES => {
                Err(SwappedChannels { alice, bob })
            }
            _ => Ok(flips),
        }
    }

    /// The coincidences in `basis` with equal bits, and those with unequal ones.
    fn agreement(&self, alice: Order, bob: Order, basis: usize) -> (u64, u64) {
        let count = |a: usize, b: usize| self.0[alice[2 * basis + a]][bob[2 * basis + b]];
        (count(0, 0) + count(1, 1), count(0, 1) + count(1, 0))
    }

    /// The mean over both bases. A basis without coincidences counts as random.
    fn error_rate(&self, alice: Order, bob: Order) -> f64 {
        let [first, second] = [0, 1].map(|basis| {
            let (equal, unequal) = self.agreement(alice, bob, basis);
            (unequal as f64 + 1.0) / ((equal + unequal) as f64 + 2.0)
        });
        (first + second) / 2.0
    }
}

impl AddAssign for Correlations {
    fn add_assign(&mut self, other: Self) {
        let sums = self.0.as_flattened_mut().iter_mut();
        sums.zip(other.0.as_flattened()).for_each(|(sum, count)| *sum += count);
    }
}

/// Every order of the detectors, the straight one first.
fn orders() -> impl Iterator<Item = Order> {
    let all = (0..256).map(|digits| [6, 4, 2, 0].map(|shift| digits >> shift & 3));
    all.filter(|order: &Order| (0..DETECTORS).all(|detector| order.contains(&detector)))
}
