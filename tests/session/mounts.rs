//! What a session can and cannot reach.

use std::sync::Arc;

use dreamstore::{Store, backend::MemoryStore, session::Mount, transcript::Event};

use super::*;

#[tokio::test]
async fn many_stores_sit_under_their_names() {
    let mut stores = Vec::new();
    for n in 0..12 {
        stores.push(named_store(&format!("Team #{n}"), &[("a.md", &format!("note {n}"))]).await);
    }
    let session = Session::new(stores.iter().map(|store| store.mount(Access::ReadWrite))).unwrap();
    let listing = viewed(&session.memory(view("/memories/")).await.ok());
    assert_eq!(listing[..3], ["/memories", "/memories/team-0/", "/memories/team-0/a.md"]);
    assert_eq!(listing.len(), 25);
    session.memory(create("/memories/team-11/b.md", "b")).await.ok();
    assert_eq!(text(&stores[11], "b.md").await, "b");
    let found = call(&session, "memory_search", json!({"query": "note 7", "mode": "exact"})).await.ok();
    assert_eq!(results(&found), "/memories/team-7/a.md:1\n    note 7");

    session.memory(create(A, "")).await.fails("/memories/team-0, /memories/team-1,");
    session.memory(delete("/memories/team-0")).await.fails("directory itself");
    session.memory(rename("/memories/team-0/a.md", "/memories/team-1/c.md")).await.fails("one store to another");
    assert!(session.record([Event::user("hi")]).await.unwrap_err().to_string().contains("record_to"));
}

#[tokio::test]
async fn bad_mounts_are_refused() {
    let mount = Mount::new("Notes", Arc::new(MemoryStore::default()), Access::ReadWrite);
    let refusal = |mounts: &[Mount]| Session::new(mounts.to_vec()).unwrap_err().to_string();
    assert!(refusal(&[]).contains("at least one"));
    assert!(refusal(&[mount.clone(), mount.clone().named("notes!")]).contains("two mounts are called `notes`"));
    assert!(refusal(&[mount.instructions("x".repeat(4097))]).contains("too large"));
}

#[tokio::test]
async fn a_read_only_mount_refuses_every_write() {
    let (store, own) = (store_with(&[("a.md", "a")]).await, named_store("own", &[("b.md", "b")]).await);
    let session = Session::new([store.mount(Access::ReadOnly), own.mount(Access::ReadWrite)]).unwrap();
    session.memory(view("/memories/team/a.md")).await.ok();
    for call in every_write("/memories/team/a.md") {
        session.call(&call).await.fails("/memories/team is read-only");
    }
    session.memory(rename("/memories/own/b.md", "/memories/team/b.md")).await.fails("read-only");
    assert_eq!(store.status().await.unwrap().position(), 1);

    let lone = Session::new([store.mount(Access::ReadOnly)]).unwrap();
    assert!(lone.tools().iter().all(|tool| tool.read_only));
    assert!(lone.record([Event::user("hi")]).await.is_err());
}

#[tokio::test]
async fn a_subtree_shows_nothing_outside_it() {
    let files =
        [("MEMORY.md", "private [[a]]"), ("ada2/b.md", "private"), ("was.md", "private"), ("ada/MEMORY.md", "[[a]]")];
    let store = store_with(&files).await;
    let outside = store.read("was.md").await.unwrap().record.id;
    store.write("was.md", "public").await.unwrap();
    store.rename("was.md", "ada/a.md").await.unwrap();
    store.configure(|settings| settings.max_memory_bytes = 999).await.unwrap();
    store.transcripts().await.unwrap().append("s0", [Event::user("private")]).await.unwrap();
    let session = Session::new([store.mount(Access::ReadWrite).within("ada".parse().unwrap())]).unwrap();

    let mut replies = vec![session.context().await.unwrap()];
    for (tool, input) in [
        ("memory_list", json!({})),
        ("memory_read", json!({"path": "../MEMORY.md"})),
        ("memory_read", json!({"path": "system:/settings.json"})),
        ("memory_read", json!({"path": A, "version": outside})),
        ("memory_history", json!({"path": A})),
        ("memory_backlinks", json!({"path": A})),
        ("memory_search", json!({"query": "private"})),
        ("memory_search", json!({"query": "private", "in": "transcripts"})),
        ("memory_search", json!({"query": ".", "mode": "regex"})),
        ("memory_search", json!({"query": ".", "mode": "regex", "session": "s0"})),
        ("memory_transcript", json!({"session": "s0"})),
        ("memory_rename", json!({"old_path": A, "new_path": "c.md", "update_links": true})),
    ] {
        replies.push(call(&session, tool, input).await.text);
    }
    let replies = replies.join("\n");
    for hidden in ["private", "ada", "was.md", "max_memory_bytes"] {
        assert!(!replies.contains(hidden), "{hidden} in {replies}");
    }
    assert!(replies.contains("public") && replies.contains("Links to /memories/a.md:\n/memories/MEMORY.md:1"));
    assert_eq!([text(&store, "MEMORY.md").await, text(&store, "ada/MEMORY.md").await], ["private [[a]]", "[[c]]"]);
}

#[tokio::test]
async fn reads_are_counted_without_a_write() {
    let store = store_with(&[("a.md", "a")]).await;
    let session = open(&store);
    session.memory(view(A)).await.ok();
    call(&session, "memory_read", json!({"path": "a.md"})).await.ok();
    assert_eq!(session.reads()["team"]["/a.md"], 2);
    assert_eq!(store.status().await.unwrap().position(), 1);
}
