//! When to say nothing. A search always has a best hit, so recall holds each to a fixed bar.

use std::{collections::HashSet, sync::LazyLock};

use crate::{
    search::{Hit, Relevance},
    text::clip,
    words,
};

/// Whether `message` only greets, thanks, agrees or says to go on.
pub(super) fn is_small_talk(message: &str) -> bool {
    static WORDS: LazyLock<HashSet<String>> =
        LazyLock::new(|| words::all(include_str!("../text/small-talk.txt")).into_iter().collect());
    words::content(clip(message, 2000)).1.iter().all(|word| WORDS.contains(word))
}

/// Those of `hits` that bear on the query.
pub(super) fn keep(hits: Vec<Hit>) -> impl Iterator<Item = Hit> {
    hits.into_iter().filter(|hit| hit.relevance.is_some_and(passes))
}

fn passes(Relevance { words, weight, meaning }: Relevance) -> bool {
    words >= 0.3 || weight >= 2.0 || meaning.is_some_and(|meaning| meaning >= 0.4)
}
