//! The words that values are made of, in the major languages.
//!
//! Each line of `vocabulary.txt` is a kind of word, what it stands for, and its spellings.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::token::Tokens;

struct Phrase {
    /// Its tokens after the first.
    rest: Vec<String>,
    kind: &'static str,
    meaning: &'static str,
}

/// By their first token, longest first.
static PHRASES: LazyLock<HashMap<String, Vec<Phrase>>> = LazyLock::new(|| {
    let mut phrases = HashMap::<_, Vec<_>>::default();
    for (label, spellings) in include_str!("vocabulary.txt").lines().filter_map(|line| line.split_once(": ")) {
        let (kind, meaning) = label.split_once(' ').unwrap_or((label, ""));
        for spelling in spellings.split(", ") {
            let mut words = Tokens::of(spelling).into_texts();
            let first = words.next().unwrap_or_default();
            phrases.entry(first).or_default().push(Phrase { rest: words.collect(), kind, meaning });
        }
    }
    phrases.values_mut().for_each(|same_start| same_start.sort_by_key(|phrase| std::cmp::Reverse(phrase.rest.len())));
    phrases
});

/// The kinds of word that `token` is by itself.
pub(super) fn kinds(token: &str) -> impl Iterator<Item = &'static str> {
    PHRASES.get(token).into_iter().flatten().filter(|phrase| phrase.rest.is_empty()).map(|phrase| phrase.kind)
}

impl Tokens<'_> {
    /// The longest phrase of this kind that starts at `at`: the token after it, and its meaning.
    pub(super) fn word(&self, at: usize, kind: &str) -> Option<(usize, &'static str)> {
        self.phrases(at, kind).next()
    }

    /// Like [`word`](Self::word), with each meaning that the phrase has.
    pub(super) fn meanings(&self, at: usize, kinds: &[&str]) -> (usize, Vec<&'static str>) {
        let all: Vec<_> = kinds.iter().flat_map(|kind| self.phrases(at, kind)).collect();
        let end = all.iter().map(|(end, _)| *end).max().unwrap_or(at);
        (end, all.into_iter().filter(|phrase| phrase.0 == end).map(|(_, meaning)| meaning).collect())
    }

    /// Like [`word`](Self::word), for a kind whose meanings are numbers.
    pub(super) fn numbered<T: std::str::FromStr>(&self, at: usize, kind: &str) -> Option<(usize, T)> {
        self.word(at, kind).and_then(|(end, meaning)| Some((end, meaning.parse().ok()?)))
    }

    /// The token after a phrase of this kind, or `at` if none starts there.
    pub(super) fn skip(&self, at: usize, kind: &str) -> usize {
        self.word(at, kind).map_or(at, |(end, _)| end)
    }

    /// The meaning of a phrase of this kind that ends just before `at`.
    pub(super) fn word_before(&self, at: usize, kind: &str) -> Option<&'static str> {
        let mut phrases = (at.saturating_sub(4)..at).flat_map(|start| self.phrases(start, kind));
        phrases.find(|(end, _)| *end == at).map(|(_, meaning)| meaning)
    }

    fn phrases(&self, at: usize, kind: &str) -> impl Iterator<Item = (usize, &'static str)> {
        let fits = move |phrase: &&Phrase| {
            phrase.kind == kind && phrase.rest.iter().zip(at + 1..).all(|(word, at)| self.text(at) == word)
        };
        let same_start = PHRASES.get(self.text(at)).into_iter().flatten();
        same_start.filter(fits).map(move |phrase| (at + 1 + phrase.rest.len(), phrase.meaning))
    }
}
