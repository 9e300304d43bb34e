//! The events of one thread of a Managed Agents session.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fault, Findings, Rows, ids::stamp};
use crate::transcript::{Event, Role, message, time::Moment};

#[derive(Serialize, Deserialize)]
pub struct Managed {
    transcript: String,
    is_subagent: bool,
}

impl Managed {
    pub fn new(transcript: String, is_subagent: bool) -> Self {
        Self { transcript, is_subagent }
    }

    pub fn knows(kind: &str) -> bool {
        matches!(kind.split_once('.'), Some(("user" | "agent" | "system" | "session" | "span" | "workflow_run", _)))
    }
}

impl Rows for Managed {
    fn read(&mut self, row: &Value, found: &mut Findings) -> Result<(), Fault> {
        let content = &row["content"];
        let context = |name: Option<&str>| {
            vec![Event { name: name.map(Into::into), ..Event::undated(Role::Context, message::text(content)) }]
        };
        let mut events = match row["type"].as_str().unwrap_or_default() {
            "user.message" if self.is_subagent => context(Some("parent agent")),
            "user.message" => message::content(Role::User, content),
            "user.define_outcome" => message::content(Role::User, &row["description"]),
            "user.tool_confirmation" => message::content(Role::User, &row["deny_message"]),
            "agent.message" | "agent.thread_message_sent" => message::content(Role::Assistant, content),
            "agent.thread_message_received" => context(row["from_agent_name"].as_str().or(Some("agent"))),
            "system.message" => context(Some("system")),
            kind if Self::knows(kind) => message::tool_event(row).into_iter().collect(),
            _ => return Err(Fault::unknown(row)),
        };
        stamp(&mut events, row["id"].as_str().unwrap_or_default(), Moment::read(&row["processed_at"]));
        found.add(self.transcript.clone(), events).details.agent = Some("managed-agents".into());
        Ok(())
    }
}
