//! The core: the [`Store`] trait, the values that cross it, and the rules of a commit.

mod change;
mod commit;
mod content;
mod damage;
mod ext;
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

use async_trait::async_trait;
use bytes::Bytes;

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

/// Implements [`Store`] for a wrapper by passing reads to `$inner`; the wrapper supplies the rest.
macro_rules! forward_reads {
    (impl[$($generics:tt)*] for $wrapper:ty, |$this:ident| $inner:expr, { $($rest:tt)* }) => {
        #[async_trait::async_trait]
        impl<$($generics)*> $crate::Store for $wrapper {
            async fn status(&self) -> $crate::Result<$crate::Status> {
                let $this = self;
                $inner.status().await
            }

            async fn head(
                &self,
                path: &$crate::MemoryPath,
                at: Option<$crate::Position>,
            ) -> $crate::Result<Option<$crate::Record>> {
                let $this = self;
                $inner.head(path, at).await
            }

            async fn list(&self, listing: &$crate::Listing) -> $crate::Result<Vec<$crate::Record>> {
                let $this = self;
                $inner.list(listing).await
            }

            async fn versions(&self, query: &$crate::Query) -> $crate::Result<Vec<$crate::Record>> {
                let $this = self;
                $inner.versions(query).await
            }

            async fn contents(
                &self,
                versions: &[$crate::VersionId],
            ) -> $crate::Result<Vec<Option<bytes::Bytes>>> {
                let $this = self;
                $inner.contents(versions).await
            }

            async fn content_just_found(&self, version: $crate::VersionId) -> $crate::Result<Option<bytes::Bytes>> {
                let $this = self;
                $inner.content_just_found(version).await
            }

            $($rest)*
        }
    };
}
pub(crate) use forward_reads;

forward_reads!(impl[S: Store + ?Sized] for Arc<S>, |this| this.as_ref(), {
    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        (**self).commit(commit).await
    }

    async fn purge(&self) -> Result<()> {
        (**self).purge().await
    }

    async fn check_storage(&self) -> Result<()> {
        (**self).check_storage().await
    }
});
