//! Tools, calls and replies, in the shapes of the model APIs.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::transcript::messages;

pub(super) const MEMORY: &str = "memory";

/// The standard memory tool, then the named tools.
static TOOLS: LazyLock<Vec<Tool>> =
    LazyLock::new(|| serde_json::from_str(include_str!("text/tools.json")).expect("valid definitions"));

/// The definition of a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tool {
    /// What the model calls it.
    pub name: String,
    /// What it does, for the model.
    pub description: String,
    /// Its input, as JSON Schema.
    pub input_schema: Value,
    /// Whether it changes nothing.
    pub read_only: bool,
}

impl Tool {
    /// The `memory_20250818` tool, with its six commands.
    pub fn memory() -> Self {
        TOOLS[0].clone()
    }

    /// Whether it can replace or remove what is stored, and not only add to it. History keeps the old text.
    pub fn is_destructive(&self) -> bool {
        !self.read_only && self.name != "memory_append"
    }

    /// `name` if a tool has it. A model can send any text as a name.
    pub(super) fn known_name(name: &str) -> &'static str {
        TOOLS.iter().find(|tool| tool.name == name).map_or("unknown", |tool| &tool.name)
    }

    pub(super) fn named() -> &'static [Self] {
        &TOOLS[1..]
    }

    /// An entry of `tools` in Anthropic's Messages API.
    pub fn anthropic(&self) -> Value {
        if self.name == MEMORY {
            return json!({ "type": "memory_20250818", "name": MEMORY });
        }
        json!({ "name": self.name, "description": self.description, "input_schema": self.input_schema })
    }

    /// An entry of `tools` in OpenAI's Chat Completions API.
    pub fn openai(&self) -> Value {
        let function = json!({ "name": self.name, "description": self.description, "parameters": self.input_schema });
        json!({ "type": "function", "function": function })
    }

    /// An entry of `tools` in OpenAI's Responses API.
    pub fn openai_responses(&self) -> Value {
        let Self { name, description, input_schema, .. } = self;
        // That API is strict unless told otherwise, which would make every parameter required.
        json!({
            "type": "function", "name": name, "description": description, "parameters": input_schema, "strict": false
        })
    }
}

/// A model's call of a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// The provider's id for the call. Sent again with the same id and input, a write applies once.
    pub id: Option<String>,
    /// The tool's name.
    pub name: String,
    /// The arguments: an object, or a string that holds one as JSON.
    pub input: Value,
}

impl Call {
    /// A call with no id.
    pub fn new(name: impl Into<String>, input: Value) -> Self {
        Self { id: None, name: name.into(), input }
    }

    /// Sets the id.
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// The calls, whichever tools they name, in a message of the Anthropic Messages, OpenAI Chat
    /// Completions or OpenAI Responses API. It also takes an array of messages, or a whole response.
    pub fn all_in(json: &Value) -> Vec<Self> {
        let mut calls = Vec::new();
        for message in messages(json) {
            let parts = ["content", "tool_calls"].into_iter().filter_map(|field| message[field].as_array()).flatten();
            calls.extend(parts.chain([message]).filter_map(Self::of));
        }
        calls
    }

    fn of(part: &Value) -> Option<Self> {
        let (id, tool, input) = match part["type"].as_str() {
            Some("tool_use") => ("id", part, "input"),
            Some("function_call") => ("call_id", part, "arguments"),
            Some("custom") => ("id", &part["custom"], "input"),
            _ => ("id", part.get("function")?, "arguments"),
        };
        let name = tool["name"].as_str().unwrap_or_default().into();
        Some(Self { id: part[id].as_str().map(Into::into), name, input: tool[input].clone() })
    }
}

/// What to tell the model about its call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// The result, or why there is none.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
}

impl Reply {
    pub(super) fn ok(text: String) -> Self {
        Self { text, is_error: false }
    }

    pub(super) fn error(text: String) -> Self {
        Self { text, is_error: true }
    }

    /// The `tool_result` block that answers `call` in Anthropic's API.
    pub fn anthropic(&self, call: &Call) -> Value {
        json!({ "type": "tool_result", "tool_use_id": call.id, "content": self.text, "is_error": self.is_error })
    }

    /// The message that answers `call` in OpenAI's Chat Completions API.
    pub fn openai(&self, call: &Call) -> Value {
        json!({ "role": "tool", "tool_call_id": call.id, "content": self.text })
    }

    /// The input item that answers `call` in OpenAI's Responses API.
    pub fn openai_responses(&self, call: &Call) -> Value {
        json!({ "type": "function_call_output", "call_id": call.id, "output": self.text })
    }
}
