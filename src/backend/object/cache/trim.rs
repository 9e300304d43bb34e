//! Keeping the cache folder within its size.
//!
//! Measuring it means visiting every file, so that is done only after an eighth of the size has been
//! written. It is then trimmed to three quarters, which leaves room for that and for the search indexes.

use std::{
    cmp::Reverse,
    fs::{self, File, Metadata},
    io::{self, Write},
    path::Path,
    time::{Duration, SystemTime},
};

use super::files::{MANIFEST, StoreFiles};

/// All processes append one byte to this file for each block that they write.
const TALLY: &str = "dreamstore-written";
const BLOCK_BYTES: u64 = 4096;

/// A store that was used this recently keeps its search index, which is dear to build again.
const IN_USE: Duration = Duration::from_secs(60 * 60);

/// Adds `bytes` to the tally. If that makes a trim due, the tally starts again.
pub(super) fn is_due(root: &Path, bytes: usize, most_bytes: u64) -> bool {
    let add = || -> io::Result<bool> {
        let mut tally = File::options().create(true).append(true).open(root.join(TALLY))?;
        tally.write_all(&vec![b'.'; bytes / BLOCK_BYTES as usize + 1])?;
        let is_due = tally.metadata()?.len() * BLOCK_BYTES > most_bytes / 8;
        Ok(is_due && fs::remove_file(root.join(TALLY)).is_ok())
    };
    add().unwrap_or(false)
}

/// Goes through the stores from the one that was used longest ago. One that is not in use loses its
/// folder, and any other its packs, largest first.
pub(super) fn trim(stores: impl Iterator<Item = StoreFiles>, most_bytes: u64) {
    // The user may keep other things here, under names that look like ours, such as UUIDs.
    let is_ours = |files: &StoreFiles| files.log().is_some();
    let measure = |files: StoreFiles| Some((last_use(&files)?, size_of(&files.0), files));
    let mut stores: Vec<_> = stores.filter(is_ours).filter_map(measure).collect();
    stores.sort_by_key(|&(used, ..)| used);
    let mut excess = stores.iter().map(|(_, bytes, _)| bytes).sum::<u64>().saturating_sub(most_bytes / 4 * 3);
    for (used, bytes, files) in stores {
        if excess == 0 {
            return;
        }
        if used.elapsed().is_ok_and(|idle| idle > IN_USE) {
            excess = excess.saturating_sub(files.remove().map_or(0, |()| bytes));
            continue;
        }
        let mut packs: Vec<_> = files.packs().map(|pack| (Reverse(size_of(&pack)), pack)).collect();
        packs.sort();
        for (Reverse(bytes), pack) in packs {
            if excess > 0 && fs::remove_file(pack).is_ok() {
                excess = excess.saturating_sub(bytes);
            }
        }
    }
}

/// Opening a store writes its manifest.
fn last_use(files: &StoreFiles) -> Option<SystemTime> {
    fs::metadata(files.0.join(MANIFEST)).and_then(|manifest| manifest.modified()).ok()
}

/// The disk space that a file or a folder takes.
fn size_of(path: &Path) -> u64 {
    walkdir::WalkDir::new(path).into_iter().filter_map(|entry| entry.ok()?.metadata().ok()).map(allocated).sum()
}

fn allocated(file: Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::blocks(&file) * 512;
    #[cfg(not(unix))]
    file.len()
}
