//! Where a built-in client connects, and as whom.

use std::{fmt, net::IpAddr, time::Duration};

use reqwest::Url;

use super::Effort;
use crate::{Error, Result};

/// How to reach and ask a provider. Whatever is not set comes from the provider's usual environment
/// variables, then from its defaults.
#[derive(Clone)]
pub struct Endpoint {
    pub(super) base_url: Option<String>,
    pub(super) key: Option<String>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) timeout: Duration,
    pub(super) retries: u32,
    pub(super) effort: Option<Effort>,
}

impl Default for Endpoint {
    fn default() -> Self {
        Self {
            base_url: None,
            key: None,
            headers: Vec::new(),
            timeout: Duration::from_secs(60 * 60),
            retries: 4,
            effort: None,
        }
    }
}

impl Endpoint {
    /// Uses another server, such as `http://localhost:8080`, with or without `/v1`. It needs no key.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// Sets the API key. Empty text sends none, whatever the environment holds.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Adds a header to every request, such as `anthropic-workspace-id` for a key that spans workspaces.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Limits each attempt; the default is an hour.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets how often a passing failure is tried again; the default is 4.
    pub fn retries(mut self, retries: u32) -> Self {
        self.retries = retries;
        self
    }

    /// Sets how much the model thinks; the default is the model's own.
    pub fn effort(mut self, effort: Effort) -> Self {
        self.effort = Some(effort);
        self
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = self.base_url.as_deref().and_then(|url| parse(url).ok()).map(|url| server(&url));
        let mut fields = f.debug_struct("Endpoint");
        fields.field("server", &server).field("timeout", &self.timeout).field("retries", &self.retries);
        fields.field("effort", &self.effort).finish_non_exhaustive()
    }
}

/// An environment variable, unless it is blank.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub(super) fn parse(base_url: &str) -> Result<Url> {
    let url = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    // Not quoted, because it can hold a password.
    url.ok_or_else(|| Error::Invalid("the model's base URL is not valid; write it as http://localhost:8080/v1".into()))
}

/// The part of a URL that is safe to show.
pub(super) fn server(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
