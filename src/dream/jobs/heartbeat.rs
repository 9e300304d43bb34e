//! A running job's signs of life.
//!
//! They come every few seconds and matter only until the next, so a workspace keeps them in a small
//! store beside the notes, where their history can be dropped without pruning anyone's.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;

use super::{Lease, lease::Heartbeat};
use crate::{
    Change, Result, Store, StoreExt,
    backend::Open,
    dream::{Job, Progress, ledger},
    error::if_found,
};

/// Opens the store for heartbeats.
pub(crate) type OpenHeartbeats = Arc<dyn Fn(Open) -> BoxFuture<'static, Result<Arc<dyn Store>>> + Send + Sync>;

/// Without a store of their own, heartbeats are versions of the job's lease.
#[derive(Clone, Default)]
pub(in crate::dream) struct Heartbeats {
    open: Option<OpenHeartbeats>,
    store: Arc<OnceCell<Arc<dyn Store>>>,
}

impl Heartbeats {
    pub fn kept_in(open: OpenHeartbeats) -> Self {
        Self { open: Some(open), store: Arc::default() }
    }

    async fn store(&self, mode: Open) -> Result<Option<&Arc<dyn Store>>> {
        let Some(open) = &self.open else { return Ok(None) };
        if_found(self.store.get_or_try_init(|| open(mode)).await)
    }

    /// `None` unless `job` has a lease.
    pub async fn latest(&self, notes: &dyn Store, job: &Job) -> Result<Option<Heartbeat>> {
        let Some(lease) = notes.get(ledger::lease(&job.id)?).await? else { return Ok(None) };
        let later = match self.store(Open::Existing).await? {
            Some(store) => store
                .get(ledger::last(&job.dream, &job.options)?)
                .await?
                .map(|beat| beat.json::<Heartbeat>())
                .transpose()?,
            None => None,
        };
        later.filter(|beat| beat.lease == Some(lease.record.memory_id)).map_or_else(|| lease.json(), Ok).map(Some)
    }

    pub async fn beat(&self, job: &Job, lease: &Lease, progress: Progress) -> Result<()> {
        let Some(store) = self.store(Open::Create).await? else {
            return lease.commit([ledger::write(ledger::lease(&job.id)?, &Heartbeat::now(progress))?]).await;
        };
        // One job of a name runs at a time, so the next clears away what a killed one left.
        let beat = Heartbeat { lease: Some(lease.id()), ..Heartbeat::now(progress) };
        store.change(ledger::write(ledger::last(&job.dream, &job.options)?, &beat)?).await.map(drop)
    }

    /// Drops all but the last of a run's heartbeats.
    pub async fn clear(&self, job: &Job) -> Result<()> {
        let Some(store) = self.store.get() else { return Ok(()) };
        let Some(last) =
            store.head(&ledger::last(&job.dream, &job.options)?, None).await?.filter(|last| last.previous.is_some())
        else {
            return Ok(());
        };
        store.commit(Change::prune_before(last.id).into()).await?;
        store.purge().await
    }
}
