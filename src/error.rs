//! The crate's one error type.

use std::{io, path::Path, sync::Arc, time::Duration};

use crate::{CommitId, Measure, MemoryId, MemoryPath, Position, Record, VersionId};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Arc<dyn std::error::Error + Send + Sync>;

/// Why an operation did not happen. Every variant but [`Error::OutcomeUnknown`] means that the
/// failed commit changed nothing.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields hold")]
pub enum Error {
    /// A path breaks the rules of [`MemoryPath`].
    #[error("invalid path {path:?}: {reason}")]
    InvalidPath { path: String, reason: &'static str },

    /// An argument is malformed; the message says how to fix it.
    #[error("{0}")]
    Invalid(String),

    /// An input is past a limit.
    #[error("{what} is too large: {size}, and the limit is {limit}; shorten or split it")]
    TooLarge { what: String, size: u64, limit: u64 },

    /// Content is not text.
    #[error("the content is not UTF-8 (at byte {offset}); save it as UTF-8 text")]
    NotUtf8 { offset: usize },

    /// No such store, memory, version, transcript or dream.
    #[error("{0} does not exist")]
    NotFound(String),

    /// The store was deleted while this handle was open. Drop the handle.
    #[error("the store was deleted")]
    StoreDeleted,

    /// The store is a fork or a copy that is still being made, or whose process was killed.
    #[error("store {0} is unfinished; wait for its fork or copy or, if that was killed, repeat it or delete the store")]
    StoreUnfinished(String),

    /// A name does not say which store is meant.
    #[error("several stores are named {name:?}; give one of the ids {}", ids.join(", "))]
    AmbiguousName { name: String, ids: Vec<String> },

    /// Someone else wrote first. Sending the same change again fails again.
    #[error("precondition failed: {path} {}; read it again and reapply your change", describe(current.as_deref()))]
    PreconditionFailed { path: String, current: Option<Box<Record>> },

    /// A memory sits at the path, above it or below it.
    #[error("{path} is taken by the memory at {taken_by}; choose another path or move that memory")]
    PathTaken { path: MemoryPath, taken_by: MemoryPath, memory: MemoryId },

    /// Two pieces of work cannot both stand, such as edits that do not merge.
    #[error("conflict: {0}")]
    Conflict(String),

    /// A copy cannot be brought up to date, because it has commits that its source does not have.
    #[error(
        "the store in the destination has changes that the source lacks, so nothing was copied, not even erasures; \
         copy to a workspace that does not have this store"
    )]
    Diverged,

    /// The host's [policy](crate::Workspace::with_policy) refused the commit. Sending it again fails again.
    #[error("the change was refused, and nothing was saved: {reason}")]
    Refused { reason: String },

    /// The commit would take the store past its [`Quota`](crate::Quota).
    #[error(
        "the change was refused: it needs {needed} {}, and the store's quota is {limit}; {}",
        measure.unit(), measure.remedy()
    )]
    QuotaExceeded { measure: Measure, needed: u64, limit: u64 },

    /// The store is archived.
    #[error("the store is archived: it can be read, deleted from and redacted; fork it to write")]
    Archived,

    /// The handle, mount or view allows no writes.
    #[error("{0} is read-only")]
    ReadOnly(String),

    /// The version's content was removed.
    #[error("version {0} was redacted; its content is gone")]
    Redacted(VersionId),

    /// Only past versions can be redacted.
    #[error("version {0} is current; overwrite or delete the memory first, or erase the text")]
    CurrentVersion(VersionId),

    /// The history at a position is gone: it was pruned, or the store was restored from a backup.
    #[error("position {position} is not in this store's history ({reason}); start again from the current position")]
    PositionLost { position: Position, reason: &'static str },

    /// A write from an agent, a folder, a dream or an HTTP client would have added a credential.
    #[error("{path} was not saved: line {line} looks like a secret ({kind}); say where it is kept, not its value")]
    Secret { path: String, line: usize, kind: String },

    /// The commit may or may not have landed.
    #[error("the outcome of commit {commit} is unknown ({source}); send it again with the same id")]
    OutcomeUnknown { commit: CommitId, source: Cause },

    /// The disk is full.
    #[error("no space left for {what}; free some disk space and try again")]
    StorageFull { what: String },

    /// The file system or the bucket refused access.
    #[error("access to {what} was denied ({source}); check the permissions or credentials")]
    Denied { what: String, source: Cause },

    /// Stored bytes are not what was written.
    #[error("{what} is damaged ({cause}); restore it from a backup or, if it is a note or a transcript, forget it")]
    Damaged { what: String, cause: String },

    /// A later release wrote this store.
    #[error("{what} has format {found}, newer than the {supported} that this release reads; upgrade dreamstore")]
    NewerFormat { what: String, found: u32, supported: u32 },

    /// The file system or object store failed.
    #[error("{what}: {source}")]
    Storage { what: String, source: Cause },

    /// The search index could not be read or written. It holds nothing that the store does not.
    #[error("the search index failed ({source}); check its folder, which is safe to delete")]
    SearchIndex { source: Cause },

    /// A model call failed for good, after any retries.
    #[error("the model call failed: {0}")]
    Model(String),

    /// The model's provider takes no more requests for now, even after retries. Try again later.
    #[error("the model's rate limit was reached: {message}")]
    RateLimited { message: String, retry_after: Option<Duration> },

    /// The model's provider did not accept the key or the login. Every call fails until that is mended.
    #[error("the model call was not authorised: {0}")]
    ModelDenied(String),

    /// A dream reached one of its limits. What it had finished is saved.
    #[error("the dream reached its limit of {0}; resume it to continue")]
    Capped(String),

    /// A request did not fit the model's context window.
    #[error("the request does not fit the model's context window ({0}); set a smaller window")]
    ContextWindow(String),
}

impl Error {
    /// A backend's failure while it worked on `what`.
    pub fn storage(what: impl ToString, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Storage { what: what.to_string(), source: source.into().into() }
    }

    /// Stored bytes of `what` that cannot be decoded or trusted.
    pub fn damaged(what: impl ToString, cause: impl ToString) -> Self {
        Self::Damaged { what: what.to_string(), cause: cause.to_string() }
    }

    /// A failure that leaves it open whether `commit` landed, such as a reply that was lost.
    pub fn outcome_unknown(commit: CommitId, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::OutcomeUnknown { commit, source: source.into().into() }
    }

    /// A file system failure at `path`, as the variant that names its remedy.
    pub fn io(path: impl AsRef<Path>, error: io::Error) -> Self {
        use io::ErrorKind::*;
        let what = path.as_ref().display().to_string();
        match error.kind() {
            NotFound => Self::NotFound(what),
            StorageFull | QuotaExceeded | FileTooLarge => Self::StorageFull { what },
            PermissionDenied | ReadOnlyFilesystem => Self::Denied { what, source: Arc::new(error) },
            _ => Self::storage(what, error),
        }
    }

    /// Whether another writer's work stood in the way, so that reading again may help.
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::PreconditionFailed { .. } | Self::PathTaken { .. } | Self::Conflict(_))
    }

    /// Whether a policy or a quota refused the commit.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused { .. } | Self::QuotaExceeded { .. })
    }

    /// Whether a model call failed, for any of the reasons that have a variant.
    pub fn is_from_model(&self) -> bool {
        matches!(self, Self::Model(_) | Self::RateLimited { .. } | Self::ModelDenied(_) | Self::ContextWindow(_))
    }

    /// The variant's name in snake case, such as `not_found`. Unlike the message, it never quotes a
    /// path or a text, so it is safe to log.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::InvalidPath { .. } => "invalid_path",
            Self::Invalid(_) => "invalid",
            Self::TooLarge { .. } => "too_large",
            Self::NotUtf8 { .. } => "not_utf8",
            Self::NotFound(_) => "not_found",
            Self::StoreDeleted => "store_deleted",
            Self::StoreUnfinished(_) => "store_unfinished",
            Self::AmbiguousName { .. } => "ambiguous_name",
            Self::PreconditionFailed { .. } => "precondition_failed",
            Self::PathTaken { .. } => "path_taken",
            Self::Conflict(_) => "conflict",
            Self::Diverged => "diverged",
            Self::Refused { .. } => "refused",
            Self::QuotaExceeded { .. } => "quota_exceeded",
            Self::Archived => "archived",
            Self::ReadOnly(_) => "read_only",
            Self::Redacted(_) => "redacted",
            Self::CurrentVersion(_) => "current_version",
            Self::PositionLost { .. } => "position_lost",
            Self::Secret { .. } => "secret",
            Self::OutcomeUnknown { .. } => "outcome_unknown",
            Self::StorageFull { .. } => "storage_full",
            Self::Denied { .. } => "denied",
            Self::Damaged { .. } => "damaged",
            Self::NewerFormat { .. } => "newer_format",
            Self::Storage { .. } => "storage",
            Self::SearchIndex { .. } => "search_index",
            Self::Model(_) => "model",
            Self::RateLimited { .. } => "rate_limited",
            Self::ModelDenied(_) => "model_denied",
            Self::Capped(_) => "capped",
            Self::ContextWindow(_) => "context_window",
        }
    }

    /// Refuses a `size` above `limit`.
    pub(crate) fn check_size(what: impl std::fmt::Display, size: usize, limit: usize) -> Result<()> {
        if size <= limit {
            return Ok(());
        }
        Err(Self::TooLarge { what: what.to_string(), size: size as u64, limit: limit as u64 })
    }
}

/// `None` in place of [`Error::NotFound`].
pub(crate) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// `None` in place of the failure to read a version that was redacted or pruned.
pub(crate) fn if_kept<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Redacted(_)) => Ok(None),
        other => if_found(other),
    }
}

/// Why an HTTP request failed, without its URL, which can hold a password.
#[cfg(any(feature = "anthropic", feature = "openai", feature = "embeddings"))]
pub(crate) fn describe_request(error: reqwest::Error) -> String {
    use std::error::Error as _;
    let error = error.without_url();
    match std::iter::successors(error.source(), |&cause| cause.source()).last() {
        _ if error.is_timeout() => "it timed out".into(),
        Some(cause) => format!("{error}: {cause}"),
        None => error.to_string(),
    }
}

fn describe(current: Option<&Record>) -> String {
    match current.map(|record| (record.id, record.content_sha256)) {
        Some((id, Some(sha256))) => format!("is now at version {id} with SHA-256 {sha256}"),
        Some((id, None)) => format!("is now at version {id}"),
        None => "does not exist".into(),
    }
}
