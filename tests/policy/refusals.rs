//! A host's policy, at every way into a store.

use std::sync::Arc;

use dreamstore::{
    Actor, Change, ChangeKind, Commit, Error, NamedStore, Operation, PlannedCommit, Result, Store, StoreExt, StoreInfo,
    Workspace,
    dream::Selection,
    erase::{self, Erasure, Needle},
    folder::Folder,
    server::Server,
    transcript::Event,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{MARKER, assert_gone, create, dream, newest, on_disk, record, session};

const REASON: &str = "this account may not keep that";

fn no_salaries(_: &StoreInfo, commit: &PlannedCommit) -> Result<(), String> {
    let names_one =
        commit.changes.iter().flat_map(|change| change.paths()).any(|path| path.as_str().contains("salary"));
    if names_one { Err(REASON.into()) } else { Ok(()) }
}

async fn guarded() -> Result<(Workspace, NamedStore)> {
    let workspace = Workspace::open("memory://").await?.with_policy(no_salaries);
    Ok((workspace.clone(), workspace.create("team").await?))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>) {
    assert!(matches!(&outcome, Err(Error::Refused { reason }) if reason == REASON), "{outcome:?}");
}

#[tokio::test]
async fn a_policy_sees_the_store_the_actor_and_the_paths_and_sizes_that_a_commit_comes_to() -> Result<()> {
    let (_dir, workspace, plain) = on_disk().await;
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let workspace = workspace.with_policy(move |store, commit| {
        log.lock().push((store.name.clone(), commit.clone()));
        Ok(())
    });
    let note = plain.write("a.md", "four").await?;
    let (store, moved) = (workspace.store("team").await?, Some("b.md".parse()?));
    let commit = Commit::by(Actor::user("ada")).with(Change::update(note.memory_id, moved, Some("eleven long".into())));
    store.commit(commit.with(Change::delete(note.memory_id))).await?;
    record(&store, "s1", Event::user("Hello.")).await;

    let seen = seen.lock();
    let [(name, notes), (_, transcript)] = &seen[..] else { panic!("{seen:?}") };
    let [edit, deletion] = &notes.changes[..] else { panic!("{notes:?}") };
    assert_eq!((name.as_str(), &notes.actor), ("team", &Actor::user("ada")));
    assert_eq!(Vec::from_iter(edit.paths().map(ToString::to_string)), ["/b.md", "/a.md"]);
    assert_eq!((edit.bytes_before, edit.bytes, edit.text()), (4, 11, Some("eleven long")));
    assert_eq!((deletion.operation, deletion.path.as_str(), deletion.bytes), (Operation::Deleted, "/b.md", 0));
    assert!(transcript.changes[0].is_transcript() && !edit.is_transcript());
    Ok(())
}

#[tokio::test]
async fn a_refusal_stops_the_whole_commit_and_reaches_the_model_with_its_reason() -> Result<()> {
    let (_, store) = guarded().await?;
    let writes = ["a.md", "salary.md"].map(|path| Change::write(path.parse().unwrap(), "1"));
    assert_refused(store.commit(Commit::by(Actor::Host).with_all(writes)).await);
    assert_refused(store.transcripts().await?.append("salary-talk", [Event::user("Hello.")]).await);
    let reply = create(&session(&store), "salary.md", "1").await;
    assert!(reply.is_error && reply.text.contains("refused") && reply.text.contains(REASON), "{reply:?}");
    assert!(!reply.text.contains("disk"));
    assert_eq!(store.usage().await?.total_bytes(), 0);
    Ok(())
}

#[tokio::test]
async fn a_sync_leaves_out_only_the_refused_file() -> Result<()> {
    let ((_, store), dir) = (guarded().await?, tempfile::tempdir().unwrap());
    for name in ["a.md", "salary.md", "z.md"] {
        std::fs::write(dir.path().join(name), "text").unwrap();
    }
    let synced = Folder::read_write(dir.path(), Actor::Host.into()).sync(&store).await?;
    assert!(matches!(&synced.skipped[..], [file] if file.to_string().contains(REASON)), "{synced:?}");
    assert_eq!(store.usage().await?.notes, 2);
    Ok(())
}

#[tokio::test]
async fn a_fork_or_a_copy_cannot_bring_in_what_is_refused() -> Result<()> {
    let (_dir, plain, store) = on_disk().await;
    store.write("salary.md", "1").await?;
    let (here, (there, _)) = (plain.with_policy(no_salaries), guarded().await?);
    assert_refused(here.fork("team", None, "trial").await);
    assert_refused(here.copy_to("team", &there).await);
    for workspace in [here, there] {
        assert_eq!((workspace.stores().await?.len(), workspace.unfinished().await?.len()), (1, 0));
    }
    Ok(())
}

#[tokio::test]
async fn a_refused_dream_keeps_its_proposal() -> Result<()> {
    let (_dir, workspace, plain) = on_disk().await;
    let store = workspace.with_policy(no_salaries).store("team").await?;
    record(&store, "s1", Event::user("pay => salary is paid monthly.")).await;
    let job = dream(&store).await;
    assert_refused(store.dreams().await?.apply(&job.id, &Selection::all()).await);
    plain.dreams().await?.apply(&job.id, &Selection::all()).await?;
    assert!(store.read("salary.md").await?.text.contains("paid monthly"));
    Ok(())
}

#[tokio::test]
async fn no_policy_can_block_an_erasure_or_a_prune() -> Result<()> {
    let (dir, workspace, plain) = on_disk().await;
    for (path, text) in [("a.md", "old"), ("a.md", MARKER), ("b.md", "forget-this-note")] {
        plain.write(path, text).await?;
    }
    for (id, text) in [("s1", MARKER), ("s2", "forget-this-talk"), ("s3", "prune-this-talk")] {
        record(&plain, id, Event::user(text)).await;
    }
    let workspace = workspace.with_policy(|_, _| panic!("a broken policy"));
    let store = workspace.store("team").await?;
    assert!(matches!(store.write("c.md", "").await, Err(Error::Refused { .. })));

    assert!(store.erase(&Erasure::of(Needle::text(MARKER)?)).await?.is_complete());
    store.forget_memory("b.md", Actor::user("ada")).await?;
    store.forget_transcript("s2", Actor::Host).await?;
    store.prune_transcripts(newest(0), Actor::Host).await?;
    erase::prune(&store, newest(1), Actor::Host).await?;
    for text in [MARKER, "forget-this", "prune-this"] {
        assert_gone(dir.path(), text);
    }
    workspace.delete("team").await.map(drop)
}

#[tokio::test]
async fn http_gives_a_status_that_clients_do_not_retry() -> Result<()> {
    let (workspace, store) = guarded().await?;
    store.configure(|settings| settings.quota.notes = Some(0)).await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1/memory_stores/{}/memories", listener.local_addr().unwrap(), store.id());
    tokio::spawn(Server::new(workspace, "test-key")?.serve(listener, std::future::pending()));
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    for (path, kind, says) in [("/salary.md", "permission_error", REASON), ("/a.md", "quota_exceeded_error", "quota")] {
        let request = client.post(&url).header("x-api-key", "test-key").json(&json!({ "path": path, "content": "1" }));
        let response = request.send().await.unwrap();
        assert_eq!((response.status().as_u16(), response.headers()["x-should-retry"].as_bytes()), (403, &b"false"[..]));
        let error = &response.json::<Value>().await.unwrap()["error"];
        assert!(error["type"] == kind && error["message"].as_str().unwrap().contains(says), "{error}");
    }
    Ok(())
}

#[test]
fn a_wrapper_can_read_a_commit() -> Result<()> {
    let write = Change::write("a.md".parse()?, "text").because("asked").when(dreamstore::Absent);
    let commit = Commit::by(Actor::user("ada"))
        .message("why")
        .with(write)
        .with(Change::delete("b.md".parse::<dreamstore::MemoryPath>()?));
    assert_eq!((commit.actor(), commit.reason(), commit.is_erasure()), (&Actor::user("ada"), Some("why"), false));
    let [write, delete] = commit.changes() else { panic!("{commit:?}") };
    assert_eq!((write.kind(), write.reason()), (ChangeKind::Write, Some("asked")));
    assert!(write.content().unwrap().as_bytes() == b"text" && write.precondition().unwrap().holds(None));
    assert_eq!((delete.kind(), delete.path().unwrap().as_str(), delete.content()), (ChangeKind::Delete, "/b.md", None));
    Ok(())
}

#[tokio::test]
async fn a_missing_an_ambiguous_and_a_deleted_store_are_told_apart() -> Result<()> {
    let (workspace, first) = guarded().await?;
    let second = workspace.create("team").await?;
    assert!(matches!(workspace.store("other").await, Err(Error::NotFound(_))));
    let both = [first.id(), second.id()];
    assert!(matches!(workspace.store("team").await, Err(Error::AmbiguousName { ids, .. }) if ids == both));
    workspace.delete(first.id()).await?;
    assert!(matches!(first.read("a.md").await, Err(Error::StoreDeleted)));
    Ok(())
}
