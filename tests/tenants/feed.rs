use std::{collections::BTreeMap, sync::Arc, time::Duration};

use dreamstore::{
    ChangedStore, FeedCursor, Store, StoreExt, Workspace,
    backend::{ObjectBackend, Open},
};

use crate::{
    cli::Cli,
    probe::{AfterLanding, Probe},
    say,
};

/// Reads on from `cursor`, and gives each store's id with the aspects that changed.
async fn read(workspace: &Workspace, cursor: &mut FeedCursor) -> Vec<String> {
    let changes = workspace.changes(cursor.to_string().parse().unwrap()).await.unwrap();
    *cursor = changes.cursor;
    let describe = |store: &ChangedStore| {
        let fields: BTreeMap<String, serde_json::Value> = serde_json::from_value(serde_json::json!(store)).unwrap();
        let changed = fields.into_iter().filter(|(_, value)| *value == true).map(|(name, _)| name);
        changed.fold(store.id.clone(), |line, name| format!("{line} {name}"))
    };
    changes.stores.iter().map(describe).collect()
}

const NOTHING: [&str; 0] = [];

async fn tells_each_kind_of_change(writer: Workspace, reader: Workspace) {
    let (ann, bob) = (writer.create("ann").await.unwrap(), writer.create("bob").await.unwrap());
    let (a, b, mut cursor) = (ann.id(), bob.id(), FeedCursor::default());
    ann.write("a.md", "1").await.unwrap();
    assert_eq!(
        read(&reader, &mut cursor).await,
        [format!("{a} created details notes"), format!("{b} created details")]
    );
    assert_eq!(read(&reader, &mut cursor).await, NOTHING);
    let mut slower = cursor;

    for text in ["2", "3"] {
        ann.write("a.md", text).await.unwrap();
        assert_eq!(read(&reader, &mut cursor).await, [format!("{a} notes")]);
    }
    say(&bob, "s1").await;
    assert_eq!(read(&reader, &mut cursor).await, [format!("{b} transcripts")]);
    writer.archive(b).await.unwrap();
    assert_eq!(read(&reader, &mut cursor).await, [format!("{b} details records")]);
    let fork = writer.fork(a, None, "fork").await.unwrap();
    let forked = read(&reader, &mut cursor).await;
    assert!(forked.len() == 1 && forked[0].starts_with(&format!("{} created details notes", fork.id())), "{forked:?}");
    writer.delete(b).await.unwrap();
    assert_eq!(read(&reader, &mut cursor).await, [format!("{b} deleted")]);
    assert_eq!(read(&writer, &mut slower).await, [format!("{a} notes"), format!("{b} deleted"), forked[0].clone()]);
}

#[tokio::test]
async fn a_directory_tells_each_kind_of_change() {
    let dir = tempfile::tempdir().unwrap();
    tells_each_kind_of_change(Workspace::open(&dir).await.unwrap(), Workspace::open(&dir).await.unwrap()).await;
}

#[tokio::test(start_paused = true)]
async fn a_bucket_tells_each_kind_of_change() {
    let bucket = Arc::new(object_store::memory::InMemory::new());
    let open = async || Workspace::on(Arc::new(ObjectBackend::new(bucket.clone(), "w")), Open::Create).await.unwrap();
    tells_each_kind_of_change(open().await, open().await).await;
}

#[tokio::test]
async fn a_reading_opens_what_changed_and_many_commits_share_one_mark() {
    let (probe, mut cursor) = (Arc::new(Probe::default()), FeedCursor::default());
    let (writer, reader) = (probe.workspace().await, probe.workspace().await);
    for user in 0..600 {
        writer.create(user.to_string().as_str()).await.unwrap().write("a.md", "1").await.unwrap();
    }
    assert!(!probe.commits.lock().contains(&"feed".into()), "nothing is marked before the first reading");
    assert_eq!(read(&reader, &mut cursor).await.len(), 600);

    let store = writer.store("77").await.unwrap();
    probe.commits.lock().clear();
    for n in 0..10 {
        store.write("a.md", n.to_string()).await.unwrap();
        tokio::time::sleep(Duration::from_millis(12)).await;
    }
    assert_eq!(probe.commits.lock().iter().filter(|name| *name == "feed").count(), 1);
    probe.take_opened();
    assert_eq!(read(&reader, &mut cursor).await, [format!("{} notes", store.id())]);
    assert_eq!(probe.take_opened(), [store.id()]);
    assert_eq!((read(&reader, &mut cursor).await.len(), probe.take_opened().len()), (0, 0));
}

#[tokio::test]
async fn a_commit_that_stalls_through_a_reading_is_in_the_next_even_if_its_writer_dies() {
    for after in [AfterLanding::Returns, AfterLanding::Hangs] {
        let (probe, mut cursor) = (Arc::new(Probe::default()), FeedCursor::default());
        let (reader, store) = (probe.workspace().await, probe.workspace().await.create("ann").await.unwrap());
        let id = store.id().to_owned();
        read(&reader, &mut cursor).await;
        if after == AfterLanding::Returns {
            store.write("earlier.md", "1").await.unwrap();
        }
        *probe.slow.lock() = Some((id.clone(), after));
        let writing = tokio::spawn(async move { store.write("a.md", "1").await.unwrap() });
        probe.stalled.notified().await;
        read(&reader, &mut cursor).await;
        assert_eq!(read(&reader, &mut cursor).await, NOTHING);
        probe.resume.notify_one();
        match after {
            AfterLanding::Returns => drop(writing.await.unwrap()),
            AfterLanding::Hangs => probe.landed.notified().await,
        }
        assert_eq!(read(&reader, &mut cursor).await, [format!("{id} notes")]);
    }
}

#[tokio::test]
async fn a_reader_that_dies_after_taking_the_marks_leaves_them_to_the_next() {
    let (probe, mut cursor) = (Arc::new(Probe::default()), FeedCursor::default());
    let workspace = probe.workspace().await;
    let store = workspace.create("ann").await.unwrap();
    read(&workspace, &mut cursor).await;
    store.write("a.md", "1").await.unwrap();
    *probe.slow.lock() = Some(("feed".into(), AfterLanding::Hangs));
    probe.resume.notify_one();
    tokio::select! {
        _ = workspace.changes(cursor) => panic!("the reading hangs"),
        () = probe.landed.notified() => {}
    }
    assert_eq!(read(&probe.workspace().await, &mut cursor).await, [format!("{} notes", store.id())]);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_readers_miss_no_acknowledged_commit() {
    let dir = tempfile::tempdir().unwrap();
    let follow = |user: u64| {
        let root = dir.path().to_owned();
        async move {
            let (writer, reader) = (Workspace::open(&root).await.unwrap(), Workspace::open(&root).await.unwrap());
            let store = writer.create(user.to_string().as_str()).await.unwrap();
            let (mut random, mut cursor) = (fastrand::Rng::with_seed(user), FeedCursor::default());
            for n in 0..25 {
                tokio::time::sleep(Duration::from_millis(random.u64(..15))).await;
                store.write("a.md", n.to_string()).await.unwrap();
                let changes = reader.changes(cursor).await.unwrap();
                assert!(changes.stores.iter().any(|changed| changed.id == store.id() && changed.notes));
                cursor = changes.cursor;
            }
        }
    };
    (0..4).map(follow).collect::<tokio::task::JoinSet<_>>().join_all().await;
}

#[tokio::test]
async fn a_killed_command_has_changed_its_store_only_if_the_feed_says_so() {
    let (cli, mut cursor, mut random) = (Cli::new(), FeedCursor::default(), fastrand::Rng::with_seed(5));
    let workspace = Workspace::open(cli.root()).await.unwrap();
    let (store, mut whole_run) = (workspace.store("team").await.unwrap(), Duration::ZERO);
    read(&workspace, &mut cursor).await;
    for round in 0..20 {
        let (before, began) = (store.status().await.unwrap().position(), std::time::Instant::now());
        let mut child = cli.command(&["write", "team", &format!("{round}.md")]).spawn().unwrap();
        drop(child.stdin.take());
        if round > 0 {
            std::thread::sleep(whole_run.mul_f32(random.f32() * 1.2));
            child.kill().unwrap();
        }
        assert!(child.wait().unwrap().success() || round > 0);
        whole_run = if round == 0 { began.elapsed() } else { whole_run };
        let is_named = !read(&workspace, &mut cursor).await.is_empty();
        assert_eq!(is_named, store.status().await.unwrap().position() > before);
    }
}

#[tokio::test]
async fn a_store_that_cannot_be_read_is_named_and_named_again_once_it_can() {
    let (probe, mut cursor) = (Arc::new(Probe::default()), FeedCursor::default());
    let workspace = probe.workspace().await;
    let store = workspace.create("ann").await.unwrap();
    read(&workspace, &mut cursor).await;
    store.write("a.md", "1").await.unwrap();
    *probe.broken.lock() = Some(store.id().into());
    assert_eq!(read(&workspace, &mut cursor).await, [format!("{} notes transcripts", store.id())]);
    assert_eq!(read(&workspace, &mut cursor).await, NOTHING);
    *probe.broken.lock() = None;
    assert_eq!(read(&workspace, &mut cursor).await, [format!("{} notes", store.id())]);
}

#[tokio::test]
async fn a_read_only_workspace_reads_the_feed_and_a_foreign_cursor_gets_everything() {
    let dir = tempfile::tempdir().unwrap();
    let (writer, mut cursor) = (Workspace::open(&dir).await.unwrap(), FeedCursor::default());
    let (ann, _bob) = (writer.create("ann").await.unwrap(), writer.create("bob").await.unwrap());
    let reader = Workspace::open_as(&dir, Open::ReadOnly).await.unwrap();
    assert_eq!(read(&reader, &mut cursor).await.len(), 2);
    assert!(!dir.path().join("feed").exists());
    read(&writer, &mut cursor).await;
    ann.write("a.md", "1").await.unwrap();
    assert_eq!(read(&reader, &mut cursor).await, [format!("{} notes", ann.id())]);

    let other = Workspace::open("memory://").await.unwrap();
    other.create("cat").await.unwrap();
    let mut foreign = other.changes(FeedCursor::default()).await.unwrap().cursor;
    assert_eq!(read(&writer, &mut foreign).await.len(), 2);
}

#[test]
fn the_command_prints_changes_and_a_cursor() {
    let cli = Cli::new();
    let first = cli.json(&["changes"]);
    assert_eq!(first["stores"][0]["created"], true);
    cli.feed(&["write", "team", "a.md"], "Plums.").ok();
    let shown = cli.run(&["changes", "--since", first["cursor"].as_str().unwrap()]).ok();
    assert!(shown.contains("team: notes\nContinue with --since "), "{shown}");
    cli.run(&["changes", "--since", "yesterday"]).fails(2, "is not a cursor");
}
