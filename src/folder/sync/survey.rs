//! What happened in the folder since the last sync.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Bound,
    path::Path,
};

use super::{
    baseline::{FileStamp, Tracked},
    checkout::{Checkout, FoundFile, SharedCheckout},
};
use crate::{
    Error, Memory, MemoryPath, Prefix, Result, Sha256, Store, StoreExt,
    error::if_found,
    folder::{Reason, Skipped, names, scan},
};

/// Bounds the search for files that were both renamed and edited, on each side.
const MOST_COMPARED: usize = 100;

/// Sorts the files into clean, dirty and missing. After a `missed_erasure` any edit could hold the erased
/// text, so all are set aside. `arriving` has the paths of the notes that are about to be downloaded.
pub(super) async fn survey(
    store: &dyn Store,
    checkout: &SharedCheckout,
    arriving: BTreeSet<MemoryPath>,
    missed_erasure: bool,
) -> Result<()> {
    let uncertain = checkout.with(move |checkout| checkout.scan(&arriving)).await?;
    let mut bases = HashMap::new();
    for (_, entry) in &uncertain {
        bases.extend(if_found(store.version(entry.version).await)?.map(|base| (entry.memory, base)));
    }
    let lost = checkout.with(move |checkout| {
        checkout.bases = bases;
        uncertain.into_iter().for_each(|(path, entry)| checkout.compare(path, entry));
        if missed_erasure || checkout.baseline.read_only {
            checkout.undo_edits(missed_erasure)?;
        }
        checkout.match_renames();
        let lost = checkout.missing.iter().filter_map(|path| checkout.bases.get(&checkout.baseline.get(path)?.memory));
        let wanted = if checkout.rename_targets().is_empty() { 0 } else { MOST_COMPARED };
        Ok(lost.take(wanted).cloned().collect())
    });
    let lost = store.load_sound(lost.await?).await?.memories;
    checkout
        .with(move |checkout| {
            checkout.match_edited_renames(&lost);
            checkout.refill_if_emptied();
            Ok(())
        })
        .await
}

impl FoundFile {
    fn of(prefix: &Prefix, relative: &Path, entry: walkdir::DirEntry) -> Result<(MemoryPath, Self), Reason> {
        let path = names::note_path(prefix, relative)?;
        let stamp = FileStamp::of(&entry.metadata().map_err(|e| Reason::io(entry.path(), e.into()))?);
        Ok((path, Self { location: entry.into_path(), stamp }))
    }
}

impl Checkout {
    /// Lists the files, and gives the baseline's entries whose files may have changed.
    pub fn scan(&mut self, arriving: &BTreeSet<MemoryPath>) -> Result<Vec<(MemoryPath, Tracked)>> {
        (self.found, self.dirty, self.missing, self.revivals, self.done.skipped, self.raced) = Default::default();
        let (mut unseen, files) = (HashSet::new(), self.baseline.files());
        let has_note = |relative: &Path| {
            names::note_path(&self.prefix, relative).is_ok_and(|path| {
                let folder = path.as_folder();
                let after = (Bound::Excluded(folder.as_str()), Bound::Unbounded);
                let next =
                    [files.range::<str, _>(after).next().map(|(path, _)| path), arriving.range::<str, _>(after).next()];
                files.contains_key(&path)
                    || arriving.contains(&path)
                    || next.into_iter().flatten().any(|next| folder.contains(next))
            })
        };
        for (relative, entry) in scan::notes(&self.disk.root, has_note) {
            let reason = match entry.and_then(|entry| FoundFile::of(&self.prefix, &relative, entry)) {
                Ok((path, _)) if self.found.contains_key(&path) => Reason::SameName,
                Ok((path, file)) => {
                    self.dirty.extend((!files.contains_key(&path)).then(|| path.clone()));
                    self.found.insert(path, file);
                    continue;
                }
                Err(Reason::Failed(error)) if relative.as_os_str().is_empty() => return Err(error),
                Err(reason) => reason,
            };
            if !matches!(reason, Reason::Reserved | Reason::Litter | Reason::Hidden) {
                self.done.skipped.push(Skipped::new(&relative, reason)?);
            }
            unseen.extend(names::note_path(&self.prefix, &relative));
        }
        let mut uncertain = Vec::new();
        for (path, entry) in self.baseline.files() {
            match self.found.get(path) {
                Some(file) if entry.stamp.is_some_and(|stamp| stamp.proves_unchanged(file.stamp)) => continue,
                Some(_) => {}
                // What lies behind a link or in an unreadable directory has not been deleted.
                None if path.ancestors().chain([path.clone()]).any(|above| unseen.contains(&above)) => continue,
                None => drop(self.missing.insert(path.clone())),
            }
            uncertain.push((path.clone(), *entry));
        }
        Ok(uncertain)
    }

    /// Decides by its content whether a file still is the version that it started from.
    fn compare(&mut self, path: MemoryPath, entry: Tracked) {
        let Some(file) = self.found.get(&path) else { return };
        let clean = match self.bases.get(&entry.memory).and_then(|base| base.path.as_ref().zip(base.content_sha256)) {
            Some((was_at, sha256)) => *was_at == path && self.hash(&path) == Some(sha256),
            None => entry.stamp.is_some_and(|stamp| stamp.looks_like(file.stamp)),
        };
        self.baseline.insert(path.clone(), Tracked { stamp: clean.then_some(file.stamp), ..entry });
        self.dirty.extend((!clean).then_some(path));
    }

    fn bytes(&self, path: &MemoryPath) -> Option<Vec<u8>> {
        scan::read(&self.found.get(path)?.location, crate::store::MOST_CONTENT_BYTES).ok()
    }

    fn is_binary(&self, path: &MemoryPath) -> bool {
        let read = self.found.get(path).map(|file| scan::read_text(&file.location, crate::store::MOST_CONTENT_BYTES));
        matches!(read, Some(Err(Reason::NulBytes | Reason::Failed(Error::NotUtf8 { .. } | Error::TooLarge { .. }))))
    }

    pub fn hash(&self, path: &MemoryPath) -> Option<Sha256> {
        self.bytes(path).map(Sha256::of)
    }

    /// Sets edited files aside, and has them and the missing ones fetched again.
    fn undo_edits(&mut self, new_files_too: bool) -> Result<()> {
        for path in std::mem::take(&mut self.dirty) {
            if !new_files_too && self.baseline.get(&path).is_none() {
                self.dirty.insert(path.clone());
                self.skip(&path, Reason::ReadOnly)?;
            } else if self.baseline.get(&path).is_none() && self.is_binary(&path) {
                // A binary file can stay, since it is never uploaded, and notes may link to it by name.
                self.dirty.insert(path);
            } else if self.keep_off_store(&path)? {
                self.fetch_again(&path);
            }
        }
        std::mem::take(&mut self.missing).iter().for_each(|path| self.fetch_again(path));
        Ok(())
    }

    /// Sets a file aside for good. If that gives `false`, the file is skipped.
    pub fn keep_off_store(&mut self, path: &MemoryPath) -> Result<bool> {
        self.dirty.remove(path);
        match self.set_aside(path, names::UNSYNCED) {
            Ok(_) => Ok(true),
            // Going on would leave the file for a later sync to upload.
            Err(Reason::Failed(error)) => Err(error),
            Err(reason) => self.skip(path, reason).map(|()| false),
        }
    }

    pub fn fetch_again(&mut self, path: &MemoryPath) {
        if let Some(entry) = self.baseline.get(path) {
            self.baseline.forget(entry.memory);
            self.baseline.waiting.insert(entry.memory);
        }
    }

    /// The new files that a missing one could have become.
    fn rename_targets(&self) -> Vec<MemoryPath> {
        let is_new = |path: &&MemoryPath| self.baseline.get(path).is_none();
        let new = self.dirty.iter().filter(is_new).filter(|path| !names::is_copy(path.file_name(), names::CONFLICT));
        if self.missing.is_empty() { Vec::new() } else { new.cloned().collect() }
    }

    /// Pairs missing files with new ones of the same content, preferring those of the same name.
    fn match_renames(&mut self) {
        let mut lost = HashMap::<_, Vec<_>>::new();
        for path in &self.missing {
            let base = self.baseline.get(path).and_then(|entry| self.bases.get(&entry.memory));
            if let Some(sha256) = base.and_then(|base| base.content_sha256) {
                lost.entry(sha256).or_default().push(path.clone());
            }
        }
        for new in self.rename_targets() {
            let Some(twins) = self.hash(&new).and_then(|sha256| lost.get_mut(&sha256)) else { continue };
            let namesake = twins.iter().take(MOST_COMPARED).position(|old| old.file_name() == new.file_name());
            if !twins.is_empty() {
                self.renamed(&twins.swap_remove(namesake.unwrap_or(0)), new);
            }
        }
    }

    /// Pairs each missing file with the new one that has most of its lines, if one has over half.
    fn match_edited_renames(&mut self, lost: &[Memory]) {
        let texts = self.rename_targets().into_iter().take(if lost.is_empty() { 0 } else { MOST_COMPARED });
        let texts: Vec<_> =
            texts.filter_map(|path| Some((String::from_utf8(self.bytes(&path)?).ok()?, path))).collect();
        let mut new: Vec<(HashSet<_>, _)> = texts.iter().map(|(text, path)| (text.lines().collect(), path)).collect();
        for old in lost {
            let bytes =
                |keep: &dyn Fn(&str) -> bool| old.text.lines().filter(|line| keep(line)).map(str::len).sum::<usize>();
            let shares = new.iter().map(|(lines, _)| bytes(&|line| lines.contains(line))).enumerate();
            let best = shares.max_by_key(|&(_, shared)| shared).filter(|&(_, shared)| shared * 2 > bytes(&|_| true));
            if let Some(((at, _), (path, _))) = best.zip(self.baseline.find(old.record.memory_id)) {
                self.renamed(&path, new.swap_remove(at).1.clone());
            }
        }
    }

    fn renamed(&mut self, from: &MemoryPath, to: MemoryPath) {
        self.missing.remove(from);
        if let Some(entry) = self.baseline.get(from) {
            self.baseline.insert(to, Tracked { stamp: None, ..entry });
        }
    }

    /// Hidden files and backups do not count, since `rm *.md` leaves them behind.
    fn refill_if_emptied(&mut self) {
        let visible = |path: &&MemoryPath| !self.relative(path).starts_with('.') && !names::is_litter(path.file_name());
        let mut shown = self.baseline.files().keys().filter(visible).peekable();
        let emptied = match shown.peek() {
            Some(_) => shown.all(|path| self.missing.contains(path)),
            None => !self.missing.is_empty() && self.missing.len() == self.baseline.files().len(),
        };
        if emptied {
            self.done.refilled = true;
            std::mem::take(&mut self.missing).iter().for_each(|path| self.fetch_again(path));
        }
    }
}
