//! Effort, structured output, limits and caching, and servers that lack them.

use dreamstore::model::{Capacity, Effort, Message, Request, Stop};
use serde_json::{Value, json};

use crate::{
    at, both,
    mock::{Mock, Step, respond},
    protocols::hello,
    question,
};

fn schema() -> Value {
    json!({ "type": "object", "properties": {}, "required": [], "additionalProperties": false })
}

fn demanding() -> Request {
    Request::new("Be brief.", "Say hello.", 32_000).with_schema(schema())
}

fn reject(status: u16, message: &str) -> Step {
    respond(status, &[], json!({ "error": { "message": message } }))
}

/// Whether a request has a schema, whether it streams, and its limit.
fn form(body: &Value) -> (bool, bool, u64) {
    let schema = body.get("response_format").or(body["output_config"].get("format"));
    (schema.is_some(), body["stream"] == true, body["max_tokens"].as_u64().unwrap())
}

#[tokio::test]
async fn effort_and_schema_go_in_each_providers_spelling() {
    let mock = Mock::start([hello()]).await;
    for model in both(at(&mock.url).effort("XHigh".parse().unwrap())) {
        assert_eq!(model.complete(&demanding()).await.unwrap().text, "Hello.");
    }
    let [anthropic, openai] = [0, 1].map(|at| mock.seen()[at].json());
    let format = json!({ "type": "json_schema", "schema": schema() });
    assert_eq!(anthropic["output_config"], json!({ "effort": "xhigh", "format": format }));
    assert_eq!(openai["reasoning_effort"], "xhigh");
    assert_eq!(
        openai["response_format"]["json_schema"],
        json!({ "name": "answer", "strict": true, "schema": schema() })
    );
    assert!("hard".parse::<Effort>().unwrap_err().to_string().contains("low, medium, high"));
}

#[tokio::test]
async fn what_a_server_rejects_is_left_out_from_then_on() {
    for (rejection, learned) in [
        (reject(400, "This response_format type is unavailable now"), (false, true, 32_000)),
        (reject(422, "Bad request"), (false, true, 32_000)),
        (reject(500, "Failed to parse grammar"), (false, true, 32_000)),
        (reject(400, "Your organization must be verified to stream this model."), (true, false, 32_000)),
        (reject(400, "max_tokens is too large: 32000. This model supports at most 16384"), (true, true, 16_384)),
        (reject(400, "max_tokens: 32000 > 8192, the maximum for claude-3-5-haiku-20241022"), (true, true, 8192)),
    ] {
        for client in 0..2 {
            let mock = Mock::start([rejection.clone(), hello()]).await;
            let model = &both(at(&mock.url))[client];
            for _ in 0..2 {
                assert_eq!(model.complete(&demanding()).await.unwrap().text, "Hello.");
            }
            let forms: Vec<_> = mock.seen().iter().map(|seen| form(&seen.json())).collect();
            assert_eq!(forms, [(true, true, 32_000), learned, learned]);
        }
    }
}

#[tokio::test]
async fn a_request_that_fails_in_every_form_teaches_nothing() {
    let no = reject(400, "No such model.");
    let mock = Mock::start([no.clone(), no.clone(), no, hello()]).await;
    let [model, _] = both(at(&mock.url));
    assert!(model.complete(&demanding()).await.unwrap_err().to_string().contains("No such model."));
    model.complete(&demanding()).await.unwrap();
    assert_eq!(form(&mock.seen()[3].json()), (true, true, 32_000));
}

#[tokio::test]
async fn an_effort_that_the_model_lacks_is_reported_and_not_dropped() {
    let mock = Mock::start([reject(400, "Unsupported value: 'reasoning_effort' does not support 'max'")]).await;
    for model in both(at(&mock.url).effort(Effort::Max)) {
        assert!(model.complete(&demanding()).await.unwrap_err().to_string().contains("choose another effort"));
    }
    assert_eq!(mock.seen().len(), 2);
}

#[tokio::test]
async fn capacity_is_asked_for_once_and_may_be_unknown() {
    let listed = |models: Value| (1, respond(200, &[], json!({ "data": models })), "/v1/models");
    let routed = json!({ "id": "m", "context_length": 400_000, "top_provider": { "max_completion_tokens": 9000 } });
    let described = respond(200, &[], json!({ "max_input_tokens": 1_000_000, "max_tokens": 64_000 }));
    for ((client, step, target), window, reply) in [
        ((0, described, "/v1/models/m"), Some(1_000_000), Some(64_000)),
        ((0, respond(501, &[], "Unsupported method"), "/v1/models/m"), None, None),
        (listed(json!([{ "id": "other", "context_length": 5 }, routed])), Some(400_000), Some(9000)),
        (listed(json!([{ "id": "served.gguf", "max_model_len": 8192 }])), Some(8192), None),
        (listed(json!([{ "id": "a", "context_length": 5 }, { "id": "b" }])), None, None),
    ] {
        let mock = Mock::start([step]).await;
        let model = &both(at(&mock.url))[client];
        assert_eq!([model.capacity().await, model.capacity().await], [Capacity { window, reply }; 2]);
        assert_eq!(Vec::from_iter(mock.seen().into_iter().map(|seen| seen.target)), [target]);
    }
}

#[tokio::test]
async fn anthropic_caches_a_conversation_that_goes_on() {
    let mock = Mock::start([hello()]).await;
    let mut request = question();
    request.messages.extend([Message::Assistant("Hello.".to_owned().into()), Message::User("Again.".into())]);
    both(at(&mock.url))[0].complete(&request).await.unwrap();
    let last = json!([{ "type": "text", "text": "Again.", "cache_control": { "type": "ephemeral" } }]);
    assert_eq!(mock.seen()[0].json()["messages"][2]["content"], last);
}

#[tokio::test]
async fn thinking_is_the_answer_only_when_a_finished_reply_has_nothing_else() {
    for (content, reason, text, stop) in [
        (json!(""), "stop", "thought", Stop::Finished),
        (json!(null), "stop", "thought", Stop::Finished),
        (json!("said"), "stop", "said", Stop::Finished),
        (json!("<think>more</think>"), "stop", "", Stop::Finished),
        (json!(""), "length", "", Stop::CutShort),
        (json!(null), "content_filter", "", Stop::Refused),
    ] {
        let choice =
            json!({ "message": { "content": content, "reasoning_content": "thought" }, "finish_reason": reason });
        let mock = Mock::start([respond(200, &[], json!({ "choices": [choice] }))]).await;
        let reply = both(at(&mock.url))[1].complete(&question()).await.unwrap();
        assert_eq!((reply.text.as_str(), reply.stop), (text, stop), "{choice}");
    }
}
