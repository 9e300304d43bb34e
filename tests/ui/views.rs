//! What the server tells the page.

use std::time::Duration;

use async_trait::async_trait;
use dreamstore::{
    Result,
    dream::{Context, Dream, Options},
    transcript::Event,
};
use reqwest::Url;
use serde_json::{Value, json};

use crate::{client, route, serve};

async fn ask(address: &Url, question: Value) -> Value {
    let response = client().post(route(address, "/ask")).json(&question).send().await.unwrap();
    response.error_for_status().unwrap().json().await.unwrap()
}

#[tokio::test]
async fn a_quote_stands_between_what_was_said_and_a_conversation_is_known_by_its_opening() {
    let (store, address, _) = serve().await;
    let tools = || [Event::tool_call("c", "Bash", "ls"), Event::tool_result("c", "a.md")];
    let mut events = vec![Event::context("Be brief."), Event::user("Ship it.")];
    for said in [Event::assistant("With make?"), Event::user("Yes.").with_id("quoted"), Event::assistant("Done.")] {
        events.extend(tools().into_iter().chain([said]));
    }
    store.transcripts().await.unwrap().append("s1", events).await.unwrap();

    let around = ask(&address, json!({ "around_quote": { "session": "s1", "event": "quoted" } })).await;
    let texts = Vec::from_iter(around["items"].as_array().unwrap().iter().map(|event| &event["text"]));
    assert_eq!(texts, ["Ship it.", "With make?", "Yes.", "Done."]);
    assert_eq!(ask(&address, json!({ "conversations": {} })).await["items"][0]["title"], "Ship it.");
    store.transcripts().await.unwrap().append("s2", [Event::assistant("Reviewing.")]).await.unwrap();
    assert_eq!(ask(&address, json!({ "conversation": { "session": "s2" } })).await["info"]["title"], "Reviewing.");
}

struct Endless;

#[async_trait]
impl Dream for Endless {
    fn name(&self) -> String {
        "endless".into()
    }

    async fn dream(&self, _: &Context) -> Result<()> {
        std::future::pending().await
    }
}

#[tokio::test]
async fn a_dream_whose_process_has_gone_is_shown_as_stalled() {
    let (store, address, _) = serve().await;
    let (dreams, mut options) = (store.dreams().await.unwrap(), Options::default());
    options.limits.lease = Duration::from_secs(1);
    let run = tokio::spawn(async move { dreams.run(&Endless, options).await });
    let becomes = async |state: &str| {
        while ask(&address, json!("overview")).await["dreams"][0]["state"] != state {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), becomes("running")).await.expect("it never ran");
    run.abort();
    tokio::time::timeout(Duration::from_secs(60), becomes("stalled")).await.expect("it still seems to run");
}
