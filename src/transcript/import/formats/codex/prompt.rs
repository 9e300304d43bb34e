//! The parts of a Codex prompt: the person's words, and what the app wrapped them in.

use serde_json::Value;

use crate::transcript::{Event, Role, injected, message, private::Private, time::Moment};

/// What an editor puts between its own context and the person's words.
const HEADINGS: [&str; 2] = ["## My request:", "## My request for Codex:"];
const REPLY: (&str, &str) = ("<send_user_message_question_reply>", "</send_user_message_question_reply>");

pub(super) struct Prompt {
    /// Its text without white space, which is alike in each row that holds it.
    pub key: String,
    pub events: Vec<Event>,
    pub time: Option<Moment>,
}

impl Prompt {
    /// A user message as it was sent to the model.
    pub fn of_item(content: &Value, time: Option<Moment>) -> Self {
        let text = message::text(content);
        Self { key: key(&text), events: unwrap(&text).unwrap_or_else(|| message::content(Role::User, content)), time }
    }

    /// A prompt as it was submitted.
    pub fn submitted(text: &str, images: usize, time: Option<Moment>) -> Self {
        let mut events = unwrap(text).unwrap_or_else(|| injected::split(text));
        for _ in 0..images {
            match events.last_mut().filter(|last| last.role == Role::User) {
                Some(words) => words.text.push_str("\n[image]"),
                None => events.push(Event::undated(Role::User, "[image]")),
            }
        }
        Self { key: key(text), events, time }
    }

    pub fn is_from_person(&self) -> bool {
        self.events.iter().any(|event| event.role != Role::Context)
    }
}

fn key(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The events of a text that the app wrapped; `None` if it did not.
fn unwrap(text: &str) -> Option<Vec<Event>> {
    let text = Private::default().hide(text);
    if let Some(replies) = text.trim().strip_prefix(REPLY.0) {
        let (replies, rest) = replies.rsplit_once(REPLY.1)?;
        return Some([question_replies(replies), injected::split(rest.trim())].concat());
    }
    // The last heading counts, since a selected file may hold the heading too.
    let headings = HEADINGS.iter().flat_map(|heading| text.match_indices(heading));
    let (start, heading) = headings.filter(|&(start, _)| start == 0 || text[..start].ends_with(['\n', '>'])).max()?;
    let editor = Some(text[..start].trim()).filter(|editor| !editor.is_empty());
    let editor = editor.map(|editor| Event::undated(Role::Context, editor).named("editor"));
    Some(editor.into_iter().chain(injected::split(text[start + heading.len()..].trim())).collect())
}

/// Each of the agent's questions as context, and then the person's answer.
fn question_replies(json: &str) -> Vec<Event> {
    let mut events = Vec::new();
    for reply in message::blocks(&serde_json::from_str(json).unwrap_or_default()) {
        events.extend(super::super::context("question", &reply["question"]));
        events.extend(message::content(Role::User, &reply["answer"]));
    }
    if events.is_empty() { vec![Event::undated(Role::Context, json.trim()).named("question")] } else { events }
}

/// The person's answers in the result of `request_user_input`.
pub(super) fn answers(result: &str) -> Vec<Event> {
    let result: Value = serde_json::from_str(result).unwrap_or_default();
    let answers = result["answers"].as_object().into_iter().flat_map(|by_question| by_question.values());
    answers.flat_map(|answer| message::content(Role::User, &answer["answers"])).collect()
}
