use std::{path::Path, sync::Arc};

use dreamstore::{
    Change, Error, NamedStore, Store, StoreExt, Workspace,
    erase::{Erasure, Needle},
    search::Filter,
};
use tokio::task::JoinSet;

use crate::{probe::Probe, users};

async fn count_hits(store: &NamedStore, query: &str) -> usize {
    store.search().await.unwrap().find(query, &Filter::default(), 10).await.unwrap().len()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
async fn a_thousand_stores_work_at_once_with_256_files() {
    let Some(root) = std::env::var_os("WORKER_DIR") else {
        let (dir, mut child) = (tempfile::tempdir().unwrap(), users::with_256_files());
        child.args(["--exact", "pools::a_thousand_stores_work_at_once_with_256_files", "--nocapture"]);
        return assert!(child.env("WORKER_DIR", dir.path()).status().unwrap().success());
    };
    let workspace = Workspace::open(root).await.unwrap();
    let sign_up = |user| {
        let workspace = workspace.clone();
        async move {
            let store = workspace.open_or_create(users::name(user).as_str()).await.unwrap();
            users::fill(&store, user as u64, 4, 1).await.map(|()| store).unwrap()
        }
    };
    let held = (0..1000).map(sign_up).collect::<JoinSet<_>>().join_all().await;
    let cursor = workspace.changes(Default::default()).await.unwrap().cursor;
    for (users, save_indexes) in [(1000, false), (100, true)] {
        let peaks = users::all_at_once(&workspace, (0..users).collect(), 1, save_indexes).await;
        assert!(peaks.threads <= 64 && peaks.files < 256 && peaks.megabytes < 400, "{peaks:?}");
        println!("{peaks:?}");
    }
    assert_eq!(workspace.changes(cursor).await.unwrap().stores.len(), held.len());
}

#[tokio::test]
async fn a_recent_store_stays_open_and_an_old_one_is_closed_unless_it_is_held() {
    let probe = Arc::new(Probe::default());
    let workspace = probe.workspace().await;
    let held = workspace.create("held").await.unwrap();
    let dropped = workspace.create("dropped").await.unwrap().id().to_owned();
    probe.take_opened();
    workspace.store("dropped").await.unwrap();
    assert!(probe.take_opened().is_empty());

    for user in 0..1100 {
        workspace.create(users::name(user).as_str()).await.unwrap();
    }
    probe.take_opened();
    for id in [held.id(), &dropped] {
        workspace.store(id).await.unwrap();
    }
    assert_eq!(probe.take_opened(), [dropped]);
}

#[tokio::test]
async fn dropping_the_workspace_and_its_handles_frees_the_backend() {
    let probe = Arc::new(Probe::default());
    let store = probe.workspace().await.create("ann").await.unwrap();
    store.write("a.md", "Plums.").await.unwrap();
    assert_eq!(count_hits(&store, "plums").await, 1);
    drop(store);
    assert_eq!(Arc::strong_count(&probe), 1);
}

#[tokio::test]
async fn a_folder_that_is_copied_right_after_its_workspace_was_dropped_is_whole() {
    let (dir, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let workspace = Workspace::open(&dir).await.unwrap();
    for user in 0..30 {
        workspace.create(users::name(user).as_str()).await.unwrap().write("a.md", "Plums.").await.unwrap();
    }
    drop(workspace);
    for entry in walkdir::WalkDir::new(&dir).min_depth(1).into_iter().map(Result::unwrap) {
        let to = copy.path().join(entry.path().strip_prefix(&dir).unwrap());
        if entry.file_type().is_dir() {
            std::fs::create_dir(to).unwrap();
        } else {
            std::fs::copy(entry.path(), to).unwrap();
        }
    }
    let workspace = Workspace::open(&copy).await.unwrap();
    for user in 0..30 {
        assert_eq!(workspace.store(&users::name(user)).await.unwrap().read("a.md").await.unwrap().text, "Plums.");
    }
}

#[tokio::test]
async fn a_held_store_whose_index_was_unloaded_finds_all_that_it_did() {
    let workspace = Workspace::open("memory://").await.unwrap();
    let mut held = Vec::new();
    // The pool has room for 4,096 indexes, and each store has two.
    for user in 0..2100 {
        let store = workspace.create(users::name(user).as_str()).await.unwrap();
        store.write("a.md", "word7").await.unwrap();
        assert_eq!(count_hits(&store, "word7").await, 1);
        held.push(store);
    }
    let terms = async |store: &NamedStore| store.search().await.unwrap().indexed_terms("word7").await.unwrap();
    assert!(terms(&held[0]).await.is_empty() && !terms(&held[2099]).await.is_empty());
    assert_eq!(count_hits(&held[0], "word7").await, 1);
}

#[tokio::test]
async fn erasing_and_deleting_reach_an_index_that_only_the_pool_holds() {
    let workspace = Workspace::open("memory://").await.unwrap();
    let store = workspace.create("ann").await.unwrap();
    store.write("a.md", "Plums and qzxwombat.").await.unwrap();
    assert_eq!(count_hits(&store, "qzxwombat").await, 1);
    drop(store);
    workspace.erase(&Erasure::of(Needle::text("qzxwombat").unwrap())).await.unwrap();
    let store = workspace.store("ann").await.unwrap();
    let search = store.search().await.unwrap();
    assert!(search.indexed_terms("qzxwombat").await.unwrap().is_empty());

    assert_eq!(count_hits(&store, "plums").await, 1);
    workspace.delete("ann").await.unwrap();
    assert!(search.indexed_terms("plums").await.unwrap().is_empty());
    assert!(matches!(workspace.store(store.id()).await, Err(Error::NotFound(_))));
}

/// A workspace that has served a request loads a store's index as it opens the store.
async fn serving(dir: &Path) -> Workspace {
    let workspace = Workspace::open(dir).await.unwrap();
    users::fill(&workspace.create(users::name(0).as_str()).await.unwrap(), 0, 4, 1).await.unwrap();
    users::request(&workspace, 0).await.map(|_| workspace).unwrap()
}

async fn add_indexed(workspace: &Workspace, name: &str) -> NamedStore {
    let store = workspace.create(name).await.unwrap();
    users::fill(&store, 1, 20, 0).await.unwrap();
    store.write("a.md", "Plums and qzxwombat.").await.unwrap();
    assert_eq!(count_hits(&store, "qzxwombat").await, 1);
    store
}

#[tokio::test]
async fn an_index_that_is_loaded_as_its_store_opens_is_current_and_loses_what_was_redacted() {
    let dir = tempfile::tempdir().unwrap();
    let (workspace, other) = (serving(dir.path()).await, Workspace::open(&dir).await.unwrap());
    let (edited, redacted) = (add_indexed(&other, "edited").await, add_indexed(&other, "redacted").await);
    let secret = redacted.read("a.md").await.unwrap().record.id;
    for store in [&edited, &redacted] {
        store.write("a.md", "Pears.").await.unwrap();
    }
    // As if its process had been killed before the purge.
    redacted.commit(Change::redact(secret).into()).await.unwrap();

    for (name, past_terms) in [("edited", 1), ("redacted", 0)] {
        let store = workspace.store(name).await.unwrap();
        assert_eq!(store.search().await.unwrap().indexed_terms("qzxwombat").await.unwrap().len(), past_terms);
        assert_eq!((count_hits(&store, "qzxwombat").await, count_hits(&store, "pears").await), (0, 1));
    }
}

#[test]
fn a_store_can_be_searched_while_the_runtime_that_opened_it_is_idle() {
    let dir = tempfile::tempdir().unwrap();
    let [opener, searcher] =
        [(); 2].map(|()| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    let store = opener.block_on(async {
        add_indexed(&Workspace::open(&dir).await.unwrap(), "ann").await;
        serving(dir.path()).await.store("ann").await.unwrap()
    });
    assert_eq!(searcher.block_on(count_hits(&store, "plums")), 1);
}

#[tokio::test]
async fn a_store_that_another_process_deleted_and_copied_back_is_opened_afresh() {
    let (dir, backup) = (tempfile::tempdir().unwrap(), Workspace::open("memory://").await.unwrap());
    let (ours, theirs) = (Workspace::open(&dir).await.unwrap(), Workspace::open(&dir).await.unwrap());
    ours.create("ann").await.unwrap().write("a.md", "Plums.").await.unwrap();
    theirs.copy_to("ann", &backup).await.unwrap();
    ours.store("ann").await.unwrap().write("a.md", "Pears.").await.unwrap();
    assert_eq!(count_hits(&ours.store("ann").await.unwrap(), "pears").await, 1);
    theirs.delete("ann").await.unwrap();
    backup.copy_to("ann", &theirs).await.unwrap();
    let store = ours.store("ann").await.unwrap();
    assert_eq!((count_hits(&store, "plums").await, count_hits(&store, "pears").await), (1, 0));
    store.write("b.md", "Figs.").await.unwrap();
}

#[tokio::test]
async fn a_handle_whose_transcripts_were_never_opened_says_that_its_store_was_deleted() {
    let dir = tempfile::tempdir().unwrap();
    let store = Workspace::open(&dir).await.unwrap().create("ann").await.unwrap();
    Workspace::open(&dir).await.unwrap().delete("ann").await.unwrap();
    assert!(matches!(store.transcripts().await, Err(Error::StoreDeleted)));
    assert!(matches!(store.search().await, Err(Error::StoreDeleted)));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn a_store_is_deleted_while_others_open_and_search_it() {
    let dir = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(&dir).await.unwrap();
    for searches_before in 0..20 {
        let store = workspace.create("ann").await.unwrap();
        users::fill(&store, searches_before, 20, 2).await.unwrap();
        let (searched, mut progress) = tokio::sync::mpsc::unbounded_channel();
        let search_until_it_fails = |_| {
            let (root, searched) = (dir.path().to_owned(), searched.clone());
            async move {
                loop {
                    let search = Workspace::open(&root).await?.store("ann").await?.search().await?;
                    searched.send(search.find("peanuts", &Filter::default(), 9).await?.len()).unwrap();
                }
            }
        };
        let searchers: JoinSet<dreamstore::Result<()>> = (0..2).map(search_until_it_fails).collect();
        for _ in 0..searches_before % 4 {
            assert_eq!(progress.recv().await, Some(1));
        }
        workspace.delete("ann").await.unwrap();
        for outcome in searchers.join_all().await {
            assert!(matches!(outcome, Err(Error::StoreDeleted | Error::NotFound(_))), "{outcome:?}");
        }
        let left = walkdir::WalkDir::new(dir.path().join(store.id())).into_iter().flatten();
        let left =
            Vec::from_iter(left.filter(|entry| entry.file_type().is_file() && entry.metadata().unwrap().len() > 0));
        assert!(left.is_empty(), "{left:?}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_store_that_could_only_be_read_takes_writes_again_once_it_can() {
    use std::{
        fs::Permissions,
        os::unix::{
            fs::{MetadataExt, PermissionsExt},
            process::CommandExt,
        },
    };
    let dir = tempfile::tempdir().unwrap();
    // Permissions do not bind the superuser.
    if dir.path().metadata().unwrap().uid() == 0 {
        let mut child = std::process::Command::new("/proc/self/exe");
        child.args(["--exact", "pools::a_store_that_could_only_be_read_takes_writes_again_once_it_can"]);
        return assert!(child.uid(65534).env("TMPDIR", "/tmp").status().unwrap().success());
    }
    for (file, purges_first) in
        [("store.db", false), ("store.db", true), ("store.db-wal", false), ("store.db-shm", false)]
    {
        let id = Workspace::open(&dir).await.unwrap().create("ada").await.unwrap().id().to_owned();
        let file = dir.path().join(&id).join(file);
        if !file.exists() {
            // SQLite would mend the permissions of an empty file.
            std::fs::write(&file, [0; 3]).unwrap();
        }
        std::fs::set_permissions(&file, Permissions::from_mode(0o400)).unwrap();
        let store = Workspace::open(&dir).await.unwrap().store(&id).await.unwrap();
        let refused = store.write("diet.md", "No peanuts.").await;
        let Err(Error::Denied { what, .. }) = refused else { panic!("{file:?}: {refused:?}") };
        assert!(
            what.ends_with(file.file_name().unwrap().to_str().unwrap()) || what.ends_with("a file in it"),
            "{what}"
        );
        assert!(store.get("diet.md").await.unwrap().is_none());

        for entry in std::fs::read_dir(dir.path().join(&id)).unwrap() {
            std::fs::set_permissions(entry.unwrap().path(), Permissions::from_mode(0o700)).unwrap();
        }
        if purges_first {
            store.purge().await.unwrap();
        }
        store.write("diet.md", "No peanuts.").await.unwrap();
    }
}
