//! Running a job, from taking its lease to saving its proposal.

mod schedule;

use std::{sync::Arc, time::Duration};

use futures_util::TryStreamExt;
use tokio::time::{Instant, sleep};

pub use self::schedule::Schedule;
use super::{
    Failure, Job, JobStatus, Review,
    jobs::{Jobs, Lease},
};
use crate::{
    Change, Cursor, Error, Operation, Result, Snapshot, Store, StoreExt,
    dream::{
        Dream, Estimate, FailureKind, Options, Proposal, Setup,
        context::Run,
        ledger::{
            self,
            marks::{self, JobMarks},
            proposals,
        },
        review::{Reviewer, keep},
    },
    spans,
    store::has_marker_since,
};

/// How often a run looks for a cancellation, and at most how often it publishes its progress.
const POLL: Duration = Duration::from_millis(500);

/// Runs the dreams of one store.
pub(super) struct Runner<'d> {
    pub jobs: &'d Jobs,
    pub setup: &'d Arc<Setup>,
}

impl Runner<'_> {
    fn reviewer(&self) -> Reviewer<'_> {
        Reviewer { jobs: self.jobs, setup: self.setup }
    }

    /// A new job, which is not saved yet.
    pub async fn admit(&self, dream: &str, mut options: Options) -> Result<Job> {
        options.check()?;
        if self.jobs.store.status().await?.settings.is_archived() {
            return Err(Error::Archived);
        }
        if options.sessions.is_some() {
            marks::unread(&self.jobs.store, self.setup, &options).await?;
        }
        for text in options.labels.values_mut().chain([&mut options.instructions]) {
            *text = self.setup.mask(text);
        }
        Ok(Job::new(dream.into(), options))
    }

    pub async fn estimate(&self, dream: &dyn Dream, options: Options) -> Result<Estimate> {
        let base = Snapshot::now(self.jobs.store.clone()).await?;
        let job = self.admit(&dream.name(), options).await?;
        Run::new(self.jobs.clone(), self.setup.clone(), job, None, base).estimate(dream).await
    }

    /// Takes the job, if the preconditions of `claim` hold, and runs it to its end.
    async fn execute(&self, job: Job, dream: &dyn Dream, claim: Vec<Change>) -> Result<Job> {
        let record = |span: &tracing::Span, job: &Job| {
            spans::record_dream(span, job.progress.calls, job.progress.usage.total(), job.changes);
            match job.error.as_ref().map(|failure| failure.kind) {
                None => {}
                Some(FailureKind::Capped) => spans::fail(span, "capped"),
                Some(FailureKind::Model) => spans::fail(span, "model"),
                Some(FailureKind::Interrupted) => spans::fail(span, "interrupted"),
                Some(FailureKind::Other) => spans::fail(span, "other"),
            }
        };
        spans::run(spans::dream(&job.id, &job.dream), Box::pin(self.run_to_end(job, dream, claim)), record).await
    }

    async fn run_to_end(&self, job: Job, dream: &dyn Dream, mut claim: Vec<Change>) -> Result<Job> {
        if job.dream != dream.name() {
            return Err(Error::Invalid(format!("{} is a {} dream, not a {} dream", job.id, job.dream, dream.name())));
        }
        let (job, base) = self.choose_base(job).await?;
        let job = Job { status: JobStatus::Running, error: None, ended_at: None, archived_at: None, ..job };
        claim.push(ledger::write_job(&job)?);
        let lease = Lease::take(self.jobs.store.clone(), &job.id, job.progress.clone(), claim).await?;
        let run = Run::new(self.jobs.clone(), self.setup.clone(), job.clone(), Some(lease.clone()), base);
        let time = job.options.limits.time;
        let outcome = tokio::select! {
            outcome = self.dream(dream, &run, &job) => outcome,
            stopped = self.keep_alive(&lease, &run, &job) => Err(stopped),
            () = sleep(time) => Err(Error::Capped(format!("{} seconds", time.as_secs())).into()),
        };
        let job = Job { progress: run.progress(), ..job };
        let saved = match outcome {
            Ok((proposal, read)) => self.save(&lease, job.clone(), &proposal, &read).await.map_err(Failure::from),
            Err(failure) => Err(failure),
        };
        if let Err(mut failure) = saved {
            failure.message = self.setup.mask(&failure.message);
            match lease.release(vec![ledger::write_job(&job.clone().ended(JobStatus::Failed, Some(failure)))?]).await {
                // Whoever took the lease away has recorded why.
                Ok(()) | Err(Error::PreconditionFailed { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        if let Err(error) = self.jobs.heartbeats.clear(&job).await {
            tracing::warn!(error.type = error.kind(), dream = job.id, "could not drop a dream's heartbeats");
        }
        self.reviewer().auto_apply(self.jobs.get(&job.id).await?).await
    }

    /// Brings the read counts and the records of earlier jobs up to date, and applies what should have applied itself.
    async fn catch_up(&self) -> Result<()> {
        let reads = self.setup.reads.take(&self.jobs.store).await?;
        ledger::reads::add(&self.jobs.store, reads.into_iter().collect()).await?;
        let mut settled = std::collections::HashSet::new();
        for job in self.jobs.all().await?.into_iter().rev() {
            let job = self.reviewer().auto_apply(self.reviewer().record_review(job).await?).await?;
            settled.extend((job.review != Some(Review::Open) || !job.applied.is_empty()).then_some(job.id));
        }
        let folding = marks::fold(&self.jobs.store, |job| settled.contains(job)).await?;
        if folding.is_empty() {
            return Ok(());
        }
        match self.jobs.store.commit(crate::Commit::by(crate::Actor::Host).with_all(folding)).await {
            // Another host has done it.
            Ok(_) | Err(Error::PreconditionFailed { .. } | Error::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// A resumed job keeps its snapshot, and with it its finished steps, unless text is gone since.
    async fn choose_base(&self, mut job: Job) -> Result<(Job, Snapshot<Arc<dyn Store>>)> {
        if let Some(base) = job.base
            && !self.erased_since(&mut (base, job.transcripts)).await?
            && let Ok(snapshot) = Snapshot::at(self.jobs.store.clone(), base.position).await
        {
            return Ok((job, snapshot));
        }
        if let Some(transcripts) = &self.setup.transcripts {
            job.transcripts = transcripts.store().status().await?.cursor;
        }
        let snapshot = Snapshot::now(self.jobs.store.clone()).await?;
        Ok((Job { base: Some(snapshot.cursor()), ..job }, snapshot))
    }

    /// Whether anything was redacted after the cursors of the notes and the transcripts, which move on.
    async fn erased_since(&self, (notes, transcripts): &mut (Cursor, Cursor)) -> Result<bool> {
        let stores =
            [(Some(&self.jobs.store), notes), (self.setup.transcripts.as_ref().map(|t| t.store()), transcripts)];
        for (store, cursor) in stores {
            let Some(store) = store else { continue };
            let now = store.status().await?.cursor;
            if now != *cursor && has_marker_since(store, Operation::Redacted, cursor.position).await? {
                return Ok(true);
            }
            *cursor = now;
        }
        Ok(false)
    }

    /// Gives signs of life and publishes progress. Returns only when the run has to stop.
    async fn keep_alive(&self, lease: &Lease, run: &Run, job: &Job) -> Failure {
        let interval = job.options.limits.lease / 4;
        let mut checked = (job.base.unwrap_or_default(), job.transcripts);
        let (mut published, mut renewed) = (run.progress(), Instant::now());
        loop {
            sleep(POLL.min(interval)).await;
            let progress = run.progress();
            let beat = async {
                if !lease.is_held().await? {
                    return Ok(Some(Error::Conflict("the dream was canceled or taken over".into()).into()));
                } else if self.erased_since(&mut checked).await? {
                    return Ok(Some(Failure::erased()));
                } else if renewed.elapsed() >= interval || progress != published {
                    self.jobs.heartbeats.beat(job, lease, progress.clone()).await?;
                    (published, renewed) = (progress, Instant::now());
                }
                Ok::<_, Error>(None)
            };
            match beat.await {
                Ok(Some(failure)) => return failure,
                Ok(None) => {}
                // The work can go on: its commits need the lease, and erasure is looked for again at its end.
                Err(error) => tracing::warn!(error.type = error.kind(), dream = job.id, "a dream's heartbeat failed"),
            }
        }
    }

    async fn dream(&self, dream: &dyn Dream, run: &Arc<Run>, job: &Job) -> Result<(Proposal, JobMarks), Failure> {
        let outcome = run.dream(dream).await?;
        if self.erased_since(&mut (job.base.unwrap_or_default(), job.transcripts)).await? {
            return Err(Failure::erased());
        }
        Ok(outcome)
    }

    async fn save(&self, lease: &Lease, job: Job, proposal: &Proposal, read: &JobMarks) -> Result<()> {
        let (id, waiting) = (job.id.clone(), proposal.waiting().count());
        let mut changes = proposals::save(&id, proposal)?;
        if waiting == 0 {
            changes.extend(keep(proposal)?);
        }
        if *read != JobMarks::default() {
            changes.push(marks::save(&id, read)?);
        }
        let steps = self.jobs.store.walk(ledger::work(&id)?).map_ok(|step| Change::delete(step.memory_id));
        changes.extend(steps.try_collect::<Vec<_>>().await?);
        let review = Some(if waiting == 0 { Review::Applied } else { Review::Open });
        let job = Job {
            summary: Some(proposal.summary()),
            review,
            waiting,
            changes: proposal.changes.len(),
            passed_are_decided: waiting == 0,
            ..job
        };
        changes.push(ledger::write_job(&job.ended(JobStatus::Completed, None))?);
        lease.release(changes).await
    }
}
