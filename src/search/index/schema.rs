//! The fields of the index. It keeps no text but single terms.

use std::{fmt::Display, sync::LazyLock};

use tantivy::{
    IndexSettings, Term,
    schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
    store::Compressor,
};

use crate::Sha256;

/// The terms of the text.
pub const TEXT: Field = Field::from_field_id(0);
/// Exact facts about the document: see [`Tag`].
pub const TAGS: Field = Field::from_field_id(1);

/// A number kept for each document.
#[derive(Clone, Copy)]
pub enum Column {
    /// The two halves of its version's id.
    Sequence,
    Check,
    Time,
    /// An event's number.
    Number,
    /// The checksum of an event's line in its chunk.
    Line,
    /// That number plus a hash of its session, so that neighbours have neighbouring places. In a note,
    /// each passage has a place of its own.
    Place,
    Traits,
    /// Where the passage starts in its text, and how long it is.
    Start,
    Length,
    /// What its vectors are filed under, if it gets any.
    Digest,
    /// The two halves of its sketch.
    SketchLow,
    SketchHigh,
}

impl Column {
    pub const NAMES: [&str; 12] =
        ["sequence", "check", "time", "number", "line", "place", "traits", "start", "length", "digest", "low", "high"];
}

/// One document's columns, as the journal has them: for each, whether it has a value, and the value.
#[derive(Clone, Copy)]
pub struct Row(pub [u8; Column::NAMES.len() * Self::CELL_BYTES]);

impl Row {
    const CELL_BYTES: usize = 1 + size_of::<u64>();

    pub fn get(&self, column: Column) -> Option<u64> {
        self.cell(column as usize)
    }

    pub fn set(&mut self, column: Column, value: impl Into<Option<u64>>) {
        let ([is_set, bytes @ ..], value) =
            (&mut self.0.as_chunks_mut::<{ Self::CELL_BYTES }>().0[column as usize], value.into());
        (*is_set, *bytes) = (value.is_some().into(), value.unwrap_or_default().to_le_bytes());
    }

    /// The values that it has, each with its field.
    pub fn fields(self) -> impl Iterator<Item = (Field, u64)> {
        (0..Column::NAMES.len()).filter_map(move |at| Some((Field::from_field_id(2 + at as u32), self.cell(at)?)))
    }

    fn cell(&self, at: usize) -> Option<u64> {
        let [is_set, bytes @ ..] = self.0.as_chunks::<{ Self::CELL_BYTES }>().0[at];
        (is_set == 1).then_some(u64::from_le_bytes(bytes))
    }
}

impl Default for Row {
    fn default() -> Self {
        Self([0; _])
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

/// Nothing is stored, so nothing needs compressing.
pub fn settings() -> IndexSettings {
    IndexSettings {
        docstore_compression: Compressor::None,
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    }
}

/// The kinds of term in [`TAGS`].
#[derive(Clone, Copy)]
pub enum Tag {
    /// The first sequence number of its memory, which for an event is its chunk.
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
    /// The label of a language whose stems the document has.
    Language,
    /// The document stands for a version that could not be read, in whole or in part.
    Damaged,
}

impl Tag {
    /// A name can be longer than a term may.
    pub fn digest(name: &str) -> String {
        format!("{:.16}", Sha256::of(name))
    }

    pub(super) fn text(self, value: impl Display) -> String {
        format!("{}:{value}", self as u8)
    }

    pub fn term(self, value: impl Display) -> Term {
        Term::from_field_text(TAGS, &self.text(value))
    }
}
