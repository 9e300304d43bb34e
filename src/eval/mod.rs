//! Evaluations to run against your own model: does memory help it, does it stay true, and does a wiki help?
//!
//! The tasks are generated from a seed, and every score is computed in code.

mod ageing;
mod agent;
mod contracts;
mod documents;
mod histories;
mod learning;
mod shop;

use std::sync::Arc;

use futures_util::future::{try_join_all, try_join3};
use serde::Serialize;

use self::histories::Form;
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
    /// Twelve chats in which facts are set, changed, changed back, withdrawn and left to expire, with a dream after each.
    ChatHistory,
    /// The same, with the rules of a code base in coding sessions.
    CodingHistory,
}

impl Condition {
    /// Every condition.
    pub const ALL: [Self; 8] = [
        Self::NoMemory,
        Self::Memory,
        Self::Dreams,
        Self::Search,
        Self::Wiki,
        Self::Both,
        Self::ChatHistory,
        Self::CodingHistory,
    ];
}

/// One line of the results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// What was measured.
    pub name: &'static str,
    /// Questions answered rightly, or facts covered or kept.
    pub right: usize,
    /// Out of this many.
    pub total: usize,
    /// Tokens in and out, dreams included.
    pub tokens: u64,
    /// For a history: how often, after a dream, the notes offered a value that no longer held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<usize>,
    /// And how often they had one that nobody had asked to have remembered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invented: Option<usize>,
}

impl Row {
    fn new(name: &'static str, total: usize) -> Self {
        Self { name, right: 0, total, tokens: 0, stale: None, invented: None }
    }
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
        let of = |kinds: &[Condition]| Vec::from_iter(kinds.iter().copied().filter(|kind| conditions.contains(kind)));
        let learning = of(&[Condition::NoMemory, Condition::Memory, Condition::Dreams])
            .into_iter()
            .map(|each| learning::run(self, each));
        let documents = of(&[Condition::Search, Condition::Wiki, Condition::Both]);
        let form = |each| if each == Condition::ChatHistory { Form::Chat } else { Form::Coding };
        let histories = of(&[Condition::ChatHistory, Condition::CodingHistory])
            .into_iter()
            .map(|each| ageing::run(self, form(each)));
        let rows = try_join3(try_join_all(learning), documents::run(self, &documents), try_join_all(histories)).await?;
        Ok(<[_; 3]>::from(rows).concat())
    }
}

/// Dreams and applies whatever passed the checks, as an owner who trusts them would. Gives the
/// tokens spent. A dream that the model spoils leaves the store as it was, and the score shows it.
async fn dream(store: &NamedStore, dream: &dyn Dream, options: Options) -> Result<u64> {
    let dreams = store.dreams().await?;
    let job = dreams.run(dream, options).await?;
    match (job.status, job.error) {
        (JobStatus::Completed, _) => drop(dreams.apply(&job.id, &Selection::all()).await?),
        (_, Some(failure)) if job.progress.calls == 0 => return Err(Error::Invalid(failure.message)),
        _ => {}
    }
    Ok(job.progress.usage.total())
}

fn for_purpose(purpose: &str) -> Options {
    Options { instructions: purpose.into(), ..Options::default() }
}

/// A repeatable number below `bound`.
fn pick(seed: u64, what: impl std::fmt::Display, bound: usize) -> usize {
    let [a, b, c, d, ..] = crate::Sha256::of(format!("{seed} {what}")).0;
    u32::from_le_bytes([a, b, c, d]) as usize % bound
}
