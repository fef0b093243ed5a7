//! Reads time taggers' files in chunks, so that memory does not grow with their length.

mod channels;
mod csv;
mod lines;
mod ptu;
mod qutag;
mod s15;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::str::FromStr;

pub use channels::ChannelMap;
use encoding_rs_io::DecodeReaderBytesBuilder;
use lines::Lines;

use crate::Tag;

const CHUNK_BYTES: u64 = 1 << 18;
const TIME_OVERFLOW: &str = "the time passes 2^63 ps, so the file is damaged";

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text with the columns `time_ps` and `channel`.
    Csv,
    /// S-Fifteen, 64-bit records.
    A1,
    /// S-Fifteen, 64-bit records with the high word first.
    A1Legacy,
    /// S-Fifteen, a record in hexadecimal on each line.
    A2,
    /// PicoQuant, in T2 mode.
    Ptu,
    /// qutools quTAG, binary.
    Qutag,
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "csv" => Ok(Self::Csv),
            "a1" => Ok(Self::A1),
            "a1-legacy" => Ok(Self::A1Legacy),
            "a2" => Ok(Self::A2),
            "ptu" => Ok(Self::Ptu),
            "qutag" => Ok(Self::Qutag),
            _ => Err(format!("{name:?} is no format; use csv, a1, a1-legacy, a2, ptu or qutag")),
        }
    }
}

/// A detection as the file has it, before a [`ChannelMap`] names its detectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// The time on the tagger's clock.
    pub time_ps: i64,
    /// The inputs that fired.
    pub click: Click,
}

/// The inputs of one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Click {
    /// One channel, by its number.
    Single(u16),
    /// Several of the channels 1 to 4, as bits 0 to 3.
    Double(u8),
}

/// Why a file cannot be read: its name, the line if it has lines, the cause and the way out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {cause}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct Error {
    file: String,
    line: Option<u64>,
    cause: String,
}

/// Decodes one format. An error is its cause and the way out.
trait Parser: Send + Sync {
    /// Decodes the whole records that `bytes` starts with, and returns their length.
    fn parse(&mut self, bytes: &[u8], events: &mut Vec<Event>) -> Result<usize, String>;

    /// Takes the bytes that are left at the end of the file.
    fn finish(&mut self, rest: &[u8], events: &mut Vec<Event>) -> Result<(), String>;

    /// The line being read, in a text format.
    fn line(&self) -> Option<u64> {
        None
    }
}

/// A file's events, chunk by chunk and in the file's order. It ends after an error.
pub struct Reader {
    name: String,
    source: Option<Box<dyn Read + Send + Sync>>,
    parser: Box<dyn Parser>,
    bytes: Vec<u8>,
}

impl Reader {
    /// Opens a file. Without a `format`, it must be CSV or PTU, which tell their own.
    pub fn open(path: &Path, format: Option<Format>) -> Result<Self, Error> {
        let name = path.display().to_string();
        match File::open(path) {
            Ok(file) => Self::new(name, file, format),
            Err(error) => Err(Error { file: name, line: None, cause: error.to_string() }),
        }
    }

    /// Reads from `source`, and calls it `name` in errors.
    pub fn new(
        name: String,
        mut source: impl Read + Send + Sync + 'static,
        format: Option<Format>,
    ) -> Result<Self, Error> {
        let mut start = Vec::new();
        let cause = match source.by_ref().take(ptu::MAGIC.len() as u64).read_to_end(&mut start) {
            Err(error) => Some(error.to_string()),
            Ok(0) => Some("the file is empty; did the recording fail?".into()),
            Ok(_) if start == ptu::MAGIC && format.is_some_and(|format| format != Format::Ptu) => {
                Some("this is a PicoQuant file; use the format ptu".into())
            }
            Ok(_) => None,
        };
        if let Some(cause) = cause {
            return Err(Error { file: name, line: None, cause });
        }
        let own_format = if start == ptu::MAGIC { Format::Ptu } else { Format::Csv };
        let parser: Box<dyn Parser> = match format.unwrap_or(own_format) {
            Format::Csv => Box::new(Lines::new(csv::Csv::default())),
            Format::A1 => Box::new(s15::Binary::new(false)),
            Format::A1Legacy => Box::new(s15::Binary::new(true)),
            Format::A2 => Box::new(Lines::new(s15::Records::default())),
            Format::Ptu => Box::new(ptu::Ptu::default()),
            Format::Qutag => Box::new(qutag::Qutag::default()),
        };
        let source = Cursor::new(start).chain(source);
        let source: Box<dyn Read + Send + Sync> = match parser.line() {
            Some(_) => Box::new(
                DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source),
            ),
            None => Box::new(source),
        };
        Ok(Self { name, source: Some(source), parser, bytes: Vec::new() })
    }

    /// The events as tags. With a map, events on other channels are left out. Without one,
    /// channels 1 to 4 are H, V, D and A, and any other channel is an error.
    pub fn tags(self, map: Option<ChannelMap>) -> impl Iterator<Item = Result<Vec<Tag>, Error>> {
        let name = self.name.clone();
        self.map(move |events| {
            channels::tags(&events?, map).map_err(|cause| Error {
                file: name.clone(),
                line: None,
                cause,
            })
        })
    }

    fn next_chunk(
        &mut self,
        mut source: Box<dyn Read + Send + Sync>,
    ) -> Result<Vec<Event>, String> {
        let mut events = Vec::with_capacity(CHUNK_BYTES as usize / 8);
        let read = source.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.bytes);
        let at_end = read.map_err(|error| error.to_string())? == 0;
        if at_end {
            self.parser.finish(&self.bytes, &mut events)?;
        } else {
            let used = self.parser.parse(&self.bytes, &mut events)?;
            self.bytes.drain(..used);
        }
        if self.parser.line().is_none() {
            check_plausible(&events)?;
        }
        self.source = (!at_end).then_some(source);
        Ok(events)
    }
}

impl Iterator for Reader {
    type Item = Result<Vec<Event>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let source = self.source.take()?;
        let events = self.next_chunk(source);
        Some(events.map_err(|cause| Error {
            file: self.name.clone(),
            line: self.parser.line(),
            cause,
        }))
    }
}

/// Fails if a file of fixed-size records ends inside one.
fn no_partial_record(rest: &[u8], record_bytes: usize) -> Result<(), String> {
    match rest.len() {
        0 => Ok(()),
        length => Err(format!(
            "the file is truncated: its last record has {length} of {record_bytes} bytes; \
             copy it again, or check the format"
        )),
    }
}

/// Raw records have no signature, but in the wrong format their times leap about. No tagger
/// delivers an event a second late, and dark counts alone come more often than once a second.
fn check_plausible(events: &[Event]) -> Result<(), String> {
    const SECOND_PS: i64 = 1_000_000_000_000;
    const TOO_MANY_PAUSES: usize = 100;
    let mut pauses = 0;
    for (index, pair) in events.windows(2).enumerate() {
        let (from_ps, to_ps) = (pair[0].time_ps, pair[1].time_ps);
        let step_ps = to_ps.saturating_sub(from_ps);
        pauses += usize::from(step_ps > SECOND_PS);
        if step_ps < -SECOND_PS || pauses > TOO_MANY_PAUSES.max(index / 2) {
            return Err(format!(
                "the time leaps from {from_ps} ps to {to_ps} ps; is the format right \
                 (a1 and a1-legacy are easily confused), or did the tagger restart?"
            ));
        }
    }
    Ok(())
}
