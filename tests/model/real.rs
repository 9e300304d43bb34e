//! Both protocols against llama.cpp.

use dreamstore::{
    Error,
    model::{Message, Request, Stop},
};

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
