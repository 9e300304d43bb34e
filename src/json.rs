//! Guards for JSON from outside, which can take a hundred times its size once it is parsed.

use std::io::{self, BufRead, Read};

use serde::de::DeserializeOwned;

use crate::{Error, Result, text::BOM};

const MOST_VALUES: usize = 250_000;

/// Refuses a document of more than 250,000 values, without parsing it.
///
/// ```
/// assert!(dreamstore::json::check(br#"{"command": "view"}"#).is_ok());
/// assert!(dreamstore::json::check(format!("[{}0]", "0,".repeat(250_000)).as_bytes()).is_err());
/// ```
pub fn check(json: &[u8]) -> Result<()> {
    // Nearly all input is too short, or has too few marks, to need the slower count.
    if json.len() <= MOST_VALUES || memchr::memchr3_iter(b',', b'[', b'{', json).nth(MOST_VALUES).is_none() {
        return Ok(());
    }
    let mut tally = Tally::default();
    tally.add(json);
    Error::check_size("the number of values in the JSON", tally.values, MOST_VALUES)
}

/// Counts values as their text goes by: each follows a comma or an opening bracket.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    values: usize,
    in_string: bool,
    escaped: bool,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, json: &[u8]) {
        for byte in json {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.escaped = self.in_string,
                b',' | b'[' | b'{' if !self.in_string => self.values += 1,
                _ => {}
            }
        }
    }

    pub fn is_past_limit(self) -> bool {
        self.values > MOST_VALUES
    }
}

/// The values in a file of JSON Lines that the library appends to. A line that a crash tore is skipped.
pub(crate) fn sound_lines<T: DeserializeOwned>(file: &[u8]) -> Vec<T> {
    file.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// Reads JSON Lines, holding no more of a line than a limit.
///
/// ```
/// use dreamstore::json::{Line, Lines};
/// let mut lines = Lines::new(&b"[1]\r\n[1, 2, 3]\n[4"[..], 5);
/// assert_eq!(lines.read()?, Some(Line::Whole(b"[1]")));
/// assert!(matches!(lines.read()?, Some(Line::TooLong(_))));
/// assert_eq!(lines.read()?, Some(Line::Unfinished(b"[4")));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Lines<R> {
    input: R,
    most_bytes: u64,
    line: Vec<u8>,
    position: u64,
}

/// A line, without a byte order mark or the white space around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'l> {
    /// One that a line break ended.
    Whole(&'l [u8]),
    /// The last of the input, with no line break.
    Unfinished(&'l [u8]),
    /// The start of one that is past the limit. The next read skips its rest.
    TooLong(&'l [u8]),
}

impl<R: BufRead> Lines<R> {
    /// Reads lines of at most `most_bytes` from `input`.
    pub fn new(input: R, most_bytes: u64) -> Self {
        Self { input, most_bytes, line: Vec::new(), position: 0 }
    }

    /// The next line, or `None` at the end.
    pub fn read(&mut self) -> io::Result<Option<Line<'_>>> {
        if self.is_too_long() {
            self.position += self.input.skip_until(b'\n')? as u64;
        }
        self.line.clear();
        let mut bounded = self.input.by_ref().take(self.most_bytes.saturating_add(1));
        self.position += bounded.read_until(b'\n', &mut self.line)? as u64;
        let json = self.line.strip_prefix(BOM.as_bytes()).unwrap_or(&self.line).trim_ascii();
        Ok(self.line.last().map(|&last| match last {
            b'\n' => Line::Whole(json),
            _ if self.is_too_long() => Line::TooLong(json),
            _ => Line::Unfinished(json),
        }))
    }

    fn is_too_long(&self) -> bool {
        self.line.len() as u64 > self.most_bytes && !self.line.ends_with(b"\n")
    }

    /// How many bytes of the input have been read.
    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn input(&mut self) -> &mut R {
        &mut self.input
    }
}
