//! How often each note is read or recalled, kept until a dream takes the counts.
//!
//! A read must not cost a commit, and a session may have no right to make one. So the counts wait in
//! RAM or, where the store has a cache folder, in a file there. It holds ids only, and is never synced.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::place::Attached;
use crate::{Error, Memory, MemoryId, MemoryPath, Result, Store, StoreExt, error::if_found, private, task::blocking};

const SAVED_EVERY: Duration = Duration::from_secs(1);
/// A store that never dreams stops counting here.
const MOST_FILE_BYTES: u64 = 8 << 20;

/// The counts of one store. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Reads(Arc<Tally>);

#[derive(Default)]
struct Tally {
    file: Option<PathBuf>,
    unsaved: Mutex<HashMap<MemoryId, u64>>,
    saved_at: Mutex<Option<Instant>>,
}

impl Reads {
    /// Counts that are shared with other processes through `file`, if there is one.
    pub fn in_file(file: Option<PathBuf>) -> Self {
        Self(Arc::new(Tally { file, unsaved: Mutex::default(), saved_at: Mutex::default() }))
    }

    /// Writes out what is new, unless that was just done. The rest is written on drop.
    pub async fn save(&self) {
        let tally = self.0.clone();
        let is_due = tally.saved_at.lock().is_none_or(|time| time.elapsed() > SAVED_EVERY);
        if is_due && tally.file.is_some() && !tally.unsaved.lock().is_empty() {
            *tally.saved_at.lock() = Some(Instant::now());
            let _ = tokio::task::spawn_blocking(move || tally.save()).await;
        }
    }

    /// The reads since the last call, by the path that each note has now.
    pub async fn take(&self, store: &dyn Store) -> Result<BTreeMap<MemoryPath, u64>> {
        let tally = self.0.clone();
        let mut reads = BTreeMap::new();
        for (memory, count) in blocking(move || tally.take()).await? {
            let path = store.latest(memory).await?.filter(|now| now.content_sha256.is_some()).and_then(|now| now.path);
            reads.extend(path.map(|path| (path, count)));
        }
        Ok(reads)
    }
}

impl Tally {
    fn save(&self) {
        let Some(file) = &self.file else { return };
        let lines: String = self.unsaved.lock().drain().map(|(memory, count)| format!("\n{memory} {count}")).collect();
        if !lines.is_empty()
            && let Err(error) = append(file, &lines)
        {
            tracing::debug!(%error, "some reads are not counted");
        }
    }

    fn take(&self) -> Result<HashMap<MemoryId, u64>> {
        let saved = self.file.as_ref().map(|file| {
            let read = fs::read(file).and_then(|bytes| fs::remove_file(file).map(|()| bytes));
            if_found(read.map_err(|error| Error::io(file, error)))
        });
        let saved = saved.transpose()?.flatten().unwrap_or_default();
        let mut counts = std::mem::take(&mut *self.unsaved.lock());
        let parse = |line: &str| line.split_once(' ').and_then(|(id, count)| id.parse().ok().zip(count.parse().ok()));
        for (memory, count) in String::from_utf8_lossy(&saved).lines().filter_map(parse) {
            let total = counts.entry(memory).or_default();
            *total = total.saturating_add(count);
        }
        Ok(counts)
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        self.save();
    }
}

fn append(file: &Path, lines: &str) -> Result<()> {
    file.parent().map_or(Ok(()), private::create_dir)?;
    let write = |mut opened: File| match opened.metadata()?.len() {
        ..MOST_FILE_BYTES => opened.write_all(lines.as_bytes()),
        _ => Ok(()),
    };
    File::options().create(true).append(true).open(file).and_then(write).map_err(|error| Error::io(file, error))
}

impl Attached {
    /// Counts one read or recall of `note`, for this session and for the store.
    pub(super) fn count_read(&self, note: &Memory) {
        *self.reads.lock().entry(note.path.clone()).or_default() += 1;
        *self.mount.reads.0.unsaved.lock().entry(note.record.memory_id).or_default() += 1;
    }
}
