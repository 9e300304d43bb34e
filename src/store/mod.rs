//! The core: the [`Store`] trait, the values that cross it, and the rules of a commit.

mod change;
mod commit;
mod content;
mod damage;
mod ext;
mod forward;
mod id;
mod path;
mod policy;
mod precondition;
mod query;
mod record;
pub mod rules;
mod status;
mod usage;
mod verify;
mod version;
mod view;
mod walk;

use std::sync::Arc;

/// The attribute that goes on each `impl` of this crate's async traits.
pub use async_trait::async_trait;
/// The type in which a [`Store`] gives content.
pub use bytes::Bytes;

#[allow(unused_imports, reason = "some are used only with optional features")]
pub(crate) use self::{
    change::{Action, Redact},
    id::{MOST_CHANGES, random, text_form, unique_id},
    query::PAGE,
    status::MOST_CONTENT_BYTES,
    usage::TRANSCRIPTS,
    verify::Faults,
    walk::{batches, has_marker_since},
};
pub use self::{
    change::{Change, ChangeKind, Target},
    commit::{Commit, Receipt},
    content::{Content, Sha256},
    damage::{Damage, Loaded},
    ext::StoreExt,
    id::{CommitId, MemoryId, Position, VersionId},
    path::{IntoPath, MemoryPath, Prefix, Space},
    policy::{PlannedChange, PlannedCommit},
    precondition::{Absent, All, Any, Precondition},
    query::{Changes, Item, Listing, Page, Query},
    record::{Actor, Evidence, Operation, Record, Source},
    status::{Cursor, Settings, Status},
    usage::{Measure, Quota, StoreUsage, Tally},
    verify::Verification,
    version::{Memory, Version},
    view::{ReadOnly, Snapshot},
};
use crate::Result;

/// A versioned tree of text files: the primitives that a backend supplies.
///
/// Callers mostly use the conveniences in [`StoreExt`]. Implementers run each commit through
/// [`rules`], and prove the rest with the conformance suite of the `testing` feature.
///
/// Every read sees every commit that was acknowledged before it began, and none in part.
#[async_trait]
pub trait Store: Send + Sync {
    /// The store's position, horizon and settings.
    async fn status(&self) -> Result<Status>;

    /// The version at `path`, now or `at` a position that [is readable](Status::check_readable).
    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>>;

    /// The versions of the memories that `listing` selects, at any depth, in path order.
    async fn list(&self, listing: &Listing) -> Result<Vec<Record>>;

    /// The versions that `query` selects. Reads no content.
    async fn versions(&self, query: &Query) -> Result<Vec<Record>>;

    /// The content of each of `versions`, which came from this store; `None` where there is none,
    /// or none any longer.
    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>>;

    /// The content of a version that the same read has only just looked up. A backend that asks a
    /// server for news before each read overrides this, to spare asking twice.
    async fn content_just_found(&self, version: VersionId) -> Result<Option<Bytes>> {
        Ok(self.contents(&[version]).await?.pop().flatten())
    }

    /// The note at `path` with its text, whose hash has been checked. A backend that can do better than
    /// [`head`](Self::head) followed by [`contents`](Self::contents), as with a cache, overrides this.
    async fn current(&self, path: &MemoryPath) -> Result<Option<Memory>> {
        ext::current(self, &Target::Path(path.clone())).await
    }

    /// Applies all of `commit` or none of it, and returns once that is durable.
    ///
    /// If the future is dropped the commit may still land. Sending it again is always safe.
    async fn commit(&self, commit: Commit) -> Result<Receipt>;

    /// Removes from storage every byte that earlier commits redacted or pruned. Repeatable.
    async fn purge(&self) -> Result<()>;

    /// Checks the backend's own structures as part of [`verify`](StoreExt::verify), failing with
    /// [`Error::Damaged`](crate::Error::Damaged).
    async fn check_storage(&self) -> Result<()> {
        Ok(())
    }
}

impl<S: Store + ?Sized> Store for Arc<S> {
    crate::forward!(reads, commit, purge, check_storage => self.as_ref());
}
