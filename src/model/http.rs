//! What the built-in clients share: one JSON call, retried, with the key kept out of sight.

use std::{fmt, time::Duration};

use bytes::Bytes;
use reqwest::{
    Client, Url,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use super::{
    Endpoint, Reply, Request, Stop, Usage,
    endpoint::{is_loopback, parse, server, variable},
    failure::{Failure, Kind},
};
use crate::{Error, Result};

const MOST_REPLY_BYTES: usize = 16 << 20;
const MOST_ERROR_CHARACTERS: usize = 500;
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A provider's conventions.
pub(super) struct Provider {
    pub url: &'static str,
    pub url_variable: &'static str,
    /// Where a key may come from and how each is sent. The first also sends a key given in code.
    pub keys: &'static [KeySource],
    pub headers: &'static [(&'static str, &'static str)],
    /// A variable with more headers, one `name: value` to a line.
    pub headers_variable: Option<&'static str>,
    /// Whether a base URL's path already names a version of the API.
    pub is_versioned: fn(&str) -> bool,
    pub route: &'static str,
}

pub(super) struct KeySource {
    pub variable: &'static str,
    pub header: &'static str,
    pub prefix: &'static str,
}

#[derive(Clone)]
pub(super) struct Http {
    client: Client,
    url: Url,
    key: String,
    key_variable: &'static str,
    retries: u32,
    /// Whether the server is the provider's own, not a compatible one.
    #[cfg_attr(not(feature = "openai"), allow(dead_code))]
    pub official: bool,
}

impl Http {
    pub fn new(provider: &Provider, endpoint: Endpoint) -> Result<Self> {
        let base = endpoint.base_url.or_else(|| variable(provider.url_variable));
        let mut url = parse(base.as_deref().unwrap_or(provider.url))?;
        let official = server(&url) == provider.url;
        let path = url.path().trim_end_matches('/');
        if !path.ends_with(provider.route) {
            let version = if (provider.is_versioned)(path) { "" } else { "/v1" };
            url.set_path(&format!("{path}{version}{}", provider.route));
        }

        let usual = &provider.keys[0];
        let from_environment = || provider.keys.iter().find_map(|source| Some((source, variable(source.variable)?)));
        let (source, key) =
            endpoint.key.map(|key| (usual, key)).or_else(from_environment).unwrap_or((usual, "".into()));
        let key = key.trim().to_owned();
        let mut headers = HeaderMap::new();
        let lines = provider.headers_variable.and_then(variable).unwrap_or_default();
        let usual = provider.headers.iter().copied().chain(lines.lines().filter_map(|line| line.split_once(':')));
        for (name, value) in usual.chain(endpoint.headers.iter().map(|(name, value)| (&**name, &**value))) {
            let header = HeaderName::try_from(name.trim()).ok().zip(sensitive(value.trim()));
            let (name, value) = header.ok_or_else(|| Error::Invalid(format!("`{name:.40}` is not a valid header")))?;
            headers.insert(name, value);
        }
        if !key.is_empty() {
            let value = sensitive(&format!("{}{key}", source.prefix)).ok_or_else(|| {
                Error::Invalid(format!("the API key has a control character; check {}", source.variable))
            })?;
            headers.insert(source.header, value);
        } else if official {
            return Err(Error::Invalid(format!("no API key: set {}, or give a base URL", source.variable)));
        }

        let builder = if is_loopback(&url) { Client::builder().no_proxy() } else { Client::builder() };
        let client = builder
            .user_agent(concat!("dreamstore/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(endpoint.timeout)
            .build()
            .map_err(|error| Error::Model(Failure::from(error).message))?;
        Ok(Self { client, url, key, key_variable: source.variable, retries: endpoint.retries, official })
    }

    /// `None` if a policy filter refused it.
    pub async fn post<T: DeserializeOwned>(&self, body: &impl Serialize) -> Result<Option<T>> {
        let body = Bytes::from(serde_json::to_vec(body).map_err(|e| Error::Model(e.to_string()))?);
        let mut failed = 0;
        loop {
            let failure = match self.attempt(body.clone()).await {
                Ok(reply) => return Ok(Some(reply)),
                Err(failure) => failure,
            };
            let said = self.describe(&failure);
            let wait = match failure.kind {
                Kind::Passing(Some(wait)) if wait > LONGEST_WAIT => {
                    return Err(Error::Model(format!("{said}; try again in {} seconds", wait.as_secs())));
                }
                Kind::Passing(wait) if failed < self.retries => wait.unwrap_or_else(|| backoff(failed)),
                Kind::Passing(_) => return Err(Error::Model(format!("{said} (attempt {})", failed + 1))),
                Kind::Overlong => return Err(Error::ContextWindow(said)),
                Kind::Filtered => return Ok(None),
                Kind::Unauthorized => return Err(Error::Model(format!("{said}; check {}", self.key_variable))),
                Kind::Permanent => return Err(Error::Model(said)),
            };
            tracing::warn!(?wait, "retrying a model call: {said}");
            tokio::time::sleep(wait).await;
            failed += 1;
        }
    }

    async fn attempt<T: DeserializeOwned>(&self, body: Bytes) -> Result<T, Failure> {
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        let mut response = request.body(body).send().await?;
        let mut reply = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if reply.len() + chunk.len() > MOST_REPLY_BYTES {
                return Err(Failure::permanent("its reply is larger than 16 MiB"));
            }
            reply.extend_from_slice(&chunk);
        }
        crate::json::check(&reply).map_err(|_| Failure::permanent("its reply holds more than 250,000 JSON values"))?;
        Failure::of(response.status().as_u16(), response.headers(), &reply).map_or(Ok(()), Err)?;
        serde_json::from_slice(&reply).map_err(|error| {
            Failure::permanent(format!("its reply is not in the provider's format; check the base URL ({error})"))
        })
    }

    /// One short line, without the key even if the server echoed it.
    fn describe(&self, Failure { message, .. }: &Failure) -> String {
        let message = if self.key.is_empty() { message } else { &message.replace(&self.key, "[key]") };
        let line = message.trim().chars().map(|character| if character.is_control() { ' ' } else { character });
        format!("{}: {}", server(&self.url), line.take(MOST_ERROR_CHARACTERS).collect::<String>())
    }
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        server(&self.url).fmt(f)
    }
}

fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Half a second, doubling to eight, less up to a quarter so that parallel calls drift apart.
fn backoff(failed: u32) -> Duration {
    let [jitter] = crate::store::random();
    Duration::from_millis(500 << failed.min(4)).mul_f64(1.0 - f64::from(jitter) / 1024.0)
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
pub(super) fn reply(request: &Request, text: String, stop: Stop, usage: Usage, raw: Box<RawValue>) -> Reply {
    let usage = if usage.total() == 0 { Usage::estimate(request, &text) } else { usage };
    Reply { raw: (!text.trim().is_empty()).then_some(raw), text, stop, usage }
}

/// The reply to a request that a policy filter refused.
pub(super) fn filtered(request: &Request) -> Reply {
    Reply { text: String::new(), stop: Stop::Refused, usage: Usage::estimate(request, ""), raw: None }
}

/// A turn's text, or a stand-in for a blank one, which providers refuse.
pub(super) fn never_blank(text: &str) -> &str {
    if text.trim().is_empty() { "(empty)" } else { text }
}
