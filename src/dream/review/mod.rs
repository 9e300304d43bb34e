//! What an owner can do with a proposal.

mod landing;
mod refusals;
mod selection;
mod standing;

use std::sync::Arc;

use self::landing::{Blocked, Landed};
pub use self::selection::Selection;
pub(super) use self::{refusals::Refusals, standing::summarise};
use super::{
    Draft, FileChange, Job, JobStatus, Proposal, ProposedChange, Review, Setup, State,
    jobs::Jobs,
    ledger::{self, marks, proposals},
    proposal::by_note,
};
use crate::{
    Actor, Change, Commit, Error, Result, Snapshot, Store,
    history::{self, Undone},
    task::retry_stale,
};

/// Decides on the proposals of one store.
pub(super) struct Reviewer<'d> {
    pub jobs: &'d Jobs,
    pub setup: &'d Setup,
}

/// What to do about a note whose changes no longer fit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnConflict {
    Fail,
    LeaveOut,
}

impl Reviewer<'_> {
    pub async fn proposal(&self, job: &Job) -> Result<Proposal> {
        self.proposal_on(&self.jobs.store, job).await
    }

    /// The proposal, with each change as it stands in `notes`.
    async fn proposal_on(&self, notes: &dyn Store, job: &Job) -> Result<Proposal> {
        if job.status != JobStatus::Completed {
            return Err(job.cannot_be("reviewed"));
        }
        let mut proposal = proposals::read(&self.jobs.store, &job.id).await?;
        standing::work_out(notes, job, &mut proposal).await.map(|()| proposal)
    }

    pub async fn apply(&self, id: &str, selection: &Selection) -> Result<Job> {
        self.apply_or(id, selection, OnConflict::Fail).await
    }

    /// Applies what passed and fits, if the job is to do that itself and has not yet.
    pub async fn auto_apply(&self, job: Job) -> Result<Job> {
        if !job.options.auto_apply || job.review != Some(Review::Open) || job.passed_are_decided {
            return Ok(job);
        }
        self.apply_or(&job.id, &Selection::all(), OnConflict::LeaveOut).await.or_else(|error| {
            tracing::warn!(
                kind = error.kind(),
                dream = job.id,
                "a dream could not apply itself, and will try again at the next run"
            );
            Ok(job)
        })
    }

    async fn apply_or(&self, id: &str, selection: &Selection, on_conflict: OnConflict) -> Result<Job> {
        self.jobs
            .transition(id, async |mut job| {
                let mut proposal = self.proposal(&job).await?;
                if !matches!(job.review, Some(Review::Open | Review::Applied)) {
                    return Err(job.cannot_be("applied"));
                }
                let landed = self.land(&proposal, selection, self.jobs.store.clone(), self.setup, on_conflict).await?;
                let mut changes = landed.writes;
                for chosen in landed.chosen {
                    let Some(change) = proposal.changes.iter_mut().find(|change| change.number == chosen.number) else {
                        continue;
                    };
                    if chosen.reworded != change.reworded || matches!(change.state, State::Rejected { .. }) {
                        let reason = self.setup.mask(&selection.reason);
                        let state =
                            if chosen.reworded.is_some() { State::Rejected { reason } } else { State::Proposed };
                        job.refused += usize::from(chosen.reworded.is_some() && chosen.follows.is_empty());
                        changes.push(proposals::save_change(id, &ProposedChange { state, ..chosen.clone() })?);
                    }
                    job.applied.extend((!job.applied.contains(&chosen.path)).then(|| chosen.path.clone()));
                    *change = ProposedChange { state: State::Applied, ..chosen };
                }
                conclude(job, &proposal, changes)
            })
            .await
    }

    async fn land(
        &self,
        proposal: &Proposal,
        selection: &Selection,
        onto: Arc<dyn Store>,
        setup: &Setup,
        on_conflict: OnConflict,
    ) -> Result<Landed> {
        let mut chosen = selection.to_apply(proposal)?;
        loop {
            let Blocked { path, cause } = match landing::land(proposal, &chosen, onto.clone(), setup).await? {
                Ok(landed) => return Ok(landed),
                Err(blocked) => blocked,
            };
            let (blocked, rest): (Vec<_>, Vec<_>) = chosen.iter().cloned().partition(|change| change.path == path);
            let conflicting: Vec<_> = blocked
                .iter()
                .filter(|change| matches!(change.state, State::Conflicts { .. }))
                .map(|change| change.number)
                .collect();
            if on_conflict == OnConflict::Fail || blocked.is_empty() {
                let named = if conflicting.is_empty() {
                    String::new()
                } else {
                    format!(" (change {})", Vec::from_iter(conflicting.iter().map(usize::to_string)).join(", "))
                };
                return Err(Error::Conflict(format!(
                    "{path}{named} cannot be applied: {cause}; choose other changes, or discard the proposal and dream again"
                )));
            }
            chosen = if conflicting.is_empty() {
                rest
            } else {
                chosen.into_iter().filter(|change| !conflicting.contains(&change.number)).collect()
            };
            let leading: Vec<_> = chosen
                .iter()
                .chain(proposal.changes.iter().filter(|change| change.state == State::Applied))
                .map(|change| change.number)
                .collect();
            chosen.retain(|change| {
                change.follows.is_empty() || change.follows.iter().any(|leader| leading.contains(leader))
            });
        }
    }

    pub async fn reject(&self, id: &str, selection: &Selection) -> Result<Job> {
        self.jobs
            .transition(id, async |mut job| {
                let (mut proposal, mut changes) = (self.proposal(&job).await?, Vec::new());
                let is_undecided = |change: &ProposedChange| {
                    change.state.is_waiting() && (change.follows.is_empty() || change.hold.is_some())
                };
                let picked = selection.pick(&proposal, is_undecided)?;
                if picked.is_empty() {
                    return Err(job.cannot_be("rejected: none of those changes waits"));
                }
                for number in picked.into_iter().map(|change| change.number) {
                    let Some(change) = proposal.changes.iter_mut().find(|change| change.number == number) else {
                        continue;
                    };
                    if change.state == State::Applied {
                        return Err(Error::Invalid(format!(
                            "change {number} is applied; edit {} or revert the dream to take it back",
                            change.path
                        )));
                    }
                    (change.state, change.reworded) =
                        (State::Rejected { reason: self.setup.mask(&selection.reason) }, None);
                    changes.push(proposals::save_change(id, change)?);
                    job.refused += 1;
                }
                conclude(job, &proposal, changes)
            })
            .await
    }

    pub async fn apply_to(&self, id: &str, copy: Arc<dyn Store>) -> Result<()> {
        // This store's index knows nothing of the copy.
        let setup = Setup { search: None, ..self.setup.clone() };
        retry_stale(|| async {
            let (proposal, commit) = self.whole(id, copy.clone(), &setup).await?;
            copy.commit(commit.with_all(keep(&proposal)?)).await.map(drop)
        })
        .await
    }

    pub async fn preview(&self, id: &str) -> Result<Draft> {
        let draft = Draft::over(Snapshot::now(self.jobs.store.clone()).await?).await?;
        let (_, commit) = self.whole(id, Arc::new(draft.clone()), self.setup).await?;
        draft.commit(commit).await.map(|_| draft)
    }

    /// All that passed or was accepted, as a commit for `onto`, whatever of it is there already.
    async fn whole(&self, id: &str, onto: Arc<dyn Store>, setup: &Setup) -> Result<(Proposal, Commit)> {
        let proposal = self.proposal_on(&onto, &Job { review: Some(Review::Open), ..self.jobs.get(id).await? }).await?;
        let is_wanted = |change: &&ProposedChange| match change.state {
            State::Undone { .. } => true,
            _ => change.state.is_waiting() && change.hold.is_none() && change.follows.is_empty(),
        };
        let selection = Selection::changes(proposal.changes.iter().filter(is_wanted).map(|change| change.number));
        let changes = self.land(&proposal, &selection, onto, setup, OnConflict::Fail).await?.writes;
        Ok((proposal, Commit::by(Actor::Dream(id.into())).with_all(changes)))
    }

    pub async fn discard(&self, id: &str) -> Result<Job> {
        self.jobs
            .transition(id, async |job| {
                if !(job.review == Some(Review::Open) || job.review.is_some() && job.applied.is_empty()) {
                    return Err(job.cannot_be("discarded"));
                }
                let unread = if job.applied.is_empty() { marks::take_back(&self.jobs.store, id).await? } else { None };
                Ok((Job { review: Some(Review::Discarded), waiting: 0, ..job }, unread.into_iter().collect()))
            })
            .await
    }

    pub async fn revert(&self, id: &str, by: Commit) -> Result<Undone> {
        let job = self.jobs.get(id).await?;
        if job.applied.is_empty() && job.summary.is_none_or(|summary| summary.held == 0) {
            return Err(job.cannot_be("reverted: it has changed nothing"));
        }
        let undone = history::revert(&self.jobs.store, Actor::Dream(id.into()), by).await?;
        self.jobs
            .transition(id, async |job| Ok((Job { review: Some(Review::Reverted), waiting: 0, ..job }, Vec::new())))
            .await?;
        Ok(undone)
    }

    pub async fn losses(&self) -> Result<Vec<(String, FileChange)>> {
        let mut losses = Vec::new();
        for job in self.jobs.all().await? {
            if !job.applied.is_empty() && job.summary.is_some_and(|summary| summary.losses + summary.held > 0) {
                let proposal = self.proposal(&job).await?;
                let lossy = proposal
                    .changes
                    .iter()
                    .filter(|change| change.state == State::Applied && !change.losses.is_empty());
                losses.extend(
                    by_note(lossy).iter().filter_map(|changes| Some((job.id.clone(), FileChange::of(changes, None)?))),
                );
            }
        }
        Ok(losses)
    }

    /// `job` as it stands now. Its record may be out of date if its commit was reverted, or its changes were forgotten.
    pub async fn with_true_review(&self, job: Job) -> Result<Job> {
        if !matches!(job.review, Some(Review::Open | Review::Applied)) || !self.may_be_out_of_date(&job).await? {
            return Ok(job);
        }
        let proposal = self.proposal(&job).await?;
        Ok(reviewed(job, &proposal))
    }

    /// Saves that, so that it is known once later dreams have written over the notes.
    pub async fn record_review(&self, job: Job) -> Result<Job> {
        let now = self.with_true_review(job.clone()).await?;
        if now.review == job.review {
            return Ok(now);
        }
        self.jobs.transition(&job.id, async |job| Ok((self.with_true_review(job).await?, Vec::new()))).await
    }

    /// A quick test, since a list asks it of every job.
    async fn may_be_out_of_date(&self, job: &Job) -> Result<bool> {
        let store = &self.jobs.store;
        if job.review == Some(Review::Open) {
            return Ok(job.changes == 0 || proposals::count(store, &job.id).await? < job.changes);
        }
        for path in &job.applied {
            if store.head(path, None).await?.is_some_and(|head| matches!(head.created_by, Actor::Dream(_))) {
                return Ok(false);
            }
        }
        Ok(!job.applied.is_empty())
    }
}

/// The job after a decision, with the `changes` that go in its commit.
fn conclude(job: Job, proposal: &Proposal, mut changes: Vec<Change>) -> Result<(Job, Vec<Change>)> {
    let passed_are_decided = proposal.waiting().all(|change| change.hold.is_some());
    let is_taken = |change: &&ProposedChange| matches!(change.state, State::Applied | State::Undone { .. });
    let taken: Vec<_> = proposal.changes.iter().filter(is_taken).map(|change| change.number).collect();
    if passed_are_decided && !job.passed_are_decided && (!taken.is_empty() || job.refused == 0) {
        changes.extend(keep(proposal)?);
    }
    Ok((reviewed(Job { taken, passed_are_decided, ..job }, proposal), changes))
}

fn reviewed(job: Job, proposal: &Proposal) -> Job {
    let (waiting, has) =
        (proposal.waiting().count(), |is: fn(&State) -> bool| proposal.changes.iter().any(|change| is(&change.state)));
    let review = if waiting > 0 {
        Review::Open
    } else if has(|state| *state == State::Applied) {
        Review::Applied
    } else if has(|state| matches!(state, State::Undone { .. })) {
        Review::Reverted
    } else if job.review == Some(Review::Applied) || !job.applied.is_empty() {
        Review::Applied
    } else {
        Review::Discarded
    };
    Job { review: Some(review), waiting, ..job }
}

/// Saves what the proposal's passes keep for their next run.
pub(super) fn keep(proposal: &Proposal) -> Result<Vec<Change>> {
    proposal.kept.iter().map(|(name, value)| ledger::write(ledger::kept(name)?, value)).collect()
}
