//! Notes and events as passages, which are what the index holds and a search returns.

use std::{borrow::Cow, ops::Range};

use super::cut::{self, PASSAGE_BYTES};
use crate::{
    Damage, Memory, Sha256,
    links::FrontMatter,
    search::{damage::sound_events, filter::filed_role},
    text::clip,
    transcript::{Event, Role, chunk},
};

/// Of a tool's input or output, only this many passages get a vector. The rest is most of a coding
/// log, and is looked for by its exact words.
const EMBEDDED_TOOL_PASSAGES: usize = 4;
const MOST_TOPIC_BYTES: usize = 200;

/// A note or an event.
pub struct Text {
    pub event: Option<Event>,
    /// At least one, which may be empty.
    pub passages: Vec<Passage>,
}

pub struct Passage {
    /// Where it is in the text of its note or event.
    pub bytes: Range<usize>,
    pub text: String,
    /// What it is read under: its heading, or the question that it answers.
    pub topic: String,
    /// The values of the note's front matter, which count for its first passage.
    pub fields: String,
    embedding: Embedding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Embedding {
    None,
    Whole,
    /// A note lists unrelated facts, which one vector would blur.
    EachStatement,
}

impl Text {
    /// A note, or each sound event of a chunk and what is wrong with the others.
    pub fn all_in(memory: &Memory) -> (Vec<Self>, Option<Damage>) {
        if chunk::locate(&memory.path).is_none() {
            return (vec![Self::note(&memory.text)], None);
        }
        let ((events, damage), mut texts) = (sound_events(memory), Vec::<Self>::new());
        for event in events {
            let question = texts.last().and_then(|last| closing_question(last.event.as_ref()?));
            texts.push(Self::event(event, question.unwrap_or_default()));
        }
        (texts, damage)
    }

    fn note(note: &str) -> Self {
        let front = FrontMatter::of(note);
        let start = note.len() - front.body.len();
        let mut passages = Vec::new();
        for (heading, section) in cut::sections(note, if front.body.trim().is_empty() { 0 } else { start }) {
            let passage = |bytes| Passage::new(note, bytes, heading, Embedding::EachStatement);
            passages.extend(cut::passages(note, section).into_iter().map(passage));
        }
        let mut text = Self::of(None, passages);
        let values = note[..start].lines().map(|line| line.split_once(':').map_or(line, |(_, value)| value));
        let values = values.filter(|value| value.contains(char::is_alphanumeric));
        text.passages[0].fields = values.map(str::trim).collect::<Vec<_>>().join("\n");
        text
    }

    fn event(event: Event, question: &str) -> Self {
        // In a call's JSON, `\n` would otherwise become the start of the next word. Each byte keeps its place.
        let text = match event.role {
            Role::ToolCall => Cow::from(event.text.replace("\\n", " \n").replace("\\t", "  ")),
            _ => Cow::from(&event.text),
        };
        let embedded = match filed_role(&event) {
            Role::Context => 0,
            Role::ToolCall | Role::ToolResult => EMBEDDED_TOOL_PASSAGES,
            _ => usize::MAX,
        };
        let topic = if is_said(&event) && text.len() <= PASSAGE_BYTES { question } else { "" };
        let passage = |(at, bytes)| {
            Passage::new(&text, bytes, topic, if at < embedded { Embedding::Whole } else { Embedding::None })
        };
        let passages = cut::passages(&text, 0..text.len()).into_iter().enumerate().map(passage).collect();
        Self::of(Some(event), passages)
    }

    fn of(event: Option<Event>, mut passages: Vec<Passage>) -> Self {
        if passages.is_empty() {
            passages.push(Passage::new("", 0..0, "", Embedding::None));
        }
        Self { event, passages }
    }
}

impl Passage {
    fn new(text: &str, bytes: Range<usize>, topic: &str, embedding: Embedding) -> Self {
        let (text, topic) = (text[bytes.clone()].into(), clip(topic, MOST_TOPIC_BYTES).into());
        Self { bytes, text, topic, fields: String::new(), embedding }
    }

    /// What its vectors are filed under, if it gets any. Like passages share them, and an edit
    /// elsewhere in a note keeps them.
    pub fn digest(&self) -> Option<u64> {
        let Self { text, topic, fields, embedding, .. } = self;
        let digest = || hash(&format!("{}{topic}\0{fields}\0{text}", *embedding as u8));
        (*embedding != Embedding::None).then(digest)
    }

    /// The texts that each get a vector.
    pub fn to_embed(&self) -> Vec<String> {
        let under_topic = |joint, text: &str| match &*self.topic {
            "" => text.to_owned(),
            topic => format!("{topic}{joint}{text}"),
        };
        match self.embedding {
            Embedding::None => Vec::new(),
            Embedding::Whole => vec![under_topic(" ", &self.text)],
            Embedding::EachStatement => {
                let fields = Some(clip(&self.fields, PASSAGE_BYTES).into()).filter(|_| !self.fields.is_empty());
                cut::statements(&self.text).iter().map(|text| under_topic(": ", text)).chain(fields).collect()
            }
        }
    }
}

/// A hash that is the same in every process.
pub fn hash(text: &str) -> u64 {
    Sha256::of(text).short()
}

fn is_said(event: &Event) -> bool {
    matches!(event.role, Role::User | Role::Assistant)
}

/// The last sentence of a turn, if it asks something.
fn closing_question(event: &Event) -> Option<&str> {
    let text = event.text.trim_end();
    let asked = text.strip_suffix(['?', '？']).filter(|_| is_said(event))?;
    let last = asked.rsplit(['.', '!', '?', '。', '\n']).next()?;
    Some(text[asked.len() - last.len()..].trim_start())
}
