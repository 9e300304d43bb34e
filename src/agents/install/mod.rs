//! Adding hooks and the MCP server to an agent's settings, and taking them out.

mod claude_code;
mod codex;
mod hooks;
mod json;

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    Setup,
    setup::{read_if_found, replace},
};
use crate::{
    Error, Result,
    text::{BOM, line_ending, without_bom},
};

/// The name of the MCP server in each agent's settings.
const SERVER: &str = "dreamstore";
const SERVER_ARGUMENTS: [&str; 2] = ["mcp", "--project"];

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

/// How an agent is to start `dreamstore`.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The command's absolute path, since an editor may start the agent with another `PATH`.
    pub program: String,
    /// The workspace. Naming it keeps a repository's own `.dreamstore` from receiving the user's logs.
    pub workspace: String,
}

/// What setting up or undoing would do for one agent. Making it changes nothing.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// The files to change; none if all is in place.
    pub edits: Vec<FileEdit>,
    /// What is left for the user to do.
    pub by_hand: Vec<String>,
}

/// The changes to one file of settings.
#[derive(Clone, Debug, Serialize)]
pub struct FileEdit {
    /// The file.
    pub path: PathBuf,
    /// Each change, in words.
    pub changes: Vec<String>,
    /// `None` if nothing else is left in it.
    #[serde(skip)]
    text: Option<String>,
}

/// What an editor of one file's text has done.
#[derive(Default)]
struct Report {
    changes: Vec<String>,
    by_hand: Vec<String>,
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

    /// Whether the user has it: its command, or the folder that it makes, as when it runs in an editor.
    pub fn is_found(self, setup: &Setup) -> bool {
        self.dir(setup).is_dir() || self.has_command()
    }

    /// The plan that adds or updates our hooks and server, and keeps every other setting.
    pub fn install(self, setup: &Setup, launch: &Launch) -> Result<Plan> {
        self.plan(setup, Some(launch))
    }

    /// The plan that takes them out.
    pub fn uninstall(self, setup: &Setup) -> Result<Plan> {
        self.plan(setup, None)
    }

    fn plan(self, setup: &Setup, launch: Option<&Launch>) -> Result<Plan> {
        match self {
            Self::ClaudeCode => claude_code::plan(setup, launch),
            Self::Codex => codex::plan(&self.dir(setup), launch),
        }
    }

    /// The folder of its settings and logs.
    pub(super) fn dir(self, setup: &Setup) -> PathBuf {
        self.moved_dir().unwrap_or_else(|| match self {
            Self::ClaudeCode => setup.home().join(".claude"),
            Self::Codex => setup.home().join(".codex"),
        })
    }

    fn moved_dir(self) -> Option<PathBuf> {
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

impl Launch {
    fn arguments<'l>(&'l self, command: &[&'l str]) -> Vec<&'l str> {
        [&["--root", &self.workspace], command].concat()
    }
}

impl Plan {
    /// Writes each file, in one step for each.
    pub fn apply(&self) -> Result<()> {
        self.edits.iter().try_for_each(|FileEdit { path, text, .. }| match text {
            Some(text) => replace(path, text),
            None => fs::remove_file(path).map_err(|e| Error::io(path, e)),
        })
    }

    /// Adds the file at `path` if `editor` changes it. The editor sees no byte order mark and plain
    /// line endings, and gives the new text or why it cannot read the old.
    fn edit(&mut self, path: &Path, editor: impl FnOnce(&str, &mut Report) -> Result<String, String>) -> Result<()> {
        let (old, mut report) = (read_if_found(path)?.unwrap_or_default(), Report::default());
        let new = editor(&without_bom(&old).replace("\r\n", "\n"), &mut report).map_err(|fault| {
            Error::Invalid(format!("{} cannot be read ({fault}); correct it and run this again", path.display()))
        })?;
        self.by_hand.extend(report.by_hand);
        if !report.changes.is_empty() {
            let mark = if old.starts_with(BOM) { BOM } else { "" };
            let is_empty = matches!(new.split_whitespace().collect::<String>().as_str(), "" | "{}");
            let text =
                (!is_empty || path.is_symlink()).then(|| mark.to_owned() + &new.replace('\n', line_ending(&old)));
            self.edits.push(FileEdit { path: path.into(), changes: report.changes, text });
        }
        Ok(())
    }
}

/// What to do about the entry that has our server's name.
enum ServerStep<'l> {
    Keep,
    Set(&'l Launch),
    Remove,
}

impl Report {
    /// Decides from the entry's command followed by its arguments, if there is an entry.
    fn server_step<'l>(
        &mut self,
        agent: Agent,
        entry: Option<Vec<&str>>,
        launch: Option<&'l Launch>,
    ) -> ServerStep<'l> {
        let is_ours = entry.as_ref().map(|words| words.ends_with(&SERVER_ARGUMENTS));
        match (launch, is_ours) {
            (None, Some(true)) => {
                self.changes.push(format!("remove the MCP server {SERVER}"));
                ServerStep::Remove
            }
            (None, _) => ServerStep::Keep,
            (Some(_), Some(false)) => {
                self.by_hand.push(format!(
                    "{agent} has an MCP server of your own named {SERVER}, which was kept. Rename or remove it and \
                     run `dreamstore init` again, so that the agent gets tools for each project's memory."
                ));
                ServerStep::Keep
            }
            (Some(launch), _) => {
                let wanted = [vec![launch.program.as_str()], launch.arguments(&SERVER_ARGUMENTS)].concat();
                if entry.as_ref() == Some(&wanted) {
                    return ServerStep::Keep;
                }
                self.changes.push(format!("set the MCP server {SERVER} to: {}", wanted.join(" ")));
                ServerStep::Set(launch)
            }
        }
    }
}
