//! Logs that are one JSON document: an array of rows, or an object that holds one, as Gemini CLI's
//! older logs, a request and a Managed Agents export do. One pass
//! finds the other fields, which may follow the rows, and another streams the rows.

use std::{
    fmt,
    io::{self, Read},
};

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{
    formats::{Format, Managed},
    meter::{Metered, SizeMeter},
};

const HEAD: [&str; 6] = ["session", "sessionId", "session_id", "projectHash", "kind", "summary"];

/// What a file is, read as one document.
pub(super) enum Shape {
    Document(DocumentHead),
    /// It starts as one, and then is not JSON. It may still be lines of JSON.
    Broken(serde_json::Error),
    Other,
}

/// A document, without its rows.
#[derive(Default)]
pub(super) struct DocumentHead {
    /// Its own fields, of those in [`HEAD`].
    head: Map<String, Value>,
    threads: Vec<ThreadHead>,
    /// Whether it has a list of rows or of threads.
    has_list: bool,
}

#[derive(Default)]
struct ThreadHead {
    id: String,
    parent_thread_id: Option<String>,
}

impl DocumentHead {
    /// Fails if `input` is such a document but is past a limit.
    pub fn read(input: impl Read) -> io::Result<Shape> {
        let mut outline = Self::default();
        match walk(input, &mut outline, None) {
            _ if !outline.has_list => Ok(Shape::Other),
            Ok(()) => Ok(Shape::Document(outline)),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(error),
            // Errors of other kinds quote the file.
            Err(error) => Ok(match error.downcast::<serde_json::Error>() {
                Ok(cause) if cause.is_syntax() || cause.is_eof() => Shape::Broken(cause),
                _ => Shape::Other,
            }),
        }
    }

    pub fn session(&self) -> Option<&str> {
        let session = ["session", "sessionId", "session_id"].iter().find_map(|field| self.head.get(*field))?;
        session.as_str().or(session["id"].as_str())
    }

    /// The first row of the same log as lines, if it has one.
    pub fn first_row(&self) -> Option<Value> {
        self.head.contains_key("projectHash").then(|| self.head.clone().into())
    }

    /// The reader of the thread at this place.
    pub fn format(&self, place: usize, session: &str) -> Option<Format> {
        let thread = self.threads.get(place)?;
        let is_subagent = thread.parent_thread_id.is_some();
        let transcript = if is_subagent { format!("{session}.{}", thread.id) } else { session.into() };
        Some(Format::Managed(Managed::new(transcript, is_subagent)))
    }
}

/// Is given each row, with the place of its thread if it is in one. An error stops the reading.
type Each<'e> = dyn FnMut(Option<usize>, Value) -> io::Result<()> + 'e;

pub(super) fn rows(input: impl Read, each: &mut Each) -> io::Result<()> {
    walk(input, &mut DocumentHead::default(), Some(each))
}

fn walk(input: impl Read, outline: &mut DocumentHead, each: Option<&mut Each>) -> io::Result<()> {
    let meter = &SizeMeter::default();
    let mut json = serde_json::Deserializer::from_reader(Metered(input, meter));
    Walk { outline, each, meter, at: Depth::Top, thread: None }.deserialize(&mut json)?;
    Ok(json.end()?)
}

struct Walk<'w, 'e> {
    outline: &'w mut DocumentHead,
    /// With `None`, rows are skipped.
    each: Option<&'w mut Each<'e>>,
    meter: &'w SizeMeter,
    at: Depth,
    thread: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Top,
    Threads,
    Thread,
    Rows,
}

impl<'e> Walk<'_, 'e> {
    fn enter(&mut self, at: Depth, thread: Option<usize>) -> Walk<'_, 'e> {
        Walk { outline: self.outline, each: self.each.as_deref_mut(), meter: self.meter, at, thread }
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("threads or events")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = self.meter.apart(|| fields.next_key::<String>())? {
            match (self.at, key.as_str(), self.outline.threads.last_mut()) {
                (Depth::Top, field, _) if HEAD.contains(&field) => {
                    _ = self.outline.head.insert(key, fields.next_value()?)
                }
                (Depth::Top, "threads", _) => fields.next_value_seed(self.enter(Depth::Threads, None))?,
                (Depth::Thread, "id", Some(thread)) => thread.id = fields.next_value()?,
                (Depth::Thread, "parent_thread_id", Some(thread)) => thread.parent_thread_id = fields.next_value()?,
                (_, "events" | "data", _) | (Depth::Top, "messages", _) => {
                    fields.next_value_seed(self.enter(Depth::Rows, self.thread))?
                }
                _ => _ = self.meter.apart(|| fields.next_value::<IgnoredAny>())?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.outline.has_list = true;
        if self.at == Depth::Threads {
            loop {
                let place = self.outline.threads.len();
                self.outline.threads.push(ThreadHead::default());
                if items.next_element_seed(self.enter(Depth::Thread, Some(place)))?.is_none() {
                    self.outline.threads.pop();
                    return Ok(());
                }
            }
        }
        let Some(each) = self.each else {
            while let Some(IgnoredAny) = self.meter.apart(|| items.next_element())? {}
            return Ok(());
        };
        while let Some(row) = self.meter.apart(|| items.next_element())? {
            each(self.thread, row).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}
