//! A model on loopback that streams the Messages and Responses APIs, and keeps every request.

use std::sync::Arc;

use axum::{Router, http::StatusCode, routing::post};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// An answer that ends a dream with nothing proposed.
pub const NOTHING_TO_KEEP: &str = r#"{"findings": []}"#;

pub enum Turn {
    Text(String),
    /// Of one of our tools.
    Call(&'static str, Value),
    Refusal(StatusCode, &'static str),
}

#[derive(Default)]
struct State {
    requests: Vec<Value>,
    /// The answers to the next requests, last first. After them comes [`NOTHING_TO_KEEP`].
    script: Vec<Turn>,
}

pub struct Mock {
    pub url: String,
    state: Arc<Mutex<State>>,
    _server: tokio::runtime::Runtime,
}

impl Mock {
    pub fn start() -> Self {
        let (runtime, state) = (tokio::runtime::Runtime::new().unwrap(), Arc::<Mutex<State>>::default());
        let route = |events: fn(Turn, usize) -> Vec<Value>| {
            let state = state.clone();
            post(async move |body: String| {
                let mut state = state.lock();
                state.requests.push(serde_json::from_str(&body).unwrap());
                let (status, kind, body) = match state.script.pop().unwrap_or(Turn::Text(NOTHING_TO_KEEP.into())) {
                    Turn::Refusal(status, kind) => {
                        let error =
                            json!({ "type": "error", "error": { "type": kind, "message": kind.replace('_', " ") } });
                        (status, "application/json", error.to_string())
                    }
                    turn => (StatusCode::OK, "text/event-stream", stream(events(turn, state.requests.len()))),
                };
                (status, [("content-type", kind), ("x-should-retry", "false")], body)
            })
        };
        let routes = Router::new().route("/v1/messages", route(messages)).route("/v1/responses", route(responses));
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(async { axum::serve(listener, routes).await });
        Self { url, state, _server: runtime }
    }

    pub fn answer_next(&self, turn: Turn) {
        self.state.lock().script.insert(0, turn);
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Value> {
        std::mem::take(&mut self.state.lock().requests)
    }
}

fn stream(events: Vec<Value>) -> String {
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}

fn messages(turn: Turn, number: usize) -> Vec<Value> {
    let (block, delta, stop) = match turn {
        Turn::Call(tool, input) => (
            json!({ "type": "tool_use", "id": "toolu_1", "name": format!("mcp__dreamstore__{tool}"), "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        Turn::Text(text) => {
            (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }), "end_turn")
        }
        Turn::Refusal(..) => unreachable!(),
    };
    let usage = json!({ "input_tokens": 70, "output_tokens": 7 });
    let message =
        json!({ "id": format!("msg_{number}"), "role": "assistant", "model": "mock", "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn responses(turn: Turn, number: usize) -> Vec<Value> {
    let item = match turn {
        Turn::Call(tool, input) => {
            let script = format!("text(await tools.mcp__dreamstore__{tool}({input}))");
            json!({ "type": "custom_tool_call", "call_id": "call_1", "name": "exec", "input": script })
        }
        Turn::Text(text) => {
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
        }
        Turn::Refusal(..) => unreachable!(),
    };
    let (id, usage) = (format!("resp_{number}"), json!({ "input_tokens": 70, "output_tokens": 7, "total_tokens": 77 }));
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}
