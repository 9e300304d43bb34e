//! Deciding when a dream runs, and on which of many hosts.

use std::time::Duration;

use jiff::Timestamp;

use super::{Dreams, Failure, FailureKind, Job, JobStatus, lease::Heartbeat, ledger};
use crate::{
    Change, Error, Result, StoreExt,
    dream::{Dream, Options},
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
struct Last {
    job: Option<Job>,
    /// When it last gave a sign of life, if it is running.
    alive_at: Option<Timestamp>,
    /// Commits only if no other host has started or changed a job since this was read.
    claim: Vec<Change>,
}

impl Last {
    fn is_alive(&self) -> bool {
        let lease = self.job.as_ref().map_or(Duration::ZERO, |job| job.options.limits.lease);
        self.alive_at.is_some_and(|time| since(time) < lease)
    }
}

impl Dreams {
    /// Runs `dream` now, and gives the job once it has ended, failed or not.
    ///
    /// If a dream of this name is running elsewhere, this fails with [`Error::Conflict`] at that
    /// one's next sign of life. If none comes within its lease, this takes it over.
    pub async fn run(&self, dream: &dyn Dream, options: Options) -> Result<Job> {
        let mut first_seen = None;
        loop {
            let last = self.last(dream).await?;
            if let (Some(job), true) = (&last.job, last.is_alive()) {
                if *first_seen.get_or_insert(last.alive_at) != last.alive_at {
                    return Err(Error::Conflict(format!(
                        "dream {} is still running; wait for it or cancel it",
                        job.id
                    )));
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            } else if let Some(job) = self.succeed(last, dream, options.clone(), false).await? {
                return Ok(job);
            }
        }
    }

    /// Runs `dream` if it is due and no other host is running it. Call this from every host, as
    /// often as you like: one runs, and a job that died or was capped is continued.
    pub async fn run_if_due(&self, dream: &dyn Dream, options: Options, schedule: Schedule) -> Result<Option<Job>> {
        let last = self.last(dream).await?;
        let died = last.job.as_ref().is_some_and(|job| job.status == JobStatus::Running);
        let too_soon =
            last.job.as_ref().is_some_and(|job| since(job.ended_at.unwrap_or(job.created_at)) < schedule.every);
        if last.is_alive() || !died && (too_soon || self.new_sessions(schedule).await? < schedule.new_sessions) {
            return Ok(None);
        }
        self.succeed(last, dream, options, true).await
    }

    /// Whether a whole lease has passed since `job` was asked for, last gave a sign of life, or ended.
    #[cfg(feature = "server")]
    pub(crate) async fn is_quiet(&self, job: &Job) -> Result<bool> {
        let beat = Heartbeat::read(&self.store, &job.id).await?.map(|heartbeat| heartbeat.time);
        // Read after the heartbeat, which goes when the job ends.
        let last = beat.or(self.job(&job.id).await?.ended_at).unwrap_or(job.created_at);
        Ok(since(last) >= job.options.limits.lease)
    }

    async fn new_sessions(&self, schedule: Schedule) -> Result<usize> {
        let mut unread = if schedule.new_sessions == 0 { Vec::new() } else { self.unread().await? };
        unread.dedup_by(|a, b| a.session == b.session);
        Ok(unread.len())
    }

    async fn last(&self, dream: &dyn Dream) -> Result<Last> {
        let path = ledger::last(&dream.name())?;
        let pointer = self.store.get(&path).await?;
        let mut claim = vec![Change::require(path, pointer.as_ref().map(|pointer| pointer.record.id))];
        let Some(id) = pointer.map(|pointer| pointer.json::<String>()).transpose()? else {
            return Ok(Last { job: None, alive_at: None, claim });
        };
        let (job, version) = ledger::read_job(&self.store, &id).await?;
        // A takeover leaves the job's record as it was, so the lease is part of the claim.
        let lease = self.store.get(ledger::lease(&id)?).await?;
        claim.push(Change::require(ledger::job(&id)?, version));
        claim.push(Change::require(ledger::lease(&id)?, lease.as_ref().map(|lease| lease.record.id)));
        let alive_at = lease.map(|lease| lease.json::<Heartbeat>()).transpose()?.map(|heartbeat| heartbeat.time);
        Ok(Last { job: Some(self.with_live_progress(job).await?), alive_at, claim })
    }

    /// Continues the last job if it is this one left unfinished, else starts another. `None` if
    /// another host did either first.
    async fn succeed(&self, last: Last, dream: &dyn Dream, options: Options, scheduled: bool) -> Result<Option<Job>> {
        let Last { job: previous, mut claim, .. } = last;
        let mut job = self.admit(&dream.name(), options).await?;
        if let Some(previous) = previous {
            let died = previous.status == JobStatus::Running;
            let capped = previous.error.as_ref().is_some_and(|failure| failure.kind == FailureKind::Capped);
            let (old, new) = (&previous.options, &job.options);
            if (died || scheduled && capped) && (&old.instructions, &old.sessions) == (&new.instructions, &new.sessions)
            {
                job = Job { options: job.options, ..previous };
            } else if died {
                claim.push(super::lease::revoke(&self.store, &previous.id).await?);
                claim.push(ledger::write_job(&previous.ended(JobStatus::Failed, Some(Failure::died())))?);
            }
        }
        claim.push(ledger::write(ledger::last(&job.dream)?, &job.id)?);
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
