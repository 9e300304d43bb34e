//! Workspaces that a release wrote keep opening whole.
//!
//! `tests/formats` holds one of each stored format, with what it must read as. They are never
//! rewritten: a new format gets a new folder, from `cargo test --all-features --test formats -- --ignored`.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use dreamstore::{
    Actor, Change, Commit, Prefix, Query, Result, Store, StoreExt, Workspace,
    backend::{ObjectBackend, Open},
    dream::{Options, Selection, Tidy},
    transcript::Event,
};
use futures_util::TryStreamExt;
use object_store::local::LocalFileSystem;
use serde_json::{Value, json};

/// The first two have the records of dreams as whole files, and the others as numbered changes.
const FORMATS: [&str; 4] = ["local-1", "object-1", "local-1-changes", "local-2"];

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(name)
}

async fn open(format: &str, dir: &Path, mode: Open) -> Result<Workspace> {
    if format.starts_with("local") {
        return Workspace::open_as(dir, mode).await;
    }
    let files = Arc::new(LocalFileSystem::new_with_prefix(dir).unwrap());
    Workspace::on(Arc::new(ObjectBackend::new(files, "").checkpoint_every(4)), mode).await
}

/// Everything that a user can read.
async fn contents(workspace: &Workspace) -> Result<Value> {
    let store = workspace.store("team").await?;
    store.verify().await?;
    let versions = store.versions(&Query::default()).await?;
    let texts: Vec<_> = store.load(versions.clone()).await?.into_iter().map(|memory| memory.text).collect();
    let notes: Vec<_> = store.walk(Prefix::root()).map_ok(|head| head.path).try_collect().await?;
    let (dreams, mut proposals) = (store.dreams().await?, Vec::new());
    for job in dreams.jobs().await? {
        proposals.push(json!([job.id, job.review, dreams.proposal(&job.id).await?.diff()]));
    }
    Ok(json!({
        "store": [store.id(), store.info().name],
        "size_limit": store.status().await?.settings.max_memory_bytes,
        "versions": versions,
        "texts": texts,
        "notes": notes,
        "events": store.transcripts().await?.read("s1", ..).await?,
        "dreams": proposals,
    }))
}

#[tokio::test]
async fn each_format_opens_whole_and_takes_writes() -> Result<()> {
    for format in FORMATS {
        let copy = tempfile::tempdir().unwrap();
        for entry in walkdir::WalkDir::new(sample(format)).into_iter().map(Result::unwrap) {
            let to = copy.path().join(entry.path().strip_prefix(sample(format)).unwrap());
            if entry.file_type().is_dir() { fs::create_dir_all(to) } else { fs::copy(entry.path(), to).map(drop) }
                .unwrap();
        }
        let expected: Value = serde_json::from_slice(&fs::read(sample(&format!("{format}.json"))).unwrap()).unwrap();
        let workspace = open(format, copy.path(), Open::Existing).await?;
        assert_eq!(contents(&workspace).await?, expected, "{format}");
        let store = workspace.store("team").await?;
        let dreams = store.dreams().await?;
        dreams.apply(&dreams.jobs().await?[0].id, &Selection::all()).await?;
        assert!(store.read("MEMORY.md").await?.text.contains("later.md"));
        if format.starts_with("local") {
            let sizes = store.memories(Prefix::root()).map_ok(|note| note.text.len() as u64);
            let note_bytes = sizes.try_collect::<Vec<_>>().await?.iter().sum();
            assert_eq!(store.status().await?.usage().map(|usage| usage.note_bytes), Some(note_bytes), "{format}");
        }
    }
    Ok(())
}

#[tokio::test]
#[ignore = "writes a sample of any format that has none"]
async fn write_missing_samples() -> Result<()> {
    for format in FORMATS.into_iter().filter(|format| !sample(format).exists()) {
        fs::create_dir_all(sample(format)).unwrap();
        let workspace = open(format, &sample(format), Open::Create).await?;
        let store = workspace.create("team").await?;
        store.configure(|settings| settings.max_memory_bytes = 50_000).await?;
        store.write("deploy.md", "pruned").await?;
        let kept = store.write("deploy.md", "\u{feff}# Déployer\r\n記憶\r\n").await?;
        store.change(Change::prune_before(kept.id)).await?;
        let leak = store.write("office.md", "redacted").await?;
        let rewrite = Change::write("office.md".parse()?, "A long line. ".repeat(100));
        store.commit(Commit::by(Actor::session("s1")).message("Why").with(rewrite)).await?;
        store.redact(leak.id, Actor::user("ada")).await?;
        store.rename("deploy.md", "ops/deploy.md").await?;
        store.write("gone.md", "deleted").await?;
        store.delete("gone.md").await?;
        let events =
            [Event::user("Ship it."), Event::tool_call("1", "bash", "make ship"), Event::tool_result("1", "Done.")];
        store.transcripts().await?.append("s1", events).await?;
        let dreams = store.dreams().await?;
        dreams.run(&Tidy, Options { auto_apply: true, ..Options::default() }).await?;
        store.write("later.md", "# Later").await?;
        dreams.run(&Tidy, Options::default()).await?;
        fs::write(sample(&format!("{format}.json")), format!("{:#}\n", contents(&workspace).await?)).unwrap();
    }
    Ok(())
}
