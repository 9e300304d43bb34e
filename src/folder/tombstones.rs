//! Knowing a file that would bring back erased or forgotten text, without keeping that text.
//!
//! A hash of the text would let anyone test guesses of a short secret. So a tombstone has only a hash of
//! its *shape*: how long the words of each line are. Tombstones are current records, which no prune drops.

use std::{
    collections::{HashMap, HashSet},
    fs::Metadata,
    time::SystemTime,
};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::{
    Actor, Change, Commit, Content, Memory, MemoryId, MemoryPath, Operation, Prefix, Query, Record, Result, Sha256,
    Space, Store, StoreExt, error::if_found, store::unique_id, text::lines,
};

const IN_FORCE: &str = "tombstones/in-force";
const FOR_LATER: &str = "tombstones/for-later";
/// Keeps a record well under its size limit.
const MOST_IN_A_RECORD: usize = 20_000;

/// What is left of one version of a note whose content was removed.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Tombstone {
    /// The note, if every file at its path is to be suspect.
    memory: Option<MemoryId>,
    shape: Option<u64>,
    /// Sixteen bits of a hash of the file's name, which tell most files of one shape apart.
    name: Option<u16>,
    /// A hash of the path, if the note is gone and so cannot tell it.
    path: Option<u64>,
}

impl Tombstone {
    /// For a version whose text is not known.
    pub fn of(memory: MemoryId) -> Self {
        Self { memory: Some(memory), shape: None, name: None, path: None }
    }

    /// For a version that `text` is being erased from. Leave out a `path` that holds what is erased.
    pub fn erased(memory: MemoryId, path: Option<&MemoryPath>, text: &str) -> Self {
        Self { memory: Some(memory), shape: Some(shape(text)), name: path.map(name), path: None }
    }

    /// For a version of a note that is being forgotten.
    pub fn forgotten(record: &Record, text: Option<&str>) -> Self {
        let path = record.path.as_ref();
        let (shape, name) = (text.map(shape), path.map(name));
        Self { memory: Some(record.memory_id), shape, name, path: path.map(|path| hash(path.as_str())) }
    }

    /// For a version that came from a file and is being pruned. No erasure can search it afterwards.
    pub fn pruned(version: &Memory) -> Self {
        Self { memory: None, shape: Some(shape(&version.text)), name: Some(name(&version.path)), path: None }
    }

    /// The changes that store `tombstones`. Commit them no later than the removal.
    pub fn save(tombstones: impl IntoIterator<Item = Self>) -> Result<Vec<Change>> {
        save_in(&folder(IN_FORCE)?, tombstones)
    }

    /// Like [`save`](Self::save), but they count only from the next erasure on.
    pub fn save_for_later(tombstones: impl IntoIterator<Item = Self>) -> Result<Vec<Change>> {
        save_in(&folder(FOR_LATER)?, tombstones)
    }

    /// Brings those that were saved for later into force.
    pub async fn enforce(store: &dyn Store, actor: &Actor) -> Result<()> {
        let waiting: Vec<_> = store.walk(folder(FOR_LATER)?).try_collect().await?;
        for record in waiting {
            let rename = Change::rename(record.memory_id, folder(IN_FORCE)?.join(&new_name())?);
            store.commit(Commit::by(actor.clone()).with(rename)).await?;
        }
        Ok(())
    }
}

fn save_in(folder: &Prefix, tombstones: impl IntoIterator<Item = Tombstone>) -> Result<Vec<Change>> {
    let distinct = Vec::from_iter(HashSet::<_>::from_iter(tombstones));
    let save = |some: &[Tombstone]| Ok(Change::create(folder.join(&new_name())?, Content::json(&some)?));
    distinct.chunks(MOST_IN_A_RECORD).map(save).collect()
}

fn new_name() -> String {
    format!("{}.json", unique_id("removed"))
}

/// All of a store's tombstones.
#[derive(Default)]
pub(crate) struct Tombstones {
    memories: HashSet<MemoryId>,
    paths: HashSet<u64>,
    /// With each name that had the shape, and when it was last removed.
    shapes: HashMap<u64, HashMap<Option<u16>, SystemTime>>,
}

impl Tombstones {
    pub async fn read(store: &dyn Store) -> Result<Self> {
        let (mut all, mut records) = (Self::default(), store.memories(folder(IN_FORCE)?));
        while let Some(record) = records.try_next().await? {
            let removed = SystemTime::try_from(record.record.created_at).unwrap_or(SystemTime::UNIX_EPOCH);
            for Tombstone { memory, shape, name, path } in record.json::<Vec<Tombstone>>()? {
                all.memories.extend(memory);
                all.paths.extend(path);
                if let Some(shape) = shape {
                    all.shapes.entry(shape).or_default().insert(name, removed);
                }
            }
        }
        Ok(all)
    }

    /// Also takes in the paths of all notes that have lost a version's content, even to a plain
    /// redaction. That reads each of those notes.
    pub async fn with_paths(mut self, store: &dyn Store) -> Result<Self> {
        let markers = store.pages(Query::markers(Operation::Redacted, 0)).try_concat().await?;
        for id in markers.into_iter().filter_map(|marker| marker.previous) {
            let version = if_found(store.version(id).await)?;
            if let Some(version) = version.filter(|it| it.space == Space::Notes && it.redacted_at.is_some()) {
                self.memories.insert(version.memory_id);
                self.paths.extend(version.path.map(|path| hash(path.as_str())));
            }
        }
        for &memory in &self.memories {
            let path = store.latest(memory).await?.and_then(|latest| latest.path);
            self.paths.extend(path.map(|path| hash(path.as_str())));
        }
        Ok(self)
    }

    pub fn is_empty(&self) -> bool {
        self.memories.is_empty() && self.shapes.is_empty()
    }

    /// Whether text was removed from this note.
    pub fn has_memory(&self, memory: MemoryId) -> bool {
        self.memories.contains(&memory)
    }

    /// Whether text was removed from a note at this path, so that any file there may still hold it.
    pub fn has_path(&self, path: &MemoryPath) -> bool {
        !self.paths.is_empty() && self.paths.contains(&hash(path.as_str()))
    }

    /// Whether a file that is about to be copied in may hold removed text, judging by its path or its shape.
    pub fn may_be_in(&self, path: &MemoryPath, text: &[u8], file: impl FnOnce() -> Option<Metadata>) -> bool {
        self.has_path(path) || self.has_file(path, text, file)
    }

    /// Whether this looks like the file of a removed version. A copy keeps its name, and a file that
    /// was renamed or touched is still older than the removal.
    pub fn has_file(&self, path: &MemoryPath, text: &[u8], file: impl FnOnce() -> Option<Metadata>) -> bool {
        let shape = || shape(&String::from_utf8_lossy(text));
        let Some(names) = (!self.shapes.is_empty()).then(|| self.shapes.get(&shape())).flatten() else { return false };
        let made = file().and_then(|file| [file.created(), file.modified()].into_iter().flatten().min());
        names.iter().any(|(had, &removed)| had.is_none_or(|had| had == name(path)) || made <= Some(removed))
    }
}

fn folder(name: &str) -> Result<Prefix> {
    Ok(MemoryPath::system(name)?.as_folder())
}

fn shape(text: &str) -> u64 {
    let mut lengths = Vec::new();
    for line in lines(text).filter(|line| !line.trim().is_empty()) {
        lengths.extend(line.split_whitespace().map(|word| u8::try_from(word.chars().count()).unwrap_or(u8::MAX)));
        lengths.push(0);
    }
    hash(lengths)
}

fn name(path: &MemoryPath) -> u16 {
    hash(path.file_name()) as u16
}

fn hash(bytes: impl AsRef<[u8]>) -> u64 {
    Sha256::of(bytes).short()
}
