//! Instructions that improve themselves: build, score, reflect, and build again.

mod scorer;

use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::scorer::{RequiredFacts, Score, Scorer};
use super::{
    Dream, Dreams, JobStatus, Limits, Options, ledger,
    options::{MOST_INSTRUCTION_CHARS, SMALLEST_WINDOW},
};
use crate::{
    Error, Result, StoreExt,
    model::{Model, Request, Stop, Usage},
    text::clip,
};

/// The record of one [`refine`](Dreams::refine).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refinement {
    /// Each build, in order.
    pub rounds: Vec<Round>,
    /// The model calls of all builds and reflections.
    pub calls: u64,
    /// Their tokens.
    pub usage: Usage,
}

/// One build and its score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Round {
    /// The instructions tried.
    pub instructions: String,
    /// The id of the dream that tried them.
    pub dream: String,
    /// What its proposal scored.
    pub score: Score,
}

impl Refinement {
    /// The first round with the highest score. Only its proposal is left open.
    pub fn best(&self) -> Option<&Round> {
        self.rounds.iter().rev().max_by(|a, b| a.score.value.total_cmp(&b.score.value))
    }

    /// What is left of `limits`, if anything.
    fn remaining(&self, limits: Limits, started: Instant) -> Option<Limits> {
        let calls = limits.calls.checked_sub(self.calls).filter(|calls| *calls > 0)?;
        let tokens = limits
            .tokens
            .checked_sub(self.usage.total())
            .filter(|tokens| *tokens >= limits.window.max(SMALLEST_WINDOW).into())?;
        Some(Limits { calls, tokens, time: limits.time.checked_sub(started.elapsed())?, ..limits })
    }
}

impl Dreams {
    /// Runs `dream` up to `rounds` times from the same start. After each, `model` reflects on what
    /// `scorer` found missing and rewrites the instructions. It stops at a perfect score, or when the
    /// limits of `options`, which cover all rounds together, are spent. Nothing is applied.
    pub async fn refine(
        &self,
        dream: &dyn Dream,
        scorer: &dyn Scorer,
        model: &dyn Model,
        mut options: Options,
        rounds: usize,
    ) -> Result<Refinement> {
        let (limits, started, mut record) = (options.limits, Instant::now(), Refinement::default());
        // The first round's proposal would take the unread transcripts from the rest.
        let unread = self.unread().await?.into_iter().map(|span| span.session).collect();
        options = Options { sessions: options.sessions.or(Some(unread)), auto_apply: false, ..options };
        while let Some(left) = record.remaining(limits, started).filter(|_| record.rounds.len() < rounds) {
            let job = self.run(dream, Options { limits: left, ..options.clone() }).await?;
            record.calls += job.progress.calls;
            record.usage += job.progress.usage;
            match (job.status, job.error) {
                (JobStatus::Completed, _) => {}
                (_, Some(failure)) if record.rounds.is_empty() => {
                    return Err(Error::Invalid(format!("dream {}: {}", job.id, failure.message)));
                }
                _ => break,
            }
            let score = scorer.score(&self.preview(&job.id).await?).await?;
            let loser = match record.best() {
                Some(best) if best.score.value < score.value => Some(best.dream.clone()),
                best => best.map(|_| job.id.clone()),
            };
            record.rounds.push(Round { instructions: job.options.instructions, dream: job.id, score });
            if let Some(loser) = loser {
                self.discard(&loser).await?;
            }
            self.record(&record).await?;
            let perfect = record.best().is_some_and(|best| best.score.value >= 1.0);
            if perfect || record.rounds.len() == rounds || record.remaining(limits, started).is_none() {
                break;
            }
            let Some(instructions) = self.reflect(model, &mut record, limits).await? else { break };
            options.instructions = instructions;
        }
        self.record(&record).await.map(|()| record)
    }

    /// Every refinement's record, oldest first.
    pub async fn refinements(&self) -> Result<Vec<Refinement>> {
        ledger::read_all(&self.jobs.store, ledger::refinements()?).await
    }

    async fn record(&self, record: &Refinement) -> Result<()> {
        let Some(first) = record.rounds.first() else { return Ok(()) };
        self.jobs
            .store
            .change(ledger::write(ledger::refinements()?.join(&format!("{}.json", first.dream))?, record)?)
            .await
            .map(drop)
    }

    async fn reflect(&self, model: &dyn Model, record: &mut Refinement, limits: Limits) -> Result<Option<String>> {
        let Some(best) = record.best() else { return Ok(None) };
        // A byte is at most half a token, so these shares leave room for the prompt and the answer.
        let share = limits.window.max(SMALLEST_WINDOW) as usize / 4;
        let shown =
            |round: &Round| json!({ "instructions": clip(&round.instructions, share), "score": round.score.value });
        let latest = record.rounds.last().filter(|last| last.dream != best.dream).map(shown);
        let misses = best.score.misses.join("\n");
        let material =
            json!({ "best": shown(best), "latest": latest, "missed_by_best": clip(&misses, share) }).to_string();
        let reply = [limits.reply, limits.window / 4].into_iter().find(|tokens| *tokens > 0).unwrap_or(16_000);
        let request = Request::new(include_str!("reflect.md"), self.setup.mask(&material), reply);
        let reply = model.complete(&request).await?;
        record.calls += 1;
        record.usage += reply.usage;
        let instructions: String = reply.text.trim().chars().take(MOST_INSTRUCTION_CHARS).collect();
        Ok(Some(instructions).filter(|text| reply.stop == Stop::Finished && !text.is_empty()))
    }
}
