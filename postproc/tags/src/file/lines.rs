//! Splits text into numbered lines, whichever way they end.

use super::{Event, Parser};

const MAX_LINE_BYTES: usize = 1 << 16;

/// Marks the end of a text file from DOS.
const CONTROL_Z: char = '\x1a';

/// A text format.
pub trait LineParser: Send + Sync {
    /// Decodes a line that is not blank. The file's last may lack its end, and so be `cut`.
    fn line(&mut self, line: &str, cut: bool) -> Result<Option<Event>, String>;

    /// A shortcut for a line of the usual shape at the start of `bytes`: its event, and its length
    /// without the line end.
    fn usual_line(&self, _bytes: &[u8]) -> Option<(Event, usize)> {
        None
    }

    /// Checks that the file may end here.
    fn finish(&self) -> Result<(), String> {
        Ok(())
    }
}

pub struct Lines<P> {
    parser: P,
    number: u64,
    after_carriage_return: bool,
}

impl<P: LineParser> Lines<P> {
    pub fn new(parser: P) -> Self {
        Self { parser, number: 1, after_carriage_return: false }
    }

    fn decode(&mut self, line: &[u8], cut: bool) -> Result<Option<Event>, String> {
        const ADVICE: &str = "name its format: a1, a1-legacy or qutag";
        if line.contains(&0) {
            return Err(format!("this is not text; {ADVICE}"));
        }
        if line.len() > MAX_LINE_BYTES {
            let kib = MAX_LINE_BYTES >> 10;
            return Err(format!("a line has at most {kib} KiB; if this is not text, {ADVICE}"));
        }
        let line = String::from_utf8_lossy(line);
        let line = line.trim_end_matches(CONTROL_Z);
        if line.trim().is_empty() { Ok(None) } else { self.parser.line(line, cut) }
    }
}

impl<P: LineParser> Parser for Lines<P> {
    fn parse(&mut self, bytes: &[u8], events: &mut Vec<Event>) -> Result<usize, String> {
        let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let mut rest = bytes;
        loop {
            if self.after_carriage_return && !rest.is_empty() {
                rest = rest.strip_prefix(b"\n").unwrap_or(rest);
                self.after_carriage_return = false;
            }
            let (event, length) = match self.parser.usual_line(rest) {
                Some((event, length)) if rest.get(length).is_some_and(is_end) => {
                    (Some(event), length)
                }
                _ => match rest.iter().position(is_end) {
                    Some(length) => (self.decode(&rest[..length], false)?, length),
                    None if rest.len() > MAX_LINE_BYTES => {
                        return self.decode(rest, true).map(|_| 0);
                    }
                    None => return Ok(bytes.len() - rest.len()),
                },
            };
            events.extend(event);
            self.number += 1;
            self.after_carriage_return = rest[length] == b'\r';
            rest = &rest[length + 1..];
        }
    }

    fn finish(&mut self, rest: &[u8], events: &mut Vec<Event>) -> Result<(), String> {
        events.extend(self.decode(rest, true)?);
        self.parser.finish()
    }

    fn line(&self) -> Option<u64> {
        Some(self.number)
    }
}

/// The start of `text` in quotes, for a message.
pub fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(40).collect::<String>())
}
