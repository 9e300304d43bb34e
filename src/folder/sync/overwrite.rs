//! Replacing a file's content atomically, while programs that have it open keep writing to it.
//!
//! A rename is atomic, but leaves an open handle, as of `command >> note.md`, writing to a file that no
//! longer has a name. So the new file stands in only while the old one is rewritten out of sight, and
//! then the old one takes its name back. At every moment the name leads to a whole text.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

use super::baseline::FileStamp;

/// A file that has lost its name, kept open in case a writer still has it open too.
pub(super) struct Unlinked {
    pub file: File,
    /// How it looks unless someone writes to it.
    pub stamp: FileStamp,
}

/// Puts the content of `staged`, which is durable, in place of that of `old`, which is at `location`.
/// It uses up `staged`, and a kill can leave a file beside that.
pub(super) fn overwrite(location: &Path, mut old: Unlinked, staged: &Path) -> io::Result<Unlinked> {
    let (aside, new) = (staged.with_extension("old"), File::open(staged)?);
    let new = Unlinked { stamp: FileStamp::of(&new.metadata()?), file: new };
    let can_return = has_one_name(&old.file)? && fs::hard_link(location, &aside).is_ok();
    fs::rename(staged, location)?;
    // From here on the content is in place, whatever becomes of the old file.
    if can_return && rewrite(&mut old, &aside, &new).unwrap_or(false) {
        let untouched = location.symlink_metadata().is_ok_and(|now| FileStamp::of(&now).same_write(new.stamp));
        if untouched && fs::rename(&aside, location).is_ok() {
            return Ok(new);
        }
    }
    Ok(old)
}

/// Writing into a file with other hard links would change those too.
fn has_one_name(file: &File) -> io::Result<bool> {
    #[cfg(unix)]
    return Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 1);
    #[cfg(not(unix))]
    file.metadata().map(|_| false)
}

/// Makes `old`, which is at `aside`, a durable copy of `new`. It gives up, with `false`, rather than
/// write over what somebody is adding.
fn rewrite(old: &mut Unlinked, aside: &Path, new: &Unlinked) -> io::Result<bool> {
    let mut bytes = Vec::new();
    (&new.file).take(new.stamp.size()).read_to_end(&mut bytes)?;
    let (mut start, mut end) = (File::options().write(true).open(aside)?, File::options().append(true).open(aside)?);
    if !FileStamp::of(&start.metadata()?).same_write(old.stamp) {
        return Ok(false);
    }
    let (head, tail) = bytes.split_at(bytes.len().min(old.stamp.size() as usize));
    start.write_all(head)?;
    end.write_all(tail)?;
    if start.metadata()?.len() != old.stamp.size().max(bytes.len() as u64) {
        return Ok(false);
    } else if tail.is_empty() {
        start.set_len(bytes.len() as u64)?;
    }
    start.set_modified(new.file.metadata()?.modified()?)?;
    old.stamp = new.stamp;
    start.sync_all().map(|()| true)
}
