//! One step of a commit.

use std::{fmt, sync::Arc};

use crate::{Content, Evidence, MemoryId, MemoryPath, Precondition, Record, VersionId};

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

/// One step of a [`Commit`](crate::Commit).
#[derive(Clone)]
pub struct Change {
    pub(crate) action: Action,
    pub(crate) precondition: Option<Arc<dyn Precondition>>,
    pub(crate) reason: Option<Arc<str>>,
    pub(crate) evidence: Arc<[Evidence]>,
}

/// What a [`Change`] asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// [`Change::create`] or [`Change::revive`].
    Create,
    /// [`Change::write`].
    Write,
    /// [`Change::update`] or [`Change::rename`].
    Update,
    /// [`Change::delete`].
    Delete,
    /// [`Change::require`] or [`Change::require_text`].
    Require,
    /// [`Change::redact`], or a redaction of part of a version.
    Redact,
    /// [`Change::prune_before`].
    Prune,
    /// A version that a [copy or a fork](crate::replicate) brings from another store.
    Copy,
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

/// Reading a change, as a wrapper around a store does.
impl Change {
    /// What it asks for.
    pub fn kind(&self) -> ChangeKind {
        match self.action {
            Action::Create { .. } => ChangeKind::Create,
            Action::Write { .. } => ChangeKind::Write,
            Action::Update { .. } => ChangeKind::Update,
            Action::Delete(_) => ChangeKind::Delete,
            Action::Require(_) | Action::RequireText(_) => ChangeKind::Require,
            Action::Redact(..) | Action::CopyRedaction(_) => ChangeKind::Redact,
            Action::Prune(_) => ChangeKind::Prune,
            Action::Copy(..) => ChangeKind::Copy,
        }
    }

    /// The memory that it is about, unless it names a [version](Self::version).
    pub fn target(&self) -> Option<Target> {
        match &self.action {
            Action::Create { revives: Some(memory), .. } => Some(Target::Id(*memory)),
            Action::Create { path, .. } | Action::Write { path, .. } => Some(path.into()),
            Action::Update { target, .. } | Action::Delete(target) | Action::Require(target) => Some(target.clone()),
            _ => None,
        }
    }

    /// The version that it requires, redacts, prunes up to or copies.
    pub fn version(&self) -> Option<VersionId> {
        match &self.action {
            Action::RequireText(id) | Action::Redact(id, _) | Action::Prune(id) => Some(*id),
            Action::Copy(record, _) | Action::CopyRedaction(record) => Some(record.id),
            _ => None,
        }
    }

    /// The path that it writes to or moves to or, if it has none, the one by which it names its target.
    pub fn path(&self) -> Option<&MemoryPath> {
        match &self.action {
            Action::Create { path, .. } | Action::Write { path, .. } | Action::Update { path: Some(path), .. } => {
                Some(path)
            }
            Action::Update { target: Target::Path(path), .. }
            | Action::Delete(Target::Path(path))
            | Action::Require(Target::Path(path)) => Some(path),
            Action::Copy(record, _) => record.path.as_ref(),
            _ => None,
        }
    }

    /// The content that it stores.
    pub fn content(&self) -> Option<&Content> {
        match &self.action {
            Action::Create { content, .. } | Action::Write { content, .. } => Some(content),
            Action::Update { content, .. } | Action::Copy(_, content) => content.as_ref(),
            _ => None,
        }
    }

    /// The test that [`when`](Self::when) gave it.
    pub fn precondition(&self) -> Option<&dyn Precondition> {
        self.precondition.as_deref()
    }

    /// The message that [`because`](Self::because) gave it.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// The quotes that [`citing`](Self::citing) gave it.
    pub fn evidence(&self) -> &[Evidence] {
        &self.evidence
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
