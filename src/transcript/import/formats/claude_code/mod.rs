//! Claude Code's session logs, read in file order, which keeps what came before a compaction.

mod person;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Fault, Findings, Rows, context,
    ids::{Collisions, is_uuid, stamp},
};
use crate::transcript::{Details, Event, Role, forks::Root, known::hash, message, time::Moment};

/// Rows that hold no dialogue, or only repeat it.
#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &[
    "agent-color", "agent-name", "agent-setting", "api-request", "api-request-blob", "api-request-route",
    "api-request-shape", "atis-latch", "bridge-session", "call-started", "cost-state", "file-history-snapshot",
    "frame-link", "last-prompt", "mode", "permission-mode", "pr-link", "progress", "queue-operation", "relocated",
    "result", "started", "tag", "tools-used", "worktree-state",
];

#[derive(Default, Serialize, Deserialize)]
pub struct ClaudeCode {
    session: String,
    has_messages: bool,
    /// Whether the person named the session, which outranks the model's titles.
    is_named: bool,
    #[serde(skip)]
    collisions: Collisions,
    /// Older clients title a session by its last row, and often in another session's file. These are
    /// the titles whose row has not come, and the rows that have, by the hash of the row's id.
    #[serde(skip)]
    summaries: HashMap<u64, String>,
    #[serde(skip)]
    rows: HashSet<u64>,
}

impl ClaudeCode {
    pub fn new(session: &str) -> Self {
        Self { session: session.into(), ..Self::default() }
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

    /// The title that `row` gives its session.
    fn title(&mut self, row: &Value) -> Option<String> {
        let title = match row["type"].as_str()? {
            "custom-title" => {
                self.is_named = true;
                return message::string(&row["customTitle"]);
            }
            "ai-title" => message::string(&row["aiTitle"]),
            "summary" => {
                let leaf = hash(row["leafUuid"].as_str());
                self.summaries.insert(leaf, message::string(&row["summary"])?);
                self.rows.contains(&leaf).then(|| self.summaries.remove(&leaf))?
            }
            _ => {
                let id = hash(row["uuid"].as_str());
                self.rows.insert(id);
                self.summaries.remove(&id)
            }
        };
        title.filter(|_| !self.is_named)
    }
}

impl Rows for ClaudeCode {
    fn read(&mut self, row: &Value, found: &mut Findings) -> Result<(), Fault> {
        let (message, attachment) = (&row["message"], &row["attachment"]);
        let kind = row["type"].as_str().unwrap_or_default();
        let mut id = row["forkedFrom"].get("messageUuid").unwrap_or(&row["uuid"]);
        let mut events = match kind {
            "user" | "assistant" if message["content"].is_null() => return Err(Fault::malformed("it has no message")),
            "user" => person::events(row, row, &message["content"], found),
            "assistant" if message["model"] == "<synthetic>" || row["isApiErrorMessage"] == true => {
                context("client", &message["content"])
            }
            "assistant" => message::content(Role::Assistant, &message["content"]),
            "attachment" if attachment["type"] == "queued_command" => {
                // If the prompt is also logged as a row of its own, that row has this id.
                id = attachment.get("source_uuid").filter(|source| source.is_string()).unwrap_or(id);
                person::events(row, attachment, &attachment["prompt"], found)
            }
            "attachment" => attached(attachment),
            "system" => context(row["subtype"].as_str().unwrap_or("system"), &row["content"]),
            "ai-title" | "custom-title" | "summary" => Vec::new(),
            _ if BOOKKEEPING.contains(&kind) => return Ok(()),
            _ => return Err(Fault::unknown(row)),
        };
        if let Some(session) = message::string(&row["sessionId"]) {
            self.session = session;
        }
        let (transcript, id) = (self.transcript(row), id.as_str().unwrap_or_default());
        stamp(&mut events, id, Moment::read(&row["timestamp"]));
        // A row that is logged again may differ, so a real UUID alone decides what is a repeat.
        if !is_uuid(id) {
            events.iter_mut().for_each(|event| self.collisions.resolve(&transcript, event));
        }
        let first =
            events.first().filter(|_| matches!(kind, "user" | "assistant") && !id.is_empty() && !in_subagent(row));
        let root = first.filter(|_| !self.has_messages || row["isCompactSummary"] == true).map(Root::of);
        self.has_messages |= root.is_some();
        let details = Details {
            folder: None,
            directory: message::string(&row["cwd"]),
            // Outside a repository, and with no branch checked out, the client logs `HEAD`.
            branch: message::string(&row["gitBranch"]).filter(|branch| branch != "HEAD"),
            agent: Some("claude-code".into()),
            title: self.title(row),
            speaker: None,
        };
        let added = found.add(transcript, events);
        (added.details, added.root) = (details, root);
        Fault::check_blocks(&message["content"])
    }
}

fn in_subagent(row: &Value) -> bool {
    row["isSidechain"] == true || row["parent_tool_use_id"].is_string()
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
