//! One self-contained HTML page that shows what the agents have learned.
//!
//! It is the page of `dreamstore ui`, read-only, with its data inside it. Stored text reaches the page only
//! as text, and its content security policy allows no request and no other script.
//!
//! ```
//! # use dreamstore::{StoreExt, Workspace, report};
//! # #[tokio::main] async fn main() -> dreamstore::Result<()> {
//! # let store = Workspace::open("memory://").await?.create("team").await?;
//! store.write("deploy.md", "Run make ship.").await?;
//! let html = report::render(&store, &report::Options::default()).await?;
//! assert!(html.contains("Run make ship."));
//! # Ok(()) }
//! ```

mod answers;
mod history;
mod notes;

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use self::answers::Answers;
use crate::{
    NamedStore, Position, Result, Snapshot,
    dream::Dreams,
    page::{self, Question, Views},
    session::Budget,
    task::blocking,
};

/// How to make a report.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many bytes of the page go to notes shown in full, the index and the newest first: 30 MB by
    /// default. With its styles and blame, a note takes about three times its size. The others are listed by name.
    pub text_bytes: usize,
    /// What the index is measured against.
    pub budget: Budget,
    /// The `--root` to put in the commands that the page suggests.
    pub root: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { text_bytes: 30_000_000, budget: Budget::default(), root: None }
    }
}

#[derive(Serialize)]
struct Export {
    position: Position,
    made: Timestamp,
    notes: notes::Counts,
    answers: Answers,
}

/// The report on `store` as it is now. It changes nothing.
pub async fn render(store: &NamedStore, options: &Options) -> Result<String> {
    let snapshot = Arc::new(Snapshot::now(store.clone()).await?);
    let views = Views {
        store: store.clone(),
        notes: snapshot.clone(),
        dreams: Dreams::new(snapshot.clone()).with_transcripts(store.transcripts().await?),
        budget: options.budget,
        root: options.root.clone(),
    };
    let mut answers = Answers::default();
    for question in [Question::Store, Question::Overview, Question::Totals, Question::Context, Question::Sizes] {
        answers.add(&question, &views.answer(&question).await?)?;
    }
    let notes = notes::add(&views, &mut answers, options.text_bytes).await?;
    history::add_commits(&views, &mut answers).await?;
    history::add_dreams(&views, &mut answers).await?;
    let export = Export { position: snapshot.cursor().position, made: Timestamp::now(), notes, answers };
    blocking(move || page::document(Some(&export))).await
}
