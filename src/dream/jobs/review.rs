//! What can be done with a proposal.

use std::{collections::HashSet, sync::Arc};

use super::{Dreams, Job, JobStatus, Review, ledger, refusal};
use crate::{
    Actor, Change, Commit, Result, Snapshot, Store,
    dream::{Draft, FileChange, Proposal, Selection, proposal::Landing},
    history::{self, Undone},
    search::Search,
    task::retry_stale,
};

impl Dreams {
    /// A completed job's proposal.
    pub async fn proposal(&self, id: &str) -> Result<Proposal> {
        let job = self.job(id).await?;
        if job.status != JobStatus::Completed {
            return Err(refusal(&job, "reviewed"));
        }
        ledger::read_proposal(&self.store, id).await
    }

    /// Applies a proposal, or part of one, in one commit by [`Actor::Dream`]. Writes made since the
    /// dream began are merged in, and the checks run again; no model is called.
    ///
    /// If a file cannot be merged or no longer passes, this fails with an
    /// [`Error::Conflict`](crate::Error::Conflict) that names it, and changes nothing.
    pub async fn apply(&self, id: &str, selection: &Selection) -> Result<Job> {
        let proposal = &self.proposal(id).await?;
        self.transition(id, async |mut job| {
            if !matches!(job.review, Some(Review::Open | Review::Applied)) {
                return Err(refusal(&job, "applied"));
            }
            let (store, search) = (self.store.clone(), self.search.as_ref());
            let landing = Landing::prepare(proposal, selection, &job.applied, store, search, &self.checker).await?;
            let mut changes = landing.changes().await?;
            job.applied.extend(landing.paths);
            // Not by counting, since forgetting can take an applied file out of the proposal.
            let applied: HashSet<_> = job.applied.iter().collect();
            if job.review == Some(Review::Open) && proposal.files.iter().all(|file| applied.contains(&file.path)) {
                job.review = Some(Review::Applied);
                changes.extend(keep(proposal)?);
            }
            Ok((job, changes))
        })
        .await
    }

    /// Applies a whole proposal to a fork or copy of its store, which is left as it is.
    pub async fn apply_to(&self, id: &str, copy: Arc<dyn Store>) -> Result<()> {
        let proposal = self.proposal(id).await?;
        retry_stale(|| async {
            let commit = self.whole(id, &proposal, copy.clone(), None).await?;
            copy.commit(commit.with_all(keep(&proposal)?)).await.map(drop)
        })
        .await
    }

    /// The store as it would be with the proposal applied, to read or try out.
    pub async fn preview(&self, id: &str) -> Result<Draft> {
        let draft = Draft::over(Snapshot::now(self.store.clone()).await?).await?;
        let commit = self.whole(id, &self.proposal(id).await?, Arc::new(draft.clone()), self.search.as_ref()).await?;
        draft.commit(commit).await.map(|_| draft)
    }

    async fn whole(
        &self,
        id: &str,
        proposal: &Proposal,
        onto: Arc<dyn Store>,
        search: Option<&Search>,
    ) -> Result<Commit> {
        let landing = Landing::prepare(proposal, &Selection::all(), &[], onto, search, &self.checker).await?;
        Ok(Commit::by(Actor::Dream(id.into())).with_all(landing.changes().await?))
    }

    /// Drops what has not been applied. If nothing has, the job's transcripts are unread again.
    pub async fn discard(&self, id: &str) -> Result<Job> {
        self.transition(id, async |job| {
            let undecided = job.review == Some(Review::Open) || job.review.is_some() && job.applied.is_empty();
            if !undecided {
                return Err(refusal(&job, "discarded"));
            }
            let reading = self.store.head(&ledger::reading(id)?, None).await?.filter(|_| job.applied.is_empty());
            let unread = reading.map(|reading| Change::delete(reading.memory_id));
            Ok((Job { review: Some(Review::Discarded), ..job }, unread.into_iter().collect()))
        })
        .await
    }

    /// Undoes what was applied in a new commit, keeping what others have written since. `by` is an
    /// [`Actor`], or a [`Commit`] that also says why.
    pub async fn revert(&self, id: &str, by: impl Into<Commit>) -> Result<Undone> {
        let job = self.job(id).await?;
        if job.applied.is_empty() && job.summary.is_none_or(|summary| summary.held == 0) {
            return Err(refusal(&job, "reverted: it has changed nothing"));
        }
        let undone = history::revert(&self.store, Actor::Dream(id.into()), by.into()).await?;
        self.transition(id, async |job| Ok((Job { review: Some(Review::Reverted), ..job }, Vec::new()))).await?;
        Ok(undone)
    }

    /// Every applied change that lost something, with its dream's id, newest first.
    pub async fn losses(&self) -> Result<Vec<(String, FileChange)>> {
        let mut losses = Vec::new();
        for job in self.jobs().await? {
            if job.review != Some(Review::Reverted) && job.summary.is_some_and(|summary| summary.losses > 0) {
                let files = ledger::read_files(&self.store, &job.id).await?.into_iter();
                let lossy = files.filter(|file| !file.losses.is_empty() && job.applied.contains(&file.path));
                losses.extend(lossy.map(|file| (job.id.clone(), file)));
            }
        }
        Ok(losses)
    }
}

/// Saves what the proposal's passes keep for their next run.
pub(super) fn keep(proposal: &Proposal) -> Result<Vec<Change>> {
    proposal.kept.iter().map(|(name, value)| ledger::write(ledger::kept(name)?, value)).collect()
}
