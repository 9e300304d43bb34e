//! What the built-in clients share: one JSON call, retried, with the key kept out of sight.

use std::{fmt, time::Duration};

use bytes::Bytes;
use reqwest::{
    Client, RequestBuilder, Url,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Endpoint,
    endpoint::{is_loopback, parse, server, variable},
    failure::{Failure, Kind},
};
use crate::{Error, Result};

const MOST_REPLY_BYTES: usize = 16 << 20;
/// A stream takes some hundred bytes for each token.
const MOST_STREAM_BYTES: usize = 128 << 20;
const MOST_ERROR_CHARACTERS: usize = 500;
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const LOOK_UP_TIMEOUT: Duration = Duration::from_secs(10);

/// Puts the events of a streamed reply together, as the body that the reply would have had unstreamed.
pub(crate) type Assemble = fn(&mut dyn Iterator<Item = Value>) -> Option<Value>;

/// A provider's conventions.
pub(crate) struct Provider {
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

pub(crate) struct KeySource {
    pub variable: &'static str,
    pub header: &'static str,
    pub prefix: &'static str,
}

#[derive(Clone)]
pub(crate) struct Http {
    client: Client,
    url: Url,
    route: &'static str,
    key: String,
    key_variable: &'static str,
    retries: u32,
    timeout: Duration,
    /// Whether the server is the provider's own, not a compatible one.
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
            .build()
            .map_err(|error| Error::Model(Failure::from(error).message))?;
        let Endpoint { retries, timeout, .. } = endpoint;
        Ok(Self { client, url, route: provider.route, key, key_variable: source.variable, retries, timeout, official })
    }

    /// The same client, with attempts that take no longer than `timeout`.
    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout: self.timeout.min(timeout), ..self }
    }

    /// The same client, without retries.
    pub fn once(self) -> Self {
        Self { retries: 0, ..self }
    }

    /// What the server says at another route of its API, if it has one and answers soon.
    pub async fn look_up(&self, route: &[&str]) -> Option<Value> {
        let mut url = self.url.clone();
        url.set_path(self.url.path().trim_end_matches('/').strip_suffix(self.route)?);
        url.path_segments_mut().ok()?.pop_if_empty().extend(route);
        self.clone().within(LOOK_UP_TIMEOUT).once().send(|| self.client.get(url.clone()), None).await.ok()
    }

    /// Posts `body`. With `assemble`, the reply may be a stream.
    pub async fn post<T: DeserializeOwned>(
        &self,
        body: &impl Serialize,
        assemble: Option<Assemble>,
    ) -> Result<T, Failure> {
        let body = Bytes::from(serde_json::to_vec(body).map_err(|error| Failure::permanent(error.to_string()))?);
        let request = || self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body.clone());
        self.send(request, assemble).await
    }

    async fn send<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
        assemble: Option<Assemble>,
    ) -> Result<T, Failure> {
        let mut failed = 0;
        loop {
            let failure = match attempt(request().timeout(self.timeout), assemble).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let (Kind::Passing(named) | Kind::RateLimited(named)) = failure.kind else { return Err(failure) };
            let wait = named.unwrap_or_else(|| backoff(failed));
            if wait > LONGEST_WAIT || failed >= self.retries {
                let why = match wait > LONGEST_WAIT {
                    true => format!("; try again in {} seconds", wait.as_secs()),
                    false => format!(" (attempt {})", failed + 1),
                };
                return Err(Failure { message: self.quote(&failure, why.len()) + &why, ..failure });
            }
            // The server's own words are left out, since they may quote the request.
            tracing::warn!(?wait, server.address = server(&self.url), "retrying a model call");
            tokio::time::sleep(wait).await;
            failed += 1;
        }
    }

    pub fn error(&self, failure: Failure) -> Error {
        let said = format!("{}: {}", server(&self.url), self.quote(&failure, 0));
        match failure.kind {
            Kind::Overlong => Error::ContextWindow(said),
            Kind::RateLimited(retry_after) => Error::RateLimited { message: said, retry_after },
            Kind::Unauthorized => Error::ModelDenied(format!("{said}; check {}", self.key_variable)),
            _ => Error::Model(said),
        }
    }

    /// One short line, with `room` to spare, and without the key even if the server echoed it.
    pub fn quote(&self, Failure { message, .. }: &Failure, room: usize) -> String {
        let message = if self.key.is_empty() { message } else { &message.replace(&self.key, "[key]") };
        let line = message.trim().chars().map(|character| if character.is_control() { ' ' } else { character });
        line.take(MOST_ERROR_CHARACTERS - room).collect()
    }
}

async fn attempt<T: DeserializeOwned>(request: RequestBuilder, assemble: Option<Assemble>) -> Result<T, Failure> {
    let mut response = request.send().await?;
    // A server may answer in one piece although it was asked to stream.
    let kind = response.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    let assemble = assemble.filter(|_| response.status().is_success() && kind.starts_with(b"text/event-stream"));
    let most_bytes = if assemble.is_some() { MOST_STREAM_BYTES } else { MOST_REPLY_BYTES };
    let mut reply = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if reply.len() + chunk.len() > most_bytes {
            return Err(Failure::permanent(format!("its reply is larger than {} MiB", most_bytes >> 20)));
        }
        reply.extend_from_slice(&chunk);
    }
    let check = |json: &[u8]| {
        crate::json::check(json).map_err(|_| Failure::permanent("its reply holds more than 250,000 JSON values"))?;
        Failure::of(response.status().as_u16(), response.headers(), json).map_or(Ok(()), Err)
    };
    if let Some(assemble) = assemble {
        let data = || reply.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"data:"));
        data().try_for_each(check)?;
        let whole = assemble(&mut data().filter_map(|json| serde_json::from_slice(json).ok()));
        reply = whole.ok_or_else(Failure::broken_off)?.to_string().into();
    }
    check(&reply)?;
    serde_json::from_slice(&reply).map_err(|error| {
        Failure::permanent(format!("its reply is not in the provider's format; check the base URL ({error})"))
    })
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

/// A turn's text, or a stand-in for a blank one, which providers refuse.
pub(crate) fn never_blank(text: &str) -> &str {
    if text.trim().is_empty() { "(empty)" } else { text }
}
