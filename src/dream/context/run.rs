//! One run of a job: what its passes share, and how it goes from folder to folder.

use std::{collections::HashMap, sync::Arc};

use futures_util::TryFutureExt;
use jiff::civil::Date;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::OnceCell;

use super::{Context, asking::Meter};
use crate::{
    Error, Result, Snapshot, Store, StoreExt,
    dream::{
        Dream, Estimate, Folders, Job, Progress, Proposal, Setup, Span,
        jobs::{Jobs, Lease},
        ledger::{
            self,
            marks::{self, JobMarks, Marks},
        },
        review::{Refusals, Reviewer},
        scope::Scope,
    },
    spans,
    words::expiry,
};

/// After the model has failed in this many folders, with no success in between, the job fails.
const MOST_FAILED_FOLDERS: usize = 3;

pub(in crate::dream) struct Run {
    pub(super) jobs: Jobs,
    pub(super) setup: Arc<Setup>,
    pub(super) job: Job,
    /// `None` while estimating, when nothing is saved and no model is called.
    pub(super) lease: Option<Lease>,
    pub(super) base: Snapshot<Arc<dyn Store>>,
    pub(super) today: Date,
    pub(super) meter: Mutex<Meter>,
    pub(super) refusals: tokio::sync::Mutex<Refusals>,
    progress: Mutex<Progress>,
    /// By the folder that they belong to.
    unread: OnceCell<HashMap<String, Vec<Span>>>,
    earlier_marks: OnceCell<Marks>,
}

impl Run {
    pub fn new(
        jobs: Jobs,
        setup: Arc<Setup>,
        job: Job,
        lease: Option<Lease>,
        base: Snapshot<Arc<dyn Store>>,
    ) -> Arc<Self> {
        let (meter, refusals, unread, earlier_marks) = Default::default();
        let (progress, today) = (Mutex::new(job.progress.clone()), job.options.as_of.unwrap_or_else(expiry::today));
        Arc::new(Self { jobs, setup, job, lease, base, today, meter, refusals, progress, unread, earlier_marks })
    }

    /// Dreams in each of the job's folders, and gives one proposal for them all, with what was read for it.
    /// A folder on which the model fails is left for the next job, so that one user cannot hold up the others.
    pub async fn dream(self: &Arc<Self>, dream: &dyn Dream) -> Result<(Proposal, JobMarks)> {
        let (mut proposal, mut read) = (Proposal::default(), JobMarks::default());
        let (mut first_failure, mut failed_in_a_row) = (None, 0);
        for scope in self.scopes(dream).await? {
            let context = Context::new(self.clone(), scope).await?;
            let folder = context.scope.folder();
            let step = |stage| spans::dream_step(&self.job.id, stage, None);
            let passes = spans::run(step("Drafting"), dream.dream(&context), |_, _| ());
            match passes.and_then(|()| spans::run(step("Checking"), context.conclude(), |_, _| ())).await {
                Ok(part) => {
                    let marks = context.marks(&part);
                    failed_in_a_row = if marks.spans.is_empty() { failed_in_a_row } else { 0 };
                    proposal.append(part, folder);
                    read.append(marks);
                }
                Err(error @ (Error::Model(_) | Error::InvalidPath { .. })) if failed_in_a_row < MOST_FAILED_FOLDERS => {
                    proposal.remarks.push(self.setup.mask(&format!("{folder} is left for the next dream: {error}")));
                    first_failure.get_or_insert(error);
                    failed_in_a_row += 1;
                }
                Err(error) => return Err(error),
            }
        }
        let did_nothing = read.spans.is_empty() && proposal.changes.is_empty();
        first_failure.filter(|_| did_nothing).map_or(Ok((proposal, read)), Err)
    }

    pub async fn estimate(self: &Arc<Self>, dream: &dyn Dream) -> Result<Estimate> {
        let mut total = Estimate::default();
        for scope in self.scopes(dream).await? {
            total = total + dream.estimate(&Context::new(self.clone(), scope).await?).await?;
        }
        Ok(total)
    }

    async fn scopes(&self, dream: &dyn Dream) -> Result<Vec<Scope>> {
        let mut scopes = Scope::all(&self.base, &self.setup, &self.job.options.folders).await?;
        if !dream.runs_in_each_folder() {
            scopes.truncate(1);
        }
        Ok(scopes)
    }

    pub fn progress(&self) -> Progress {
        self.progress.lock().clone()
    }

    pub(super) fn report(&self, update: impl FnOnce(&mut Progress)) {
        update(&mut self.progress.lock());
        if let Some(watcher) = &self.setup.watcher {
            watcher(&self.progress());
        }
    }

    /// The events that the job is to read in `scope`. They are chosen once, so a resumed job has the same.
    pub(super) async fn unread(&self, scope: &Scope) -> Result<Vec<Span>> {
        let by_folder = async || {
            let choose = async { marks::unread(&self.jobs.store, &self.setup, &self.job.options).await.map(Some) };
            let mut by_folder = HashMap::<_, Vec<_>>::new();
            for span in self.once::<Vec<Span>>("0/unread", choose).await?.into_iter().flatten() {
                let folder = match &self.setup.transcripts {
                    Some(all) if self.job.options.folders != Folders::Together => {
                        all.details(&span.session).await?.folder
                    }
                    _ => None,
                };
                by_folder.entry(folder.unwrap_or("/".into())).or_default().push(span);
            }
            Ok::<_, Error>(by_folder)
        };
        Ok(self.unread.get_or_try_init(by_folder).await?.get(scope.folder().as_str()).cloned().unwrap_or_default())
    }

    pub(super) async fn earlier_marks(&self) -> Result<&Marks> {
        self.earlier_marks.get_or_try_init(|| Marks::read(&self.jobs.store)).await
    }

    /// Does `work` unless its result is saved under `step`. `None` is not saved, so a resumed job tries again.
    pub(super) async fn once<T>(&self, step: &str, work: impl Future<Output = Result<Option<T>>>) -> Result<Option<T>>
    where
        T: Serialize + DeserializeOwned,
    {
        let Some(lease) = &self.lease else { return work.await };
        let path = ledger::work(&self.job.id)?.join(&format!("{}/{step}.json", self.base.cursor().position))?;
        if let Some(saved) = self.jobs.store.get(&path).await? {
            return saved.json().map(Some);
        }
        let Some(result) = work.await? else { return Ok(None) };
        let save = ledger::write(path, &result)?;
        lease.commit([save]).await.map(|()| Some(result))
    }

    pub(super) fn reviewer(&self) -> Reviewer<'_> {
        Reviewer { jobs: &self.jobs, setup: &self.setup }
    }
}
