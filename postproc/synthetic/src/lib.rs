//! A seeded model of an entangled-photon link, for tests and benchmarks.

use std::f64::consts::TAU;

use archistar_tags::{DETECTORS, Tag};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// A source, two sets of detectors and two clocks.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The rate of pairs that both sides detect.
    pub pairs_hz: f64,
    /// The rate of all Alice's events: those pairs, photons whose twin is lost, and dark counts.
    pub alice_hz: f64,
    /// The rate of all Bob's events.
    pub bob_hz: f64,
    /// The standard deviation of each detector's timing.
    pub jitter_ps: f64,
    /// The error rate of pairs that are measured in the same basis.
    pub qber: f64,
    /// Whether the bits are anticorrelated.
    pub singlet: bool,
    /// Alice's clock at the start.
    pub start_ps: i64,
    /// Bob's clock minus Alice's at the start.
    pub offset_ps: i64,
    /// How much faster Bob's clock runs on average.
    pub drift_ppm: f64,
    /// The amplitude of a sine on that drift.
    pub wander_ppm: f64,
    /// The period of that sine.
    pub wander_period_s: f64,
    /// The delays of Alice's detectors.
    pub alice_delays_ps: [i32; DETECTORS],
    /// The delays of Bob's.
    pub bob_delays_ps: [i32; DETECTORS],
}

/// What the two taggers saw, and the truth behind it.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// Alice's events, in order.
    pub alice: Vec<Tag>,
    /// Bob's events, in order.
    pub bob: Vec<Tag>,
    /// Alice's and Bob's event of each true pair.
    pub pairs: Vec<(Tag, Tag)>,
}

impl Link {
    /// A metropolitan link: 200,000 pairs a second among 500,000 events at Alice.
    pub fn bright() -> Self {
        Self {
            pairs_hz: 200e3,
            alice_hz: 500e3,
            bob_hz: 320e3,
            jitter_ps: 300.0,
            qber: 0.02,
            singlet: false,
            start_ps: 0,
            offset_ps: 312_345_678_901,
            drift_ppm: 23.4,
            wander_ppm: 0.0,
            wander_period_s: 20.0,
            alice_delays_ps: [0; DETECTORS],
            bob_delays_ps: [0; DETECTORS],
        }
    }

    /// A lossy link: 65,000 events a second at each side, 5% of them paired.
    pub fn faint() -> Self {
        Self { pairs_hz: 3_250.0, alice_hz: 65e3, bob_hz: 65e3, ..Self::bright() }
    }

    /// Bob's clock at the moment when Alice's shows `alice_ps`.
    pub fn bob_clock_ps(&self, alice_ps: i64) -> i64 {
        let elapsed_s = (alice_ps - self.start_ps) as f64 * 1e-12;
        let turn_s = self.wander_period_s / TAU;
        let wander_us = self.wander_ppm * turn_s * (1.0 - (elapsed_s / turn_s).cos());
        alice_ps + self.offset_ps + ((self.drift_ppm * elapsed_s + wander_us) * 1e6) as i64
    }

    /// Runs the link for `seconds`.
    pub fn record(&self, seconds: f64, seed: u64) -> Recording {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut recording = Recording::default();
        let total_hz = self.alice_hz + self.bob_hz - self.pairs_hz;
        let mut elapsed_s = exponential(&mut rng) / total_hz;
        while elapsed_s < seconds {
            let now_ps = self.start_ps + (elapsed_s * 1e12) as i64;
            let (at_alice, at_bob) = self.detectors(&mut rng);
            let kind_hz = rng.random::<f64>() * total_hz;
            let (to_alice, to_bob) = (kind_hz < self.alice_hz, kind_hz >= total_hz - self.bob_hz);
            let mut click = |time_ps: i64, detector: usize, delays_ps: [i32; DETECTORS]| {
                // An event without a twin is at a random time anyway.
                let jitter_ps =
                    if to_alice && to_bob { self.jitter_ps * normal(&mut rng) } else { 0.0 };
                let late_ps = i64::from(delays_ps[detector]) + jitter_ps as i64;
                Tag { time_ps: time_ps + late_ps, detectors: 1 << detector }
            };
            let alice = to_alice.then(|| click(now_ps, at_alice, self.alice_delays_ps));
            let bob = to_bob.then(|| click(self.bob_clock_ps(now_ps), at_bob, self.bob_delays_ps));
            recording.alice.extend(alice);
            recording.bob.extend(bob);
            recording.pairs.extend(alice.zip(bob));
            elapsed_s += exponential(&mut rng) / total_hz;
        }
        recording.alice.sort_by_key(|tag| tag.time_ps);
        recording.bob.sort_by_key(|tag| tag.time_ps);
        recording
    }

    fn detectors(&self, rng: &mut StdRng) -> (usize, usize) {
        let (alice, bob) = (rng.random_range(0..4), rng.random_range(0..4));
        let unequal = rng.random_bool(self.qber) != self.singlet;
        (alice, if alice / 2 == bob / 2 { alice ^ usize::from(unequal) } else { bob })
    }
}

fn normal(rng: &mut StdRng) -> f64 {
    (2.0 * exponential(rng)).sqrt() * (TAU * rng.random::<f64>()).cos()
}

fn exponential(rng: &mut StdRng) -> f64 {
    -(1.0 - rng.random::<f64>()).ln()
}
