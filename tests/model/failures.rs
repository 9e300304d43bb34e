//! Which failures are retried, and what the rest say.

use std::time::{Duration, Instant};

use dreamstore::{
    Error, Result,
    model::{Reply, Request, Stop},
};
use serde_json::json;

use crate::{
    KEY, at, both,
    mock::{Mock, Step, respond},
    protocols::hello,
    question,
};

const SOON: &str = "retry-after-ms: 1";

fn error(status: u16, headers: &[&str], kind: &str, message: &str) -> Step {
    respond(status, headers, json!({ "type": "error", "error": { "type": kind, "message": message } }))
}

/// Each client's outcome against `steps`, with its number of attempts.
async fn outcomes(steps: &[Step]) -> [(Result<Reply>, usize); 2] {
    let call = async |client: usize| {
        let mock = Mock::start(steps).await;
        (both(at(&mock.url))[client].complete(&question()).await, mock.seen().len())
    };
    tokio::join!(call(0), call(1)).into()
}

async fn fails(step: Step, attempts: usize, cause: &str) {
    fails_as("model", step, attempts, cause).await;
}

/// Asserts an error of this kind that holds `cause`, after this many attempts.
async fn fails_as(kind: &str, step: Step, attempts: usize, cause: &str) {
    for (outcome, made) in outcomes(&[step]).await {
        let error = outcome.expect_err(cause);
        let said = error.to_string();
        assert_eq!(error.kind(), kind, "{said}");
        assert!(said.contains(cause) && !said.contains(KEY) && said.len() < 700, "{said}");
        assert_eq!(made, attempts, "{said}");
    }
}

#[tokio::test]
async fn passing_failures_are_retried() {
    let statuses = [408, 409, 429, 500, 503, 529].map(|status| error(status, &[SOON], "error", "later"));
    let others = [
        error(400, &[SOON, "x-should-retry: true"], "error", "later"),
        error(200, &[SOON], "overloaded_error", "later"),
        respond(200, &[SOON], json!({ "error": { "code": 502, "message": "upstream" } })),
        respond(502, &["retry-after: Wed, 21 Oct 2015 07:28:00 GMT"], "<html>Bad gateway</html>"),
        Step::Send(String::new()),
        Step::Send("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{".into()),
    ];
    for step in statuses.into_iter().chain(others) {
        for (outcome, attempts) in outcomes(&[step, hello()]).await {
            assert_eq!((outcome.unwrap().text.as_str(), attempts), ("Hello.", 2));
        }
    }
}

#[tokio::test]
async fn retries_end_and_obey_the_wait_that_the_server_names() {
    fails(error(529, &[SOON], "overloaded_error", "Overloaded"), 5, "status 529: Overloaded (attempt 5)").await;
    fails_as(
        "rate_limited",
        error(429, &["retry-after: 3600"], "rate_limit_error", "Slow"),
        1,
        "try again in 3600 seconds",
    )
    .await;
    fails_as(
        "rate_limited",
        error(429, &["retry-after: Fri, 01 Jan 2100 00:00:00 GMT"], "error", "Slow"),
        1,
        "try again in",
    )
    .await;
    fails_as("rate_limited", error(429, &["retry-after: 99999999999999999999"], "error", "Slow"), 1, "try again in")
        .await;
    let start = Instant::now();
    let outcomes = outcomes(&[error(429, &["retry-after: 1"], "rate_limit_error", "Slow"), hello()]).await;
    assert!(outcomes.iter().all(|(outcome, _)| outcome.is_ok()) && start.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn lasting_failures_are_not_retried() {
    for status in [400, 402, 403, 404] {
        fails(error(status, &[], "error", "Not this."), 1, &format!("status {status}: Not this.")).await;
    }
    fails(error(500, &["x-should-retry: false"], "api_error", "Broken."), 1, "Broken.").await;
    fails(error(429, &[], "insufficient_quota", "Pay first."), 1, "Pay first.").await;
    fails(error(429, &[], "enforced_spend_limit_reached", "Spent."), 1, "Spent.").await;
    fails(respond(200, &[], json!({ "error": "No such model." })), 1, "No such model.").await;
    fails(respond(404, &[], "long ".repeat(10_000)), 1, "long long").await;
    for body in ["<html>Welcome</html>", "{}", r#"{"choices":[]}"#, ""] {
        fails(respond(200, &[], body), 1, "check the base URL").await;
    }
    fails(respond(200, &[], " ".repeat(17 << 20)), 1, "larger than 16 MiB").await;
    fails(respond(200, &[], json!({ "usage": vec![0; 250_000] })), 1, "250,000 JSON values").await;
}

#[tokio::test]
async fn an_overlong_request_is_told_apart() {
    for step in [
        error(400, &[], "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
        error(413, &[], "request_too_large", "Too many bytes."),
        error(429, &[], "tokens", "Request too large for gpt-4o on tokens per min: Limit 30000, Requested 31538"),
        respond(400, &[], json!({ "error": { "code": "context_length_exceeded", "message": "Shorten it." } })),
        respond(400, &[], json!({ "object": "error", "message": "This model's maximum context length is 4096" })),
    ] {
        for (outcome, attempts) in outcomes(&[step]).await {
            assert!(matches!(outcome, Err(Error::ContextWindow(_))) && attempts == 1, "{outcome:?}");
        }
    }
}

#[tokio::test]
async fn the_key_reaches_no_error_and_no_other_host() {
    fails_as(
        "model_denied",
        error(401, &[], "authentication_error", &format!("Bad key {KEY}")),
        1,
        "Bad key [key]; check ",
    )
    .await;
    fails(respond(200, &[], json!(KEY)), 1, "[key]").await;
    let elsewhere = Mock::start([hello()]).await;
    for status in [302, 307] {
        fails(respond(status, &[&format!("location: {}", elsewhere.url)], ""), 1, "redirects").await;
    }
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let mock = Mock::start([Step::Stall]).await;
    for model in both(at(&mock.url).timeout(Duration::from_millis(50)).retries(0)) {
        assert!(model.complete(&question()).await.unwrap_err().to_string().contains("timed out"));
    }
}

#[tokio::test]
async fn a_policy_filter_is_a_refusal_and_no_failure() {
    for step in [
        error(400, &[], "invalid_request_error", "Output blocked by content filtering policy"),
        respond(400, &[], json!({ "error": { "code": "invalid_prompt", "message": "It was flagged." } })),
        respond(400, &[], json!({ "error": { "code": "content_filter", "message": "It was filtered." } })),
    ] {
        for (outcome, attempts) in outcomes(&[step]).await {
            assert_eq!((outcome.unwrap().stop, attempts), (Stop::Refused, 1));
        }
    }
}

#[tokio::test]
async fn a_server_that_cuts_the_prompt_short_is_found_out() {
    let body = json!({ "choices": [{ "message": { "content": "Hello." } }], "usage": { "prompt_tokens": 4096 } });
    let mock = Mock::start([respond(200, &[], body)]).await;
    let ask = async |words| both(at(&mock.url))[1].complete(&Request::new("", "word ".repeat(words), 64)).await;
    assert_eq!(ask(4000).await.unwrap().text, "Hello.");
    assert!(ask(12_000).await.unwrap_err().to_string().contains("read only 4096 tokens"));
}
