//! The coding agents, and where each keeps its files.

use std::{fmt, path::PathBuf};

use serde::Serialize;

use super::Setup;

/// A coding agent that `init` can set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Agent {
    /// Anthropic's Claude Code.
    ClaudeCode,
    /// OpenAI's Codex.
    Codex,
}

impl Agent {
    /// Every agent.
    pub const ALL: [Self; 2] = [Self::ClaudeCode, Self::Codex];

    /// Its name as a model and in a transcript's details.
    pub fn id(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
        }
    }

    /// Whether its command is on the `PATH`.
    pub fn has_command(self) -> bool {
        let command = match self {
            Self::ClaudeCode => "claude",
            Self::Codex => "codex",
        };
        which::which(command).is_ok()
    }

    /// Whether the user has its command or its folder. One that runs in an editor may have only the folder.
    pub fn is_found(self, setup: &Setup) -> bool {
        self.dir(setup).is_dir() || self.has_command()
    }

    /// The folder of its settings and logs.
    pub(super) fn dir(self, setup: &Setup) -> PathBuf {
        self.moved_dir().unwrap_or_else(|| match self {
            Self::ClaudeCode => setup.home().join(".claude"),
            Self::Codex => setup.home().join(".codex"),
        })
    }

    /// The folder that an environment variable names in place of the usual one.
    pub(super) fn moved_dir(self) -> Option<PathBuf> {
        let variable = match self {
            Self::ClaudeCode => "CLAUDE_CONFIG_DIR",
            Self::Codex => "CODEX_HOME",
        };
        std::env::var_os(variable).filter(|dir| !dir.is_empty()).map(PathBuf::from)
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
        })
    }
}
