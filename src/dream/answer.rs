//! Reading the JSON in a model's reply, past its thinking, its prose and its slips.

use std::{ops::Range, sync::LazyLock};

use jsonc_parser::{ParseOptions, Scanner, tokens::Token};
use regex::Regex;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;

/// Bounds the work on a reply that is full of brackets.
const MOST_ATTEMPTS: usize = 200;

const LINE_SEPARATOR: &str = "\u{2028}";

/// Opens or closes a part of a reply: `<think>`, `</thought>`, `[/THINK]`, `◁/think▷`, `<|end_of_thought|>`.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:<\|?|\[|◁)(/|end_of_|END_|begin_of_|START_)?([A-Za-z][A-Za-z_:]{2,30})(?:\|?>|\]|▷)")
        .expect("a valid pattern")
});
const ANSWER_TAGS: [&str; 9] = ["answer", "json", "output", "response", "result", "final", "solution", "code", "pre"];

/// The answer in `reply`, of the shape `A`. A bare array stands for an object that has it under `list`.
pub(crate) fn read<A: DeserializeOwned>(reply: &str, list: &str) -> Result<A, String> {
    // The parser takes no line break inside a string, and takes this one anywhere.
    read_as_it_is(reply, list)
        .or_else(|error| read_as_it_is(&reply.replace("\r\n", "\n").replace('\n', LINE_SEPARATOR), list).or(Err(error)))
}

fn read_as_it_is<A: DeserializeOwned>(reply: &str, list: &str) -> Result<A, String> {
    let mut documents = documents(reply);
    let thoughts = thoughts(reply, &documents);
    documents.retain(|document| !thoughts.iter().any(|thought| thought.contains(&document.start)));
    // The answer comes last, and stands apart from any prose that mentions JSON.
    let stands_apart = |start: usize| {
        reply[..start].rsplit('\n').next().is_none_or(|line| !line.trim().ends_with(char::is_alphanumeric))
    };
    documents.sort_by_key(|document| std::cmp::Reverse((stands_apart(document.start), document.start)));
    let mut attempts = documents.into_iter().map(|document| {
        let mut value = jsonc_parser::parse_to_serde_value(&reply[document], &ParseOptions::default())
            .map_err(|e| e.to_string())?;
        clean(&mut value);
        let value = if value.is_array() { serde_json::json!({ list: value }) } else { value };
        A::deserialize(value).map_err(|error| error.to_string())
    });
    let first = attempts.next().ok_or("it holds no whole JSON object")?;
    first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
}

/// Each outermost object, and each array of objects that is not a field's value.
fn documents(reply: &str) -> Vec<Range<usize>> {
    let (mut found, mut attempts) = (Vec::<Range<usize>>::new(), 0);
    for (start, bracket) in reply.match_indices(['{', '[']) {
        let (before, after) = (reply[..start].trim_end_matches(' '), reply[start + 1..].trim_start());
        let is_list = after.starts_with('{') && !before.ends_with("\":")
            || after.starts_with(']') && (before.is_empty() || before.ends_with(['\n', '>']));
        if found.last().is_some_and(|last| start < last.end) || bracket == "[" && !is_list {
            continue;
        }
        attempts += 1;
        found.extend(length(&reply[start..]).map(|length| start..start + length));
        if attempts - found.len() >= MOST_ATTEMPTS {
            break;
        }
    }
    found
}

fn length(text: &str) -> Option<usize> {
    let (mut scanner, mut depth) = (Scanner::new(text, &Default::default()), 0_usize);
    loop {
        match scanner.scan().ok()?? {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket if depth <= 1 => return Some(scanner.token_end()),
            Token::CloseBrace | Token::CloseBracket => depth -= 1,
            _ => {}
        }
    }
}

/// What stands between any tags but an answer's. A chat template may have opened the first.
fn thoughts(reply: &str, documents: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut thoughts, mut open) = (Vec::new(), Vec::<(String, usize)>::new());
    for tag in TAG.captures_iter(reply) {
        let (at, name) = (tag.get_match().range(), tag[2].to_lowercase());
        let inside = documents.get(documents.partition_point(|document| document.end <= at.start));
        if inside.is_some_and(|document| document.contains(&at.start))
            || ANSWER_TAGS.iter().any(|answer| name.contains(answer))
        {
            continue;
        }
        let is_thinking =
            ["think", "thought", "reason", "reflect", "scratch", "analysis"].iter().any(|word| name.contains(word));
        if tag.get(1).is_some_and(|mark| ["/", "end_of_", "END_"].contains(&mark.as_str())) {
            let opened = open.iter().rposition(|(opened, _)| *opened == name).map(|at| open.remove(at).1);
            // Other tags may just as well wrap the answer, unless more JSON follows them.
            if is_thinking || documents.last().is_some_and(|last| last.start >= at.end) {
                thoughts.push(opened.unwrap_or(0)..at.end);
            }
        } else if is_thinking || open.len() < MOST_ATTEMPTS {
            open.push((name, at.start));
        }
    }
    let unclosed = open.into_iter().filter(|(name, start)| name.starts_with("th") && reply[..*start].trim().is_empty());
    thoughts.extend(unclosed.map(|(_, start)| start..reply.len()));
    thoughts
}

/// Drops nulls, so that they read as fields left out, and puts line breaks back.
fn clean(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(clean);
        }
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(clean);
        }
        Value::String(text) if text.contains(LINE_SEPARATOR) => *text = text.replace(LINE_SEPARATOR, "\n"),
        _ => {}
    }
}

/// Reads a list, or one item that stands for a list of itself.
pub(super) fn list<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<Vec<T>, D::Error> {
    let value = Value::deserialize(from)?;
    let items = if value.is_array() { value } else { Value::Array(vec![value]) };
    Vec::deserialize(items).map_err(serde::de::Error::custom)
}

/// A number that may be written as a string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Index(pub usize);

impl TryFrom<Value> for Index {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let digits = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
        digits.parse().map(Self).map_err(|_| format!("{digits:.20} is not a whole number"))
    }
}
