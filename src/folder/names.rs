//! Names that mean something in a folder.

use std::path::{Component, Path, PathBuf};

use super::Reason;
use crate::{Error, MemoryPath, Prefix};

/// The directory in which a synced folder keeps its baseline.
pub(super) const STATE: &str = ".dreamstore-sync";

/// Marks a copy that becomes a note.
pub(super) const CONFLICT: &str = "conflict";

/// Marks a copy that stays on this disk.
pub(super) const UNSYNCED: &str = "unsynced";

/// Whether a note by this name could run code through git, or damage a store or a baseline.
/// Some disks ignore case and trailing dots, and Windows has a short name for `.git`.
pub(super) fn is_reserved(name: &str) -> bool {
    let name = name.trim_end_matches(['.', ' ']);
    [".git", "git~1", ".dreamstore", STATE].iter().any(|reserved| name.eq_ignore_ascii_case(reserved))
}

/// Whether `name` is that of a copy with this label, such as `a.unsynced-3f09c2.md`.
pub(super) fn is_copy(name: &str, label: &str) -> bool {
    let tags = name.split('.').skip(1).filter_map(|part| part.strip_prefix(label)?.strip_prefix('-'));
    tags.into_iter().any(|tag| tag.len() == 6 && tag.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// A new name beside `file`, short enough for any disk.
pub(super) fn copy_of(file: &Path, label: &str) -> PathBuf {
    let [stem, extension] = [file.file_stem(), file.extension()].map(|part| part.unwrap_or_default().to_string_lossy());
    let (stem, extension) = (&stem[..stem.floor_char_boundary(200)], &extension[..extension.floor_char_boundary(20)]);
    let name = format!("{stem}.{label}-{}.{extension}", hex::encode(crate::store::random::<3>()));
    file.with_file_name(name.trim_end_matches('.'))
}

/// Whether an editor or a file manager leaves such files about.
pub(super) fn is_litter(name: &str) -> bool {
    const ENDS: [&str; 12] = [
        "~",
        ".swp",
        ".swo",
        ".swx",
        ".tmp",
        ".temp",
        ".bak",
        ".orig",
        ".crswap",
        ".kate-swp",
        "_jb_tmp___",
        "_jb_old___",
    ];
    // Vim tests a directory by making `4913`.
    const NAMES: [&str; 4] = [".DS_Store", "Thumbs.db", "desktop.ini", "4913"];
    let emacs = name.starts_with(".#") || name.starts_with('#') && name.ends_with('#');
    // As in `a.md.tmp.4711.1`, where a new text waits to be renamed into place.
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_hexdigit() || c == '.');
    let listed = ENDS.iter().any(|end| name.ends_with(end)) || NAMES.contains(&name);
    listed
        || emacs
        || name.starts_with("~$")
        || unnumbered.ends_with(".tmp") && name[unnumbered.len()..].starts_with('.')
}

/// Whether `dir` is the top of a synced folder.
pub(super) fn is_synced(dir: &Path) -> bool {
    dir.join(STATE).is_dir()
}

/// Whether a file or directory can be given this name without harm.
pub(crate) fn is_safe_name(name: &str) -> bool {
    fits(name) && !is_reserved(name)
}

/// Whether this system takes `name` as one plain file name.
pub(super) fn fits(name: &str) -> bool {
    !cfg!(windows) || fits_windows(name)
}

fn fits_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let numbered =
        |device| stem.strip_prefix(device).is_some_and(|n| n.chars().count() == 1 && n.starts_with(char::is_numeric));
    let device =
        ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem) || numbered("COM") || numbered("LPT");
    !device && !name.contains(['<', '>', ':', '"', '\\', '|', '?', '*']) && !name.ends_with(['.', ' '])
}

/// The note that the file at `relative` stands for.
pub(super) fn note_path(prefix: &Prefix, relative: &Path) -> Result<MemoryPath, Reason> {
    let names = relative.components().map(Component::as_os_str).map(|name| name.to_str()).collect::<Option<Vec<_>>>();
    let not_text = || Error::InvalidPath { path: relative.display().to_string(), reason: "it is not UTF-8; rename it" };
    Ok(prefix.join(&names.ok_or_else(not_text)?.join("/"))?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn windows_cannot_hold_devices_separators_or_streams() {
        for name in ["nul", "Con.md", "com1.tar.gz", r"..\..\x", "c:x", "what?.md", "dot."] {
            assert!(!super::fits_windows(name), "{name}");
        }
        assert!(["console.md", "com10.md", "a b.md"].into_iter().all(super::fits_windows));
    }
}
