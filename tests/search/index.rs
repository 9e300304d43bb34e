use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use dreamstore::{
    Actor, Change, Commit, Error, NamedStore, Store, StoreExt, Workspace,
    backend::MemoryStore,
    search::{Filter, Search},
};

use crate::{NOTHING, found, names, open, save_index};

pub fn index_files(root: &Path, store: &NamedStore) -> Vec<std::path::PathBuf> {
    let files = walkdir::WalkDir::new(root.join(store.id()).join("cache")).into_iter().flatten();
    files.map(|entry| entry.into_path()).filter(|path| path.is_file()).collect()
}

#[tokio::test]
async fn every_handle_sees_every_change_that_another_made() {
    let root = tempfile::tempdir().unwrap();
    let handles = [open(&root).await, open(&root).await, open(&root).await];
    let (mut random, mut model) = (fastrand::Rng::with_seed(1), BTreeMap::<String, &str>::new());
    let words = ["apple", "pear", "plum"];
    for _ in 0..150 {
        let (writer, reader) = (&handles[random.usize(..3)], &handles[random.usize(..3)]);
        let (path, other) = (format!("/{}", random.u8(..25)), format!("/{}", random.u8(..25)));
        let word = random.choice(words).unwrap();
        match (random.u8(..5), model.remove(&path)) {
            (0, Some(_)) => drop(writer.delete(&path).await.unwrap()),
            (1, Some(word)) if !model.contains_key(&other) => {
                writer.rename(&path, &other).await.unwrap();
                model.insert(other, word);
            }
            _ => {
                writer.write(&path, word).await.unwrap();
                model.insert(path, word);
            }
        }
        let mut paths = names(&reader.search().await.unwrap().find(word, &Filter::default(), 99).await.unwrap());
        paths.sort();
        let expected: Vec<_> = model.iter().filter(|(_, held)| **held == word).map(|(path, _)| path.clone()).collect();
        assert_eq!(paths, expected);
    }
}

#[tokio::test]
async fn a_search_after_one_write_saves_nothing() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    store.write("a", "apple").await.unwrap();
    assert_eq!(found(&store, "apple").await, ["/a"]);
    assert_eq!(index_files(root.path(), &store), [] as [&Path; 0], "a small store needs no saved index");
    save_index(&store).await;
    let before = index_files(root.path(), &store);
    store.write("b", "pear").await.unwrap();
    assert_eq!(found(&open(&root).await, "pear").await, ["/b"]);
    assert_eq!(index_files(root.path(), &store), before);
}

#[tokio::test]
async fn a_missing_or_damaged_index_is_built_again() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    store.write("a", "apple").await.unwrap();
    let harms: [fn(&Path); 4] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, "").unwrap(),
        |file| fs::write(file, "not what was here before").unwrap(),
        |file| {
            let mut bytes = fs::read(file).unwrap();
            bytes.iter_mut().take(12).for_each(|byte| *byte ^= 0x55);
            fs::write(file, bytes).unwrap();
        },
    ];
    for harm in harms {
        for ending in ["meta.json", ".managed.json", ".term", ".idx", ".fast", ".fieldnorm", "/lock"] {
            assert_eq!(found(&open(&root).await, "apple").await, ["/a"]);
            save_index(&open(&root).await).await;
            let files = index_files(root.path(), &store);
            harm(files.iter().find(|file| file.to_string_lossy().ends_with(ending)).unwrap());
        }
    }
    assert_eq!(found(&open(&root).await, "apple").await, ["/a"]);
}

#[tokio::test]
async fn an_index_that_the_history_no_longer_leads_from_is_built_again() {
    let cache = tempfile::tempdir().unwrap();
    let find = async |store: &Arc<MemoryStore>, word| {
        let search = Search::new(store.clone()).cached_in(cache.path());
        let found = search.find(word, &Filter::default(), 9).await.unwrap();
        search.refresh().await.unwrap();
        names(&found)
    };
    let (original, restored) = (Arc::new(MemoryStore::default()), Arc::new(MemoryStore::default()));
    original.write("a", "apple").await.unwrap();
    restored.write("a", "pear").await.unwrap();
    assert_eq!(find(&original, "apple").await, ["/a"]);
    assert_eq!(find(&restored, "apple").await, NOTHING);
    assert_eq!(find(&restored, "pear").await, ["/a"]);

    restored.write("a", "plum").await.unwrap();
    let last = restored.write("a", "fig").await.unwrap();
    restored.commit(Commit::by(Actor::Host).with(Change::prune_before(last.id))).await.unwrap();
    assert_eq!(find(&restored, "pear plum").await, NOTHING);
    assert_eq!(find(&restored, "fig").await, ["/a"]);
}

#[tokio::test]
async fn a_cache_folder_that_cannot_be_written_is_done_without() {
    let obstacle = tempfile::NamedTempFile::new().unwrap();
    let store = Arc::new(MemoryStore::default());
    let search = Search::new(store.clone()).cached_in(obstacle.path().join("cache"));
    for word in ["apple", "pear"] {
        store.write(word, word).await.unwrap();
        search.refresh().await.unwrap();
        assert_eq!(search.find(word, &Filter::default(), 9).await.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_deleted_store_gets_no_new_index() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    store.write("a", "apple").await.unwrap();
    let search = store.search().await.unwrap();
    Workspace::open(&root).await.unwrap().delete("team").await.unwrap();
    assert!(matches!(search.find("apple", &Filter::default(), 9).await, Err(Error::StoreDeleted)));
    assert!(!root.path().join(store.id()).exists());
}

/// Enough that a build takes some seconds, and saves on the way.
async fn fill(store: &NamedStore, folders: std::ops::Range<u32>) {
    for folder in folders {
        let write = |n| {
            Change::write(
                format!("{folder}/{n}").parse().unwrap(),
                format!("Note n{folder}x{n}. {}", "apple pear plum ".repeat(25)),
            )
        };
        store.commit(Commit::by(Actor::Host).with_all((0..1000).map(write))).await.unwrap();
    }
}

#[tokio::test]
async fn a_build_goes_on_after_its_caller_gives_up() {
    let store = open("memory://").await;
    fill(&store, 0..2).await;
    let search = store.search().await.unwrap();
    let begun = async {
        while search.progress().indexed == 0 {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        biased;
        () = begun => {}
        _ = search.refresh() => panic!("the build was over before it showed progress"),
    }
    assert_eq!(found(&store, "n1x999").await, ["/1/999"]);
    assert_eq!(search.progress().indexed, 2000, "nothing was indexed twice");
}

#[tokio::test]
async fn a_build_that_is_killed_resumes_with_what_changed_since() {
    let cli = crate::common::cli::Cli::new();
    let store = open(cli.root()).await;
    let meta = cli.root().join(store.id()).join("cache/search/notes/meta.json");
    let is_half_built = || fs::read_to_string(&meta).is_ok_and(|meta| meta.contains(r#"listed\":\""#));
    // A faster machine needs more notes to be caught in the middle.
    let mut folders = 0;
    while !is_half_built() {
        fill(&store, folders..folders * 2 + 8).await;
        folders = folders * 2 + 8;
        fs::remove_file(&meta).ok();
        let mut child = cli.command(&["reindex", "team"]).spawn().unwrap();
        while !is_half_built() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    }
    store.write("0/0", "quince").await.unwrap();
    assert!(cli.json(&["reindex", "team"])["indexed"].as_u64().unwrap() < u64::from(folders) * 1000);
    assert_eq!((found(&store, "quince").await, found(&store, "n0x0").await.len()), (vec!["/0/0".into()], 0));
    let all = dreamstore::search::Request::new("apple").each_note_once().limit(usize::MAX);
    assert_eq!(store.search().await.unwrap().find_with(&all).await.unwrap().hits.len(), folders as usize * 1000 - 1);
}
