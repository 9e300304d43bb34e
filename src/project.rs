//! Which project a directory belongs to.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// A git repository with all its worktrees, or else one directory that is in no repository.
///
/// ```
/// # use dreamstore::Project;
/// # let dir = tempfile::tempdir()?;
/// # let repository = dir.path();
/// # std::fs::create_dir(repository.join(".git"))?;
/// # std::fs::write(repository.join(".git/HEAD"), "")?;
/// assert_eq!(Project::of(repository.join("src")), Project::of(repository));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Project {
    root: PathBuf,
}

impl Project {
    /// The project that `dir` is in. The directory may be gone, as those of old logs often are.
    ///
    /// This reads git's files and does not run git, which a repository's settings can make run
    /// other programs.
    pub fn of(dir: impl AsRef<Path>) -> Self {
        let dir = real_path(dir.as_ref());
        let root = match dir.ancestors().find_map(git_dir) {
            Some(git) if git.ends_with(".git") => git.parent().map_or_else(|| git.clone(), Path::to_owned),
            Some(git) => git,
            None => dir,
        };
        Self { root }
    }

    /// The main worktree or the plain directory. For a submodule or a bare repository, it is the
    /// folder where git keeps the history.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A name for people. Other projects may have the same.
    pub fn name(&self) -> String {
        let names = self.root.ancestors().filter_map(|dir| dir.file_name().map(|name| name.to_string_lossy()));
        let name = names.into_iter().find(|name| name != ".bare").unwrap_or("root".into());
        name.trim_end_matches(".git").replace(char::is_control, " ")
    }
}

/// The folder that all worktrees share, if `dir` is the top of one.
fn git_dir(dir: &Path) -> Option<PathBuf> {
    let entry = dir.join(".git");
    if entry.is_dir() {
        // Sandboxes leave empty folders of this name, which git passes over too.
        return entry.join("HEAD").exists().then_some(entry);
    }
    let line_of = |file: PathBuf| fs::read_to_string(Some(file).filter(|file| file.is_file())?).ok();
    let own = dir.join(line_of(entry)?.strip_prefix("gitdir:")?.trim());
    let shared = line_of(own.join("commondir")).map_or_else(|| own.clone(), |shared| own.join(shared.trim()));
    Some(real_path(&shared))
}

/// An absolute path with its symbolic links resolved, as far as it exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(resolve).map_or_else(|| path.clone(), |real| real.components().collect())
}
