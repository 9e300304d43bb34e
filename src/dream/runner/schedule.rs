//! Deciding when a dream runs, and on which of many hosts. Of the jobs with one name, one runs at a time.

use std::time::Duration;

use jiff::Timestamp;

use super::Runner;
use crate::{
    Change, Error, Result, Store, StoreExt,
    dream::{
        Dream, Failure, FailureKind, Job, JobStatus, Limits, Options,
        jobs::lease,
        ledger::{self, marks},
    },
};

/// When a dream is due: once both conditions hold. The default is whenever asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// The time that must have passed since the last dream of this name ended.
    pub every: Duration,
    /// How many transcripts must have unread events.
    pub new_sessions: usize,
}

/// The newest job of one dream.
struct LastJob {
    job: Option<Job>,
    /// When it last gave a sign of life, if it is running.
    alive_at: Option<Timestamp>,
    /// Commits only if no other host has started or changed a job since this was read.
    claim: Vec<Change>,
}

impl LastJob {
    fn is_alive(&self) -> bool {
        let lease = self.job.as_ref().map_or(Duration::ZERO, |job| job.options.limits.lease);
        self.alive_at.is_some_and(|time| since(time) < lease)
    }
}

impl Runner<'_> {
    pub async fn run(&self, dream: &dyn Dream, options: Options) -> Result<Job> {
        loop {
            let last = self.await_turn(dream, &options, None).await?;
            if let Some(job) = self.run_next(last, dream, options.clone(), false).await? {
                return Ok(job);
            }
        }
    }

    pub async fn run_if_due(&self, dream: &dyn Dream, options: Options, schedule: Schedule) -> Result<Option<Job>> {
        let last = self.last(&dream.name(), &options).await?;
        let died = last.job.as_ref().is_some_and(|job| job.status == JobStatus::Running);
        let too_soon =
            last.job.as_ref().is_some_and(|job| since(job.ended_at.unwrap_or(job.created_at)) < schedule.every);
        if last.is_alive()
            || !died && (too_soon || self.new_sessions(schedule, &options).await? < schedule.new_sessions)
        {
            return Ok(None);
        }
        self.catch_up().await?;
        // Catching up may have changed the last job's record, but another host must not have started one.
        let now = self.last(&dream.name(), &options).await?;
        if now.is_alive()
            || now.job.as_ref().map(|job| (&job.id, job.status)) != last.job.as_ref().map(|job| (&job.id, job.status))
        {
            return Ok(None);
        }
        self.run_next(now, dream, options, true).await
    }

    /// Starts a pending job or, given `limits`, resumes any that has no proposal.
    pub async fn run_saved(&self, id: &str, dream: &dyn Dream, limits: Option<Limits>) -> Result<Job> {
        let options = ledger::read_job(&self.jobs.store, id).await?.0.options;
        loop {
            let last = self.await_turn(dream, &options, Some(id)).await?;
            let (job, version) = ledger::read_job(&self.jobs.store, id).await?;
            let mut job = match (job.status, limits) {
                (JobStatus::Completed, Some(_)) => return Err(job.cannot_be("resumed")),
                (JobStatus::Pending, _) | (_, Some(_)) => self.jobs.with_live_progress(job).await?,
                (_, None) => return Err(job.cannot_be("started")),
            };
            job.options.limits = limits.unwrap_or(job.options.limits);
            let claim = vec![Change::require(ledger::job(id)?, version)];
            if let Some(ended) = self.take_turn(last, job, dream, claim).await? {
                return Ok(ended);
            }
        }
    }

    /// Whether a whole lease has passed since `job` was asked for, last gave a sign of life, or ended.
    /// A pending job is not quiet while the one before it runs.
    #[cfg(any(feature = "server", feature = "report"))]
    pub async fn is_quiet(&self, job: &Job) -> Result<bool> {
        let ahead = self.last(&job.dream, &job.options).await?;
        // Read after the heartbeat, which goes when the job ends.
        let own = self.jobs.get(&job.id).await?;
        let is_its_turn = own.status == JobStatus::Pending || ahead.job.as_ref().is_some_and(|last| last.id == own.id);
        let sign = ahead.alive_at.or(ahead.job.and_then(|last| last.ended_at)).filter(|_| is_its_turn);
        Ok(since(sign.max(own.ended_at).map_or(job.created_at, |sign| sign.max(job.created_at)))
            >= job.options.limits.lease)
    }

    /// Waits until no job of this name but `own` is running. Fails at the next sign of life of one that is.
    async fn await_turn(&self, dream: &dyn Dream, options: &Options, own: Option<&str>) -> Result<LastJob> {
        let mut first_seen = None;
        loop {
            let last = self.last(&dream.name(), options).await?;
            let Some(job) = last.job.as_ref().filter(|job| last.is_alive() && Some(job.id.as_str()) != own) else {
                self.catch_up().await?;
                let last = self.last(&dream.name(), options).await?;
                if !last.is_alive() || last.job.as_ref().map(|job| job.id.as_str()) == own {
                    return Ok(last);
                }
                continue;
            };
            if *first_seen.get_or_insert(last.alive_at) != last.alive_at {
                return Err(Error::Conflict(format!("dream {} is still running; wait for it or cancel it", job.id)));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn new_sessions(&self, schedule: Schedule, options: &Options) -> Result<usize> {
        if schedule.new_sessions == 0 {
            return Ok(0);
        }
        let mut unread =
            marks::unread(&self.jobs.store, self.setup, &Options { sessions: None, ..options.clone() }).await?;
        unread.dedup_by(|a, b| a.session == b.session);
        Ok(unread.len())
    }

    async fn last(&self, dream: &str, options: &Options) -> Result<LastJob> {
        let (store, path) = (&self.jobs.store, ledger::last(dream, options)?);
        let pointer = store.get(&path).await?;
        let mut claim = vec![Change::require(path, pointer.as_ref().map(|pointer| pointer.record.id))];
        let Some(id) = pointer.map(|pointer| pointer.json::<String>()).transpose()? else {
            return Ok(LastJob { job: None, alive_at: None, claim });
        };
        let (job, version) = ledger::read_job(store, &id).await?;
        // A takeover leaves the job's record as it was, so the lease is part of the claim.
        let lease = store.head(&ledger::lease(&id)?, None).await?;
        claim.push(Change::require(ledger::job(&id)?, version));
        claim.push(Change::require(ledger::lease(&id)?, lease.map(|lease| lease.id)));
        let heartbeat = self.jobs.heartbeats.latest(store, &job).await?;
        let (alive_at, progress) = heartbeat.map(|beat| (beat.time, beat.progress)).unzip();
        Ok(LastJob { job: Some(Job { progress: progress.unwrap_or(job.progress.clone()), ..job }), alive_at, claim })
    }

    /// Continues the last job if it is this one left unfinished, else starts another.
    async fn run_next(
        &self,
        last: LastJob,
        dream: &dyn Dream,
        options: Options,
        scheduled: bool,
    ) -> Result<Option<Job>> {
        let mut job = self.admit(&dream.name(), options).await?;
        if let Some(previous) = &last.job {
            let capped = previous.error.as_ref().is_some_and(|failure| failure.kind == FailureKind::Capped);
            let (old, new) = (&previous.options, &job.options);
            if (previous.status == JobStatus::Running || scheduled && capped)
                && (&old.instructions, &old.sessions, &old.folders) == (&new.instructions, &new.sessions, &new.folders)
            {
                job = Job { options: job.options, ..previous.clone() };
            }
        }
        self.take_turn(last, job, dream, Vec::new()).await
    }

    /// Runs `job` in place of the last, which fails if it died. `None` if another host got there first.
    async fn take_turn(
        &self,
        last: LastJob,
        job: Job,
        dream: &dyn Dream,
        mut claim: Vec<Change>,
    ) -> Result<Option<Job>> {
        claim.extend(last.claim);
        if let Some(dead) = last.job.filter(|previous| previous.status == JobStatus::Running && previous.id != job.id) {
            claim.push(lease::revoke(&self.jobs.store, &dead.id).await?);
            claim.push(ledger::write_job(&dead.ended(JobStatus::Failed, Some(Failure::died())))?);
        }
        claim.push(ledger::write(ledger::last(&job.dream, &job.options)?, &job.id)?);
        match self.execute(job, dream, claim).await {
            Err(Error::PreconditionFailed { .. }) => Ok(None),
            ended => ended.map(Some),
        }
    }
}

/// Zero for a time that another host's clock puts in the future.
fn since(time: Timestamp) -> Duration {
    Timestamp::now().duration_since(time).try_into().unwrap_or_default()
}
