//! A client of OpenAI's chat completions, and of the many servers that copy them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{
    Endpoint, Message, Model, Reply, Request, Stop, Usage,
    http::{Http, KeySource, Provider, filtered, never_blank, reply, text_of},
};
use crate::{Error, Result};

const PROVIDER: Provider = Provider {
    url: "https://api.openai.com",
    url_variable: "OPENAI_BASE_URL",
    keys: &[KeySource { variable: "OPENAI_API_KEY", header: "authorization", prefix: "Bearer " }],
    headers: &[],
    headers_variable: None,
    // Compatible servers use paths such as `/v1beta/openai` and `/api/paas/v4`.
    is_versioned: |path| path.split('/').any(|segment| matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..])),
    route: "/chat/completions",
};

/// A model behind an OpenAI-compatible chat endpoint.
///
/// ```
/// # use dreamstore::model::{Endpoint, OpenAi};
/// let model = OpenAi::new("qwen3", Endpoint::default().base_url("http://localhost:8080"))?;
/// # Ok::<(), dreamstore::Error>(())
/// ```
#[derive(Debug)]
pub struct OpenAi {
    name: String,
    http: Http,
    /// Reasoning models refuse `max_tokens`, and some compatible servers ignore its successor.
    wants_completion_tokens: AtomicBool,
}

impl OpenAi {
    /// The model called `name`. Reads `OPENAI_BASE_URL` and `OPENAI_API_KEY` for what `endpoint`
    /// leaves unset. Sends nothing yet.
    pub fn new(name: impl Into<String>, endpoint: Endpoint) -> Result<Self> {
        let http = Http::new(&PROVIDER, endpoint)?;
        Ok(Self { name: name.into(), wants_completion_tokens: http.official.into(), http })
    }

    async fn ask(&self, request: &Request, completion_tokens: bool) -> Result<Option<Answer>> {
        let system = Some(request.system.as_str()).filter(|text| !text.trim().is_empty());
        let system = system.map(|content| Turn::Text { role: "system", content });
        let body = Body {
            model: &self.name,
            max_tokens: (!completion_tokens).then_some(request.max_output_tokens),
            max_completion_tokens: completion_tokens.then_some(request.max_output_tokens),
            messages: system.into_iter().chain(request.messages.iter().map(Turn::from)).collect(),
        };
        self.http.post(&body).await
    }
}

#[derive(Serialize)]
struct Body<'r> {
    model: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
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
struct Answer {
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
        let completion_tokens = self.wants_completion_tokens.load(Relaxed);
        let answer = match self.ask(request, completion_tokens).await {
            Err(Error::Model(said)) if !completion_tokens && said.contains("max_completion_tokens") => {
                self.wants_completion_tokens.store(true, Relaxed);
                self.ask(request, true).await?
            }
            answer => answer?,
        };
        let Some(Answer { choices: [choice], usage }) = answer else { return Ok(filtered(request)) };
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
        let text = refusal.map_or_else(|| after_thinking(text_of(&message["content"])), str::to_owned);
        Ok(reply(request, text, stop, usage, choice.message))
    }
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
