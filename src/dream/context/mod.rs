//! What a running dream has to work with.

mod asking;
mod judging;
mod lookup;
mod run;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use futures_util::{StreamExt, future::BoxFuture, stream};
use jiff::civil::Date;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};

pub use self::asking::Exchange;
pub(super) use self::asking::{Prompt, REPAIR_TOKENS, spend};
pub(super) use self::run::Run;
use super::{
    Draft, Folders, Limits, Proposal, Review, Setup, Span,
    gate::Gate,
    ledger::{self, marks::JobMarks},
    review::Refusals,
    scope::Scope,
};
use crate::{
    Actor, Error, MemoryPath, Position, Query, Result, Snapshot, Store, StoreExt, VersionId, apart, error::if_found,
    links::Graph, search::Search, session::Budget, spans, transcript::Transcripts,
};

/// A running job's draft, inputs and allowance. Where [folders are kept apart](Folders), each gets a
/// context of its own, in which that folder is the whole store.
pub struct Context {
    run: Arc<Run>,
    scope: Scope,
    /// The run's, narrowed to the scope.
    setup: Arc<Setup>,
    draft: Draft,
    pass: AtomicUsize,
    search: Search,
    /// The draft's whole link graph, once a pass has asked for it.
    graph: tokio::sync::Mutex<Option<Arc<Graph>>>,
    gate: Gate,
    /// Remarks, what passes keep, and the changes that they have held.
    proposal: Mutex<Proposal>,
    marks: Mutex<JobMarks>,
}

impl Context {
    async fn new(run: Arc<Run>, scope: Scope) -> Result<Self> {
        let (mut setup, mut base) = (Setup::clone(&run.setup), run.base.clone());
        if run.job.options.folders != Folders::Together {
            setup.transcripts = setup.transcripts.map(|all| all.within(scope.folder().clone()));
        }
        if !scope.is_whole_store() {
            // The store's index knows other paths, and everyone's notes.
            setup.search = None;
            base = Snapshot::now(scope.view(Arc::new(base))).await?;
        }
        let search = setup.search.clone().unwrap_or_else(|| Search::new(Arc::new(base.clone())));
        let (setup, (pass, graph, proposal, marks)) = (Arc::new(setup), Default::default());
        let gate = Gate::new(setup.clone(), run.today, base.cursor().position);
        Ok(Self { draft: Draft::over(base).await?, run, scope, setup, pass, search, graph, gate, proposal, marks })
    }

    /// The store to read and edit. Give each change a message, which becomes its reason, and cite
    /// [evidence](crate::Change::citing) for each line that it adds or removes: the gate holds any that has none.
    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    /// What the memory is for, in the host's words.
    pub fn instructions(&self) -> &str {
        &self.run.job.options.instructions
    }

    /// The job's caps.
    pub fn limits(&self) -> Limits {
        self.run.job.options.limits
    }

    /// The store's transcripts, if it has any.
    pub fn transcripts(&self) -> Option<&Transcripts> {
        self.setup.transcripts.as_ref()
    }

    /// The events that this job is to read, with the earliest session first.
    pub async fn unread(&self) -> Result<Vec<Span>> {
        self.run.unread(&self.scope).await
    }

    /// Says that these events were dealt with. Later jobs skip them unless this one fails or its
    /// proposal is discarded.
    pub fn mark_read(&self, spans: impl IntoIterator<Item = Span>) {
        self.marks.lock().spans.extend(spans);
    }

    /// Adds a line to the proposal about something noticed and left alone.
    pub fn remark(&self, remark: impl Into<String>) {
        let (remark, remarks) = (remark.into(), &mut self.proposal.lock().remarks);
        remarks.extend((!remarks.contains(&remark)).then_some(remark));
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
        let pass = self.scope.qualify(&self.pass.load(Ordering::Relaxed).to_string());
        self.run.once(&format!("{pass}/{key}"), work).await
    }

    /// Keeps `value` for later jobs to [`recall`](Self::recall), once this proposal is applied.
    pub fn keep(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let name = self.scope.qualify(name);
        ledger::kept(&name)?;
        let value = serde_json::to_value(value).map_err(|e| Error::storage("encoding a dream's state", e))?;
        self.proposal.lock().kept.insert(name, value);
        Ok(())
    }

    /// What the last dream that is applied, and not reverted, [kept](Self::keep) under `name`.
    pub async fn recall<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let base = self.draft.base();
        let Some(newest) = base.head(&ledger::kept(&self.scope.qualify(name))?, None).await? else { return Ok(None) };
        for version in base.versions(&Query::of(newest.memory_id)).await? {
            if !matches!(&version.created_by, Actor::Dream(id) if self.was_reverted(id).await?) {
                return base.load(vec![version]).await?.pop().map(|kept| kept.json()).transpose();
            }
        }
        Ok(None)
    }

    /// Runs `tasks`, [`Limits::parallel`] at a time, showing them as the progress of `stage`. After
    /// a failure, those in flight finish, so that what they paid for is saved.
    pub async fn in_parallel<T>(&self, stage: &str, tasks: Vec<BoxFuture<'_, Result<T>>>) -> Result<Vec<T>> {
        self.run.report(|progress| (progress.stage, progress.done, progress.total) = (stage.into(), 0, tasks.len()));
        let mut waiting = tasks.into_iter().enumerate();
        let numbered = |(at, task)| {
            let task = spans::run(spans::dream_step(self.id(), stage, Some(at)), task, |_, _| ());
            futures_util::FutureExt::map(task, move |result| (at, result))
        };
        let mut running: stream::FuturesUnordered<_> =
            waiting.by_ref().take(self.limits().parallel).map(numbered).collect();
        let (mut results, mut failure) = (Vec::new(), None);
        while let Some((at, result)) = running.next().await {
            match result {
                Ok(value) => results.push((at, value)),
                Err(error) => drop(failure.get_or_insert(error)),
            }
            self.run.report(|progress| progress.done = results.len());
            running.extend(waiting.next().filter(|_| failure.is_none()).map(numbered));
        }
        results.sort_by_key(|(at, _)| *at);
        failure.map_or_else(|| Ok(results.into_iter().map(|(_, value)| value).collect()), Err)
    }

    pub(super) fn next_pass(&self) {
        self.pass.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn id(&self) -> &str {
        &self.run.job.id
    }

    /// Whether all that an earlier job applied has been undone.
    pub(super) async fn was_reverted(&self, id: &str) -> Result<bool> {
        let Some(job) = if_found(self.run.jobs.get(id).await)? else { return Ok(false) };
        Ok(self.run.reviewer().with_true_review(job).await?.review == Some(Review::Reverted))
    }

    pub(super) async fn read_counts(&self) -> Result<std::collections::BTreeMap<MemoryPath, u64>> {
        let counts = ledger::reads::counts(self.draft.base()).await?;
        Ok(counts.into_iter().filter_map(|(path, count)| Some((self.scope.inner(&path)?, count))).collect())
    }

    pub(super) fn today(&self) -> Date {
        self.run.today
    }

    pub(super) fn budget(&self) -> Budget {
        self.setup.budget
    }

    /// `text` without its secrets.
    pub(super) fn mask(&self, text: &str) -> String {
        self.setup.mask(text)
    }

    /// Whether a version is the store's, and not only the draft's.
    pub(super) fn is_stored(&self, version: VersionId) -> bool {
        version.position() <= self.draft.base().cursor().position
    }

    /// The position up to which earlier jobs looked over the notes. This one looks over the rest.
    pub(super) async fn notes_looked_over(&self) -> Result<Position> {
        self.marks.lock().notes = Some(self.draft.base().cursor().position);
        Ok(self.run.earlier_marks().await?.looked_over(self.scope.folder()))
    }

    fn marks(&self, proposal: &Proposal) -> JobMarks {
        let mut marks = self.marks.lock().clone();
        marks.folder = self.run.job.options.folders.only().map(apart::key);
        marks.cited.extend(proposal.changes.iter().flat_map(|change| Refusals::sources(&change.evidence)));
        for span in &marks.spans {
            marks.cited.remove(&span.session);
        }
        marks
    }
}
