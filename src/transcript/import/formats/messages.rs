//! Anthropic or OpenAI messages, as most harnesses and Cline save them: in an array, one on each
//! line, or a whole conversation on each line.

use std::{path::Path, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fault, Findings, Rows, ids::stamp};
use crate::transcript::{Event, Role, injected, message, time::Moment};

/// Names that every session's file has, so that only its folder tells them apart.
const COMMON_NAMES: [&str; 5] = ["api_conversation_history", "conversation", "history", "messages", "transcript"];
/// Cline's tools whose result is what the person typed next.
const ASKING_TOOLS: [&str; 3] = ["ask_followup_question", "attempt_completion", "plan_mode_respond"];

#[derive(Serialize, Deserialize)]
pub struct Messages {
    session: String,
    /// How many rows have held a whole conversation.
    conversations: u64,
}

impl Messages {
    pub fn new(path: &Path, session: &str) -> Self {
        let folder = std::path::absolute(path).ok().and_then(|path| Some(path.parent()?.file_name()?.to_owned()));
        let session = match folder.filter(|_| COMMON_NAMES.contains(&session)) {
            Some(folder) => format!("{}.{session}", folder.display()),
            None => session.into(),
        };
        Self { session, conversations: 0 }
    }

    pub fn knows(row: &Value) -> bool {
        let first = conversation(row).unwrap_or(message::messages(row)).first().unwrap_or(row);
        first["role"].is_string() && (first.get("content").is_some() || first.get("tool_calls").is_some())
    }
}

/// The messages of a row that holds a whole conversation.
fn conversation(row: &Value) -> Option<&[Value]> {
    row.as_array().or(row["messages"].as_array()).map(Vec::as_slice)
}

impl Rows for Messages {
    fn read(&mut self, row: &Value, found: &mut Findings) -> Result<(), Fault> {
        let whole = conversation(row);
        self.conversations += u64::from(whole.is_some());
        let named = ["session", "session_id", "sessionId", "conversation_id"].map(|field| message::string(&row[field]));
        let transcript = named.into_iter().flatten().next().unwrap_or_else(|| match self.conversations {
            0 | 1 => self.session.clone(),
            nth => format!("{}.{nth}", self.session),
        });
        let mut outcome = Ok(());
        for message in whole.unwrap_or(message::messages(row)) {
            let Some(mut events) = cline_result(message).or_else(|| message::events(message)) else {
                outcome = Err(Fault::unknown(message));
                continue;
            };
            let times = ["timestamp", "time", "ts", "created_at"].into_iter();
            stamp(&mut events, "", times.filter_map(|field| Moment::read(&message[field])).next());
            found.add(transcript.clone(), events);
            outcome = message::dropped(message).map_or(outcome, |cause| Err(Fault::Unknown(cause)));
        }
        outcome
    }
}

/// Cline sends a tool's result as the text of a user message.
fn cline_result(message: &Value) -> Option<Vec<Event>> {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\[([a-z_]+)(?: (?s:.*?))?\] Result:").expect("a valid pattern"));
    let first = message::blocks(&message["content"]).first().filter(|_| message["role"] == "user")?;
    let (_, [tool]) = HEADING.captures(first["text"].as_str()?)?.extract();
    let mut events = Vec::new();
    for event in injected::split(&message::text(&message["content"])) {
        let inside = |tag| Some(event.text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0);
        let words = ["answer", "feedback", "user_message"].into_iter().find_map(inside);
        events.push(match words.filter(|_| ASKING_TOOLS.contains(&tool)) {
            _ if event.role == Role::Context => event,
            Some(words) => Event::undated(Role::User, words.trim()),
            None => Event::undated(Role::ToolResult, event.text).named(tool),
        });
    }
    Some(events)
}
