//! The text of the blocks that a message's `content` is made of.

use std::borrow::Cow;

use serde_json::Value;

/// Blocks and items that hold the model's reasoning, or nothing that anyone said.
#[rustfmt::skip]
const WORDLESS: &[&str] = &[
    "additional_tools", "compaction_trigger", "configuration_update", "current_time_reminder", "fallback",
    "item_reference", "mcp_approval_request", "mcp_list_tools", "mcp_tool_listing", "reasoning", "reasoning_deadline",
    "reasoning_text", "redacted_thinking", "thinking", "tool_addition", "tool_removal",
];

pub(super) fn is_wordless(block: &Value) -> bool {
    block["type"].as_str().is_some_and(|kind| WORDLESS.contains(&kind))
}

/// The text of a string or a list of blocks.
pub fn text(content: &Value) -> String {
    blocks(content).iter().filter_map(block_text).collect::<Vec<_>>().join("\n")
}

/// The items of a list, or else the value itself.
pub fn blocks(content: &Value) -> &[Value] {
    match content {
        Value::Null => &[],
        Value::Array(blocks) => blocks,
        single => std::slice::from_ref(single),
    }
}

pub(super) fn block_text(block: &Value) -> Option<Cow<'_, str>> {
    let plain = match block["type"].as_str().unwrap_or_default() {
        "search_result" | "web_fetch_result" => return Some(text(&block["content"]).into()),
        "document" if block["source"]["type"] == "content" => return Some(text(&block["source"]["content"]).into()),
        "image" | "image_url" | "input_image" | "local_image" | "computer_screenshot" => Some("[image]"),
        "input_audio" => Some("[audio]"),
        "document" if block["source"]["type"] == "text" => block["source"]["data"].as_str(),
        "document" | "file" | "input_file" | "container_upload" => Some("[file]"),
        "compaction" => block["content"].as_str().or(Some("")),
        _ if is_wordless(block) => None,
        _ => block.as_str().or(block["text"].as_str()).or(block["refusal"].as_str()),
    };
    plain.map(Cow::from)
}
