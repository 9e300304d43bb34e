//! What a folder remembers between syncs: which version each file started from. It holds no text
//! and no hash of any.
//!
//! The first line of its file is the [`Baseline`]. Each later line is an [`Intent`], written before
//! the step that it announces, so that after a kill the next sync can tell whether that step happened.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::{self, File, Metadata},
    io::{BufWriter, ErrorKind, Write},
    path::Path,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use crate::{CommitId, Cursor, Error, MemoryId, MemoryPath, Prefix, Record, Result, VersionId, private};

const FILE: &str = "baseline.jsonl";
const FORMAT: u32 = 1;

/// The coarsest tick of a disk's clock. Two writes within one can leave the same time on a file.
pub(super) const TICK: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Baseline {
    format: u32,
    /// Names this folder in the store's registry.
    pub id: String,
    pub prefix: String,
    pub read_only: bool,
    pub cursor: Cursor,
    /// How many erasures had missed this folder when it last set its edits aside for them.
    pub missed_erasures: u64,
    /// Notes to fetch whether or not they change again.
    pub waiting: BTreeSet<MemoryId>,
    files: BTreeMap<MemoryPath, Tracked>,
    #[serde(skip)]
    paths: HashMap<MemoryId, MemoryPath>,
}

/// The version that a file started from.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Tracked {
    pub memory: MemoryId,
    pub version: VersionId,
    /// How the file looked while it matched that version.
    pub stamp: Option<FileStamp>,
    /// Whether an erasure has cleaned the file since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scrubbed: bool,
}

impl Tracked {
    pub fn of(record: &Record, stamp: Option<FileStamp>) -> Self {
        Self { memory: record.memory_id, version: record.id, stamp, scrubbed: false }
    }
}

/// A file's size and times, which show whether it has changed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredStamp", into = "StoredStamp")]
pub(super) struct FileStamp {
    size: u64,
    /// When its content was last written, in nanoseconds.
    written: u64,
    /// When its content, name or permissions last changed.
    changed: u64,
    /// Whether `written` was over a [`TICK`] ago, so that any later write has to change it.
    is_settled: bool,
}

type StoredStamp = (u64, u64, u64, bool);

impl From<StoredStamp> for FileStamp {
    fn from((size, written, changed, is_settled): StoredStamp) -> Self {
        Self { size, written, changed, is_settled }
    }
}

impl From<FileStamp> for StoredStamp {
    fn from(stamp: FileStamp) -> Self {
        (stamp.size, stamp.written, stamp.changed, stamp.is_settled)
    }
}

impl FileStamp {
    pub fn of(file: &Metadata) -> Self {
        let written = file.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        let age = written.elapsed().unwrap_or_else(|ahead| ahead.duration());
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            file.ctime().wrapping_mul(1_000_000_000).wrapping_add(file.ctime_nsec()) as u64
        };
        #[cfg(not(unix))]
        let changed = 0;
        let written = written.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self { size: file.len(), written: written.as_nanos() as u64, changed, is_settled: age > TICK }
    }

    pub fn size(self) -> u64 {
        self.size
    }

    /// Unlike [`looks_like`](Self::looks_like), this overlooks a rename or a removal.
    pub fn same_write(self, other: Self) -> bool {
        (self.size, self.written) == (other.size, other.written)
    }

    pub fn looks_like(self, other: Self) -> bool {
        self.same_write(other) && self.changed == other.changed
    }

    /// Whether a file that looks like `now` is sure to be unchanged.
    pub fn proves_unchanged(self, now: Self) -> bool {
        self.is_settled && self.looks_like(now)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Intent {
    /// It happened if the file staged for this version is gone.
    Place(MemoryPath, Tracked),
    /// It happened if the store has this commit.
    Upload(CommitId),
}

impl Baseline {
    pub fn new(prefix: &Prefix, read_only: bool) -> Self {
        let (cursor, waiting, files, paths) = Default::default();
        let (id, prefix) = (crate::store::unique_id("folder"), prefix.to_string());
        Self { format: FORMAT, id, prefix, read_only, cursor, missed_erasures: 0, waiting, files, paths }
    }

    pub fn exists(state: &Path) -> bool {
        state.join(FILE).exists()
    }

    /// The baseline kept in `state`, if any, with the intents of an unfinished sync.
    pub fn load(state: &Path) -> Result<Option<(Self, Vec<Intent>)>> {
        let file = state.join(FILE);
        let bytes = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(|e| Error::io(&file, e))?,
        };
        let (first, rest) = bytes.split_at(memchr::memchr(b'\n', &bytes).unwrap_or(bytes.len()));
        let mut baseline: Self = serde_json::from_slice(first).map_err(|error| {
            Error::Invalid(format!("{} is damaged ({error}); delete it and sync again", file.display()))
        })?;
        if baseline.format > FORMAT {
            return Err(Error::NewerFormat {
                what: file.display().to_string(),
                found: baseline.format,
                supported: FORMAT,
            });
        }
        baseline.paths = baseline.files.iter().map(|(path, entry)| (entry.memory, path.clone())).collect();
        // A line cut short by a kill announces a step that never began.
        Ok(Some((baseline, crate::json::sound_lines(rest))))
    }

    /// Replaces the file in `state`, and with it every intent.
    pub fn save(&self, state: &Path) -> Result<()> {
        let (new, file) = (state.join("baseline.new"), state.join(FILE));
        let write = || {
            let mut out = BufWriter::new(File::create(&new)?);
            serde_json::to_writer(&mut out, self)?;
            out.into_inner()?.sync_data()?;
            fs::rename(&new, &file)
        };
        write().map_err(|e| Error::io(&file, e))?;
        private::sync_dir(state)
    }

    pub fn announce(state: &Path, intents: impl IntoIterator<Item = Intent>) -> Result<()> {
        let file = state.join(FILE);
        let write = || {
            let mut lines = Vec::new();
            for intent in intents {
                lines.push(b'\n');
                serde_json::to_writer(&mut lines, &intent)?;
            }
            let mut out = File::options().append(true).open(&file)?;
            out.write_all(&lines).and_then(|()| out.sync_data())
        };
        write().map_err(|e| Error::io(&file, e))
    }

    pub fn files(&self) -> &BTreeMap<MemoryPath, Tracked> {
        &self.files
    }

    pub fn get(&self, path: &MemoryPath) -> Option<Tracked> {
        self.files.get(path).copied()
    }

    /// Where the folder has this memory.
    pub fn find(&self, memory: MemoryId) -> Option<(MemoryPath, Tracked)> {
        let path = self.paths.get(&memory)?;
        Some((path.clone(), self.get(path)?))
    }

    /// Takes the place of any entry for the same memory. Another memory at this path is fetched again.
    pub fn insert(&mut self, path: MemoryPath, entry: Tracked) {
        self.forget(entry.memory);
        self.paths.insert(entry.memory, path.clone());
        if let Some(evicted) = self.files.insert(path, entry) {
            self.paths.remove(&evicted.memory);
            self.waiting.insert(evicted.memory);
        }
    }

    pub fn forget(&mut self, memory: MemoryId) {
        if let Some(path) = self.paths.remove(&memory) {
            self.files.remove(&path);
        }
    }

    /// Takes in a version that was made from this folder.
    pub fn uploaded(&mut self, record: &Record, stamp: Option<FileStamp>) {
        match record.live_path() {
            Some(path) => self.insert(path.clone(), Tracked::of(record, stamp)),
            None => self.forget(record.memory_id),
        }
    }
}
