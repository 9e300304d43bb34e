//! Where an index is saved: a folder that processes share under a file lock, or RAM.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tantivy::directory::{Directory, MmapDirectory, RamDirectory};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{
    catch_damage, failed,
    schema::{schema, settings},
    segment::Segment,
};
use crate::{Cursor, Error, Position, Result, private, task::blocking};

/// Changes whenever documents, terms or the journal's entries do, so that an older index is built again.
pub const FORMAT: u32 = 6;
const JOURNAL: &str = "journal";
const LOCK: &str = "lock";
const META: &str = "meta.json";
const VECTORS: &str = "vectors";
/// Opening checks every file up to this size, and any larger one that was touched after its commit.
const ALWAYS_CHECKED_BYTES: u64 = 1 << 20;
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Each writer has three of tantivy's threads, a buffer and about a dozen open files.
static WRITERS: Semaphore = Semaphore::const_new(4);

#[derive(Clone)]
pub enum Storage {
    Folder(PathBuf),
    Ram(Arc<Mutex<RamDirectory>>),
}

/// What each commit of the index says about itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    format: u32,
    /// The index reflects every commit up to here.
    pub cursor: Cursor,
    /// While it is first built, the path that the listing at `cursor` has reached.
    pub listed: Option<String>,
}

impl Checkpoint {
    pub fn new(cursor: Cursor, listed: Option<String>) -> Self {
        Self { format: FORMAT, cursor, listed }
    }

    fn parse(text: &str) -> Option<Self> {
        serde_json::from_str::<Self>(text).ok().filter(|checkpoint| checkpoint.format == FORMAT)
    }
}

/// A sound index.
pub struct SavedIndex {
    pub index: tantivy::Index,
    pub checkpoint: Checkpoint,
    pub segments: Vec<Arc<Segment>>,
}

pub enum Scrubbed {
    Wholly,
    UpTo(Position),
    Unknown,
}

/// The right to change the index, until dropped.
pub struct WriteLock {
    storage: Storage,
    _file: Option<File>,
    _permit: SemaphorePermit<'static>,
}

impl Storage {
    pub fn ram() -> Self {
        Self::Ram(Arc::default())
    }

    /// Whether anyone has begun to build an index here.
    pub fn exists(&self) -> bool {
        match self {
            Self::Folder(folder) => !matches!(folder.try_exists(), Ok(false)),
            Self::Ram(ram) => ram.lock().total_mem_usage() > 0,
        }
    }

    /// The file of the passages' vectors.
    pub fn vectors(&self) -> Option<PathBuf> {
        self.file(VECTORS)
    }

    /// The file of the updates since the last save.
    pub fn journal(&self) -> Option<PathBuf> {
        self.file(JOURNAL)
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        if let Self::Folder(folder) = self { Some(folder.join(name)) } else { None }
    }

    /// Gives `read` the saved index, once nobody is changing it; `None` if it is missing or damaged. `read` may block.
    pub async fn read<T, F>(&self, read: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(Option<SavedIndex>) -> T + Clone + Send + 'static,
    {
        until_done(move || {
            let (storage, read) = (self.clone(), read.clone());
            blocking(move || Ok(storage.try_read(read).map_or(Attempt::Busy, Attempt::Done)))
        })
        .await
    }

    /// Like [`read`](Self::read), on this thread. It gives up if someone is changing the index.
    pub fn try_read<T>(&self, read: impl FnOnce(Option<SavedIndex>) -> T) -> Option<T> {
        let Self::Folder(folder) = self else { return Some(read(self.open())) };
        let Ok(file) = File::open(folder.join(LOCK)) else { return Some(read(None)) };
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => None,
            locked => Some(read(locked.ok().and_then(|()| self.open()))),
        }
    }

    /// Up to where the folder's files are known to be free of removed text, without waiting or opening the index.
    pub fn scrubbed(&self) -> Scrubbed {
        let Self::Folder(folder) = self else { return Scrubbed::Unknown };
        let saved = || {
            let meta: serde_json::Value = serde_json::from_slice(&fs::read(folder.join(META)).ok()?).ok()?;
            Some(Scrubbed::UpTo(Checkpoint::parse(meta["payload"].as_str()?)?.cursor.position))
        };
        saved().unwrap_or_else(|| {
            let names = fs::read_dir(folder).and_then(|files| files.map(|file| Ok(file?.file_name())).collect());
            match names.map(|names: Vec<_>| Vec::from_iter(names.into_iter().filter(|name| name != LOCK))).as_deref() {
                Ok([]) => Scrubbed::Wholly,
                Ok([only]) if only == JOURNAL => Scrubbed::UpTo(0),
                _ => Scrubbed::Unknown,
            }
        })
    }

    /// Whether another process has the write lock.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Folder(folder) if File::open(folder.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err()))
    }

    /// Waits until nobody else, in any process, is reading or changing the saved index.
    pub async fn lock(&self) -> Result<WriteLock> {
        until_done(|| async { self.lock_with(WRITERS.acquire().await.map_err(failed)?).await }).await
    }

    /// Like [`lock`](Self::lock), but it gives up where that would wait or fail.
    pub async fn try_lock(&self) -> Option<WriteLock> {
        match self.lock_with(WRITERS.try_acquire().ok()?).await.ok()? {
            Attempt::Done(lock) => Some(lock),
            Attempt::Busy => None,
        }
    }

    async fn lock_with(&self, _permit: SemaphorePermit<'static>) -> Result<Attempt<WriteLock>> {
        let storage = self.clone();
        blocking(move || {
            let Self::Folder(folder) = &storage else {
                return Ok(Attempt::Done(WriteLock { storage, _file: None, _permit }));
            };
            let file = private::create_dir(folder).and_then(|()| private::open_file(&folder.join(LOCK)));
            let file = file.map_err(failed)?;
            match file.try_lock() {
                Ok(()) => Ok(Attempt::Done(WriteLock { storage, _file: Some(file), _permit })),
                Err(TryLockError::WouldBlock) => Ok(Attempt::Busy),
                Err(TryLockError::Error(error)) => Err(failed_at(folder, error)),
            }
        })
        .await
    }

    /// Removes the saved index.
    pub async fn clear(&self) -> Result<()> {
        let lock = self.lock().await?;
        blocking(move || lock.clear()).await
    }

    /// Removes an index that is kept in RAM.
    pub fn free_ram(&self) {
        if let Self::Ram(ram) = self {
            *ram.lock() = RamDirectory::create();
        }
    }

    fn directory(&self) -> tantivy::Result<Box<dyn Directory>> {
        Ok(match self {
            Self::Folder(folder) => Box::new(MmapDirectory::open(folder)?),
            Self::Ram(ram) => Box::new(ram.lock().clone()),
        })
    }

    fn open(&self) -> Option<SavedIndex> {
        let open = || {
            let index = tantivy::Index::open(self.directory().ok()?).ok()?;
            let meta = index.load_metas().ok()?;
            let checkpoint = Checkpoint::parse(meta.payload.as_deref()?)?;
            // Checking a file and reading it share one mapping, for as long as something holds that.
            let files = meta.list_segment_files();
            let _mapped: Vec<_> = files.iter().map(|file| index.directory().get_file_handle(file)).collect();
            let sound = meta.schema == schema() && files.iter().all(|file| self.is_sound(&index, file));
            Some(SavedIndex {
                segments: sound.then(|| Segment::listed(&index, meta.segments))?.ok()?,
                index,
                checkpoint,
            })
        };
        catch_damage(|| Ok(open())).ok()?
    }

    fn is_sound(&self, index: &tantivy::Index, file: &Path) -> bool {
        let Self::Folder(folder) = self else { return true };
        // Not every listed file is written; a needed one is missed when its segment is opened.
        let Ok(facts) = fs::metadata(folder.join(file)) else { return true };
        let committed = fs::metadata(folder.join(META)).and_then(|meta| meta.modified()).ok();
        facts.len() > ALWAYS_CHECKED_BYTES && facts.modified().ok() <= committed
            || facts.len() >= 8 && index.directory().validate_checksum(file).unwrap_or(false)
    }
}

impl WriteLock {
    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    pub fn saved(&self) -> Option<SavedIndex> {
        self.storage.open()
    }

    /// An empty index, in place of whatever was there.
    pub fn create_empty(&self) -> Result<tantivy::Index> {
        self.clear()?;
        self.storage
            .directory()
            .and_then(|storage| tantivy::Index::create(storage, schema(), settings()))
            .map_err(failed)
    }

    pub fn clear(&self) -> Result<()> {
        self.storage.free_ram();
        self.remove_all_but(|_| false)
    }

    /// Removes every file that the last commit does not need: the journal, and those that a crash left.
    pub fn remove_unused_files(&self, index: &tantivy::Index) -> Result<()> {
        let needed = index.load_metas().map_err(failed)?.list_segment_files();
        let bookkeeping = [META, VECTORS, ".managed.json", ".tantivy-writer.lock"].map(Path::new);
        self.remove_all_but(|file| needed.contains(file) || bookkeeping.contains(&file))
    }

    fn remove_all_but(&self, keep: impl Fn(&Path) -> bool) -> Result<()> {
        let Storage::Folder(folder) = &self.storage else { return Ok(()) };
        for entry in fs::read_dir(folder).map_err(|e| failed_at(folder, e))? {
            let name = entry.map_err(|e| failed_at(folder, e))?.file_name();
            if name != LOCK && !keep(name.as_ref()) {
                match fs::remove_file(folder.join(&name)) {
                    Err(error) if error.kind() != ErrorKind::NotFound => {
                        return Err(failed_at(&folder.join(name), error));
                    }
                    _ => {}
                }
            }
        }
        private::sync_dir(folder).map_err(failed)
    }
}

fn failed_at(path: &Path, error: io::Error) -> Error {
    failed(Error::io(path, error))
}

/// What came of trying for the file lock.
enum Attempt<T> {
    Done(T),
    Busy,
}

/// Polls, since waiting inside the lock would take up a thread and a file for as long as a build lasts.
async fn until_done<T, F: Future<Output = Result<Attempt<T>>>>(attempt: impl Fn() -> F) -> Result<T> {
    let mut pause = Duration::from_millis(1);
    loop {
        match attempt().await? {
            Attempt::Done(outcome) => return Ok(outcome),
            Attempt::Busy => tokio::time::sleep(pause).await,
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
