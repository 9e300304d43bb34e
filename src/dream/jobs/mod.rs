//! Dreams as jobs that any process can list, cancel, resume and review.

mod job;
mod lease;
pub(super) mod ledger;
mod reading;
mod review;
mod run;
mod schedule;

use std::sync::Arc;

use jiff::Timestamp;

use self::lease::Heartbeat;
pub use self::{
    job::{Failure, FailureKind, Job, JobStatus, Progress, Review},
    reading::Span,
    schedule::Schedule,
};
pub(super) use self::{lease::Lease, reading::Reading};
use super::{Exchange, Options, checks::Checker};
use crate::{
    Actor, Change, Commit, Error, Result, Store, StoreExt, search::Search, secrets::Secrets, session::Budget,
    task::retry_stale, transcript::Transcripts,
};

type Watcher = Arc<dyn Fn(&Progress) + Send + Sync>;

/// The dreams of one store. Cheap to clone.
#[derive(Clone)]
pub struct Dreams {
    pub(super) store: Arc<dyn Store>,
    pub(super) transcripts: Option<Transcripts>,
    pub(super) search: Option<Search>,
    pub(super) checker: Checker,
    pub(super) watcher: Option<Watcher>,
}

impl Dreams {
    /// The dreams of any store. A workspace's has [`dreams`](crate::NamedStore::dreams), which
    /// comes with its transcripts and search index.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, transcripts: None, search: None, checker: Checker::default(), watcher: None }
    }

    /// Gives dreams these transcripts to read.
    pub fn with_transcripts(self, transcripts: Transcripts) -> Self {
        Self { transcripts: Some(transcripts), ..self }
    }

    /// Finds related notes and links with this index of the store, in place of one built for each job.
    pub fn with_search(self, search: Search) -> Self {
        Self { search: Some(search), ..self }
    }

    /// Keeps these secrets, in place of the default, out of prompts and proposals.
    pub fn with_secrets(mut self, secrets: Secrets) -> Self {
        self.checker.secrets = secrets;
        self
    }

    /// Holds `MEMORY.md` to this budget, in place of the default.
    pub fn with_budget(mut self, budget: Budget) -> Self {
        self.checker.budget = budget;
        self
    }

    /// Calls `watcher` whenever a job that this handle runs makes progress.
    pub fn on_progress(self, watcher: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(watcher)), ..self }
    }

    /// Records a pending job for the dream with this name, to [`start`](Self::start) later.
    pub async fn create(&self, dream: &str, options: Options) -> Result<Job> {
        let job = self.admit(dream, options).await?;
        self.store.change(ledger::write_job(&job)?).await.map(|_| job)
    }

    async fn admit(&self, dream: &str, mut options: Options) -> Result<Job> {
        options.check()?;
        if self.store.status().await?.settings.is_archived() {
            return Err(Error::Archived);
        }
        if let Some(sessions) = &options.sessions {
            self.unread_of(Some(sessions)).await?;
        }
        for text in options.labels.values_mut().chain([&mut options.instructions]) {
            *text = self.checker.secrets.mask(text).into_owned();
        }
        Ok(Job::new(dream.into(), options))
    }

    /// One job.
    pub async fn job(&self, id: &str) -> Result<Job> {
        self.with_live_progress(ledger::read_job(&self.store, id).await?.0).await
    }

    /// Every job, archived or not, newest first.
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        for job in ledger::read_all(&self.store, ledger::jobs()?).await?.into_iter().rev() {
            jobs.push(self.with_live_progress(job).await?);
        }
        Ok(jobs)
    }

    /// The job's own transcript: each of its model calls, oldest first.
    pub async fn exchanges(&self, id: &str) -> Result<Vec<Exchange>> {
        ledger::read_all(&self.store, ledger::log(&self.job(id).await?.id)?).await
    }

    /// Stops a pending or running job, in whichever process. It can commit nothing afterwards.
    pub async fn cancel(&self, id: &str) -> Result<Job> {
        self.transition(id, async |job| match job.status {
            JobStatus::Canceled => Ok((job, Vec::new())),
            JobStatus::Completed | JobStatus::Failed => Err(refusal(&job, "canceled")),
            _ => Ok((job.ended(JobStatus::Canceled, None), vec![lease::revoke(&self.store, id).await?])),
        })
        .await
    }

    /// Marks an ended job as one to leave out of everyday lists.
    pub async fn archive(&self, id: &str) -> Result<Job> {
        self.transition(id, async |job| match job.has_ended() {
            true => Ok((Job { archived_at: job.archived_at.or(Some(Timestamp::now())), ..job }, Vec::new())),
            false => Err(refusal(&job, "archived")),
        })
        .await
    }

    /// Fails every running job, so that none writes back text that it read before an erasure.
    pub(crate) async fn interrupt(&self) -> Result<()> {
        let leases = crate::Listing { limit: usize::MAX, ..crate::Listing::of(ledger::leases()?) };
        for path in self.store.list(&leases).await?.into_iter().filter_map(|lease| lease.path) {
            self.fail(path.file_name().trim_end_matches(".json"), Failure::erased()).await?;
        }
        Ok(())
    }

    /// Ends a job, unless it has ended already.
    pub(crate) async fn fail(&self, id: &str, failure: Failure) -> Result<Job> {
        self.transition(id, async |job| match job.has_ended() {
            true => Ok((job, Vec::new())),
            false => {
                Ok((job.ended(JobStatus::Failed, Some(failure.clone())), vec![lease::revoke(&self.store, id).await?]))
            }
        })
        .await
    }

    async fn with_live_progress(&self, mut job: Job) -> Result<Job> {
        if job.status == JobStatus::Running
            && let Some(heartbeat) = Heartbeat::read(&self.store, &job.id).await?
        {
            job.progress = heartbeat.progress;
        }
        Ok(job)
    }

    /// Replaces a job's record, in one commit with other changes, starting again if anything that
    /// they depend on changes first.
    async fn transition<F>(&self, id: &str, step: impl Fn(Job) -> F) -> Result<Job>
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

fn refusal(job: &Job, verb: &str) -> Error {
    let cause = job.error.as_ref().map_or(String::new(), |failure| format!(": {}", failure.message));
    Error::Invalid(format!("dream {} is {}, so it cannot be {verb}{cause}", job.id, job.state()))
}

impl std::fmt::Debug for Dreams {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dreams").finish_non_exhaustive()
    }
}
