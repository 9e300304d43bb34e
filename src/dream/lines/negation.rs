//! Telling a statement from its opposite.

use std::{collections::HashSet, sync::LazyLock};

use super::{Subject, quote::clauses};

/// Whether `text` has a word such as "not", "never" or "without".
pub(in crate::dream) fn is_negated(text: &str) -> bool {
    // These make an offer or join clauses, and deny nothing.
    const IDIOMS: [&str; 12] = [
        "要不",
        "不过",
        "不如",
        "不错",
        "差不多",
        "是不是",
        "特别",
        "别的",
        "ませんか",
        "ないか",
        "なくては",
        "なければ",
    ];
    let text = IDIOMS.iter().fold(text.to_lowercase().replace('’', "'"), |text, idiom| text.replace(idiom, " "));
    let words: HashSet<_> = text.split(|c: char| !c.is_alphanumeric() && c != '\'').collect();
    let is_unspaced = |word: &str| word.starts_with(|first| first >= '\u{3005}');
    include_str!("negations.txt")
        .split_whitespace()
        .any(|word| words.contains(word) || is_unspaced(word) && text.contains(word))
}

/// A clause of `text` that `others` have too, but only with the opposite sense. Clauses count as the same
/// if theirs has most of its words, and it has `share` of theirs.
pub(in crate::dream) fn reversed_in<'t>(text: &'t str, others: &[&str], share: f32) -> Option<&'t str> {
    const MOST_WORDS: f32 = 0.7;
    static NEGATIONS: LazyLock<Subject> = LazyLock::new(|| Subject::of(include_str!("negations.txt")));
    let sense = |clause| Subject::of_claim(clause).without(&NEGATIONS);
    let theirs: Vec<_> =
        others.iter().flat_map(|other| clauses(other)).map(|clause| (is_negated(clause), sense(clause))).collect();
    clauses(text).into_iter().find(|clause| {
        let own = sense(clause);
        let mut same = theirs
            .iter()
            .filter(|(_, other)| {
                !own.is_empty() && own.covered_by(other) >= MOST_WORDS && other.covered_by(&own) >= share
            })
            .peekable();
        same.peek().is_some() && same.all(|(negated, _)| *negated != is_negated(clause))
    })
}
