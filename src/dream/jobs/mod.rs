//! The records of jobs, which any process can list, cancel and take over.

mod heartbeat;
pub(super) mod lease;

use std::sync::Arc;

use jiff::Timestamp;

pub(crate) use self::heartbeat::OpenHeartbeats;
pub(super) use self::{heartbeat::Heartbeats, lease::Lease};
use super::{Failure, Job, JobStatus, ledger};
use crate::{Actor, Change, Commit, Listing, Result, Store, task::retry_stale};

/// The records of one store's jobs.
#[derive(Clone)]
pub(super) struct Jobs {
    pub store: Arc<dyn Store>,
    pub heartbeats: Heartbeats,
}

impl Jobs {
    pub async fn get(&self, id: &str) -> Result<Job> {
        self.with_live_progress(ledger::read_job(&self.store, id).await?.0).await
    }

    /// Newest first.
    pub async fn all(&self) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        for job in ledger::read_all(&self.store, ledger::jobs()?).await?.into_iter().rev() {
            jobs.push(self.with_live_progress(job).await?);
        }
        Ok(jobs)
    }

    pub async fn cancel(&self, id: &str) -> Result<Job> {
        self.transition(id, async |job| match job.status {
            JobStatus::Canceled => Ok((job, Vec::new())),
            JobStatus::Completed | JobStatus::Failed => Err(job.cannot_be("canceled")),
            _ => Ok((job.ended(JobStatus::Canceled, None), vec![lease::revoke(&self.store, id).await?])),
        })
        .await
    }

    pub async fn archive(&self, id: &str) -> Result<Job> {
        self.transition(id, async |job| match job.has_ended() {
            true => Ok((Job { archived_at: job.archived_at.or(Some(Timestamp::now())), ..job }, Vec::new())),
            false => Err(job.cannot_be("archived")),
        })
        .await
    }

    /// Fails every running job, so that none writes back text that it read before an erasure.
    pub async fn interrupt(&self) -> Result<()> {
        let leases = Listing { limit: usize::MAX, ..Listing::of(ledger::leases()?) };
        for path in self.store.list(&leases).await?.into_iter().filter_map(|lease| lease.path) {
            self.fail(path.file_name().trim_end_matches(".json"), Failure::erased()).await?;
        }
        Ok(())
    }

    /// Ends a job, unless it has ended already.
    pub async fn fail(&self, id: &str, failure: Failure) -> Result<Job> {
        self.transition(id, async |job| match job.has_ended() {
            true => Ok((job, Vec::new())),
            false => {
                Ok((job.ended(JobStatus::Failed, Some(failure.clone())), vec![lease::revoke(&self.store, id).await?]))
            }
        })
        .await
    }

    pub async fn with_live_progress(&self, mut job: Job) -> Result<Job> {
        if job.status == JobStatus::Running
            && let Some(heartbeat) = self.heartbeats.latest(&self.store, &job).await?
        {
            job.progress = heartbeat.progress;
        }
        Ok(job)
    }

    /// Replaces a job's record, in one commit with other changes, starting again if anything that
    /// they depend on changes first.
    pub async fn transition<F>(&self, id: &str, step: impl Fn(Job) -> F) -> Result<Job>
    where
        F: Future<Output = Result<(Job, Vec<Change>)>>,
    {
        retry_stale(|| async {
            let (job, version) = ledger::read_job(&self.store, id).await?;
            let (job, changes) = step(self.with_live_progress(job).await?).await?;
            let commit = Commit::by(Actor::Dream(id.into())).with(ledger::write_job(&job)?.when(version));
            self.store.commit(commit.with_all(changes)).await.map(|_| job)
        })
        .await
    }
}
