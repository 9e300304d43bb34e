use dreamstore::{Error, StoreDetails, StoreExt, Workspace, backend::Open};

use crate::common::files_holding;

fn metadata<const N: usize>(pairs: [(&str, Option<&str>); N]) -> StoreDetails {
    let metadata = pairs.into_iter().map(|(key, value)| (key.into(), value.map(Into::into))).collect();
    StoreDetails { metadata, ..Default::default() }
}

#[tokio::test]
async fn stores_are_found_by_id_or_by_a_name_of_their_own() {
    let workspace = Workspace::open("memory://").await.unwrap();
    let first = workspace.create("team").await.unwrap();
    assert_eq!(workspace.store("team").await.unwrap().id(), first.id());
    let second = workspace.create("team").await.unwrap();
    let ambiguous = workspace.store("team").await.unwrap_err().to_string();
    assert!(ambiguous.contains(first.id()) && ambiguous.contains(second.id()), "{ambiguous}");
    assert_eq!(workspace.stores().await.unwrap(), [second.info().clone(), first.info().clone()]);
    workspace.update(first.id(), &"old/../team".into()).await.unwrap();
    assert_eq!(workspace.store("team").await.unwrap().id(), second.id());
    assert_eq!(workspace.store("old/../team").await.unwrap().id(), first.id());
    assert!(matches!(workspace.store("../catalog").await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn details_are_patched_within_their_limits() {
    let workspace = Workspace::open("memory://").await.unwrap();
    let store = workspace.create("team").await.unwrap();
    store.write("a", "").await.unwrap();
    assert_eq!(&workspace.info("team").await.unwrap(), store.info());
    workspace.update("team", &metadata([("a", Some("1")), ("b", Some("2"))])).await.unwrap();
    let info = workspace.update("team", &metadata([("a", None), ("c", Some("3"))])).await.unwrap();
    assert_eq!(info.metadata, [("b".into(), "2".into()), ("c".into(), "3".into())].into());
    assert!(info.updated_at > info.created_at);
    let crowded = (0..15).map(|n| (n.to_string(), Some(String::new()))).collect();
    for bad in [
        "".into(),
        "a\nb".into(),
        "n".repeat(256).as_str().into(),
        StoreDetails { description: Some("d".repeat(1025)), ..Default::default() },
        StoreDetails { metadata: crowded, ..Default::default() },
        metadata([(&"k".repeat(65), Some(""))]),
        metadata([("k", Some(&"v".repeat(513)))]),
    ] {
        assert!(workspace.update("team", &bad).await.is_err(), "{bad:?}");
    }
    assert_eq!(workspace.info("team").await.unwrap(), info);
}

#[tokio::test]
async fn archiving_and_deleting_reach_handles_that_are_already_open() {
    let dir = tempfile::tempdir().unwrap();
    let store = Workspace::open(dir.path()).await.unwrap().create("project-zanzibar").await.unwrap();
    store.write("a", "marker-in-a-note").await.unwrap();
    let other = Workspace::open(dir.path()).await.unwrap();
    let archived = other.archive(store.id()).await.unwrap();
    assert_eq!(other.archive(store.id()).await.unwrap(), archived);
    assert!(matches!(store.write("a", "2").await, Err(Error::Archived)));
    assert!(matches!(other.update(store.id(), &"new".into()).await, Err(Error::Archived)));
    other.delete(store.id()).await.unwrap();
    assert!(matches!(store.delete("a").await, Err(Error::StoreDeleted)));
    assert!(other.stores().await.unwrap().is_empty());
    for text in ["marker-in-a-note", "project-zanzibar"] {
        assert_eq!(files_holding(dir.path(), text), [""; 0].map(std::path::PathBuf::from));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_openers_share_one_new_store() {
    let dir = tempfile::tempdir().unwrap();
    let open = |root| async { Workspace::open(root).await?.open_or_create("team").await };
    let racers: tokio::task::JoinSet<_> = (0..8).map(|_| open(dir.path().join("new"))).collect();
    let stores: Vec<_> = racers.join_all().await.into_iter().map(Result::unwrap).collect();
    assert!(stores.iter().all(|store| store.id() == stores[0].id()));
    // The catalog, the store and its transcripts.
    assert_eq!(std::fs::read_dir(dir.path().join("new")).unwrap().count(), 3);
}

#[tokio::test]
async fn a_read_only_workspace_makes_and_changes_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().join("memory");
    assert!(matches!(Workspace::open_as(&root, Open::ReadOnly).await, Err(Error::NotFound(_))));
    assert!(!root.exists());
    Workspace::open(&root).await.unwrap().create("team").await.unwrap().write("a", "1").await.unwrap();
    let workspace = Workspace::open_as(&root, Open::ReadOnly).await.unwrap();
    let store = workspace.store("team").await.unwrap();
    assert_eq!(store.read("a").await.unwrap().text, "1");
    assert!(matches!(store.write("a", "2").await, Err(Error::ReadOnly(_))));
    assert!(matches!(workspace.delete("team").await, Err(Error::ReadOnly(_))));
}

#[tokio::test]
async fn a_name_that_equals_another_stores_id_opens_a_store_of_its_own() {
    let workspace = Workspace::open("memory://").await.unwrap();
    let private = workspace.create("private").await.unwrap();
    let named = workspace.open_or_create(private.id()).await.unwrap();
    assert_ne!(named.id(), private.id());
    assert_eq!(workspace.open_or_create(private.id()).await.unwrap().id(), named.id());
}

#[tokio::test]
async fn a_session_stops_reading_once_its_store_is_deleted() {
    use dreamstore::session::{Access, Call, Session};
    use serde_json::json;

    let dir = tempfile::tempdir().unwrap();
    let bucket =
        dreamstore::backend::ObjectBackend::new(std::sync::Arc::new(object_store::memory::InMemory::new()), "w");
    let bucket = Workspace::on(std::sync::Arc::new(bucket), Default::default()).await;
    for workspace in [Workspace::open("memory://").await, Workspace::open(dir.path()).await, bucket] {
        let workspace = workspace.unwrap();
        let store = workspace.create("team").await.unwrap();
        store.write("a.md", "Plums.").await.unwrap();
        store.transcripts().await.unwrap().append("s1", [dreamstore::transcript::Event::user("Plums.")]).await.unwrap();
        let session = Session::new([store.mount(Access::ReadWrite)]).unwrap();
        let reads = [
            Call::new("memory", json!({"command": "view", "path": "/memories/a.md"})),
            Call::new("memory", json!({"command": "view", "path": "/memories"})),
            Call::new("memory_history", json!({"path": "/memories/a.md"})),
            Call::new("memory_search", json!({"query": "plums"})),
            Call::new("memory_search", json!({"query": "Plums", "mode": "exact"})),
            Call::new("memory_transcript", json!({"session": "s1"})),
        ];
        assert!(session.call_all(&reads).await.iter().all(|reply| !reply.is_error));
        workspace.delete("team").await.unwrap();
        for reply in session.call_all(&reads).await {
            assert!(reply.is_error && !reply.text.contains("Plums"), "{reply:?}");
        }
    }
}
