//! What a writer asks for, and what it gets back.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Action, policy::Policies};
use crate::{Actor, Change, CommitId, PlannedCommit, Position, Record};

/// Changes that land together, in order, or not at all.
///
/// ```
/// # use dreamstore::{Actor, Change, Commit, Store, StoreExt, backend::MemoryStore};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let store = MemoryStore::default();
/// let index = store.write("MEMORY.md", "").await?;
/// let commit = Commit::by(Actor::session("s1"))
///     .message("Record how to deploy")
///     .with(Change::create("deploy.md".parse()?, "Run make ship."))
///     .with(Change::write("MEMORY.md".parse()?, "- [Deploy](deploy.md)").when(index.id));
/// let receipt = store.commit(commit.clone()).await?;
/// assert_eq!(store.commit(commit).await?, receipt); // Sent twice, applied once.
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Commit {
    pub(crate) id: CommitId,
    pub(crate) actor: Actor,
    pub(crate) message: Option<Arc<str>>,
    pub(crate) time: Option<Timestamp>,
    pub(crate) only_at: Option<Position>,
    pub(crate) changes: Vec<Change>,
    pub(crate) policies: Policies,
    /// Set on a step of an erasure that redacts nothing itself.
    pub(crate) is_for_erasure: bool,
}

impl Commit {
    /// An empty commit with a unique id.
    pub fn by(actor: Actor) -> Self {
        let (message, time, only_at, changes, policies) = Default::default();
        Self { id: CommitId::unique(), actor, message, time, only_at, changes, policies, is_for_erasure: false }
    }

    /// An empty commit that prepares a redaction, so that no policy or quota may stop it.
    pub(crate) fn for_erasure(actor: Actor) -> Self {
        Self { is_for_erasure: true, ..Self::by(actor) }
    }

    /// Adds a change. It sees the effect of those before it.
    pub fn with(mut self, change: Change) -> Self {
        self.changes.push(change);
        self
    }

    /// Adds many changes.
    pub fn with_all(mut self, changes: impl IntoIterator<Item = Change>) -> Self {
        self.changes.extend(changes);
        self
    }

    /// Says why, in at most 4,096 bytes. Empty text is no message.
    pub fn message(mut self, message: impl AsRef<str>) -> Self {
        self.message = Some(message.as_ref()).filter(|text| !text.is_empty()).map(Arc::from);
        self
    }

    /// Sets the id. A commit whose id the store has applied returns the first receipt, whatever
    /// its changes and preconditions.
    pub fn with_id(mut self, id: CommitId) -> Self {
        self.id = id;
        self
    }

    /// Sets the recorded time, for replaying a history from elsewhere.
    pub fn dated(mut self, time: Timestamp) -> Self {
        self.time = Some(time);
        self
    }

    /// Lands only if the store is still at `position`.
    pub fn only_at(mut self, position: Position) -> Self {
        self.only_at = Some(position);
        self
    }

    /// Lands only if `policy` accepts what it is about to do, and otherwise fails with
    /// [`Error::Refused`](crate::Error::Refused). [`Workspace::with_policy`](crate::Workspace::with_policy)
    /// does this to every commit, and says what a policy is shown.
    pub fn checked_by(mut self, policy: impl Fn(&PlannedCommit) -> Result<(), String> + Send + Sync + 'static) -> Self {
        self.policies.0.push(Arc::new(policy));
        self
    }
}

/// Reading a commit, as a wrapper around a store does.
impl Commit {
    /// The id that makes this commit safe to send again.
    pub fn id(&self) -> CommitId {
        self.id
    }

    /// Who makes it.
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Its changes, in order.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The text that [`message`](Self::message) gave it.
    pub fn reason(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// The time that [`dated`](Self::dated) gave it.
    pub fn time(&self) -> Option<Timestamp> {
        self.time
    }

    /// The position that [`only_at`](Self::only_at) gave it.
    pub fn required_position(&self) -> Option<Position> {
        self.only_at
    }

    /// Whether it is part of erasing, forgetting or redacting. A wrapper should never refuse such a commit.
    pub fn is_erasure(&self) -> bool {
        self.is_for_erasure || self.changes.iter().any(|change| matches!(change.action, Action::Redact(..)))
    }
}

impl From<Actor> for Commit {
    fn from(actor: Actor) -> Self {
        Self::by(actor)
    }
}

impl From<Change> for Commit {
    /// The one change, made by [`Actor::Host`].
    fn from(change: Change) -> Self {
        Self::by(Actor::Host).with(change)
    }
}

/// Proof that a commit is durable.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Receipt {
    /// The commit's id.
    pub commit_id: CommitId,
    /// The store's position after it. A commit that changes nothing does not move it, and its id
    /// is not remembered.
    pub position: Position,
    /// The versions that it appended, in order.
    pub versions: Vec<Record>,
    /// The versions that already were what a change asked for. A repeated commit omits them.
    pub unchanged: Vec<Record>,
}

impl Receipt {
    /// The receipt of a commit that was applied earlier, for backends.
    pub fn replay(commit_id: CommitId, position: Position, versions: Vec<Record>) -> Self {
        Self { commit_id, position, versions, unchanged: Vec::new() }
    }

    /// The version that a commit of one change left current.
    pub fn into_version(self) -> crate::Result<Record> {
        let Self { commit_id, versions, unchanged, .. } = self;
        let first = versions.into_iter().chain(unchanged).next();
        first.ok_or_else(|| crate::Error::NotFound(format!("a version from {commit_id}")))
    }
}
