//! The files that mirror one store. Any number of processes use them at once.
//!
//! ```text
//! manifest     the newest slot that this machine has seen; locked while the files change
//! packs/NAME   a sparse copy of a live pack, which holds the ranges that have been downloaded
//! ```
//!
//! Nothing is synced and nothing is trusted. The manifest and the packs' headers have checksums and
//! each content has its hash, so a hole or damage reads as a miss.
//!
//! Only [`StoreFiles::save`] makes a pack's file, and only for a process that has seen the newest
//! cached slot. So a process that has not heard of an erasure cannot bring the text back.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Position, Result,
    backend::object::format::{Id, Manifest, PACKS, PackRef, json, seal, unseal},
    error::if_found,
    private,
};

pub(super) const MANIFEST: &str = "manifest";
/// Room for the manifest of a store of half a million packs.
const MOST_MANIFEST_BYTES: u64 = 16 << 20;

/// How far this machine has read a store's log.
#[derive(Serialize, Deserialize)]
pub struct CachedLog {
    /// The id in the store's marker.
    pub store: Id,
    pub manifest: Arc<Manifest>,
    /// The server's tag of that manifest's slot.
    pub etag: Option<String>,
    /// The position of the last redaction or prune.
    pub last_removal: Position,
}

/// A store's folder in the cache. Every method blocks.
#[derive(Clone)]
pub struct StoreFiles(pub(super) PathBuf);

impl StoreFiles {
    pub fn log(&self) -> Option<CachedLog> {
        let file = File::open(self.0.join(MANIFEST)).ok()?;
        file.lock_shared().ok()?;
        read_log(&file)
    }

    /// Forgets a log that the bucket no longer has. The packs stay, since no name is used twice.
    pub fn forget_log(&self) {
        let _ = self.lock().map(|file| file.set_len(0));
    }

    /// Moves on to `log`, unless the cache is further already, and gives the log that it was at.
    ///
    /// `packs` gives the size of each pack to keep, and `fronts` the first bytes of new ones. Any other
    /// pack may hold erased text, so the only error is that of failing to remove one.
    pub fn save(
        &self,
        log: &CachedLog,
        packs: &HashMap<PackRef, u64>,
        fronts: &HashMap<PackRef, Bytes>,
    ) -> Result<Option<CachedLog>> {
        let locked = private::create_dir(&self.0.join(PACKS)).and_then(|()| self.lock());
        let before = locked.as_ref().ok().and_then(read_log);
        if before.as_ref().is_some_and(|before| before.store != log.store || before.manifest.slot > log.manifest.slot) {
            return Ok(before);
        }
        let mut missing: HashMap<_, _> = packs.keys().map(|&pack| (self.path(pack), pack)).collect();
        for file in self.packs() {
            if missing.remove(&file).is_none() {
                if_found(fs::remove_file(&file).map_err(|e| Error::io(&file, e)))?;
            }
        }
        let written = locked.and_then(|manifest| {
            for pack in missing.values().chain(fronts.keys()) {
                let Some(&size) = packs.get(pack) else { continue };
                let (path, front) = (self.path(*pack), fronts.get(pack).map_or(&[][..], |front| front));
                write_file(&private::open_file(&path)?, front, size).map_err(|e| Error::io(path, e))?;
            }
            let sealed = seal(&json(log)?);
            write_file(&manifest, &sealed, sealed.len() as u64).map_err(|e| Error::io(&self.0, e))
        });
        if let Err(error) = written {
            tracing::debug!(%error, "could not write to the cache");
        }
        Ok(before)
    }

    /// As much of each range as the pack's file has, with the file's size.
    pub fn read(&self, pack: PackRef, ranges: impl Iterator<Item = Range<u64>>) -> io::Result<(Vec<Bytes>, u64)> {
        let mut file = File::open(self.path(pack))?;
        let size = file.metadata()?.len();
        let read = |range: Range<u64>| {
            let mut bytes = vec![0; range.end.min(size).saturating_sub(range.start) as usize];
            file.seek(SeekFrom::Start(range.start))?;
            file.read_exact(&mut bytes).map(|()| bytes.into())
        };
        Ok((ranges.map(read).collect::<io::Result<_>>()?, size))
    }

    /// Fills in a range of a pack that is kept. It needs no lock: every writer has the same bytes, and
    /// those written to a file that has just been removed are gone with it.
    pub fn write(&self, pack: PackRef, start: u64, bytes: &[u8]) -> io::Result<()> {
        let mut file = File::options().write(true).open(self.path(pack))?;
        file.seek(SeekFrom::Start(start))?;
        file.write_all(bytes)
    }

    /// Removes the whole folder, search index included.
    pub fn remove(&self) -> Result<()> {
        if !self.0.exists() {
            return Ok(());
        }
        let _lock = self.lock();
        private::remove_dir(&self.0)
    }

    pub(super) fn packs(&self) -> impl Iterator<Item = PathBuf> + use<> {
        paths_in(&self.0.join(PACKS))
    }

    fn path(&self, pack: PackRef) -> PathBuf {
        self.0.join(pack.key())
    }

    fn lock(&self) -> Result<File> {
        let file = private::open_file(&self.0.join(MANIFEST))?;
        file.lock().map(|()| file).map_err(|e| Error::io(&self.0, e))
    }
}

/// What a folder holds, which is nothing if it cannot be read.
pub(super) fn paths_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn read_log(file: &File) -> Option<CachedLog> {
    let mut sealed = Vec::new();
    file.take(MOST_MANIFEST_BYTES).read_to_end(&mut sealed).ok()?;
    serde_json::from_slice(unseal(&sealed).ok()?).ok()
}

/// Makes `file` start with `front`, and have `size` bytes.
fn write_file(mut file: &File, front: &[u8], size: u64) -> io::Result<()> {
    file.rewind()?;
    file.write_all(front)?;
    file.set_len(size)
}
