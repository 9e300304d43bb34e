//! The formats of logs. Each turns the rows of one file, in order, into events.

mod claude_code;
mod codex;
mod gemini;
mod ids;
mod managed;
mod messages;
mod pi;
mod plain;

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{claude_code::ClaudeCode, codex::Codex, gemini::Gemini, messages::Messages, pi::Pi, plain::Plain};
pub(super) use self::{ids::is_uuid, managed::Managed};
use crate::transcript::{Details, Event, Role, forks::Root, message};

/// A format, with what it remembers of the rows so far. A bookmark stores that, so no field that is
/// serialised may hold anyone's words.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Format {
    ClaudeCode(ClaudeCode),
    Codex(Box<Codex>),
    #[serde(skip)]
    Gemini(Box<Gemini>),
    Managed(Managed),
    Messages(Messages),
    Pi(Pi),
    Plain(Plain),
}

pub(super) trait Rows {
    /// What it adds to `found` is kept even if it then fails.
    fn read(&mut self, row: &Value, found: &mut Findings) -> Result<(), Fault>;

    /// Gives what was held back for rows that never came.
    fn finish(&mut self, _found: &mut Findings) {}

    /// Makes ready to be stored in a bookmark. False if later rows need more than is serialised.
    fn pause(&mut self) -> bool {
        true
    }
}

impl Format {
    /// The format that `row`, of the file at `path`, is a sure sign of. `session` is for rows that name none.
    pub fn recognise(row: &Value, path: &Path, session: &str) -> Option<Self> {
        let has = |key| row.get(key).is_some();
        let kind = row["type"].as_str().unwrap_or_default();
        // Copilot CLI's rows are like Managed Agents' but for `data`, and Qwen Code's like Claude Code's but for `parts`.
        let is_lookalike = has("data") && kind.contains('.') || row["message"].get("parts").is_some();
        Some(if is_lookalike {
            return None;
        } else if has("session") && has("role") && has("text") {
            Self::Plain(Plain::default())
        } else if has("payload") && matches!(kind, "session_meta" | "response_item" | "event_msg" | "turn_context") {
            Self::Codex(Codex::new(session).into())
        } else if has("id") && Managed::knows(kind) {
            Self::Managed(Managed::new(session.into(), false))
        } else if has("projectHash") && has("sessionId") {
            Self::Gemini(Gemini::new(path).into())
        } else if kind == "session" && has("id") || kind == "message" && row["message"].get("role").is_some() {
            Self::Pi(Pi::new(path, session))
        } else if Messages::knows(row) {
            Self::Messages(Messages::new(path, session))
        } else if has("type") && ["sessionId", "uuid", "leafUuid", "snapshot"].into_iter().any(has) {
            Self::ClaudeCode(ClaudeCode::new(session))
        } else {
            return None;
        })
    }

    pub fn rows(&mut self) -> &mut dyn Rows {
        match self {
            Self::ClaudeCode(rows) => rows,
            Self::Codex(rows) => &mut **rows,
            Self::Gemini(rows) => &mut **rows,
            Self::Managed(rows) => rows,
            Self::Messages(rows) => rows,
            Self::Pi(rows) => rows,
            Self::Plain(rows) => rows,
        }
    }

    /// Whether an agent writes it on the person's own machine, with times in UTC.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::ClaudeCode(_) | Self::Codex(_) | Self::Gemini(_) | Self::Pi(_))
    }
}

/// What one row says of one transcript. Its events are stored together or not at all.
pub(super) struct Found {
    pub transcript: String,
    pub events: Vec<Event>,
    pub details: Details,
    /// Set if a fork's copy of the session could start at this row.
    pub root: Option<Root>,
}

/// Where formats put what they find.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Findings {
    #[serde(skip)]
    pub found: Vec<Found>,
    /// The tool of each call that awaits its result.
    calls: BTreeMap<String, String>,
}

impl Findings {
    /// Gives each result the name of its call's tool.
    fn add(&mut self, transcript: String, mut events: Vec<Event>) -> &mut Found {
        for event in &mut events {
            let call = event.call.as_deref().unwrap_or_default();
            match (event.role, &event.name) {
                (Role::ToolCall, Some(tool)) => drop(self.calls.insert(call.into(), tool.clone())),
                (Role::ToolResult, _) => event.name = event.name.take().or(self.calls.remove(call)),
                _ => {}
            }
        }
        self.found.push_mut(Found { transcript, events, details: Details::default(), root: None })
    }

    /// The tool that `event`, which is yet to be added, is the result of.
    fn tool_of(&self, event: &Event) -> Option<&str> {
        self.calls.get(event.call.as_ref()?).filter(|_| event.role == Role::ToolResult).map(String::as_str)
    }
}

/// Why a row, or a part of it, was left out.
pub(super) enum Fault {
    /// This release does not know its type.
    Unknown(String),
    Malformed(String),
    Huge,
}

impl Fault {
    pub fn unknown(row: &Value) -> Self {
        Self::Unknown(format!("its type is unknown{}", message::named_type(row)))
    }

    pub fn malformed(reason: &str) -> Self {
        Self::Malformed(reason.into())
    }

    fn check_blocks(content: &Value) -> Result<(), Self> {
        message::dropped_block(content).map_or(Ok(()), |cause| Err(Self::Unknown(cause)))
    }
}

fn context(name: &str, content: &Value) -> Vec<Event> {
    message::content(Role::Context, content).into_iter().map(|event| event.named(name)).collect()
}
