//! The files of a folder that are not notes: hidden ones, temporary ones, and those that an ignore
//! file lists.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use walkdir::DirEntry;

use super::{Reason, names};

/// In rising order of precedence.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// Follows a walk, with one level for each directory above its entry.
///
/// Ignore files above the folder do not count: a project often keeps its whole memory out of git.
pub(super) struct Ignored(Vec<Level>);

struct Level {
    rules: Gitignore,
    /// Why this directory, and so all that it holds, is left out.
    reason: Option<Reason>,
}

impl Level {
    fn read(dir: &Path, reason: Option<Reason>) -> Self {
        let mut rules = GitignoreBuilder::new(dir);
        for file in IGNORE_FILES.map(|name| dir.join(name)) {
            if file.symlink_metadata().is_ok_and(|file| file.is_file()) {
                // As in git, a line that is not a pattern matches nothing.
                let _ = rules.add(file);
            }
        }
        Self { rules: rules.build().unwrap_or_else(|_| Gitignore::empty()), reason }
    }
}

impl Ignored {
    pub fn under(root: &Path) -> Self {
        Self(vec![Level::read(root, None)])
    }

    /// Why `entry` is not a note, or holds none. Entries must come in the order of the walk.
    pub fn test(&mut self, entry: &DirEntry) -> Option<Reason> {
        self.0.truncate(entry.depth());
        let reason = self.0.last().and_then(|parent| parent.reason.clone()).or_else(|| self.own_reason(entry));
        if entry.file_type().is_dir() {
            self.0.push(Level::read(entry.path(), reason.clone()));
        }
        reason
    }

    fn own_reason(&self, entry: &DirEntry) -> Option<Reason> {
        let (name, is_dir) = (entry.file_name().to_string_lossy(), entry.file_type().is_dir());
        if !is_dir && names::is_litter(&name) {
            return Some(Reason::Litter);
        } else if name.starts_with('.') {
            return Some(Reason::Hidden);
        }
        let mut matches = self.0.iter().rev().map(|level| level.rules.matched(entry.path(), is_dir));
        matches.find(|found| !found.is_none())?.is_ignore().then_some(Reason::Ignored)
    }
}
