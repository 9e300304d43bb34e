//! Finding a safe place in a folder for a note.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, Metadata},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use unicode_normalization::UnicodeNormalization;

use super::{Reason, names, scan};
use crate::{Result, private};

pub(super) struct Disk {
    pub root: PathBuf,
    /// The names in each directory looked into, as the disk spells them.
    listings: HashMap<PathBuf, HashSet<String>>,
}

impl Disk {
    /// Opens `dir`, making it for its owner alone if it is missing.
    pub fn create(dir: &Path) -> Result<Self> {
        if !dir.exists() {
            private::create_dir(dir)?;
        }
        Ok(Self { root: scan::resolve(dir)?, listings: HashMap::new() })
    }

    /// Makes the directories above `relative`. Gives its location, and whether a file is there.
    /// No link leads to that location, and the disk takes no other name for it.
    pub fn prepare(&mut self, relative: &str) -> Result<(PathBuf, bool), Reason> {
        if relative.split('/').any(names::is_reserved) {
            return Err(Reason::Reserved);
        } else if !relative.split('/').all(names::fits) {
            return Err(Reason::Unnameable);
        }
        let mut directories = relative.split('/');
        let file = directories.next_back().unwrap_or_default();
        let mut location = self.root.clone();
        for name in directories {
            let found = self.find(&location, name)?;
            let inside = location.join(name);
            match found {
                None => {
                    fs::create_dir(&inside).map_err(|e| Reason::io(&inside, e))?;
                    self.listings.entry(location).or_default().insert(name.into());
                }
                Some(found) if !found.is_dir() => return Err(Reason::InTheWay),
                Some(_) if !self.listings.contains_key(&inside) && private::is_store(&inside) => {
                    return Err(Reason::Reserved);
                }
                Some(_) if !self.listings.contains_key(&inside) && names::is_synced(&inside) => {
                    return Err(Reason::InOtherFolder);
                }
                Some(_) => {}
            }
            self.listings.entry(inside.clone()).or_default();
            location = inside;
        }
        match self.find(&location, file)? {
            Some(found) if found.is_dir() => Err(Reason::InTheWay),
            Some(found) if !found.is_file() => Err(Reason::NotAFile),
            found => Ok((location.join(file), found.is_some())),
        }
    }

    /// Whether a regular file has exactly this name.
    pub fn holds(&mut self, relative: &str) -> bool {
        let mut location = self.root.clone();
        let spelled = relative.split('/').all(|name| {
            let found = self.find(&location, name).is_ok_and(|found| found.is_some());
            location.push(name);
            found
        });
        spelled && location.is_file()
    }

    fn find(&mut self, dir: &Path, name: &str) -> Result<Option<Metadata>, Reason> {
        let path = dir.join(name);
        match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Reason::io(&path, error)),
            Ok(found) if found.is_symlink() => Err(Reason::Link),
            Ok(found) if self.lists(dir, name)? => Ok(Some(found)),
            Ok(_) => Err(Reason::SameName),
        }
    }

    /// A disk that folds case finds `A.md` when asked for `a.md`; only its listing tells them apart.
    fn lists(&mut self, dir: &Path, name: &str) -> Result<bool, Reason> {
        if self.listings.get(dir).is_some_and(|names| names.contains(name)) {
            return Ok(true);
        }
        let entries = fs::read_dir(dir).map_err(|e| Reason::io(dir, e))?.flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().nfc().collect()).collect();
        Ok(self.listings.entry(dir.to_owned()).insert_entry(names).get().contains(name))
    }
}

/// Puts a new file, with the old one's permissions, in place of the one at `location`. Writing
/// into the old one would also change its hard links elsewhere. A kill can leave the new one beside it.
pub(super) fn replace(location: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut new = tempfile::Builder::new().suffix("~").tempfile_in(location.parent().unwrap_or(location))?;
    new.write_all(bytes)?;
    new.as_file().set_permissions(location.metadata()?.permissions())?;
    new.as_file().sync_all()?;
    new.persist(location).map(drop).map_err(|failed| failed.error)
}
