//! Text with its backslash escapes read, so that one rule serves a command, the JSON of the tool
//! call that ran it, and a log line that quotes that JSON.

use std::{borrow::Cow, ops::Range};

pub(super) struct Unescaped<'t> {
    text: Cow<'t, str>,
    /// The place of each character that was an escape, and how many bytes are gone up to its end.
    escapes: Vec<(usize, usize)>,
}

impl<'t> Unescaped<'t> {
    /// Reads line breaks, tabs and quotes, behind any number of backslashes.
    pub fn of(original: &'t str) -> Self {
        let (mut text, mut escapes, mut done) = (String::new(), Vec::new(), 0);
        for at in memchr::memchr_iter(b'\\', original.as_bytes()) {
            let character = match original.as_bytes().get(at + 1) {
                Some(b'n') => '\n',
                Some(b'r') => '\r',
                Some(b't') => '\t',
                Some(b'"') => '"',
                Some(b'\'') => '\'',
                _ => continue,
            };
            text.push_str(original[done..at].trim_end_matches('\\'));
            text.push(character);
            done = at + 2;
            escapes.push((text.len() - 1, done - text.len()));
        }
        Self { text: if done == 0 { original.into() } else { (text + &original[done..]).into() }, escapes }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where `range` of this text is in the original.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let place = |at| {
            let earlier = &self.escapes[..self.escapes.partition_point(|&(escape, _)| escape < at)];
            at + earlier.last().map_or(0, |&(_, gone)| gone)
        };
        place(range.start)..place(range.end)
    }
}
