//! S-Fifteen's formats. A record is 64 bits: the time above bit 10, a dummy flag, four channels.

use super::lines::{LineParser, quoted};
use super::{Click, Event, Parser, TIME_OVERFLOW, no_partial_record};

const RECORD_BYTES: usize = 8;
const TIME_SHIFT: u32 = 10;
const DUMMY: u64 = 1 << 4;
const CHANNELS: u64 = 0xf;

/// Turns records into events, and follows the counter when it rolls over after 19.5 hours.
#[derive(Default)]
pub struct Records {
    /// The last event's time in 1/256 ns.
    ticks: Option<i64>,
}

impl Records {
    fn event(&mut self, record: u64) -> Result<Option<Event>, &'static str> {
        let bits = (record & CHANNELS) as u8;
        if record & DUMMY != 0 || bits == 0 {
            return Ok(None);
        }
        let counter = (record >> TIME_SHIFT) as i64;
        let nearest =
            |last: i64| last.wrapping_add(counter.wrapping_sub(last) << TIME_SHIFT >> TIME_SHIFT);
        let ticks = *self.ticks.insert(self.ticks.map_or(counter, nearest));
        let time_ps =
            i64::try_from((i128::from(ticks) * 1_000 + 128) >> 8).or(Err(TIME_OVERFLOW))?;
        let click = match bits.is_power_of_two() {
            true => Click::Single(bits.trailing_zeros() as u16 + 1),
            false => Click::Double(bits),
        };
        Ok(Some(Event { time_ps, click }))
    }
}

impl LineParser for Records {
    fn line(&mut self, line: &str, cut: bool) -> Result<Option<Event>, String> {
        let digits = line.trim();
        match u64::from_str_radix(digits, 16) {
            Ok(record) if digits.len() == 2 * RECORD_BYTES => Ok(self.event(record)?),
            Ok(_) if cut => {
                Err("the file is truncated inside its last record; copy it again".into())
            }
            _ => Err(format!("{} is not 16 hex digits; is the format a2 right?", quoted(digits))),
        }
    }
}

pub struct Binary {
    records: Records,
    rotation: u32,
}

impl Binary {
    pub fn new(high_word_first: bool) -> Self {
        Self { records: Records::default(), rotation: if high_word_first { 32 } else { 0 } }
    }
}

impl Parser for Binary {
    fn parse(&mut self, bytes: &[u8], events: &mut Vec<Event>) -> Result<usize, String> {
        let (records, rest) = bytes.as_chunks();
        for &record in records {
            let record = u64::from_le_bytes(record).rotate_left(self.rotation);
            events.extend(self.records.event(record)?);
        }
        Ok(bytes.len() - rest.len())
    }

    fn finish(&mut self, rest: &[u8], _: &mut Vec<Event>) -> Result<(), String> {
        no_partial_record(rest, RECORD_BYTES)?;
        let advice = "no record holds an event; is the format right (a1 or a1-legacy)?";
        self.records.ticks.map(drop).ok_or_else(|| advice.into())
    }
}
