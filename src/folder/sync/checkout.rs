//! A synced folder while one sync holds it, and the careful ways in which its files are changed.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::{self, File},
    io::{self, Seek},
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::TryStreamExt;
use parking_lot::{Mutex, MutexGuard};

use super::{
    Conflict, Folder, Synced,
    baseline::{Baseline, FileStamp, Intent},
    overwrite::Unlinked,
};
use crate::{
    Error, MemoryId, MemoryPath, Prefix, Query, Record, Result, Store, StoreExt, VersionId,
    folder::{Reason, Skipped, disk::Disk, names},
    private,
    task::{blocking, waiting},
};

const STAGING: &str = "incoming";

/// A file as the survey found it.
#[derive(Clone)]
pub(super) struct FoundFile {
    /// Its name may be in another Unicode form than its note's.
    pub location: PathBuf,
    pub stamp: FileStamp,
}

pub(super) struct Checkout {
    pub disk: Disk,
    pub prefix: Prefix,
    pub baseline: Baseline,
    /// What the baseline's file holds, unless that has intents or does not exist.
    saved: Option<Baseline>,
    /// The size limit of a note.
    pub limit: u32,
    pub found: BTreeMap<MemoryPath, FoundFile>,
    /// The files that are new, edited or renamed.
    pub dirty: BTreeSet<MemoryPath>,
    /// The baseline's paths that no longer have a file.
    pub missing: BTreeSet<MemoryPath>,
    /// What each edited or missing file started from, unless that was pruned.
    pub bases: HashMap<MemoryId, Record>,
    /// Edited files whose notes were deleted.
    pub revivals: HashMap<MemoryPath, MemoryId>,
    /// Files that were replaced or removed, with where they were.
    unlinked: Vec<(PathBuf, Unlinked)>,
    /// Directories whose entries changed and are not yet durable.
    touched: BTreeSet<PathBuf>,
    /// Whether a file or a note changed under this pass, so that another pass is needed.
    pub raced: bool,
    pub done: Synced,
    _lock: File,
}

/// Disk work runs on blocking threads, which keep the folder locked even if the sync is dropped.
pub(super) struct SharedCheckout(Arc<Mutex<Checkout>>);

impl SharedCheckout {
    /// Waits for the folder's lock, and finishes the bookkeeping of an interrupted sync.
    pub async fn open(store: &dyn Store, folder: &Folder) -> Result<Self> {
        let (dir, fresh) = (folder.dir.clone(), Baseline::new(&folder.prefix, folder.author.is_none()));
        let (checkout, intents) = waiting(move || Checkout::open(&dir, Some(fresh))).await?;
        if checkout.prefix != folder.prefix {
            let (dir, shown) = (folder.dir.display(), &checkout.prefix);
            return Err(Error::Invalid(format!("{dir} shows {shown}; sync {} to another directory", folder.prefix)));
        }
        let (shared, read_only) = (Self::recover(store, checkout, intents).await?, folder.author.is_none());
        shared.with(move |checkout| checkout.set_access(read_only)).await?;
        Ok(shared)
    }

    pub async fn recover(store: &dyn Store, mut checkout: Checkout, intents: Vec<Intent>) -> Result<Self> {
        checkout.limit = store.status().await?.settings.max_memory_bytes;
        let mut uploads = HashMap::new();
        for intent in &intents {
            if let Intent::Upload(id) = *intent {
                let query = Query { commit: Some(id), oldest_first: true, ..Query::default() };
                uploads.insert(id, store.pages(query).try_concat().await?);
            }
        }
        let shared = Self(Arc::new(Mutex::new(checkout)));
        let replay = move |checkout: &mut Checkout| {
            for intent in intents {
                match intent {
                    Intent::Place(_, entry) if checkout.staged(entry.version).exists() => {}
                    Intent::Place(path, entry) => checkout.baseline.insert(path, entry),
                    Intent::Upload(id) => {
                        uploads[&id].iter().for_each(|record| checkout.baseline.uploaded(record, None))
                    }
                }
            }
            checkout.save()
        };
        shared.with(replay).await.map(|()| shared)
    }

    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Checkout) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let checkout = self.0.clone();
        blocking(move || work(&mut checkout.lock())).await
    }

    /// Only for quick work that does not touch the disk.
    pub fn lock(&self) -> MutexGuard<'_, Checkout> {
        self.0.lock()
    }
}

impl Checkout {
    /// Without a `fresh` baseline to start from, it opens only a folder that has been synced.
    pub fn open(dir: &Path, fresh: Option<Baseline>) -> Result<(Self, Vec<Intent>)> {
        let state = dir.join(names::STATE);
        let unsynced = || Error::NotFound(format!("a synced folder at {}", dir.display()));
        if state.is_symlink() {
            return Err(Error::Invalid(format!("{} is a link; remove it and sync again", state.display())));
        } else if fresh.is_none() && !state.is_dir() {
            return Err(unsynced());
        }
        let disk = Disk::create(dir)?;
        private::create_dir(&state)?;
        let lock = private::open_file(&state.join("lock"))?;
        lock.lock().map_err(|e| Error::io(&state, e))?;
        let (saved, intents) = Baseline::load(&state)?.unzip();
        if saved.is_none() {
            fs::write(state.join(".gitignore"), "*\n").map_err(|e| Error::io(&state, e))?;
        }
        let (baseline, intents) = (saved.clone().or(fresh).ok_or_else(unsynced)?, intents.unwrap_or_default());
        let (found, dirty, missing, bases, revivals, unlinked, touched, done) = Default::default();
        let (prefix, saved) = (baseline.prefix.parse()?, saved.filter(|_| intents.is_empty()));
        #[rustfmt::skip]
        let checkout = Self {
            disk, prefix, baseline, saved, found, dirty, missing, bases, revivals, unlinked, touched, done,
            limit: 0, raced: false, _lock: lock,
        };
        Ok((checkout, intents))
    }

    fn state(&self) -> PathBuf {
        self.disk.root.join(names::STATE)
    }

    pub fn staging(&self) -> PathBuf {
        self.state().join(STAGING)
    }

    /// Where the file for `version` is written before it takes its place.
    pub fn staged(&self, version: VersionId) -> PathBuf {
        self.staging().join(version.to_string())
    }

    pub fn announce(&mut self, intents: impl IntoIterator<Item = Intent>) -> Result<()> {
        self.saved = None;
        Baseline::announce(&self.state(), intents)
    }

    /// Makes the files durable, then the baseline that describes them.
    pub fn save(&mut self) -> Result<()> {
        self.flush()?;
        if self.saved.as_ref() != Some(&self.baseline) {
            self.baseline.save(&self.state())?;
            self.saved = Some(self.baseline.clone());
        }
        private::remove_dir(&self.staging())
    }

    /// Records that edits have been set aside for `missed` erasures, and gives the folder's location.
    pub fn acknowledge(&mut self, missed: u64) -> Result<PathBuf> {
        self.baseline.missed_erasures = missed;
        if !self.done.conflicts.is_empty() || !self.baseline.waiting.is_empty() {
            self.save()?;
        }
        Ok(self.disk.root.clone())
    }

    fn set_access(&mut self, read_only: bool) -> Result<()> {
        if std::mem::replace(&mut self.baseline.read_only, read_only) == read_only {
            return Ok(());
        }
        self.scan(&BTreeSet::new())?;
        for file in self.baseline.files().keys().filter_map(|path| self.found.get(path)) {
            set_read_only(&file.location, read_only).map_err(|e| Error::io(&file.location, e))?;
        }
        self.save()
    }

    /// `path` as seen from the top of the folder.
    pub fn relative<'p>(&self, path: &'p MemoryPath) -> &'p str {
        self.prefix.strip(path).unwrap_or(path.as_str())
    }

    pub fn skip(&mut self, path: &MemoryPath, reason: Reason) -> Result<()> {
        self.raced |= matches!(reason, Reason::Busy);
        Skipped::new(self.relative(path), reason).map(|skipped| self.done.skipped.push(skipped))
    }

    /// Notes that the entry for `location`, and perhaps those of new directories above it, changed.
    pub fn touch(&mut self, location: &Path) {
        let dirs = location.ancestors().skip(1).take_while(|dir| dir.starts_with(&self.disk.root));
        self.touched.extend(dirs.map(Path::to_owned));
    }

    /// Runs `change`, which removes or replaces the file at `path`, unless that has changed since
    /// the survey. It gives the file that is left without a name.
    pub fn unlink(
        &mut self,
        path: &MemoryPath,
        change: impl FnOnce(&Path, Unlinked) -> io::Result<Unlinked>,
    ) -> Result<(), Reason> {
        self.unlink_file(self.found.get(path).ok_or(Reason::Busy)?.clone(), change)?;
        self.found.remove(path);
        Ok(())
    }

    /// Like [`unlink`](Self::unlink), for any file.
    pub fn unlink_file(
        &mut self,
        FoundFile { location, stamp }: FoundFile,
        change: impl FnOnce(&Path, Unlinked) -> io::Result<Unlinked>,
    ) -> Result<(), Reason> {
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => Reason::Busy,
            _ => Reason::io(&location, error),
        };
        let file = File::open(&location).map_err(failed)?;
        if !FileStamp::of(&location.symlink_metadata().map_err(failed)?).looks_like(stamp) {
            return Err(Reason::Busy);
        }
        let unlinked = change(&location, Unlinked { file, stamp }).map_err(failed)?;
        self.touch(&location);
        self.unlinked.push((location, unlinked));
        Ok(())
    }

    /// Makes changes to directories durable, and rescues whatever was written to a file just as it
    /// was being replaced or removed.
    pub fn flush(&mut self) -> Result<()> {
        for dir in std::mem::take(&mut self.touched) {
            private::sync_dir(&dir).or_else(|error| if dir.is_dir() { Err(error) } else { Ok(()) })?;
        }
        for (location, Unlinked { mut file, stamp }) in std::mem::take(&mut self.unlinked) {
            if file.metadata().is_ok_and(|now| FileStamp::of(&now).same_write(stamp)) {
                continue;
            }
            let copy = names::copy_of(&location, names::UNSYNCED);
            let mut rescue = || {
                fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
                let mut out = File::create_new(&copy)?;
                file.rewind().and_then(|()| io::copy(&mut file, &mut out)).and_then(|_| out.sync_data())
            };
            rescue().map_err(|e| Error::io(&copy, e))?;
            self.report_copy(&location, &copy);
        }
        Ok(())
    }

    /// Renames the file at `path` to a copy with this label. A conflict copy is then a new file to
    /// upload, and its path is returned.
    pub fn set_aside(&mut self, path: &MemoryPath, label: &str) -> Result<Option<MemoryPath>, Reason> {
        let found = self.found.get(path).ok_or(Reason::Busy)?.clone();
        let copy = names::copy_of(&found.location, label);
        fs::rename(&found.location, &copy).map_err(|e| Reason::io(&copy, e))?;
        self.found.remove(path);
        self.dirty.remove(path);
        self.touch(&copy);
        self.report_copy(&found.location, &copy);
        let note = names::note_path(&self.prefix, self.inside(&copy)).ok().filter(|_| label == names::CONFLICT);
        if let Some(note) = &note {
            self.track(note, copy)?;
            self.dirty.insert(note.clone());
        }
        Ok(note)
    }

    /// Takes in a file that this sync has just put at `location`.
    pub fn track(&mut self, path: &MemoryPath, location: PathBuf) -> Result<FileStamp, Reason> {
        let stamp = FileStamp::of(&location.symlink_metadata().map_err(|e| Reason::io(&location, e))?);
        self.touch(&location);
        self.found.insert(path.clone(), FoundFile { location, stamp });
        Ok(stamp)
    }

    /// Removes the directories above `location` that are empty now.
    pub fn tidy_above(&self, location: &Path) {
        let mut dirs = location.ancestors().skip(1).take_while(|dir| *dir != self.disk.root);
        dirs.all(|dir| fs::remove_dir(dir).is_ok());
    }

    fn inside<'p>(&self, location: &'p Path) -> &'p Path {
        location.strip_prefix(&self.disk.root).unwrap_or(location)
    }

    fn report_copy(&mut self, from: &Path, to: &Path) {
        let [path, copy] = [from, to].map(|location| self.inside(location).display().to_string());
        self.done.conflicts.push(Conflict { path, copy });
    }
}

/// Making a file writable again gives that right to its owner alone.
pub(super) fn set_read_only(location: &Path, read_only: bool) -> io::Result<()> {
    let mut permissions = location.metadata()?.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        permissions.set_mode(if read_only { permissions.mode() & !0o222 } else { permissions.mode() | 0o200 });
    }
    #[cfg(not(unix))]
    permissions.set_readonly(read_only);
    fs::set_permissions(location, permissions)
}
