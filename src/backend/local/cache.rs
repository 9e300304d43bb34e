//! The notes that were read lately, from any local store that the process has open.

use std::{
    collections::BTreeMap,
    ops::Deref,
    path::Path,
    sync::{
        Arc, LazyLock, Weak,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use parking_lot::Mutex;
use quick_cache::{Weighter, sync::Cache};

use super::{
    database::Database,
    directory::FileId,
    stamp::{Stamp, StampFile},
};
use crate::{Memory, MemoryPath, Result};

const MOST_BYTES: u64 = 32 << 20;
/// About what an entry takes beside its texts.
const ENTRY_BYTES: usize = 512;
/// A section with no more notes than this is emptied without a walk through the whole cache.
const MOST_LISTED: usize = 32;

/// The [number](Section::number) of a section, and a path.
type Key = (u64, MemoryPath);
/// A note whose hash was checked, and a stamp at which it was current.
type Entry = (Stamp, Memory);
/// Locked while a connection to the section's database opens or closes.
type SectionSlot = Arc<Mutex<Weak<Section>>>;

static NOTES: LazyLock<Cache<Key, Entry, ByBytes>> = LazyLock::new(|| Cache::with_weighter(8192, MOST_BYTES, ByBytes));
static SECTIONS: Mutex<BTreeMap<FileId, SectionSlot>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Entry> for ByBytes {
    fn weight(&self, _: &Key, (_, Memory { path, text, record, .. }): &Entry) -> u64 {
        let evidence: usize = record.evidence.iter().map(|it| size_of_val(it) + it.line.len() + it.quote.len()).sum();
        let message = record.message.as_deref().map_or(0, str::len);
        (ENTRY_BYTES + path.as_str().len() + text.len() + message + evidence) as u64
    }
}

/// One database's part of the cache. Its connections share it, and it is emptied when the last one closes.
struct Section {
    /// No other section has it, since stamps compare only while their file stays open.
    number: u64,
    stamps: StampFile,
    /// That of the last stamp which was taken to read the database.
    log_salt: AtomicU64,
    /// The paths that it has cached, up to one more than [`MOST_LISTED`].
    paths: Mutex<Vec<MemoryPath>>,
}

impl Section {
    fn new(stamps: StampFile) -> Arc<Self> {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { number: NUMBERS.fetch_add(1, SeqCst), stamps, log_salt: 0.into(), paths: Mutex::default() })
    }

    /// Takes a stamp, and empties the section if any process may have purged since the last one.
    fn catch_up(&self) -> Option<Stamp> {
        let stamp = self.stamps.read()?;
        if self.log_salt.swap(stamp.log_salt(), SeqCst) != stamp.log_salt() {
            self.empty();
        }
        Some(stamp)
    }

    fn empty(&self) {
        let mut paths = self.paths.lock();
        if paths.len() > MOST_LISTED {
            NOTES.retain(|(section, _), _| *section != self.number);
        }
        paths.drain(..).for_each(|path| drop(NOTES.remove(&(self.number, path))));
    }

    fn read(&self, database: &Database, path: &MemoryPath) -> Result<Option<Memory>> {
        let key = (self.number, path.clone());
        let Some(stamp) = self.catch_up() else { return database.current(path, None) };
        let earlier = match NOTES.get(&key) {
            Some((read_at, memory)) if read_at == stamp => return Ok(Some(memory)),
            outdated => outdated.map(|(_, memory)| memory),
        };
        let found = database.current(path, earlier)?;
        if let Some(memory) = &found {
            NOTES.insert(key.clone(), (stamp, memory.clone()));
            let mut paths = self.paths.lock();
            if paths.len() <= MOST_LISTED && !paths.contains(path) {
                paths.push(path.clone());
            }
        }
        // A purge during the read may have emptied the section too early to reach this note.
        if found.is_none() || self.stamps.read().is_none_or(|now| now.log_salt() != stamp.log_salt()) {
            NOTES.remove(&key);
        }
        Ok(found)
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        self.empty();
    }
}

/// A connection that reads current notes through the cache.
pub(super) struct CachedDatabase {
    /// `None` only while this is dropped.
    database: Option<Database>,
    section: Option<Arc<Section>>,
    slot: SectionSlot,
}

impl CachedDatabase {
    pub fn open(dir: &Path, file: FileId) -> Result<Self> {
        let slot = {
            let mut sections = SECTIONS.lock();
            sections.retain(|_, slot| Arc::strong_count(slot) > 1);
            sections.entry(file).or_default().clone()
        };
        let mut shared = slot.lock();
        let database = Database::open(dir)?;
        let section = match shared.upgrade() {
            Some(section) => Some(section),
            None => StampFile::open(dir)?.map(Section::new),
        };
        *shared = section.as_ref().map(Arc::downgrade).unwrap_or_default();
        drop(shared);
        Ok(Self { database: Some(database), section, slot })
    }

    /// The note that is at `path` now.
    pub fn read(&self, path: &MemoryPath) -> Result<Option<Memory>> {
        match &self.section {
            Some(section) => section.read(self, path),
            None => self.current(path, None),
        }
    }

    /// Closes the connection so that the next one opens quickly.
    pub fn close_for_now(mut self) {
        // Another connection that began to open would wait for this one's lock, and this one for its slot.
        let _closing = self.slot.lock();
        self.database.take().into_iter().for_each(Database::close_keeping_short_log);
        self.section = None;
    }

    /// Purges the database, and drops its notes from the cache.
    pub fn purge(&self) -> Result<()> {
        let outcome = Database::purge(self);
        self.section.iter().for_each(|section| section.empty());
        outcome
    }
}

impl Deref for CachedDatabase {
    type Target = Database;

    fn deref(&self) -> &Database {
        self.database.as_ref().expect("it is open until it is dropped")
    }
}

impl Drop for CachedDatabase {
    /// Closes the connection before the [`StampFile`], and lets no other open in between.
    fn drop(&mut self) {
        let _closing = self.slot.lock();
        self.database = None;
        self.section = None;
    }
}
