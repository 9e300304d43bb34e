//! Looks through JSON's escapes in any text, keeping the way back to the original bytes.

pub(super) struct Unescaped {
    pub text: String,
    /// Where each escape ends, here and in the original.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if `original` has no escapes.
    pub fn of(original: &str) -> Option<Self> {
        let (mut text, mut ends, mut done) = (String::new(), Vec::new(), 0);
        for at in memchr::memchr_iter(b'\\', original.as_bytes()) {
            if at >= done
                && let Some((character, length)) = escape(&original[at..])
            {
                text.push_str(&original[done..at]);
                text.push(character);
                done = at + length;
                ends.push((text.len(), done));
            }
        }
        (done > 0).then(|| Self { text: text + &original[done..], ends })
    }

    /// The offset in the original of this offset in `text`.
    pub fn origin(&self, offset: usize) -> usize {
        let before = &self.ends[..self.ends.partition_point(|&(end, _)| end <= offset)];
        before.last().map_or(offset, |(end, original)| original + (offset - end))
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
