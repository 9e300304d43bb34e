//! Codex rollouts. They hold the dialogue twice: as items sent to the model, where a "user" message
//! may be anything, and as events, where it is what was submitted.
//!
//! Rows have no ids, so an event is named by its turn and its place among its kind there. A fork's
//! copy of a row gets the same name, and goes to the transcript of the thread that it came from.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::format::{Fault, Format, Found};
use crate::transcript::{Event, Role, injected, known::hash, message, time::Moment};

/// The result with which a subagent's copy of its parent's history ends.
const SPAWNED: &str = "You are the newly spawned agent.";
/// What an editor puts between its own context and the person's words.
const REQUEST: &str = "## My request for Codex:";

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

struct Thread {
    id: String,
    is_subagent: bool,
}

#[derive(Default)]
pub(super) struct Codex {
    /// The file's own thread, then those that it was forked from, nearest first.
    threads: Vec<Thread>,
    /// The one that the present rows belong to.
    owner: usize,
    introduced: bool,
    opened: Option<Timestamp>,
    first_own_ordinal: Option<u64>,
    turn: String,
    time: Option<Timestamp>,
    counts: HashMap<u64, u32>,
    /// Whether this file logs prompts as events at all.
    has_events: bool,
    /// User items that an event may yet show to be the prompt.
    undecided: Vec<Event>,
    /// The prompt that the model has yet to answer, and the kinds of row that have held it.
    prompt: Option<(String, Vec<&'static str>)>,
}

impl Codex {
    pub fn new(session: &str) -> Self {
        Self { threads: vec![Thread { id: session.into(), is_subagent: false }], ..Self::default() }
    }

    fn meet_thread(&mut self, meta: &Value) {
        let Some(id) = message::string(&meta["id"]) else { return };
        let is_subagent = meta["source"].get("subagent").is_some() || meta["thread_source"] == "subagent";
        if !std::mem::replace(&mut self.introduced, true) {
            self.threads[0] = Thread { id, is_subagent };
            (self.opened, self.first_own_ordinal) = (self.time, meta["subagent_history_start_ordinal"].as_u64());
        } else if let Some(ancestor) = self.threads.iter().position(|thread| thread.id == id).filter(|&place| place > 0)
        {
            (self.threads[ancestor].is_subagent, self.owner) = (is_subagent, ancestor);
        } else {
            return;
        }
        let copies = self.first_own_ordinal.is_some();
        let parent =
            message::string(&meta["forked_from_id"]).or(message::string(&meta["parent_thread_id"]).filter(|_| copies));
        if self.threads.len() < 64 {
            self.threads.extend(parent.map(|id| Thread { id, is_subagent: false }));
        }
    }

    /// Follows which turn and thread the rows are in.
    fn locate(&mut self, row: &Value, starts_turn: bool) {
        if starts_turn && let Some(turn) = row["payload"]["turn_id"].as_str() {
            self.turn = turn.into();
        }
        let oldest = self.threads.len() - 1;
        let turn_began = uuid_time(&self.turn);
        if let Some(began) = turn_began.filter(|_| starts_turn) {
            // A turn belongs to the newest thread that existed when it began.
            let existed = |thread: &Thread| uuid_time(&thread.id).is_none_or(|made| made <= began);
            self.owner = self.threads.iter().position(existed).unwrap_or(oldest);
        }
        // Copied rows are all written as the file is opened.
        let is_later = self
            .time
            .zip(self.opened)
            .is_some_and(|(now, opened)| now.duration_since(opened) > SignedDuration::from_secs(1));
        match row["ordinal"].as_u64().zip(self.first_own_ordinal) {
            Some((ordinal, first)) if ordinal < first => self.owner = self.owner.max(1).min(oldest),
            Some(_) => self.owner = 0,
            None if turn_began.is_none() && is_later => self.owner = 0,
            None => {}
        }
        if self.owner > 0 {
            self.time = turn_began.or(self.time);
        }
    }

    fn item(&mut self, item: &Value, found: &mut Vec<Found>) -> Result<(), Fault> {
        let events = match item["type"].as_str().unwrap_or_default() {
            "ghost_snapshot" | "compaction" | "compaction_summary" => return Ok(()),
            "agent_message" => vec![Event::undated(Role::Context, message::text(&item["content"])).named("agent")],
            _ => message::events(item).ok_or(Fault::Unknown)?,
        };
        for event in events {
            match event.role {
                Role::User if self.is_repeat("item", |prompt| event.text.contains(prompt)) => {}
                Role::User => self.undecided.push(event.at(self.time)),
                Role::Context => self.emit(event, letter(Role::Context), found),
                _ => {
                    self.settle(found);
                    self.prompt = None;
                    if self.threads[0].is_subagent && event.role == Role::ToolResult && event.text.starts_with(SPAWNED)
                    {
                        (self.owner, self.time) = (0, self.opened);
                    }
                    let kind = if item["phase"] == "final_answer" { FINAL_ANSWER } else { letter(event.role) };
                    self.emit(event, kind, found);
                }
            }
        }
        Ok(())
    }

    /// Whether the present prompt is `held` by a row of a kind that has not held it before.
    fn is_repeat(&mut self, kind: &'static str, held: impl Fn(&str) -> bool) -> bool {
        let Some((prompt, kinds)) = &mut self.prompt else { return false };
        let repeat = !kinds.contains(&kind) && held(prompt);
        kinds.extend(repeat.then_some(kind));
        repeat
    }

    fn submitted(&mut self, kind: &'static str, text: &str, images: usize, found: &mut Vec<Found>) {
        self.has_events = true;
        let (editor, text) = match text.split_once(REQUEST).filter(|_| text.trim_start().starts_with("# ")) {
            Some((editor, request)) => (Some(editor), request.trim()),
            None => (None, text),
        };
        let mut events = injected::split(text);
        let words = events.iter().find(|event| event.role == Role::User).map(|event| event.text.trim().to_owned());
        // Injected text is recorded from its item.
        if words.is_none() && images == 0 {
            return;
        }
        let words = words.unwrap_or_default();
        if self.is_repeat(kind, |prompt| prompt == words) {
            return;
        }
        let item = self
            .undecided
            .iter()
            .rposition(|item| item.text.contains(&words))
            .map(|place| self.undecided.remove(place));
        self.settle(found);
        self.prompt = Some((words, item.map(|_| "item").into_iter().chain([kind]).collect()));
        if let Some(editor) = editor {
            self.emit(Event::undated(Role::Context, editor).named("editor"), letter(Role::Context), found);
        }
        events.retain(|event| event.role == Role::User);
        let parts: Vec<_> = events.iter().map(|event| event.text.as_str()).chain(vec!["[image]"; images]).collect();
        self.emit(Event::undated(Role::User, parts.join("\n")), letter(Role::User), found);
    }

    /// Records the user items that no event claimed.
    fn settle(&mut self, found: &mut Vec<Found>) {
        for event in std::mem::take(&mut self.undecided) {
            let role = if self.has_events { Role::Context } else { Role::User };
            self.emit(Event { role, ..event }, if self.has_events { UNCLAIMED } else { letter(role) }, found);
        }
    }

    fn emit(&mut self, mut event: Event, kind: char, found: &mut Vec<Found>) {
        let thread = &self.threads[self.owner];
        if event.role == Role::User && thread.is_subagent {
            event = Event { role: Role::Context, ..event.named("parent agent") };
        }
        let turn = self.turn.rsplit('-').next().unwrap_or_default();
        let count = self.counts.entry(hash((&thread.id, turn, kind))).or_default();
        *count += 1;
        let id = if turn.is_empty() { format!("{kind}{count}") } else { format!("{turn:.24}.{kind}{count}") };
        let time = event.time.or(self.time);
        found.push((thread.id.clone(), vec![event.with_id(id).at(time)]));
    }
}

impl Format for Codex {
    fn read(&mut self, row: &Value, found: &mut Vec<Found>) -> Result<(), Fault> {
        let payload = &row["payload"];
        let kinds = (row["type"].as_str().unwrap_or_default(), payload["type"].as_str().unwrap_or_default());
        self.time = Moment::read(&row["timestamp"]).map(|moment| moment.time);
        if matches!(kinds, ("event_msg", "task_started" | "turn_started")) {
            self.has_events = true;
            self.settle(found);
        }
        self.locate(row, matches!(kinds, ("turn_context", _) | ("event_msg", "task_started" | "turn_started")));
        match kinds {
            ("session_meta", _) => self.meet_thread(payload),
            ("response_item", _) => self.item(payload, found)?,
            ("event_msg", "user_message") => {
                let images =
                    ["images", "local_images"].iter().filter_map(|key| payload[key].as_array()).flatten().count();
                self.submitted("event", payload["message"].as_str().unwrap_or_default(), images, found);
            }
            ("event_msg", "item_completed") if payload["item"]["type"] == "UserMessage" => {
                let blocks = payload["item"]["content"].as_array().map_or(&[][..], Vec::as_slice);
                let texts: Vec<_> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
                let images =
                    blocks.iter().filter(|block| block["type"].as_str().is_some_and(|kind| kind.ends_with("image")));
                self.submitted("completed", &texts.concat(), images.count(), found);
            }
            ("compacted", _) => {
                if let Some(summary) = message::string(&payload["message"]) {
                    self.emit(Event::undated(Role::Context, summary).named("compaction"), SUMMARY, found);
                }
            }
            ("event_msg" | "turn_context" | "world_state" | "inter_agent_communication_metadata", _) => {}
            _ => return Err(Fault::Unknown),
        }
        Ok(())
    }

    fn finish(&mut self, found: &mut Vec<Found>) {
        // Otherwise the event may be about to be written, and the next import will decide.
        if !self.has_events {
            self.settle(found);
        }
    }
}

/// When a version 7 UUID was made.
fn uuid_time(id: &str) -> Option<Timestamp> {
    let [high, low, version, _, _] = id.split('-').collect::<Vec<_>>()[..] else { return None };
    let millis = i64::from_str_radix(&format!("{high}{low}"), 16).ok().filter(|_| version.starts_with('7'))?;
    Timestamp::from_millisecond(millis).ok()
}
