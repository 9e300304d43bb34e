//! The behaviour that every [`Backend`] must have. [`backend_conformance!`](crate::backend_conformance!)
//! makes a test of each check.

mod opening;
mod sharing;
mod workspace;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use async_trait::async_trait;

use crate::{
    Bytes, Listing, MemoryPath, Position, Query, Record, Result, Status, Store, VersionId,
    backend::{Backend, Open},
};

/// Every check, for the macro to call.
#[doc(hidden)]
pub mod checks {
    pub use super::{opening::*, sharing::*, workspace::*};
}

/// Defines one `#[test]` for each check of a [`Backend`](crate::backend::Backend), with a workspace on
/// top of it, and for each check of [`conformance!`](crate::conformance!).
///
/// Its argument is given an empty folder. It returns a future of two backends on the same empty
/// storage, such as two processes would have. A backend that no other process can reach gives the
/// same one twice. Attributes before the argument go on every test.
///
/// ```
/// # use std::sync::Arc;
/// # use dreamstore::backend::MemoryBackend;
/// dreamstore::backend_conformance!(|_dir| async {
///     let backend = Arc::new(MemoryBackend::default());
///     Ok([backend.clone(), backend])
/// });
/// ```
#[macro_export]
macro_rules! backend_conformance {
    (@each $attributes:tt $open:tt $($check:ident)*) => {
        $($crate::backend_conformance!(@test $attributes $open $check);)*
    };
    (@test [$(#[$attribute:meta])*] $open:tt $check:ident) => {
        #[test]
        $(#[$attribute])*
        fn $check() {
            use $crate::testing::conformance::{backend, block_on};
            block_on(backend::run($open, backend::checks::$check));
        }
    };
    ($(#[$attribute:meta])* |$dir:pat_param| $open:expr) => {
        $crate::conformance!(
            $(#[$attribute])*
            |dir| $crate::testing::conformance::backend::shared_store(|$dir| $open, dir)
        );
        $crate::backend_conformance!(@each [$(#[$attribute])*] (|$dir| $open)
            only_create_makes_a_missing_store
            a_store_outlives_its_handles
            a_read_only_handle_follows_but_never_writes
            similar_names_are_different_stores
            racing_opens_make_one_store
            destroying_removes_all_of_one_store
            a_destroyed_store_takes_no_commit
            every_handle_sees_each_commit
            every_handle_loses_redacted_text
            a_refused_commit_holds_up_no_other
            a_commit_id_outlives_its_versions
            workspaces_share_their_stores
            the_handles_of_a_deleted_store_stop_working
            sessions_share_notes_and_transcripts
            search_follows_other_writers
            a_dream_is_proposed_and_applied
            erasure_reaches_history_transcripts_and_forks
            stores_are_forked_copied_and_pruned
        );
    };
}

/// Two backends on the same storage.
type Backends = [Arc<dyn Backend>; 2];

#[doc(hidden)]
pub async fn run<B, F>(open: impl FnOnce(PathBuf) -> F, check: impl AsyncFnOnce(Backends) -> Result<()>)
where
    B: Backend + 'static,
    F: Future<Output = Result<[Arc<B>; 2]>>,
{
    let dir = tempfile::tempdir().unwrap();
    let backends = open(dir.path().into()).await.unwrap();
    check(backends.map(|backend| backend as _)).await.unwrap();
}

/// One store, whose calls go to the two backends by turns.
#[doc(hidden)]
pub async fn shared_store<B, F>(open: impl FnOnce(PathBuf) -> F, dir: PathBuf) -> Result<impl Store + 'static>
where
    B: Backend + 'static,
    F: Future<Output = Result<[Arc<B>; 2]>>,
{
    let backends = open(dir).await?.map(|backend| backend as _);
    Ok(Alternating { handles: open_both(&backends, "s").await?, calls: AtomicUsize::new(0), _backends: backends })
}

struct Alternating {
    handles: [Arc<dyn Store>; 2],
    calls: AtomicUsize,
    _backends: Backends,
}

impl Alternating {
    /// Changes at every third call, so that no fixed pair of calls always meets the same handle.
    fn next(&self) -> &dyn Store {
        &*self.handles[self.calls.fetch_add(1, Ordering::Relaxed) / 3 % 2]
    }
}

#[async_trait]
impl Store for Alternating {
    async fn status(&self) -> Result<Status> {
        self.next().status().await
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        self.next().head(path, at).await
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        self.next().list(listing).await
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        self.next().versions(query).await
    }

    // Not forwarded as `reads`, since `content_just_found` may only go to the handle that did the finding.
    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        self.next().contents(versions).await
    }

    crate::forward!(commit, purge, check_storage => self.next());
}

/// Makes a store, and gives a handle on it from each backend.
async fn open_both([one, other]: &Backends, name: &str) -> Result<[Arc<dyn Store>; 2]> {
    Ok([one.open(name, Open::Create).await?, other.open(name, Open::Existing).await?])
}
