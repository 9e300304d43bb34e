//! Judging what a dream has built.

use async_trait::async_trait;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::{Prefix, Result, Store, StoreExt};

/// The host's measure of a good store.
#[async_trait]
pub trait Scorer: Send + Sync {
    /// Scores `store`, which shows a proposal as if it were applied.
    async fn score(&self, store: &dyn Store) -> Result<Score>;
}

/// How good a store is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// From 0 to 1, which is perfect.
    pub value: f64,
    /// What fell short, in words that a model can learn from.
    pub misses: Vec<String>,
}

/// Scores the share of some facts that a store holds.
///
/// A fact is a few terms, such as `["Acme", "45 days"]`. It is held if one line has them all,
/// counting the note's path and the headings above the line, in any letter case and punctuation.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct RequiredFacts(pub Vec<Vec<String>>);

#[async_trait]
impl Scorer for RequiredFacts {
    async fn score(&self, store: &dyn Store) -> Result<Score> {
        let (mut missing, mut notes) = (Vec::from_iter(&self.0), store.memories(Prefix::root()));
        while let Some(note) = notes.try_next().await? {
            let mut headings = Vec::<(usize, &str)>::new();
            for line in note.text.lines() {
                let depth = line.bytes().take_while(|&byte| byte == b'#').count();
                if depth > 0 {
                    headings.retain(|(above, _)| *above < depth);
                    headings.push((depth, line));
                }
                let place: String = headings
                    .iter()
                    .map(|(_, heading)| *heading)
                    .chain([note.path.as_str(), line])
                    .map(spaced)
                    .collect();
                missing.retain(|terms| !terms.iter().all(|term| place.contains(&spaced(term))));
            }
        }
        let value = 1.0 - missing.len() as f64 / self.0.len().max(1) as f64;
        Ok(Score { value, misses: missing.iter().map(|terms| terms.join(": ")).collect() })
    }
}

/// The words of `text` in lower case, with a space on each side of each. A character of Chinese or
/// Japanese is a word.
fn spaced(text: &str) -> String {
    let apart =
        |c: char| if c >= '\u{3005}' && c.is_alphabetic() { format!(" {c} ") } else { c.to_lowercase().collect() };
    let text: String = text.chars().map(apart).collect();
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .fold(" ".into(), |all, word| all + word + " ")
}
