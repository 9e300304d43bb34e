//! How often each note is read or recalled, kept until a dream takes the counts.
//!
//! A read must not cost a commit, and a session may have no right to make one. So the counts wait in
//! RAM or, where the store has a cache folder, in a file there. It holds ids only, and is never synced.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    io::Write,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{
    Error, MemoryId, MemoryPath, Result, Store, StoreExt,
    error::if_found,
    private,
    task::{blocking, detach},
};

const SAVED_EVERY: Duration = Duration::from_secs(1);
/// A store that never dreams stops counting here.
const MOST_FILE_BYTES: u64 = 8 << 20;

/// The counts of one store. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Reads(Arc<Counts>);

#[derive(Default)]
struct Counts {
    file: Option<PathBuf>,
    unsaved: Mutex<HashMap<MemoryId, u64>>,
    saved_at: Mutex<Option<Instant>>,
}

impl Reads {
    /// Counts that are shared with other processes through `file`, if there is one.
    pub fn in_file(file: Option<PathBuf>) -> Self {
        Self(Arc::new(Counts { file, unsaved: Mutex::default(), saved_at: Mutex::default() }))
    }

    /// Counts one read of `note`.
    pub fn count(&self, note: MemoryId) {
        *self.0.unsaved.lock().entry(note).or_default() += 1;
    }

    /// Writes out what is new, without waiting. A session does this when it ends.
    pub fn save_in_background(&self) {
        let counts = self.0.clone();
        if counts.has_unsaved() {
            detach(move || counts.save().unwrap_or_else(log_loss));
        }
    }

    /// Writes out what is new, unless that was just done.
    pub async fn save(&self) {
        let counts = self.0.clone();
        let is_due = counts.saved_at.lock().is_none_or(|time| time.elapsed() > SAVED_EVERY);
        if is_due && counts.has_unsaved() {
            *counts.saved_at.lock() = Some(Instant::now());
            let save = move || {
                counts.file.iter().filter_map(|file| file.parent()).try_for_each(private::create_dir)?;
                counts.save()
            };
            blocking(save).await.unwrap_or_else(log_loss);
        }
    }

    /// The reads since the last call, by the path that each note has now.
    pub async fn take(&self, store: &dyn Store) -> Result<BTreeMap<MemoryPath, u64>> {
        let counts = self.0.clone();
        let mut reads = BTreeMap::new();
        for (memory, count) in blocking(move || counts.take()).await? {
            let path = store.latest(memory).await?.filter(|now| now.content_sha256.is_some()).and_then(|now| now.path);
            reads.extend(path.map(|path| (path, count)));
        }
        Ok(reads)
    }
}

impl Counts {
    fn has_unsaved(&self) -> bool {
        self.file.is_some() && !self.unsaved.lock().is_empty()
    }

    /// Makes no folder, so a session that outlives its store does not bring the store's folder back.
    fn save(&self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let lines: String = self.unsaved.lock().drain().map(|(memory, count)| format!("\n{memory} {count}")).collect();
        let write = |mut opened: File| match opened.metadata()?.len() {
            ..MOST_FILE_BYTES => opened.write_all(lines.as_bytes()),
            _ => Ok(()),
        };
        File::options().create(true).append(true).open(file).and_then(write).map_err(|error| Error::io(file, error))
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

fn log_loss(error: Error) {
    tracing::debug!(error.type = error.kind(), "some reads are not counted");
}
