//! Keeps recently used stores open between requests, so that their writes share syncs.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::{
    Server,
    refusal::{Answer, Refusal},
};
use crate::{Error, NamedStore, StoreInfo};

/// Each local store holds a thread and about a dozen files.
const MOST_OPEN: usize = 32;

/// The most recently used come first.
#[derive(Default)]
pub(super) struct Handles(Mutex<VecDeque<NamedStore>>);

impl Handles {
    pub fn keep(&self, store: &NamedStore) {
        let mut open = self.0.lock();
        let known = open.iter().position(|other| other.id() == store.id()).and_then(|at| open.remove(at));
        open.push_front(known.unwrap_or_else(|| store.clone()));
        close(open.remove(MOST_OPEN));
    }

    pub fn release(&self, id: &str) {
        let mut open = self.0.lock();
        close(open.iter().position(|store| store.id() == id).and_then(|at| open.remove(at)));
    }
}

/// Closing a store can wait for the disk.
fn close(store: Option<NamedStore>) {
    if let Some(store) = store {
        tokio::task::spawn_blocking(|| drop(store));
    }
}

impl Server {
    /// Asks the workspace every time, because another process may have deleted the store.
    pub(super) async fn store(&self, id: &str) -> Answer<NamedStore> {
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
            Ok(_) | Err(Error::NotFound(_) | Error::Invalid(_)) => {
                self.handles.release(id);
                Err(Refusal::missing("a store with the id", id))
            }
            Err(error) => Err(error.into()),
        }
    }
}
