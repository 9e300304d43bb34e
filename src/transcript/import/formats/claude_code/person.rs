//! Which words of a "user" row are a person's. Some are logged as the client's or as a tool's.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::in_subagent;
use crate::transcript::{Event, Role, import::formats::Findings, message, private::Private};

/// A person's reason for refusing a tool call is logged only inside the call's result.
const REFUSAL: &str = "The user doesn't want to proceed with this tool use.";
const REASON: &str = "To tell you how to proceed, the user said:";
const AFTER_REASON: &str = "\n\nNote: The user's next message may contain";

/// The events of a row's `content`. `about` is the row, or the attachment that holds a queued prompt.
pub(super) fn events(row: &Value, about: &Value, content: &Value, found: &Findings) -> Vec<Event> {
    if about["origin"]["kind"] == "channel" {
        return from_channel(&message::text(content));
    }
    let machine = machine_source(row, about);
    let mut events = Vec::new();
    for mut event in message::content(Role::User, content) {
        let element =
            sole_element(&event.text).filter(|_| event.role == Role::User && about["promptSource"] != "typed");
        if let Some(source) = machine.or(element).filter(|_| matches!(event.role, Role::User | Role::Supplied)) {
            (event.name, event.role) = (Some(source.into()), Role::Context);
        }
        let tool = found.tool_of(&event);
        if event.role == Role::ToolResult && tool.is_none_or(|tool| tool == "AskUserQuestion") {
            events.extend(take_answers(&mut event, &row["toolUseResult"]));
        }
        // The error of an MCP tool can say anything, even that the user refused.
        let is_trusted = event.is_error && !tool.is_some_and(|tool| tool.starts_with("mcp__"));
        let reason = is_trusted.then(|| take_reason(&mut event)).flatten();
        events.push(event);
        events.extend(reason);
    }
    events
}

/// Moves the person's answers out of a question's result, which is left with the questions.
fn take_answers(result: &mut Event, outcome: &Value) -> Vec<Event> {
    let (mut answers, mut questions) = (Vec::new(), Vec::new());
    for (question, answer) in outcome["answers"].as_object().into_iter().flatten() {
        let parts = [message::text(answer), message::text(&outcome["annotations"][question]["notes"])];
        let words = parts.join("\n");
        if !words.trim().is_empty() {
            answers.extend(message::content(Role::User, &words.trim().into()));
            questions.push(question.as_str());
        }
    }
    if !answers.is_empty() {
        result.text = format!("The person answered, in this order:\n{}", questions.join("\n"));
    }
    answers
}

/// Moves the person's words out of a refused call's result.
fn take_reason(result: &mut Event) -> Option<Event> {
    let (notice, words) = result.text.split_once(REASON).filter(|(notice, _)| notice.starts_with(REFUSAL))?;
    let words = Private::default().hide(words);
    let reason =
        Event::undated(Role::User, words.split(AFTER_REASON).next()?.split("<system-reminder>").next()?.trim());
    result.text = notice.trim_end().into();
    Some(reason)
}

/// Chat messages, under their senders' names. One that names no sender may be a webhook's.
fn from_channel(text: &str) -> Vec<Event> {
    static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)<channel((?: [^ =>]+="[^"]*")*) ?>(.*?)</channel>"#).expect("a valid pattern")
    });
    let text = Private::default().hide(text);
    let messages = MESSAGE.captures_iter(&text).map(|message| {
        let (_, [attributes, words]) = message.extract();
        let value = |name| attributes.split_once(&format!(" {name}=\""))?.1.split('"').next();
        match ["user", "sender_name", "sender", "from"].into_iter().find_map(value) {
            Some(sender) => Event::undated(Role::User, words.trim()).named(sender),
            None => Event::undated(Role::Supplied, words.trim()).named("channel"),
        }
    });
    let messages: Vec<_> = messages.collect();
    if messages.is_empty() { vec![Event::undated(Role::Supplied, text.as_ref()).named("channel")] } else { messages }
}

/// What wrote a prompt, if its row or attachment shows that no person did.
fn machine_source<'r>(row: &'r Value, about: &'r Value) -> Option<&'r str> {
    let flagged = |flag: &str| row[flag] == true || about[flag] == true;
    if flagged("isCompactSummary") {
        return Some("compaction");
    }
    if ["isMeta", "isSynthetic", "isVisibleInTranscriptOnly", "turnCompanion"].into_iter().any(flagged)
        || about["promptSource"] == "system"
    {
        return Some("client");
    }
    match (about["origin"]["kind"].as_str(), about["commandMode"].as_str()) {
        (Some("human" | "user" | "cli" | "composer" | "bridge"), _) => None,
        (Some(origin), _) => Some(origin),
        (None, Some(mode)) if !matches!(mode, "prompt" | "bash") => Some(mode),
        (None, _) => in_subagent(row).then_some("parent agent"),
    }
}

/// The name of the element that is all of `text`, if it is named as the client names its own.
fn sole_element(text: &str) -> Option<&str> {
    let text = text.trim();
    let name = text.strip_prefix('<')?.split([' ', '>']).next()?;
    (name.contains('-') && text.strip_suffix('>')?.strip_suffix(name)?.ends_with("</")).then_some(name)
}
