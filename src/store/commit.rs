//! What a writer asks for, and what it gets back.

use std::{fmt, sync::Arc};

use jiff::Timestamp;

use crate::{Actor, CommitId, Content, Evidence, MemoryId, MemoryPath, Position, Precondition, Record, VersionId};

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
}

impl Commit {
    /// An empty commit with a unique id.
    pub fn by(actor: Actor) -> Self {
        Self { id: CommitId::unique(), actor, message: None, time: None, only_at: None, changes: Vec::new() }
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

    /// The id that makes this commit safe to send again.
    pub fn id(&self) -> CommitId {
        self.id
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

/// A memory, named by where it sits or by its id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Whichever memory is at this path.
    Path(MemoryPath),
    /// This memory, wherever it is.
    Id(MemoryId),
}

impl From<MemoryPath> for Target {
    fn from(path: MemoryPath) -> Self {
        Self::Path(path)
    }
}

impl From<&MemoryPath> for Target {
    fn from(path: &MemoryPath) -> Self {
        Self::Path(path.clone())
    }
}

impl From<MemoryId> for Target {
    fn from(id: MemoryId) -> Self {
        Self::Id(id)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.fmt(f),
            Self::Id(id) => id.fmt(f),
        }
    }
}

/// One step of a [`Commit`].
#[derive(Clone)]
pub struct Change {
    pub(crate) action: Action,
    pub(crate) precondition: Option<Arc<dyn Precondition>>,
    pub(crate) reason: Option<Arc<str>>,
    pub(crate) evidence: Arc<[Evidence]>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Create {
        path: MemoryPath,
        content: Content,
        revives: Option<MemoryId>,
    },
    Write {
        path: MemoryPath,
        content: Content,
    },
    Update {
        target: Target,
        path: Option<MemoryPath>,
        content: Option<Content>,
    },
    Delete(Target),
    Require(Target),
    RequireText(VersionId),
    Redact(VersionId, Redact),
    /// Drops the memory's versions before this one, and this one too if it is a deletion.
    Prune(VersionId),
    /// Appends another store's version as it is, ids and all.
    Copy(Box<Record>, Option<Content>),
    /// Replaces a copied version's record with what the other store's redactions left of it. The
    /// copy of a marker follows.
    CopyRedaction(Box<Record>),
}

/// How much of a version a redaction removes. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Redact {
    /// The message and evidence. A current version allows only this.
    Annotations,
    /// The content, with its hash and size.
    Content,
    /// The path.
    Everything,
}

impl Change {
    /// Makes a memory, and never overwrites one.
    pub fn create(path: MemoryPath, content: impl Into<Content>) -> Self {
        Action::Create { path, content: content.into(), revives: None }.into()
    }

    /// Makes a memory or replaces its content.
    pub fn write(path: MemoryPath, content: impl Into<Content>) -> Self {
        Action::Write { path, content: content.into() }.into()
    }

    /// Gives an existing memory a new path, new content, or both.
    pub fn update(target: impl Into<Target>, path: Option<MemoryPath>, content: Option<Content>) -> Self {
        Action::Update { target: target.into(), path, content }.into()
    }

    /// Moves a memory, which keeps its id and history. A precondition tests the moved memory.
    pub fn rename(target: impl Into<Target>, to: MemoryPath) -> Self {
        Self::update(target, Some(to), None)
    }

    /// Deletes a memory. Its versions remain.
    pub fn delete(target: impl Into<Target>) -> Self {
        Action::Delete(target.into()).into()
    }

    /// Brings a deleted memory back under its old id.
    pub fn revive(memory: MemoryId, path: MemoryPath, content: impl Into<Content>) -> Self {
        Action::Create { path, content: content.into(), revives: Some(memory) }.into()
    }

    /// Changes nothing, but fails the commit unless `precondition` holds.
    pub fn require(target: impl Into<Target>, precondition: impl Precondition + 'static) -> Self {
        Self::from(Action::Require(target.into())).when(precondition)
    }

    /// Changes nothing, but fails the commit with [`Error::Redacted`](crate::Error::Redacted) if
    /// `version` has lost its text. Work that copies old text uses it, so as not to undo an erasure.
    pub fn require_text(version: VersionId) -> Self {
        Action::RequireText(version).into()
    }

    /// Removes a past version's content, hash, size, path, message and evidence. Its bytes leave
    /// storage at the next [`purge`](crate::Store::purge); [`redact`](crate::StoreExt::redact)
    /// does both.
    pub fn redact(version: VersionId) -> Self {
        Action::Redact(version, Redact::Everything).into()
    }

    /// Drops the history before `version`, and a deletion with it. No current version can be lost.
    pub fn prune_before(version: VersionId) -> Self {
        Action::Prune(version).into()
    }

    /// Makes the change conditional.
    pub fn when(mut self, precondition: impl Precondition + 'static) -> Self {
        self.precondition = Some(Arc::new(precondition));
        self
    }

    /// Gives this change its own message in place of the commit's.
    pub fn because(mut self, reason: impl AsRef<str>) -> Self {
        self.reason = Some(reason.as_ref()).filter(|text| !text.is_empty()).map(Arc::from);
        self
    }

    /// Records the quotes that the change rests on.
    pub fn citing(mut self, evidence: impl Into<Arc<[Evidence]>>) -> Self {
        self.evidence = evidence.into();
        self
    }
}

impl From<Action> for Change {
    fn from(action: Action) -> Self {
        Self { action, precondition: None, reason: None, evidence: Arc::default() }
    }
}

impl fmt::Debug for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.action.fmt(f)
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
