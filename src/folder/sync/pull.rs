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
    baseline::{FileStamp, Intent, TICK, Tracked},
    checkout::{Checkout, FoundFile, SharedCheckout, set_read_only},
    overwrite::overwrite,
    store_changes::StoreChanges,
    suspects::Suspects,
};
use crate::{
    Error, Loaded, Memory, MemoryId, MemoryPath, Query, Record, Result, Sha256, Store, StoreExt,
    folder::{Reason, names, scan},
    merge, private,
    store::{MOST_CONTENT_BYTES, batches},
};

/// How many files are changed between two flushes, each perhaps held open.
const BATCH_FILES: usize = 128;

/// A note to put in the folder.
struct Arrival {
    /// The note's path, unless the folder has renamed it.
    path: MemoryPath,
    memory: Memory,
    origin: FileOrigin,
}

/// What the store knows of the dirty file that is in an arrival's place.
#[derive(Default)]
struct FileOrigin {
    /// The text that it started from.
    base: Option<String>,
    /// The hashes that the note has had, if the file has no baseline.
    hashes: Vec<Sha256>,
    /// Whether it may hold redacted text.
    may_hold_erased: bool,
}

pub(super) async fn pull(
    store: &dyn Store,
    checkout: &SharedCheckout,
    mut changes: StoreChanges,
    suspects: &Suspects,
) -> Result<()> {
    changes.add_waiting(store, checkout).await?;
    checkout.lock().baseline.waiting.clear();
    let mut wanted = checkout.with(move |checkout| checkout.make_way(changes.notes)).await?;
    wanted.sort_unstable_by(|a, b| a.1.cmp(&b.1));
    for some in wanted.chunks(BATCH_FILES) {
        let paths: BTreeMap<_, _> = some.iter().map(|(record, path)| (record.memory_id, path)).collect();
        for batch in batches(some.iter().map(|(record, _)| Record::clone(record)).collect()) {
            // A version that is redacted before it loads has a newer version, which the next sync finds.
            let (Loaded { memories, damaged }, mut arrivals) = (store.load_sound(batch).await?, Vec::new());
            for memory in memories {
                let path = paths[&memory.record.memory_id].clone();
                let origin = origin(store, checkout, &path, &memory.record, suspects).await?;
                arrivals.push(Arrival { origin, path, memory });
            }
            for damage in damaged {
                if let Some((record, path)) = some.iter().find(|(record, _)| record.id == damage.version) {
                    checkout.lock().postpone(path, record.memory_id, Reason::Damaged(damage.cause))?;
                }
            }
            checkout.with(move |checkout| checkout.receive(arrivals)).await?;
        }
    }
    let mut checkout = checkout.lock();
    (checkout.baseline.cursor, checkout.done.position) = (changes.cursor, changes.cursor.position);
    Ok(())
}

async fn origin(
    store: &dyn Store,
    checkout: &SharedCheckout,
    path: &MemoryPath,
    arriving: &Record,
    suspects: &Suspects,
) -> Result<FileOrigin> {
    let (entry, base) = {
        let checkout = checkout.lock();
        if !checkout.dirty.contains(path) {
            return Ok(FileOrigin::default());
        }
        (checkout.baseline.get(path), checkout.bases.get(&arriving.memory_id).cloned())
    };
    let own = entry.filter(|entry| entry.memory == arriving.memory_id);
    if let Some(base) = store.load_sound(own.and(base.clone()).into_iter().collect()).await?.memories.pop() {
        return Ok(FileOrigin { base: Some(base.text), ..FileOrigin::default() });
    }
    let versions = store.pages(Query::of(arriving.memory_id)).try_concat().await?;
    let may_hold_erased =
        suspects.cover(path, arriving.memory_id) || versions.iter().any(|it| it.redacted_at.is_some());
    let mut origin = FileOrigin { may_hold_erased, ..FileOrigin::default() };
    match own {
        None if entry.is_none() => {
            origin.hashes = versions.iter().filter_map(|version| version.content_sha256).collect()
        }
        Some(entry) if entry.scrubbed => {
            // The commit that redacted the base also saved it, cleaned as the file was.
            let erased_at = base.and_then(|base| base.redacted_at);
            let cleaned = versions
                .into_iter()
                .filter(|it| it.previous == Some(entry.version) && Some(it.created_at) == erased_at);
            let cleaned = store.load_sound(cleaned.collect()).await?.memories.pop();
            (origin.base, origin.may_hold_erased) = (cleaned.map(|base| base.text), false);
        }
        _ => {}
    }
    Ok(origin)
}

/// A file written to the staging directory, and the note that it comes from.
struct StagedFile {
    path: MemoryPath,
    record: Record,
    merged: bool,
    stamp: FileStamp,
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
        entry: Tracked,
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
        // A file that an erasure has cleaned is safe, unless its note was forgotten since.
        let may_hold_erased = base.is_none_or(|base| base.redacted_at.is_some()) && (!entry.scrubbed || to.is_none());
        // A file that moves, and is not made anew, keeps what is written through an open handle.
        if let Some(to) = to.as_ref().filter(|_| !(dirty && may_hold_erased))
            && self.baseline.get(to).is_none()
            && let Ok((free, false)) = self.disk.prepare(self.relative(to))
        {
            return self.relocate(path, entry, to, free).map(|()| Some(to.clone()));
        }
        match &to {
            _ if !dirty => {
                self.unlink(path, |location, old| fs::remove_file(location).map(|()| old))?;
                self.done.removed.push(path.clone());
            }
            _ if may_hold_erased => drop(self.set_aside(path, names::UNSYNCED)?),
            None => {
                let deleted = latest.filter(|latest| !latest.is_live());
                self.revivals.extend(deleted.map(|_| (path.clone(), entry.memory)));
            }
            Some(_) => drop(self.set_aside(path, names::CONFLICT)?),
        }
        self.baseline.forget(entry.memory);
        self.tidy_above(&location);
        Ok(to)
    }

    /// Moves the file at `path` to `free`, which is the location of `to`.
    fn relocate(&mut self, path: &MemoryPath, entry: Tracked, to: &MemoryPath, free: PathBuf) -> Result<(), Reason> {
        let FoundFile { location, stamp } = self.found.get(path).ok_or(Reason::Busy)?.clone();
        move_to_free(&location, &free).map_err(|e| Reason::io(&free, e))?;
        self.found.remove(path);
        self.baseline.insert(to.clone(), entry);
        let was_dirty = self.dirty.remove(path);
        if !self.track(to, free)?.same_write(stamp) || was_dirty {
            self.dirty.insert(to.clone());
        } else {
            self.done.removed.push(path.clone());
        }
        self.touch(&location);
        self.tidy_above(&location);
        Ok(())
    }

    /// Stages the files, announces them, and only then moves them into place.
    fn receive(&mut self, arrivals: Vec<Arrival>) -> Result<()> {
        private::create_dir(&self.staging())?;
        let (mut staged, mut files) = (Vec::new(), Vec::new());
        for Arrival { path, memory, origin } in arrivals {
            match self.reconcile(&path, &memory, origin) {
                Err(reason) => self.postpone(&path, memory.record.memory_id, reason)?,
                Ok(None) => {}
                Ok(Some(text)) => {
                    let written = self.stage(&path, &memory.record, &text);
                    let (file, stamp) = written.map_err(|e| Error::io(self.staging(), e))?;
                    let merged = text != memory.text || path != memory.path;
                    staged.push(StagedFile { path, record: memory.record, merged, stamp });
                    files.push(file);
                }
            }
        }
        flush_together(&files).map_err(|e| Error::io(self.staging(), e))?;
        private::sync_dir(&self.staging())?;
        self.announce(staged.iter().map(|file| Intent::Place(file.path.clone(), Tracked::of(&file.record, None))))?;
        for file in staged {
            if let Err(reason) = self.place(&file) {
                self.postpone(&file.path, file.record.memory_id, reason)?;
            }
        }
        self.flush()
    }

    /// The text to write at `path`, if any, once an edited file there has been merged or set aside.
    fn reconcile(&mut self, path: &MemoryPath, memory: &Memory, origin: FileOrigin) -> Result<Option<String>, Reason> {
        if self.missing.remove(path) {
            self.fetch_again(path);
            self.raced = true;
        }
        let other = self.baseline.get(path).filter(|entry| entry.memory != memory.record.memory_id);
        if other.is_some() && !self.dirty.contains(path) {
            // Another note's file is here. Either it could not be moved, which is reported, or that
            // note moved after the feed was read.
            let stuck = other.is_some_and(|other| self.baseline.waiting.contains(&other.memory));
            return Err(if stuck { Reason::InTheWay } else { Reason::Busy });
        }
        let Some(file) = self.found.get(path).filter(|_| self.dirty.contains(path)).cloned() else {
            return Ok(Some(memory.text.clone()));
        };
        let ours = scan::read(&file.location, MOST_CONTENT_BYTES)?;
        if other.is_none() && ours == memory.text.as_bytes() && *path == memory.path && !self.baseline.read_only {
            self.dirty.remove(path);
            self.baseline.insert(path.clone(), Tracked::of(&memory.record, Some(file.stamp)));
            return Ok(None);
        }
        let merged =
            origin.base.zip(str::from_utf8(&ours).ok()).and_then(|(base, ours)| merge::text(&base, ours, &memory.text));
        if merged.is_none() && !origin.hashes.contains(&Sha256::of(&ours)) {
            let label =
                if origin.may_hold_erased || self.baseline.read_only { names::UNSYNCED } else { names::CONFLICT };
            match (self.set_aside(path, label)?, other) {
                (Some(copy), Some(other)) => self.baseline.insert(copy, other),
                (None, Some(_)) => self.fetch_again(path),
                (_, None) => {}
            }
        }
        Ok(Some(merged.unwrap_or_else(|| memory.text.clone())))
    }

    fn stage(&self, path: &MemoryPath, record: &Record, text: &str) -> io::Result<(File, FileStamp)> {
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
        file.metadata().map(|written| (file, FileStamp::of(&written)))
    }

    fn place(&mut self, StagedFile { path, record, merged, stamp }: &StagedFile) -> Result<(), Reason> {
        let staged = self.staged(record.id);
        let location = match self.found.get(path).map(|old| old.location.clone()) {
            Some(location) => {
                self.unlink(path, |location, old| overwrite(location, old, &staged)).map(|()| location)?
            }
            None => self.claim(path, &staged)?,
        };
        self.baseline.insert(path.clone(), Tracked::of(record, None));
        let placed = self.track(path, location)?;
        if *merged {
            self.dirty.insert(path.clone());
            self.done.merged.push(path.clone());
        } else {
            self.baseline.insert(path.clone(), Tracked::of(record, placed.same_write(*stamp).then_some(placed)));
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
