//! Bringing the store's changes into the folder.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use futures_util::TryStreamExt;
use tempfile::TempPath;

use super::{
    baseline::{Entry, Intent, Stamp, TICK},
    checkout::{Checkout, Shared, set_read_only},
};
use crate::{
    Cursor, Error, Memory, MemoryId, MemoryPath, Operation, Prefix, Query, Record, Result, Sha256, Space, Store,
    StoreExt,
    folder::{Reason, names, scan},
    merge, private,
    store::{MOST_CONTENT_BYTES, batches},
};

/// How many files are changed between two flushes, each perhaps held open.
const BATCH_FILES: usize = 128;

/// What happened in the store since the last sync.
pub(super) struct News {
    /// The newest version of each note that changed, where one is left. Boxed, as a first sync
    /// moves them all from one collection to the next.
    notes: BTreeMap<MemoryId, Option<Box<Record>>>,
    cursor: Cursor,
    /// Whether anything may have been redacted.
    pub redactions: bool,
}

impl News {
    /// Follows the change feed. Only a first sync, or one that pruning left behind, lists the store.
    /// The latter cannot check that this is the same store, so the folder must be `recognised`.
    pub async fn read(store: &dyn Store, checkout: &Shared, prefix: &Prefix, recognised: bool) -> Result<Self> {
        let status = store.status().await?;
        let since = checkout.lock().baseline.cursor;
        let mut news = Self { notes: BTreeMap::new(), cursor: since, redactions: false };
        if since.position == 0 || since.position < status.horizon && recognised {
            news.notes = checkout.lock().baseline.files().values().map(|entry| (entry.memory, None)).collect();
            (news.cursor, news.redactions) = (status.cursor, since.position > 0);
            let mut heads = store.walk(prefix.clone());
            while let Some(head) = heads.try_next().await? {
                news.notes.insert(head.memory_id, Some(head.into()));
            }
            return Ok(news);
        }
        loop {
            let changes = store.changes(news.cursor).await.map_err(|error| match error {
                Error::PositionLost { .. } => Error::Invalid(format!(
                    "this folder was synced with another store, or with a history that this one no longer has; \
                     sync another directory, or delete {} in this one to start afresh",
                    names::STATE
                )),
                other => other,
            })?;
            if changes.records.is_empty() {
                return Ok(news);
            }
            news.cursor = changes.cursor;
            news.redactions |= changes.records.iter().any(|record| record.operation == Operation::Redacted);
            let notes = changes.records.into_iter().filter(|record| record.space == Space::Notes);
            news.notes.extend(notes.map(|record| (record.memory_id, Some(record.into()))));
        }
    }
}

/// A note to put in the folder.
struct Arrival {
    /// The note's path, unless the folder has renamed it.
    path: MemoryPath,
    memory: Memory,
    past: Past,
}

/// What the store knows of the dirty file that is in an arrival's place.
#[derive(Default)]
struct Past {
    /// The text that it started from.
    base: Option<String>,
    /// The hashes that the note has had, if the file has no baseline.
    hashes: Vec<Sha256>,
    /// Whether it may hold redacted text.
    tainted: bool,
}

pub(super) async fn pull(store: &dyn Store, checkout: &Shared, mut news: News) -> Result<()> {
    let waiting = std::mem::take(&mut checkout.lock().baseline.waiting);
    for memory in waiting {
        news.notes.insert(memory, store.latest(memory).await?.map(Box::new));
    }
    let mut wanted = checkout.with(move |checkout| checkout.make_way(news.notes)).await?;
    wanted.sort_unstable_by(|a, b| a.1.cmp(&b.1));
    for some in wanted.chunks(BATCH_FILES) {
        let paths: BTreeMap<_, _> = some.iter().map(|(record, path)| (record.memory_id, path)).collect();
        for batch in batches(some.iter().map(|(record, _)| Record::clone(record)).collect()) {
            let mut arrivals = Vec::new();
            // One that is redacted before it loads has a newer version, which the next sync finds.
            for memory in store.load(batch).await? {
                let path = paths[&memory.record.memory_id].clone();
                arrivals.push(Arrival { past: past(store, checkout, &path, &memory.record).await?, path, memory });
            }
            checkout.with(move |checkout| checkout.receive(arrivals)).await?;
        }
    }
    let mut checkout = checkout.lock();
    (checkout.baseline.cursor, checkout.done.position) = (news.cursor, news.cursor.position);
    Ok(())
}

async fn past(store: &dyn Store, checkout: &Shared, path: &MemoryPath, arriving: &Record) -> Result<Past> {
    let (entry, base) = {
        let checkout = checkout.lock();
        if !checkout.dirty.contains(path) {
            return Ok(Past::default());
        }
        (checkout.baseline.get(path), checkout.bases.get(&arriving.memory_id).cloned())
    };
    let own = entry.filter(|entry| entry.memory == arriving.memory_id);
    if let Some(base) = store.load(own.and(base.clone()).into_iter().collect()).await?.pop() {
        return Ok(Past { base: Some(base.text), ..Past::default() });
    }
    let versions = store.pages(Query::of(arriving.memory_id)).try_concat().await?;
    let mut past = Past { tainted: versions.iter().any(|version| version.redacted_at.is_some()), ..Past::default() };
    match own {
        None if entry.is_none() => past.hashes = versions.iter().filter_map(|version| version.content_sha256).collect(),
        Some(entry) if entry.scrubbed => {
            // The commit that redacted the base also saved it, cleaned as the file was.
            let erased_at = base.and_then(|base| base.redacted_at);
            let cleaned = versions
                .into_iter()
                .filter(|it| it.previous == Some(entry.version) && Some(it.created_at) == erased_at);
            (past.base, past.tainted) = (store.load(cleaned.collect()).await?.pop().map(|base| base.text), false);
        }
        _ => {}
    }
    Ok(past)
}

/// A file written to the staging directory, and the note that it comes from.
struct Staged {
    path: MemoryPath,
    record: Record,
    merged: bool,
    stamp: Stamp,
}

impl Checkout {
    /// Removes and moves the files whose notes have left their paths. Gives the versions to fetch,
    /// each with the path that it is for.
    fn make_way(&mut self, notes: BTreeMap<MemoryId, Option<Box<Record>>>) -> Result<Vec<(Box<Record>, MemoryPath)>> {
        let mut notes = Vec::from_iter(notes);
        // Clean files go first, since an edited one may be moving into their place.
        notes.sort_by_cached_key(|(id, _)| self.baseline.find(*id).is_some_and(|(path, _)| self.dirty.contains(&path)));
        let mut wanted = Vec::new();
        for (nth, (memory, latest)) in notes.into_iter().enumerate() {
            let to = latest.as_deref().and_then(Record::live_path).filter(|path| self.prefix.contains(path)).cloned();
            let to = match self.baseline.find(memory) {
                None => to,
                Some((_, entry)) if latest.as_ref().is_some_and(|latest| latest.id == entry.version) => None,
                Some((path, entry)) => match self.vacate(&path, entry, latest.as_deref(), to) {
                    Ok(to) => to,
                    Err(reason) => self.postpone(&path, memory, reason).map(|()| None)?,
                },
            };
            wanted.extend(latest.zip(to));
            if nth % BATCH_FILES == 0 {
                self.flush()?;
            }
        }
        // A file renamed here onto a path that the store has given away waits until it is moved aside.
        let given: HashSet<_> = wanted.iter().filter_map(|(record, _)| record.path.clone()).collect();
        let displaced =
            wanted.extract_if(.., |(record, path)| record.path.as_ref() != Some(path) && given.contains(path));
        for (record, _) in displaced {
            self.baseline.waiting.insert(record.memory_id);
            self.raced = true;
        }
        self.flush().map(|()| wanted)
    }

    /// Deals with the file at `path`, whose note now belongs at `to`. Gives where the note is wanted.
    fn vacate(
        &mut self,
        path: &MemoryPath,
        entry: Entry,
        latest: Option<&Record>,
        to: Option<MemoryPath>,
    ) -> Result<Option<MemoryPath>, Reason> {
        // An edit or a rename in the store outweighs a deletion here.
        if self.missing.remove(path) {
            self.baseline.forget(entry.memory);
            return Ok(to);
        }
        let location = self.found.get(path).ok_or(Reason::InTheWay)?.location.clone();
        let (dirty, base) = (self.dirty.contains(path), self.bases.get(&entry.memory));
        let renamed_here = dirty && to.is_some() && to == base.and_then(|base| base.path.clone());
        if to.as_ref() == Some(path) || renamed_here {
            return Ok(Some(path.clone()));
        }
        let tainted = !entry.scrubbed && base.is_none_or(|base| base.redacted_at.is_some());
        match &to {
            _ if !dirty => {
                self.retire(path, |file| fs::remove_file(file))?;
                self.done.removed.push(path.clone());
            }
            _ if tainted => drop(self.set_aside(path, names::UNSYNCED)?),
            None => {
                let deleted = latest.filter(|latest| !latest.is_live());
                self.revivals.extend(deleted.map(|_| (path.clone(), entry.memory)));
            }
            Some(to) => match self.disk.prepare(self.relative(to)) {
                Ok((free, false)) if self.baseline.get(to).is_none() => {
                    move_to_free(&location, &free).map_err(|e| Reason::io(&free, e))?;
                    self.found.remove(path);
                    self.dirty.remove(path);
                    self.dirty.insert(to.clone());
                    self.baseline.insert(to.clone(), entry);
                    self.track(to, free)?;
                    self.touch(&location);
                    self.tidy_above(&location);
                    return Ok(Some(to.clone()));
                }
                _ => drop(self.set_aside(path, names::CONFLICT)?),
            },
        }
        self.baseline.forget(entry.memory);
        self.tidy_above(&location);
        Ok(to)
    }

    /// Stages the files, announces them, and only then moves them into place.
    fn receive(&mut self, arrivals: Vec<Arrival>) -> Result<()> {
        private::create_dir(&self.staging())?;
        let (mut staged, mut files) = (Vec::new(), Vec::new());
        for Arrival { path, memory, past } in arrivals {
            match self.reconcile(&path, &memory, past) {
                Err(reason) => self.postpone(&path, memory.record.memory_id, reason)?,
                Ok(None) => {}
                Ok(Some(text)) => {
                    let written = self.stage(&path, &memory.record, &text);
                    let (file, stamp) = written.map_err(|e| Error::io(self.staging(), e))?;
                    let merged = text != memory.text || path != memory.path;
                    staged.push(Staged { path, record: memory.record, merged, stamp });
                    files.push(file);
                }
            }
        }
        flush_together(&files).map_err(|e| Error::io(self.staging(), e))?;
        private::sync_dir(&self.staging())?;
        self.announce(staged.iter().map(|file| Intent::Place(file.path.clone(), Entry::of(&file.record, None))))?;
        for file in staged {
            if let Err(reason) = self.place(&file) {
                self.postpone(&file.path, file.record.memory_id, reason)?;
            }
        }
        self.flush()
    }

    /// The text to write at `path`, if any, once an edited file there has been merged or set aside.
    fn reconcile(&mut self, path: &MemoryPath, memory: &Memory, past: Past) -> Result<Option<String>, Reason> {
        if self.missing.remove(path) {
            self.fetch_again(path);
            self.raced = true;
        }
        let other = self.baseline.get(path).filter(|entry| entry.memory != memory.record.memory_id);
        if other.is_some() && !self.dirty.contains(path) {
            // Either that note could not leave, which is reported, or it left after the feed was read.
            let stuck = other.is_some_and(|other| self.baseline.waiting.contains(&other.memory));
            return Err(if stuck { Reason::InTheWay } else { Reason::Busy });
        }
        let Some(file) = self.found.get(path).filter(|_| self.dirty.contains(path)).cloned() else {
            return Ok(Some(memory.text.clone()));
        };
        let ours = scan::read(&file.location, MOST_CONTENT_BYTES)?;
        if other.is_none() && ours == memory.text.as_bytes() && *path == memory.path && !self.baseline.read_only {
            self.dirty.remove(path);
            self.baseline.insert(path.clone(), Entry::of(&memory.record, Some(file.stamp)));
            return Ok(None);
        }
        let merged =
            past.base.zip(str::from_utf8(&ours).ok()).and_then(|(base, ours)| merge::text(&base, ours, &memory.text));
        if merged.is_none() && !past.hashes.contains(&Sha256::of(&ours)) {
            let label = if past.tainted || self.baseline.read_only { names::UNSYNCED } else { names::CONFLICT };
            match (self.set_aside(path, label)?, other) {
                (Some(copy), Some(other)) => self.baseline.insert(copy, other),
                (None, Some(_)) => self.fetch_again(path),
                (_, None) => {}
            }
        }
        Ok(Some(merged.unwrap_or_else(|| memory.text.clone())))
    }

    fn stage(&self, path: &MemoryPath, record: &Record, text: &str) -> io::Result<(File, Stamp)> {
        let location = self.staged(record.id);
        let mut file = File::create(&location)?;
        file.write_all(text.as_bytes())?;
        // With a time in the past, any edit shows in the stamp, however soon it comes.
        let past = SystemTime::now() - 2 * TICK;
        file.set_modified(SystemTime::try_from(record.created_at).map_or(past, |made| made.min(past)))?;
        if let Some(old) = self.found.get(path).and_then(|old| old.location.metadata().ok()) {
            file.set_permissions(old.permissions())?;
        }
        if self.baseline.read_only {
            set_read_only(&location, true)?;
        }
        file.metadata().map(|written| (file, Stamp::of(&written)))
    }

    fn place(&mut self, Staged { path, record, merged, stamp }: &Staged) -> Result<(), Reason> {
        let staged = self.staged(record.id);
        let location = match self.found.get(path).map(|old| old.location.clone()) {
            Some(location) => self.retire(path, |old| fs::rename(&staged, old)).map(|()| location)?,
            None => self.claim(path, &staged)?,
        };
        self.baseline.insert(path.clone(), Entry::of(record, None));
        let placed = self.track(path, location)?;
        if *merged {
            self.dirty.insert(path.clone());
            self.done.merged.push(path.clone());
        } else {
            self.baseline.insert(path.clone(), Entry::of(record, placed.same_write(*stamp).then_some(placed)));
            self.dirty.remove(path);
            self.done.downloaded.push(path.clone());
        }
        Ok(())
    }

    fn claim(&mut self, path: &MemoryPath, staged: &Path) -> Result<PathBuf, Reason> {
        if names::is_copy(path.file_name(), names::UNSYNCED) {
            return Err(Reason::Reserved);
        }
        let (location, _) = self.disk.prepare(self.relative(path))?;
        match move_to_free(staged, &location) {
            Ok(()) => Ok(location),
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(Reason::io(&location, error)),
            Err(_) if names::is_litter(path.file_name()) => Err(Reason::Differs),
            Err(_) => Err(Reason::Busy),
        }
    }

    /// Leaves a note for a later pass. Its file cannot be uploaded until then.
    fn postpone(&mut self, path: &MemoryPath, memory: MemoryId, reason: Reason) -> Result<()> {
        self.baseline.waiting.insert(memory);
        self.dirty.remove(path);
        self.skip(path, reason)
    }
}

/// Flushes that wait side by side share the disk's journal commits.
fn flush_together(files: &[File]) -> io::Result<()> {
    const FILES_PER_THREAD: usize = 8;
    std::thread::scope(|scope| {
        let flush = |some| std::thread::Builder::new().spawn_scoped(scope, move || flush_each(some));
        let threads = files.chunks(FILES_PER_THREAD).map(flush).collect::<io::Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| io::Error::other("a flush panicked"))?)
    })
}

fn flush_each(files: &[File]) -> io::Result<()> {
    files.iter().try_for_each(File::sync_all)
}

/// A rename that never replaces a file.
pub(super) fn move_to_free(from: &Path, to: &Path) -> io::Result<()> {
    let mut from = TempPath::try_from_path(from)?;
    from.disable_cleanup(true);
    from.persist_noclobber(to).map_err(|failed| failed.error)
}
