//! Running a job, from taking its lease to saving its proposal.

use std::time::Duration;

use futures_util::TryStreamExt;
use tokio::time::{Instant, sleep};

use super::{Dreams, Failure, Job, JobStatus, Lease, Review, ledger, refusal};
use crate::{
    Change, Cursor, Error, Operation, Result, Snapshot, Store, StoreExt,
    dream::{Context, Draft, Dream, Estimate, Limits, Options, Proposal, Selection},
    store::has_marker_since,
};

/// How often a run looks for a cancellation, and at most how often it publishes its progress.
const POLL: Duration = Duration::from_millis(500);

impl Dreams {
    /// Runs a pending job.
    pub async fn start(&self, id: &str, dream: &dyn Dream) -> Result<Job> {
        let (job, version) = ledger::read_job(&self.store, id).await?;
        if job.status != JobStatus::Pending {
            return Err(refusal(&job, "started"));
        }
        self.execute(job, dream, vec![Change::require(ledger::job(id)?, version)]).await
    }

    /// Continues a job that was killed, capped, canceled or failed, without paying again for the
    /// steps that it finished. If it is still running somewhere, that run is stopped.
    pub async fn resume(&self, id: &str, dream: &dyn Dream, limits: Limits) -> Result<Job> {
        limits.check()?;
        let (job, version) = ledger::read_job(&self.store, id).await?;
        if job.status == JobStatus::Completed {
            return Err(refusal(&job, "resumed"));
        }
        let mut job = self.with_live_progress(job).await?;
        job.options.limits = limits;
        self.execute(job, dream, vec![Change::require(ledger::job(id)?, version)]).await
    }

    /// Roughly what running `dream` now would cost. It calls no model and saves nothing.
    pub async fn estimate(&self, dream: &dyn Dream, options: Options) -> Result<Estimate> {
        let draft = Draft::over(Snapshot::now(self.store.clone()).await?).await?;
        dream.estimate(&Context::new(self.clone(), self.admit(&dream.name(), options).await?, None, draft)).await
    }

    /// Takes the job, if the preconditions of `claim` hold, and runs it to its end.
    pub(super) async fn execute(&self, job: Job, dream: &dyn Dream, mut claim: Vec<Change>) -> Result<Job> {
        if job.dream != dream.name() {
            return Err(Error::Invalid(format!("{} is a {} dream, not a {} dream", job.id, job.dream, dream.name())));
        }
        let (job, base) = self.choose_base(job).await?;
        let job = Job { status: JobStatus::Running, error: None, ended_at: None, archived_at: None, ..job };
        claim.push(ledger::write_job(&job)?);
        let draft = Draft::over(base).await?;
        let lease = Lease::take(self.store.clone(), &job.id, job.progress.clone(), claim).await?;
        let context = Context::new(self.clone(), job.clone(), Some(lease.clone()), draft);
        let work = async {
            dream.dream(&context).await?;
            self.conclude(&context, &job).await
        };
        let time = job.options.limits.time;
        let outcome = tokio::select! {
            outcome = work => outcome,
            stopped = self.keep_alive(&lease, &context, &job) => stopped,
            () = sleep(time) => Err(Error::Capped(format!("{} seconds", time.as_secs())).into()),
        };
        let job = Job { progress: context.progress(), ..job };
        let saved = match outcome {
            Ok(proposal) => self.save(&lease, &context, job.clone(), &proposal).await.map_err(Failure::from),
            Err(failure) => Err(failure),
        };
        let id = job.id.clone();
        if let Err(mut failure) = saved {
            failure.message = self.checker.secrets.mask(&failure.message).into_owned();
            match lease.release(vec![ledger::write_job(&job.ended(JobStatus::Failed, Some(failure)))?]).await {
                // Whoever took the lease away has recorded why.
                Ok(()) | Err(Error::PreconditionFailed { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        self.auto_apply(self.job(&id).await?).await
    }

    /// A resumed job keeps its snapshot, and with it its finished steps, unless text is gone since.
    async fn choose_base(&self, mut job: Job) -> Result<(Job, Snapshot<std::sync::Arc<dyn Store>>)> {
        if let Some(base) = job.base
            && !self.erased_since(&mut (base, job.transcripts)).await?
            && let Ok(snapshot) = Snapshot::at(self.store.clone(), base.position).await
        {
            return Ok((job, snapshot));
        }
        if let Some(transcripts) = &self.transcripts {
            job.transcripts = transcripts.store().status().await?.cursor;
        }
        let snapshot = Snapshot::now(self.store.clone()).await?;
        Ok((Job { base: Some(snapshot.cursor()), ..job }, snapshot))
    }

    /// Whether anything was redacted after the cursors of the notes and the transcripts, which move on.
    async fn erased_since(&self, (notes, transcripts): &mut (Cursor, Cursor)) -> Result<bool> {
        let stores = [(Some(&self.store), notes), (self.transcripts.as_ref().map(|t| t.store()), transcripts)];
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

    /// Renews the lease and publishes progress. Returns only when the run has to stop.
    async fn keep_alive(&self, lease: &Lease, context: &Context, job: &Job) -> Result<Proposal, Failure> {
        let beat = job.options.limits.lease / 4;
        let mut checked = (job.base.unwrap_or_default(), job.transcripts);
        let (mut published, mut renewed) = (context.progress(), Instant::now());
        loop {
            sleep(POLL.min(beat)).await;
            if !lease.is_held().await? {
                return Err(Error::Conflict("the dream was canceled or taken over".into()).into());
            }
            if self.erased_since(&mut checked).await? {
                return Err(Failure::erased());
            }
            let progress = context.progress();
            if renewed.elapsed() >= beat || progress != published {
                lease.renew(progress.clone()).await?;
                (published, renewed) = (progress, Instant::now());
            }
        }
    }

    async fn conclude(&self, context: &Context, job: &Job) -> Result<Proposal, Failure> {
        let mut proposal = std::mem::take(&mut *context.proposal.lock());
        proposal.files = context.draft().file_changes().await?;
        proposal.held.extend(self.checker.check(context, &mut proposal.files).await?);
        self.checker.mask(&mut proposal);
        if self.erased_since(&mut (job.base.unwrap_or_default(), job.transcripts)).await? {
            return Err(Failure::erased());
        }
        Ok(proposal)
    }

    async fn save(&self, lease: &Lease, context: &Context, job: Job, proposal: &Proposal) -> Result<()> {
        let id = job.id.clone();
        let mut changes = ledger::write_proposal(&id, proposal)?;
        let nothing = proposal.files.is_empty() && proposal.passed();
        if nothing {
            changes.extend(super::review::keep(proposal)?);
        }
        let reading = context.reading.lock().clone();
        if reading != Default::default() {
            changes.push(ledger::write(ledger::reading(&id)?, &reading)?);
        }
        let steps = self.store.walk(ledger::work(&id)?).map_ok(|step| Change::delete(step.memory_id));
        changes.extend(steps.try_collect::<Vec<_>>().await?);
        let (summary, review) = (Some(proposal.summary()), Some(if nothing { Review::Applied } else { Review::Open }));
        changes.push(ledger::write_job(&Job { summary, review, ..job.ended(JobStatus::Completed, None) })?);
        lease.release(changes).await
    }

    async fn auto_apply(&self, job: Job) -> Result<Job> {
        let passed = job.review == Some(Review::Open) && job.summary.is_some_and(|summary| summary.held == 0);
        if !(job.options.auto_apply && passed) {
            return Ok(job);
        }
        match self.apply(&job.id, &Selection::all()).await {
            // The proposal stays open for a person to look at.
            Err(error) if error.is_conflict() => Ok(job),
            applied => applied,
        }
    }
}
