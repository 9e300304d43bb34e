//! Files and folders that only their owner can open.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::ErrorKind,
    path::Path,
};

use crate::{Error, Result, error::if_found};

/// Makes a folder and any missing parents.
pub(crate) fn create_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|e| Error::io(path, e))
}

/// Removes a folder with all that it holds, if it is there.
pub(crate) fn remove_dir(path: &Path) -> Result<()> {
    let mut outcome = fs::remove_dir_all(path);
    // A process that was using the folder may still add a file or two.
    for _ in 0..10 {
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::DirectoryNotEmpty) {
            outcome = fs::remove_dir_all(path);
        }
    }
    if_found(outcome.map_err(|e| Error::io(path, e))).map(drop)
}

/// Opens a file for reading and writing, making it if it is missing and keeping what it holds.
pub(crate) fn open_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path).map_err(|e| Error::io(path, e))
}

/// Writes a file in one step, making its folder if that is missing. An existing file keeps its permissions.
#[cfg(any(feature = "agents", feature = "embeddings"))]
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let dir = path.parent().unwrap_or(path);
    create_dir(dir)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        std::io::Write::write_all(&mut file, bytes)?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|e| Error::io(path, e))
}

/// Makes the creation, renaming or removal of a folder's entries durable.
pub(crate) fn sync_dir(path: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(path).and_then(|dir| dir.sync_all()).map_err(|e| Error::io(path, e))?;
    }
    Ok(())
}

/// Whether `dir` holds a local store, whose files no walk may open: closing one drops every lock that
/// SQLite holds on it in this process.
pub(crate) fn is_store(dir: &Path) -> bool {
    dir.join("store.db").is_file() && dir.join("lock").is_file()
}

/// How many files the process may have open, sockets included.
#[cfg(any(feature = "local", feature = "server"))]
pub(crate) fn most_open_files() -> u64 {
    #[cfg(unix)]
    return rlimit::Resource::NOFILE.get_soft().unwrap_or_default();
    #[cfg(not(unix))]
    u64::MAX
}
