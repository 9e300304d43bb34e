//! The built-in model clients and embedders, against loopback mocks and a real local server.

#[path = "../common/mod.rs"]
mod common;
mod embedders;
mod failures;
mod forms;
mod mock;
mod protocols;
mod real;
mod streams;

use dreamstore::{
    Error,
    model::{Anthropic, Endpoint, Model, OpenAi, Request, connect},
    testing::ScriptedModel,
};

const KEY: &str = "test-key-0123456789";

fn at(url: &str) -> Endpoint {
    Endpoint::default().base_url(url).key(KEY)
}

fn both(endpoint: Endpoint) -> [Box<dyn Model>; 2] {
    [Box::new(Anthropic::new("m", endpoint.clone()).unwrap()), Box::new(OpenAi::new("m", endpoint).unwrap())]
}

fn question() -> Request {
    Request::new("Be brief.", "Say hello.", 64)
}

#[tokio::test]
async fn a_scripted_model_replies_in_order_and_records_requests() {
    let model = ScriptedModel::replies(["12345678"]);
    let reply = model.complete(&question()).await.unwrap();
    assert_eq!((reply.text.as_str(), reply.usage.input_tokens, reply.usage.total()), ("12345678", 4, 6));
    assert!(matches!(model.complete(&question()).await, Err(Error::Model(_))));
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn bad_settings_are_refused_before_any_call() {
    let refusal = |model, url| connect(model, Some(url)).err().unwrap().to_string();
    for model in ["gpt", "openai:", "mistral:large", ""] {
        assert!(refusal(model, "http://127.0.0.1").contains("anthropic:NAME or openai:NAME"), "{model}");
    }
    for url in ["localhost:8080", "", "ftp://127.0.0.1"] {
        assert!(refusal("OpenAI:m", url).contains("base URL"), "{url}");
    }
    let keyless = Anthropic::new("m", Endpoint::default().base_url("https://api.anthropic.com/v1").key(""));
    assert!(keyless.unwrap_err().to_string().contains("ANTHROPIC_API_KEY"));
    let torn = OpenAi::new("m", at("http://127.0.0.1").key("first\nsecond")).unwrap_err().to_string();
    assert!(torn.contains("OPENAI_API_KEY") && !torn.contains("first"), "{torn}");
}

#[test]
fn debug_output_holds_no_credential() {
    let endpoint = at("http://ada:hunter2@127.0.0.1:8080/v1?key=hunter2");
    let shown =
        format!("{endpoint:?} {:?} {:?}", Anthropic::new("m", endpoint.clone()), OpenAi::new("m", endpoint.clone()));
    assert!(shown.contains("127.0.0.1:8080") && !shown.contains(KEY) && !shown.contains("hunter2"), "{shown}");
}
