//! What an agent sends a hook, and what the hook answers.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Result, text::BOM};

/// One event of a session, as Claude Code and Codex send it.
#[derive(Clone, Debug, Deserialize)]
pub struct HookEvent {
    #[serde(rename = "hook_event_name")]
    pub(super) kind: HookKind,
    pub(super) session_id: String,
    pub(super) cwd: PathBuf,
    pub(super) transcript_path: Option<PathBuf>,
    agent_transcript_path: Option<PathBuf>,
    pub(super) prompt: Option<String>,
    /// Why a session starts.
    pub(super) source: Option<StartCause>,
}

/// The events that hooks answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HookKind {
    /// A session begins, is resumed, or has been compacted.
    SessionStart,
    /// The person has sent a prompt.
    UserPromptSubmit,
    /// The agent has finished its turn.
    Stop,
    /// A subagent has finished.
    SubagentStop,
    /// The conversation is about to be compacted.
    PreCompact,
    /// The session is over.
    SessionEnd,
    /// Any other, which is ignored.
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum StartCause {
    Startup,
    Compact,
    #[serde(other)]
    Other,
}

impl HookEvent {
    /// Reads what an agent writes to a hook's standard input.
    pub fn parse(input: &[u8]) -> Result<Self> {
        let input = input.strip_prefix(BOM.as_bytes()).unwrap_or(input);
        serde_json::from_slice(input).map_err(|error| {
            // The parser's own message can quote a value, which may be a prompt.
            Error::Invalid(format!(
                "the input is not a hook event of Claude Code or Codex (line {}, column {}); it must be JSON with \
                 hook_event_name, session_id and cwd",
                error.line(),
                error.column()
            ))
        })
    }

    /// Which event it is.
    pub fn kind(&self) -> HookKind {
        self.kind
    }

    /// The log that may have grown: a subagent's own, if the event is of one.
    pub(super) fn log(&self) -> Option<PathBuf> {
        self.agent_transcript_path.as_ref().or(self.transcript_path.as_ref()).map(|log| self.cwd.join(log))
    }
}

impl HookKind {
    /// Whether the agent waits for text to give its model.
    pub fn injects(self) -> bool {
        matches!(self, Self::SessionStart | Self::UserPromptSubmit)
    }
}

/// What a hook gives the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookOutput {
    /// The event that it answers.
    pub kind: HookKind,
    /// The text for the model.
    pub context: String,
    /// A line for the person.
    pub notice: Option<String>,
}

impl HookOutput {
    /// The hook's output, in the form that both agents read.
    pub fn to_json(&self) -> Value {
        let mut output =
            json!({ "hookSpecificOutput": { "hookEventName": self.kind, "additionalContext": self.context } });
        if let Some(notice) = &self.notice {
            output["systemMessage"] = notice.as_str().into();
        }
        output
    }
}
