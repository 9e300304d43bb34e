//! An index that follows one store.
//!
//! A few changes are laid over the saved index in RAM, and noted in a [journal], which costs no sync. A small store
//! needs no saved index at all. Saving always reads the changes again from the store while it holds the write lock, and
//! the journal is written only while the store still stands where the view does. So a process with a stale view can
//! never write erased text back.

mod document;
mod embed;
mod framing;
mod journal;
mod layout;
mod overlay;
mod pool;
mod purge;
mod save;
mod schema;
mod segment;
mod storage;
mod traits;
mod update;
pub mod vectors;
mod view;
mod writer;

use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::{Arc, atomic::AtomicUsize},
};

use parking_lot::RwLock;
use tokio::sync::{Mutex, OwnedMutexGuard};

use self::{embed::Backlog, journal::Journal, pool::Part, storage::Storage, vectors::Vectors};
pub use self::{
    pool::IndexPool,
    schema::{Column, TEXT, Tag},
    segment::Segment,
    traits::Traits,
    view::View,
};
use super::Scope;
use crate::{Error, Operation, Prefix, Record, Result, Store, freshness::Moment, task::detach, transcript::chunk};

/// A failure of the index or its folder, as opposed to one of the store.
pub fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::SearchIndex { source: cause.into().into() }
}

/// tantivy trusts its files, and panics on some kinds of damage.
pub fn catch_damage<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(failed("it is damaged")))
}

pub struct Index {
    pub scope: Scope,
    pub store: Arc<dyn Store>,
    storage: Storage,
    pool: Arc<IndexPool>,
    state: Arc<Mutex<State>>,
    vectors: RwLock<Vectors>,
    pub backlog: Backlog,
    /// How many passages this process has indexed and saved, or is about to save.
    pub indexed: AtomicUsize,
}

#[derive(Default)]
struct State {
    view: Option<Arc<View>>,
    /// The view's updates. `None` if they are not being written.
    journal: Option<Journal>,
    /// Stands in for a folder that cannot be written.
    fallback: Option<Storage>,
}

impl Index {
    pub fn new(scope: Scope, store: Arc<dyn Store>, folder: Option<PathBuf>, pool: Arc<IndexPool>) -> Arc<Self> {
        let storage = folder.map_or_else(Storage::ram, Storage::Folder);
        let vectors = RwLock::new(Vectors::new(storage.vectors()));
        Arc::new(Self {
            scope,
            store,
            storage,
            pool,
            vectors,
            state: Arc::default(),
            backlog: Backlog::default(),
            indexed: AtomicUsize::new(0),
        })
    }

    /// Whether anyone has built it, or begun to.
    pub async fn exists(&self) -> bool {
        self.storage.exists() || self.state.lock().await.view.is_some()
    }

    /// A view that reflects every commit acknowledged so far.
    pub async fn current(self: &Arc<Self>) -> Result<Arc<View>> {
        self.catch_up(false).await
    }

    /// Like [`current`](Self::current), but even a small store's index is saved.
    pub async fn current_and_stored(self: &Arc<Self>) -> Result<Arc<View>> {
        self.catch_up(true).await
    }

    async fn catch_up(self: &Arc<Self>, needs_saved_index: bool) -> Result<Arc<View>> {
        let mut state = self.state.clone().lock_owned().await;
        let status = self.store.status().await?;
        if status.settings.deleted {
            *state = State::default();
            return Err(Error::StoreDeleted);
        }
        let known = match &state.view {
            Some(view) => view.clone(),
            None => self.load(&mut state).await?,
        };
        if needs_saved_index && !known.rests_on_saved_index && status.position() > 0 {
            return self.save_in_task(state).await;
        }
        if known.cursor == status.cursor {
            return Ok(self.keep(&mut state, known));
        }
        let Some((view, journal)) = self.overlay(known, state.journal.take(), status.position()).await? else {
            return self.save_in_task(state).await;
        };
        let view = self.keep(&mut state, Arc::new(view));
        state.journal = journal;
        self.write_journal(&mut state, &view).await;
        Ok(view)
    }

    /// Saves in a task of its own, so that a caller who gives up throws no work away.
    async fn save_in_task(self: &Arc<Self>, mut state: OwnedMutexGuard<State>) -> Result<Arc<View>> {
        let index = self.clone();
        let saving = tokio::spawn(Moment::of_read().scope(async move {
            let view = index.save_with_fallback(&mut state).await?;
            state.journal = index.keeps_journal(&state).then(Journal::default);
            Ok(index.keep(&mut state, Arc::new(view)))
        }));
        saving.await.map_err(failed)?
    }

    fn keep(self: &Arc<Self>, state: &mut State, view: Arc<View>) -> Arc<View> {
        self.pool.note_use(self, Part::Terms, view.bytes());
        state.view.insert(view).clone()
    }

    /// Frees the view, and an index that is kept in RAM. The next search loads or builds it again.
    async fn unload_terms(&self) {
        let mut state = self.state.lock().await;
        let unloaded = std::mem::take(&mut *state);
        self.storage.free_ram();
        detach(move || drop(unloaded));
    }

    fn root(&self) -> Prefix {
        match self.scope {
            Scope::Notes => Prefix::root(),
            Scope::Transcripts => chunk::root(),
        }
    }

    /// The last change to each memory that may be indexed, in order.
    fn latest(&self, records: &[Record]) -> Vec<Record> {
        let (root, mut seen) = (self.root(), HashSet::new());
        let ours =
            |record: &&Record| !is_removal(record) && record.path.as_ref().is_none_or(|path| root.contains(path));
        let mut latest: Vec<_> =
            records.iter().rev().filter(ours).filter(|record| seen.insert(record.memory_id)).cloned().collect();
        latest.reverse();
        latest
    }
}

impl Drop for Index {
    /// A workspace drops a thousand at once, and freeing them takes a while.
    fn drop(&mut self) {
        let state = std::mem::take(&mut self.state);
        detach(move || drop(state));
    }
}

fn is_removal(record: &Record) -> bool {
    matches!(record.operation, Operation::Redacted | Operation::Pruned)
}
