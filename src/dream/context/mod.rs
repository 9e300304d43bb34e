//! What a running dream has to work with.

mod asking;
mod lookup;

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use futures_util::{StreamExt, future::BoxFuture, stream};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};

pub use self::asking::Exchange;
use self::asking::Meter;
#[cfg(feature = "eval")]
pub(crate) use self::asking::first_object;
pub(super) use self::asking::{Question, spend, tokens};
use super::{
    Draft, Dreams, Held, Job, Limits, Progress, Proposal, Span,
    jobs::{Lease, Reading, ledger},
};
use crate::{Error, Evidence, Result, Source, StoreExt, links::Graph, search::Search, transcript::Transcripts};

/// A running job's draft, inputs and allowance.
pub struct Context {
    pub(super) dreams: Dreams,
    job: Job,
    /// `None` while estimating, when nothing is saved and no model is called.
    lease: Option<Lease>,
    draft: Draft,
    pass: AtomicUsize,
    meter: Mutex<Meter>,
    progress: Mutex<Progress>,
    search: Search,
    /// The draft's whole link graph, once a pass has asked for it.
    graph: tokio::sync::Mutex<Option<Arc<Graph>>>,
    verified: Mutex<HashSet<(Source, String)>>,
    pub(super) proposal: Mutex<Proposal>,
    pub(super) reading: Mutex<Reading>,
}

impl Context {
    pub(super) fn new(dreams: Dreams, job: Job, lease: Option<Lease>, draft: Draft) -> Self {
        let (pass, meter, graph, verified, proposal, reading) = Default::default();
        let progress = Mutex::new(job.progress.clone());
        let search = dreams.search.clone().unwrap_or_else(|| Search::new(Arc::new(draft.base().clone())));
        Self { dreams, job, lease, draft, pass, meter, progress, search, graph, verified, proposal, reading }
    }

    /// The store to read and edit. Give each change a message, which becomes its reason, and cite
    /// [evidence](crate::Change::citing), which is verified.
    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    /// What the memory is for, in the host's words.
    pub fn instructions(&self) -> &str {
        &self.job.options.instructions
    }

    /// The job's caps.
    pub fn limits(&self) -> Limits {
        self.job.options.limits
    }

    /// The store's transcripts, if it has any.
    pub fn transcripts(&self) -> Option<&Transcripts> {
        self.dreams.transcripts.as_ref()
    }

    /// The events that this job is to read, with the earliest session first.
    pub async fn unread(&self) -> Result<Vec<Span>> {
        self.once("unread", self.dreams.unread_of(self.job.options.sessions.as_deref())).await
    }

    /// Says that these events were dealt with. Later jobs skip them unless this one fails or its
    /// proposal is discarded.
    pub fn mark_read(&self, spans: impl IntoIterator<Item = Span>) {
        self.reading.lock().spans.extend(spans);
    }

    /// Adds a line to the proposal about something noticed and left alone.
    pub fn remark(&self, remark: impl Into<String>) {
        self.proposal.lock().remarks.push(remark.into());
    }

    /// Does `work` and saves its result under `key`, so that a resumed job need not do it again.
    pub async fn once<T>(&self, key: &str, work: impl Future<Output = Result<T>>) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        let result = self.once_some(key, async { work.await.map(Some) }).await?;
        result.ok_or_else(|| Error::NotFound(format!("the result of step {key}")))
    }

    /// Like [`once`](Self::once), but `None` is not saved, so a resumed job tries again.
    pub(super) async fn once_some<T>(
        &self,
        key: &str,
        work: impl Future<Output = Result<Option<T>>>,
    ) -> Result<Option<T>>
    where
        T: Serialize + DeserializeOwned,
    {
        let Some(lease) = &self.lease else { return work.await };
        let (position, pass) = (self.draft.base().cursor().position, self.pass.load(Ordering::Relaxed));
        let path = ledger::work(&self.job.id)?.join(&format!("{position}/{pass}/{key}.json"))?;
        if let Some(saved) = self.dreams.store.get(&path).await? {
            return saved.json().map(Some);
        }
        let Some(result) = work.await? else { return Ok(None) };
        let save = ledger::write(path, &result)?;
        lease.commit([save]).await.map(|()| Some(result))
    }

    /// Keeps `value` for later jobs to [`recall`](Self::recall), once this proposal is applied.
    pub fn keep(&self, name: &str, value: &impl Serialize) -> Result<()> {
        ledger::kept(name)?;
        let value = serde_json::to_value(value).map_err(|e| Error::storage("encoding a dream's state", e))?;
        self.proposal.lock().kept.insert(name.into(), value);
        Ok(())
    }

    /// What an applied dream [kept](Self::keep) under `name`.
    pub async fn recall<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.draft.base().get(ledger::kept(name)?).await?.map(|kept| kept.json()).transpose()
    }

    /// Runs `tasks`, [`Limits::parallel`] at a time, showing them as the progress of `stage`. After
    /// a failure, those in flight finish, so that what they paid for is saved.
    pub async fn in_parallel<T>(&self, stage: &str, tasks: Vec<BoxFuture<'_, Result<T>>>) -> Result<Vec<T>> {
        self.report(|progress| (progress.stage, progress.done, progress.total) = (stage.into(), 0, tasks.len()));
        let mut waiting = tasks.into_iter().enumerate();
        let numbered = |(at, task)| futures_util::FutureExt::map(task, move |result| (at, result));
        let mut running: stream::FuturesUnordered<_> =
            waiting.by_ref().take(self.limits().parallel).map(numbered).collect();
        let (mut results, mut failure) = (Vec::new(), None);
        while let Some((at, result)) = running.next().await {
            match result {
                Ok(value) => results.push((at, value)),
                Err(error) => drop(failure.get_or_insert(error)),
            }
            self.report(|progress| progress.done = results.len());
            running.extend(waiting.next().filter(|_| failure.is_none()).map(numbered));
        }
        results.sort_by_key(|(at, _)| *at);
        failure.map_or_else(|| Ok(results.into_iter().map(|(_, value)| value).collect()), Err)
    }

    pub(super) fn next_pass(&self) {
        self.pass.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn hold(&self, held: impl IntoIterator<Item = Held>) {
        self.proposal.lock().held.extend(held);
    }

    pub(super) fn progress(&self) -> Progress {
        self.progress.lock().clone()
    }

    fn report(&self, update: impl FnOnce(&mut Progress)) {
        update(&mut self.progress.lock());
        if let Some(watcher) = &self.dreams.watcher {
            watcher(&self.progress());
        }
    }

    /// Spares the final check quotes that a pass has already found, perhaps in another store.
    pub(super) fn note_verified(&self, evidence: &[Evidence]) {
        self.verified.lock().extend(evidence.iter().map(|each| (each.source.clone(), each.quote.clone())));
    }

    pub(super) fn has_verified(&self, evidence: &Evidence) -> bool {
        self.verified.lock().contains(&(evidence.source.clone(), evidence.quote.clone()))
    }
}
