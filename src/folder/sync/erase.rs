//! Erasing a text from the files, names and baseline of one synced folder.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use unicode_normalization::UnicodeNormalization;

use super::{
    baseline::{FileStamp, Tracked},
    checkout::{Checkout, FoundFile},
    overwrite::overwrite,
    pull::move_to_free,
};
use crate::{
    Error, Result,
    folder::{Reason, Skipped, copies, names, scan},
    private,
    store::MOST_CONTENT_BYTES,
};

/// Given where a text is and the text, gives what to put in its place, if anything.
pub(super) type Rewrite<'r> = &'r dyn Fn(&Path, &str) -> Option<String>;

/// What an erasure found in a store's synced folders.
#[derive(Default)]
pub(crate) struct FolderErasure {
    /// How many files and directories held the text, in their content or their name.
    pub files: usize,
    /// The folders and files that may still hold it, by their full paths.
    pub unreached: Vec<Skipped>,
}

impl FolderErasure {
    /// Counts a file that held the text, or names one that may still.
    pub(super) fn count(&mut self, location: impl AsRef<Path>, held: Result<bool, Reason>) -> Result<()> {
        match held {
            Ok(held) => self.files += usize::from(held),
            Err(reason) => self.unreached.push(Skipped::new(location, reason)?),
        }
        Ok(())
    }

    /// Names a place that cannot be changed, unless a search has shown that it need not be.
    pub(super) fn name(
        &mut self,
        location: impl AsRef<Path>,
        holds: Result<bool, Reason>,
        reason: Reason,
    ) -> Result<()> {
        self.count(location, holds.and_then(|holds| if holds { Err(reason) } else { Ok(false) }))
    }
}

impl Checkout {
    pub fn erase(&mut self, rewrite: Rewrite, dry_run: bool) -> Result<FolderErasure> {
        let (root, mut done) = (self.disk.root.clone(), FolderErasure::default());
        let mut repositories = Vec::from_iter(copies::repository_around(&root).map(Path::to_owned));
        for (relative, entry) in scan::everything(&root).collect::<Vec<_>>() {
            let location = root.join(&relative);
            match entry {
                Ok(_) | Err(Reason::SetAside) => {
                    done.count(&location, self.erase_in_file(&relative, rewrite, dry_run))?
                }
                Err(reason) if self.new_name(&relative, rewrite).is_some() => done.count(&location, Err(reason))?,
                Err(Reason::Link) => {
                    let holds = copies::behind_link(&location, &root, &|bytes| holds(&location, bytes, rewrite));
                    done.name(&location, holds, Reason::BehindLink)?;
                }
                Err(Reason::Reserved) if relative.ends_with(".git") => {
                    repositories.extend(location.parent().map(Path::to_owned))
                }
                Err(Reason::Reserved | Reason::NotAFile | Reason::OtherFolder) => {}
                Err(reason) => done.count(&location, Err(reason))?,
            }
        }
        self.erase_in_directories(rewrite, dry_run, &mut done)?;
        if !dry_run {
            self.erase_in_baseline(rewrite);
            self.save()?;
        }
        for top in repositories {
            let git = top.join(".git");
            done.name(&git, copies::in_repository(&top, &|bytes| holds(&git, bytes, rewrite)), Reason::InGit)?;
        }
        Ok(done)
    }

    /// Moving the files out has left the directories that are named after the text empty.
    fn erase_in_directories(&mut self, rewrite: Rewrite, dry_run: bool, done: &mut FolderErasure) -> Result<()> {
        let root = self.disk.root.clone();
        let is_ours = |dir: &walkdir::DirEntry| {
            dir.file_type().is_dir()
                && !names::is_reserved(&dir.file_name().to_string_lossy())
                && !names::is_synced(dir.path())
        };
        let dirs = walkdir::WalkDir::new(&root).min_depth(1).into_iter().filter_entry(is_ours);
        for dir in dirs.flatten().map(walkdir::DirEntry::into_path).collect::<Vec<_>>().into_iter().rev() {
            if self.new_name(dir.strip_prefix(&root).unwrap_or(&dir), rewrite).is_some() {
                let removed = if dry_run { Ok(()) } else { fs::remove_dir(&dir) };
                done.count(&dir, removed.map(|()| true).map_err(|e| Reason::io(&dir, e)))?;
                self.touch(&dir);
            }
        }
        Ok(())
    }

    /// Whether the file held the text.
    fn erase_in_file(&mut self, relative: &Path, rewrite: Rewrite, dry_run: bool) -> Result<bool, Reason> {
        let mut location = self.disk.root.join(relative);
        let stamp =
            |file: &Path| file.symlink_metadata().map(|file| FileStamp::of(&file)).map_err(|e| Reason::io(file, e));
        let (before, name) = (stamp(&location)?, self.new_name(relative, rewrite));
        let text = new_text(&location, rewrite)?;
        if dry_run || text.is_none() && name.is_none() {
            return Ok(text.is_some() || name.is_some());
        }
        if let Some(text) = text {
            private::create_dir(&self.staging())?;
            let staged = self.staging().join(crate::store::unique_id("erased"));
            write_like(&location, &staged, &text).map_err(|e| Reason::io(&staged, e))?;
            let file = FoundFile { location: location.clone(), stamp: before };
            self.unlink_file(file, |location, old| overwrite(location, old, &staged))?;
            self.flush()?;
        }
        self.touch(&location);
        let path = names::note_path(&self.prefix, relative).ok();
        let entry = path.as_ref().and_then(|path| self.baseline.get(path));
        let mut now = path;
        if let Some(name) = name {
            let free = match self.disk.prepare(&name)? {
                (taken, true) => names::copy_of(&taken, names::CONFLICT),
                (free, false) => free,
            };
            move_to_free(&location, &free).map_err(|e| Reason::io(&free, e))?;
            now = names::note_path(&self.prefix, free.strip_prefix(&self.disk.root).unwrap_or(&free)).ok();
            self.touch(&free);
            location = free;
        }
        if let Some((path, entry)) = now.zip(entry) {
            let was_clean = entry.stamp.is_some_and(|clean| clean.looks_like(before));
            let stamp = was_clean.then_some(stamp(&location)?);
            self.baseline.insert(path, Tracked { stamp, scrubbed: true, ..entry });
        }
        Ok(true)
    }

    /// Any path that still holds the text is that of a file that was deleted here. Its note is fetched again.
    fn erase_in_baseline(&mut self, rewrite: Rewrite) {
        let root = self.disk.root.clone();
        let named = self.baseline.files().keys().filter(|path| rewrite(&root, path.as_str()).is_some());
        named.cloned().collect::<Vec<_>>().iter().for_each(|path| self.fetch_again(path));
        if let Some(prefix) = rewrite(&root, &self.baseline.prefix) {
            self.baseline.prefix = prefix;
        }
    }

    /// The path that `relative` must move to, if it holds the text.
    fn new_name(&self, relative: &Path, rewrite: Rewrite) -> Option<String> {
        let names: Vec<String> = relative.iter().map(|name| name.to_string_lossy().nfc().collect()).collect();
        rewrite(&self.disk.root.join(relative), &names.join("/"))
    }
}

/// What the file should hold, if that is something else. Rewriting would wreck a file that is not text,
/// such as an editor's swap file, so that is refused.
fn new_text(file: &Path, rewrite: Rewrite) -> Result<Option<String>, Reason> {
    let refusal = match scan::read(file, MOST_CONTENT_BYTES).map(String::from_utf8) {
        Ok(Ok(text)) => {
            let new = rewrite(file, &text);
            if !text.contains('\0') || !holds(file, new.as_ref().unwrap_or(&text).as_bytes(), rewrite) {
                return Ok(new);
            }
            return Err(Reason::NotText);
        }
        Ok(Err(_)) => Reason::NotText,
        Err(too_large @ Reason::Failed(Error::TooLarge { .. })) => too_large,
        Err(reason) => return Err(reason),
    };
    if copies::in_file(file, &|bytes| holds(file, bytes, rewrite))? { Err(refusal) } else { Ok(None) }
}

fn holds(place: &Path, bytes: &[u8], rewrite: Rewrite) -> bool {
    copies::any_reading(bytes, |text| rewrite(place, text).is_some())
}

/// Writes a durable file with the permissions of `model`.
fn write_like(model: &Path, location: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create_new(location)?;
    file.write_all(text.as_bytes())?;
    file.set_permissions(model.metadata()?.permissions())?;
    file.sync_all()
}
