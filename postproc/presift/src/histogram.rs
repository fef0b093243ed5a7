//! A block's histogram of differences: whether it shows a signal, and the window that suits it.

use archistar_finite_key::entropy;

use crate::differences::{Difference, MIN_SURPRISE, surprise};

const HALF_BINS: usize = (Histogram::RADIUS_PS / Histogram::BIN_PS) as usize;

/// Windows run from 0.4 ns to 20 ns; these are their halves, in bins.
const HALF_WINDOWS: std::ops::RangeInclusive<usize> = 2..=100;
const MIN_SNR: f64 = 1.0;
/// Peaks beyond this many bins are no detector's delay.
const RIVAL_DISTANCE: usize = 1_300;

/// Key lost per bit of entropy in the errors: once to amplification, 1.1 times to reconciliation.
const ERROR_COST: f64 = 2.1;
/// Among windows with nearly the best key rate, the widest is the safest.
const KEY_RATE_TOLERANCE: f64 = 0.995;
/// The share of the pairs to keep when no window gives key.
const FALLBACK_COVERAGE: f64 = 0.97;

/// The differences between Bob's times and Alice's, with clock and delays taken out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Histogram {
    /// Bin `i` starts at `i * BIN_PS - RADIUS_PS`. Empty if the block showed no trace of a signal.
    pub counts: Vec<u32>,
    total: usize,
}

/// A coincidence window around zero.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    half_bins: usize,
    count: f64,
    accidentals: f64,
}

impl Window {
    pub fn width_ps(&self) -> u32 {
        2 * self.half_bins as u32 * Histogram::BIN_PS
    }

    /// The density of differences inside the window over that outside, less one.
    pub fn snr(&self) -> f64 {
        self.count / self.accidentals - 1.0
    }

    fn pairs(&self) -> f64 {
        (self.count - self.accidentals).max(0.0)
    }

    fn surprise(&self) -> f64 {
        surprise(self.count, self.accidentals)
    }

    /// Secret bits up to a constant factor, if true pairs err at `qber` and accidentals at a half.
    fn key(&self, qber: f64) -> f64 {
        let errors = qber * self.pairs() + self.accidentals / 2.0;
        let rate = (errors / self.count.max(1.0)).clamp(1e-9, 0.5);
        self.count * (1.0 - ERROR_COST * entropy(rate))
    }
}

impl Histogram {
    /// The width of a bin.
    pub const BIN_PS: u32 = 100;
    /// How far the fine search, and so the histogram, reaches to each side.
    pub const RADIUS_PS: u32 = 500_000;

    pub(crate) fn of(differences: &[Difference]) -> Self {
        let mut counts = vec![0u32; 2 * HALF_BINS];
        for difference in differences {
            let bin = (difference.ps + Self::RADIUS_PS as f32) * (1.0 / Self::BIN_PS as f32);
            if let Some(count) = counts.get_mut(bin as i32 as usize) {
                *count = count.wrapping_add(1);
            }
        }
        Self { counts, total: differences.len() }
    }

    /// The window with the best key rate, or none if the block shows no signal.
    pub(crate) fn working_window(&self, qber: f64) -> Option<Window> {
        let windows: Vec<_> = HALF_WINDOWS.map(|half_bins| self.window(half_bins)).collect();
        let clearest = windows.iter().max_by(|a, b| a.surprise().total_cmp(&b.surprise()))?;
        if clearest.snr() < MIN_SNR || clearest.surprise() < MIN_SURPRISE || self.rivals(clearest) {
            return None;
        }
        let best_key = windows.iter().map(|window| window.key(qber)).fold(0.0, f64::max);
        if best_key > 0.0 {
            return windows.into_iter().rfind(|w| w.key(qber) >= KEY_RATE_TOLERANCE * best_key);
        }
        let all_pairs = windows.iter().map(Window::pairs).fold(0.0, f64::max);
        windows.into_iter().find(|window| window.pairs() >= FALLBACK_COVERAGE * all_pairs)
    }

    fn window(&self, half_bins: usize) -> Window {
        let count: u32 = self.counts[HALF_BINS - half_bins..HALF_BINS + half_bins].iter().sum();
        // With nothing outside, one difference stands in, which keeps the SNR finite.
        let outside = (self.total - count as usize).max(1);
        let accidentals = outside as f64 * half_bins as f64 / (HALF_BINS - half_bins) as f64;
        Window { half_bins, count: count.into(), accidentals }
    }

    /// Whether a distant peak is about as high. A pulsed source makes such a comb of peaks even
    /// between streams that share no pair.
    fn rivals(&self, window: &Window) -> bool {
        let sides = [
            &self.counts[..HALF_BINS - RIVAL_DISTANCE],
            &self.counts[HALF_BINS + RIVAL_DISTANCE..],
        ];
        let width = 2 * window.half_bins;
        let highest = |counts: &[u32]| {
            let mut sum: u32 = counts[..width].iter().sum();
            let slid = counts.iter().zip(&counts[width..]).map(|(leaving, entering)| {
                sum = sum + entering - leaving;
                sum
            });
            slid.max().unwrap_or(0)
        };
        let rival = f64::from(highest(sides[0]).max(highest(sides[1])));
        window.count - rival < 2.0 * (window.count + rival).sqrt()
    }
}
