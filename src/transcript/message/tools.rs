//! Calls of tools and their results.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{
    block::{block_text, blocks},
    string,
};
use crate::transcript::{Event, Role, event::is_memory_tool};

/// Tools whose input is a script that calls other tools.
const SCRIPTS: [&str; 2] = ["exec", "program"];

fn role(kind: &str) -> Option<Role> {
    if kind.ends_with("tool_use") || kind.ends_with("_call") || kind == "program" {
        Some(Role::ToolCall)
    } else {
        (kind.ends_with("tool_result") || kind.ends_with("_output")).then_some(Role::ToolResult)
    }
}

pub(super) fn is_tool(block: &Value) -> bool {
    block["type"].as_str().and_then(role).is_some()
}

/// A call or a result: an Anthropic block, an OpenAI Responses item or a Managed Agents event.
pub fn tool_event(block: &Value) -> Option<Event> {
    let kind = block["type"].as_str()?;
    let first_of = |keys: &[&str]| {
        keys.iter().find_map(|key| block.get(key).filter(|value| !value.is_null())).unwrap_or(&Value::Null)
    };
    if role(kind)? == Role::ToolCall {
        let name = block["name"].as_str().unwrap_or(kind.trim_end_matches("_call"));
        let inputs = ["input", "arguments", "action", "actions", "operation", "queries", "code", "revised_prompt"];
        return Some(call(first_of(&["call_id", "id"]), Some(name), first_of(&inputs)));
    }
    let call = first_of(&["tool_use_id", "mcp_tool_use_id", "custom_tool_use_id", "call_id", "id"]);
    let output = first_of(&["content", "output", "tools", "result"]);
    let result = result(call, output);
    let is_error = block["is_error"] == true
        || block["status"] == "failed"
        || blocks(output).iter().any(is_failed_run)
        || kind.ends_with("_output") && reports_failed_exit(&result.text);
    Some(result.failed(is_error))
}

pub fn call(id: &Value, name: Option<&str>, input: &Value) -> Event {
    let text = match input {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    };
    // What a script reads from memory must not pass for fresh evidence, so the call takes that tool's name.
    let name = name.filter(|name| SCRIPTS.contains(name)).and_then(|_| memory_tool_in(&text)).or(name).map(Into::into);
    Event { call: string(id), name, ..Event::undated(Role::ToolCall, text) }
}

fn memory_tool_in(script: &str) -> Option<&str> {
    static CALLED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)\btools\s*(?:\??\.|\[\s*["'`])\s*([\w-]+)"#).expect("a valid pattern"));
    CALLED.captures_iter(script).map(|called| called.extract::<1>().1[0]).find(|tool| is_memory_tool(tool))
}

pub(super) fn result(call: &Value, output: &Value) -> Event {
    let describe = |block: &Value| match (block_text(block), block["stdout"].as_str()) {
        (Some(text), _) => text.into_owned(),
        (None, Some(stdout)) if block["outcome"].is_object() => {
            let parts = [stdout, block["stderr"].as_str().unwrap_or_default()];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
        }
        _ if block["type"] == "web_search_result" => format!("{} {}", block["title"], block["url"]),
        _ => block.to_string(),
    };
    let text = blocks(output).iter().map(describe).reduce(|all, next| all + "\n" + &next).unwrap_or_default();
    Event { call: string(call), ..Event::undated(Role::ToolResult, text) }
}

/// Whether a hosted shell's command timed out or exited with an error.
fn is_failed_run(block: &Value) -> bool {
    let codes = [&block["outcome"]["exit_code"], &block["return_code"]];
    block["outcome"]["type"] == "timeout" || codes.into_iter().filter_map(Value::as_i64).any(|code| code != 0)
}

/// Codex gives a command's exit code only as text: in the lines before its output, or in JSON after it.
fn reports_failed_exit(text: &str) -> bool {
    static FAILED: LazyLock<Regex> = LazyLock::new(|| {
        let lines = r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Exit code:|Process exited with code) -?[1-9]";
        Regex::new(&format!(r#"^(?:{lines}|\{{"output":.*"metadata": ?\{{"exit_code": ?-?[1-9])"#))
            .expect("a valid pattern")
    });
    FAILED.is_match(text)
}
