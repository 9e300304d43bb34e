//! What the built-in chat clients share: asking in the best way that a server takes.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use tokio::sync::OnceCell;

use super::{
    Capacity, Effort, Endpoint, Reply, Request, Stop, Usage,
    failure::{Failure, Kind},
    http::{Assemble, Http, Provider},
};
use crate::Result;

/// A reply that may be longer is streamed, because gateways close a connection that stays silent.
const MOST_UNSTREAMED_TOKENS: u32 = 8192;
/// A smaller number in an error message is not a model's limit on replies.
const LEAST_REPLY_LIMIT: u32 = 1024;

#[derive(Clone, Debug)]
pub(super) struct Chat {
    pub name: String,
    pub effort: Option<Effort>,
    pub http: Http,
    pub capacity: Arc<OnceCell<Capacity>>,
    /// What the server has not refused so far.
    accepted: Arc<Mutex<Form>>,
}

/// The optional parts of a request, which servers differ on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Form {
    pub schema: bool,
    pub stream: bool,
    pub reply_tokens: u32,
    /// Whether OpenAI's limit is called `max_completion_tokens`. Reasoning models refuse the older
    /// `max_tokens`, and some compatible servers ignore the newer name.
    pub newer_limit_name: bool,
}

impl Chat {
    pub fn new(name: String, provider: &Provider, endpoint: Endpoint) -> Result<Self> {
        let (effort, http) = (endpoint.effort, Http::new(provider, endpoint)?);
        let accepted = Form { schema: true, stream: true, reply_tokens: u32::MAX, newer_limit_name: http.official };
        Ok(Self { name, effort, http, capacity: Arc::default(), accepted: Arc::new(accepted.into()) })
    }

    /// Sends `body`, in a plainer form each time that the server rejects it. `None` if a policy filter refused it.
    pub async fn ask<B: Serialize + Send + Sync, T: DeserializeOwned>(
        &self,
        request: &Request,
        body: impl Fn(Form) -> B,
        assemble: Assemble,
    ) -> Result<Option<T>> {
        let first = self.accepted.lock().of(request);
        let mut form = first;
        loop {
            match self.http.post(&body(form), Some(assemble)).await {
                Ok(answer) => {
                    // Only a success shows that the form was at fault, and not the request.
                    self.accepted.lock().learn(first, form);
                    return Ok(Some(answer));
                }
                Err(Failure { kind: Kind::Filtered, .. }) => return Ok(None),
                Err(failure) if self.effort.is_some() && blames_effort(&failure) => {
                    const ADVICE: &str = "; choose another effort, or leave it unset";
                    return Err(self.http.error(Failure::permanent(self.http.quote(&failure, ADVICE.len()) + ADVICE)));
                }
                Err(failure) => match form.plainer(&failure) {
                    Some(plainer) => form = plainer,
                    None => return Err(self.http.error(failure)),
                },
            }
        }
    }
}

fn blames_effort(failure: &Failure) -> bool {
    matches!(failure.kind, Kind::Rejected) && failure.message.to_lowercase().contains("effort")
}

impl Form {
    /// As much of this form as `request` has a use for.
    fn of(self, request: &Request) -> Self {
        Self {
            schema: self.schema && request.schema.is_some(),
            stream: self.stream && request.max_output_tokens > MOST_UNSTREAMED_TOKENS,
            reply_tokens: self.reply_tokens.min(request.max_output_tokens),
            ..self
        }
    }

    fn learn(&mut self, tried: Self, worked: Self) {
        self.schema &= worked.schema == tried.schema;
        self.stream &= worked.stream == tried.stream;
        self.newer_limit_name |= worked.newer_limit_name;
        if worked.reply_tokens < tried.reply_tokens {
            self.reply_tokens = self.reply_tokens.min(worked.reply_tokens);
        }
    }

    /// The form to try after `failure`: without what it names or, if it names nothing, without the next option.
    fn plainer(self, failure: &Failure) -> Option<Self> {
        let Kind::Rejected = failure.kind else { return None };
        let said = failure.message.to_lowercase();
        let names_limit = ["max_tokens", "max_completion_tokens", "max_new_tokens"].iter().any(|it| said.contains(it));
        let numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        let allowed = numbers.filter(|number| (LEAST_REPLY_LIMIT..self.reply_tokens).contains(number)).max();
        match allowed {
            Some(reply_tokens) if names_limit => Some(Self { reply_tokens, ..self }),
            _ if !self.newer_limit_name && said.contains("max_completion_tokens") => {
                Some(Self { newer_limit_name: true, ..self })
            }
            _ if self.stream && (said.contains("stream") || !self.schema) => Some(Self { stream: false, ..self }),
            _ => self.schema.then_some(Self { schema: false, ..self }),
        }
    }
}

/// The first count of tokens that `model`, a server's entry for a model, has at one of these pointers.
pub(super) fn tokens_at(model: &Value, pointers: &[&str]) -> Option<u32> {
    pointers.iter().find_map(|pointer| u32::try_from(model.pointer(pointer)?.as_u64()?).ok().filter(|&count| count > 0))
}

/// Adds a piece of a streamed object to what has come: text and lists grow, and the rest is replaced.
pub(super) fn extend(whole: &mut Value, piece: Value) {
    let (Value::Object(whole), Value::Object(piece)) = (whole, piece) else { return };
    for (key, more) in piece.into_iter().filter(|(_, more)| !more.is_null()) {
        match (whole.entry(key).or_insert(Value::Null), more) {
            (Value::String(text), Value::String(more)) => text.push_str(&more),
            (Value::Array(items), Value::Array(more)) => items.extend(more),
            (slot, more) => *slot = more,
        }
    }
}

/// The text of a message's content, which is a string or a list of blocks.
pub(super) fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => {
            blocks.iter().filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()).collect()
        }
        other => other.as_str().unwrap_or_default().into(),
    }
}

/// Puts a reply together. Usage is estimated when a server reports none, so that budgets still hold.
pub(super) fn reply(request: &Request, text: String, stop: Stop, usage: Usage, raw: Option<Box<RawValue>>) -> Reply {
    let usage = if usage.total() == 0 { Usage::estimate(request, &text) } else { usage };
    Reply { raw: raw.filter(|_| !text.trim().is_empty()), text, stop, usage }
}

/// The reply to a request that a policy filter refused.
pub(super) fn filtered(request: &Request) -> Reply {
    reply(request, String::new(), Stop::Refused, Usage::default(), None)
}
