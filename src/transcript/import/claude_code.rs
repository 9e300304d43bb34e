//! Claude Code's session logs, read in file order, which keeps what came before a compaction.

use std::collections::HashSet;

use serde_json::Value;

use super::format::{Collisions, Fault, Format, Found, stamp};
use crate::transcript::{Event, Role, message, time::Moment};

/// Rows that hold no dialogue, or only repeat it.
#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &[
    "agent-color", "agent-name", "agent-setting", "ai-title", "bridge-session", "custom-title", "file-history-snapshot",
    "frame-link", "last-prompt", "mode", "permission-mode", "pr-link", "progress", "queue-operation", "relocated",
    "result", "started", "summary", "tag", "worktree-state",
];

/// A person's reason for refusing a tool call is logged only inside the call's result.
const REFUSAL: &str = "The user doesn't want to proceed with this tool use.";
const REASON: &str = "To tell you how to proceed, the user said:";
const AFTER_REASON: &str = "\n\nNote: The user's next message may contain";

pub(super) struct ClaudeCode {
    session: String,
    collisions: Collisions,
    /// Calls of MCP tools, whose errors can say anything, even that the user refused.
    outside_calls: HashSet<String>,
}

impl ClaudeCode {
    pub fn new(session: &str) -> Self {
        Self { session: session.into(), collisions: Collisions::default(), outside_calls: Default::default() }
    }

    /// A subagent has a transcript of its own, and a row that a fork copied goes to its first home.
    fn transcript(&self, row: &Value) -> String {
        let named = [&row["forkedFrom"]["sessionId"], &row["sessionId"], &row["session_id"]];
        let session = named.into_iter().find_map(message::string).unwrap_or_else(|| self.session.clone());
        match row["agentId"].as_str() {
            _ if !in_subagent(row) => session,
            Some(agent) if session.ends_with(agent) => session,
            Some(agent) => format!("{session}.agent-{agent}"),
            None => format!("{session}.agents"),
        }
    }

    fn user(&self, row: &Value, about: &Value, content: &Value) -> Vec<Event> {
        let machine = machine_source(row, about);
        let mut events = Vec::new();
        for mut event in message::content(Role::User, content) {
            if event.role == Role::User
                && let Some(source) =
                    machine.or_else(|| sole_element(&event.text).filter(|_| about["promptSource"] != "typed"))
            {
                (event.name, event.role) = (Some(source.into()), Role::Context);
            }
            let reason = self.reason_for_refusal(&mut event);
            events.push(event);
            events.extend(reason);
        }
        events
    }

    /// Moves the person's words out of a refused call's result.
    fn reason_for_refusal(&self, result: &mut Event) -> Option<Event> {
        let trusted = result.is_error && !self.outside_calls.contains(result.call.as_ref()?);
        let (notice, words) =
            result.text.split_once(REASON).filter(|(notice, _)| trusted && notice.starts_with(REFUSAL))?;
        let words = words.split(AFTER_REASON).next()?.split("<system-reminder>").next()?.trim();
        let reason = Event::undated(Role::User, words);
        result.text = notice.trim_end().into();
        Some(reason)
    }
}

impl Format for ClaudeCode {
    fn read(&mut self, row: &Value, found: &mut Vec<Found>) -> Result<(), Fault> {
        let (message, attachment) = (&row["message"], &row["attachment"]);
        let mut id = row["forkedFrom"].get("messageUuid").unwrap_or(&row["uuid"]);
        let mut events = match row["type"].as_str().unwrap_or_default() {
            "user" | "assistant" if message["content"].is_null() => return Err(Fault::Malformed("it has no message")),
            "user" => self.user(row, row, &message["content"]),
            "assistant" if message["model"] == "<synthetic>" || row["isApiErrorMessage"] == true => {
                context("client", &message["content"])
            }
            "assistant" => message::content(Role::Assistant, &message["content"]),
            "attachment" if attachment["type"] == "queued_command" => {
                // If the prompt is also logged as a row of its own, that row has this id.
                id = attachment.get("source_uuid").filter(|source| source.is_string()).unwrap_or(id);
                self.user(row, attachment, &attachment["prompt"])
            }
            "attachment" => attached(attachment),
            "system" => context(row["subtype"].as_str().unwrap_or("system"), &row["content"]),
            kind if BOOKKEEPING.contains(&kind) => return Ok(()),
            _ => return Err(Fault::Unknown),
        };
        let (transcript, id) = (self.transcript(row), id.as_str().unwrap_or_default());
        stamp(&mut events, id, Moment::read(&row["timestamp"]));
        for event in &mut events {
            // A row that is logged again may differ, so a real UUID alone decides what is a repeat.
            if id.len() != 36 || !id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
                self.collisions.resolve(&transcript, event);
            }
            if event.role == Role::ToolCall && event.name.as_ref().is_some_and(|name| name.starts_with("mcp__")) {
                self.outside_calls.extend(event.call.clone());
            }
        }
        found.push((transcript, events));
        Ok(())
    }
}

fn in_subagent(row: &Value) -> bool {
    row["isSidechain"] == true || row["parent_tool_use_id"].is_string()
}

/// What wrote a prompt, if its row or attachment shows that no person did.
fn machine_source<'r>(row: &'r Value, about: &'r Value) -> Option<&'r str> {
    let flagged = |flag: &str| row[flag] == true || about[flag] == true;
    if flagged("isCompactSummary") {
        return Some("compaction");
    }
    if ["isMeta", "isSynthetic", "isVisibleInTranscriptOnly", "turnCompanion"].into_iter().any(flagged)
        || about["promptSource"] == "system"
    {
        return Some("client");
    }
    match (about["origin"]["kind"].as_str(), about["commandMode"].as_str()) {
        (Some("human" | "user" | "cli" | "composer" | "bridge"), _) => None,
        (Some(origin), _) => Some(origin),
        (None, Some(mode)) if !matches!(mode, "prompt" | "bash") => Some(mode),
        (None, _) => in_subagent(row).then_some("parent agent"),
    }
}

/// The name of the element that is all of `text`, if it is named as the client names its own.
fn sole_element(text: &str) -> Option<&str> {
    let text = text.trim();
    let name = text.strip_prefix('<')?.split([' ', '>']).next()?;
    (name.contains('-') && text.strip_suffix('>')?.strip_suffix(name)?.ends_with("</")).then_some(name)
}

/// Hook output, memory and files. The lists of tools and skills, alike in every session, are left out.
fn attached(attachment: &Value) -> Vec<Event> {
    let kind = attachment["type"].as_str().unwrap_or("attachment");
    if kind.contains("listing") {
        return Vec::new();
    }
    if let Some(memories) = attachment["memories"].as_array() {
        return memories.iter().flat_map(|memory| context(kind, &memory["content"])).collect();
    }
    let places =
        ["/content/file/content", "/content/content", "/content", "/text", "/snippet", "/blockingError/blockingError"];
    places
        .into_iter()
        .find_map(|place| attachment.pointer(place))
        .map_or_else(Vec::new, |content| context(kind, content))
}

fn context(name: &str, content: &Value) -> Vec<Event> {
    message::content(Role::Context, content).into_iter().map(|event| event.named(name)).collect()
}
