use dreamstore::{
    Change, Query, ReadOnly, Sha256,
    erase::{Erased, Erasure, Needle},
};

use super::{common::files_holding, *};

const LEAK: &str = "hunter2-xyz";

fn rewrite(text: &str) -> Option<String> {
    text.contains(LEAK).then(|| text.replace(LEAK, "[erased]"))
}

/// Rewrites the notes that hold the leak and redacts their old versions, in one commit.
async fn erase_in_store(store: &dyn Store) {
    let versions = store.load(store.versions(&Query::default()).await.unwrap()).await.unwrap();
    let mut commit = Commit::by(Actor::Host);
    for old in versions.iter().filter(|old| old.text.contains(LEAK) || old.path.as_str().contains(LEAK)) {
        if store.latest(old.record.memory_id).await.unwrap().unwrap().id == old.record.id {
            let path = rewrite(old.path.as_str()).map(|path| path.parse().unwrap());
            commit = commit.with(Change::update(old.record.memory_id, path, rewrite(&old.text).map(Into::into)));
        }
        commit = commit.with(Change::redact(old.record.id));
    }
    store.commit(commit).await.unwrap();
}

async fn erase(store: &dyn Store, dry_run: bool) -> Erased {
    Erasure::of(Needle::text(LEAK).unwrap()).dry_run(dry_run).run(&[store]).await.unwrap()
}

async fn assert_store_is_clean(store: &dyn Store) {
    let versions = store.load(store.versions(&Query::default()).await.unwrap()).await.unwrap();
    assert!(!format!("{versions:?}").contains(LEAK), "{versions:#?}");
}

#[tokio::test]
async fn erasure_reaches_every_file_and_name_and_keeps_unsynced_edits() {
    let (text, named) = (format!("key {LEAK}\n"), format!("{LEAK}/{LEAK}.md"));
    let (store, disk) = SyncedDir::showing(&[("clean.md", &text), ("dirty.md", &text), (&named, "named\n")]).await;
    disk.put("dirty.md", format!("{text}mine\n"));
    disk.put("new.md", &text);
    disk.put("old.unsynced-0a1b2c.md", &text);
    erase_in_store(&store).await;
    store.write("dirty.md", "theirs\nkey [erased]\n").await.unwrap();

    let counted = erase(&store, true).await;
    assert_eq!(files_holding(&disk.dir, LEAK).len(), 5);
    let erased = erase(&store, false).await;
    assert_eq!((counted.files, erased.files, erased.unreached.len()), (6, 6, 0));
    for trace in [LEAK, &Sha256::of(&text).to_string()] {
        assert_eq!(files_holding(&disk.dir, trace), [] as [&Path; 0]);
    }
    assert!(!disk.dir.join(LEAK).exists());

    disk.remove("old.unsynced-0a1b2c.md");
    let wanted = [
        ("clean.md", "key [erased]\n"),
        ("dirty.md", "theirs\nkey [erased]\nmine\n"),
        ("new.md", "key [erased]\n"),
        ("[erased]/[erased].md", "named\n"),
    ];
    disk.settles_on(&store, &wanted).await;
}

#[tokio::test]
async fn a_folder_that_was_offline_does_not_bring_the_text_back() {
    let text = format!("key {LEAK}\n");
    let (store, disk) = SyncedDir::showing(&[("clean.md", &text), ("dirty.md", &text), ("other.md", "other\n")]).await;
    for path in ["dirty.md", "other.md", "new.md"] {
        disk.put(path, format!("{text}mine\n"));
    }
    let away = disk.dir.with_file_name("away");
    fs::rename(&disk.dir, &away).unwrap();
    erase_in_store(&store).await;
    let erased = erase(&store, false).await;
    let [unreached] = &erased.unreached[..] else { panic!("{erased:?}") };
    assert!(Path::new(&unreached.place) == disk.dir && unreached.reason.contains("cannot be reached"), "{erased:?}");
    fs::rename(&away, &disk.dir).unwrap();

    let conflicts = disk.sync(&store).await.conflicts;
    assert_eq!(disk.sync(&store).await.skipped.len(), 3);
    assert_store_is_clean(&store).await;
    for conflict in conflicts {
        assert!(files(&disk.dir)[&conflict.copy].ends_with("mine\n"));
        disk.remove(&conflict.copy);
    }
    disk.put("later.md", "later");
    let erased = "key [erased]\n";
    disk.settles_on(
        &store,
        &[("clean.md", erased), ("dirty.md", erased), ("other.md", "other\n"), ("later.md", "later")],
    )
    .await;
}

#[tokio::test]
async fn a_folder_that_could_not_register_does_not_bring_the_text_back() {
    let (store, disk) = (std::sync::Arc::new(dreamstore::backend::MemoryStore::default()), SyncedDir::new());
    store.write("a.md", LEAK).await.unwrap();
    Folder::read_only(&disk.dir).sync(&ReadOnly::new(store.clone())).await.unwrap();
    disk.put("copy.md", LEAK);
    erase_in_store(&store).await;
    disk.sync(&store).await;
    assert_store_is_clean(&store).await;
    assert_eq!(files(&disk.dir)["a.md"], "[erased]");
    assert!(!disk.dir.join("a.md").metadata().unwrap().permissions().readonly());
}

#[tokio::test]
async fn an_edit_of_a_redacted_version_is_set_aside() {
    let (store, disk) = SyncedDir::showing(&[("a.md", LEAK), ("b.md", LEAK)]).await;
    disk.put("a.md", format!("{LEAK}\nmine"));
    disk.put("b.md", format!("{LEAK}\nmine"));
    store.delete("b.md").await.unwrap();
    erase_in_store(&store).await;
    assert_eq!(disk.sync(&store).await.conflicts.len(), 2);
    assert_store_is_clean(&store).await;
}

#[tokio::test]
async fn a_detached_folder_is_no_longer_looked_for() {
    let (store, disk) = SyncedDir::showing(&[("a.md", "text")]).await;
    fs::remove_dir_all(&disk.dir).unwrap();
    disk.folder.detach(&store).await.unwrap();
    let erased = erase(&store, false).await;
    assert!(erased.is_complete(), "{erased:?}");
}
