//! When to say nothing. A search always has a best hit, so recall holds each to a bar.
//!
//! The bars were set on half of the questions of `cargo bench --all-features --bench recall`.

use std::{collections::HashSet, sync::LazyLock};

use crate::{
    search::{Hit, Relevance},
    text::clip,
    words,
};

/// A longer message is never small talk.
const MOST_SMALL_TALK_BYTES: usize = 500;
const QUESTION_WORDS: [&str; 7] = ["what", "when", "where", "which", "who", "why", "how"];
/// One of this many best hits has to reach the bar.
const LEADING_HITS: usize = 10;
/// Memory then knows the subject, and other hits need only this share of the bar.
const SUPPORTING: f32 = 0.55;
/// Shared words are chance if the meaning is under this share of its bar, unless they are nearly all the words.
const UNRELATED: f32 = 0.7;
const NEARLY_ALL: f32 = 0.9;

/// Whether `message` only greets, thanks, agrees or says to go on.
pub(super) fn is_small_talk(message: &str) -> bool {
    static WORDS: LazyLock<HashSet<String>> =
        LazyLock::new(|| words::all(include_str!("../text/small-talk.txt")).into_iter().collect());
    let message = message.trim();
    if message.len() > MOST_SMALL_TALK_BYTES {
        return false;
    }
    // "Good job" is small talk, and "What is my job?" is not.
    let first = words::all(message).into_iter().next().unwrap_or_default();
    let asks = message.contains(['?', '？']) || QUESTION_WORDS.contains(&first.as_str());
    words::content(message).1.iter().all(|word| !asks && WORDS.contains(word))
}

/// Those of `hits` that bear on `message`, in a store of `store_words` words.
pub(super) fn keep(hits: Vec<Hit>, message: &str, store_words: u64) -> Vec<Hit> {
    let bar = Bar::new(message, store_words);
    let strengths: Vec<_> = hits.iter().map(|hit| bar.strength(hit)).collect();
    if !strengths.iter().take(LEADING_HITS).any(|&strength| strength >= 1.0) {
        return Vec::new();
    }
    hits.into_iter().zip(strengths).filter(|&(_, strength)| strength >= SUPPORTING).map(|(hit, _)| hit).collect()
}

struct Bar {
    words: f32,
    meaning: f32,
    asked: Vec<String>,
}

impl Bar {
    /// The more text a store holds, the better its best chance match is, so the bar rises with its size.
    fn new(message: &str, store_words: u64) -> Self {
        let size = (store_words as f32).ln_1p();
        Self {
            words: (0.12 * size - 0.17).clamp(0.3, 0.78),
            meaning: (0.205 + 0.0135 * size).clamp(0.26, 0.4),
            asked: words::terms(clip(message, 2000)),
        }
    }

    /// How a hit compares with the bar, which is 1.
    fn strength(&self, hit: &Hit) -> f32 {
        let Relevance { words, weight, meaning } = hit.relevance.unwrap_or_default();
        let by_meaning = meaning.map(|meaning| meaning / self.meaning);
        let is_chance = || by_meaning.is_some_and(|strength| strength < UNRELATED) || self.shares_only_plain_words(hit);
        let by_words =
            if words < NEARLY_ALL && is_chance() { 0.0 } else { (words + 0.3 * weight.min(2.0)) / self.words };
        by_words.max(by_meaning.unwrap_or(0.0))
    }

    /// Words such as "make" and "time" are rare in a small store, and still name no subject.
    fn shares_only_plain_words(&self, hit: &Hit) -> bool {
        static PLAIN: LazyLock<Vec<String>> = LazyLock::new(|| words::terms(include_str!("../text/plain-words.txt")));
        let mut shared = words::terms(&hit.snippet);
        shared.retain(|term| self.asked.contains(term));
        !shared.is_empty() && shared.iter().all(|term| PLAIN.contains(term))
    }
}
