//! Looking for a text where an erasure can read but must not write: in files that are not UTF-8, behind
//! links, and in git.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::Path,
    process::{Command, Stdio},
};

use walkdir::WalkDir;

use super::Reason;
use crate::private;

/// A large file is tested a part at a time, and the parts overlap by more than any text to erase.
const PART_BYTES: u64 = 16 << 20;
const OVERLAP_BYTES: usize = 256 << 10;
/// How much is searched behind one link, or in one repository.
const MOST_FILES: usize = 100_000;
const MOST_BYTES: u64 = 2 << 30;

/// Whether some bytes hold what is sought.
pub(super) type Test<'t> = &'t dyn Fn(&[u8]) -> bool;

/// Whether `test` passes for any text that `bytes` may stand for. A file can mix encodings, as when
/// PowerShell appends to it, so each is tried on all of it.
pub(super) fn any_reading(bytes: &[u8], test: impl Fn(&str) -> bool) -> bool {
    let utf8 = String::from_utf8_lossy(bytes);
    let utf16 = |start: usize, unit: fn([u8; 2]) -> u16| {
        let units = bytes.get(start..).unwrap_or_default().as_chunks().0.iter().copied().map(unit);
        test(&String::from_utf16_lossy(&units.collect::<Vec<_>>()))
    };
    let is_plain = utf8.as_bytes() == bytes && !bytes.contains(&0);
    test(&utf8)
        || !is_plain
            && (test(&bytes.iter().copied().map(char::from).collect::<String>())
                || (0..2).any(|start| utf16(start, u16::from_le_bytes) || utf16(start, u16::from_be_bytes)))
}

pub(super) fn in_file(file: &Path, test: Test) -> Result<bool, Reason> {
    File::open(file).and_then(|opened| in_stream(opened, test)).map_err(|e| Reason::io(file, e))
}

fn in_stream(mut stream: impl Read, test: Test) -> io::Result<bool> {
    let mut part = Vec::new();
    loop {
        let is_last = stream.by_ref().take(PART_BYTES).read_to_end(&mut part)? < PART_BYTES as usize;
        let holds = test(&part);
        if holds || is_last {
            return Ok(holds);
        }
        part.drain(..part.len() - OVERLAP_BYTES);
    }
}

/// Whether any file or name behind `link` passes. What lies in the folder at `root` is left to its own walk.
pub(super) fn behind_link(link: &Path, root: &Path, test: Test) -> Result<bool, Reason> {
    let is_foreign = |entry: &walkdir::DirEntry| {
        let is_ours = |real: std::path::PathBuf| real.starts_with(root) || real.ancestors().any(private::is_store);
        !(entry.depth() == 0 || entry.path_is_symlink() || entry.file_type().is_dir())
            || !fs::canonicalize(entry.path()).is_ok_and(is_ours)
    };
    let mut bytes = 0;
    for (count, entry) in WalkDir::new(link).follow_links(true).into_iter().filter_entry(is_foreign).enumerate() {
        let entry = match entry {
            Ok(entry) => entry,
            // A link that leads nowhere, or in a circle, holds nothing more.
            Err(error) if error.io_error().is_none_or(|error| error.kind() == io::ErrorKind::NotFound) => continue,
            Err(error) => return Err(Reason::io(link, error.into())),
        };
        bytes += entry.metadata().map_or(0, |file| file.len());
        if count > MOST_FILES || bytes > MOST_BYTES {
            return Err(Reason::TooMuch);
        } else if test(entry.file_name().as_encoded_bytes())
            || entry.file_type().is_file() && in_file(entry.path(), test)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The top of the repository around `dir`, if that has ever held a file of it.
pub(super) fn repository_around(dir: &Path) -> Option<&Path> {
    let top = dir.ancestors().skip(1).find(|above| above.join(".git").exists())?;
    let lists_nothing =
        |args: &[&str]| git(dir, args).output().is_ok_and(|ran| ran.status.success() && ran.stdout.is_empty());
    let untracked = lists_nothing(&["rev-list", "--all", "--reflog", "-1", "--", "."]) && lists_nothing(&["ls-files"]);
    (!untracked).then_some(top)
}

/// Whether any object of the repository in `top` passes, even one that no branch leads to. They are
/// compressed, so git itself has to read them.
pub(super) fn in_repository(top: &Path, test: Test) -> Result<bool, Reason> {
    let mut command =
        git(top, &["--git-dir=.git", "cat-file", "--batch-all-objects", "--unordered", "--batch=%(objectsize)"]);
    let mut git = command.stdout(Stdio::piped()).spawn().map_err(|_| Reason::GitFailed)?;
    let found = git.stdout.take().map_or(Err(Reason::GitFailed), |objects| in_objects(BufReader::new(objects), test));
    // With its output closed, git ends at once.
    let succeeded = git.wait().is_ok_and(|status| status.success());
    if matches!(found, Ok(false)) && !succeeded { Err(Reason::GitFailed) } else { found }
}

/// Each object follows a line with its size, and ends in a line break.
fn in_objects(mut objects: impl BufRead, test: Test) -> Result<bool, Reason> {
    let mut bytes = 0;
    while let Some(line) = objects.by_ref().lines().next() {
        let line = line.map_err(|_| Reason::GitFailed)?;
        let Ok(size) = line.parse::<u64>() else { continue };
        bytes += size;
        if bytes > MOST_BYTES {
            return Err(Reason::TooMuch);
        } else if in_stream(objects.by_ref().take(size), test).map_err(|_| Reason::GitFailed)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A command that reads the repository at `dir`, runs no program that it names, and fetches nothing.
fn git(dir: &Path, args: &[&str]) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir).args(["-c", "core.fsmonitor=false"]).args(args).stdin(Stdio::null()).stderr(Stdio::null());
    // These are set inside a git hook, and would lead to that hook's repository.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
        git.env_remove(name);
    }
    git.env("GIT_NO_LAZY_FETCH", "1");
    git
}
