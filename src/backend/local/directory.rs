//! Where a store is, and which file its database is.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::database::Database;
use crate::{Error, Result};

/// A store's directory.
pub(super) struct Directory {
    /// With every link resolved.
    pub path: PathBuf,
    /// The database's file.
    file: PathBuf,
}

impl Directory {
    pub fn at(path: &Path) -> Result<Self> {
        let path = path.canonicalize().map_err(|e| Error::io(Database::file_in(path), e))?;
        Ok(Self { file: Database::file_in(&path), path })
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
