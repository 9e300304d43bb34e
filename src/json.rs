//! A guard for JSON from outside, which can take a hundred times its size once it is parsed.

use crate::{Error, Result};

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
