//! Gemini CLI's chat logs. A message is logged again whenever it changes, and a rewind takes
//! messages back, so they are held until the file ends.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::{self, Read},
    path::Path,
};

use serde_json::Value;

use super::{Fault, Findings, Rows, context, ids::stamp};
use crate::transcript::{Details, Event, Role, injected, message, private::Private, time::Moment};

/// Past this much text, the messages so far are given out, and can no longer be taken back.
const MOST_HELD_BYTES: usize = 64 << 20;
/// What comes between a prompt and the files that it names with `@`.
const FILES: &str = "--- Content from referenced files ---";

#[derive(Default)]
pub struct Gemini {
    session: String,
    is_subagent: bool,
    details: Details,
    /// Each message's id and events, in order.
    held: Vec<(String, Vec<Event>)>,
    places: HashMap<String, usize>,
    held_bytes: usize,
    /// Calls that were logged with their results, which a later message may repeat.
    answered: HashSet<String>,
}

impl Gemini {
    pub fn new(log: &Path) -> Self {
        // The log holds only a hash of its directory. The path is beside its `chats` folder.
        let marker = log.ancestors().skip(2).take(2).map(|folder| folder.join(".project_root")).find(|it| it.is_file());
        let read = |marker| io::read_to_string(File::open(marker).ok()?.take(4096)).ok();
        let directory = marker.and_then(read).map(|path| path.trim().into());
        Self {
            details: Details { directory, agent: Some("gemini-cli".into()), ..Details::default() },
            ..Self::default()
        }
    }

    fn set(&mut self, fields: &Value) -> Result<(), Fault> {
        if let Some(session) = message::string(&fields["sessionId"]).filter(|_| self.session.is_empty()) {
            self.session = session;
        }
        self.is_subagent |= fields["kind"] == "subagent";
        self.details.title = message::string(&fields["summary"]).or(self.details.title.take());
        message::blocks(&fields["messages"]).iter().map(|each| self.hold(each)).fold(Ok(()), Result::and)
    }

    fn hold(&mut self, row: &Value) -> Result<(), Fault> {
        let mut events = match row["type"].as_str().unwrap_or_default() {
            "user" => self.prompt(row),
            "gemini" => message::content(Role::Assistant, &text(&row["content"]).into()),
            kind @ ("info" | "warning" | "error") => context(kind, &text(&row["content"]).into()),
            _ => return Err(Fault::unknown(row)),
        };
        let id = message::string(&row["id"]).ok_or(Fault::malformed("it has no `id`"))?;
        let time = Moment::read(&row["timestamp"]);
        stamp(&mut events, &id, time);
        for (place, logged) in message::blocks(&row["toolCalls"]).iter().enumerate() {
            let mut pair = vec![message::call(&logged["id"], logged["name"].as_str(), &logged["args"])];
            if !logged["result"].is_null() {
                pair.push(result(&logged["id"], &logged["result"]).failed(logged["status"] == "error"));
                self.answered.extend(message::string(&logged["id"]));
            }
            stamp(&mut pair, &format!("{id}.call{place}"), Moment::read(&logged["timestamp"]).or(time));
            events.extend(pair);
        }
        self.held_bytes += events.iter().map(|event| event.text.len() + size_of::<Event>()).sum::<usize>();
        match self.places.get(&id).and_then(|&place| self.held.get_mut(place)) {
            Some((_, earlier)) => *earlier = events,
            None => {
                self.places.insert(id.clone(), self.held.len());
                self.held.push((id, events));
            }
        }
        Ok(())
    }

    fn prompt(&self, row: &Value) -> Vec<Event> {
        let (sent, shown) = (text(&row["content"]), text(&row["displayContent"]));
        let sent = Private::default().hide(&sent);
        let (words, files) = sent.split_once(FILES).unwrap_or((&sent, ""));
        // What was shown is what was typed, before a custom command was expanded.
        let mut events = injected::split(if shown.is_empty() { words.trim() } else { &shown });
        if !files.is_empty() {
            events.push(Event::undated(Role::Supplied, files.trim()).named("document"));
        }
        for event in events.iter_mut().filter(|event| event.role == Role::User && self.is_subagent) {
            (event.role, event.name) = (Role::Context, Some("parent agent".into()));
        }
        for part in message::blocks(&row["content"]) {
            let response = &part["functionResponse"];
            if response.is_object() && !response["id"].as_str().is_some_and(|call| self.answered.contains(call)) {
                events.push(Event { name: message::string(&response["name"]), ..result(&response["id"], part) });
            }
        }
        events
    }
}

impl Rows for Gemini {
    fn read(&mut self, row: &Value, found: &mut Findings) -> Result<(), Fault> {
        if self.held_bytes > MOST_HELD_BYTES {
            self.finish(found);
        }
        if let Some(id) = row["$rewindTo"].as_str() {
            let kept = self.places.get(id).copied().unwrap_or(self.held.len());
            self.held.drain(kept..).for_each(|(id, _)| _ = self.places.remove(&id));
            return Ok(());
        }
        match row.get("$set").or(row.get("projectHash").map(|_| row)) {
            Some(fields) => self.set(fields),
            None => self.hold(row),
        }
    }

    fn finish(&mut self, found: &mut Findings) {
        found.add(self.session.clone(), Vec::new()).details = self.details.clone();
        // Events are given one by one, since a message that is stored already may have gained a call or a result.
        for event in self.held.drain(..).flat_map(|(_, events)| events) {
            found.add(self.session.clone(), vec![event]);
        }
        self.places.clear();
        self.held_bytes = 0;
    }

    fn pause(&mut self) -> bool {
        false
    }
}

/// The text of a string, a part or a list of parts, without the model's thoughts.
fn text(parts: &Value) -> String {
    let spoken = message::blocks(parts).iter().filter(|part| part["thought"] != true);
    let texts = spoken.filter_map(|part| match part["inlineData"]["mimeType"].as_str() {
        Some(kind) if kind.starts_with("image/") => Some("[image]"),
        Some(_) => Some("[file]"),
        None => part.as_str().or(part["text"].as_str()),
    });
    texts.collect::<Vec<_>>().join("\n")
}

fn result(call: &Value, parts: &Value) -> Event {
    let describe = |part: &Value| match &part["functionResponse"]["response"] {
        Value::Null => text(part),
        response => response["output"].as_str().or(response["error"].as_str()).map_or(response.to_string(), Into::into),
    };
    let output: Vec<_> = message::blocks(parts).iter().map(describe).collect();
    Event { call: message::string(call), ..Event::undated(Role::ToolResult, output.join("\n")) }
}
