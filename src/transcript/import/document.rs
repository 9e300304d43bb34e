//! Logs that are one JSON document: a Managed Agents export, a page of its events, or an array of
//! rows. One pass finds the threads, whose fields may follow their events; another streams the rows.

use std::{fmt, io::Read};

use serde::{
    Deserialize,
    de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;

use super::{format::Format, managed::Managed};

/// A document, without its rows.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Outline {
    session: Value,
    threads: Option<Vec<Thread>>,
    events: Option<Vec<IgnoredAny>>,
    data: Option<Vec<IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Thread {
    id: String,
    parent_thread_id: Option<String>,
}

impl Outline {
    /// The outline of `input`, if it is such a document.
    pub fn read(mut input: impl std::io::BufRead) -> Option<Self> {
        if input.fill_buf().ok()?.trim_ascii_start().starts_with(b"[") {
            return serde_json::from_reader(input).ok().map(|IgnoredAny| Self::default());
        }
        let outline: Self = serde_json::from_reader(input).ok()?;
        (outline.threads.is_some() || outline.events.is_some() || outline.data.is_some()).then_some(outline)
    }

    pub fn session(&self) -> Option<&str> {
        self.session.as_str().or(self.session["id"].as_str())
    }

    /// The reader of the thread at this place.
    pub fn format(&self, place: usize, session: &str) -> Option<Box<dyn Format>> {
        let thread = self.threads.as_ref()?.get(place)?;
        let is_subagent = thread.parent_thread_id.is_some();
        let transcript = if is_subagent { format!("{session}.{}", thread.id) } else { session.into() };
        Some(Box::new(Managed::new(transcript, is_subagent)))
    }
}

/// Is given each row, with the place of its thread if it is in one. False stops the reading.
type Each<'e> = &'e mut dyn FnMut(Option<usize>, Value) -> bool;

pub(super) fn rows(input: impl Read, each: Each) -> serde_json::Result<()> {
    Walk { each, thread: None, in_threads: false }.deserialize(&mut serde_json::Deserializer::from_reader(input))
}

struct Walk<'e> {
    each: Each<'e>,
    thread: Option<usize>,
    in_threads: bool,
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("threads or events")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            if matches!(key.as_str(), "threads" | "events" | "data") {
                fields.next_value_seed(Walk { each: self.each, thread: self.thread, in_threads: key == "threads" })?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if self.in_threads {
            let mut place = 0;
            while items.next_element_seed(Walk { each: self.each, thread: Some(place), in_threads: false })?.is_some() {
                place += 1;
            }
            return Ok(());
        }
        while let Some(row) = items.next_element()? {
            if !(self.each)(self.thread, row) {
                return Err(de::Error::custom("the import stopped"));
            }
        }
        Ok(())
    }
}
