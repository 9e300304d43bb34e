//! A conversation, a dream and a recall, in a temporary folder, with no key or server.
//!
//! `cargo run --example quickstart [FOLDER]`. Given a folder, it starts from a copy of those notes.

mod scripted;

use std::sync::Arc;

use dreamstore::{
    Actor, Commit, NamedStore, Result, StoreExt, Workspace,
    dream::{Consolidate, Options, Selection},
    folder::{self, Overwrite},
    session::{Access, Session},
    transcript::Event,
};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = tempfile::tempdir()?;
    let store = Workspace::open(dir.path()).await?.open_or_create("team").await?;
    if let Some(notes) = std::env::args_os().nth(1) {
        let copied = folder::import(&store, notes, Commit::by(Actor::user("you")), Overwrite::No).await?;
        println!("Copied {} notes from your folder.", copied.written);
        copied.skipped.iter().for_each(|file| println!("Skipped {file}"));
    }
    store.write("deploy.md", "# Deploying\n\n- Deploy with `make deploy`.\n").await?;
    println!("The note deploy.md says:\n\n{}", store.read("deploy.md").await?.text);

    converse(&store).await?;
    dream(&store).await?;
    Ok(recall(&store).await?)
}

async fn converse(store: &NamedStore) -> Result<()> {
    println!("== 1. A conversation is recorded. The agent saves nothing itself.\n");
    let events = [
        Event::user("Please deploy the site."),
        Event::assistant("My notes say make deploy, but that target is gone."),
        Event::user("We now deploy with make ship, no longer make deploy. Keep the last 3 releases."),
        Event::assistant("Done: the site is live."),
    ];
    events.iter().for_each(|event| println!("{:>9}: {}", event.role, event.text));
    let session = Session::new([store.mount(Access::ReadWrite)])?.with_id("monday");
    session.record(events).await.map(drop)
}

async fn dream(store: &NamedStore) -> Result<()> {
    println!("\n== 2. A dream reads it, and proposes changes.");
    println!("   The model is SCRIPTED, and gets one number wrong on purpose. The checks are real.");
    let dreams = store.dreams().await?;
    let job = dreams.run(&Consolidate::new(Arc::new(scripted::Scripted)), Options::default()).await?;
    for change in dreams.proposal(&job.id).await?.changes.iter().filter(|change| change.path.as_str() == "/deploy.md") {
        println!("\n{} in {}", change.state, change.path);
        change.removes.iter().for_each(|line| println!("  remove  {line}"));
        change.adds.iter().for_each(|line| println!("  add     {line}"));
        for evidence in change.evidence.iter().filter(|evidence| change.adds.contains(&evidence.line)) {
            println!("  quote   {:?} ({})", evidence.quote, evidence.source);
        }
        change.hold.iter().for_each(|hold| println!("  because {}", hold.reason));
    }
    dreams.apply(&job.id, &Selection::all()).await?;
    println!("\nWhat passed is applied, and what is held waits for you. Now deploy.md says:\n");
    println!("{}", store.read("deploy.md").await?.text);
    Ok(())
}

async fn recall(store: &NamedStore) -> Result<()> {
    println!("== 3. In the next session, recall puts this in front of the user's question.\n");
    let (session, question) = (Session::new([store.mount(Access::ReadWrite)])?, "How do we deploy?");
    println!("{}The user asks: {question}", session.recall(question, 2000).await?.text);
    Ok(())
}
