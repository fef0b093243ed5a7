//! PicoQuant's unified format in T2 mode: a header of named values, then 32-bit records.

use super::{Click, Event, Parser, TIME_OVERFLOW, no_partial_record};

pub const MAGIC: &[u8] = b"PQTTTR\0\0";
const PREAMBLE_BYTES: usize = 16;
const ENTRY_BYTES: usize = 48;
const RECORD_BYTES: usize = 4;
const MAX_HEADER_BYTES: usize = 1 << 24;

/// How a device lays out its records.
#[derive(Clone, Copy)]
enum Layout {
    PicoHarp,
    HydraHarpV1,
    /// HydraHarp from version 2, TimeHarp 260, MultiHarp and PicoHarp 330.
    Generic,
}

enum Record {
    Event { channel: u16, ticks: u32 },
    Overflow { ticks: i64 },
    Marker,
}

impl Layout {
    fn of(record_type: u64) -> Result<Self, String> {
        match record_type {
            0x0001_0203 => Ok(Self::PicoHarp),
            0x0001_0204 => Ok(Self::HydraHarpV1),
            0x0101_0204 | 0x0001_0205..=0x0001_0207 | 0x0101_0205..=0x0101_0207 => {
                Ok(Self::Generic)
            }
            _ if record_type >> 8 & 0xff == 3 => {
                Err("this file is in T3 mode, which times photons \
                from a laser's pulses; record in T2 mode"
                    .into())
            }
            _ => Err(format!("the record type {record_type:#010x} is unknown; export as CSV")),
        }
    }

    /// The sync input is channel 0, and the other inputs count from 1.
    fn decode(self, word: u32) -> Record {
        if let Self::PicoHarp = self {
            return match (word >> 28, word & 0xf) {
                (0xf, 0) => Record::Overflow { ticks: 210_698_240 },
                (0xf, _) => Record::Marker,
                (channel, _) => Record::Event { channel: channel as u16, ticks: word << 4 >> 4 },
            };
        }
        let ticks = word << 7 >> 7;
        match (word >> 25, self) {
            (input @ ..0x40, _) => Record::Event { channel: input as u16 + 1, ticks },
            (0x40, _) => Record::Event { channel: 0, ticks },
            (0x7f, Self::HydraHarpV1) => Record::Overflow { ticks: 33_552_000 },
            (0x7f, _) => Record::Overflow { ticks: i64::from(ticks.max(1)) << 25 },
            _ => Record::Marker,
        }
    }
}

#[derive(Clone, Copy)]
struct Header {
    layout: Layout,
    tick_fs: i64,
    /// 0 if the recording program did not get to count them.
    records: u64,
}

impl Header {
    /// The header and its length, once `bytes` holds all of it.
    fn parse(bytes: &[u8]) -> Result<Option<(Self, usize)>, String> {
        if !bytes.starts_with(MAGIC) {
            return Err("this is not a PicoQuant PTU file; check the format".into());
        }
        let (mut record_type, mut tick_s, mut records) = (0, 0.0, 0);
        let mut place = PREAMBLE_BYTES;
        while let Some(entry) = bytes.get(place..).and_then(<[u8]>::first_chunk::<ENTRY_BYTES>) {
            let [name @ .., _, _, _, _, kind0, kind1, _, _, a, b, c, d, e, f, g, h] = *entry;
            let value = u64::from_le_bytes([a, b, c, d, e, f, g, h]);
            place += ENTRY_BYTES;
            match name.split(|&byte| byte == 0).next() {
                Some(b"TTResultFormat_TTTRRecType") => record_type = value,
                Some(b"MeasDesc_GlobalResolution") => tick_s = f64::from_bits(value),
                Some(b"TTResult_NumberOfRecords") => records = value,
                Some(b"Header_End") => {
                    return Ok(Some((Self::new(record_type, tick_s, records)?, place)));
                }
                // For strings and arrays, the value is the length of the data that follow.
                _ if [kind0, kind1] == [0xff; 2] => {
                    place += value.min(MAX_HEADER_BYTES as u64) as usize
                }
                _ => {}
            }
            if place > MAX_HEADER_BYTES {
                return Err("the header has no end, so the file is damaged; copy it again".into());
            }
        }
        Ok(None)
    }

    fn new(record_type: u64, tick_s: f64, records: u64) -> Result<Self, String> {
        let layout = Layout::of(record_type)?;
        if !(1e-15..1e-6).contains(&tick_s) {
            return Err(format!("the header gives a resolution of {tick_s} s, so it is damaged"));
        }
        Ok(Self { layout, tick_fs: (tick_s * 1e15).round() as i64, records })
    }
}

#[derive(Default)]
pub struct Ptu {
    header: Option<Header>,
    records: u64,
    overflow_ticks: i64,
}

impl Parser for Ptu {
    fn parse(&mut self, bytes: &[u8], events: &mut Vec<Event>) -> Result<usize, String> {
        let known = self.header.map(|header| Ok(Some((header, 0))));
        let Some((header, start)) = known.unwrap_or_else(|| Header::parse(bytes))? else {
            return Ok(0);
        };
        self.header = Some(header);
        let (records, rest) = bytes[start..].as_chunks();
        self.records += records.len() as u64;
        for &record in records {
            match header.layout.decode(u32::from_le_bytes(record)) {
                Record::Event { channel, ticks } => {
                    let ticks = self.overflow_ticks.saturating_add(ticks.into());
                    let time_ps = picoseconds(ticks, header.tick_fs).ok_or(TIME_OVERFLOW)?;
                    events.push(Event { time_ps, click: Click::Single(channel) });
                }
                Record::Overflow { ticks } => {
                    self.overflow_ticks = self.overflow_ticks.saturating_add(ticks);
                }
                Record::Marker => {}
            }
        }
        Ok(bytes.len() - rest.len())
    }

    fn finish(&mut self, rest: &[u8], _: &mut Vec<Event>) -> Result<(), String> {
        match self.header {
            None => Err("the file is truncated inside its header; copy it again".into()),
            Some(Header { records, .. }) if self.records < records => Err(format!(
                "the file is truncated: it has {} of the {records} records that its header \
                 announces; copy it again",
                self.records
            )),
            Some(_) => no_partial_record(rest, RECORD_BYTES),
        }
    }
}

fn picoseconds(ticks: i64, tick_fs: i64) -> Option<i64> {
    (ticks / 1_000).checked_mul(tick_fs)?.checked_add(ticks % 1_000 * tick_fs / 1_000)
}
