//! The right to write for a job.
//!
//! Taking a job deletes its lease and makes another, which is therefore a different memory. Every
//! commit of a run requires its own, so a run that was canceled or taken over cannot commit,
//! whatever the clocks say. Expiry only permits a takeover.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Actor, Change, Commit, Error, MemoryId, MemoryPath, Record, Result, Store,
    dream::{Progress, ledger},
};

/// A sign of life. The first is the content of the lease itself.
#[derive(Serialize, Deserialize)]
pub(in crate::dream) struct Heartbeat {
    pub time: Timestamp,
    pub progress: Progress,
    /// The lease that its run holds, unless it is the lease's own content.
    #[serde(default)]
    pub(super) lease: Option<MemoryId>,
}

impl Heartbeat {
    pub fn now(progress: Progress) -> Self {
        Self { time: Timestamp::now(), progress, lease: None }
    }
}

#[derive(Clone)]
pub(in crate::dream) struct Lease {
    store: Arc<dyn Store>,
    job: String,
    path: MemoryPath,
    memory: MemoryId,
}

/// The change that ends whatever lease `job` has.
pub async fn revoke(store: &dyn Store, job: &str) -> Result<Change> {
    let path = ledger::lease(job)?;
    Ok(match store.head(&path, None).await? {
        Some(lease) => Change::delete(lease.memory_id),
        None => Change::require(path, crate::Absent),
    })
}

impl Lease {
    /// Takes the lease, in one commit with `changes`, whose preconditions come first.
    pub async fn take(store: Arc<dyn Store>, job: &str, progress: Progress, changes: Vec<Change>) -> Result<Self> {
        let commit = Commit::by(Actor::Dream(job.into())).with_all(changes).with(revoke(&store, job).await?);
        let receipt = store.commit(commit.with(ledger::write(ledger::lease(job)?, &Heartbeat::now(progress))?)).await?;
        let memory = receipt.versions.last().ok_or_else(|| Error::NotFound(format!("the lease of {job}")))?.memory_id;
        Ok(Self { store, job: job.into(), path: ledger::lease(job)?, memory })
    }

    pub async fn commit(&self, changes: impl IntoIterator<Item = Change>) -> Result<()> {
        let memory = self.memory;
        let held = Change::require(&self.path, move |now: Option<&Record>| now.is_some_and(|l| l.memory_id == memory));
        self.store
            .commit(Commit::by(Actor::Dream(self.job.as_str().into())).with(held).with_all(changes))
            .await
            .map(drop)
    }

    pub async fn is_held(&self) -> Result<bool> {
        Ok(self.store.head(&self.path, None).await?.is_some_and(|lease| lease.memory_id == self.memory))
    }

    pub(super) fn id(&self) -> MemoryId {
        self.memory
    }

    /// Commits `changes` and gives the lease up.
    pub async fn release(&self, changes: Vec<Change>) -> Result<()> {
        self.commit(changes.into_iter().chain([Change::delete(self.memory)])).await
    }
}
