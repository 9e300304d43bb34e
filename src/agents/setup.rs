//! What the user chose in `init`, and the folder where hooks keep their state.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::files::{read_if_found, replace};
use crate::{Error, Project, Result, project::real_path, text::without_bom};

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
pub struct UserSettings {
    /// The workspace that `init` set up: a directory or a URL.
    pub workspace: Option<PathBuf>,
    /// The directories in and under which nothing is captured or injected.
    pub excluded: BTreeSet<PathBuf>,
    /// When hooks start dreams. With `None` they start none, and so spend nothing.
    pub dreaming: Option<DreamSettings>,
}

/// When hooks start a dream, and with what. Each field is a flag of `dreamstore dream run`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DreamSettings {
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
    /// The folder of the user who runs this process.
    pub fn of_user() -> Result<Self> {
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        home.map(|home| Self { home }).ok_or_else(|| Error::Invalid("there is no home folder; set HOME".into()))
    }

    /// The workspace that `init` sets up unless it is given another.
    pub fn default_workspace(&self) -> PathBuf {
        self.home.join(".dreamstore")
    }

    /// The saved settings, or the defaults.
    pub fn settings(&self) -> Result<UserSettings> {
        let path = self.path("settings.json");
        let Some(text) = read_if_found(&path)? else { return Ok(UserSettings::default()) };
        serde_json::from_str(without_bom(&text))
            .map_err(|error| Error::Invalid(format!("{} is not valid ({error}); correct it", path.display())))
    }

    /// Replaces the saved settings.
    pub fn save(&self, settings: &UserSettings) -> Result<()> {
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

impl UserSettings {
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
