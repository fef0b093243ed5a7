//! Text with the columns `time_ps` and `channel`, as programs and spreadsheets save it.

use super::lines::{LineParser, quoted};
use super::{Click, Event};

const SEPARATORS: [char; 5] = [',', ';', '\t', '|', ' '];
const MAX_TITLE_LINES: usize = 100;
const NO_HEADER: &str = "the header \"time_ps,channel\" is missing; add it above the events, \
    with their times in picoseconds, or name another format: a1, a1-legacy, a2 or qutag";

#[derive(Default)]
pub struct Csv {
    columns: Option<Columns>,
    title_lines: usize,
}

#[derive(Clone, Copy, PartialEq)]
struct Columns {
    separator: char,
    time: usize,
    channel: usize,
    count: usize,
}

impl LineParser for Csv {
    fn line(&mut self, line: &str, cut: bool) -> Result<Option<Event>, String> {
        let Some(columns) = self.columns else {
            self.columns = Columns::of_header(line);
            self.title_lines += 1;
            let hopeless = self.columns.is_none() && self.title_lines > MAX_TITLE_LINES;
            let refusal = || format!("after {MAX_TITLE_LINES} title rows, {NO_HEADER}");
            return if hopeless { Err(refusal()) } else { Ok(None) };
        };
        let fields = fields(line, columns.separator);
        // A comment needs its space: "#N/A" is a spreadsheet's mark for a lost value.
        if fields.is_empty() || fields[0] == "#" || fields[0].starts_with("# ") {
            return Ok(None);
        }
        match columns.event(&fields, cut) {
            // Files that were joined repeat their header.
            Err(_) if Columns::of_header(line) == Some(columns) => Ok(None),
            event => event.map(Some),
        }
    }

    fn usual_line(&self, bytes: &[u8]) -> Option<(Event, usize)> {
        let Columns { separator, time: 0, channel: 1, .. } = self.columns? else { return None };
        let bytes: &[u8; 32] = bytes.first_chunk()?;
        let sign = usize::from(bytes[0] == b'-');
        let (magnitude, digits) = leading_number(bytes[sign..].first_chunk()?)?;
        let time_ps = i64::try_from(magnitude).ok()?;
        let [between, channel] = *bytes[sign + digits..].first_chunk()?;
        (char::from(between) == separator && channel.is_ascii_digit()).then(|| {
            let click = Click::Single(u16::from(channel - b'0'));
            (
                Event { time_ps: if sign == 1 { -time_ps } else { time_ps }, click },
                sign + digits + 2,
            )
        })
    }

    fn finish(&self) -> Result<(), String> {
        self.columns.map(drop).ok_or_else(|| NO_HEADER.into())
    }
}

impl Columns {
    fn of_header(line: &str) -> Option<Self> {
        SEPARATORS.into_iter().find_map(|separator| {
            let names = fields(line.trim_start_matches('#'), separator);
            let column = |wanted: &str| {
                names.iter().position(|name| {
                    let letters = name.chars().filter(char::is_ascii_alphanumeric);
                    letters.map(|letter| letter.to_ascii_lowercase()).eq(wanted.chars())
                })
            };
            let (time, channel) = (column("timeps")?, column("channel")?);
            Some(Self { separator, time, channel, count: names.len() })
        })
    }

    fn event(&self, fields: &[&str], cut: bool) -> Result<Event, String> {
        let row = || quoted(&fields.join(&self.separator.to_string()));
        let (Some(time), Some(channel)) = (fields.get(self.time), fields.get(self.channel)) else {
            let advice = if cut { "the file is truncated; remove" } else { "complete or remove" };
            return Err(format!("{} lacks a time or a channel; {advice} this row", row()));
        };
        if fields.len() > self.count {
            let row = row();
            return Err(format!(
                "{row} has more fields than the header; is the decimal mark a comma?"
            ));
        }
        let time_ps = decimal(time, self.separator)
            .map_err(|advice| format!("{} is not a time; {advice}", quoted(time)))?;
        let number = decimal(channel, self.separator).ok().filter(|_| is_whole(channel));
        let channel = number.and_then(|number| u16::try_from(number).ok()).ok_or_else(|| {
            format!(
                "{} is not a channel; write its number, as 1 to 4 for H, V, D, A",
                quoted(channel)
            )
        })?;
        Ok(Event { time_ps, click: Click::Single(channel) })
    }
}

/// A line's fields without quotes and spaces, and without the empty ones at its end.
fn fields(line: &str, separator: char) -> Vec<&str> {
    let mut in_quotes = false;
    let fields = line.split(|letter| {
        in_quotes ^= letter == '"';
        letter == separator && !in_quotes
    });
    let bare = fields.map(|field| field.trim().trim_matches('"').trim());
    let mut fields: Vec<_> = bare.filter(|field| separator != ' ' || !field.is_empty()).collect();
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}

fn is_whole(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(|number| number.fract() == 0.0)
}

/// Rounds a decimal number to an integer without a float, which would lose digits above 2^53.
fn decimal(text: &str, separator: char) -> Result<i64, &'static str> {
    const NO_NUMBER: &str = "write whole picoseconds, without a unit or a thousands separator";
    const TOO_LARGE: &str = "it does not fit 63 bits, so count from a later start";
    if let Ok(whole) = text.parse() {
        return Ok(whole);
    }
    if text.contains(',') {
        return Err("is the decimal mark a comma? Write whole picoseconds, without separators");
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if fraction.starts_with(['+', '-']) {
        return Err(NO_NUMBER);
    }
    let digits: i128 = [whole, fraction].concat().parse().map_err(|_| NO_NUMBER)?;
    let exponent: i16 = exponent.parse().map_err(|_| NO_NUMBER)?;
    // Where fields are not split by commas, "1.234" may well mean 1234.
    if separator == ';'
        && mantissa == text
        && fraction.len() == 3
        && digits.unsigned_abs() < 1_000_000
    {
        return Err(NO_NUMBER);
    }
    let decimals = u32::try_from(fraction.len() as i64 - i64::from(exponent))
        .map_err(|_| "its last digits are lost; did a spreadsheet round it? Save all digits")?;
    let unit = 10i128.checked_pow(decimals).ok_or(NO_NUMBER)?;
    i64::try_from(digits.saturating_add(unit / 2).div_euclid(unit)).map_err(|_| TOO_LARGE)
}

/// The value and the count of the 1 to 19 digits that `bytes` starts with, eight at a time.
fn leading_number(bytes: &[u8; 24]) -> Option<(u64, usize)> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    const POWERS: [u64; 9] =
        [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    let (mut value, mut count) = (0u64, 0);
    for &word in bytes.as_chunks().0 {
        let word = u64::from_le_bytes(word) ^ (ONES * u64::from(b'0'));
        // A digit is now 0 to 9. Any other byte has, or gets by adding 6, one of its high bits.
        let others = (word | word.wrapping_add(ONES * 6)) & (ONES * 0xf0);
        let digits = others.trailing_zeros() as usize / 8;
        let ones = word.unbounded_shl(64 - 8 * digits as u32);
        let twos = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        let eights = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
        value = value.wrapping_mul(POWERS[digits]).wrapping_add(eights);
        count += digits;
        if digits < 8 {
            break;
        }
    }
    (1..=19).contains(&count).then_some((value, count))
}
