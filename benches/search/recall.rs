//! Mean evidence recall in the top 10 turns, with one store for each conversation.

use std::{collections::HashSet, fs, path::Path};

use dreamstore::{
    Workspace,
    search::{Address, Filter},
    transcript::Event,
};
use jiff::{Timestamp, civil::DateTime, tz::Offset};
use serde_json::Value;

use crate::fts5::Fts5;

#[derive(Clone)]
struct Turn {
    session: String,
    id: String,
    speaker: Option<String>,
    time: Option<Timestamp>,
    text: String,
    caption: Option<String>,
}

#[derive(Clone)]
struct Conversation {
    turns: Vec<Turn>,
    /// Each question, with the turns that answer it.
    questions: Vec<(String, HashSet<String>)>,
}

pub async fn report(data: &Path) {
    let files = |folder| fs::read_dir(data.join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let locomo: Vec<_> =
        files("locomo").flat_map(|file| list(&json(&file)).iter().map(locomo).collect::<Vec<_>>()).collect();
    type Form = fn(&mut Turn);
    let forms: [(&str, Form); 6] = [
        ("LoCoMo", |_| {}),
        ("  with image captions", |turn| turn.text.extend(turn.caption.iter().map(|caption| format!(" {caption}")))),
        ("  without times", |turn| turn.time = None),
        ("  with names only in the text", |turn| (turn.text, turn.speaker) = (labelled(turn), None)),
        ("  without names", |turn| turn.speaker = None),
        ("  as one session", |turn| turn.session = "all".into()),
    ];
    for (name, reshape) in forms {
        let mut conversations = locomo.clone();
        conversations.iter_mut().flat_map(|conversation| &mut conversation.turns).for_each(reshape);
        score(name, &conversations).await;
    }
    score("Memora", &files("memora").map(|folder| memora(&folder)).collect::<Vec<_>>()).await;
}

async fn score(name: &str, conversations: &[Conversation]) {
    let (mut ours, mut theirs, mut asked) = (0.0, 0.0, 0.0);
    for Conversation { turns, questions } in conversations {
        let store = Workspace::open("memory://").await.unwrap().create("bench").await.unwrap();
        for sitting in turns.chunk_by(|a, b| a.session == b.session) {
            let event = |turn: &Turn| {
                turn.speaker.iter().fold(Event::user(&turn.text).with_id(&turn.id).at(turn.time), Event::named)
            };
            store.transcripts().await.unwrap().append(&sitting[0].session, sitting.iter().map(event)).await.unwrap();
        }
        let (search, fts5) = (store.search().await.unwrap(), Fts5::build(":memory:", turns.iter().map(labelled)));
        for (question, evidence) in questions.iter().filter(|(_, evidence)| !evidence.is_empty()) {
            let hits = search.find(question, &Filter::default(), 10).await.unwrap();
            let is_evidence =
                |address: &Address| matches!(address, Address::Event { event, .. } if evidence.contains(event));
            let share = |found: usize| found as f64 / evidence.len() as f64;
            ours += share(hits.iter().filter(|hit| is_evidence(&hit.address)).count());
            theirs += share(fts5.top_ten(question).iter().filter(|(at, _)| evidence.contains(&turns[*at].id)).count());
            asked += 1.0;
        }
    }
    println!("recall in the top 10: {name:<32} {:.3}   FTS5 {:.3}   {asked} questions", ours / asked, theirs / asked);
}

fn labelled(turn: &Turn) -> String {
    turn.speaker.as_ref().map_or_else(|| turn.text.clone(), |speaker| format!("{speaker}: {}", turn.text))
}

/// Categories 1 to 4. Evidence that names no turn is dropped.
fn locomo(sample: &Value) -> Conversation {
    let (conversation, mut turns) = (&sample["conversation"], Vec::new());
    for session in (1..).map(|number| format!("session_{number}")).take_while(|key| conversation[key].is_array()) {
        let time = DateTime::strptime("%I:%M %p on %d %B, %Y", text(&conversation[format!("{session}_date_time")]));
        let time = Offset::UTC.to_timestamp(time.unwrap()).ok();
        turns.extend(list(&conversation[&session]).iter().map(|turn| Turn {
            session: session.clone(),
            id: text(&turn["dia_id"]),
            speaker: Some(text(&turn["speaker"])),
            time,
            text: text(&turn["text"]),
            caption: turn.get("blip_caption").map(text),
        }));
    }
    let question = |qa: &Value| {
        let evidence = list(&qa["evidence"]).iter().map(text).filter(|id| turns.iter().any(|turn| turn.id == *id));
        (text(&qa["question"]), evidence.collect())
    };
    let questions = list(&sample["qa"]).iter().filter(|qa| qa["category"] != 5).map(question).collect();
    Conversation { turns, questions }
}

/// A question's evidence is the turns marked as sharing a memory, in the sessions that it names.
fn memora(folder: &Path) -> Conversation {
    let (mut turns, mut shared) = (Vec::new(), Vec::new());
    for line in fs::read_to_string(folder.join("sessions.jsonl")).unwrap().lines() {
        let chat: Value = serde_json::from_str(line).unwrap();
        let time = format!("{}T12:00:00Z", text(&chat["date"])).parse().ok();
        for turn in list(&chat["conversation"]) {
            let (session, id) = (chat["session_id"].to_string(), format!("{}:{}", chat["session_id"], turn["turn"]));
            shared.extend((turn["share_memory"] == true).then(|| (session.clone(), id.clone())));
            turns.push(Turn { session, id, speaker: None, time, text: text(&turn["message"]), caption: None });
        }
    }
    let named = regex::Regex::new(r#""session_id":(\d+)"#).unwrap();
    let question = |question: &Value| {
        let evidence = question["memory_evidence"].to_string();
        let sessions: HashSet<_> = named.captures_iter(&evidence).map(|found| found[1].to_owned()).collect();
        let turns = shared.iter().filter(|(session, _)| sessions.contains(session)).map(|(_, id)| id.clone());
        (text(&question["question"]), turns.collect())
    };
    let file = json(&folder.join("questions.json"));
    Conversation {
        turns,
        questions: file["questions"].as_object().unwrap().values().flat_map(list).map(question).collect(),
    }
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
