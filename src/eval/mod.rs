//! Evaluations to run against your own model: does memory help it, and does a wiki?
//!
//! The tasks are generated from a seed, and every score is computed in code.

mod agent;
mod contracts;
mod documents;
mod learning;
mod shop;

use std::sync::Arc;

use serde::Serialize;

use crate::{
    Error, NamedStore, Result,
    dream::{Dream, JobStatus, Options, Selection},
    model::Model,
};

/// What a model is given to work with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Condition {
    /// Questions about a database with hidden quirks, each in a fresh session.
    NoMemory,
    /// The same, with a store that it writes to after being told each answer.
    Memory,
    /// The same, with a dream after every second question.
    Dreams,
    /// Questions that span a set of contracts, with search over them.
    Search,
    /// The same, with only a wiki that it built about them.
    Wiki,
    /// The same, with search and the wiki.
    Both,
}

impl Condition {
    /// Every condition.
    pub const ALL: [Self; 6] = [Self::NoMemory, Self::Memory, Self::Dreams, Self::Search, Self::Wiki, Self::Both];
}

/// One line of the results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// What was measured.
    pub name: &'static str,
    /// Questions answered rightly, or facts covered.
    pub right: usize,
    /// Out of this many.
    pub total: usize,
    /// Tokens in and out, dreams included.
    pub tokens: u64,
}

/// One run of the evaluations.
#[derive(Clone)]
pub struct Evaluation {
    /// Answers the questions, and dreams.
    pub model: Arc<dyn Model>,
    /// How many questions each condition gets.
    pub questions: usize,
    /// The same seed gives the same tasks.
    pub seed: u64,
}

impl Evaluation {
    /// Runs `conditions`. Those with a wiki share one, which gets a row of its own.
    pub async fn run(&self, conditions: &[Condition]) -> Result<Vec<Row>> {
        Error::check_size("the number of questions", self.questions, 1000)?;
        let (learning, documents): (Vec<_>, Vec<_>) = Condition::ALL
            .into_iter()
            .filter(|condition| conditions.contains(condition))
            .partition(|condition| matches!(condition, Condition::NoMemory | Condition::Memory | Condition::Dreams));
        let learning = futures_util::future::try_join_all(learning.into_iter().map(|each| learning::run(self, each)));
        let (learning, documents) = futures_util::future::try_join(learning, documents::run(self, &documents)).await?;
        Ok([learning, documents].concat())
    }
}

/// Dreams and applies whatever passed the checks, as an owner who trusts them would. Gives the
/// tokens spent. A dream that the model spoils leaves the store as it was, and the score shows it.
async fn dream(store: &NamedStore, dream: &dyn Dream, instructions: &str) -> Result<u64> {
    let dreams = store.dreams().await?;
    let job = dreams.run(dream, Options { instructions: instructions.into(), ..Options::default() }).await?;
    match (job.status, job.error) {
        (JobStatus::Completed, _) => drop(dreams.apply(&job.id, &Selection::all()).await?),
        (_, Some(failure)) if job.progress.calls == 0 => return Err(Error::Invalid(failure.message)),
        _ => {}
    }
    Ok(job.progress.usage.total())
}

/// A repeatable number below `bound`.
fn pick(seed: u64, what: impl std::fmt::Display, bound: usize) -> usize {
    let [a, b, c, d, ..] = crate::Sha256::of(format!("{seed} {what}")).0;
    u32::from_le_bytes([a, b, c, d]) as usize % bound
}
