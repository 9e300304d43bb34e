//! What the user chose in `init`, and the folder where hooks keep their state.

use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{Error, Project, Result, error::if_found, private, project::real_path, text::without_bom};

/// The user's folder `~/.dreamstore/agents`. It holds settings, paths and error messages, and no
/// text of a note or a conversation.
///
/// Only the home folder decides where it is, since Codex hides other variables from its MCP servers.
#[derive(Clone, Debug)]
pub struct Setup {
    home: PathBuf,
}

/// The user's choices.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The workspace that `init` set up: a directory or a URL.
    pub workspace: Option<PathBuf>,
    /// The directories in and under which nothing is captured or injected.
    pub excluded: BTreeSet<PathBuf>,
    /// How hooks dream. With none, they spend nothing.
    pub dreaming: Option<Dreaming>,
}

/// When hooks start a dream, and with what. Each field is a flag of `dreamstore dream run`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dreaming {
    /// The model, such as `claude-code`.
    pub model: String,
    /// Another endpoint that speaks the model's protocol.
    pub base_url: Option<String>,
    /// The time between one project's dreams, such as `24h`.
    pub every: String,
    /// How many of its sessions must be unread.
    pub after_sessions: usize,
    /// The most tokens that one run spends.
    pub max_tokens: u64,
    /// Whether a proposal that passes every check is applied without review.
    pub auto_apply: bool,
}

impl Setup {
    /// That of the user who runs this process.
    pub fn of_user() -> Result<Self> {
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        home.map(|home| Self { home }).ok_or_else(|| Error::Invalid("there is no home folder; set HOME".into()))
    }

    /// The workspace that `init` sets up unless it is given another.
    pub fn default_workspace(&self) -> PathBuf {
        self.home.join(".dreamstore")
    }

    /// The saved settings, or the defaults.
    pub fn settings(&self) -> Result<Settings> {
        let path = self.path("settings.json");
        let Some(text) = read_if_found(&path)? else { return Ok(Settings::default()) };
        serde_json::from_str(without_bom(&text))
            .map_err(|error| Error::Invalid(format!("{} is not valid ({error}); correct it", path.display())))
    }

    /// Replaces the saved settings.
    pub fn save(&self, settings: &Settings) -> Result<()> {
        let path = self.path("settings.json");
        let text = serde_json::to_string_pretty(settings).map_err(|e| Error::storage(path.display(), e))?;
        replace(&path, &(text + "\n"))
    }

    pub(super) fn home(&self) -> &Path {
        &self.home
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.default_workspace().join("agents").join(name)
    }
}

impl Settings {
    /// Leaves out `dir`, with all that is under it. Leaving out a repository covers its worktrees.
    /// It must exist, since a mistyped one would protect nothing.
    pub fn exclude(&mut self, dir: &Path) -> Result<()> {
        self.excluded.insert(dir.canonicalize().map_err(|e| Error::io(dir, e))?);
        Ok(())
    }

    /// Takes back an [`exclude`](Self::exclude) of the same directory.
    pub fn include(&mut self, dir: &Path) {
        self.excluded.remove(&real_path(dir));
    }

    /// The excluded directory that covers `dir`, if any does.
    pub fn exclusion_of(&self, dir: &Path) -> Option<&Path> {
        if self.excluded.is_empty() {
            return None;
        }
        let (dir, project) = (real_path(dir), Project::of(dir));
        self.excluded.iter().map(PathBuf::as_path).find(|top| dir.starts_with(top) || project.root().starts_with(top))
    }
}

pub(super) fn read_if_found(path: &Path) -> Result<Option<String>> {
    if_found(fs::read_to_string(path).map_err(|e| Error::io(path, e)))
}

/// Replaces a file's text in one step. A symbolic link stays one, and the permissions stay too.
pub(super) fn replace(path: &Path, text: &str) -> Result<()> {
    let path = real_path(path);
    let dir = path.parent().unwrap_or(&path);
    private::create_dir(dir)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(text.as_bytes())?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|e| Error::io(&path, e))
}

/// Adds a line of JSON to a file in one write, so that processes can share the file.
pub(super) fn append_line(path: &Path, value: &impl Serialize) -> Result<()> {
    path.parent().map_or(Ok(()), private::create_dir)?;
    let append = || {
        let line = serde_json::to_string(value)? + "\n";
        fs::File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())
    };
    append().map_err(|e| Error::io(path, e))
}

/// The lines of such a file, without any that a crash tore.
pub(super) fn read_lines<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let bytes = if_found(fs::read(path).map_err(|e| Error::io(path, e)))?.unwrap_or_default();
    Ok(bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}
