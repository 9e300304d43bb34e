//! What a store keeps about each change: who, when, what and why.

use std::{fmt, str::FromStr, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::text_form;
use crate::{CommitId, Error, MemoryId, MemoryPath, Position, Result, Sha256, Space, VersionId};

/// Everything about one version but its content. Only redaction ever alters it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// This version.
    pub id: VersionId,
    /// The memory that it is a version of.
    pub memory_id: MemoryId,
    /// The commit that made it.
    pub commit_id: CommitId,
    /// The memory's version before this one; for a marker, the version that it is about.
    pub previous: Option<VersionId>,
    /// The tree that it is in, known even when the path was redacted.
    pub space: Space,
    /// What happened.
    pub operation: Operation,
    /// The path at the time, unless redacted. A deletion keeps the path that it freed.
    pub path: Option<MemoryPath>,
    /// The content's hash, unless deleted or redacted.
    pub content_sha256: Option<Sha256>,
    /// The content's length, unless deleted or redacted.
    pub content_size_bytes: Option<u32>,
    /// Who made the change.
    pub created_by: Actor,
    /// When, to the microsecond. Order versions by id, never by this clock.
    pub created_at: Timestamp,
    /// Why, in the writer's words.
    pub message: Option<Arc<str>>,
    /// The quotes that the change rests on.
    pub evidence: Arc<[Evidence]>,
    /// When the content was redacted.
    pub redacted_at: Option<Timestamp>,
    /// Who redacted it.
    pub redacted_by: Option<Actor>,
}

impl Record {
    /// The position of the commit that made this version.
    pub fn position(&self) -> Position {
        self.id.position()
    }

    /// Whether the memory existed after this change.
    pub fn is_live(&self) -> bool {
        matches!(self.operation, Operation::Created | Operation::Modified)
    }

    /// The path that this version occupied while it was current.
    pub fn live_path(&self) -> Option<&MemoryPath> {
        self.path.as_ref().filter(|_| self.is_live())
    }
}

/// What a version did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Made a memory, or brought a deleted one back.
    Created,
    /// Changed its content, its path or both.
    Modified,
    /// Deleted it.
    Deleted,
    /// A marker in [`Space::System`]: some of the version in [`Record::previous`] was removed.
    Redacted,
    /// A marker in [`Space::System`]: history up to the version in [`Record::previous`] was dropped.
    Pruned,
}

impl Operation {
    /// In the order of their stored numbers.
    pub(crate) const ALL: [Self; 5] = [Self::Created, Self::Modified, Self::Deleted, Self::Redacted, Self::Pruned];
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Created => "created",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
            Self::Redacted => "redacted",
            Self::Pruned => "pruned",
        })
    }
}

impl FromStr for Operation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|operation| operation.to_string() == text).ok_or_else(|| {
            Error::Invalid(format!("`{text:.80}` is not an operation: use created, modified or deleted"))
        })
    }
}

/// Who made a change, written as `host` or as a kind and an id, such as `session:s1`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Actor {
    /// The program that embeds the library, acting for itself.
    #[default]
    Host,
    /// An agent's session.
    Session(Arc<str>),
    /// A person.
    User(Arc<str>),
    /// The holder of an API key, by the key's id.
    ApiKey(Arc<str>),
    /// A service account.
    ServiceAccount(Arc<str>),
    /// An applied dream.
    Dream(Arc<str>),
}

impl Actor {
    /// The session with this id.
    pub fn session(id: &str) -> Self {
        Self::Session(id.into())
    }

    /// Whether `id` has the form of a dream's.
    pub(crate) fn is_dream_id(id: &str) -> bool {
        id.starts_with("drm_")
    }

    /// The person with this id.
    pub fn user(id: &str) -> Self {
        Self::User(id.into())
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Session(id) => write!(f, "session:{id}"),
            Self::User(id) => write!(f, "user:{id}"),
            Self::ApiKey(id) => write!(f, "api_key:{id}"),
            Self::ServiceAccount(id) => write!(f, "service_account:{id}"),
            Self::Dream(id) => write!(f, "dream:{id}"),
        }
    }
}

impl FromStr for Actor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            None if text == "host" => Ok(Self::Host),
            Some(("session", id)) => Ok(Self::Session(id.into())),
            Some(("user", id)) => Ok(Self::User(id.into())),
            Some(("api_key", id)) => Ok(Self::ApiKey(id.into())),
            Some(("service_account", id)) => Ok(Self::ServiceAccount(id.into())),
            Some(("dream", id)) => Ok(Self::Dream(id.into())),
            _ => Err(Error::Invalid(format!(
                "`{text:.80}` is not an actor: use host, or session, user, api_key, service_account or dream with `:ID`"
            ))),
        }
    }
}
text_form!(Actor);

/// Ties one line of a memory to the words that support it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// The supported line, without surrounding white space.
    pub line: String,
    /// The supporting words, verbatim.
    pub quote: String,
    /// Where they are.
    pub source: Source,
    /// When they were said, if that is known.
    pub said_at: Option<Timestamp>,
    /// Whether the words trace back only to a tool's output, which anyone may have written.
    pub tool_output: bool,
}

/// Where a quote is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Source {
    /// In a transcript.
    Event {
        /// The transcript's id.
        session: String,
        /// The event's id.
        event: String,
    },
    /// In a note, or in a wiki's source document.
    Memory {
        /// Its path at the time.
        path: String,
        /// The version quoted.
        version: VersionId,
    },
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event { session, event } => write!(f, "session {session}, event {event}"),
            Self::Memory { path, .. } => f.write_str(path),
        }
    }
}
