//! Where the last import of a growing log stopped: `system:/logs/HASH.json`, by the log's path.
//!
//! It only saves work. If it is missing, damaged, erased from or does not fit the file, the whole log is read.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::log::Log;
use crate::{
    Error, MemoryPath, Result, Store, StoreExt,
    transcript::{
        ERASED,
        forks::{Root, digest},
    },
};

/// How much of each end of what was read is compared, to tell a file that was rewritten.
const CHECKED_BYTES: u64 = 4096;

#[derive(Serialize, Deserialize)]
pub(super) struct Bookmark {
    pub log: Log,
    /// This hash is kept too short to confirm a guess at erased text.
    check: u32,
    pub places: BTreeMap<String, TranscriptEnd>,
}

/// How far a log's events reach in one transcript.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TranscriptEnd {
    /// The number after the last of them.
    pub reached: u64,
    pub roots: Vec<Root>,
}

impl Bookmark {
    pub fn path(log: &Path) -> Result<MemoryPath> {
        let whole = std::path::absolute(log).map_err(|e| Error::io(log, e))?;
        MemoryPath::system(&format!("logs/{:016x}.json", digest(whole.as_os_str().as_encoded_bytes())))
    }

    /// A bookmark at the end of what has been read of `log`, if reading can go on from there.
    pub fn at(mut log: Log) -> Option<Self> {
        let check = log.pause().then(|| check(&log.path, log.bytes).ok())??;
        Some(Self { log, check, places: BTreeMap::new() })
    }

    pub async fn load(store: &dyn Store, path: &MemoryPath) -> Result<Option<Self>> {
        match store.get(path).await {
            Err(Error::Damaged { .. }) => Ok(None),
            found => Ok(found?.filter(|record| !record.text.contains(ERASED)).and_then(|record| record.json().ok())),
        }
    }

    /// This bookmark, if `file` still starts as it did.
    pub fn fitted_to(mut self, file: &Path) -> Option<Self> {
        self.log.path = file.into();
        (check(file, self.log.bytes).ok()? == self.check).then_some(self)
    }

    pub async fn save(self, store: &dyn Store, path: MemoryPath) -> Result<()> {
        let json = serde_json::to_string(&self).map_err(|e| Error::storage("encoding a bookmark", e))?;
        store.write(path, json).await.map(drop)
    }
}

fn check(path: &Path, bytes: u64) -> io::Result<u32> {
    let (mut file, length) = (File::open(path)?, bytes.min(CHECKED_BYTES));
    let mut ends = vec![0; 2 * length as usize];
    let (first, last) = ends.split_at_mut(length as usize);
    file.read_exact(first)?;
    file.seek(SeekFrom::Start(bytes - length))?;
    file.read_exact(last)?;
    Ok(digest(ends) as u32 >> 8)
}
