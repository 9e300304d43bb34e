//! What all the handles on one store share.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use super::{database::Database, writer::Queue};
use crate::{Error, Result};

/// The directories that a handle, a connection or queued work still refers to.
static IN_USE: Mutex<BTreeMap<PathBuf, Weak<Directory>>> = Mutex::new(BTreeMap::new());

/// A store's directory. A process has one of these for each, however often the store is opened.
pub(super) struct Directory {
    /// With every link resolved.
    pub path: PathBuf,
    /// The database's file.
    pub file: PathBuf,
    pub queue: Queue,
}

impl Directory {
    pub fn at(path: &Path) -> Result<Arc<Self>> {
        let path = path.canonicalize().map_err(|e| Error::io(Database::file_in(path), e))?;
        let mut in_use = IN_USE.lock();
        if let Some(shared) = in_use.get(&path).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        let directory = Arc::new(Self { file: Database::file_in(&path), path, queue: Queue::default() });
        in_use.insert(directory.path.clone(), Arc::downgrade(&directory));
        Ok(directory)
    }

    /// Which file the database is now. An open connection could go on using one that was deleted or replaced.
    pub fn file_id(&self) -> Result<FileId> {
        match fs::metadata(&self.file) {
            Ok(metadata) => Ok(FileId::of(&metadata)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::StoreDeleted),
            Err(error) => Err(Error::io(&self.file, error)),
        }
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        let mut in_use = IN_USE.lock();
        // The store may have been opened again since the last reference to this went.
        if in_use.get(&self.path).is_some_and(|entry| entry.strong_count() == 0) {
            in_use.remove(&self.path);
        }
    }
}

/// Tells a file from another that later takes its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    #[cfg(unix)]
    fn of(metadata: &fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { device: metadata.dev(), inode: metadata.ino() }
    }

    /// Windows lets nobody replace a database that is open.
    #[cfg(not(unix))]
    fn of(_: &fs::Metadata) -> Self {
        Self { device: 0, inode: 0 }
    }
}
