//! One side's waiting events, in order of time.

use std::ops::Range;

use archistar_tags::Tag;

use crate::{Error, MILLISECOND_PS, Side};

/// How late a tagger may deliver an event, in time and in places.
pub const MAX_BACKSTEP_PS: i64 = MILLISECOND_PS;
const MAX_BACKSTEP_EVENTS: usize = 4096;

/// The longest run. It leaves room to add offsets to times.
const MAX_ELAPSED_PS: u64 = 1 << 62;

/// Times count from the side's first event, so that the clock's own origin never matters.
#[derive(Debug)]
pub struct Timeline {
    side: Side,
    backstep_ps: i64,
    limit: usize,
    origin_ps: Option<i64>,
    latest_ps: i64,
    ended: bool,
    tags: Vec<Tag>,
    /// How many of `tags` are forgotten but not yet moved out.
    stale: usize,
    forgotten: u64,
}

impl Timeline {
    /// Holds about `limit` events, and sorts in those that are up to `backstep_ps` late.
    pub fn new(side: Side, backstep_ps: i64, limit: usize) -> Self {
        Self {
            side,
            backstep_ps,
            limit,
            origin_ps: None,
            latest_ps: 0,
            ended: false,
            tags: Vec::new(),
            stale: 0,
            forgotten: 0,
        }
    }

    pub fn extend(&mut self, tags: impl Iterator<Item = Tag> + Clone) -> Result<(), Error> {
        self.check_room()?;
        let Some(first) = tags.clone().next() else { return Ok(()) };
        let origin_ps = *self.origin_ps.get_or_insert(first.time_ps);
        let start = self.tags.len();
        self.tags.extend(tags.clone().map(move |tag| Tag {
            time_ps: tag.time_ps.saturating_sub(origin_ps),
            detectors: tag.detectors & 0xf,
        }));
        let new = &self.tags[start..];
        let (first_ps, last_ps) = (new[0].time_ps, new[new.len() - 1].time_ps);
        let in_order = self.latest_ps <= first_ps && new.is_sorted_by_key(|tag| tag.time_ps);
        if in_order && last_ps.unsigned_abs() <= MAX_ELAPSED_PS {
            self.latest_ps = last_ps;
            return Ok(());
        }
        for (index, tag) in (start..).zip(tags) {
            self.sort_in(index, tag.time_ps).inspect_err(|_| self.tags.truncate(index))?;
        }
        Ok(())
    }

    /// Moves the event at `index`, which was stamped `time_ps`, to its place among those before.
    fn sort_in(&mut self, index: usize, time_ps: i64) -> Result<(), Error> {
        let (side, elapsed_ps) = (self.side, self.tags[index].time_ps);
        if elapsed_ps.unsigned_abs() > MAX_ELAPSED_PS {
            return Err(Error::OutOfRange { side, time_ps });
        }
        if elapsed_ps >= self.latest_ps {
            self.latest_ps = elapsed_ps;
            return Ok(());
        }
        let earlier = self.tags[self.stale..index].iter().rev();
        let places = earlier.take_while(|tag| tag.time_ps > elapsed_ps).count();
        if elapsed_ps < self.latest_ps - self.backstep_ps || places > MAX_BACKSTEP_EVENTS {
            let from_ps = self.origin_ps() + self.latest_ps;
            return Err(Error::Backwards { side, from_ps, to_ps: time_ps });
        }
        self.tags[index - places..=index].rotate_right(1);
        Ok(())
    }

    pub fn check_room(&self) -> Result<(), Error> {
        if self.tags().len() > self.limit {
            return Err(Error::TooDense { side: self.side, limit: self.limit });
        }
        Ok(())
    }

    pub fn end(&mut self) {
        self.ended = true;
    }

    /// No event will come before this time any more.
    pub fn complete_until_ps(&self) -> i64 {
        match self.origin_ps {
            _ if self.ended => i64::MAX,
            Some(_) => self.latest_ps - self.backstep_ps,
            None => i64::MIN,
        }
    }

    /// Fails, naming the side, if events before `time_ps` may still come.
    pub fn require(&self, time_ps: i64) -> Result<(), Side> {
        if self.complete_until_ps() >= time_ps { Ok(()) } else { Err(self.side) }
    }

    /// The first event's time on the side's own clock.
    pub fn origin_ps(&self) -> i64 {
        self.origin_ps.unwrap_or(0)
    }

    pub fn latest_ps(&self) -> i64 {
        self.latest_ps
    }

    pub fn tags(&self) -> &[Tag] {
        &self.tags[self.stale..]
    }

    /// How many events ever came before `time_ps`, or are forgotten.
    pub fn count_before(&self, time_ps: i64) -> u64 {
        self.forgotten + self.position(time_ps) as u64
    }

    pub fn forgotten(&self) -> u64 {
        self.forgotten
    }

    pub fn between(&self, span: &Range<i64>) -> &[Tag] {
        &self.tags()[self.position(span.start)..self.position(span.end)]
    }

    pub fn forget_before(&mut self, time_ps: i64) {
        let count = self.position(time_ps);
        self.forgotten += count as u64;
        self.stale += count;
        if self.stale > self.tags.len() / 2 {
            // A cold search holds several times as many events as a lock does.
            self.tags.shrink_to(2 * self.tags.len());
            self.tags.drain(..self.stale);
            self.stale = 0;
        }
    }

    fn position(&self, time_ps: i64) -> usize {
        self.tags().partition_point(|tag| tag.time_ps < time_ps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_room_of_a_backlog_is_given_back() {
        let mut timeline = Timeline::new(Side::Bob, 0, usize::MAX);
        let mut push_and_forget = |span: Range<i64>| {
            timeline.extend(span.clone().map(|time_ps| Tag { time_ps, detectors: 1 })).unwrap();
            timeline.forget_before(span.end - 10);
            timeline.tags.capacity()
        };
        assert!(push_and_forget(0..100_000) >= 100_000);
        assert!(push_and_forget(100_000..101_000) < 3_000);
        assert_eq!(timeline.tags().len(), 10);
    }
}
