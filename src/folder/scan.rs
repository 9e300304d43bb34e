//! Finding and reading the files of a folder.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

use super::{Reason, ignored::Ignored, names};
use crate::{Content, Error, Result};

/// The real location of `dir`, which must be a directory outside any store.
pub(super) fn resolve(dir: &Path) -> Result<PathBuf> {
    let root = fs::canonicalize(dir).map_err(|e| Error::io(dir, e))?;
    if !root.is_dir() {
        return Err(Error::Invalid(format!("{} is a file; give a directory", dir.display())));
    }
    if root.ends_with(names::STATE) || root.ancestors().any(crate::private::is_store) {
        return Err(Error::Invalid(format!("{} holds dreamstore's own files; give another directory", dir.display())));
    }
    Ok(root)
}

/// A path from the top of the folder, and either a regular file or why it is passed over.
type Walked = (PathBuf, Result<DirEntry, Reason>);

/// Everything under `root` but plain directories, in name order.
pub(super) fn everything(root: &Path) -> impl Iterator<Item = Walked> {
    walk(root, |_| None)
}

/// Like [`everything`], passing over what is [`Ignored`] too, unless the store `has_note` at or under it.
pub(super) fn notes(root: &Path, has_note: impl Fn(&Path) -> bool) -> impl Iterator<Item = Walked> {
    let mut ignored = Ignored::under(root);
    walk(root, move |entry| ignored.test(entry).filter(|_| !entry.path().strip_prefix(root).is_ok_and(&has_note)))
}

/// It holds one directory's names per level.
fn walk(root: &Path, mut leave_out: impl FnMut(&DirEntry) -> Option<Reason>) -> impl Iterator<Item = Walked> {
    // Siblings' whole paths order as their names do, and need no parsing.
    let mut entries =
        WalkDir::new(root).min_depth(1).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str())).into_iter();
    let relative = move |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    std::iter::from_fn(move || {
        loop {
            let entry = match entries.next()? {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    return Some((relative(&path), Err(Reason::io(&path, error.into()))));
                }
            };
            let (kind, name) = (entry.file_type(), entry.file_name().to_string_lossy());
            let reason = if names::is_reserved(&name) || kind.is_dir() && crate::private::is_store(entry.path()) {
                Reason::Reserved
            } else if kind.is_dir() && names::is_synced(entry.path()) {
                Reason::OtherFolder
            } else if kind.is_file() && names::is_copy(&name, names::UNSYNCED) {
                Reason::SetAside
            } else if let Some(reason) = leave_out(&entry) {
                reason
            } else if kind.is_dir() {
                continue;
            } else if kind.is_symlink() {
                Reason::Link
            } else if !kind.is_file() {
                Reason::NotAFile
            } else {
                return Some((relative(entry.path()), Ok(entry)));
            };
            if kind.is_dir() {
                entries.skip_current_dir();
            }
            return Some((relative(entry.path()), Err(reason)));
        }
    })
}

/// A file's bytes, refusing more than `limit` without reading them.
pub(super) fn read(path: &Path, limit: u32) -> Result<Vec<u8>, Reason> {
    let failed = |error| Reason::io(path, error);
    let check = |size| Error::check_size("the file, in bytes,", size, limit as usize);
    let file = File::open(path).map_err(failed)?;
    let size = usize::try_from(file.metadata().map_err(failed)?.len()).unwrap_or(usize::MAX);
    check(size)?;
    let mut bytes = Vec::with_capacity(size + 1);
    file.take(u64::from(limit) + 1).read_to_end(&mut bytes).map_err(failed)?;
    check(bytes.len())?;
    Ok(bytes)
}

/// Like [`read`], for a file that must be text.
pub(super) fn read_text(path: &Path, limit: u32) -> Result<Content, Reason> {
    let content = Content::from_utf8(read(path, limit)?)?;
    if content.bytes.contains(&0) { Err(Reason::NulBytes) } else { Ok(content) }
}
