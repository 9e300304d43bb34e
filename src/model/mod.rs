//! The language model that a dream calls.
//!
//! [`Model`] has one required method, so a host can bring its own client. The features `anthropic` and
//! `openai` each add one, and [`ClaudeCode`] and [`Codex`] go through an installed command.

#[cfg(feature = "anthropic")]
mod anthropic;
#[cfg(any(feature = "anthropic", feature = "openai"))]
mod chat;
pub(crate) mod command;
#[cfg(any(feature = "anthropic", feature = "openai"))]
mod connect;
mod effort;
#[cfg(any(feature = "anthropic", feature = "openai"))]
mod endpoint;
#[cfg(any(feature = "anthropic", feature = "openai"))]
mod failure;
#[cfg(any(feature = "anthropic", feature = "openai"))]
pub(crate) mod http;
#[cfg(feature = "openai")]
pub(crate) mod openai;

use std::ops::AddAssign;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

#[cfg(feature = "anthropic")]
pub use self::anthropic::Anthropic;
#[cfg(feature = "openai")]
pub use self::openai::OpenAi;
pub use self::{
    command::{ClaudeCode, Codex},
    effort::Effort,
};
#[cfg(any(feature = "anthropic", feature = "openai"))]
pub use self::{
    connect::{connect, connect_with},
    endpoint::Endpoint,
};
use crate::{Result, spans};

/// A language model that continues a conversation of text.
#[async_trait]
pub trait Model: Send + Sync {
    /// The next assistant turn. An implementation does its own retries, and fails with
    /// [`Error::ContextWindow`](crate::Error::ContextWindow) when the request is too long,
    /// [`Error::RateLimited`](crate::Error::RateLimited) when a later call may succeed,
    /// [`Error::ModelDenied`](crate::Error::ModelDenied) for a bad key, or else
    /// [`Error::Model`](crate::Error::Model).
    async fn complete(&self, request: &Request) -> Result<Reply>;

    /// How much the model takes and gives, as far as its server says. The built-in clients ask once.
    async fn capacity(&self) -> Capacity {
        Capacity::default()
    }
}

/// Calls `model` for a dream, in a span.
pub(crate) async fn complete_traced(model: &dyn Model, dream: &str, request: &Request) -> Result<Reply> {
    let span = spans::model_call(dream, request.max_output_tokens, request.text_len());
    let record = |span: &tracing::Span, Reply { stop, usage, .. }: &Reply| {
        let finish = match stop {
            Stop::Finished => "stop",
            Stop::CutShort => "length",
            Stop::Refused => "content_filter",
        };
        // OpenTelemetry counts cached tokens as part of the input.
        let input = usage.total() - usage.output_tokens;
        spans::record_reply(span, finish, input, usage.output_tokens);
        spans::record_cache(span, usage.cache_read_input_tokens, usage.cache_creation_input_tokens);
    };
    spans::run(span, model.complete(request), record).await
}

/// A model's limits, in tokens. `None` means that it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    /// The most that a request and its reply can take together.
    pub window: Option<u32>,
    /// The most that a reply can take, any thinking included.
    pub reply: Option<u32>,
}

/// A conversation that ends with a user turn.
#[derive(Clone, Debug)]
pub struct Request {
    /// The standing instructions. Providers cache them, so keep them the same between calls.
    pub system: String,
    /// The turns so far, oldest first.
    pub messages: Vec<Message>,
    /// The most tokens that the reply may take, any thinking included. The built-in clients lower it
    /// to what a server says that its model allows.
    pub max_output_tokens: u32,
    /// The JSON Schema of the answer. A server that has structured output is held to it, and any other
    /// is not, so the prompt must still describe the answer.
    pub schema: Option<Value>,
}

impl Request {
    /// A conversation of one user turn.
    pub fn new(system: impl Into<String>, user: impl Into<String>, max_output_tokens: u32) -> Self {
        Self { system: system.into(), messages: vec![Message::User(user.into())], max_output_tokens, schema: None }
    }

    /// Sets the [schema](Self::schema) of the answer. Providers want an object at the top, and in each
    /// object every property `required` and `"additionalProperties": false`.
    pub fn with_schema(self, schema: Value) -> Self {
        Self { schema: Some(schema), ..self }
    }

    /// The size of the system text and of every turn's text, in bytes.
    pub fn text_len(&self) -> usize {
        self.system.len() + self.messages.iter().map(|message| message.text().len()).sum::<usize>()
    }
}

/// One turn of a conversation.
#[derive(Clone, Debug)]
pub enum Message {
    /// What the caller said.
    User(String),
    /// What the model answered.
    Assistant(Reply),
}

impl Message {
    /// The turn's text.
    pub fn text(&self) -> &str {
        match self {
            Self::User(text) | Self::Assistant(Reply { text, .. }) => text,
        }
    }
}

/// A model's answer.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The answer, without any thinking.
    pub text: String,
    /// Why the answer ends.
    pub stop: Stop,
    /// What the call cost.
    pub usage: Usage,
    /// The provider's own form of the turn, sent back unchanged in later turns, because providers
    /// check the thinking blocks and signatures in it.
    pub raw: Option<Box<RawValue>>,
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self { text, stop: Stop::Finished, usage: Usage::default(), raw: None }
    }
}

/// Why a [`Reply`] ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The model said all it had to say.
    Finished,
    /// It ran out of output tokens or of context window.
    CutShort,
    /// The model or the provider's filter declined.
    Refused,
}

/// Tokens billed. The four counts do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Input that was neither read from the prompt cache nor written to it.
    pub input_tokens: u64,
    /// Output, any thinking included.
    pub output_tokens: u64,
    /// Input read from the prompt cache.
    pub cache_read_input_tokens: u64,
    /// Input written to the prompt cache.
    pub cache_creation_input_tokens: u64,
}

impl Usage {
    /// The usage of `request` and its `answer`, at four bytes a token, for a model that reports none.
    pub fn estimate(request: &Request, answer: &str) -> Self {
        let tokens = |bytes| bytes as u64 / 4;
        Self { input_tokens: tokens(request.text_len()), output_tokens: tokens(answer.len()), ..Self::default() }
    }

    /// All tokens, in and out.
    pub fn total(&self) -> u64 {
        [self.output_tokens, self.cache_read_input_tokens, self.cache_creation_input_tokens]
            .into_iter()
            .fold(self.input_tokens, u64::saturating_add)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let add = |sum: &mut u64, count| *sum = sum.saturating_add(count);
        add(&mut self.input_tokens, other.input_tokens);
        add(&mut self.output_tokens, other.output_tokens);
        add(&mut self.cache_read_input_tokens, other.cache_read_input_tokens);
        add(&mut self.cache_creation_input_tokens, other.cache_creation_input_tokens);
    }
}
