//! A client of Anthropic's Messages API.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json, value::RawValue};

use super::{
    Capacity, Endpoint, Message, Model, Reply, Request, Stop, Usage,
    chat::{Chat, Form, extend, filtered, reply, text_of, tokens_at},
    http::{KeySource, Provider, never_blank},
};
use crate::Result;

const PROVIDER: Provider = Provider {
    url: "https://api.anthropic.com",
    url_variable: "ANTHROPIC_BASE_URL",
    keys: &[
        KeySource { variable: "ANTHROPIC_API_KEY", header: "x-api-key", prefix: "" },
        KeySource { variable: "ANTHROPIC_AUTH_TOKEN", header: "authorization", prefix: "Bearer " },
    ],
    headers: &[("anthropic-version", "2023-06-01")],
    headers_variable: Some("ANTHROPIC_CUSTOM_HEADERS"),
    is_versioned: |path| path.ends_with("/v1"),
    route: "/messages",
};

/// A model behind Anthropic's Messages API. The system text is marked for prompt caching, and so is
/// a conversation once it goes past its first turn.
///
/// ```no_run
/// # use dreamstore::model::{Anthropic, Endpoint};
/// let model = Anthropic::new("claude-sonnet-5", Endpoint::default())?; // Reads ANTHROPIC_API_KEY.
/// # Ok::<(), dreamstore::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Anthropic(Chat);

impl Anthropic {
    /// The model called `name`. Reads `ANTHROPIC_BASE_URL`, and `ANTHROPIC_API_KEY` or
    /// `ANTHROPIC_AUTH_TOKEN`, for what `endpoint` leaves unset. Sends nothing yet.
    pub fn new(name: impl Into<String>, endpoint: Endpoint) -> Result<Self> {
        Chat::new(name.into(), &PROVIDER, endpoint).map(Self)
    }

    fn body<'r>(&'r self, request: &'r Request, form: Form) -> Body<'r> {
        let mut messages: Vec<_> = request.messages.iter().map(Turn::from).collect();
        // Writing to the cache costs extra, and most first turns are also the last.
        if let [_, .., Turn::Text { role, content }] = messages[..] {
            messages.pop();
            messages.push(Turn::Cached { role, content: cached(content) });
        }
        let schema = request.schema.as_ref().filter(|_| form.schema);
        let format = schema.map(|schema| ("format".into(), json!({ "type": "json_schema", "schema": schema })));
        Body {
            model: &self.0.name,
            max_tokens: form.reply_tokens,
            stream: form.stream,
            output_config: format.into_iter().chain(self.0.effort.map(|it| ("effort".into(), json!(it)))).collect(),
            system: Some(request.system.as_str()).filter(|text| !text.trim().is_empty()).map(cached),
            messages,
        }
    }
}

fn cached(text: &str) -> Value {
    json!([{ "type": "text", "text": text, "cache_control": { "type": "ephemeral" } }])
}

#[derive(Serialize)]
struct Body<'r> {
    model: &'r str,
    max_tokens: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
    #[serde(skip_serializing_if = "Map::is_empty")]
    output_config: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<Value>,
    messages: Vec<Turn<'r>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Turn<'r> {
    Text { role: &'static str, content: &'r str },
    Cached { role: &'static str, content: Value },
    Echo { role: &'static str, content: &'r RawValue },
}

impl<'r> From<&'r Message> for Turn<'r> {
    fn from(message: &'r Message) -> Self {
        match message {
            Message::User(text) => Self::Text { role: "user", content: never_blank(text) },
            // Another provider's turn is an object, and goes as text.
            Message::Assistant(Reply { raw: Some(content), .. }) if content.get().starts_with('[') => {
                Self::Echo { role: "assistant", content }
            }
            Message::Assistant(reply) => Self::Text { role: "assistant", content: never_blank(&reply.text) },
        }
    }
}

#[derive(Deserialize)]
struct MessagesResponse {
    content: Box<RawValue>,
    stop_reason: Option<String>,
    #[serde(default)]
    usage: Value,
}

#[async_trait]
impl Model for Anthropic {
    async fn complete(&self, request: &Request) -> Result<Reply> {
        crate::spans::name_model("anthropic", Some(&self.0.name));
        let answer = self.0.ask(request, |form| self.body(request, form), assemble).await?;
        let Some(MessagesResponse { content, stop_reason, usage }) = answer else {
            return Ok(filtered(request));
        };
        let stop = match stop_reason.as_deref() {
            None | Some("end_turn" | "stop_sequence") => Stop::Finished,
            Some("refusal") => Stop::Refused,
            Some(_) => Stop::CutShort,
        };
        let count = |name| usage[name].as_u64().unwrap_or(0);
        let usage = Usage {
            input_tokens: count("input_tokens"),
            output_tokens: count("output_tokens"),
            cache_read_input_tokens: count("cache_read_input_tokens"),
            cache_creation_input_tokens: count("cache_creation_input_tokens"),
        };
        let text = text_of(&serde_json::from_str(content.get()).unwrap_or_default());
        Ok(reply(request, text, stop, usage, Some(content)))
    }

    async fn capacity(&self) -> Capacity {
        let look_up = async || {
            let model = self.0.http.look_up(&["models", &self.0.name]).await.unwrap_or_default();
            Capacity { window: tokens_at(&model, &["/max_input_tokens"]), reply: tokens_at(&model, &["/max_tokens"]) }
        };
        *self.0.capacity.get_or_init(look_up).await
    }
}

fn assemble(events: &mut dyn Iterator<Item = Value>) -> Option<Value> {
    let (mut blocks, mut usage, mut stop_reason) = (Vec::new(), json!({}), Value::Null);
    for event in events {
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => extend(&mut usage, event["message"]["usage"].clone()),
            "content_block_start" => blocks.push(event["content_block"].clone()),
            "content_block_delta" => {
                let mut piece = event["delta"].as_object()?.clone();
                piece.remove("type");
                extend(blocks.get_mut(usize::try_from(event["index"].as_u64()?).ok()?)?, piece.into());
            }
            "message_delta" => {
                extend(&mut usage, event["usage"].clone());
                stop_reason = event["delta"]["stop_reason"].clone();
            }
            _ => {}
        }
    }
    stop_reason.is_string().then(|| json!({ "content": blocks, "stop_reason": stop_reason, "usage": usage }))
}
