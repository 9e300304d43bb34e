//! Stands in for a language model, with answers written for this one conversation.
//!
//! `cargo run --features cli --example dream -- MODEL` dreams with a real one.

use dreamstore::{
    Result,
    model::{Model, Reply, Request},
};
use serde_json::{Value, json};

pub struct Scripted;

#[async_trait::async_trait]
impl Model for Scripted {
    /// A dream first asks what a transcript teaches, and then how to edit the notes.
    async fn complete(&self, request: &Request) -> Result<Reply> {
        let wants_findings = request.schema.as_ref().is_some_and(|schema| schema["properties"]["findings"].is_object());
        let shown = request.messages.last().map_or("", |message| message.text());
        let answer = match wants_findings {
            true => json!({ "findings": findings(shown).unwrap_or(json!([])) }),
            false => json!({ "edits": edits(shown).unwrap_or(json!([])) }),
        };
        Ok(answer.to_string().into())
    }
}

fn findings(shown: &str) -> Option<Value> {
    let event: u64 = id_of(shown, "We now deploy")?.parse().ok()?;
    Some(json!([
        { "kind": "change", "topic": "deploying", "fact": "Deploy with `make ship`.", "from": [event] },
        { "kind": "rule", "topic": "deploying", "fact": "Keep the last 3 releases.", "from": [event] },
    ]))
}

/// The second edit is wrong: the user said 3.
fn edits(shown: &str) -> Option<Value> {
    let old = id_of(shown, "| - Deploy with `make deploy`.")?;
    let (ship, keep) = (id_of(shown, "Deploy with `make ship`.")?, id_of(shown, "Keep the last 3")?);
    Some(json!([
        { "path": "/deploy.md", "text": "- Deploy with `make ship`.", "remove": [old], "cite": [ship], "why": "renamed" },
        { "path": "/deploy.md", "text": "- Keep the last 30 releases.", "cite": [keep] },
    ]))
}

/// A dream starts each line that it shows with an id, by which the model refers to that line.
fn id_of<'s>(shown: &'s str, words: &str) -> Option<&'s str> {
    shown.lines().find(|line| line.contains(words))?.split([' ', '|']).next()
}
