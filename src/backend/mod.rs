//! Where stores live: in RAM, in a directory, or in an object store.
//!
//! To keep them somewhere else, implement [`Store`] and [`Backend`]. [`rules`](crate::rules) decides
//! each commit, and [`CommitQueue`] gathers commits into batches.

mod index;
#[cfg(feature = "local")]
mod local;
mod memory;
mod object;
mod queue;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
/// The release of `object_store` that [`ObjectBackend`] takes.
pub use object_store;

pub(crate) use self::index::Index;
#[cfg(feature = "local")]
pub use self::local::{LocalBackend, LocalStore};
pub use self::{
    memory::{MemoryBackend, MemoryStore},
    object::ObjectBackend,
    queue::{BatchWriter, CommitQueue},
};
use crate::{Result, Store};

/// The name of the store in which a workspace lists its stores.
pub(crate) const CATALOG: &str = "catalog";
/// The name of the store in which a workspace marks the stores that have changed.
pub(crate) const FEED: &str = "feed";

/// Keeps any number of stores under names that a [`Workspace`](crate::Workspace) chooses. The names
/// hold only ASCII letters, digits, `_` and `.`.
#[async_trait]
pub trait Backend: Send + Sync {
    /// Opens the store called `name`. Unless `mode` creates it, a missing store is an
    /// [`Error::NotFound`](crate::Error::NotFound).
    ///
    /// Every handle on a store, in any process, sees the same commits. Callers that race to create it
    /// all get the same store.
    async fn open(&self, name: &str, mode: Open) -> Result<Arc<dyn Store>>;

    /// Removes everything kept for `name`, its [cache folder](Self::cache_dir) included, and succeeds
    /// if there is nothing. A commit through a handle that is still open then fails with
    /// [`Error::StoreDeleted`](crate::Error::StoreDeleted). A new store of that name starts empty.
    async fn destroy(&self, name: &str) -> Result<()>;

    /// A private local folder for the store's disposable files, such as its search index.
    fn cache_dir(&self, _name: &str) -> Option<PathBuf> {
        None
    }

    /// Whether each read goes over a network. Writers then look at the workspace's
    /// [feed](crate::Workspace::changes) less often, and a reading of it waits longer.
    fn is_remote(&self) -> bool {
        false
    }

    /// Where removed text can outlast a purge, such as in a replica or in another machine's cache. Each
    /// entry names a place and says how it gets cleared. The receipt of an erasure repeats them.
    fn copies_elsewhere(&self) -> Vec<String> {
        Vec::new()
    }
}

/// How to open a store or a workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Open {
    /// For reading and writing, making it if it is missing.
    #[default]
    Create,
    /// For reading and writing.
    Existing,
    /// For reading, as with credentials that allow nothing else. Commits and purges fail with
    /// [`Error::ReadOnly`](crate::Error::ReadOnly).
    ReadOnly,
}
