//! What a failed attempt means, and whether to try again.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::error::describe_request;

/// How providers and local servers say that a request has too many tokens.
const OVERLONG: [&str; 11] = [
    "context_length_exceeded",
    "context length",
    "context limit",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "too large to process",
    "exceeds the maximum number of tokens",
    "model output limit was reached",
    "request too large",
];
/// How they say that a policy filter stopped it.
const FILTERED: [&str; 3] = ["invalid_prompt", "content_filter", "content filtering policy"];
/// How local servers, with a status of 500, say that they cannot follow a schema.
const UNSTRUCTURED: [&str; 3] = ["response_format", "schema", "grammar"];
/// How they say that no wait will help with a 429.
const UNPAID: [&str; 2] = ["insufficient_quota", "spend_limit"];

pub(crate) struct Failure {
    /// May quote the server, and so the key.
    pub message: String,
    pub kind: Kind,
}

pub(crate) enum Kind {
    /// It may pass, perhaps after a wait that the server named.
    Passing(Option<Duration>),
    /// Like `Passing`, because of too many requests.
    RateLimited(Option<Duration>),
    Overlong,
    Filtered,
    Unauthorized,
    /// The server does not take the request in this form.
    Rejected,
    Permanent,
}

impl Failure {
    pub fn permanent(message: impl Into<String>) -> Self {
        Self { message: message.into(), kind: Kind::Permanent }
    }

    /// A stream that ended before its last event.
    pub fn broken_off() -> Self {
        Self { message: "its reply broke off".into(), kind: Kind::Passing(None) }
    }

    /// The failure that a response reports, if any. Gateways put some in the body of a 200.
    pub fn of(status: u16, headers: &HeaderMap, body: &[u8]) -> Option<Self> {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let error = [&json["error"], &json["choices"][0]["error"], &json[0]["error"]];
        let error = error.into_iter().find(|error| !error.is_null());
        let status = match (status, error) {
            (200..300, None) => return None,
            (200..300, Some(error)) => implied_status(error),
            (300..400, _) => {
                return Some(Self::permanent("it redirects, which could leak the key; use the final URL as the base"));
            }
            _ => status.into(),
        };
        let error = error.unwrap_or(&json);
        let whole = if error.is_null() { String::from_utf8_lossy(body).into() } else { error.to_string() };
        let clues = whole.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| clues.contains(phrase));
        let passing = matches!(status, 408 | 409 | 429 | 500..) && !says(&UNPAID);
        let later = if status == 429 { Kind::RateLimited } else { Kind::Passing };
        let kind = match (status, header(headers, "x-should-retry")) {
            (413, _) => Kind::Overlong,
            (400 | 422 | 429 | 500, _) if says(&OVERLONG) => Kind::Overlong,
            (400, _) if says(&FILTERED) => Kind::Filtered,
            (_, Some("true")) => later(named_wait(headers)),
            (401, _) => Kind::Unauthorized,
            (400 | 422, _) => Kind::Rejected,
            (500 | 501, _) if says(&UNSTRUCTURED) => Kind::Rejected,
            (_, Some("false")) => Kind::Permanent,
            _ if passing => later(named_wait(headers)),
            _ => Kind::Permanent,
        };
        let said = error["message"].as_str().or(error.as_str()).unwrap_or(&whole);
        Some(Self { message: format!("status {status}: {said}"), kind })
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self { message: describe_request(error), kind: Kind::Passing(None) }
    }
}

fn implied_status(error: &Value) -> u64 {
    match (error["code"].as_u64(), error["type"].as_str()) {
        (Some(code @ 400..600), _) => code,
        (_, Some("rate_limit_error")) => 429,
        (_, Some("overloaded_error" | "api_error" | "server_error")) => 500,
        _ => 400,
    }
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

fn named_wait(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|millis| millis / 1000.0).or(number("retry-after")).or_else(until_date);
    seconds
        .filter(|seconds| *seconds >= 0.0)
        .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
