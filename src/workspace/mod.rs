//! Named stores under one directory or URL.

mod attach;
mod catalog;
mod copy;
mod delete;
#[cfg(feature = "server")]
mod delivery;
mod dreaming;
mod due;
mod embeddings;
mod erase;
mod export;
mod feed;
mod fork;
mod info;
mod lineage;
mod location;
mod mount;
mod named;
mod places;
mod policy;
mod pool;
mod project;
mod revert;
mod search;
mod traced;

use std::{
    path::Path,
    sync::{Arc, atomic::AtomicBool},
};

use jiff::Timestamp;
use parking_lot::Mutex;

#[cfg(feature = "server")]
pub(crate) use self::delivery::{Delivery, Destination, End};
use self::{
    catalog::{Catalog, missing},
    feed::Feed,
    lineage::Lineage,
    policy::WorkspacePolicy,
    pool::StorePool,
};
pub use self::{
    due::{DreamRound, StoreFailure, StoreJob},
    export::Exported,
    feed::{ChangedStore, FeedCursor, StoreChanges},
    info::{StoreDetails, StoreInfo},
    named::NamedStore,
    project::PERSONAL,
    revert::RevertPreview,
};
use crate::{
    Error, Result, StoreExt, as_one_read,
    backend::{Backend, CATALOG, Open},
    task::retry_stale,
};

const TRANSCRIPTS: &str = ".transcripts";

/// Any number of named stores, kept by one backend. Cheap to clone.
///
/// ```
/// # use dreamstore::{StoreExt, Workspace};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// let workspace = Workspace::open("memory://").await?;
/// let team = workspace.open_or_create("team").await?;
/// team.write("deploy.md", "Run make ship.").await?;
/// assert_eq!(workspace.store("team").await?.read("deploy.md").await?.text, "Run make ship.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Workspace {
    shared: Arc<Shared>,
    policy: WorkspacePolicy,
}

struct Shared {
    backend: Arc<dyn Backend>,
    read_only: bool,
    catalog: Catalog,
    lineage: Lineage,
    embedder: Mutex<embeddings::InUse>,
    feed: Arc<Feed>,
    pool: StorePool,
    /// Whether a store has been mounted.
    has_sessions: AtomicBool,
    #[cfg(feature = "search")]
    indexes: Arc<crate::search::IndexPool>,
    /// Held while a store is added under a name that has to be free, so that tasks do not race for the catalog.
    adding: tokio::sync::Mutex<()>,
}

impl Workspace {
    /// Opens the workspace at `location`, making it if it is missing: a directory, a URL such as
    /// `s3://bucket/prefix`, or `memory://` for a new one in RAM.
    pub async fn open(location: impl AsRef<Path>) -> Result<Self> {
        Self::open_as(location, Open::Create).await
    }

    /// Like [`open`](Self::open), in the given mode.
    pub async fn open_as(location: impl AsRef<Path>, mode: Open) -> Result<Self> {
        let location = location.as_ref();
        Self::on(location::backend(location)?, mode).await.map_err(|error| match error {
            Error::NotFound(what) if mode != Open::Create => {
                Error::NotFound(format!("the workspace {} ({what})", location.display()))
            }
            other => other,
        })
    }

    /// Opens the workspace that `backend` keeps.
    pub async fn on(backend: Arc<dyn Backend>, mode: Open) -> Result<Self> {
        let catalog = Catalog { store: backend.open(CATALOG, mode).await? };
        let shared = Shared {
            feed: Feed::new(backend.clone()),
            #[cfg(feature = "search")]
            indexes: Arc::new(crate::search::IndexPool::new(!backend.is_remote())),
            backend,
            read_only: mode == Open::ReadOnly,
            catalog,
            lineage: Lineage::default(),
            embedder: Mutex::default(),
            pool: StorePool::default(),
            has_sessions: AtomicBool::new(false),
            adding: tokio::sync::Mutex::default(),
        };
        Ok(Self { shared: Arc::new(shared), policy: WorkspacePolicy::default() })
    }

    /// Makes an empty store, even if another has its name.
    pub async fn create(&self, details: impl Into<StoreDetails>) -> Result<NamedStore> {
        let info = StoreInfo::new(&details.into())?;
        self.make_parts(&info.id).await?;
        self.shared.catalog.add(&info, None).await?;
        self.attach(info).await
    }

    /// Opens the store with this name, making it first if there is none. Processes that race to do
    /// so all get the same store. The name is never taken for an id.
    pub async fn open_or_create(&self, details: impl Into<StoreDetails>) -> Result<NamedStore> {
        let new = StoreInfo::new(&details.into())?;
        let look = || async { Ok(self.shared.catalog.named(&new.name).await?.unwrap_or_else(|| new.clone())) };
        self.open_or_add(&new.id, look).await
    }

    /// Opens the store that `look` gives. If that has the id `new`, it is added first, unless the
    /// catalog has changed since the look, which is then repeated.
    async fn open_or_add<F>(&self, new: &str, look: impl Fn() -> F) -> Result<NamedStore>
    where
        F: Future<Output = Result<StoreInfo>>,
    {
        let (catalog, found) = (&self.shared.catalog, look().await?);
        if found.id != new {
            return self.attach(found).await;
        }
        self.make_parts(new).await?;
        let adding = self.shared.adding.lock().await;
        let winner = retry_stale(|| async {
            let position = catalog.store.status().await?.position();
            let found = look().await?;
            if found.id == new {
                catalog.add(&found, Some(position)).await?;
            }
            Ok(found)
        })
        .await?;
        drop(adding);
        if winner.id != new {
            self.destroy_parts(new).await?;
        }
        self.attach(winner).await
    }

    /// Opens a store by its id, or by a name that only it has.
    pub async fn store(&self, name_or_id: &str) -> Result<NamedStore> {
        as_one_read(async { self.attach(self.info(name_or_id).await?).await }).await
    }

    /// A store's entry, without opening the store.
    pub async fn info(&self, name_or_id: &str) -> Result<StoreInfo> {
        self.shared.catalog.find(name_or_id).await?.ok_or_else(|| missing(name_or_id))
    }

    /// Every store, archived or not, newest first.
    pub async fn stores(&self) -> Result<Vec<StoreInfo>> {
        Ok(self.shared.catalog.all().await?.into_iter().rev().filter(|info| !info.unfinished).collect())
    }

    /// Moves on whenever a store is made, changed or deleted.
    #[cfg(feature = "ui")]
    pub(crate) async fn catalog_cursor(&self) -> Result<crate::Cursor> {
        Ok(self.shared.catalog.store.status().await?.cursor)
    }

    /// The forks and copies that are still being made, or whose process was killed, newest first.
    /// They cannot be opened, but erasure reaches them, and [`delete`](Self::delete) takes their ids.
    pub async fn unfinished(&self) -> Result<Vec<StoreInfo>> {
        Ok(self.shared.catalog.all().await?.into_iter().rev().filter(|info| info.unfinished).collect())
    }

    /// Changes a store's name, description or metadata.
    pub async fn update(&self, name_or_id: &str, details: &StoreDetails) -> Result<StoreInfo> {
        self.check_writable()?;
        let edit = |info: StoreInfo| if info.archived_at.is_some() { Err(Error::Archived) } else { info.with(details) };
        self.shared.catalog.edit(&self.info(name_or_id).await?.id, edit).await
    }

    /// Stops, for good, edits to the store's entry and the creation and update of its memories.
    /// Reading, deleting and redacting still work.
    pub async fn archive(&self, name_or_id: &str) -> Result<StoreInfo> {
        let store = self.store(name_or_id).await?;
        store.configure(|settings| settings.archived = true).await?;
        let mark = |info: StoreInfo| Ok(StoreInfo { archived_at: info.archived_at.or(Some(Timestamp::now())), ..info });
        self.shared.catalog.edit(store.id(), mark).await
    }

    async fn make_parts(&self, id: &str) -> Result<()> {
        self.check_writable()?;
        self.shared.backend.open(id, Open::Create).await?;
        self.shared.backend.open(&transcripts_name(id), Open::Create).await.map(drop)
    }

    async fn destroy_parts(&self, id: &str) -> Result<()> {
        self.shared.pool.remove(id);
        self.shared.backend.destroy(&dreaming::heartbeats(id)).await?;
        self.shared.backend.destroy(&transcripts_name(id)).await?;
        self.shared.backend.destroy(id).await
    }

    fn check_writable(&self) -> Result<()> {
        if self.shared.read_only { Err(Error::ReadOnly("this workspace".into())) } else { Ok(()) }
    }
}

/// The name of the store that holds the transcripts of store `id`.
fn transcripts_name(id: &str) -> String {
    format!("{id}{TRANSCRIPTS}")
}
