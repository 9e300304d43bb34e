//! Telling, with one system call, whether any process has committed to a database.
//!
//! SQLite publishes each commit by rewriting the header of the `-shm` file, which holds a counter and the
//! checksums of the log (<https://www.sqlite.org/walformat.html>). While that header stays the same, so
//! does the database. A writer that dies before it rewrites the header has committed nothing that any reader
//! can see, until SQLite's recovery finds the commit and rewrites the header itself.

use std::{fs::File, io, path::Path};

use super::database::Database;
use crate::{Error, Result};

/// Two stamps from one [`StampFile`] are equal only if nothing was committed between them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp([u8; 48]);

impl Stamp {
    /// Changes whenever the log starts afresh, as it does in every purge.
    pub fn log_salt(&self) -> u64 {
        u64::from_ne_bytes(std::array::from_fn(|at| self.0[32 + at]))
    }
}

/// The `-shm` file. Closing it drops the locks that SQLite holds on it for this process, so it has to
/// outlive every connection to its database.
pub(super) struct StampFile(File);

impl StampFile {
    /// Opens the file of a database that has a connection. `None` on a system where stamps cannot be read.
    pub fn open(dir: &Path) -> Result<Option<Self>> {
        let path = Database::file_in(dir).with_extension("db-shm");
        match cfg!(unix).then(|| File::open(&path)).transpose() {
            // Someone has taken the database out of WAL mode.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => Ok(opened.map_err(|e| Error::io(&path, e))?.map(Self)),
        }
    }

    #[cfg(unix)]
    pub fn read(&self) -> Option<Stamp> {
        let mut header = [0; 48];
        std::os::unix::fs::FileExt::read_exact_at(&self.0, &mut header, 0).ok()?;
        Some(Stamp(header))
    }

    #[cfg(not(unix))]
    pub fn read(&self) -> Option<Stamp> {
        None
    }
}
