//! Scripted models that speak the dreams' protocol.
#![allow(dead_code, reason = "the benchmark uses a part")]

use std::sync::Arc;

use dreamstore::{model::Request, testing::ScriptedModel};
use serde_json::{Value, json};

pub fn material(request: &Request) -> &str {
    request.messages[0].text()
}

pub fn is_reading(request: &Request) -> bool {
    material(request).starts_with("ALREADY IN MEMORY")
}

/// Each line that is shown, as its id and its text.
pub fn lines(request: &Request) -> impl Iterator<Item = (&str, &str)> {
    material(request)
        .lines()
        .filter_map(|line| line.split_once("| "))
        .map(|(id, text)| (id.split(' ').next().unwrap(), text))
}

/// The id of the first line of a note that holds `text`.
pub fn id_of<'r>(request: &'r Request, text: &str) -> &'r str {
    let found = lines(request).find(|(id, line)| !id.starts_with('f') && line.contains(text));
    found.unwrap_or_else(|| panic!("{text:?} is not shown in:\n{}", material(request))).0
}

/// The number, role and text of each event shown.
pub fn events(request: &Request) -> impl Iterator<Item = (usize, &str, String)> {
    material(request).split(['\n', '\u{2028}']).filter_map(|line| {
        let (label, text) = line.split_once(": ")?;
        let mut label = label.split(' ');
        Some((label.next()?.parse().ok()?, label.next()?, serde_json::from_str(text).ok()?))
    })
}

/// Finds each line of an event that is written `TOPIC => FACT`.
pub fn read(request: &Request) -> Value {
    let mut findings = Vec::new();
    for (number, _, text) in events(request) {
        for (topic, fact) in text.lines().filter_map(|line| line.split_once(" => ")) {
            let quotes = json!([{ "event": number, "text": fact }]);
            findings.push(json!({ "kind": "fact", "topic": topic, "fact": fact, "quotes": quotes }));
        }
    }
    json!({ "findings": findings })
}

/// Files each finding under its first word.
pub fn file(request: &Request) -> Value {
    let file = |(id, label): (&str, &str)| {
        let fact = label.split_once("fact: ").unwrap().1;
        json!({ "path": format!("{}.md", fact.split(' ').next().unwrap()), "text": format!("- {fact}"), "cite": [id] })
    };
    let for_index = material(request).contains("Now keep the index");
    lines(request).filter(|(id, _)| id.starts_with('f') && !for_index).map(file).collect()
}

/// Reads faithfully, answers requests for edits with `edits`, and settles no doubt.
pub fn editing(edits: impl Fn(&Request) -> Value + Send + Sync + 'static) -> ScriptedModel {
    ScriptedModel::new(move |request| {
        let answer = match material(request).starts_with('{') {
            true => json!({ "right": [] }),
            false if is_reading(request) => read(request),
            false => json!({ "edits": edits(request) }),
        };
        Ok(answer.to_string())
    })
}

pub fn faithful() -> Arc<ScriptedModel> {
    Arc::new(editing(file))
}
