//! Following an erasure into the folders that a store is synced to.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::{
    baseline::{Entry, Stamp},
    checkout::{Checkout, Shared},
    pull::move_to_free,
    registry::Registration,
};
use crate::{
    Actor, Error, Result, Store,
    folder::{Reason, Skipped, disk, names, scan},
    private,
    store::MOST_CONTENT_BYTES,
    task::blocking,
};

type Rewrite = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// What an erasure found in a store's synced folders.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FolderErasure {
    /// How many folders were searched.
    pub folders: usize,
    /// How many files and directories held the text, in their content or their name.
    pub files: usize,
    /// The folders and files that may still hold it, by their full paths.
    pub unreached: Vec<Skipped>,
}

/// Passes the content and the name of every file in each of `store`'s synced folders through
/// `rewrite`, which gives `None` for text that needs no change. That takes in edits not yet
/// uploaded, conflict copies and the baseline. A `dry_run` only counts.
///
/// A folder that cannot be reached is named in the result, and marked in the store by `actor`: its
/// next sync sets its edits aside rather than uploading them.
///
/// Call this after erasing from the store. A sync between the two can upload the text, so if this
/// finds any, erase from the store again.
pub async fn erase_in_folders(
    store: &dyn Store,
    rewrite: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    actor: &Actor,
    dry_run: bool,
) -> Result<FolderErasure> {
    let (rewrite, mut total): (Rewrite, _) = (Arc::new(rewrite), FolderErasure::default());
    for Registration { id, locations, .. } in Registration::all(store).await? {
        let unreached = total.unreached.len();
        for dir in locations {
            match reach(store, &id, dir.clone(), rewrite.clone(), dry_run).await {
                Ok((files, skipped)) => {
                    (total.folders, total.files) = (total.folders + 1, total.files + files);
                    total.unreached.extend(skipped);
                }
                Err(error) => total.unreached.push(Skipped::new(dir, Reason::Unreachable(error))?),
            }
        }
        if total.unreached.len() > unreached && !dry_run {
            Registration::note_missed_erasure(store, &id, actor).await?;
        }
    }
    for Skipped { path, reason } in &mut total.unreached {
        *path = rewrite(path).unwrap_or(std::mem::take(path));
        if let Some(cleaned) = rewrite(&reason.to_string()) {
            *reason = Error::Invalid(cleaned).into();
        }
    }
    Ok(total)
}

async fn reach(
    store: &dyn Store,
    id: &str,
    dir: PathBuf,
    rewrite: Rewrite,
    dry_run: bool,
) -> Result<(usize, Vec<Skipped>)> {
    let (checkout, intents) = blocking(move || Checkout::open(&dir, None)).await?;
    if checkout.baseline.id != id {
        return Err(Error::Invalid("another folder is in its place".into()));
    }
    Shared::recover(store, checkout, intents).await?.with(move |checkout| checkout.erase(&rewrite, dry_run)).await
}

impl Checkout {
    fn erase(&mut self, rewrite: &Rewrite, dry_run: bool) -> Result<(usize, Vec<Skipped>)> {
        let (root, mut files, mut unreached) = (self.disk.root.clone(), 0, Vec::new());
        for (relative, entry) in scan::walk(&root).collect::<Vec<_>>() {
            let held = match entry {
                Ok(_) | Err(Reason::SetAside) => self.erase_in_file(&relative, rewrite, dry_run),
                Err(Reason::Reserved | Reason::Link | Reason::NotAFile) if renamed(&relative, rewrite).is_none() => {
                    continue;
                }
                Err(reason) => Err(reason),
            };
            match held {
                Ok(held) => files += usize::from(held),
                Err(reason) => unreached.push(Skipped::new(root.join(relative), reason)?),
            }
        }
        // Moving the files out has left such directories empty.
        let dirs = walkdir::WalkDir::new(&root).min_depth(1).into_iter();
        let dirs = dirs
            .filter_entry(|dir| dir.file_type().is_dir() && !names::is_reserved(&dir.file_name().to_string_lossy()));
        for dir in dirs.flatten().map(walkdir::DirEntry::into_path).collect::<Vec<_>>().into_iter().rev() {
            if renamed(dir.strip_prefix(&root).unwrap_or(&dir), rewrite).is_some() {
                files += 1;
                if let Some(Err(error)) = (!dry_run).then(|| fs::remove_dir(&dir)) {
                    unreached.push(Skipped::new(&dir, Reason::io(&dir, error))?);
                }
                self.touch(&dir);
            }
        }
        if !dry_run {
            self.erase_in_baseline(rewrite);
            self.save()?;
        }
        Ok((files, unreached))
    }

    /// Whether the file held the text.
    fn erase_in_file(&mut self, relative: &Path, rewrite: &Rewrite, dry_run: bool) -> Result<bool, Reason> {
        let mut location = self.disk.root.join(relative);
        let stamp = |file: &Path| file.symlink_metadata().map(|file| Stamp::of(&file)).map_err(|e| Reason::io(file, e));
        let (before, bytes) = (stamp(&location)?, scan::read(&location, MOST_CONTENT_BYTES)?);
        let (text, name) = (rewrite(&String::from_utf8_lossy(&bytes)), renamed(relative, rewrite));
        if dry_run || text.is_none() && name.is_none() {
            return Ok(text.is_some() || name.is_some());
        }
        if let Some(text) = text {
            // Rewriting would wreck a file that is not text, such as an editor's swap file.
            crate::Content::from_utf8(bytes)?;
            private::create_dir(&self.staging())?;
            disk::replace(&location, text.as_bytes(), &self.staging()).map_err(|e| Reason::io(&location, e))?;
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
            self.baseline.insert(path, Entry { stamp, scrubbed: true, ..entry });
        }
        Ok(true)
    }

    /// The names left are those of files that were deleted here, which are fetched again.
    fn erase_in_baseline(&mut self, rewrite: &Rewrite) {
        let named = self.baseline.files().keys().filter(|path| rewrite(path.as_str()).is_some());
        named.cloned().collect::<Vec<_>>().iter().for_each(|path| self.fetch_again(path));
        if let Some(prefix) = rewrite(&self.baseline.prefix) {
            self.baseline.prefix = prefix;
        }
    }
}

/// The path that `relative` must move to, if it holds the text.
fn renamed(relative: &Path, rewrite: &Rewrite) -> Option<String> {
    let names: Vec<String> = relative.iter().map(|name| name.to_string_lossy().nfc().collect()).collect();
    rewrite(&names.join("/"))
}
