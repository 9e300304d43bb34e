//! A text as it was before the library or a harness wrapped it, with the way back to the stored bytes.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

pub(super) struct View {
    pub text: String,
    /// Where each replacement ends, here and in the original.
    ends: Vec<(usize, usize)>,
}

impl View {
    /// Looks through one layer of JSON's escapes. `None` if `original` has none.
    pub fn unescaped(original: &str) -> Option<Self> {
        let escapes = memchr::memchr_iter(b'\\', original.as_bytes());
        Self::of(
            original,
            escapes
                .filter_map(|at| escape(&original[at..]).map(|(character, length)| (at..at + length, Some(character)))),
        )
    }

    /// Looks through what tools add when they show a file to a model: line numbers, and `&lt;` for the
    /// start of a tag. `None` if `original` has none.
    pub fn unframed(original: &str) -> Option<Self> {
        static ADDED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^ *[0-9]+[\t→]|&lt;").expect("a valid pattern"));
        // Most texts have no tab, no `&` and no byte of an arrow.
        memchr::memchr3(b'\t', b'&', "→".as_bytes()[1], original.as_bytes())?;
        Self::of(
            original,
            ADDED.find_iter(original).map(|added| (added.range(), (added.as_str() == "&lt;").then_some('<'))),
        )
    }

    fn of(original: &str, replacements: impl Iterator<Item = (Range<usize>, Option<char>)>) -> Option<Self> {
        let (mut text, mut ends, mut done) = (String::new(), Vec::new(), 0);
        for (range, character) in replacements {
            if range.start >= done {
                text.push_str(&original[done..range.start]);
                text.extend(character);
                done = range.end;
                ends.push((text.len(), done));
            }
        }
        (done > 0).then(|| Self { text: text + &original[done..], ends })
    }

    /// The bytes of the original that stand for this part of `text`.
    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        let origin = |offset: usize| {
            let before = &self.ends[..self.ends.partition_point(|&(end, _)| end <= offset)];
            before.last().map_or(offset, |(end, original)| original + (offset - end))
        };
        origin(range.start)..origin(range.end)
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let simple = match text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        &same @ (b'"' | b'\\' | b'/') => same.into(),
        _ => {
            let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
            let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((simple, 2))
}
