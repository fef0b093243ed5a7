//! The end that finds the pairs.

use std::collections::VecDeque;
use std::mem;

use archistar_presift::{self as presift, Presifter, Side};
use archistar_tags::Tag;
use zeroize::Zeroizing;

use super::pulses::Pulses;
use super::{Status, WINDOW_BATCHES, decode_batch};
use crate::block::Shared;
use crate::error::require;
use crate::message::{Matches, Message, Times};
use crate::{Config, Error, Event};

/// The window until the publisher is calibrated. It is small since those events make no key.
const CALIBRATION_BATCHES: u8 = 4;

/// The presifter calls the searcher Alice and the publisher Bob.
const OURS: Side = Side::Alice;
const THEIRS: Side = Side::Bob;

enum Matcher {
    Coincidences(Box<Presifter>),
    Pulses(Pulses),
}

/// Where a step of the search has stopped.
#[derive(PartialEq)]
enum Progress {
    Made,
    NeedsInput,
    NeedsTimes,
    Done,
}

pub struct Searcher {
    matcher: Matcher,
    progress: Progress,
    input_ended: bool,
    /// Times that have arrived and are not yet used.
    inbox: VecDeque<Times>,
    times_ended: bool,
    /// The credit that the publisher holds, or has spent on batches that are still on their way.
    outstanding: u8,
    disclosing: bool,
    /// The pairs that the publisher has not been told of.
    skips: Vec<u64>,
    /// The least number that the next pair's event can have.
    next: u64,
    first_time_ps: Option<i64>,
    status: Status,
}

impl Searcher {
    pub fn new(config: &Config) -> Self {
        let max_events = config.max_waiting_events as usize;
        let search = presift::Config { max_events, ..presift::Config::default() };
        Self {
            matcher: match config.decoy {
                Some(_) => Matcher::Pulses(Pulses::default()),
                None => Matcher::Coincidences(Box::new(Presifter::new(search))),
            },
            progress: Progress::Made,
            input_ended: false,
            inbox: VecDeque::new(),
            times_ended: false,
            outstanding: 0,
            disclosing: true,
            skips: Vec::new(),
            next: 0,
            first_time_ps: None,
            status: Status::default(),
        }
    }

    pub fn wants_input(&self) -> bool {
        self.progress == Progress::NeedsInput
    }

    pub fn ended(&self) -> bool {
        self.progress == Progress::Done
    }

    pub fn push_tags(&mut self, tags: &[Tag]) -> Result<(), Error> {
        match &mut self.matcher {
            Matcher::Pulses(_) => Err(Error::Input("time tags, but pulse records")),
            _ if self.input_ended => Ok(()),
            Matcher::Coincidences(presifter) => Ok(presifter.push_alice(tags)?),
        }
    }

    pub fn push_pulses(&mut self, records: &[u8]) -> Result<(), Error> {
        match &mut self.matcher {
            Matcher::Coincidences(_) => Err(Error::Input("pulse records without decoy settings")),
            _ if self.input_ended => Ok(()),
            Matcher::Pulses(pulses) => pulses.push_records(records),
        }
    }

    pub fn end_input(&mut self) {
        self.input_ended = true;
        if let Matcher::Coincidences(presifter) = &mut self.matcher {
            presifter.end(OURS);
        }
    }

    pub fn receive(&mut self, times: Times) -> Result<(), Error> {
        require(!self.times_ended, "times after their end")?;
        if let Times::End = times {
            self.times_ended = true;
        } else {
            require(self.outstanding > 0, "times without credit")?;
            self.outstanding -= 1;
            self.inbox.push_back(times);
        }
        Ok(())
    }

    /// Searches until it lacks input or the blocks lag behind, and reports to the publisher.
    pub fn advance(&mut self, end: &mut Shared) -> Result<(), Error> {
        if self.ended() {
            return Ok(());
        }
        let before = self.status;
        self.progress = Progress::Made;
        while self.progress == Progress::Made && end.pairs.len() < end.config.backlog_pairs() {
            self.progress = self.search(end)?;
            if self.progress == Progress::NeedsTimes && self.take_times(&end.config)? {
                self.progress = Progress::Made;
            }
        }
        let window = if self.disclosing { CALIBRATION_BATCHES } else { WINDOW_BATCHES };
        let credit = window - self.outstanding - self.inbox.len() as u8;
        self.input_ended |= self.ended();
        if credit > 0 || self.status != before || self.ended() {
            self.report(credit, end);
        }
        Ok(())
    }

    fn search(&mut self, end: &mut Shared) -> Result<Progress, Error> {
        match &mut self.matcher {
            Matcher::Coincidences(presifter) => match presifter.poll()? {
                presift::Step::Need(OURS) => Ok(Progress::NeedsInput),
                presift::Step::Need(THEIRS) => Ok(Progress::NeedsTimes),
                presift::Step::Done => Ok(Progress::Done),
                presift::Step::Block(block) => {
                    let clicks = block.pairs.iter().map(|pair| pair.alice_detectors).collect();
                    end.pairs.push_clicks(&Zeroizing::<Vec<u8>>::new(clicks), &mut end.random)?;
                    let settled = presifter.bob_settled();
                    self.found(block.pairs.iter().map(|pair| pair.bob_index));
                    self.status.locked = block.status.locked;
                    self.status.offset_ps = block.status.offset_ps;
                    self.status.drift_ppm = block.status.drift_ppm;
                    // This end's tags may go on for ever, and find no more partners.
                    let is_over =
                        self.times_ended && self.inbox.is_empty() && settled >= self.status.events;
                    Ok(if is_over { Progress::Done } else { Progress::Made })
                }
            },
            Matcher::Pulses(pulses) => {
                let records = pulses.take_clicked();
                let progress = match pulses.clicked.front() {
                    _ if !records.is_empty() => Progress::Made,
                    Some(_) if self.input_ended => Progress::Done,
                    Some(_) => Progress::NeedsInput,
                    None if self.times_ended && self.inbox.is_empty() => Progress::Done,
                    None => Progress::NeedsTimes,
                };
                end.pairs.push_states(&records);
                end.pairs.intensities.extend(records.iter().map(|record| record >> 2));
                self.found(self.next..self.next + records.len() as u64);
                self.status.locked = true;
                Ok(progress)
            }
        }
    }

    /// Notes the numbers of the publisher's events that found a partner.
    fn found(&mut self, numbers: impl Iterator<Item = u64>) {
        let (mut next, before) = (self.next, self.skips.len());
        self.skips.extend(numbers.map(|number| number - mem::replace(&mut next, number + 1)));
        self.next = next;
        self.status.pairs += (self.skips.len() - before) as u64;
    }

    /// Gives the matcher the next batch or the end of the times, and says whether there was one.
    fn take_times(&mut self, config: &Config) -> Result<bool, Error> {
        let (tags, disclosed) = match (self.inbox.pop_front(), &mut self.matcher) {
            (Some(Times::Bare(bytes)), _) => (decode_batch(&bytes)?, false),
            (Some(Times::Disclosed(bytes)), _) => (decode_batch(&bytes)?, true),
            (_, Matcher::Coincidences(presifter)) if self.times_ended => {
                presifter.end(THEIRS);
                return Ok(true);
            }
            _ => return Ok(false),
        };
        require(self.disclosing || !disclosed, "detectors after bare times")?;
        self.disclosing = disclosed;
        match &mut self.matcher {
            Matcher::Pulses(pulses) => pulses.push_clicks(&tags)?,
            Matcher::Coincidences(presifter) if disclosed => presifter.push_bob_disclosed(&tags)?,
            Matcher::Coincidences(presifter) => {
                presifter.push_bob(&Vec::from_iter(tags.iter().map(|tag| tag.time_ps)))?;
            }
        }
        if let (Some(first), Some(last)) = (tags.first(), tags.last()) {
            let span = last.time_ps.abs_diff(*self.first_time_ps.get_or_insert(first.time_ps));
            let unit_ps = config.decoy.map_or(1, |decoy| decoy.period_ps);
            self.status.link_time_ps = span.saturating_mul(unit_ps.into());
        }
        self.status.events += tags.len() as u64;
        Ok(true)
    }

    fn report(&mut self, credit: u8, end: &mut Shared) {
        let (settled, delays) = match &self.matcher {
            Matcher::Coincidences(presifter) => (presifter.bob_settled(), presifter.bob_delays()),
            Matcher::Pulses(_) => (self.next, None),
        };
        let delays_ps = delays.filter(|_| self.disclosing);
        self.outstanding += credit;
        let (skips, status) = (mem::take(&mut self.skips), self.status);
        let matches = Matches { skips, settled, credit, delays_ps, status, end: self.ended() };
        end.channel.send(&Message::Matches(matches));
        end.channel.events.push_back(Event::Status(status));
    }
}
