//! Reading and cutting text, alike everywhere.

use std::borrow::Cow;

pub(crate) const BOM: &str = "\u{feff}";
/// How much of a note is parsed as markdown, which can take fifty times its size.
pub(crate) const MOST_PARSED_BYTES: usize = 1 << 20;

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// A text's lines as a reader sees them.
pub(crate) fn lines(text: &str) -> std::str::Lines<'_> {
    without_bom(text).lines()
}

/// The ending for new lines in `text`: that of its first line, as in a merge.
pub(crate) fn line_ending(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// `text` with `lines` after it, in its own line endings.
pub(crate) fn with_lines_added<'l>(text: &str, lines: impl IntoIterator<Item = &'l str>) -> String {
    let (mut longer, ending) = (text.to_owned(), line_ending(text));
    for line in lines {
        if !longer.is_empty() && !longer.ends_with('\n') {
            longer.push_str(ending);
        }
        longer.extend([line, ending]);
    }
    longer
}

/// A count of tokens that errs high for any common tokenizer.
pub(crate) fn tokens(text: &str) -> usize {
    // In twelfths of a token: prose packs several letters into one, hashes and code do not.
    let cost = |byte: u8| if matches!(byte, b'a'..=b'z' | b' ') { 4 } else { 6 };
    text.bytes().map(cost).sum::<usize>().div_ceil(12)
}

/// At most `bytes` of the start of `text`.
pub(crate) fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Like [`clip`], with a mark if there was more.
pub(crate) fn abridge(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes { text.into() } else { format!("{}…", clip(text, bytes)).into() }
}
