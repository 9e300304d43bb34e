//! Making the index's documents, one for each passage.

use jiff::Timestamp;
use tantivy::TantivyDocument;

use super::{
    schema::{Column, Row, TAGS, TEXT, Tag},
    traits::{Placement, Traits},
};
use crate::{
    Loaded, Memory, Record, links,
    search::{
        filter::filed_role,
        text::{Analysis, Analyzer, Passage, Text, days, hash, inherited},
    },
    transcript::{Event, Role, chunk},
    words,
};

#[derive(Default)]
pub struct Document {
    /// With a space after each.
    pub terms: String,
    pub tags: Vec<String>,
    pub row: Row,
}

impl From<Document> for TantivyDocument {
    fn from(Document { terms, tags, row }: Document) -> Self {
        let mut document = Self::new();
        document.add_text(TEXT, terms);
        tags.iter().for_each(|tag| document.add_text(TAGS, tag));
        row.fields().for_each(|(field, value)| document.add_u64(field, value));
        document
    }
}

/// Makes documents.
#[derive(Default)]
pub struct Documents(Analyzer);

impl Documents {
    /// A document for each passage of what was loaded from `records`, and for each damaged version.
    pub fn of(&mut self, records: &[Record], loaded: &Loaded) -> impl Iterator<Item = Document> {
        let is_damaged = |record: &&Record| loaded.damaged.iter().any(|damage| damage.version == record.id);
        let sound = loaded.memories.iter().flat_map(|memory| self.memory(memory));
        sound.chain(records.iter().filter(is_damaged).map(damaged))
    }

    fn memory(&mut self, memory: &Memory) -> Vec<Document> {
        let (texts, damage) = Text::all_in(memory);
        let mut all = Vec::from_iter(damage.map(|_| damaged(&memory.record)));
        let (session, first) = chunk::locate(&memory.path).unwrap_or_default();
        let lines: Vec<_> = chunk::lines(memory.text.as_bytes()).collect();
        for text in &texts {
            all.extend(match &text.event {
                Some(event) => {
                    let mut documents = self.event(&memory.record, &session, event, &text.passages);
                    let line = lines.get((event.number - first) as usize).map_or(0, |line| crc32fast::hash(line));
                    documents.iter_mut().for_each(|document| document.row.set(Column::Line, u64::from(line)));
                    documents
                }
                None => self.note(memory, &text.passages),
            });
        }
        all
    }

    fn note(&mut self, note: &Memory, passages: &[Passage]) -> Vec<Document> {
        let (path, origin) = (note.path.as_str(), origin(note.path.as_str()));
        let name = self.0.terms(path.strip_suffix(".md").unwrap_or(path));
        let folders: Vec<_> = note.path.ancestors().map(|folder| Tag::Folder.text(folder.as_folder())).collect();
        let mut documents = Vec::new();
        for (number, passage) in passages.iter().enumerate() {
            let mut analysis = self.0.analyze(&passage.text);
            if number == 0 {
                // A note's name says what it is about, so it counts twice.
                analysis.terms.extend([&*name, &name, &self.0.terms(&passage.fields)]);
            } else {
                let above = self.0.terms(&passage.topic) + &name;
                above.split_whitespace().for_each(|term| analysis.terms.extend([&inherited(term), " "]));
            }
            let placement = Placement { role: None, number, passages: passages.len() };
            let mut document = start(&note.record, origin + number as u64, Some(note.record.created_at));
            add_passage(&mut document, passage, placement, analysis);
            document.tags.extend_from_slice(&folders);
            documents.push(document);
        }
        let (own, linked) = links::own_and_linked_names(&note.path, &note.text);
        for (tag, names) in [(Tag::Name, own), (Tag::Link, linked)] {
            documents[0].tags.extend(names.iter().map(|name| tag.text(Tag::digest(name))));
        }
        documents
    }

    fn event(&mut self, chunk: &Record, session: &str, event: &Event, passages: &[Passage]) -> Vec<Document> {
        let name = self.0.terms(event.name.as_deref().unwrap_or_default());
        let mut tags = vec![Tag::Session.text(session)];
        let speaker = speaker(event).map(words::all).unwrap_or_default();
        tags.extend(speaker.iter().map(|word| Tag::Speaker.text(words::stem(word))));
        let days = event.local_day().map(days::of_date).map(days::terms).unwrap_or_default();
        tags.extend(days.iter().map(|term| Tag::Date.text(term)));
        let (place, role) = (origin(session) + event.number, Some(filed_role(event)));
        let document = |(number, passage): (usize, &Passage)| {
            let mut analysis = self.0.analyze(&passage.text);
            analysis.terms.push_str(&name);
            analysis.values ^= hash(&name);
            let placement = Placement { role, number, passages: passages.len() };
            let mut document = start(chunk, place, event.time);
            add_passage(&mut document, passage, placement, analysis);
            document.tags.extend_from_slice(&tags);
            document.row.set(Column::Number, event.number);
            document
        };
        passages.iter().enumerate().map(document).collect()
    }
}

/// The first place of a session or a note: far from both ends of the range, so that places can be
/// added to and taken from.
fn origin(name: &str) -> u64 {
    hash(name) >> 2 | 1 << 62
}

fn start(record: &Record, place: u64, time: Option<Timestamp>) -> Document {
    let (version, first) = (record.id, record.memory_id.first_version().sequence());
    let tags = vec![Tag::Memory.text(first), Tag::Version.text(version.sequence())];
    let mut document = Document { tags, ..Document::default() };
    document.row.set(Column::Sequence, version.sequence());
    document.row.set(Column::Check, u64::from(version.parts().1));
    document.row.set(Column::Place, place);
    document.row.set(Column::Time, time.map(|time| tantivy::i64_to_u64(time.as_microsecond())));
    document
}

fn add_passage(document: &mut Document, passage: &Passage, placement: Placement, analysis: Analysis) {
    let Analysis { terms, language, cues, sketch, values } = analysis;
    document.terms = terms;
    document.tags.extend(language.map(|language| Tag::Language.text(language.label())));
    document.row.set(Column::Digest, passage.digest());
    document.row.set(Column::Traits, u64::from(Traits::new(placement, cues, values).0));
    document.row.set(Column::Start, passage.bytes.start as u64);
    document.row.set(Column::Length, passage.bytes.len() as u64);
    document.row.set(Column::SketchLow, sketch.0 as u64);
    document.row.set(Column::SketchHigh, (sketch.0 >> 64) as u64);
}

fn damaged(record: &Record) -> Document {
    let mut document = start(record, origin(&record.id.to_string()), None);
    document.tags.push(Tag::Damaged.text(""));
    document.row.set(Column::Traits, 0);
    document
}

/// Who is speaking: the event's name, or the label of a line such as `Ann: hello`.
fn speaker(event: &Event) -> Option<&str> {
    let label =
        || event.text.split_once(": ").map(|(label, _)| label).filter(|label| label.chars().all(char::is_alphabetic));
    event.name.as_deref().or_else(label).filter(|_| matches!(event.role, Role::User | Role::Assistant))
}
