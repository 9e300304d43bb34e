//! Comparing what two texts say, without a model.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

pub(super) use crate::text::clip;

const COMMON: &str = "a an and are as at be been but by can do does for from had has have he her his how i if in is it \
    its me my not of on or our she so than that the their them then there these they this to was we were what when \
    which who why will with would you your s t";
static STOP: LazyLock<HashSet<&str>> = LazyLock::new(|| COMMON.split_whitespace().collect());

/// Words agree if they agree this far, which is stemming enough to tell related lines from others.
const STEM_CHARS: usize = 5;

/// What a writer works out, and does not quote: dates, counts of sessions and placeholders.
static DERIVED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(19|20)\d\d(-\d\d){0,2}(T[\d:.]+Z?|,? \(?(at )?\d\d:\d\d)?\b|\b\d+ sessions\b|<[a-z_ -]+>")
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Runs of letters and digits, and single characters of the scripts that put no space between words.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let alone = |c: char| matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}');
    let runs = text.split(|c: char| !c.is_alphanumeric()).flat_map(move |run| run.split_inclusive(alone));
    // A piece is some letters, then at most one character that stands alone.
    let parts = runs.map(move |piece| piece.split_at(piece.trim_end_matches(alone).len()));
    parts.flat_map(<[&str; 2]>::from).filter(|token| !token.is_empty())
}

/// The stems of the words that carry a text's meaning.
#[derive(Clone, Default)]
pub(super) struct Words(HashSet<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let mut words = Self::default();
        words.add(text);
        words
    }

    pub fn add(&mut self, text: &str) {
        let stem = |word: String| {
            let singular = word.strip_suffix('s').filter(|rest| rest.len() > 2).unwrap_or(&word);
            let length = if word.contains(|c: char| c.is_ascii_digit()) { usize::MAX } else { STEM_CHARS };
            singular.chars().take(length).collect()
        };
        self.0.extend(tokens(text).map(str::to_lowercase).filter(|word| !STOP.contains(word.as_str())).map(stem));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn shared(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }

    /// The share of these words that `other` has too; 1 if there are none.
    pub fn covered_by(&self, other: &Self) -> f32 {
        if self.0.is_empty() { 1.0 } else { self.shared(other) as f32 / self.len() as f32 }
    }

    /// The share of these words that are in `only` and not in `others`.
    pub fn owed_to(&self, only: &Self, others: &Self) -> f32 {
        let owed = self.0.iter().filter(|word| only.0.contains(*word) && !others.0.contains(*word));
        owed.count() as f32 / self.len().max(1) as f32
    }
}

impl<T: AsRef<str>> FromIterator<T> for Words {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut words = Self::default();
        texts.into_iter().for_each(|text| words.add(text.as_ref()));
        words
    }
}

/// A search query of the `most` words that best stand for `texts`: the frequent, and the long.
pub(super) fn keywords(texts: &[impl AsRef<str>], most: usize) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{L}\p{N}]{2,24}"));
    let mut counts = std::collections::BTreeMap::<String, usize>::new();
    let words = texts.iter().flat_map(|text| WORD.find_iter(text.as_ref())).map(|word| word.as_str().to_lowercase());
    words.filter(|word| !STOP.contains(word.as_str())).for_each(|word| *counts.entry(word).or_default() += 1);
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by_key(|(word, count)| std::cmp::Reverse((*count).min(4) * word.len().min(8)));
    ranked.into_iter().take(most).map(|(word, _)| word).collect::<Vec<_>>().join(" ")
}

/// Text to look for exact items in, whatever their letter case and punctuation.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Haystack(String);

impl Haystack {
    pub fn of(text: &str) -> Self {
        [text].into_iter().collect()
    }

    pub fn holds(&self, item: &str) -> bool {
        self.0.contains(&Self::of(item).0)
    }
}

impl<T: AsRef<str>> FromIterator<T> for Haystack {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut flat = String::from(" ");
        for text in texts {
            tokens(text.as_ref()).for_each(|token| flat.extend([&token.to_lowercase(), " "]));
        }
        Self(flat)
    }
}

/// A line without what is not part of its claim: list markers, links' targets, and our own mark.
pub(super) fn prose(line: &str) -> String {
    static DRESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*\d+[.)]\s|\[[^\[\]\s]*\.md\]\([^:)]*\)|\]\([^:)]*\)|\[\[[^\]|]*(\]\]|\|)"));
    DRESS.replace_all(&line.replace(super::TOOL_OUTPUT_MARK, ""), " ").into_owned()
}

/// The words of what a line claims, less the dates that say when it was learnt.
pub(super) fn claim(line: &str) -> Words {
    Words::of(&DERIVED.replace_all(&prose(line), " "))
}

/// The URLs, commands, numbers and identifiers in a line: what must be exact to be of use.
pub(super) fn exact_items(prose: &str) -> impl Iterator<Item = &str> {
    static EXACT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"[a-z]+://[^\s<>()"'`]+|`[^`]+`|--[a-z][a-z-]+|[A-Za-z0-9]{2,}(?:[._/@][A-Za-z0-9-]+)+|[A-Za-z]*[0-9][A-Za-z0-9.,:-]*"#,
        )
    });
    let items =
        EXACT.find_iter(prose).map(|item| item.as_str().trim_matches('`').trim_end_matches(['.', ',', ':', '-']));
    items.filter(|item| tokens(item).next().is_some())
}

/// The capitalised words of a line, but for an ordinary one at the start of a sentence.
pub(super) fn names(prose: &str) -> impl Iterator<Item = &str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b\p{Lu}\p{L}+"));
    NAME.find_iter(prose).filter_map(|name| {
        let before = prose[..name.start()].trim_end_matches([' ', '*', '_', '(', '[', '"']);
        let mid_sentence = before.ends_with(|c: char| c.is_alphanumeric() || c == ',');
        (mid_sentence || name.as_str().chars().skip(1).any(char::is_uppercase)).then_some(name.as_str())
    })
}

/// The first exact item of `claim` that `support` does not have. A command may be put together from
/// words that are there.
pub(super) fn invented(claim: &str, support: &Haystack) -> Option<String> {
    let claim = DERIVED.replace_all(&prose(claim), " ").into_owned();
    let supported = |item: &&str| {
        let assembled = item.contains(' ') && item.split_whitespace().all(|part| support.holds(part));
        assembled || support.holds(item)
    };
    exact_items(&claim).find(|item| !supported(item)).map(String::from)
}

/// A word such as "yesterday" in a line that gives no date to read it by.
pub(super) fn relative_date(line: &str) -> Option<&str> {
    static RELATIVE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(yesterday|tomorrow|tonight|(last|next) (week|month|year|[a-z]{3,6}day)|(days?|weeks?|months?) ago)\b",
        )
    });
    static DATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\d{4}-\d\d"));
    RELATIVE.find(line).filter(|_| !DATE.is_match(line)).map(|found| found.as_str())
}

/// Whether a line only gives a page its shape: a short heading, a rule, a fence, a link or a label.
pub(super) fn is_structure(line: &str) -> bool {
    let (line, words) = (line.trim(), Words::of(&prose(line)).len());
    let label = line.starts_with(['#', '[']) || line.starts_with("```") || line.trim_end_matches('*').ends_with(':');
    words == 0 || label && words <= 6 || ["name:", "type:"].iter().any(|field| line.starts_with(field))
}

/// Whether a line is a link to a note with a few words on when to read it.
pub(super) fn is_pointer(line: &str) -> bool {
    static POINTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*[-*]?\s*\[(\[|[^\]]*\]\([^:)]*\))"));
    POINTER.is_match(line) && claim(line).len() <= 16
}

/// Whether `quote` is in `text`, apart from how white space is laid out.
pub(super) fn quotes(text: &str, quote: &str) -> bool {
    let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    !quote.trim().is_empty() && (text.contains(quote) || flat(text).contains(&flat(quote)))
}
