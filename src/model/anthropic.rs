//! A client of Anthropic's Messages API.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{
    Endpoint, Message, Model, Reply, Request, Stop, Usage,
    http::{Http, KeySource, Provider, filtered, never_blank, reply, text_of},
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

/// A model behind Anthropic's Messages API. The system text is marked for prompt caching.
///
/// ```no_run
/// # use dreamstore::model::{Anthropic, Endpoint};
/// let model = Anthropic::new("claude-sonnet-5", Endpoint::default())?; // Reads ANTHROPIC_API_KEY.
/// # Ok::<(), dreamstore::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Anthropic {
    name: String,
    http: Http,
}

impl Anthropic {
    /// The model called `name`. Reads `ANTHROPIC_BASE_URL`, and `ANTHROPIC_API_KEY` or
    /// `ANTHROPIC_AUTH_TOKEN`, for what `endpoint` leaves unset. Sends nothing yet.
    pub fn new(name: impl Into<String>, endpoint: Endpoint) -> Result<Self> {
        Ok(Self { name: name.into(), http: Http::new(&PROVIDER, endpoint)? })
    }
}

#[derive(Serialize)]
struct Body<'r> {
    model: &'r str,
    max_tokens: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<Value>,
    messages: Vec<Turn<'r>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Turn<'r> {
    Text { role: &'static str, content: &'r str },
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
struct Answer {
    content: Box<RawValue>,
    stop_reason: Option<String>,
    #[serde(default)]
    usage: Value,
}

#[async_trait]
impl Model for Anthropic {
    async fn complete(&self, request: &Request) -> Result<Reply> {
        let cached = |text| json!([{ "type": "text", "text": text, "cache_control": { "type": "ephemeral" } }]);
        let body = Body {
            model: &self.name,
            max_tokens: request.max_output_tokens,
            system: Some(&request.system).filter(|text| !text.trim().is_empty()).map(cached),
            messages: request.messages.iter().map(Turn::from).collect(),
        };
        let Some(Answer { content, stop_reason, usage }) = self.http.post(&body).await? else {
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
        Ok(reply(request, text, stop, usage, content))
    }
}
