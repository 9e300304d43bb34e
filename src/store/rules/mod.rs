//! The rules of a commit, written once for every backend.
//!
//! A backend takes its turn to write, calls [`plan`] with a view of its [`State`], makes the
//! plan's [`Step`]s durable together, and returns the plan's receipt. [`Batch`] does the same for
//! several commits at once, and also for a database that is read through an [`AsyncState`].
//! [`plan_on`] needs nothing but a store's own reads.

mod async_state;
mod batch;
mod overlay;
mod planner;
mod prefetch;

use bytes::Bytes;
use jiff::Timestamp;

pub use self::{async_state::AsyncState, batch::Batch};
use self::{async_state::StoreReads, overlay::Overlay, planner::Planner, prefetch::Prefetched};
use crate::{
    Commit, CommitId, MemoryId, MemoryPath, Operation, Prefix, Receipt, Record, Result, Status, Store, VersionId,
};

/// What the rules need to know of a store. It must not change during a call to [`plan`].
pub trait State {
    /// The position, horizon and settings.
    fn status(&self) -> Result<Status>;

    /// The receipt of this commit, if it was applied before.
    fn receipt(&self, commit: CommitId) -> Result<Option<Receipt>>;

    /// The current version at `path`.
    fn head(&self, path: &MemoryPath) -> Result<Option<Record>>;

    /// The current version at the first path in `folder` that sorts after `after`.
    fn first_in(&self, folder: &Prefix, after: &str) -> Result<Option<Record>>;

    /// A memory's newest version, which may be its deletion.
    fn latest(&self, memory: MemoryId) -> Result<Option<Record>>;

    /// The version with this id.
    fn version(&self, id: VersionId) -> Result<Option<Record>>;
}

/// What an accepted commit does.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What to make durable, in order and atomically. Empty for a commit that was applied before
    /// or changes nothing.
    pub steps: Vec<Step>,
    /// The store's status afterwards.
    pub status: Status,
    /// What to answer, once the steps are durable.
    pub receipt: Receipt,
}

/// One edit to a backend's storage.
#[derive(Clone, Debug)]
pub enum Step {
    /// Adds a version, which takes its [`live_path`](Record::live_path) if it has one.
    Append {
        /// The new version.
        record: Record,
        /// Its content.
        body: Body,
        /// The version that gives up its path at this position, and that path.
        vacates: Option<(VersionId, MemoryPath)>,
    },
    /// Replaces a version's record with one that holds less. Its content goes if its hash has.
    Redact {
        /// The record to keep.
        record: Record,
        /// A path that must no longer lead to this version, at any position.
        forgets: Option<MemoryPath>,
    },
    /// Drops a memory's versions up to and including a sequence number, none of them current.
    Prune {
        /// The memory.
        memory: MemoryId,
        /// The last [sequence number](VersionId::sequence) to drop.
        through: u64,
    },
}

impl Step {
    /// Replaces `stored` with `record`.
    pub(crate) fn redact(stored: &Record, record: Record) -> Self {
        Self::Redact { forgets: stored.live_path().filter(|_| record.path.is_none()).cloned(), record }
    }

    /// Drops the versions before `kept`, and `kept` too if it is a deletion.
    fn prune_before(kept: &Record) -> Self {
        let through = kept.id.sequence() - u64::from(kept.operation != Operation::Deleted);
        Self::Prune { memory: kept.memory_id, through }
    }
}

/// The content of a new version.
#[derive(Clone, Debug)]
pub enum Body {
    /// It has none.
    None,
    /// These bytes.
    Bytes(Bytes),
    /// The content of an earlier version, perhaps of the same commit. It must outlive that
    /// version's redaction.
    SameAs(VersionId),
}

/// Decides `commit` against `state`: the steps to store, or the refusal. Pure and repeatable.
pub fn plan(state: &dyn State, commit: &Commit, now: Timestamp) -> Result<Plan> {
    let status = state.status()?;
    status.check_exists()?;
    if let Some(receipt) = state.receipt(commit.id)? {
        return Ok(Plan { steps: Vec::new(), status, receipt });
    }
    Planner::new(Overlay::new(state, status), commit, now)?.run()
}

/// Loads the state that `commit` touches through `store`'s own reads, and [`plan`]s it. The caller
/// keeps other writers out until the steps are stored.
pub async fn plan_on(store: &dyn Store, commit: &Commit) -> Result<Plan> {
    let state = Prefetched::read(&StoreReads(store), std::slice::from_ref(commit)).await?;
    plan(&state, commit, Timestamp::now())
}
