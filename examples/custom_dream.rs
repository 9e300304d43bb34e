//! A dream of your own that asks a model for checked edits.
//!
//! `cargo run --example custom_dream --features testing`. The model here is scripted, so it needs no key;
//! put `model::connect(..)` in its place for a real one.

use std::sync::Arc;

use dreamstore::{
    Result, StoreExt, Workspace,
    dream::{Context, Dream, Options, edits::Editor},
    model::Model,
    testing::ScriptedModel,
    transcript::Event,
};

struct DecisionLog(Arc<dyn Model>);

#[async_trait::async_trait]
impl Dream for DecisionLog {
    fn name(&self) -> String {
        "decisions".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        for span in context.unread().await? {
            let mut editor = Editor::new(context, &*self.0, "Keep /decisions.md a list of what was decided.").await?;
            editor.show_note("decisions.md").await?;
            let shown = editor.show_events(&span).await?;
            editor.edit().await?;
            context.mark_read([shown]);
        }
        Ok(())
    }
}

/// One right edit, and one with a number that nobody said.
const ANSWER: &str = r#"{"edits": [
    {"path": "decisions.md", "text": "- Keep backups for 30 days.", "remove": ["n1.1"], "cite": ["s1.1"], "why": "longer"},
    {"path": "decisions.md", "text": "- The budget is $200.", "cite": ["s1.2"]}
]}"#;

#[tokio::main]
async fn main() -> Result<()> {
    let store = Workspace::open("memory://").await?.create("team").await?;
    store.write("decisions.md", "- Keep backups for 7 days.\n").await?;
    store
        .transcripts()
        .await?
        .append("monday", [Event::user("Let's keep backups for thirty days. The budget is $1,200.")])
        .await?;

    let (dreams, model) = (store.dreams().await?, Arc::new(ScriptedModel::new(|_| Ok(ANSWER.into()))));
    let job = dreams.run(&DecisionLog(model), Options { auto_apply: true, ..Options::default() }).await?;
    for change in dreams.proposal(&job.id).await?.changes {
        let why = change.hold.map_or(String::new(), |hold| format!(": {}", hold.reason));
        println!("{} {:?} is {}{why}", change.number, change.adds, change.state);
    }
    Ok(())
}
