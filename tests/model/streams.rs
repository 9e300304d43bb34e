//! Replies that arrive in pieces.

use dreamstore::model::{Request, Stop, Usage};
use serde_json::{Value, json};

use crate::{
    at, both,
    mock::{Mock, Step, respond},
};

fn stream(events: &[Value]) -> Step {
    let events: String =
        events.iter().map(|event| format!(": keep-alive\r\nevent: e\r\ndata: {event}\r\n\r\n")).collect();
    respond(200, &["content-type: text/event-stream; charset=utf-8", "retry-after-ms: 1"], events + "data: [DONE]\n\n")
}

/// Each client's stream of one answer.
fn events() -> [Vec<Value>; 2] {
    let start = |index, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let piece = |index, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let usage = json!({ "input_tokens": 3, "cache_read_input_tokens": 7, "output_tokens": 1 });
    let anthropic = vec![
        json!({ "type": "message_start", "message": { "usage": usage } }),
        start(0, json!({ "type": "thinking", "thinking": "", "signature": "" })),
        piece(0, json!({ "type": "thinking_delta", "thinking": "Hm." })),
        piece(0, json!({ "type": "signature_delta", "signature": "c2ln" })),
        start(1, json!({ "type": "text", "text": "" })),
        piece(1, json!({ "type": "text_delta", "text": "Hel" })),
        json!({ "type": "ping" }),
        piece(1, json!({ "type": "text_delta", "text": "lo." })),
        json!({ "type": "message_delta", "delta": { "stop_reason": "max_tokens" },
                "usage": { "input_tokens": null, "output_tokens": 5 } }),
        json!({ "type": "message_stop" }),
    ];
    let piece = |delta, reason: Option<&str>| json!({ "choices": [{ "delta": delta, "finish_reason": reason }] });
    let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5, "prompt_tokens_details": { "cached_tokens": 7 } });
    let openai = vec![
        piece(json!({ "role": "assistant", "content": null, "reasoning_content": "Hm." }), None),
        piece(json!({ "role": "assistant", "content": "Hel" }), None),
        piece(json!({ "content": "lo.", "reasoning_content": null }), None),
        piece(json!({}), Some("length")),
        json!({ "choices": [], "usage": usage }),
    ];
    [anthropic, openai]
}

fn long() -> Request {
    Request::new("Be brief.", "Say hello.", 32_000)
}

#[tokio::test]
async fn a_stream_gives_the_same_reply_as_one_body() {
    let turns = [
        json!([{ "type": "thinking", "thinking": "Hm.", "signature": "c2ln" }, { "type": "text", "text": "Hello." }]),
        json!({ "role": "assistant", "content": "Hello.", "reasoning_content": "Hm." }),
    ];
    for (client, events) in events().iter().enumerate() {
        let mock = Mock::start([stream(events)]).await;
        let reply = both(at(&mock.url))[client].complete(&long()).await.unwrap();
        let usage = Usage { input_tokens: 3, output_tokens: 5, cache_read_input_tokens: 7, ..Usage::default() };
        assert_eq!((reply.text.as_str(), reply.stop, reply.usage), ("Hello.", Stop::CutShort, usage));
        assert_eq!(serde_json::from_str::<Value>(reply.raw.unwrap().get()).unwrap(), turns[client]);
        assert_eq!(mock.seen()[0].json()["stream"], true);
    }
}

#[tokio::test]
async fn a_stream_that_breaks_off_or_reports_an_error_is_tried_again() {
    let overloaded = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    for (client, events) in events().iter().enumerate() {
        let begun = &events[..events.len() - 2];
        let mock =
            Mock::start([stream(begun), stream(&[begun, std::slice::from_ref(&overloaded)].concat()), stream(events)])
                .await;
        assert_eq!(both(at(&mock.url))[client].complete(&long()).await.unwrap().text, "Hello.");
        assert_eq!(mock.seen().len(), 3);
    }
}
