//! Keeps recently used stores open between requests, so that their writes share syncs.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::{
    Server,
    refusal::{Answer, Refusal},
};
use crate::{Error, NamedStore, Store, StoreInfo};

/// Each local store holds a thread and about a dozen files.
const MOST_OPEN: usize = 32;

/// The most recently used come first.
#[derive(Default)]
pub(super) struct Handles(Mutex<VecDeque<NamedStore>>);

impl Handles {
    fn get(&self, id: &str) -> Option<NamedStore> {
        let mut open = self.0.lock();
        let store = take(&mut open, id)?;
        open.push_front(store.clone());
        Some(store)
    }

    pub fn keep(&self, store: &NamedStore) {
        let mut open = self.0.lock();
        take(&mut open, store.id());
        open.push_front(store.clone());
        close(open.remove(MOST_OPEN));
    }

    pub fn release(&self, id: &str) {
        close(take(&mut self.0.lock(), id));
    }
}

fn take(open: &mut VecDeque<NamedStore>, id: &str) -> Option<NamedStore> {
    open.iter().position(|store| store.id() == id).and_then(|at| open.remove(at))
}

/// Closing a store can wait for the disk.
fn close(store: Option<NamedStore>) {
    if let Some(store) = store {
        tokio::task::spawn_blocking(|| drop(store));
    }
}

impl Server {
    /// A store to read, which another process may have deleted since it was opened.
    pub(super) async fn store(&self, id: &str) -> Answer<NamedStore> {
        match self.handles.get(id) {
            Some(store) if store.status().await.is_ok_and(|status| !status.settings.deleted) => Ok(store),
            _ => self.open(id).await,
        }
    }

    /// A store to commit to. The commit itself notices if it was deleted.
    pub(super) async fn writer(&self, id: &str) -> Answer<NamedStore> {
        match self.handles.get(id) {
            Some(store) => Ok(store),
            None => self.open(id).await,
        }
    }

    /// A store with its details as they are now.
    pub(super) async fn open(&self, id: &str) -> Answer<NamedStore> {
        let store = self.by_id(id, self.workspace.store(id).await, NamedStore::id)?;
        self.handles.keep(&store);
        Ok(store)
    }

    pub(super) async fn info(&self, id: &str) -> Answer<StoreInfo> {
        self.by_id(id, self.workspace.info(id).await, |info| &info.id)
    }

    /// The workspace also finds stores by name, which the hosted API does not.
    fn by_id<T>(&self, id: &str, found: crate::Result<T>, id_of: fn(&T) -> &str) -> Answer<T> {
        match found {
            Ok(found) if id_of(&found) == id => Ok(found),
            Ok(_)
            | Err(Error::NotFound(_) | Error::StoreDeleted | Error::StoreUnfinished(_) | Error::AmbiguousName { .. }) =>
            {
                self.handles.release(id);
                Err(Refusal::missing("a store with the id", id))
            }
            Err(error) => Err(error.into()),
        }
    }
}
