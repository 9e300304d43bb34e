//! Finding what an owner has said no to.
//!
//! Nothing is stored for this but the proposals themselves. A rejection is in its change's record, and
//! a deletion or correction shows in the notes.

use std::collections::{BTreeSet, HashSet};

use super::Reviewer;
use crate::{
    Actor, Evidence, Result, Source,
    dream::{
        Check, Job, ProposedChange, Review, State,
        gate::Refusal,
        ledger::{marks::Marks, proposals},
    },
};

/// The refusals that have been looked up for one job.
#[derive(Default)]
pub(in crate::dream) struct Refusals {
    marks: Option<Marks>,
    jobs: HashSet<String>,
    found: Vec<Refusal>,
}

impl Refusals {
    /// The names by which the jobs that drew on `evidence` are found again: its sessions, or else its notes.
    pub fn sources<'e>(evidence: impl IntoIterator<Item = &'e Evidence>) -> BTreeSet<String> {
        let (mut sessions, mut notes) = (BTreeSet::new(), BTreeSet::new());
        for each in evidence {
            match &each.source {
                Source::Event { session, .. } => sessions.insert(session.clone()),
                Source::Memory { path, .. } => notes.insert(path.clone()),
            };
        }
        if sessions.is_empty() { notes } else { sessions }
    }

    /// Every rejection, and all that was undone of the jobs that drew on `sources`.
    pub async fn on(&mut self, reviewer: &Reviewer<'_>, sources: BTreeSet<String>) -> Result<Vec<Refusal>> {
        let mut wanted = Vec::new();
        if self.marks.is_none() {
            wanted.extend(reviewer.jobs.all().await?.into_iter().filter(|job| job.refused > 0).map(|job| job.id));
            self.marks = Some(Marks::read(&reviewer.jobs.store).await?);
        }
        wanted.extend(
            self.marks.iter().flat_map(|marks| sources.iter().flat_map(|source| marks.jobs_on(source))).cloned(),
        );
        for id in wanted {
            if self.jobs.insert(id.clone()) {
                self.found
                    .extend(of_job(reviewer, reviewer.with_true_review(reviewer.jobs.get(&id).await?).await?).await?);
            }
        }
        Ok(self.found.clone())
    }
}

async fn of_job(reviewer: &Reviewer<'_>, job: Job) -> Result<Vec<Refusal>> {
    let because =
        |verdict: &str, reason: &str| if reason.is_empty() { verdict.into() } else { format!("{verdict}: {reason}") };
    let mut refusals = Vec::new();
    if job.refused > 0 {
        for change in proposals::read(&reviewer.jobs.store, &job.id).await?.changes {
            let is_repeat = change.hold.as_ref().is_some_and(|hold| hold.check == Check::Refused);
            let (State::Rejected { reason }, false) = (&change.state, is_repeat) else { continue };
            let how = if change.reworded.is_some() { "reworded by the owner" } else { "rejected by the owner" };
            refusals.push(Refusal { verdict: because(how, reason), change });
        }
    }
    // Reverting a dream that only mapped or tidied notes asks for another try.
    let is_from_talk =
        |change: &ProposedChange| change.evidence.iter().any(|each| matches!(each.source, Source::Event { .. }));
    let sticks =
        |change: &ProposedChange| job.review != Some(Review::Reverted) || job.dream != "wiki" && is_from_talk(change);
    if !job.applied.is_empty() {
        for change in reviewer
            .proposal(&job)
            .await?
            .changes
            .into_iter()
            .filter(|change| change.follows.is_empty() && !change.evidence.is_empty() && sticks(change))
        {
            if let State::Undone { by: Some(actor), reason } = &change.state
                && !matches!(actor, Actor::Dream(_))
            {
                refusals
                    .push(Refusal { verdict: because(&format!("deleted or corrected by {actor}"), reason), change });
            }
        }
    }
    Ok(refusals)
}
