//! Dreams whose result goes to a store without review, as the HTTP API offers them.
//!
//! The catalog finds one by its id alone, and holds only ids. Its job and how it ended are records
//! of the input store, within reach of erasure and deleted with that store.

use futures_util::{StreamExt, TryStreamExt, future, stream::BoxStream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{NamedStore, StoreDetails, Workspace};
use crate::{
    Change, Commit, Content, Error, MemoryPath, Prefix, Result, Store, StoreExt,
    dream::{Dreams, Failure, Job, JobStatus, Options, Selection},
    error::if_found,
};

/// Where a dream's result goes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Destination {
    NewStore,
    SameStore,
}

/// How a delivery ended. It stays so even if someone resumes the job.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "status", content = "detail")]
pub(crate) enum End {
    /// The result is in the store with this id.
    Delivered(String),
    /// The proposal does not fit the store as it is now, and waits for review.
    Blocked(String),
    Failed(Failure),
    Canceled,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    store: String,
    destination: Destination,
}

/// One such dream, as it was when read.
#[derive(Clone)]
pub(crate) struct Delivery {
    pub store: NamedStore,
    pub destination: Destination,
    pub job: Job,
    pub end: Option<(End, Timestamp)>,
}

impl Workspace {
    /// Records a pending job. Only one at a time may be bound for its own store.
    pub(crate) async fn order_dream(
        &self,
        store: NamedStore,
        destination: Destination,
        dream: &str,
        options: Options,
    ) -> Result<Delivery> {
        self.check_writable()?;
        let (catalog, turn) = (&self.shared.catalog.store, format!("/dreaming/{}", store.id()).parse::<MemoryPath>()?);
        let busy = || Error::Conflict("another dream is updating this store; wait for it or cancel it".into());
        let last = if destination == Destination::SameStore { catalog.get(&turn).await? } else { None };
        if let Some(last) = &last
            && let Some(other) = self.delivery(&last.text).await?
            && other.settle_if_abandoned().await?.end.is_none()
        {
            return Err(busy());
        }
        let dreams = store.dreams().await?;
        let job = dreams.create(dream, options).await?;
        let entry = Content::json(&Entry { store: store.id().into(), destination })?;
        let take_turn = Change::write(turn, &job.id).when(last.map(|last| last.record.id));
        let commit = Commit::from(Change::create(entries()?.join(&job.id)?, entry));
        match catalog.commit(commit.with_all((destination == Destination::SameStore).then_some(take_turn))).await {
            Ok(_) => Ok(Delivery { store, destination, job, end: None }),
            Err(error) => dreams.cancel(&job.id).await.and(Err(if error.is_conflict() { busy() } else { error })),
        }
    }

    /// The delivery with this id, unless its store is gone.
    pub(crate) async fn delivery(&self, id: &str) -> Result<Option<Delivery>> {
        let Ok(path) = entries()?.join(id) else { return Ok(None) };
        let Some(entry) = self.shared.catalog.store.get(path).await? else { return Ok(None) };
        let Entry { store, destination } = entry.json()?;
        match async { Delivery::read(self.store(&store).await?, destination, id).await }.await {
            Err(Error::StoreDeleted) => Ok(None),
            read => if_found(read),
        }
    }

    /// The deliveries whose ids sort before `before`, newest first. Each is read only when asked for.
    pub(crate) async fn deliveries(&self, before: Option<String>) -> Result<BoxStream<'_, Result<Delivery>>> {
        let paths = self.shared.catalog.store.walk(entries()?).try_filter_map(|entry| future::ok(entry.path));
        let mut paths: Vec<_> = paths.try_collect().await?;
        paths.retain(|path| before.as_deref().is_none_or(|before| path.file_name() < before));
        let newest_first = futures_util::stream::iter(paths.into_iter().rev()).map(Ok);
        Ok(newest_first.try_filter_map(move |path| async move { self.delivery(path.file_name()).await }).boxed())
    }
}

impl Delivery {
    async fn read(store: NamedStore, destination: Destination, id: &str) -> Result<Self> {
        let end = store.get(ending(id)?).await?.map(|end| end.json().map(|how| (how, end.record.created_at)));
        let job = store.jobs().job(id).await?;
        Ok(Self { store, destination, job, end: end.transpose()? })
    }

    /// Its jobs, for what needs neither transcripts nor an index.
    pub fn dreams(&self) -> Dreams {
        self.store.jobs()
    }

    /// Ends the delivery if its job has ended, taking a proposal to its destination. Any number of
    /// processes may do so at once: the first to finish decides.
    pub async fn settle(self) -> Result<Self> {
        let now = Self::read(self.store, self.destination, &self.job.id).await?;
        let end = match (now.job.status, &now.job.error) {
            _ if now.end.is_some() || !now.job.has_ended() => return Ok(now),
            (JobStatus::Completed, _) => match now.deliver().await {
                Ok(store) => End::Delivered(store),
                Err(error) if error.is_conflict() || error.is_refusal() || matches!(error, Error::Archived) => {
                    End::Blocked(error.to_string())
                }
                Err(error @ Error::OutcomeUnknown { .. }) => return Err(error),
                Err(error) => End::Failed(error.into()),
            },
            (_, Some(failure)) => End::Failed(failure.clone()),
            (_, None) => End::Canceled,
        };
        match (now.store.change(Change::create(ending(&now.job.id)?, Content::json(&end)?)).await, end) {
            (Err(Error::PathTaken { .. }), End::Delivered(spare)) if now.destination == Destination::NewStore => {
                now.store.workspace.delete(&spare).await?;
            }
            (Ok(_) | Err(Error::PathTaken { .. }), _) => {}
            (Err(error), _) => return Err(error),
        }
        Self::read(now.store, now.destination, &now.job.id).await
    }

    /// Ends the delivery if whoever ran it has given no sign of life within the job's lease.
    pub async fn settle_if_abandoned(self) -> Result<Self> {
        if self.end.is_some() || self.store.workspace.shared.read_only || !self.dreams().is_quiet(&self.job).await? {
            return Ok(self);
        }
        self.dreams().fail(&self.job.id, Failure::died()).await?;
        self.settle().await
    }

    async fn deliver(&self) -> Result<String> {
        let (id, input) = (&self.job.id, self.store.info());
        if self.destination == Destination::SameStore {
            return self.dreams().apply(id, &Selection::all()).await.map(|_| input.id.clone());
        }
        let details = StoreDetails {
            name: Some(format!("{:.200} ({id})", input.name)),
            description: Some(input.description.clone()),
            metadata: input.metadata.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect(),
        };
        Ok(self.store.save_dream_as(id, details).await?.id().into())
    }
}

fn entries() -> Result<Prefix> {
    "/dreams/".parse()
}

fn ending(id: &str) -> Result<MemoryPath> {
    MemoryPath::system(&format!("dreams/deliveries/{id}.json"))
}
