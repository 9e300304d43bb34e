//! Finding a quote in its source, and the whole sentence around it.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::Subject;

/// How far a quote is widened on each side, and how long a sentence may be.
const REACH_BYTES: usize = 300;
const ESCAPES: [(&str, char); 9] = [
    ("\\n", ' '),
    ("\\t", ' '),
    ("\\r", ' '),
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&quot;", '"'),
    ("&#39;", '\''),
    ("&nbsp;", ' '),
];
/// A sentence that starts with one of these needs the one before it.
const PRONOUNS: [&str; 18] = [
    "he",
    "she",
    "it",
    "they",
    "that",
    "his",
    "her",
    "er",
    "sie",
    "él",
    "ella",
    "eso",
    "他",
    "她",
    "它",
    "彼",
    "それ",
    "なので",
];
/// A full stop after one of these, or after one of the German words and a day, ends no sentence.
const ABBREVIATIONS: [&str; 16] =
    ["dr", "dra", "mr", "mrs", "ms", "sr", "sra", "prof", "st", "nr", "ca", "vs", "e.g", "i.e", "z.b", "bzw"];
const BEFORE_DAYS: [&str; 9] = ["am", "vom", "bis", "zum", "den", "dem", "der", "ab", "seit"];

/// Where `quote` is in `text`, whatever its letter case, spacing, typographic marks, emphasis and
/// escaping. An ellipsis in it stands for a few words.
pub(in crate::dream) fn find(text: &str, quote: &str) -> Option<Range<usize>> {
    let quote = quote.trim();
    if let Some(start) = text.find(quote).filter(|_| !quote.is_empty()) {
        return Some(start..start + quote.len());
    }
    let ((letters, origins), wanted) = (bare(text), bare(quote).0);
    let is_loose = |c: char| ".,;:!?。、[]".contains(c);
    let parts: Vec<_> =
        wanted.split("...").map(|part| part.trim_matches(is_loose)).filter(|part| !part.is_empty()).collect();
    let (first, rest) = parts.split_first()?;
    letters.match_indices(first).take(64).find_map(|(start, _)| {
        let near = &letters[..letters.floor_char_boundary(start + wanted.len() + REACH_BYTES)];
        let end = rest
            .iter()
            .try_fold(start + first.len(), |from, part| Some(from + near.get(from..)?.find(part)? + part.len()))?;
        Some(origins[start]..text.ceil_char_boundary(origins[end - 1] + 1))
    })
}

/// `text` without what a quote may change, and the place that each of its bytes came from.
fn bare(text: &str) -> (String, Vec<usize>) {
    let (mut letters, mut origins, mut at) = (String::new(), Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let named = || {
            ESCAPES.iter().find(|(escape, _)| rest.starts_with(escape)).map(|(escape, meant)| (*meant, escape.len()))
        };
        let coded = || Some((char::from_u32(u32::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok()?)?, 6));
        let escaped = if matches!(first, '\\' | '&') { named().or_else(coded) } else { None };
        let (character, length) = escaped.unwrap_or((first, first.len_utf8()));
        for letter in character.nfkd().flat_map(char::to_lowercase) {
            match letter {
                '‐'..='―' | '−' => letters.push('-'),
                _ if letter.is_whitespace() || "*_`~\\\"'‘’‚“”„«»「」『』\u{200b}".contains(letter) =>
                    {}
                _ => letters.push(letter),
            }
        }
        origins.resize(letters.len(), at);
        at += length;
    }
    (letters, origins)
}

/// The sentences and lines of `text`, cut at a word if they are very long.
pub(in crate::dream) fn sentences(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let reach = crate::text::clip(rest, 2 * REACH_BYTES);
        let ends = reach
            .char_indices()
            .map(|(at, c)| at + c.len_utf8())
            .find(|&end| ends_sentence(&rest[..end], &rest[end..]));
        let at_word =
            || reach.rfind([' ', '，', '、']).filter(|_| reach != rest).map(|at| reach.ceil_char_boundary(at + 1));
        let length = ends.or_else(at_word).unwrap_or(reach.len());
        start += length;
        Some(start - length..start)
    })
}

fn ends_sentence(before: &str, after: &str) -> bool {
    if before.ends_with(['\n', '。', '！', '？']) || before.ends_with("\\n") {
        return true;
    }
    let Some(words) = before.strip_suffix(['.', '!', '?']).filter(|_| after.starts_with(' ')) else { return false };
    let mut words = words.rsplit([' ', '(']).map(str::to_lowercase);
    let (last, earlier) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_day = last.split('.').all(|part| part.parse::<u8>().is_ok())
        && (earlier.is_empty() || earlier.ends_with(',') || BEFORE_DAYS.contains(&earlier.as_str()));
    let goes_on = after.trim_start().starts_with(|next: char| next.is_ascii_digit()) && last.len() <= 4;
    let is_before_month =
        last.rsplit(|c: char| !c.is_ascii_digit()).next().is_some_and(|day| day.parse::<u8>().is_ok())
            && after
                .split_whitespace()
                .next()
                .is_some_and(|next| crate::words::values::is_month(next.trim_end_matches(['.', ','])));
    !(before.ends_with('.') && (is_day || is_before_month || goes_on || ABBREVIATIONS.contains(&last.as_str())))
}

/// The words of `text` at `quote`, with as many around them as are needed to read them alone.
pub(in crate::dream) fn widen(text: &str, quote: Range<usize>) -> &str {
    let line_start = text[..quote.start].rfind('\n').map_or(0, |at| at + 1);
    let from = line_start.max(text.floor_char_boundary(quote.start.saturating_sub(4 * REACH_BYTES)));
    let around = sentences(&text[from..]).map(|range| from + range.start..from + range.end);
    let around: Vec<_> = around.take_while(|sentence| sentence.start < quote.end).collect();
    let Some((first, last)) = around.iter().position(|sentence| sentence.end > quote.start).zip(around.last()) else {
        return &text[quote];
    };
    let own = text[around[first].start..last.end].trim();
    let lower = own.to_lowercase();
    let starts_with = |word: &&str| {
        lower.strip_prefix(word).is_some_and(|rest| !word.is_ascii() || rest.starts_with([' ', '\'', '’']))
    };
    let leans = first > 0 && (PRONOUNS.iter().any(starts_with) || Subject::of(own).len() < 2.0);
    text[around[first - usize::from(leans)].start..last.end].trim()
}

/// The parts of a sentence that can each state something.
pub(in crate::dream) fn clauses(text: &str) -> Vec<&str> {
    const SEAMS: [&str; 16] = [
        ", ",
        "; ",
        " — ",
        " and ",
        " but ",
        " so ",
        " because ",
        " und ",
        " aber ",
        " y ",
        " pero ",
        " et ",
        " mais ",
        "，",
        "；",
        "、",
    ];
    let mut parts: Vec<_> = sentences(text).map(|sentence| &text[sentence]).collect();
    for seam in SEAMS {
        parts = parts.into_iter().flat_map(|part| part.split(seam)).collect();
    }
    parts
}
