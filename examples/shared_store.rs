//! Two agents share a store: a stale write, a redaction, history and a dream that needs no model.
//!
//! `cargo run --example shared_store [FOLDER]`. Given a folder, it works on a copy of those notes.

use dreamstore::{
    Actor, Commit, NamedStore, Query, Store, StoreExt, Workspace,
    dream::{Options, Selection, Tidy},
    folder::{self, Overwrite},
    session::{Access, Session},
};
use serde_json::{Value, json};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const DEPLOY: &str = "/memories/demo/deploy.md";

#[tokio::main]
async fn main() -> Outcome {
    let dir = tempfile::tempdir()?;
    let store = Workspace::open(dir.path()).await?.open_or_create("team").await?;
    if let Some(notes) = std::env::args_os().nth(1) {
        let imported = folder::import(&store, notes, Commit::by(Actor::user("you")), Overwrite::No).await?;
        println!("Copied {} notes from your folder.", imported.written);
        imported.skipped.iter().for_each(|skipped| println!("  skipped {skipped}"));
    }
    let start = store.status().await?.position();

    heading("1. Two agents write through the memory tool");
    let (ada, bob) = (agent(&store, "ada")?, agent(&store, "bob")?);
    let testing = "# Testing\nRun the tests with `make check`.\n";
    create(&ada, DEPLOY, "# Deploying\nRun `make deploy`, after [the tests](Unit_Testing.md).\n").await;
    create(&ada, "/memories/demo/unit-testing.md", testing).await;
    create(&bob, "/memories/demo/how-to-test.md", testing).await;

    heading("2. A write based on a stale view is refused");
    call(&bob, json!({ "command": "view", "path": DEPLOY })).await;
    call(&ada, json!({ "command": "str_replace", "path": DEPLOY, "old_str": "make deploy", "new_str": "make ship" }))
        .await;
    create(&bob, DEPLOY, "# Deploying\nRun `make release`, after [the tests](Unit_Testing.md).\n").await;

    heading("3. A leaked value is replaced, and then redacted");
    let leak = "The staging door code is 4417-9082.\n";
    create(&bob, "/memories/demo/office.md", leak).await;
    let leaked = store.read("demo/office.md").await?.record.id;
    store.write("demo/office.md", "# Office\nAsk reception for the staging door code.\n").await?;
    store.redact(leaked, Actor::user("you")).await?;
    if let Err(gone) = store.read_version(leaked).await {
        println!("Reading the old version: {gone}");
    }

    heading("4. History shows who wrote what");
    for version in
        store.versions(&Query { positions: start + 1..=u64::MAX, oldest_first: true, ..Query::default() }).await?
    {
        let path = version.path.as_ref().map_or("(redacted)", |path| path.as_str());
        println!("{:>3}  {:<12} {:<9} {path}", version.position(), version.created_by.to_string(), version.operation);
    }

    heading("5. A dream proposes a diff, and changes nothing yet");
    let dreams = store.dreams().await?;
    let job = dreams.run(&Tidy, Options::default()).await?;
    let proposal = dreams.proposal(&job.id).await?;
    println!("{}{}", proposal.diff(), proposal.summary());

    heading("6. It is applied, and the next session starts with a better context");
    dreams.apply(&job.id, &Selection::all()).await?;
    println!("{}", agent(&store, "cy")?.context().await?);
    Ok(())
}

fn agent(store: &NamedStore, id: &str) -> Outcome<Session> {
    Ok(Session::new([store.mount(Access::ReadWrite)])?.with_id(id))
}

async fn create(session: &Session, path: &str, text: &str) {
    call(session, json!({ "command": "create", "path": path, "file_text": text })).await;
}

async fn call(session: &Session, input: Value) {
    let command = input["command"].as_str().unwrap_or_default().to_owned();
    let reply = session.memory(input).await;
    let verdict = if reply.is_error { "REFUSED: " } else { "" };
    println!("{} {command}: {verdict}{}", session.id(), reply.text.trim_end().replace('\n', "\n    "));
}

fn heading(text: &str) {
    println!("\n== {text}\n");
}
