//! A client of OpenAI's chat completions, and of the many servers that copy them.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{
    Capacity, Effort, Endpoint, Message, Model, Reply, Request, Stop, Usage,
    chat::{Chat, Form, extend, filtered, reply, text_of, tokens_at},
    endpoint::{is_loopback, parse, server, variable},
    http::{KeySource, Provider, never_blank},
};
use crate::{Error, Result, Sha256};

pub(crate) const PROVIDER: Provider = Provider {
    url: "https://api.openai.com",
    url_variable: "OPENAI_BASE_URL",
    keys: &[KeySource { variable: "OPENAI_API_KEY", header: "authorization", prefix: "Bearer " }],
    headers: &[],
    headers_variable: None,
    // Compatible servers use paths such as `/v1beta/openai` and `/api/paas/v4`.
    is_versioned: |path| path.split('/').any(|segment| matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..])),
    route: "/chat/completions",
};

/// Where vLLM, OpenRouter, Groq, Mistral and llama.cpp give a model's window, in their list of models.
const WINDOW: [&str; 5] =
    ["/max_model_len", "/context_length", "/context_window", "/max_context_length", "/meta/n_ctx"];
const REPLY: [&str; 2] = ["/top_provider/max_completion_tokens", "/max_completion_tokens"];
/// OpenAI's own list gives no window. Its chat models since GPT-4 Turbo have at least this.
const OFFICIAL_WINDOW: u32 = 128_000;

/// The endpoint at a base URL from a workspace's settings. Someone else may have saved those, so the
/// user's key goes only to a server that the user named too.
pub(crate) fn saved_endpoint(base_url: String) -> Endpoint {
    let named = variable(PROVIDER.url_variable).unwrap_or_else(|| PROVIDER.url.into());
    let is_named = |url: &_| parse(&named).is_ok_and(|named| server(&named) == server(url));
    let is_trusted = parse(&base_url).is_ok_and(|url| is_loopback(&url) || is_named(&url));
    let endpoint = Endpoint::default().base_url(base_url);
    if is_trusted { endpoint } else { endpoint.key("") }
}

/// A model behind an OpenAI-compatible chat endpoint.
///
/// ```
/// # use dreamstore::model::{Endpoint, OpenAi};
/// let model = OpenAi::new("qwen3", Endpoint::default().base_url("http://localhost:8080"))?;
/// # Ok::<(), dreamstore::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OpenAi(Chat);

impl OpenAi {
    /// The model called `name`. Reads `OPENAI_BASE_URL` and `OPENAI_API_KEY` for what `endpoint`
    /// leaves unset. Sends nothing yet.
    pub fn new(name: impl Into<String>, endpoint: Endpoint) -> Result<Self> {
        Chat::new(name.into(), &PROVIDER, endpoint).map(Self)
    }

    fn body<'r>(&'r self, request: &'r Request, form: Form) -> Body<'r> {
        let system = Some(request.system.as_str()).filter(|text| !text.trim().is_empty());
        let system = system.map(|content| Turn::Text { role: "system", content });
        let format = |schema| json!({ "type": "json_schema", "json_schema": { "name": "answer", "strict": true, "schema": schema } });
        Body {
            model: &self.0.name,
            max_tokens: (!form.newer_limit_name).then_some(form.reply_tokens),
            max_completion_tokens: form.newer_limit_name.then_some(form.reply_tokens),
            reasoning_effort: self.0.effort,
            response_format: request.schema.as_ref().filter(|_| form.schema).map(format),
            stream: form.stream,
            stream_options: form.stream.then(|| json!({ "include_usage": true })),
            prompt_cache_key: self.0.http.official.then(|| format!("{:.32}", Sha256::of(&request.system))),
            messages: system.into_iter().chain(request.messages.iter().map(Turn::from)).collect(),
        }
    }
}

#[derive(Serialize)]
struct Body<'r> {
    model: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<Effort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
    /// Sends requests with one system text to the machine that has it cached.
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_cache_key: Option<String>,
    messages: Vec<Turn<'r>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Turn<'r> {
    Text { role: &'static str, content: &'r str },
    Echo(&'r RawValue),
}

impl<'r> From<&'r Message> for Turn<'r> {
    fn from(message: &'r Message) -> Self {
        match message {
            Message::User(text) => Self::Text { role: "user", content: never_blank(text) },
            // Another provider's turn is a list, and goes as text.
            Message::Assistant(Reply { raw: Some(raw), .. }) if raw.get().starts_with('{') => Self::Echo(raw),
            Message::Assistant(reply) => Self::Text { role: "assistant", content: never_blank(&reply.text) },
        }
    }
}

#[derive(Deserialize)]
struct ChatResponse {
    choices: [Choice; 1],
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
struct Choice {
    message: Box<RawValue>,
    finish_reason: Option<String>,
}

#[async_trait]
impl Model for OpenAi {
    async fn complete(&self, request: &Request) -> Result<Reply> {
        crate::spans::name_model("openai", Some(&self.0.name));
        let answer = self.0.ask(request, |form| self.body(request, form), assemble).await?;
        let Some(ChatResponse { choices: [choice], usage }) = answer else { return Ok(filtered(request)) };
        let message: Value = serde_json::from_str(choice.message.get()).unwrap_or_default();
        let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        let stop = match (choice.finish_reason.as_deref(), refusal) {
            (Some("content_filter"), _) | (_, Some(_)) => Stop::Refused,
            (Some("length" | "model_length" | "error"), _) => Stop::CutShort,
            _ => Stop::Finished,
        };
        let count = |pointer| usage.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
        check_read_whole(request, count("/prompt_tokens"))?;
        let read = count("/prompt_tokens_details/cached_tokens");
        let written = count("/prompt_tokens_details/cache_write_tokens");
        let usage = Usage {
            input_tokens: count("/prompt_tokens").saturating_sub(read).saturating_sub(written),
            output_tokens: count("/completion_tokens"),
            cache_read_input_tokens: read,
            cache_creation_input_tokens: written,
        };
        let content = text_of(&message["content"]);
        let (text, raw) = match refusal {
            Some(refusal) => (refusal.into(), Some(choice.message)),
            // A server that waits in vain for the end of a model's thinking files the whole answer as thinking.
            None if stop == Stop::Finished && content.trim().is_empty() => {
                let filed = ["reasoning_content", "reasoning"].into_iter().find_map(|field| message[field].as_str());
                (filed.unwrap_or_default().into(), None)
            }
            None => (after_thinking(content), Some(choice.message)),
        };
        Ok(reply(request, text, stop, usage, raw))
    }

    async fn capacity(&self) -> Capacity {
        let look_up = async || {
            if self.0.http.official {
                return Capacity { window: Some(OFFICIAL_WINDOW), reply: None };
            }
            let list = self.0.http.look_up(&["models"]).await.unwrap_or_default();
            let model = match list["data"].as_array().map_or(&[][..], Vec::as_slice) {
                // A server of one model answers to any name.
                [only] => only,
                several => several.iter().find(|model| model["id"] == self.0.name).unwrap_or(&Value::Null),
            };
            Capacity { window: tokens_at(model, &WINDOW), reply: tokens_at(model, &REPLY) }
        };
        *self.0.capacity.get_or_init(look_up).await
    }
}

fn assemble(events: &mut dyn Iterator<Item = Value>) -> Option<Value> {
    let (mut message, mut usage, mut finish_reason) = (json!({}), json!({}), None);
    for event in events {
        let choice = &event["choices"][0];
        extend(&mut message, choice["delta"].clone());
        extend(&mut usage, event["usage"].clone());
        finish_reason =
            choice["finish_reason"].as_str().filter(|it| !it.is_empty()).map(str::to_owned).or(finish_reason);
    }
    // Some servers repeat the role in every piece.
    message["role"] = "assistant".into();
    Some(json!({ "choices": [{ "message": message, "finish_reason": finish_reason? }], "usage": usage }))
}

/// Ollama cuts a long prompt down to its context and answers as if it had read it all. A word takes
/// a token at least, so the count gives that away. Some servers leave earlier turns out of it.
fn check_read_whole(request: &Request, tokens: u64) -> Result<()> {
    const SMALLEST_CONTEXT: u64 = 2000;
    let [only] = &request.messages[..] else { return Ok(()) };
    let words = [&request.system, only.text()].iter().flat_map(|text| text.split_whitespace()).count() as u64;
    if (SMALLEST_CONTEXT..words * 3 / 4).contains(&tokens) {
        return Err(Error::Model(format!(
            "the server read only {tokens} tokens of a prompt of {words} words; give it a longer context \
             (OLLAMA_CONTEXT_LENGTH for Ollama), or the dream a smaller window"
        )));
    }
    Ok(())
}

/// Some local servers leave a reasoning model's thoughts at the start of its text.
fn after_thinking(text: String) -> String {
    match text.trim_start().strip_prefix("<think>") {
        Some(thoughts) => thoughts.split_once("</think>").map_or("", |(_, answer)| answer.trim_start()).into(),
        None => text,
    }
}
