//! Where an index is saved: a folder that processes take turns at, or RAM.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tantivy::directory::{Directory, MmapDirectory, RamDirectory};

use super::{failed, guard, schema::schema, segment::Segment, view::settings};
use crate::{Cursor, Error, Result, private};

/// Changes whenever documents or terms do, so that an older index is built again.
const FORMAT: u32 = 4;
const LOCK: &str = "lock";
const META: &str = "meta.json";
const VECTORS: &str = "vectors";
/// Opening checks every file up to this size, and any larger one that was touched after its commit.
const ALWAYS_CHECKED_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub enum Home {
    Folder(PathBuf),
    Ram(Arc<Mutex<RamDirectory>>),
}

/// What each commit of the index says about itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stamp {
    format: u32,
    /// The index reflects every commit up to here.
    pub cursor: Cursor,
    /// While it is first built, the path that the listing at `cursor` has reached.
    pub listed: Option<String>,
}

impl Stamp {
    pub fn new(cursor: Cursor, listed: Option<String>) -> Self {
        Self { format: FORMAT, cursor, listed }
    }

    fn parse(text: &str) -> Option<Self> {
        serde_json::from_str::<Self>(text).ok().filter(|stamp| stamp.format == FORMAT)
    }
}

/// A sound index.
pub struct Saved {
    pub index: tantivy::Index,
    pub stamp: Stamp,
    pub segments: Vec<Arc<Segment>>,
}

/// The right to change the index, until dropped.
pub struct Turn {
    home: Home,
    _lock: Option<File>,
}

impl Home {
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
        if let Self::Folder(folder) = self { Some(folder.join(VECTORS)) } else { None }
    }

    /// Whether the folder holds nothing but its lock.
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Folder(folder) if fs::read_dir(folder).is_ok_and(|files| files.count() <= 1))
    }

    /// The saved index, once nobody is changing it; `None` if it is missing or damaged.
    pub fn read(&self) -> Option<Saved> {
        let _shared = match self {
            Self::Folder(folder) => Some(File::open(folder.join(LOCK)).ok().filter(|lock| lock.lock_shared().is_ok())?),
            Self::Ram(_) => None,
        };
        self.open()
    }

    /// The saved cursor, without waiting or opening the index.
    pub fn peek(&self) -> Option<Cursor> {
        let Self::Folder(folder) = self else { return None };
        let meta: serde_json::Value = serde_json::from_slice(&fs::read(folder.join(META)).ok()?).ok()?;
        Some(Stamp::parse(meta["payload"].as_str()?)?.cursor)
    }

    /// Whether another process has the turn.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Folder(folder) if File::open(folder.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err()))
    }

    pub fn take_turn(&self) -> Result<Turn> {
        let Self::Folder(folder) = self else { return Ok(Turn { home: self.clone(), _lock: None }) };
        private::create_dir(folder)?;
        let lock = private::open_file(&folder.join(LOCK))?;
        lock.lock().map_err(|e| Error::io(folder, e))?;
        Ok(Turn { home: self.clone(), _lock: Some(lock) })
    }

    fn directory(&self) -> tantivy::Result<Box<dyn Directory>> {
        Ok(match self {
            Self::Folder(folder) => Box::new(MmapDirectory::open(folder)?),
            Self::Ram(ram) => Box::new(ram.lock().clone()),
        })
    }

    fn open(&self) -> Option<Saved> {
        let open = || {
            let index = tantivy::Index::open(self.directory().ok()?).ok()?;
            let meta = index.load_metas().ok()?;
            let stamp = Stamp::parse(meta.payload.as_deref()?)?;
            let sound =
                meta.schema == schema() && meta.list_segment_files().iter().all(|file| self.is_sound(&index, file));
            Some(Saved { segments: sound.then(|| Segment::all(&index))?.ok()?, index, stamp })
        };
        guard(|| Ok(open())).ok()?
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

impl Turn {
    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn saved(&self) -> Option<Saved> {
        self.home.open()
    }

    /// An empty index, in place of whatever was there.
    pub fn start_over(&self) -> Result<tantivy::Index> {
        self.clear()?;
        self.home.directory().and_then(|home| tantivy::Index::create(home, schema(), settings())).map_err(failed)
    }

    pub fn clear(&self) -> Result<()> {
        if let Home::Ram(ram) = &self.home {
            *ram.lock() = RamDirectory::create();
        }
        self.remove_all_but(|_| false)
    }

    /// Removes every file that the last commit does not need, such as those that a crash left.
    pub fn sweep(&self, index: &tantivy::Index) -> Result<()> {
        let needed = index.load_metas().map_err(failed)?.list_segment_files();
        let bookkeeping = [META, VECTORS, ".managed.json", ".tantivy-writer.lock"].map(Path::new);
        self.remove_all_but(|file| needed.contains(file) || bookkeeping.contains(&file))
    }

    fn remove_all_but(&self, keep: impl Fn(&Path) -> bool) -> Result<()> {
        let Home::Folder(folder) = &self.home else { return Ok(()) };
        for entry in fs::read_dir(folder).map_err(|e| Error::io(folder, e))? {
            let name = entry.map_err(|e| Error::io(folder, e))?.file_name();
            if name != LOCK && !keep(name.as_ref()) {
                match fs::remove_file(folder.join(&name)) {
                    Err(error) if error.kind() != ErrorKind::NotFound => {
                        return Err(Error::io(folder.join(name), error));
                    }
                    _ => {}
                }
            }
        }
        private::sync_dir(folder)
    }
}
