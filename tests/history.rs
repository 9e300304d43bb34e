//! Diff, blame, restore and revert.

mod common;

use std::collections::BTreeMap;

use dreamstore::{
    Actor, Change, Commit, Error, Evidence, MemoryId, MemoryPath, Position, Prefix, Record, Source, Store, StoreExt,
    backend::MemoryStore, history,
};
use futures_util::TryStreamExt;

fn path(text: &str) -> MemoryPath {
    text.parse().unwrap()
}

fn by_owner() -> Commit {
    Commit::by(Actor::user("ada"))
}

async fn change(store: &dyn Store, session: &str, change: Change) -> Record {
    store.commit(Commit::by(Actor::session(session)).with(change)).await.unwrap().into_version().unwrap()
}

async fn write(store: &dyn Store, session: &str, to: &str, text: &str) -> Record {
    change(store, session, Change::write(path(to), text)).await
}

async fn notes(store: &dyn Store) -> BTreeMap<String, (MemoryId, String)> {
    let notes =
        store.memories(Prefix::root()).map_ok(|note| (note.path.to_string(), (note.record.memory_id, note.text)));
    notes.try_collect().await.unwrap()
}

async fn authors(store: &dyn Store, of: &str) -> Vec<String> {
    let lines = history::blame(store, of).await.unwrap();
    lines.iter().map(|line| format!("{}{}", line.actor, if line.after_gap { "?" } else { "" })).collect()
}

/// Writes each version in turn, reverts the session `bad`, and gives the text and whether all was undone.
async fn without_bad(versions: &[(&str, &str)]) -> (Option<String>, bool) {
    let store = MemoryStore::default();
    for (session, text) in versions {
        write(&store, session, "a.md", text).await;
    }
    let undone = history::revert(&store, Actor::session("bad"), by_owner()).await.unwrap();
    let again = history::revert(&store, Actor::session("bad"), by_owner()).await.unwrap();
    assert_eq!(again.versions, [], "a second revert has nothing to do");
    assert_eq!(again.left, undone.left, "a second revert finds no new conflict");
    (store.get("a.md").await.unwrap().map(|note| note.text), undone.left.is_empty())
}

#[tokio::test]
async fn a_diff_shows_edits_renames_and_gaps_but_not_round_trips() {
    let store = MemoryStore::default();
    let first = write(&store, "s", "a.md", "one\ntwo\n").await;
    write(&store, "s", "same.md", "x\n").await;
    write(&store, "s", "same.md", "y\n").await;
    write(&store, "s", "same.md", "x\n").await;
    change(&store, "s", Change::update(path("a.md"), Some(path("b.md")), Some("one\n2\n".into()))).await;

    let diffs = history::diff_store(&store, 2, 5).await.unwrap();
    assert_eq!(diffs.len(), 1);
    assert_eq!(diffs[0].to_string(), "--- a/a.md\n+++ b/b.md\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n");
    assert_eq!((diffs[0].added(), diffs[0].removed()), (1, 1));
    let versions = store.history("b.md", 2).await.unwrap();
    assert_eq!(history::diff_versions(&*versions[1], &*versions[0]).await.unwrap(), diffs[0]);

    store.redact(first.id, Actor::Host).await.unwrap();
    assert_eq!(history::diff_store(&store, 2, 5).await.unwrap()[0].hunks, None);
    assert_eq!(history::diff_versions(&*versions[1], &*versions[0]).await.unwrap().hunks, None);
    assert!(matches!(history::diff_store(&store, 2, 99).await, Err(Error::PositionLost { .. })));
}

#[tokio::test]
async fn blame_follows_renames_and_ignores_line_endings() {
    let store = MemoryStore::default();
    write(&store, "a", "old.md", "one\ntwo").await;
    change(&store, "b", Change::write(path("old.md"), "one\nnew\ntwo\n").because("Learned it")).await;
    change(&store, "c", Change::rename(path("old.md"), path("new.md"))).await;
    write(&store, "d", "new.md", "\u{feff}one\r\nnew\r\ntwo\r\n").await;
    assert_eq!(authors(&store, "new.md").await, ["session:a", "session:b", "session:a"]);
    assert_eq!(history::blame(&store, "new.md").await.unwrap()[1].reason.as_deref(), Some("Learned it"));
}

#[tokio::test]
async fn blame_admits_gaps() {
    let store = MemoryStore::default();
    write(&store, "a", "a.md", "one\n").await;
    let hidden = write(&store, "b", "a.md", "one\ntwo\n").await;
    let third = write(&store, "c", "a.md", "one\ntwo\nthree\n").await;
    write(&store, "d", "a.md", "one\ntwo\nthree\nfour\n").await;
    store.redact(hidden.id, Actor::Host).await.unwrap();
    assert_eq!(authors(&store, "a.md").await, ["session:a", "session:c?", "session:c?", "session:d"]);
    store.commit(Change::prune_before(third.id).into()).await.unwrap();
    assert_eq!(authors(&store, "a.md").await, ["session:c?", "session:c?", "session:c?", "session:d"]);
}

#[tokio::test]
async fn a_restored_line_still_leads_to_its_evidence() {
    let store = MemoryStore::default();
    let source = Source::Event { session: "s1".into(), event: "e1".into() };
    let evidence =
        Evidence { line: "- Likes tea".into(), quote: "I like tea".into(), source, said_at: None, tool_output: false };
    let dreamed =
        change(&store, "d", Change::write(path("a.md"), "# Ada\n  - Likes tea\n").citing([evidence.clone()])).await;
    write(&store, "s", "a.md", "# Ada\n").await;
    store.delete("a.md").await.unwrap();
    history::restore(&store, "a.md", dreamed.position(), by_owner()).await.unwrap();

    let lines = history::blame(&store, "a.md").await.unwrap();
    assert_eq!((&lines[0].evidence, &lines[1].evidence), (&vec![], &vec![evidence]));
    assert_eq!(store.read("a.md").await.unwrap().record.memory_id, dreamed.memory_id);
}

#[tokio::test]
async fn restoring_a_note_follows_its_rename_and_never_revives_redacted_text() {
    let store = MemoryStore::default();
    let first = write(&store, "s", "a.md", "one\n").await;
    store.rename("a.md", "b.md").await.unwrap();
    write(&store, "s", "b.md", "two\n").await;
    history::restore(&store, "b.md", 1, by_owner()).await.unwrap();
    assert_eq!(notes(&store).await, [("/b.md".into(), (first.memory_id, "one\n".into()))].into());

    store.redact(first.id, Actor::Host).await.unwrap();
    assert!(matches!(history::restore(&store, "b.md", 1, by_owner()).await, Err(Error::Redacted(_))));
    let undone = history::restore_store(&store, 1, by_owner()).await.unwrap();
    assert_eq!((undone.versions.len(), undone.left.len()), (0, 1));
    assert!(matches!(store.commit(Change::require_text(first.id).into()).await, Err(Error::Redacted(_))));
}

#[tokio::test]
async fn any_history_can_be_restored_to_any_position() {
    for seed in 0..40 {
        let (store, mut random) = (MemoryStore::default(), fastrand::Rng::with_seed(seed));
        let mut past = BTreeMap::<Position, _>::from([(0, notes(&store).await)]);
        for step in 0..60 {
            let mut any = || path(["a", "b", "c", "a/x", "a/y", "b/x/z"][random.usize(..6)]);
            let (one, other) = (any(), any());
            match random.u8(..8) {
                0..3 => drop(store.write(one, format!("{step}\n")).await),
                3..6 => drop(store.rename(one, other).await),
                6 => drop(store.delete(one).await),
                _ => {
                    let (&position, wanted) = random.choice(&past).unwrap();
                    let undone = history::restore_store(&store, position, by_owner()).await.unwrap();
                    assert_eq!((&notes(&store).await, undone.left), (wanted, vec![]), "seed {seed}");
                }
            }
            past.insert(store.status().await.unwrap().position(), notes(&store).await);
        }
        store.verify().await.unwrap();
    }
}

#[tokio::test]
async fn revert_keeps_later_edits_even_next_to_the_reverted_lines() {
    let kept = |text: &str| (Some(text.to_owned()), true);
    assert_eq!(without_bad(&[("ok", "a\n"), ("bad", "a\nX\n"), ("ok", "a\nX\nb\n")]).await, kept("a\nb\n"));
    assert_eq!(without_bad(&[("ok", "a\nb\n"), ("bad", "a\nX\n"), ("ok", "A\nX\n")]).await, kept("A\nb\n"));
    assert_eq!(without_bad(&[("bad", "X\n"), ("ok", "X\nb\n"), ("bad", "Y\nb\nZ\n")]).await, kept("b\n"));
    assert_eq!(without_bad(&[("ok", "a\n"), ("bad", "a\nX\nY\n"), ("ok", "a\nX\nb\nY\n")]).await, kept("a\nb\n"));
    assert_eq!(without_bad(&[("ok", "a"), ("bad", "a\nX"), ("ok", "a\nX\nb")]).await.0.unwrap().trim_end(), "a\nb");
    assert_eq!(without_bad(&[("bad", "X\n"), ("bad", "Y\n")]).await, (None, true));
}

#[tokio::test]
async fn revert_undoes_what_it_can_around_a_line_that_another_rewrote() {
    let versions = [("ok", "a\nb\n"), ("bad", "X\na\nb\nY\nZ\n"), ("ok", "X\na\nb\nfixed\nZ\n")];
    assert_eq!(without_bad(&versions).await.0.unwrap(), "a\nb\nfixed\n");
    let versions = [("ok", "port 80\n\nb\n"), ("bad", "port 0\n\nb\nX\n"), ("ok", "port 443\n\nb\nX\n")];
    assert_eq!(without_bad(&versions).await, (Some("port 443\n\nb\n".into()), false));
}

#[tokio::test]
async fn a_line_that_was_put_back_and_then_edited_is_no_conflict() {
    let versions = [("ok", "port 80\n"), ("bad", "port 0\n"), ("ok", "port 80\n"), ("ok", "port 443\n")];
    assert_eq!(without_bad(&versions).await, (Some("port 443\n".into()), true));
}

#[tokio::test]
async fn revert_undoes_deletions_and_renames_in_one_commit() {
    let store = MemoryStore::default();
    for name in ["gone.md", "moved.md", "taken.md"] {
        write(&store, "ok", name, "old\n").await;
    }
    let mut wanted = notes(&store).await;
    let bad = Commit::by(Actor::Dream("d1".into()))
        .with(Change::delete(path("gone.md")))
        .with(Change::delete(path("taken.md")))
        .with(Change::rename(path("moved.md"), path("elsewhere.md")));
    let bad = store.commit(bad).await.unwrap();
    write(&store, "ok", "elsewhere.md", "old\nnew\n").await;
    let newcomer = write(&store, "ok", "taken.md", "mine\n").await;

    let undone = history::revert(&store, bad.commit_id, by_owner()).await.unwrap();
    wanted.get_mut("/moved.md").unwrap().1.push_str("new\n");
    wanted.insert("/taken.md".into(), (newcomer.memory_id, "mine\n".into()));
    assert_eq!(notes(&store).await, wanted);
    assert_eq!((undone.position, &undone.left[0].path), (newcomer.position() + 1, &Some(path("taken.md"))));
    assert!(matches!(history::revert(&store, Actor::session("nobody"), by_owner()).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn reverting_a_session_removes_its_lines_and_no_others() {
    for seed in 0..100 {
        let (store, mut random) = (MemoryStore::default(), fastrand::Rng::with_seed(seed));
        let mut lines = Vec::new();
        for step in 0..20 {
            let session = if step == 3 || random.u8(..3) == 0 { "bad" } else { "ok" };
            lines.insert(random.usize(..=lines.len()), format!("{session} {step}\n"));
            write(&store, session, "a.md", &lines.concat()).await;
        }
        history::revert(&store, Actor::session("bad"), by_owner()).await.unwrap();
        lines.retain(|line| line.starts_with("ok"));
        let again = history::revert(&store, Actor::session("bad"), by_owner()).await.unwrap();
        assert_eq!((again.versions, again.left), (vec![], vec![]), "seed {seed}");
        assert_eq!(store.read("a.md").await.unwrap().text, lines.concat(), "seed {seed}");
    }
}

#[test]
fn the_commands_find_and_cure_a_poisoned_note() {
    let cli = common::cli::Cli::new();
    for (session, text) in [("s1", "a\n"), ("s2", "a\nX\n"), ("s3", "a\nX\nb\n")] {
        cli.feed(&["write", "team", "a.md", "--session", session], text).ok();
    }
    assert!(cli.run(&["diff", "team", "a.md"]).ok().ends_with(" X\n+b\n"));
    assert_eq!(cli.json(&["blame", "team", "a.md"])[1]["actor"], "session:s2");
    assert!(cli.run(&["revert", "team", "--session", "s2", "--dry-run"]).ok().contains("\n-X\n"));
    assert_eq!(cli.run(&["cat", "team", "a.md"]).ok(), "a\nX\nb\n");
    cli.run(&["revert", "team", "--session", "s2"]).ok();
    assert_eq!(cli.run(&["cat", "team", "a.md"]).ok(), "a\nb\n");
    cli.run(&["revert", "team", "--commit", "4"]).ok();
    assert_eq!(cli.run(&["cat", "team", "a.md"]).ok(), "a\nX\nb\n");
    cli.run(&["restore", "team", "--at", "1"]).ok();
    assert_eq!(cli.run(&["cat", "team", "a.md"]).ok(), "a\n");
    cli.run(&["revert", "team", "--dream", "none"]).fails(1, "does not exist");
}

#[tokio::test]
async fn blame_refuses_a_note_of_too_many_lines_and_doubts_what_follows_one() {
    let store = dreamstore::backend::MemoryStore::default();
    store.configure(|settings| settings.max_memory_bytes = 1 << 20).await.unwrap();
    store.write("a.md", "\n".repeat(500_001)).await.unwrap();
    assert!(matches!(history::blame(&store, "a.md").await, Err(dreamstore::Error::TooLarge { .. })));
    store.write("a.md", "\n").await.unwrap();
    assert!(history::blame(&store, "a.md").await.unwrap()[0].after_gap);
}
