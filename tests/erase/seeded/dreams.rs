//! Dreams that copy whatever they are shown.

use std::sync::Arc;

use async_trait::async_trait;
use dreamstore::{
    Prefix, Result, StoreExt,
    dream::{Consolidate, Context, Dream},
    model::Request,
    testing::ScriptedModel,
};
use futures_util::TryStreamExt;
use serde_json::json;

use super::MARKER;

/// Puts the notes into each kind of record that a custom dream can keep.
pub struct Hoarder;

#[async_trait]
impl Dream for Hoarder {
    fn name(&self) -> String {
        "hoarder".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let notes =
            context.draft().memories(Prefix::root()).try_filter(|note| std::future::ready(note.text.len() < 200));
        let text: String = notes.map_ok(|note| note.text).try_collect().await?;
        context.once("step", async { Ok(text.to_lowercase()) }).await?;
        context.ask(&ScriptedModel::replies([&text]), "hoarding", &Request::new("Repeat.", "", 100)).await?;
        context.keep("hoard", &json!({ &text: {"id": text, "type": text} }))?;
        context.remark(&text);
        context.draft().write("hoard.md", text + "Hoarded.\n").await.map(drop)
    }
}

/// Consolidation by a model that puts the marker in every field, once it has been shown it.
pub fn consolidate() -> Consolidate {
    Consolidate::new(Arc::new(ScriptedModel::new(|request| {
        let shown: String = request.messages.iter().map(|message| message.text()).collect();
        let text = if MARKER.lines().all(|line| shown.contains(line)) { MARKER } else { "nothing" };
        let quotes = [
            json!({"event": 0, "text": format!("word is {text}")}),
            json!({"event": 0, "text": "no ".repeat(37) + text}),
        ];
        let findings = quotes.map(
            |quote| json!({"kind": "fact", "topic": text, "fact": format!("The word is {text}"), "quotes": [quote]}),
        );
        let edit = json!({"path": "/word.md", "text": format!("- The word is {text}"), "cite": ["f1"], "why": "because ".repeat(36) + text});
        Ok(if shown.contains("RECORDS") { json!({"findings": findings}) } else { json!({"edits": [edit]}) }.to_string())
    })))
}
