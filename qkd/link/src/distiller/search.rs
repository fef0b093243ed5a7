//! Notices a search for the lock that leads nowhere.

use archistar_tags::Tag;

/// After this much of either end's tags without a lock, the streams are started together anew.
const MAX_UNLOCKED_PS: u64 = 30_000_000_000_000;

/// How far a run has read since its last lock. Both streams count: after a wrong guess of the
/// clocks' offset, the searcher reads only one of them.
#[derive(Default)]
pub(crate) struct Search {
    is_searcher: bool,
    /// The span of the publisher's times at the last lock.
    last_lock_ps: u64,
    /// The searcher's first time since then.
    first_unlocked_ps: Option<i64>,
    unlocked_ps: u64,
}

impl Search {
    pub fn new(is_searcher: bool) -> Self {
        Self { is_searcher, ..Self::default() }
    }

    pub fn note_status(&mut self, locked: bool, link_time_ps: u64) {
        if locked {
            *self = Self { last_lock_ps: link_time_ps, ..Self::new(self.is_searcher) };
        }
        self.unlocked_ps = self.unlocked_ps.max(link_time_ps.saturating_sub(self.last_lock_ps));
    }

    /// Takes this end's next tags. The publisher's say nothing, since it reads far ahead.
    pub fn note_tags(&mut self, tags: &[Tag]) {
        if let Some(Tag { time_ps, .. }) = tags.first().filter(|_| self.is_searcher) {
            let since_ps = self.first_unlocked_ps.get_or_insert(*time_ps);
            self.unlocked_ps = self.unlocked_ps.max(time_ps.abs_diff(*since_ps));
        }
    }

    pub fn has_locked(&self) -> bool {
        self.last_lock_ps > 0
    }

    pub fn is_lost(&self) -> bool {
        self.unlocked_ps > MAX_UNLOCKED_PS
    }
}
