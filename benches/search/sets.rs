//! The sets of conversations that search is measured on, read from `DREAMSTORE_DATA`.
//!
//! Every other conversation was held back while the ranking's weights were chosen. The coding logs
//! are one store, so there every other question was.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use dreamstore::{NamedStore, Workspace, transcript::Event};
use jiff::{civil::DateTime, tz::Offset};
use serde_json::Value;

/// What one store holds, and what is asked of it.
#[derive(Clone)]
pub struct Conversation {
    /// Each event, with its session.
    pub events: Vec<(String, Event)>,
    pub questions: Vec<Question>,
}

/// An event's session and id.
pub type Key = (String, String);

#[derive(Clone, Default)]
pub struct Question {
    pub text: String,
    pub evidence: HashSet<Key>,
    /// Whether one piece of evidence answers it in full.
    pub needs_one: bool,
    /// What the evidence has replaced, and a query that names their subject.
    pub stale: HashSet<Key>,
    pub subject: String,
    pub is_held_back: bool,
}

impl Conversation {
    pub async fn store(&self) -> NamedStore {
        let store = empty_store().await;
        for sitting in self.events.chunk_by(|a, b| a.0 == b.0) {
            let events: Vec<_> = sitting.iter().map(|(_, event)| event.clone()).collect();
            store.transcripts().await.unwrap().append(&sitting[0].0, events).await.unwrap();
        }
        store
    }

    fn keys(&self, is_wanted: impl Fn(&Event) -> bool) -> HashSet<Key> {
        let wanted = self.events.iter().filter(|(_, event)| is_wanted(event));
        wanted.map(|(session, event)| (session.clone(), event.id.clone())).collect()
    }

    /// The events that `ids` names. One that names none is dropped.
    fn named(&self, ids: &Value) -> HashSet<Key> {
        self.keys(|event| ids.as_array().is_some_and(|ids| ids.iter().any(|id| *id == event.id)))
    }

    async fn imported(logs: &Path) -> Self {
        let (transcripts, mut events) = (empty_store().await.transcripts().await.unwrap(), Vec::new());
        transcripts.import([logs]).await.unwrap();
        for info in transcripts.list().await.unwrap() {
            events.extend(
                transcripts.read(&info.id, ..).await.unwrap().into_iter().map(|event| (info.id.clone(), event)),
            );
        }
        Self { events, questions: Vec::new() }
    }
}

/// Real logs of a coding agent. Any event that holds one of a question's needles answers it.
pub async fn coding(data: &Path) -> Vec<Conversation> {
    let mut logs = Conversation::imported(&data.join("recall/coding/logs")).await;
    for (at, asked) in list(&json(&data.join("recall/coding/questions.json"))).iter().enumerate() {
        let evidence =
            logs.keys(|event| list(&asked["needles"]).iter().any(|needle| event.text.contains(&text(needle))));
        let question = Question { text: text(&asked["question"]), evidence, ..Question::default() };
        logs.questions.push(Question { needs_one: true, is_held_back: at % 2 == 1, ..question });
    }
    vec![logs]
}

/// BEAM or MemoryCode: a log for each group of questions.
pub async fn grouped(data: &Path, set: &str) -> Vec<Conversation> {
    let (folder, mut groups) = (data.join("recall").join(set), BTreeMap::<_, Vec<_>>::new());
    list(&json(&folder.join("questions.json")))
        .iter()
        .for_each(|asked| groups.entry(text(&asked["group"])).or_default().push(asked.clone()));
    let mut conversations = Vec::new();
    for (group, questions) in groups {
        let mut log = Conversation::imported(&folder.join(format!("{group}.jsonl.zst"))).await;
        let question = |asked: &Value| Question {
            text: text(&asked["question"]),
            evidence: log.named(&asked["evidence"]),
            stale: log.named(&asked["stale_evidence"]),
            // The rule, without the value that has changed.
            subject: asked["answer"].as_str().and_then(|rule| rule.split('\'').next()).unwrap_or_default().into(),
            ..Question::default()
        };
        log.questions = questions.iter().map(question).collect();
        conversations.push(log);
    }
    hold_back(conversations)
}

/// LoCoMo's categories 1 to 4.
pub fn locomo(data: &Path) -> Vec<Conversation> {
    let conversation = |sample: &Value| {
        let (chat, mut all) = (&sample["conversation"], Conversation { events: Vec::new(), questions: Vec::new() });
        for session in (1..).map(|number| format!("session_{number}")).take_while(|key| chat[key].is_array()) {
            let time = DateTime::strptime("%I:%M %p on %d %B, %Y", text(&chat[format!("{session}_date_time")]));
            let time = Offset::UTC.to_timestamp(time.unwrap()).ok();
            let event = |turn: &Value| {
                Event::user(text(&turn["text"])).with_id(text(&turn["dia_id"])).named(text(&turn["speaker"])).at(time)
            };
            all.events.extend(list(&chat[&session]).iter().map(|turn| (session.clone(), event(turn))));
        }
        let question = |qa: &Value| Question {
            text: text(&qa["question"]),
            evidence: all.named(&qa["evidence"]),
            ..Question::default()
        };
        all.questions = list(&sample["qa"]).iter().filter(|qa| qa["category"] != 5).map(question).collect();
        all
    };
    hold_back(
        files(&data.join("locomo"))
            .iter()
            .flat_map(|file| list(&json(file)).iter().map(conversation).collect::<Vec<_>>())
            .collect(),
    )
}

/// A question's evidence is the turns marked as sharing a memory, in the sessions that it names. All are held back.
pub fn memora(data: &Path) -> Vec<Conversation> {
    let named = regex::Regex::new(r#""session_id":(\d+)"#).unwrap();
    let conversation = |folder: &PathBuf| {
        let (mut events, mut shared) = (Vec::new(), Vec::new());
        for line in fs::read_to_string(folder.join("sessions.jsonl")).unwrap().lines() {
            let chat: Value = serde_json::from_str(line).unwrap();
            let time = format!("{}T12:00:00Z", text(&chat["date"])).parse().ok();
            for turn in list(&chat["conversation"]) {
                let (session, id) = (chat["session_id"].to_string(), turn["turn"].to_string());
                let said = if text(&turn["speaker"]).starts_with("user") { Event::user } else { Event::assistant };
                shared.extend((turn["share_memory"] == true).then(|| (session.clone(), id.clone())));
                events.push((session, said(text(&turn["message"])).with_id(id).at(time)));
            }
        }
        let question = |asked: &Value| {
            let evidence = asked["memory_evidence"].to_string();
            let sessions: HashSet<_> = named.captures_iter(&evidence).map(|found| found[1].to_owned()).collect();
            let evidence = shared.iter().filter(|(session, _)| sessions.contains(session)).cloned().collect();
            Question { text: text(&asked["question"]), evidence, is_held_back: true, ..Question::default() }
        };
        let file = json(&folder.join("questions.json"));
        Conversation {
            events,
            questions: file["questions"].as_object().unwrap().values().flat_map(list).map(question).collect(),
        }
    };
    files(&data.join("memora")).iter().map(conversation).collect()
}

fn hold_back(mut conversations: Vec<Conversation>) -> Vec<Conversation> {
    let held = conversations.iter_mut().skip(1).step_by(2).flat_map(|conversation| &mut conversation.questions);
    held.for_each(|question| question.is_held_back = true);
    conversations
}

async fn empty_store() -> NamedStore {
    Workspace::open("memory://").await.unwrap().create("bench").await.unwrap()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

fn list(value: &Value) -> &Vec<Value> {
    value.as_array().unwrap()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}
