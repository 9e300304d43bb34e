//! Planning several commits that will be stored together.

use jiff::Timestamp;

use super::{AsyncState, Overlay, State, Step, plan, prefetch::Prefetched};
use crate::{Commit, Position, Receipt, Result, Status};

/// What a series of commits does. Each sees those before it, and one that is refused holds up no other.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// The position that it was planned from. It may be stored only if the store is still there.
    pub base: Position,
    /// What to make durable, in order and atomically.
    pub steps: Vec<Step>,
    /// The store's status afterwards.
    pub status: Status,
    /// What to answer for each commit, once the steps are durable.
    pub outcomes: Vec<Result<Receipt>>,
}

impl Batch {
    /// [Plans](plan) each of `commits` against `state`.
    pub fn plan(state: &dyn State, commits: &[Commit]) -> Result<Self> {
        let status = state.status()?;
        let mut batch = Self { base: status.position(), steps: Vec::new(), status, outcomes: Vec::new() };
        let mut overlay = Overlay::new(state, status);
        for (at, commit) in commits.iter().enumerate() {
            let outcome = plan(&overlay, commit, Timestamp::now()).map(|plan| {
                if at + 1 < commits.len() {
                    overlay.accept(&plan);
                }
                batch.status = plan.status;
                batch.steps.extend(plan.steps);
                plan.receipt
            });
            batch.outcomes.push(outcome);
        }
        Ok(batch)
    }

    /// Reads what `commits` touch from `state`, in two rounds of lookups however many there are, and
    /// plans them. The caller keeps other writers out until the steps are stored.
    pub async fn plan_async(state: &dyn AsyncState, commits: &[Commit]) -> Result<Self> {
        Self::plan(&Prefetched::read(state, commits).await?, commits)
    }
}
