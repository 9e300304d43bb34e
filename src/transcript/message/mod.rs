//! Events from the message JSON of Anthropic's and OpenAI's APIs, which agents' logs also embed.

mod block;
mod tools;

use jiff::Timestamp;
use serde_json::Value;

use self::{
    block::{block_text, is_wordless},
    tools::result,
};
pub(super) use self::{
    block::{blocks, text},
    tools::{call, tool_event},
};
use super::{Event, Role, injected, private::Private};
use crate::{Error, Result};

impl Event {
    /// The events, dated now, in a message of the Anthropic Messages, OpenAI Chat Completions or
    /// OpenAI Responses API. It also takes an array of messages, or a whole response.
    ///
    /// System messages and reminders inside user messages become [`Role::Context`]. Images become
    /// `[image]`, and the model's reasoning is left out. A message in another API's shape is refused, and
    /// so is one with a block or item that would be dropped.
    ///
    /// ```
    /// # use dreamstore::transcript::{Event, Role};
    /// let reply = serde_json::json!({"role": "assistant", "content": [
    ///     {"type": "text", "text": "Shipping."},
    ///     {"type": "tool_use", "id": "toolu_1", "name": "bash", "input": {"command": "make ship"}},
    /// ]});
    /// let roles: Vec<_> = Event::from_message(&reply)?.iter().map(|event| event.role).collect();
    /// assert_eq!(roles, [Role::Assistant, Role::ToolCall]);
    /// # Ok::<(), dreamstore::Error>(())
    /// ```
    pub fn from_message(json: &Value) -> Result<Vec<Self>> {
        let (mut all, now) = (Vec::new(), Timestamp::now());
        for message in messages(json) {
            let read = match (dropped(message), events(message)) {
                (None, Some(events)) => Ok(events),
                (Some(cause), _) => Err(cause),
                (None, None) => Err(format!("it has no known `role` or `type`{}", named_type(message))),
            };
            let advice = "put its text in `content`, or use `Event::new`";
            let refuse =
                |cause| Error::Invalid(format!("this is not an Anthropic or OpenAI message: {cause}; {advice}"));
            all.extend(read.map_err(refuse)?.into_iter().map(|event| event.at(now)));
        }
        Ok(all)
    }
}

/// What [`events`] would leave out of a message, if anything but the model's reasoning.
pub(super) fn dropped(message: &Value) -> Option<String> {
    let (role, content) = (message["role"].as_str()?, &message["content"]);
    if let Some(field) = ["text", "parts"].into_iter().find(|field| content.is_null() && !message[field].is_null()) {
        return Some(format!("it has `{field}` and no `content`"));
    }
    if blocks(&message["tool_calls"]).iter().any(|call| !call["function"].is_object() && !call["custom"].is_object()) {
        return Some("one of its `tool_calls` has no `function`".into());
    }
    match role {
        "user" if content.is_null() => Some("it has no `content`".into()),
        "user" | "assistant" | "system" | "developer" => dropped_block(content),
        _ => None,
    }
}

/// Names the first block that [`content`] would leave out, though it may hold words.
pub(super) fn dropped_block(content: &Value) -> Option<String> {
    let is_read = |block: &&Value| is_wordless(block) || tools::is_tool(block) || block_text(block).is_some();
    let block = blocks(content).iter().find(|block| !is_read(block))?;
    Some(match block["type"] {
        Value::String(_) => format!("part of its `content` cannot be read{}", named_type(block)),
        _ => "part of its `content` has no `type` or `text`".into(),
    })
}

/// The `type` of a row or block in brackets, if it is spelled as types are, and so quotes nobody.
pub(super) fn named_type(value: &Value) -> String {
    let is_name = |kind: &&str| kind.len() <= 40 && kind.chars().all(|c| c.is_ascii_alphabetic() || "_-.".contains(c));
    value["type"].as_str().filter(is_name).map(|kind| format!(" (`{kind}`)")).unwrap_or_default()
}

/// The messages or Responses items in one of them, an array of them or a whole response.
pub(crate) fn messages(json: &Value) -> &[Value] {
    match (json, &json["choices"][0]["message"], &json["output"]) {
        (Value::Array(messages), ..) => messages,
        (_, message @ Value::Object(_), _) => std::slice::from_ref(message),
        (.., Value::Array(items)) if json.get("call_id").is_none() => items,
        _ => std::slice::from_ref(json),
    }
}

/// The events of one message or Responses item; `None` if it is neither.
pub(super) fn events(message: &Value) -> Option<Vec<Event>> {
    let name = string(&message["name"]);
    let mut events = match message["role"].as_str() {
        Some("user") => content(Role::User, &message["content"]),
        Some("assistant") => content(Role::Assistant, &message["content"]),
        Some(role @ ("system" | "developer")) => {
            content(Role::Context, &message["content"]).into_iter().map(|event| event.named(role)).collect()
        }
        Some("tool" | "function") => {
            vec![Event { name: name.clone(), ..result(&message["tool_call_id"], &message["content"]) }]
        }
        _ if message["type"] == "mcp_approval_response" => content(Role::User, &message["reason"]),
        _ if is_wordless(message) || message["type"] == "compaction" => Vec::new(),
        _ => vec![tool_event(message)?],
    };
    for spoken in [&message["refusal"], &message["audio"]["transcript"]] {
        events.extend(spoken.as_str().map(|text| Event::undated(Role::Assistant, text)));
    }
    if message["type"] == "mcp_call" {
        let outcome = [&message["error"], &message["output"]].into_iter().find(|outcome| !outcome.is_null());
        events.extend(outcome.map(|outcome| result(&message["id"], outcome).failed(!message["error"].is_null())));
    }
    for event in events.iter_mut().filter(|event| matches!(event.role, Role::User | Role::Assistant)) {
        event.name.clone_from(&name);
    }
    for each in message["tool_calls"].as_array().into_iter().flatten() {
        let tool = each.get("function").unwrap_or(&each["custom"]);
        events.push(call(&each["id"], tool["name"].as_str(), tool.get("arguments").unwrap_or(&tool["input"])));
    }
    if let tool @ Value::Object(_) = &message["function_call"] {
        events.push(call(&Value::Null, tool["name"].as_str(), &tool["arguments"]));
    }
    Some(events)
}

/// The events of a string or a list of blocks. Neighbouring texts of one speaker are one event.
pub(super) fn content(speaker: Role, content: &Value) -> Vec<Event> {
    let (mut events, mut private) = (Vec::new(), Private::default());
    for block in blocks(content) {
        if let Some(event) = tool_event(block) {
            events.push(event);
        } else if let Some(text) = block_text(block).filter(|text| !text.trim().is_empty()) {
            let text = if speaker == Role::User { private.hide(&text) } else { text.as_ref().into() };
            match speaker {
                _ if block["type"] == "compaction" => {
                    events.push(Event::undated(Role::Context, text).named("compaction"))
                }
                // An attached document is not the words of the person who attached it.
                Role::User if block["type"] == "document" || block["type"] == "search_result" => {
                    events.push(Event::undated(Role::Supplied, text).named("document"))
                }
                Role::User => events.extend(injected::split(&text)),
                _ => events.push(Event::undated(speaker, text)),
            }
        }
    }
    events.dedup_by(|next, kept| {
        let joins = next.role == speaker && kept.role == speaker;
        if joins {
            kept.text.extend(["\n", &next.text]);
        }
        joins
    });
    events
}

/// A string that is not empty, or a number as text.
pub(super) fn string(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
