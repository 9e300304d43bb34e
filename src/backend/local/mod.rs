//! Stores in a local directory, each a SQLite database that many processes can share.
//!
//! A handle owns no thread and no descriptor. All the stores of a process draw on the same bounded
//! pools of [`threads`] and [`connections`].

mod batch;
mod cache;
mod connections;
mod database;
mod directory;
mod read;
mod rows;
mod stamp;
mod tail;
mod threads;
mod write;
mod writer;

use std::{
    borrow::Borrow,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;

use self::{
    cache::CachedDatabase,
    connections::{Lease, Root},
    database::Database,
    directory::Directory,
    threads::{READERS, WRITERS},
    write::Unpurged,
    writer::Queue,
};
use super::{Backend, Open};
use crate::{
    Commit, Error, Listing, Memory, MemoryPath, Position, Query, Receipt, Record, Result, Status, Store, VersionId,
    private, rules::State,
};

/// An indexed read of up to this many rows is quicker than a hop to another thread.
const QUICK_ROWS: usize = 128;
const QUICK_BYTES: usize = 512 << 10;

/// A [`Store`] in one directory. Any number of processes on one machine can use it at once.
///
/// It is a light reference: the stores of a process share a bounded number of threads and open files.
/// Dropping it waits for no lock and no queued commit. The databases of a [`LocalBackend`] are closed
/// when the backend and the last of its stores have been dropped.
pub struct LocalStore {
    queue: Arc<Queue>,
    root: Arc<Root>,
    mode: Open,
}

impl LocalStore {
    /// Opens the store in `dir`, and finishes any purge that a crash interrupted.
    pub async fn open(dir: impl AsRef<Path>, mode: Open) -> Result<Self> {
        let dir = std::path::absolute(&dir).map_err(|e| Error::io(&dir, e))?;
        Self::open_in(Arc::new(Root(dir.clone())), dir, mode).await
    }

    async fn open_in(root: Arc<Root>, dir: PathBuf, mode: Open) -> Result<Self> {
        let file = Database::file_in(&dir);
        match std::fs::metadata(&file) {
            Ok(_) => {}
            Err(_) if mode == Open::Create => {
                let dir = dir.clone();
                WRITERS.run(move || Database::create_if_missing(&dir)).await?;
            }
            Err(error) => return Err(Error::io(&file, error)),
        }
        let store = Self { queue: Queue::of(Directory::at(&dir)?), root, mode };
        let unpurged = store.short_read(&(), |database, ()| database.unpurged()).await?;
        if unpurged != Unpurged::Nothing && mode != Open::ReadOnly {
            store.purge().await?;
        }
        Ok(store)
    }

    /// Reads on the caller's thread if a connection is idle, yielding now and then as Tokio's own resources do.
    async fn short_read<A, T>(&self, argument: &A, read: fn(&CachedDatabase, &A) -> Result<T>) -> Result<T>
    where
        A: ToOwned<Owned: Send> + ?Sized + 'static,
        T: Send + 'static,
    {
        tokio::task::coop::consume_budget().await;
        if let Some(connection) = Lease::idle(&self.queue.directory)? {
            return read(&connection.database, argument);
        }
        self.long_read(argument, read).await
    }

    async fn long_read<A, T>(&self, argument: &A, read: fn(&CachedDatabase, &A) -> Result<T>) -> Result<T>
    where
        A: ToOwned<Owned: Send> + ?Sized + 'static,
        T: Send + 'static,
    {
        let (directory, root, argument) = (self.queue.directory.clone(), self.root.clone(), argument.to_owned());
        READERS
            .run(move || {
                let outcome = Lease::take(&directory).and_then(|lease| read(&lease.database, argument.borrow()));
                // If every handle went meanwhile, this closes the connection.
                drop(root);
                outcome
            })
            .await
    }

    fn check_writable(&self) -> Result<()> {
        if self.mode == Open::ReadOnly {
            Err(Error::ReadOnly(self.queue.directory.path.display().to_string()))
        } else {
            Ok(())
        }
    }
}

#[async_trait]
impl Store for LocalStore {
    async fn status(&self) -> Result<Status> {
        self.short_read(&(), |database, ()| database.status()).await
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        match at {
            None => self.short_read(path, |database, path| database.head(path)).await,
            Some(at) => self.short_read(&(path.clone(), at), |database, (path, at)| database.head_at(path, *at)).await,
        }
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        if listing.limit <= QUICK_ROWS && listing.at.is_none() {
            return self.short_read(listing, |database, listing| database.list(listing)).await;
        }
        self.long_read(listing, |database, listing| database.list(listing)).await
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let indexed = query.memory.is_some() || query.path.is_some() || query.space.is_none() && query.actor.is_none();
        if query.id.is_some() || indexed && query.limit <= QUICK_ROWS {
            return self.short_read(query, |database, query| database.versions(query)).await;
        }
        self.long_read(query, |database, query| database.versions(query)).await
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        if versions.len() <= QUICK_ROWS {
            let contents = self.short_read(versions, |database, ids| database.contents(ids, QUICK_BYTES)).await?;
            if contents.len() == versions.len() {
                return Ok(contents);
            }
        }
        self.long_read(versions, |database, ids| database.contents(ids, usize::MAX)).await
    }

    async fn content_just_found(&self, version: VersionId) -> Result<Option<Bytes>> {
        self.short_read(&version, |database, version| database.content(*version)).await
    }

    async fn current(&self, path: &MemoryPath) -> Result<Option<Memory>> {
        self.short_read(path, CachedDatabase::read).await
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.check_writable()?;
        writer::commit(&self.queue, self.root.clone(), commit).await
    }

    async fn purge(&self) -> Result<()> {
        self.check_writable()?;
        writer::purge(&self.queue, self.root.clone()).await
    }

    async fn check_storage(&self) -> Result<()> {
        self.long_read(&(), |database, ()| database.check_integrity()).await
    }
}

/// Keeps a [`LocalStore`] in each subfolder of one directory.
pub struct LocalBackend {
    root: Arc<Root>,
}

impl LocalBackend {
    /// Uses `root`, which is made when the first store is.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: Arc::new(Root(root.into())) }
    }
}

#[async_trait]
impl Backend for LocalBackend {
    async fn open(&self, name: &str, mode: Open) -> Result<Arc<dyn Store>> {
        let dir = std::path::absolute(self.root.0.join(name)).map_err(|e| Error::io(&self.root.0, e))?;
        Ok(Arc::new(LocalStore::open_in(self.root.clone(), dir, mode).await?))
    }

    async fn destroy(&self, name: &str) -> Result<()> {
        let (root, dir) = (self.root.0.clone(), self.root.0.join(name));
        WRITERS
            .run(move || {
                drop(connections::take_idle(&dir));
                // First, so that nobody opens it again, and whoever trips over the rest can tell why.
                let _ = std::fs::remove_file(Database::file_in(&dir));
                private::remove_dir(&dir).and_then(|()| private::sync_dir(&root))
            })
            .await
    }

    fn cache_dir(&self, name: &str) -> Option<PathBuf> {
        Some(self.root.0.join(name).join("cache"))
    }
}
