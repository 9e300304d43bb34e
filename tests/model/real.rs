//! Both protocols against llama.cpp.

use dreamstore::{
    Error,
    model::{Message, Request, Stop},
};

use serde_json::{Value, json};

use crate::{at, both};

#[tokio::test]
#[ignore = "needs a llama.cpp server, named by DREAMSTORE_TEST_MODEL_URL; see docs/models.md"]
async fn a_real_server_answers_continues_cuts_short_and_overflows() {
    let url = std::env::var("DREAMSTORE_TEST_MODEL_URL").expect("DREAMSTORE_TEST_MODEL_URL names the server");
    for model in both(at(&url)) {
        let mut request = Request::new("Answer in one short sentence.", "What is the capital of France?", 200);
        let first = model.complete(&request).await.unwrap();
        assert!(first.text.contains("Paris") && first.stop == Stop::Finished, "{first:?}");
        assert!(first.usage.output_tokens > 0 && first.usage.total() > 20, "{first:?}");

        request.messages.extend([Message::Assistant(first), Message::User("Tell a long story about it.".into())]);
        let second = model.complete(&Request { max_output_tokens: 4, ..request }).await.unwrap();
        assert_eq!((second.stop, second.usage.output_tokens), (Stop::CutShort, 4), "{second:?}");
        assert!(second.usage.cache_read_input_tokens > 0, "{second:?}");

        let overlong = model.complete(&Request::new("", "many words ".repeat(20_000), 8)).await;
        assert!(matches!(overlong, Err(Error::ContextWindow(_))), "{overlong:?}");
    }
}

#[tokio::test]
#[ignore = "needs a llama.cpp server, named by DREAMSTORE_TEST_MODEL_URL; see docs/models.md"]
async fn a_real_server_streams_follows_a_schema_and_names_its_window() {
    let url = std::env::var("DREAMSTORE_TEST_MODEL_URL").expect("DREAMSTORE_TEST_MODEL_URL names the server");
    let models = both(at(&url));
    let ask = |tokens| Request::new("Answer in one short sentence.", "What is the capital of France?", tokens);
    for model in &models {
        let (whole, streamed) = (model.complete(&ask(200)).await.unwrap(), model.complete(&ask(32_000)).await.unwrap());
        assert_eq!(
            (&streamed.text, streamed.stop, streamed.usage.total()),
            (&whole.text, whole.stop, whole.usage.total())
        );
    }
    let properties = json!({ "city": { "enum": ["Paris", "Rome"] } });
    let schema =
        json!({ "type": "object", "properties": properties, "required": ["city"], "additionalProperties": false });
    let reply = models[1].complete(&ask(32_000).with_schema(schema)).await.unwrap();
    assert!(serde_json::from_str::<Value>(&reply.text).unwrap()["city"].is_string(), "{reply:?}");
    assert!(models[1].capacity().await.window.is_some_and(|window| window >= 2048));
}
