//! Stores in a local directory, each a SQLite database that many processes can share.

mod batch;
mod database;
mod read;
mod rows;
mod write;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;

use self::{database::Database, writer::Writer};
use super::{Backend, Open};
use crate::{
    Commit, Error, Listing, MemoryPath, Position, Query, Receipt, Record, Result, Status, Store, VersionId, private,
    rules::State, task::blocking,
};

/// An indexed read of up to this many rows is quicker than a hop to another thread.
const QUICK_ROWS: usize = 128;
const QUICK_BYTES: usize = 512 << 10;
/// Each connection holds two file descriptors and a cache.
const MOST_IDLE: usize = 32;

/// A [`Store`] in one directory. Any number of processes on one machine can use it at once.
pub struct LocalStore {
    readers: Arc<Readers>,
    writer: Writer,
}

/// Idle connections. A read takes one, so reads wait neither for each other nor for a writer.
struct Readers {
    dir: PathBuf,
    /// The database's file.
    file: PathBuf,
    idle: Mutex<Vec<Database>>,
}

impl Readers {
    /// An open connection could go on reading a store that was deleted, so this looks first.
    fn with<T>(&self, read: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        if matches!(self.file.try_exists(), Ok(false)) {
            self.idle.lock().clear();
            return Err(Error::deleted());
        }
        self.with_any(read)
    }

    fn with_any<T>(&self, read: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let database = idle.map_or_else(|| Database::open(&self.dir), Ok)?;
        let result = read(&database);
        let mut idle = self.idle.lock();
        if idle.len() < MOST_IDLE {
            idle.push(database);
        }
        result
    }
}

impl LocalStore {
    /// Opens the store in `dir`, and finishes any purge that a crash interrupted.
    pub async fn open(dir: impl AsRef<Path>, mode: Open) -> Result<Self> {
        let dir = std::path::absolute(&dir).map_err(|e| Error::io(&dir, e))?;
        let (readers, unpurged) = blocking(move || {
            if mode == Open::Create {
                Database::create_if_missing(&dir)?;
            }
            let readers = Readers { file: Database::file_in(&dir), dir, idle: Mutex::default() };
            let unpurged = readers.with_any(Database::unpurged)?;
            Ok((Arc::new(readers), unpurged))
        })
        .await?;
        let store = Self { writer: Writer::new(readers.dir.clone(), mode), readers };
        if unpurged > 0 && mode != Open::ReadOnly {
            store.purge().await?;
        }
        Ok(store)
    }

    async fn in_background<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let readers = self.readers.clone();
        blocking(move || readers.with(read)).await
    }

    /// Reads on the caller's thread, yielding now and then as Tokio's own resources do.
    async fn at_once<T>(&self, read: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        tokio::task::coop::consume_budget().await;
        self.readers.with(read)
    }
}

#[async_trait]
impl Store for LocalStore {
    async fn status(&self) -> Result<Status> {
        tokio::task::coop::consume_budget().await;
        self.readers.with_any(Database::status)
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        self.at_once(|database| at.map_or_else(|| database.head(path), |at| database.head_at(path, at))).await
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        if listing.limit <= QUICK_ROWS && listing.at.is_none() {
            return self.at_once(|database| database.list(listing)).await;
        }
        let listing = listing.clone();
        self.in_background(move |database| database.list(&listing)).await
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let indexed = query.memory.is_some() || query.path.is_some() || query.space.is_none() && query.actor.is_none();
        if query.id.is_some() || indexed && query.limit <= QUICK_ROWS {
            return self.at_once(|database| database.versions(query)).await;
        }
        let query = query.clone();
        self.in_background(move |database| database.versions(&query)).await
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        if let [version] = versions {
            return self.at_once(|database| Ok(vec![database.content(*version)?])).await;
        }
        if versions.len() <= QUICK_ROWS {
            let contents = self.at_once(|database| database.contents(versions, QUICK_BYTES)).await?;
            if contents.len() == versions.len() {
                return Ok(contents);
            }
        }
        let versions = versions.to_vec();
        self.in_background(move |database| database.contents(&versions, usize::MAX)).await
    }

    async fn content_just_found(&self, version: VersionId) -> Result<Option<Bytes>> {
        self.readers.with_any(|database| database.content(version))
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.writer.commit(commit).await
    }

    async fn purge(&self) -> Result<()> {
        self.writer.purge().await
    }

    async fn check_storage(&self) -> Result<()> {
        self.in_background(Database::check_integrity).await
    }
}

/// Keeps a [`LocalStore`] in each subfolder of one directory.
pub struct LocalBackend {
    root: PathBuf,
}

impl LocalBackend {
    /// Uses `root`, which is made when the first store is.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }
}

#[async_trait]
impl Backend for LocalBackend {
    async fn open(&self, name: &str, mode: Open) -> Result<Arc<dyn Store>> {
        Ok(Arc::new(LocalStore::open(self.root.join(name), mode).await?))
    }

    async fn destroy(&self, name: &str) -> Result<()> {
        let (root, dir) = (self.root.clone(), self.root.join(name));
        blocking(move || private::remove_dir(&dir).and_then(|()| private::sync_dir(&root))).await
    }

    fn cache_dir(&self, name: &str) -> Option<PathBuf> {
        Some(self.root.join(name).join("cache"))
    }
}
