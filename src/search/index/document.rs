//! What the index keeps about a note or an event. It keeps no text but single terms.

use std::{collections::HashMap, fmt::Display, sync::LazyLock};

use jiff::{Timestamp, tz::Offset};
use tantivy::{
    TantivyDocument, Term,
    schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use crate::{
    Memory, Result, Sha256, links,
    search::filter::filed_role,
    transcript::{Event, Role, chunk, is_dream_log},
    words::{self, Purpose},
};

/// The terms of the text.
pub const TEXT: Field = Field::from_field_id(0);
/// Exact facts about the document: see [`Tag`].
pub const TAGS: Field = Field::from_field_id(1);

/// How many stems are remembered while indexing.
const MOST_STEMS: usize = 200_000;

/// A number kept for each document.
#[derive(Clone, Copy)]
pub enum Column {
    /// The first sequence number of its memory, which for an event is its chunk.
    Memory,
    /// The two halves of its version's id.
    Sequence,
    Check,
    Time,
    /// An event's number.
    Number,
    /// That number plus a hash of its session, so that neighbours have neighbouring places.
    Place,
    /// An event's [`Traits`].
    Traits,
}

impl Column {
    pub const NAMES: [&str; 7] = ["memory", "sequence", "check", "time", "number", "place", "traits"];

    fn field(self) -> Field {
        Field::from_field_id(2 + self as u32)
    }
}

pub fn schema() -> Schema {
    static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
        let indexed = |tokenizer, option, lengths| {
            let indexing = TextFieldIndexing::default().set_tokenizer(tokenizer).set_index_option(option);
            TextOptions::default().set_indexing_options(indexing.set_fieldnorms(lengths))
        };
        let mut schema = Schema::builder();
        schema.add_text_field("text", indexed("whitespace", IndexRecordOption::WithFreqs, true));
        schema.add_text_field("tags", indexed("raw", IndexRecordOption::Basic, false));
        for name in Column::NAMES {
            schema.add_u64_field(name, FAST);
        }
        schema.build()
    });
    SCHEMA.clone()
}

/// The kinds of term in [`TAGS`].
#[derive(Clone, Copy)]
pub enum Tag {
    Memory,
    Version,
    Folder,
    Session,
    /// A term of the speaker's name.
    Speaker,
    /// A term of the event's date.
    Date,
    /// The [digest](Self::digest) of a name that links can call the note by.
    Name,
    /// That of a name that the note links to.
    Link,
}

impl Tag {
    /// A name can be longer than a term may.
    pub fn digest(name: &str) -> String {
        format!("{:.16}", Sha256::of(name))
    }

    fn text(self, value: impl Display) -> String {
        format!("{}:{value}", self as u8)
    }

    pub fn term(self, value: impl Display) -> Term {
        Term::from_field_text(TAGS, &self.text(value))
    }
}

/// What filters and ranking need to know of an event.
#[derive(Clone, Copy)]
pub struct Traits {
    pub role: Role,
    pub of_dream: bool,
    /// Whether it ends by asking something.
    pub asks: bool,
}

impl Traits {
    fn pack(self) -> u64 {
        (self.role as u64) << 2 | u64::from(self.of_dream) << 1 | u64::from(self.asks)
    }

    pub fn unpack(bits: u64) -> Self {
        let role = Role::ALL.into_iter().find(|&role| role as u64 == bits >> 2).unwrap_or(Role::Context);
        Self { role, of_dream: bits & 2 != 0, asks: bits & 1 != 0 }
    }
}

/// Makes documents, remembering stems since most words repeat.
#[derive(Default)]
pub struct Documents {
    stems: HashMap<Box<str>, Box<str>>,
}

impl Documents {
    /// A note's one document, or one for each event of a chunk.
    pub fn of(&mut self, memory: &Memory) -> Result<Vec<TantivyDocument>> {
        let Some((session, _)) = chunk::locate(&memory.path) else { return Ok(vec![self.note(memory)]) };
        let Sha256(hash) = Sha256::of(&session);
        // Far from both ends of the range, so that places can be added to and taken from.
        let origin = u64::from_be_bytes(std::array::from_fn(|at| hash[at])) >> 2 | 1 << 62;
        Ok(chunk::events(memory)?.iter().map(|event| self.event(memory, &session, origin, event)).collect())
    }

    fn note(&mut self, note: &Memory) -> TantivyDocument {
        let path = note.path.as_str();
        let name = path.strip_suffix(".md").unwrap_or(path);
        // A note's name says what it is about, so it counts twice.
        let mut document = self.start(note, &[name, name, &note.text], Some(note.record.created_at));
        for folder in note.path.ancestors() {
            document.add_text(TAGS, Tag::Folder.text(folder.as_folder()));
        }
        for (tag, names) in [
            (Tag::Name, links::names(&note.path, &note.text)),
            (Tag::Link, links::linked_names(&note.path, &note.text)),
        ] {
            names.iter().for_each(|name| document.add_text(TAGS, tag.text(Tag::digest(name))));
        }
        document
    }

    fn event(&mut self, chunk: &Memory, session: &str, origin: u64, event: &Event) -> TantivyDocument {
        let is_call = event.role == Role::ToolCall;
        // In a call's JSON, `\n` would otherwise become the start of the next word.
        let text = if is_call { &event.text.replace("\\n", " ").replace("\\t", " ") } else { &event.text };
        let mut document = self.start(chunk, &[event.name.as_deref().unwrap_or_default(), text], event.time);
        document.add_text(TAGS, Tag::Session.text(session));
        for term in words::terms(speaker(event).unwrap_or_default()) {
            document.add_text(TAGS, Tag::Speaker.text(term));
        }
        for term in event.time.iter().flat_map(|&time| words::of_date(Offset::UTC.to_datetime(time).date())) {
            document.add_text(TAGS, Tag::Date.text(term));
        }
        let asks = event.text.trim_end().ends_with(['?', '？']);
        let traits = Traits { role: filed_role(event), of_dream: is_dream_log(session), asks };
        document.add_u64(Column::Number.field(), event.number);
        document.add_u64(Column::Place.field(), origin + event.number);
        document.add_u64(Column::Traits.field(), traits.pack());
        document
    }

    fn start(&mut self, memory: &Memory, texts: &[&str], time: Option<Timestamp>) -> TantivyDocument {
        let mut terms = String::new();
        for text in texts {
            words::each(text, Purpose::Text, |word, _| self.push_term(word, &mut terms));
        }
        let (version, first) = (memory.record.id, memory.record.memory_id.first_version().sequence());
        let mut document = TantivyDocument::new();
        document.add_text(TEXT, terms);
        document.add_text(TAGS, Tag::Memory.text(first));
        document.add_text(TAGS, Tag::Version.text(version.sequence()));
        document.add_u64(Column::Memory.field(), first);
        document.add_u64(Column::Sequence.field(), version.sequence());
        document.add_u64(Column::Check.field(), version.parts().1.into());
        if let Some(time) = time {
            document.add_u64(Column::Time.field(), tantivy::i64_to_u64(time.as_microsecond()));
        }
        document
    }

    fn push_term(&mut self, word: &str, terms: &mut String) {
        if let Some(stem) = self.stems.get(word) {
            terms.push_str(stem);
        } else {
            let stem = words::stem(word);
            terms.push_str(&stem);
            if self.stems.len() < MOST_STEMS {
                self.stems.insert(word.into(), stem.into());
            }
        }
        terms.push(' ');
    }
}

/// Who is speaking: the event's name, or the label of a line such as `Ann: hello`.
fn speaker(event: &Event) -> Option<&str> {
    let label =
        || event.text.split_once(": ").map(|(label, _)| label).filter(|label| label.chars().all(char::is_alphabetic));
    event.name.as_deref().or_else(label).filter(|_| matches!(event.role, Role::User | Role::Assistant))
}
