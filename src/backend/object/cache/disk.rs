//! The cache folder, as one workspace sees it. Several workspaces can share it.
//!
//! A store's files are in `NAME-PLACE`, where PLACE is a hash of the server, the bucket and the prefix.

use std::{
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, SystemTime},
};

use super::{
    files::{StoreFiles, paths_in},
    trim,
};
use crate::{
    Result, Sha256,
    backend::{CATALOG, object::format::Id},
    private,
};

const PLACE_DIGITS: usize = 12;

/// An empty file, dated when the server last passed its test. It is kept in the catalog's folder,
/// which is removed if another workspace turns up at the same address.
const SERVER_PASSED: &str = "server-passed";
const SERVER_TRUSTED_FOR: Duration = Duration::from_secs(60 * 60);

/// Every method blocks, except for [`files`](Self::files) and [`usable_dir`](Self::usable_dir).
pub struct DiskCache {
    root: PathBuf,
    place: String,
    most_bytes: u64,
    /// Set once a store's folder could not be made.
    is_unwritable: AtomicBool,
}

/// Where a workspace that is opened by its URL keeps its cache, unless the URL says otherwise.
pub fn user_cache_dir() -> Option<PathBuf> {
    let mut named = ["XDG_CACHE_HOME", "LOCALAPPDATA"].iter().filter_map(std::env::var_os).map(PathBuf::from);
    let caches = named.find(|dir| dir.is_absolute()).or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    Some(caches.join("dreamstore/buckets"))
}

impl DiskCache {
    /// `address` must tell the workspace from every other.
    pub fn new(root: PathBuf, address: &str, most_bytes: u64) -> Self {
        let place = format!("{:.PLACE_DIGITS$}", Sha256::of(address));
        Self { root, place, most_bytes, is_unwritable: false.into() }
    }

    pub fn files(&self, name: &str) -> StoreFiles {
        StoreFiles(self.root.join(format!("{name}-{}", self.place)))
    }

    /// Makes a store's folder, or notes that this cannot be done.
    pub fn create_dir(&self, name: &str) {
        if let Err(error) = private::create_dir(&self.files(name).0)
            && !self.is_unwritable.swap(true, Ordering::Relaxed)
        {
            tracing::warn!(%error, "working without a cache on disk");
        }
    }

    /// A store's folder, unless it is missing and cannot be made.
    pub fn usable_dir(&self, name: &str) -> Option<PathBuf> {
        Some(self.files(name).0).filter(|dir| !self.is_unwritable.load(Ordering::Relaxed) || dir.is_dir())
    }

    pub fn server_passed_lately(&self) -> bool {
        let passed = self.files(CATALOG).0.join(SERVER_PASSED).metadata().and_then(|file| file.modified());
        passed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < SERVER_TRUSTED_FOR))
    }

    /// If this fails, the next process tests the server again.
    pub fn note_server_passed(&self) {
        self.create_dir(CATALOG);
        if let Ok(file) = private::open_file(&self.files(CATALOG).0.join(SERVER_PASSED)) {
            let _ = file.set_modified(SystemTime::now());
        }
    }

    /// The names of this workspace's stores that have a folder.
    pub fn names(&self) -> Vec<String> {
        self.folders().filter(|(_, place, _)| *place == self.place).map(|(name, ..)| name).collect()
    }

    /// Removes what was cached of a store under other addresses, such as a second name of its server.
    /// A folder that does not say which store it mirrors goes too.
    pub fn remove_aliases(&self, name: &str, store: Id) {
        for (_, _, files) in self.folders().filter(|(other, place, _)| other == name && *place != self.place) {
            if files.log().is_none_or(|log| log.store == store) {
                warn_if_kept(files.remove());
            }
        }
    }

    /// Removes the folders of stores that no longer exist.
    pub fn remove_all(&self, names: &[String]) {
        names.iter().for_each(|name| warn_if_kept(self.files(name).remove()));
    }

    /// Counts bytes that were written to the cache, and trims it if they add up to enough.
    pub fn count(&self, bytes: usize) {
        if trim::is_due(&self.root, bytes, self.most_bytes) {
            trim::trim(self.folders().map(|(.., files)| files), self.most_bytes);
        }
    }

    /// Each store's name, place and files, of any workspace.
    fn folders(&self) -> impl Iterator<Item = (String, String, StoreFiles)> {
        paths_in(&self.root).filter_map(|dir| {
            let (name, place) = dir.file_name()?.to_str()?.rsplit_once('-')?;
            let is_ours = place.len() == PLACE_DIGITS && place.bytes().all(|byte| byte.is_ascii_hexdigit());
            is_ours.then(|| (name.to_owned(), place.to_owned(), StoreFiles(dir.clone())))
        })
    }
}

fn warn_if_kept(removed: Result<()>) {
    if let Err(error) = removed {
        tracing::warn!(%error, "could not remove a store's folder from the cache; delete it by hand");
    }
}
