//! Codex rollouts. They hold the dialogue twice: as items sent to the model, where a "user" message
//! may be anything, and as events, where it is what was submitted.
//!
//! Rows have no ids, so an event is named by its turn and its place among its kind there. A fork's
//! copy of a row gets the same name, and goes to the transcript of the thread that it came from.

mod lineage;
mod prompt;

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{lineage::Lineage, prompt::Prompt};
use super::{Fault, Findings, Rows, ids::stamp};
use crate::transcript::{Event, Role, message, time::Moment};

/// Rows that hold no dialogue, or only repeat it.
const BOOKKEEPING: &[&str] =
    &["event_msg", "inter_agent_communication_metadata", "retained_context", "token_usage_record", "world_state"];

/// The result with which a subagent's copy of its parent's history ends.
const SPAWNED: &str = "You are the newly spawned agent.";

// Forks leave some rows out, so each kind is counted apart.
const FINAL_ANSWER: char = 'f';
const UNCLAIMED: char = 'i';
const SUMMARY: char = 's';

fn letter(role: Role) -> char {
    match role {
        Role::User => 'u',
        Role::Assistant => 'a',
        Role::ToolCall => 'c',
        Role::ToolResult => 'r',
        Role::Context => 'x',
        Role::Supplied => 'p',
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Codex {
    lineage: Lineage,
    /// How many events of each kind each turn of each thread has had.
    counts: BTreeMap<String, u32>,
    /// Whether this file logs prompts as events at all.
    has_events: bool,
    /// The person's time zone, by name.
    zone: Option<String>,
    #[serde(skip)]
    time: Option<Moment>,
    /// User items that an event may yet show to be the prompt.
    #[serde(skip)]
    undecided: Vec<Prompt>,
    /// The prompt that the model has yet to answer, and the kinds of row that have held it.
    #[serde(skip)]
    unanswered: Option<(String, Vec<&'static str>)>,
    /// The last unanswered message that held no person's words. It too may be logged twice.
    #[serde(skip)]
    injected: String,
}

impl Codex {
    pub fn new(session: &str) -> Self {
        Self { lineage: Lineage::new(session), ..Self::default() }
    }

    fn item(&mut self, item: &Value, found: &mut Findings) -> Result<(), Fault> {
        let events = match item["type"].as_str().unwrap_or_default() {
            "ghost_snapshot" | "compaction" | "compaction_summary" => return Ok(()),
            "agent_message" => vec![Event::undated(Role::Context, message::text(&item["content"])).named("agent")],
            _ if item["role"] == "user" => {
                let prompt = Prompt::of_item(&item["content"], self.time);
                if !prompt.is_from_person() {
                    self.inject(prompt, found);
                } else if !self.is_repeat("item", |submitted| prompt.key.contains(submitted)) {
                    self.undecided.push(prompt);
                }
                return Ok(());
            }
            _ => message::events(item).ok_or_else(|| Fault::unknown(item))?,
        };
        for event in events {
            if event.role != Role::Context {
                self.settle(found);
                self.unanswered = None;
                self.injected.clear();
            }
            if event.role == Role::ToolResult && event.text.starts_with(SPAWNED) {
                self.time = self.lineage.end_copy().or(self.time);
            }
            let kind = if item["phase"] == "final_answer" { FINAL_ANSWER } else { letter(event.role) };
            let asked = found.tool_of(&event) == Some("request_user_input");
            let mut row = if asked { prompt::answers(&event.text) } else { Vec::new() };
            row.push(event);
            self.emit(row, kind, self.time, found);
        }
        Ok(())
    }

    /// Whether the unanswered prompt is `held` by a row of a kind that has not held it before.
    fn is_repeat(&mut self, kind: &'static str, held: impl Fn(&str) -> bool) -> bool {
        let Some((key, kinds)) = &mut self.unanswered else { return false };
        let repeat = !kinds.contains(&kind) && held(key);
        kinds.extend(repeat.then_some(kind));
        repeat
    }

    fn submitted(&mut self, kind: &'static str, text: &str, images: usize, found: &mut Findings) {
        self.has_events = true;
        let mut prompt = Prompt::submitted(text, images, self.time);
        if !prompt.is_from_person() {
            return self.inject(prompt, found);
        }
        if self.is_repeat(kind, |key| key == prompt.key) {
            return;
        }
        let place = self.undecided.iter().rposition(|item| item.key.contains(&prompt.key));
        let item = place.map(|place| self.undecided.remove(place));
        self.settle(found);
        self.unanswered = Some((prompt.key, item.iter().map(|_| "item").chain([kind]).collect()));
        // The item may hold more of the harness's text than was submitted.
        let mut row = item.map(|item| item.events).unwrap_or_default();
        row.retain(|event| event.role == Role::Context && !prompt.events.contains(event));
        row.append(&mut prompt.events);
        self.emit(row, letter(Role::User), self.time, found);
    }

    fn inject(&mut self, prompt: Prompt, found: &mut Findings) {
        if std::mem::replace(&mut self.injected, prompt.key) != self.injected {
            prompt.events.into_iter().for_each(|event| self.emit(vec![event], letter(Role::Context), self.time, found));
        }
    }

    /// Records the user items that no event claimed.
    fn settle(&mut self, found: &mut Findings) {
        for Prompt { mut events, time, .. } in std::mem::take(&mut self.undecided) {
            if self.has_events {
                events.iter_mut().for_each(|event| event.role = Role::Context);
            }
            self.emit(events, if self.has_events { UNCLAIMED } else { letter(Role::User) }, time, found);
        }
    }

    fn emit(&mut self, mut row: Vec<Event>, kind: char, time: Option<Moment>, found: &mut Findings) {
        let (thread, turn) = (self.lineage.owner(), self.lineage.turn());
        for prompt in row.iter_mut().filter(|event| event.role == Role::User && thread.is_subagent) {
            (prompt.role, prompt.name) = (Role::Context, Some("parent agent".into()));
        }
        let count = self.counts.entry(format!("{turn} {} {kind}", thread.id)).or_default();
        *count += 1;
        let id = if turn.is_empty() { format!("{kind}{count}") } else { format!("{turn:.24}.{kind}{count}") };
        let zone = self.zone.as_deref().and_then(|name| TimeZone::get(name).ok());
        let local = |Moment { time, offset }| Moment { time, offset: offset.or(zone.map(|zone| zone.to_offset(time))) };
        stamp(&mut row, &id, time.map(local));
        found.add(thread.id.clone(), row).details = thread.details.clone();
    }
}

impl Rows for Codex {
    fn read(&mut self, row: &Value, found: &mut Findings) -> Result<(), Fault> {
        let payload = &row["payload"];
        let kinds = (row["type"].as_str().unwrap_or_default(), payload["type"].as_str().unwrap_or_default());
        let starts_task = matches!(kinds, ("event_msg", "task_started" | "turn_started"));
        if starts_task {
            self.has_events = true;
            self.injected.clear();
            self.settle(found);
        }
        self.time = self.lineage.locate(row, starts_task || kinds.0 == "turn_context");
        match kinds {
            ("session_meta", _) => self.lineage.meet(payload, self.time),
            ("turn_context", _) => self.zone = message::string(&payload["timezone"]),
            ("response_item", _) => self.item(payload, found)?,
            ("event_msg", "user_message") => {
                let images =
                    ["images", "local_images"].iter().filter_map(|key| payload[key].as_array()).flatten().count();
                self.submitted("event", payload["message"].as_str().unwrap_or_default(), images, found);
            }
            ("event_msg", "item_completed") if payload["item"]["type"] == "UserMessage" => {
                let blocks = message::blocks(&payload["item"]["content"]);
                let texts: Vec<_> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
                let images =
                    blocks.iter().filter(|block| block["type"].as_str().is_some_and(|kind| kind.ends_with("image")));
                self.submitted("completed", &texts.concat(), images.count(), found);
            }
            ("event_msg", "thread_name_updated") => {
                let thread = self.lineage.owner().id.clone();
                found.add(thread, Vec::new()).details.title = message::string(&payload["thread_name"]);
            }
            ("compacted", _) => {
                if let Some(summary) = message::string(&payload["message"]) {
                    let summary = Event::undated(Role::Context, summary).named("compaction");
                    self.emit(vec![summary], SUMMARY, self.time, found);
                }
            }
            (kind, _) if BOOKKEEPING.contains(&kind) => {}
            _ => return Err(Fault::unknown(row)),
        }
        Ok(())
    }

    fn finish(&mut self, found: &mut Findings) {
        // Otherwise the event may be about to be written, and the next import will decide.
        if !self.has_events {
            self.settle(found);
        }
    }

    fn pause(&mut self) -> bool {
        let turn = format!("{} ", self.lineage.turn());
        self.counts.retain(|key, _| key.starts_with(&turn));
        self.undecided.is_empty() && self.unanswered.is_none() && self.injected.is_empty()
    }
}
