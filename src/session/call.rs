//! Tools, calls and replies, in the shapes of the model APIs.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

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

    /// The calls in an assistant message of Anthropic's or OpenAI's API, whichever tools they name.
    pub fn all_in(message: &Value) -> Vec<Self> {
        let items = |field: &str| message[field].as_array().into_iter().flatten();
        let uses = items("content").filter(|block| block["type"] == "tool_use");
        let anthropic = uses.map(|block| (&block["id"], &block["name"], &block["input"]));
        let openai =
            items("tool_calls").map(|call| (&call["id"], &call["function"]["name"], &call["function"]["arguments"]));
        let call = |(id, name, input): (&Value, &Value, &Value)| Self {
            id: id.as_str().map(Into::into),
            name: name.as_str().unwrap_or_default().into(),
            input: input.clone(),
        };
        anthropic.chain(openai).map(call).collect()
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

    /// The message that answers `call` in OpenAI's API.
    pub fn openai(&self, call: &Call) -> Value {
        json!({ "role": "tool", "tool_call_id": call.id, "content": self.text })
    }
}
