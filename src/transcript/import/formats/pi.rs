//! The session logs of pi, and of OpenClaw, which is built on it. Their rows form a tree, and are
//! read in file order, which keeps the branches that were left.

use std::{path::Path, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fault, Findings, Rows, context, ids::stamp};
use crate::transcript::{Event, Role, forks::Root, message, time::Moment};

/// Rows that hold no dialogue.
const BOOKKEEPING: &[&str] = &["custom", "label", "model_change", "thinking_level_change"];
/// How the prompts start that OpenClaw sends by itself.
const SCHEDULED: [&str; 4] =
    ["Read HEARTBEAT.md", "[cron:", "A new session was started via", "Pre-compaction memory flush"];

#[derive(Serialize, Deserialize)]
pub struct Pi {
    session: String,
    agent: String,
    has_messages: bool,
}

impl Pi {
    pub fn new(path: &Path, session: &str) -> Self {
        let agent = if path.iter().any(|folder| folder == ".openclaw") { "openclaw" } else { "pi" };
        Self { session: session.into(), agent: agent.into(), has_messages: false }
    }
}

impl Rows for Pi {
    fn read(&mut self, row: &Value, found: &mut Findings) -> Result<(), Fault> {
        let kind = row["type"].as_str().unwrap_or_default();
        let mut events = match kind {
            "message" => events(&row["message"]).ok_or(Fault::Unknown("its `role` is unknown".into()))?,
            "compaction" | "branch_summary" => context(kind, &row["summary"]),
            "custom_message" => context(row["customType"].as_str().unwrap_or(kind), &row["content"]),
            "session" | "session_info" => Vec::new(),
            _ if BOOKKEEPING.contains(&kind) => return Ok(()),
            _ => return Err(Fault::unknown(row)),
        };
        if let Some(session) = message::string(&row["id"]).filter(|_| kind == "session") {
            self.session = session;
        }
        let time = Moment::read(&row["timestamp"]).or(Moment::read(&row["message"]["timestamp"]));
        stamp(&mut events, row["id"].as_str().unwrap_or_default(), time);
        let root = events.first().filter(|first| !self.has_messages && !first.id.is_empty()).map(Root::of);
        self.has_messages |= root.is_some();
        let added = found.add(self.session.clone(), events);
        added.root = root;
        added.details.agent = Some(self.agent.clone());
        added.details.directory = message::string(&row["cwd"]);
        added.details.title = message::string(&row["name"]).filter(|_| kind == "session_info");
        Ok(())
    }
}

fn events(message: &Value) -> Option<Vec<Event>> {
    let content = &message["content"];
    Some(match message["role"].as_str()? {
        "user" => match message["provenance"]["kind"].as_str().filter(|&kind| kind != "external_user") {
            Some(source) => context(source, content),
            None => message::content(Role::User, content).into_iter().flat_map(unwrap).collect(),
        },
        "assistant" => {
            let calls = message::blocks(content).iter().filter(|block| block["type"] == "toolCall");
            let calls = calls.map(|call| message::call(&call["id"], call["name"].as_str(), &call["arguments"]));
            message::content(Role::Assistant, content).into_iter().chain(calls).collect()
        }
        "toolResult" => {
            let (call, name) = (message::string(&message["toolCallId"]), message::string(&message["toolName"]));
            let result = Event { call, name, ..Event::undated(Role::ToolResult, message::text(content)) };
            vec![result.failed(message["isError"] == true)]
        }
        // With `!!`, the person keeps a command from the model.
        "bashExecution" if message["excludeFromContext"] == true => Vec::new(),
        "bashExecution" => {
            let typed = Event::undated(Role::User, format!("!{}", message::text(&message["command"])));
            [vec![typed], context("bash-stdout", &message["output"])].concat()
        }
        role @ ("custom" | "hookMessage" | "system") => {
            context(message["customType"].as_str().unwrap_or(role), content)
        }
        role @ ("branchSummary" | "compactionSummary") => context(role, &message["summary"]),
        _ => return None,
    })
}

/// Takes OpenClaw's notices, and its descriptions of the chat, out of a person's message.
fn unwrap(event: Event) -> Vec<Event> {
    static ENVELOPE: LazyLock<Regex> = LazyLock::new(|| {
        let described = r"^.* \(untrusted[^)\n]*\):\r?\n```json\r?\n((?s:.*?))\n```";
        Regex::new(&format!(r"(?m){described}|^System(?: \(untrusted\))?: \[.*")).expect("a valid pattern")
    });
    if event.role != Role::User {
        return vec![event];
    }
    if SCHEDULED.iter().any(|start| event.text.starts_with(start)) {
        return vec![Event { role: Role::Context, ..event.named("schedule") }];
    }
    let (mut events, mut sender, mut done) = (Vec::new(), None, 0);
    let said = |words: &str, sender| Event { name: sender, ..Event::undated(Role::User, words.trim()) };
    for part in ENVELOPE.captures_iter(&event.text) {
        events.push(said(&event.text[done..part.get_match().start()], sender.clone()));
        events.push(Event::undated(Role::Context, &part[0]).named("chat"));
        let fields: Value = part.get(1).and_then(|json| serde_json::from_str(json.as_str()).ok()).unwrap_or_default();
        sender = message::string(&fields["name"]).or(message::string(&fields["sender"])).or(sender);
        done = part.get_match().end();
    }
    events.push(said(&event.text[done..], sender));
    events.retain(|event| !event.text.is_empty());
    events
}
