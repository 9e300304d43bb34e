//! An index that follows one store.
//!
//! A few changes are laid over the saved index in RAM, which costs no sync and no lock. Saving
//! always reads them again from the store while it holds the turn, so a process with a stale view
//! can never write erased text back.

mod document;
mod embed;
mod home;
mod layout;
mod purge;
mod save;
mod schema;
mod segment;
mod traits;
mod view;
mod writer;

use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::{Arc, atomic::AtomicUsize},
};

use parking_lot::RwLock;
use tokio::sync::Mutex;

use self::{
    embed::Backlog,
    home::{Home, Turn},
};
pub use self::{
    schema::{Column, TEXT, Tag},
    segment::Segment,
    traits::Traits,
    view::View,
};
use super::{Scope, vectors::Vectors};
use crate::{Error, Operation, Position, Prefix, Record, Result, Store, StoreExt, task::blocking, transcript::chunk};

const NAME: &str = "the search index";

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::storage(NAME, error)
}

/// tantivy trusts its files, and panics on some kinds of damage.
pub fn guard<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(Error::storage(NAME, "it is damaged")))
}

pub struct Index {
    pub scope: Scope,
    pub store: Arc<dyn Store>,
    home: Home,
    state: Arc<Mutex<State>>,
    pub vectors: RwLock<Vectors>,
    pub backlog: Backlog,
    /// How many passages this process has indexed and saved, or is about to save.
    pub indexed: AtomicUsize,
}

#[derive(Default)]
struct State {
    view: Option<Arc<View>>,
    /// Stands in for a folder that cannot be written.
    refuge: Option<Home>,
}

impl Index {
    pub fn new(scope: Scope, store: Arc<dyn Store>, folder: Option<PathBuf>) -> Arc<Self> {
        let home = folder.map_or_else(Home::ram, Home::Folder);
        let vectors = RwLock::new(Vectors::new(home.vectors()));
        Arc::new(Self {
            scope,
            store,
            home,
            vectors,
            state: Arc::default(),
            backlog: Backlog::default(),
            indexed: AtomicUsize::new(0),
        })
    }

    /// Whether anyone has built it, or begun to.
    pub async fn exists(&self) -> bool {
        self.home.exists() || self.state.lock().await.view.is_some()
    }

    /// A view that reflects every commit acknowledged so far.
    pub async fn current(self: &Arc<Self>) -> Result<Arc<View>> {
        let mut state = self.state.clone().lock_owned().await;
        let status = self.store.status().await?;
        if status.settings.deleted {
            *state = State::default();
            return Err(Error::StoreDeleted);
        }
        if state.view.is_none() && state.refuge.is_none() {
            let (home, scope) = (self.home.clone(), self.scope);
            let saved = blocking(move || Ok(home.read())).await?.filter(|saved| saved.stamp.listed.is_none());
            state.view = saved.map(|saved| Arc::new(View::new(scope, saved.stamp.cursor, saved.segments)));
        }
        let overlaid = match state.view.clone() {
            Some(view) if view.cursor == status.cursor => return Ok(view),
            Some(view) => self.overlay(view, status.position()).await?,
            None if status.position() == 0 => Some(View::new(self.scope, status.cursor, Vec::new())),
            None => None,
        };
        if let Some(view) = overlaid {
            return Ok(state.view.insert(Arc::new(view)).clone());
        }
        // In a task of its own, so that a caller who gives up throws no work away.
        let index = self.clone();
        let saving = tokio::spawn(async move {
            let view = index.save_somewhere(&mut state).await?;
            Ok(state.view.insert(Arc::new(view)).clone())
        });
        saving.await.map_err(failed)?
    }

    /// `view` with the changes up to `target` laid over it, unless they have to be saved.
    async fn overlay(&self, view: Arc<View>, target: Position) -> Result<Option<View>> {
        let changes = match self.store.changes(view.cursor).await {
            Err(Error::PositionLost { .. }) => return Ok(None),
            changes => changes?,
        };
        let latest = self.latest(&changes.records);
        if changes.cursor.position < target || changes.records.iter().any(is_removal) || !view.has_room_for(&latest) {
            return Ok(None);
        }
        let loaded = self.store.load_sound(latest.clone()).await?;
        if loaded.memories.len() + loaded.damaged.len() < latest.iter().filter(|record| record.is_live()).count() {
            // Redacted since the feed was read, so a newer version has to be fetched.
            return Ok(None);
        }
        blocking(move || view.with(&latest, &loaded, changes.cursor).map(Some)).await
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

fn is_removal(record: &Record) -> bool {
    matches!(record.operation, Operation::Redacted | Operation::Pruned)
}

async fn take_turn(home: &Home) -> Result<Turn> {
    let home = home.clone();
    blocking(move || home.take_turn()).await
}

async fn clear(home: &Home) -> Result<()> {
    let turn = take_turn(home).await?;
    blocking(move || turn.clear()).await
}
