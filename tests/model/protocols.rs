//! What each client sends, and how it reads a good reply.

use dreamstore::model::{Anthropic, Message, Model, OpenAi, Reply, Request, Stop, Usage, connect};
use serde_json::{Value, json};

use crate::{
    KEY, at, both,
    mock::{Mock, Step, respond},
    question,
};

/// A reply that is valid in both protocols.
pub fn hello() -> Step {
    let choices = json!([{ "message": { "role": "assistant", "content": "Hello." } }]);
    respond(200, &[], json!({ "content": [{ "type": "text", "text": "Hello." }], "choices": choices }))
}

fn continued(reply: Reply) -> Request {
    let mut request = question();
    request.messages.extend([Message::Assistant(reply), Message::User("Again.".into())]);
    request
}

#[tokio::test]
async fn anthropic_caches_the_system_text_and_echoes_thinking_unchanged() {
    let content = r#"[{"type":"thinking","thinking":"","signature":"c2ln\/"}, {"type":"text","text":"Hel"},{"type":"text","text":"lo."}]"#;
    let usage =
        r#"{"input_tokens":3,"output_tokens":5,"cache_read_input_tokens":7,"cache_creation_input_tokens":null}"#;
    let body = format!(r#"{{"content":{content},"stop_reason":"end_turn","usage":{usage}}}"#);
    let mock = Mock::start([respond(200, &[], body)]).await;
    let model = Anthropic::new("claude", at(&mock.url).key(format!("{KEY}\r\n")).header("Anthropic-Workspace-Id", "w"))
        .unwrap();

    let reply = model.complete(&question()).await.unwrap();
    let usage = Usage { input_tokens: 3, output_tokens: 5, cache_read_input_tokens: 7, ..Usage::default() };
    assert_eq!((reply.text.as_str(), reply.stop, reply.usage), ("Hello.", Stop::Finished, usage));
    model.complete(&continued(reply)).await.unwrap();

    let seen = mock.seen();
    assert_eq!((&*seen[0].headers["x-api-key"], &*seen[0].headers["anthropic-version"]), (KEY, "2023-06-01"));
    assert_eq!(seen[0].headers["anthropic-workspace-id"], "w");
    let system = json!([{ "type": "text", "text": "Be brief.", "cache_control": { "type": "ephemeral" } }]);
    let messages = json!([{ "role": "user", "content": "Say hello." }]);
    assert_eq!(seen[0].json(), json!({ "model": "claude", "max_tokens": 64, "system": system, "messages": messages }));
    assert!(seen[1].body.contains(&format!(r#"{{"role":"assistant","content":{content}}}"#)), "{}", seen[1].body);
}

#[tokio::test]
async fn openai_separates_cached_tokens_and_echoes_unknown_fields() {
    let message = r#"{"role":"assistant","reasoning_content":"Hm.","content":"Hello.","refusal":null}"#;
    let usage = r#"{"prompt_tokens":10,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":7,"cache_write_tokens":2}}"#;
    let body =
        format!(r#"{{"choices":[{{"message":{message},"finish_reason":"stop"}}],"usage":{usage},"error":null}}"#);
    let mock = Mock::start([respond(200, &[], body)]).await;
    let model = OpenAi::new("gpt", at(&mock.url)).unwrap();

    let reply = model.complete(&question()).await.unwrap();
    let usage = Usage { input_tokens: 1, output_tokens: 5, cache_read_input_tokens: 7, cache_creation_input_tokens: 2 };
    assert_eq!((reply.text.as_str(), reply.stop, reply.usage), ("Hello.", Stop::Finished, usage));
    model.complete(&continued(reply)).await.unwrap();

    let seen = mock.seen();
    assert_eq!(seen[0].headers["authorization"], format!("Bearer {KEY}"));
    let messages = json!([{ "role": "system", "content": "Be brief." }, { "role": "user", "content": "Say hello." }]);
    assert_eq!(seen[0].json(), json!({ "model": "gpt", "max_tokens": 64, "messages": messages }));
    assert!(seen[1].body.contains(message));
}

#[tokio::test]
async fn openai_learns_which_token_limit_a_server_wants() {
    let said = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    let mock = Mock::start([respond(400, &[], json!({ "error": { "message": said } })), hello()]).await;
    let model = OpenAi::new("o3", at(&mock.url)).unwrap();
    for _ in 0..2 {
        model.complete(&question()).await.unwrap();
    }
    let limits: Vec<_> = mock.seen().iter().map(|seen| seen.json()["max_completion_tokens"].as_u64()).collect();
    assert_eq!(limits, [None, Some(64), Some(64)]);
}

#[tokio::test]
async fn stop_reasons_and_shapes_of_content() {
    let anthropic = |reason| (0, json!({ "content": [{ "type": "text", "text": "A" }], "stop_reason": reason }));
    let openai = |message: Value, reason| (1, json!({ "choices": [{ "message": message, "finish_reason": reason }] }));
    let parts = json!([{ "type": "thinking", "text": "B" }, { "type": "text", "text": "A" }]);
    for ((client, body), text, stop) in [
        (anthropic("max_tokens"), "A", Stop::CutShort),
        (anthropic("model_context_window_exceeded"), "A", Stop::CutShort),
        (anthropic("refusal"), "A", Stop::Refused),
        (openai(json!({ "content": "A" }), "length"), "A", Stop::CutShort),
        (openai(json!({ "content": null }), "content_filter"), "", Stop::Refused),
        (openai(json!({ "content": null, "refusal": "No." }), "stop"), "No.", Stop::Refused),
        (openai(json!({ "content": parts }), "stop"), "A", Stop::Finished),
        (openai(json!({ "content": "<think>{}</think>\n\nA" }), "stop"), "A", Stop::Finished),
    ] {
        let mock = Mock::start([respond(200, &[], &body)]).await;
        let reply = both(at(&mock.url))[client].complete(&question()).await.unwrap();
        assert_eq!((reply.text.as_str(), reply.stop), (text, stop), "{body}");
        assert!(reply.usage.total() > 0, "unreported usage is estimated");
    }
}

#[tokio::test]
async fn blank_turns_and_those_of_another_provider_go_as_text() {
    let blank = respond(200, &[], json!({ "content": [], "choices": [{ "message": { "content": null } }] }));
    for (step, expected) in [(blank, "(empty)"), (hello(), "Hello.")] {
        let mock = Mock::start([step]).await;
        let models = both(at(&mock.url));
        let replies = [models[1].complete(&question()).await, models[0].complete(&question()).await];
        for (model, reply) in models.iter().zip(replies) {
            model.complete(&Request { system: String::new(), ..continued(reply.unwrap()) }).await.unwrap();
            let sent = mock.seen().pop().unwrap().json();
            assert_eq!(sent["messages"][1], json!({ "role": "assistant", "content": expected }));
            assert!(sent.get("system").is_none());
        }
    }
}

#[tokio::test]
async fn base_urls_work_with_or_without_a_version_and_a_key() {
    let mock = Mock::start([hello()]).await;
    for (client, base, target) in [
        (0, "", "/v1/messages"),
        (0, "/v1/", "/v1/messages"),
        (0, "/v1/team/anthropic", "/v1/team/anthropic/v1/messages"),
        (1, "/", "/v1/chat/completions"),
        (1, "/v1", "/v1/chat/completions"),
        (1, "/v1beta/openai/", "/v1beta/openai/chat/completions"),
        (1, "/gpt/chat/completions?api-version=1", "/gpt/chat/completions?api-version=1"),
    ] {
        both(at(&format!("{}{base}", mock.url)).key(""))[client].complete(&question()).await.unwrap();
        let seen = mock.seen().pop().unwrap();
        assert_eq!(seen.target, target);
        assert!(!seen.headers.contains_key("authorization") && !seen.headers.contains_key("x-api-key"));
    }
    connect("openai:qwen3:8b", Some(&mock.url)).unwrap().complete(&question()).await.unwrap();
    assert_eq!(mock.seen().pop().unwrap().json()["model"], "qwen3:8b");
}
