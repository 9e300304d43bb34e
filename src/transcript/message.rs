//! Events from the message JSON of Anthropic's and OpenAI's APIs, which agents' logs also embed.

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::Value;

use super::{Event, Role, injected};
use crate::{Error, Result};

const IMAGE: &str = "[image]";

impl Event {
    /// The events, dated now, in a message of the Anthropic Messages, OpenAI Chat Completions or
    /// OpenAI Responses API. It also takes an array of messages, or a whole response.
    ///
    /// System messages and reminders inside user messages become [`Role::Context`]. Images become
    /// `[image]`, and the model's reasoning is left out. A message in another API's shape is refused.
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
            let unknown = || {
                Error::Invalid("this is not an Anthropic or OpenAI message: it has no known `role` or `type`".into())
            };
            check_content(message)?;
            // Providers keep adding kinds of item, such as a list of tools, that nobody said.
            let is_item = message["type"].is_string() && !std::ptr::eq(message, json);
            let events = events(message).or(is_item.then(Vec::new)).ok_or_else(unknown)?;
            all.extend(events.into_iter().map(|event| event.at(now)));
        }
        Ok(all)
    }
}

/// Refuses a message with words where [`events`] would not find them.
fn check_content(message: &Value) -> Result<()> {
    let (role, content) = (&message["role"], &message["content"]);
    let elsewhere = ["text", "parts"].into_iter().find(|field| content.is_null() && !message[field].is_null());
    let unreadable = |block: &Value| !block["type"].is_string() && block_text(block).is_none();
    let cause = match (role.as_str(), elsewhere) {
        (Some(_), Some(field)) => format!("it has `{field}` and no `content`"),
        (Some("user"), _) if content.is_null() => "it has no `content`".into(),
        (Some("user" | "assistant" | "system" | "developer"), _) if blocks(content).iter().any(unreadable) => {
            "part of its `content` has no `type` or `text`".into()
        }
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!(
        "this is not an Anthropic or OpenAI message: {cause}; put its text in `content`, or use `Event::new`"
    )))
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
        _ if message["type"] == "reasoning" => Vec::new(),
        _ => vec![tool_event(message)?],
    };
    events.extend(message["refusal"].as_str().map(|refusal| Event::undated(Role::Assistant, refusal)));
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
    let mut events = Vec::new();
    for block in blocks(content) {
        if let Some(event) = tool_event(block) {
            events.push(event);
        } else if let Some(text) = block_text(block).filter(|text| !text.trim().is_empty()) {
            match speaker {
                // An attached document is not the words of the person who attached it.
                Role::User if block["type"] == "document" || block["type"] == "search_result" => {
                    events.push(Event::undated(Role::Context, text).named("document"))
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

/// A call or a result: an Anthropic block, an OpenAI Responses item or a Managed Agents event.
pub(super) fn tool_event(block: &Value) -> Option<Event> {
    let kind = block["type"].as_str()?;
    let first_of = |keys: &[&str]| {
        keys.iter().find_map(|key| block.get(key).filter(|value| !value.is_null())).unwrap_or(&Value::Null)
    };
    if kind.ends_with("tool_use") || kind.ends_with("_call") {
        let name = block["name"].as_str().or(kind.strip_suffix("_call"));
        let input = first_of(&["input", "arguments", "action", "queries", "code", "revised_prompt"]);
        Some(call(first_of(&["call_id", "id"]), name, input))
    } else if kind.ends_with("tool_result") || kind.ends_with("_output") {
        let call = first_of(&["tool_use_id", "mcp_tool_use_id", "custom_tool_use_id", "call_id"]);
        Some(result(call, first_of(&["content", "output", "tools", "result"])).failed(block["is_error"] == true))
    } else {
        None
    }
}

fn call(id: &Value, name: Option<&str>, input: &Value) -> Event {
    let text = match input {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    };
    Event { call: string(id), name: name.map(Into::into), ..Event::undated(Role::ToolCall, text) }
}

fn result(call: &Value, output: &Value) -> Event {
    let describe = |block: &Value| match block_text(block) {
        Some(text) => text.into_owned(),
        None if block["type"] == "web_search_result" => format!("{} {}", block["title"], block["url"]),
        None => block.to_string(),
    };
    let text = blocks(output).iter().map(describe).reduce(|all, next| all + "\n" + &next).unwrap_or_default();
    Event { call: string(call), ..Event::undated(Role::ToolResult, text) }
}

/// The text of a string or a list of blocks.
pub(super) fn text(content: &Value) -> String {
    blocks(content).iter().filter_map(block_text).collect::<Vec<_>>().join("\n")
}

fn blocks(content: &Value) -> &[Value] {
    match content {
        Value::Null => &[],
        Value::Array(blocks) => blocks,
        single => std::slice::from_ref(single),
    }
}

fn block_text(block: &Value) -> Option<Cow<'_, str>> {
    let plain = match block["type"].as_str().unwrap_or_default() {
        "search_result" | "web_fetch_result" => return Some(text(&block["content"]).into()),
        "document" if block["source"]["type"] == "content" => return Some(text(&block["source"]["content"]).into()),
        "image" | "image_url" | "input_image" | "local_image" | "computer_screenshot" => Some(IMAGE),
        "input_audio" => Some("[audio]"),
        "document" if block["source"]["type"] == "text" => block["source"]["data"].as_str(),
        "document" | "file" | "input_file" => Some("[file]"),
        "reasoning_text" => None,
        _ => block.as_str().or(block["text"].as_str()).or(block["refusal"].as_str()),
    };
    plain.map(Cow::from)
}

/// A string that is not empty, or a number as text.
pub(super) fn string(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
