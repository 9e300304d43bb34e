//! The handle through which a host runs and reviews a store's dreams.

use std::sync::Arc;

use super::{
    Draft, Dream, Estimate, Exchange, Failure, FileChange, Job, Limits, Options, Progress, Proposal, Schedule,
    Selection, Setup, Span,
    jobs::{Heartbeats, Jobs, OpenHeartbeats},
    ledger::{self, marks},
    review::Reviewer,
    runner::Runner,
};
use crate::{
    Commit, Result, Store, StoreExt, history::Undone, search::Search, secrets::Secrets, session::Budget,
    transcript::Transcripts,
};

/// The dreams of one store. Cheap to clone.
#[derive(Clone)]
pub struct Dreams {
    pub(super) jobs: Jobs,
    pub(super) setup: Arc<Setup>,
}

/// Setting up.
impl Dreams {
    /// The dreams of any store. A workspace's has [`dreams`](crate::NamedStore::dreams), which
    /// comes with its transcripts and search index, and keeps heartbeats out of its history.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { jobs: Jobs { store, heartbeats: Heartbeats::default() }, setup: Arc::default() }
    }

    /// Gives dreams these transcripts to read.
    pub fn with_transcripts(self, transcripts: Transcripts) -> Self {
        self.with(|setup| setup.transcripts = Some(transcripts))
    }

    /// Finds related notes and links with this index of the store, in place of one built for each job.
    pub fn with_search(self, search: Search) -> Self {
        self.with(|setup| setup.search = Some(search))
    }

    /// Keeps these secrets, in place of the default, out of prompts and proposals.
    pub fn with_secrets(self, secrets: Secrets) -> Self {
        self.with(|setup| setup.secrets = secrets)
    }

    /// Holds `MEMORY.md` to this budget, in place of the default.
    pub fn with_budget(self, budget: Budget) -> Self {
        self.with(|setup| setup.budget = budget)
    }

    /// Calls `watcher` whenever a job that this handle runs makes progress.
    pub fn on_progress(self, watcher: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.with(|setup| setup.watcher = Some(Arc::new(watcher)))
    }

    pub(crate) fn with_heartbeats(mut self, open: OpenHeartbeats) -> Self {
        self.jobs.heartbeats = Heartbeats::kept_in(open);
        self
    }

    pub(crate) fn with_reads(self, reads: crate::session::Reads) -> Self {
        self.with(|setup| setup.reads = reads)
    }

    fn with(mut self, change: impl FnOnce(&mut Setup)) -> Self {
        change(Arc::make_mut(&mut self.setup));
        self
    }
}

/// Running. Of the jobs with one [name](Dream::name), one runs at a time. If another is running, `run`,
/// `start` and `resume` fail with [`Error::Conflict`](crate::Error::Conflict) at its next sign of life,
/// and take over if none comes within its lease.
impl Dreams {
    /// Runs `dream` now, and gives the job once it has ended, failed or not.
    pub async fn run(&self, dream: &dyn Dream, options: Options) -> Result<Job> {
        self.runner().run(dream, options).await
    }

    /// Runs `dream` if it is due and no other host is running it. Call this from every host, as
    /// often as you like: one runs, and a job that died or was capped is continued.
    pub async fn run_if_due(&self, dream: &dyn Dream, options: Options, schedule: Schedule) -> Result<Option<Job>> {
        self.runner().run_if_due(dream, options, schedule).await
    }

    /// Records a pending job for the dream with this name, to [`start`](Self::start) later.
    pub async fn create(&self, dream: &str, options: Options) -> Result<Job> {
        let job = self.runner().admit(dream, options).await?;
        self.jobs.store.change(ledger::write_job(&job)?).await.map(|_| job)
    }

    /// Runs a pending job.
    pub async fn start(&self, id: &str, dream: &dyn Dream) -> Result<Job> {
        self.runner().run_saved(id, dream, None).await
    }

    /// Continues a job that was killed, capped, canceled or failed, without paying again for the
    /// steps that it finished. If this very job is still running somewhere, that run is stopped.
    pub async fn resume(&self, id: &str, dream: &dyn Dream, limits: Limits) -> Result<Job> {
        limits.check()?;
        self.runner().run_saved(id, dream, Some(limits)).await
    }

    /// Roughly what running `dream` now would cost. It calls no model and saves nothing.
    pub async fn estimate(&self, dream: &dyn Dream, options: Options) -> Result<Estimate> {
        self.runner().estimate(dream, options).await
    }

    /// The events that no completed dream has read, with the earliest session first.
    pub async fn unread(&self) -> Result<Vec<Span>> {
        marks::unread(&self.jobs.store, &self.setup, &Options::default()).await
    }

    /// Adds to the count of how often each note is read. A workspace's sessions are counted without
    /// this. What is read most stays in an overfull index, and a wiki rechecks those pages first.
    pub async fn note_reads(&self, reads: impl IntoIterator<Item = (crate::MemoryPath, u64)>) -> Result<()> {
        ledger::reads::add(&self.jobs.store, reads.into_iter().collect()).await
    }

    #[cfg(any(feature = "server", feature = "report"))]
    pub(crate) async fn is_quiet(&self, job: &Job) -> Result<bool> {
        self.runner().is_quiet(job).await
    }

    fn runner(&self) -> Runner<'_> {
        Runner { jobs: &self.jobs, setup: &self.setup }
    }
}

/// Jobs.
impl Dreams {
    /// One job.
    pub async fn job(&self, id: &str) -> Result<Job> {
        self.reviewer().with_true_review(self.jobs.get(id).await?).await
    }

    /// Every job, archived or not, newest first.
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        for job in self.jobs.all().await? {
            jobs.push(self.reviewer().with_true_review(job).await?);
        }
        Ok(jobs)
    }

    /// The job's own transcript: each of its model calls, oldest first.
    pub async fn exchanges(&self, id: &str) -> Result<Vec<Exchange>> {
        ledger::read_all(&self.jobs.store, ledger::log(&self.jobs.get(id).await?.id)?).await
    }

    /// Stops a pending or running job, in whichever process. It can commit nothing afterwards.
    pub async fn cancel(&self, id: &str) -> Result<Job> {
        self.jobs.cancel(id).await
    }

    /// Marks an ended job as one to leave out of everyday lists.
    pub async fn archive(&self, id: &str) -> Result<Job> {
        self.jobs.archive(id).await
    }

    pub(crate) async fn interrupt(&self) -> Result<()> {
        self.jobs.interrupt().await
    }

    #[cfg_attr(not(feature = "server"), allow(dead_code))]
    pub(crate) async fn fail(&self, id: &str, failure: Failure) -> Result<Job> {
        self.jobs.fail(id, failure).await
    }
}

/// Reviewing.
impl Dreams {
    /// A completed job's proposal, with where each change stands now.
    pub async fn proposal(&self, id: &str) -> Result<Proposal> {
        self.reviewer().proposal(&self.jobs.get(id).await?).await
    }

    /// Applies some or all of a proposal, in one commit by [`Actor::Dream`](crate::Actor::Dream).
    /// Writes made since the dream began are merged in; no model is called.
    ///
    /// If a change no longer fits, this fails with an [`Error::Conflict`](crate::Error::Conflict) that
    /// names its note, and changes nothing.
    pub async fn apply(&self, id: &str, selection: &Selection) -> Result<Job> {
        self.reviewer().apply(id, selection).await
    }

    /// Refuses the selected changes; [`Selection::all`] is all that still wait. Later dreams do not
    /// make them again from the same evidence, and their model is told [why](Selection::because).
    pub async fn reject(&self, id: &str, selection: &Selection) -> Result<Job> {
        self.reviewer().reject(id, selection).await
    }

    /// Applies all of a proposal that passed to a fork or copy of its store, which is left as it is.
    pub(crate) async fn apply_to(&self, id: &str, copy: Arc<dyn Store>) -> Result<()> {
        self.reviewer().apply_to(id, copy).await
    }

    /// The store as it would be with the proposal applied, to read or try out.
    pub async fn preview(&self, id: &str) -> Result<Draft> {
        self.reviewer().preview(id).await
    }

    /// Drops what has not been applied, without saying that it is wrong. If nothing has been, the
    /// job's transcripts are unread again.
    pub async fn discard(&self, id: &str) -> Result<Job> {
        self.reviewer().discard(id).await
    }

    /// Undoes what was applied in a new commit, keeping what others have written since. `by` is an
    /// [`Actor`](crate::Actor), or a [`Commit`] that also says why.
    pub async fn revert(&self, id: &str, by: impl Into<Commit>) -> Result<Undone> {
        self.reviewer().revert(id, by.into()).await
    }

    /// Every applied change that lost something, with its dream's id, newest first.
    pub async fn losses(&self) -> Result<Vec<(String, FileChange)>> {
        self.reviewer().losses().await
    }

    fn reviewer(&self) -> Reviewer<'_> {
        Reviewer { jobs: &self.jobs, setup: &self.setup }
    }
}

impl std::fmt::Debug for Dreams {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dreams").finish_non_exhaustive()
    }
}
