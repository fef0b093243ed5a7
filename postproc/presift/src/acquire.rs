//! Decides when, where and how hard to search for a clock that is unknown or lost.

use std::ops::Range;

use realfft::RealFftPlanner;

use crate::clock::Clock;
use crate::differences::Stretch;
use crate::search::Search;
use crate::timeline::Timeline;
use crate::{MILLISECOND_PS, MIN_SPAN_PS, SECOND_PS, Side};

/// How far from its guess a cold search looks.
pub const COLD_RADIUS_PS: i64 = 1_250 * MILLISECOND_PS;

/// Finds a link with 5% of its events paired, in one second of them.
const COLD: Search = Search { radius_ps: COLD_RADIUS_PS, max_drift: 110e-6, bin_ps_log2: 24 };
/// Twice as sensitive, at sixteen times the cost.
const DEEP: Search = Search { bin_ps_log2: 22, ..COLD };
/// Looks around the last known clock, in one block.
pub const COARSE: Search =
    Search { radius_ps: MILLISECOND_PS / 2, max_drift: 0.0, bin_ps_log2: 21 };

const RETRY_PS: i64 = SECOND_PS / 2;
const MAX_DEEP_PAUSE_PS: i64 = 16 * SECOND_PS;

/// First events that are further apart than this show unrelated clocks, not a late start.
const MAX_START_GAP_PS: u64 = 3_600 * SECOND_PS as u64;

pub struct Acquisition {
    coarse_planner: RealFftPlanner<f32>,
    /// The plans of cold and deep searches take megabytes, so they last only until the lock.
    cold_planner: Option<RealFftPlanner<f32>>,
    tried_common_start: bool,
    last_lock: Option<Clock>,
    next_cold_ps: i64,
    next_deep_ps: i64,
    deep_pause_ps: i64,
}

impl Acquisition {
    pub fn new() -> Self {
        Self {
            coarse_planner: RealFftPlanner::new(),
            cold_planner: None,
            tried_common_start: false,
            last_lock: None,
            next_cold_ps: i64::MIN,
            next_deep_ps: i64::MIN,
            deep_pause_ps: SECOND_PS,
        }
    }

    /// Notes a lock. Once it is lost, the cheap searches get their chance first.
    pub fn locked(&mut self, clock: Clock) {
        self.last_lock = Some(clock);
        self.cold_planner = None;
        self.next_cold_ps = clock.at_ps + RETRY_PS;
        self.next_deep_ps = clock.at_ps + 2 * SECOND_PS;
        self.deep_pause_ps = SECOND_PS;
    }

    pub fn cold_is_due(&self, now_ps: i64) -> bool {
        now_ps >= self.next_cold_ps
    }

    /// Searches the second after `now_ps`, and returns the best clock known. A success leaves the
    /// events in place, so that they still make key.
    pub fn cold(
        &mut self,
        now_ps: i64,
        alice: &Timeline,
        bob: &mut Timeline,
    ) -> Result<Option<Clock>, Side> {
        alice.require(now_ps + SECOND_PS)?;
        let span = now_ps..now_ps + (alice.latest_ps() + 1 - now_ps).clamp(MIN_SPAN_PS, SECOND_PS);
        bob.require(0)?;
        let guess = Clock::steady(self.expected_offset_ps(now_ps, alice, bob));
        let mut found = None;
        if !self.tried_common_start && guess.offset_ps.abs() > COLD_RADIUS_PS - SECOND_PS {
            found = self.run(COLD, &span, Clock::steady(0), alice, bob)?;
        }
        self.tried_common_start = true;
        if found.is_none() {
            bob.forget_before(guess.bob_ps(now_ps) - COLD_RADIUS_PS);
            found = self.run(COLD, &span, guess, alice, bob)?;
        }
        let bob_has_started = guess.bob_ps(now_ps) >= -RETRY_PS;
        if found.is_none() && bob_has_started && now_ps >= self.next_deep_ps {
            found = self.run(DEEP, &span, guess, alice, bob)?;
            self.next_deep_ps = now_ps + self.deep_pause_ps;
            self.deep_pause_ps = MAX_DEEP_PAUSE_PS.min(2 * self.deep_pause_ps);
        }
        self.next_cold_ps = if found.is_some() { span.end } else { now_ps + RETRY_PS };
        Ok(found.or(self.last_lock))
    }

    pub fn coarse(&mut self, stretch: &Stretch, guess: Clock) -> Option<Clock> {
        COARSE.run(stretch, guess, &mut self.coarse_planner)
    }

    /// The offset of the last lock; or that of clocks which agree; or else of a common start.
    fn expected_offset_ps(&self, now_ps: i64, alice: &Timeline, bob: &Timeline) -> i64 {
        let start_gap_ps = alice.origin_ps().saturating_sub(bob.origin_ps());
        match self.last_lock {
            Some(clock) => clock.offset_at_ps(now_ps),
            None if start_gap_ps.unsigned_abs() <= MAX_START_GAP_PS => start_gap_ps,
            None => 0,
        }
    }

    fn run(
        &mut self,
        search: Search,
        span: &Range<i64>,
        guess: Clock,
        alice: &Timeline,
        bob: &Timeline,
    ) -> Result<Option<Clock>, Side> {
        let bob_span = guess.bob_span(span, search.radius_ps);
        bob.require(bob_span.end)?;
        let (alice, bob) = (alice.between(span), bob.between(&bob_span));
        let planner = self.cold_planner.get_or_insert_with(RealFftPlanner::new);
        Ok(search.run(&Stretch { span: span.clone(), alice, bob }, guess, planner))
    }
}
