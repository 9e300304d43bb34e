//! Exporting all that a store holds.

use std::{fs, path::Path};

use dreamstore::{Actor, Result, StoreExt, dream::Selection, transcript::Event};
use serde_json::Value;

use crate::{
    MARKER, assert_gone,
    common::{cli::Cli, files_holding},
    dream, on_disk, record,
};

fn read(dir: &Path, name: &str) -> String {
    fs::read_to_string(dir.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[tokio::test]
async fn an_export_has_the_notes_their_history_the_transcripts_and_the_dreams() -> Result<()> {
    let ((_dir, _, store), out) = (on_disk().await, tempfile::tempdir().unwrap());
    let secret = store.write("people/ada.md", MARKER).await?;
    store.write("people/ada.md", "Likes tea.").await?;
    store.write("people/ada.md", "\u{feff}Likes gin.\r\n").await?;
    store.redact(secret.id, Actor::Host).await?;
    store.write("gone.md", "A deleted note.").await?;
    store.delete("gone.md").await?;
    record(&store, "s1", Event::user("db => Postgres listens on port 5433.\nuser, event 9")).await;
    let job = dream(&store).await;
    store.dreams().await?.apply(&job.id, &Selection::all()).await?;

    let (exported, out) = (store.export_all(&out).await?, out.path());
    assert_eq!((exported.notes, exported.transcripts, exported.events), (store.usage().await?.notes, 1, 1));
    assert_eq!(read(out, "notes/people/ada.md"), "\u{feff}Likes gin.\r\n");
    assert_eq!(read(out, "history/notes/people/ada.md/00000002.md"), "Likes tea.");
    assert_eq!(files_holding(&out.join("history/notes/gone.md"), "A deleted note.").len(), 1);
    let history = read(out, "history.txt");
    assert!(
        ["deleted /gone.md, by host", "was erased", "rests on \""].iter().all(|it| history.contains(it)),
        "{history}"
    );
    for line in read(out, "history.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let size = line["file"].as_str().filter(|_| line["space"] == "notes").map(|file| read(out, file).len() as u64);
        assert!(line["space"] != "notes" || size == line["content_size_bytes"].as_u64(), "{line}");
    }
    assert!(read(out, "transcripts/s1.txt").contains("    db => Postgres listens on port 5433.\n    user, event 9\n"));
    assert!(!files_holding(&out.join("dreams").join(&job.id), "5433").is_empty());
    assert_eq!(serde_json::from_str::<Value>(&read(out, "store.json")).unwrap()["store"]["name"], "team");
    assert_gone(out, MARKER);
    Ok(())
}

#[tokio::test]
async fn hostile_names_lose_nothing_and_stay_inside_a_private_folder() -> Result<()> {
    let ((_dir, _, store), parent) = (on_disk().await, tempfile::tempdir().unwrap());
    let paths = [".git/hooks/pre-commit", r"..\..\up.md", &"long".repeat(100), "nul", "A.md", "a.md"];
    for (number, path) in paths.into_iter().enumerate() {
        store.write(path, format!("text {number}")).await?;
    }
    for (number, id) in ["../../up", "/etc/x", "..", &"é".repeat(128)].into_iter().enumerate() {
        record(&store, id, Event::user(format!("talk {number}"))).await;
    }
    let out = parent.path().join("out");
    store.export_all(&out).await?;
    for text in (0..6).map(|n| format!("text {n}")).chain((0..4).map(|n| format!("talk {n}"))) {
        assert_eq!(files_holding(&out, &text).len(), 2, "{text}");
    }
    assert!(read(&out, "renamed.txt").contains("notes/.git/hooks/pre-commit") && !out.join("notes/.git").exists());
    assert_eq!(fs::read_dir(&parent).unwrap().count(), 1);
    #[cfg(unix)]
    for entry in walkdir::WalkDir::new(&out).into_iter().map(Result::unwrap) {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&entry.metadata().unwrap()) & 0o077, 0, "{entry:?}");
    }
    Ok(())
}

#[test]
fn the_command_exports_to_a_new_folder_only() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "a.md"], "text").ok();
    assert_eq!(cli.json(&["store", "export", "team", "out"])["notes"], 1);
    assert_eq!(read(cli.dir.path(), "out/notes/a.md"), "text");
    cli.run(&["store", "export", "team", "out"]).fails(1, "is not empty");
}
