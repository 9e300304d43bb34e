//! The file in which the changes since the index was saved wait for the next process.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use dreamstore::{Actor, Change, Error, NamedStore, Store, StoreExt, Workspace, backend::Open, search::Filter};

use crate::{NOTHING, common::files_holding, found, hits, index::index_files, names, open, record, save_index};

const SECRET: &str = "qzx7wombat";

/// A text with `word` that is long enough for a search to write the journal.
fn long(word: &str) -> String {
    format!("{word} {}", String::from_iter((0..400).map(|n| format!("filler{n} "))))
}

fn journal(root: &Path, store: &NamedStore) -> PathBuf {
    root.join(store.id()).join("cache/search/notes/journal")
}

/// Leaves the secret in a past version, and in the journal. Gives that version.
async fn plant(root: &Path) -> (NamedStore, dreamstore::VersionId) {
    let store = open(root).await;
    let leaked = store.write("key.md", long(SECRET)).await.unwrap().id;
    assert_eq!(found(&store, SECRET).await, ["/key.md"]);
    store.write("key.md", long("safe")).await.unwrap();
    assert_eq!(found(&store, SECRET).await, NOTHING);
    assert!(files_holding(root, SECRET).contains(&journal(root, &store)));
    (store, leaked)
}

#[tokio::test]
async fn the_next_process_goes_on_from_the_journal() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    store.write("a", long("apple")).await.unwrap();
    assert_eq!(found(&store, "apple").await, ["/a"]);
    let file = journal(root.path(), &store);
    let (first, written) = (fs::read(&file).unwrap(), file.metadata().unwrap().modified().unwrap());
    assert_eq!(found(&open(&root).await, "apple").await, ["/a"]);
    assert_eq!(file.metadata().unwrap().modified().unwrap(), written, "nothing was indexed again");

    store.write("a", long("pear")).await.unwrap();
    assert_eq!(found(&open(&root).await, "apple").await, NOTHING);
    assert!(fs::read(&file).unwrap().strip_prefix(&first[..]).is_some_and(|more| !more.is_empty()));
    assert_eq!(found(&open(&root).await, "apple").await, NOTHING);
    assert_eq!(found(&open(&root).await, "pear").await, ["/a"]);
    save_index(&store).await;
    assert!(!file.exists());
}

#[tokio::test]
async fn processes_that_share_the_journal_see_every_change_even_if_it_is_damaged() {
    let root = tempfile::tempdir().unwrap();
    let mut handles = [open(&root).await, open(&root).await, open(&root).await];
    let (mut random, mut model) = (fastrand::Rng::with_seed(5), BTreeMap::new());
    let file = journal(root.path(), &handles[0]);
    for _ in 0..150 {
        let (path, word) = (format!("/{}", random.u8(..8)), random.choice(["apple", "pear", "plum"]).unwrap());
        let writer = &handles[random.usize(..3)];
        if random.u8(..4) == 0 && model.remove(&path).is_some() {
            writer.delete(&path).await.unwrap();
        } else {
            writer.write(&path, if random.bool() { long(word) } else { word.into() }).await.unwrap();
            model.insert(path, word);
        }
        if let Some(mut bytes) = fs::read(&file).ok().filter(|bytes| !bytes.is_empty() && random.u8(..6) == 0) {
            let at = random.usize(..bytes.len());
            if random.bool() {
                bytes.truncate(at)
            } else {
                bytes[at] ^= 1
            }
            fs::write(&file, bytes).unwrap();
        }
        let reader = random.usize(..3);
        if random.bool() {
            handles[reader] = open(&root).await;
        }
        let mut paths = found(&handles[reader], word).await;
        paths.sort();
        assert_eq!(
            paths,
            Vec::from_iter(model.iter().filter(|(_, held)| **held == word).map(|(path, _)| path.clone()))
        );
    }
}

#[tokio::test]
async fn scores_are_the_same_from_ram_from_the_journal_and_from_the_saved_index() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    for (path, text) in [
        ("diet.md", "# Diet\nAda is allergic to peanuts. Peanuts!\n\n# Travel\nShe flies on 8 May 2026."),
        ("de/haus.md", "Die Häuser sind nicht auf der Karte, und das ist gut. Siehe [[diet]]."),
        ("tools.md", &long("We use Python 3.12.1 and 東京タワー, no peanuts.")),
    ] {
        store.write(path, text).await.unwrap();
    }
    let said = ["Ada: any allergy to peanuts?", &long("In May I moved to Python.")];
    record(&store, "s1", said.map(dreamstore::transcript::Event::user)).await;
    let scores = async |store: &NamedStore| {
        let mut all = Vec::new();
        for query in ["peanut allergy", "alergic", "2026-05-08", "Haus", "python 3.12", "東京", "diet travel"] {
            let hits = hits(store, query, &Filter::default()).await;
            assert!(!hits.is_empty(), "{query}");
            all.push((names(&hits), Vec::from_iter(hits.iter().map(|hit| hit.score))));
        }
        all
    };
    let from_ram = scores(&store).await;
    assert_eq!(index_files(root.path(), &store).iter().filter(|file| file.ends_with("journal")).count(), 2);
    assert_eq!(scores(&open(&root).await).await, from_ram);
    save_index(&store).await;
    assert_eq!(scores(&open(&root).await).await, from_ram);
}

#[tokio::test]
async fn a_small_store_merges_its_journal_and_finds_what_a_saved_index_does() {
    let root = tempfile::tempdir().unwrap();
    let (store, mut random) = (open(&root).await, fastrand::Rng::with_seed(3));
    let words = ["apple", "pear", "plum", "Häuser und Karten", "3.12.1"];
    store.write("0", long(SECRET)).await.unwrap();
    assert_eq!(found(&store, SECRET).await, ["/0"]);
    store.delete("0").await.unwrap();
    for turn in 0..100 {
        let text = format!("{} turn{turn}", random.choose_multiple(words, 1 + turn % 3).join(" "));
        store.write(random.u8(..20).to_string(), &*text).await.unwrap();
        record(&store, &format!("s{}", turn % 4), [dreamstore::transcript::Event::user(long(&text))]).await;
        let searcher = if turn % 3 == 0 { &open(&root).await } else { &store };
        assert!(found(searcher, &format!("turn{turn}")).await.len() >= 2, "the note and the event");
    }
    assert!(!index_files(root.path(), &store).iter().any(|file| file.ends_with("meta.json")));
    assert!(!files_holding(root.path(), SECRET).contains(&journal(root.path(), &store)), "old versions are dropped");

    // Hits that tie come in the order of the index, and later ones are marked down as repeats.
    let hits_and_best_scores = async || {
        let (search, mut all, mut best) = (open(&root).await.search().await.unwrap(), BTreeSet::new(), Vec::new());
        for query in words {
            let hits = search.find(query, &Filter::default(), 1000).await.unwrap();
            best.push(hits[0].score);
            all.extend(hits.into_iter().map(|hit| (query, hit.address.to_string(), hit.snippet.len())));
        }
        (all, best)
    };
    let merged = hits_and_best_scores().await;
    save_index(&store).await;
    assert!(merged.0.len() > 200);
    assert_eq!(hits_and_best_scores().await, merged);
}

#[tokio::test]
async fn a_store_that_outgrows_its_journal_gets_a_saved_index() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    let (meta, mut largest) = (journal(root.path(), &store).with_file_name("meta.json"), 0);
    for number in 0..40 {
        let text = String::from_iter((0..2000).map(|n| format!("w{number}x{n} ")));
        store.write(number.to_string(), text).await.unwrap();
        assert_eq!(found(&store, &format!("w{number}x7")).await[0], format!("/{number}"));
        largest = largest.max(journal(root.path(), &store).metadata().map_or(0, |file| file.len()));
    }
    assert!(meta.exists() && (900 << 10..1200 << 10).contains(&largest), "{largest}");
    assert_eq!(found(&open(&root).await, "w0x7").await[0], "/0");
}

#[tokio::test]
async fn redaction_reaches_the_journal_with_or_without_a_saved_index() {
    for has_saved_index in [false, true] {
        let root = tempfile::tempdir().unwrap();
        let eraser = open(&root).await;
        eraser.write("other.md", "Plums.").await.unwrap();
        if has_saved_index {
            save_index(&eraser).await;
        }
        let (bystander, leaked) = plant(root.path()).await;
        eraser.redact(leaked, Actor::Host).await.unwrap();
        assert_eq!(files_holding(root.path(), SECRET), [] as [&Path; 0]);
        bystander.write("more.md", long("pear")).await.unwrap();
        assert_eq!(found(&bystander, "safe").await, ["/key.md"]);
        assert_eq!(files_holding(root.path(), SECRET), [] as [&Path; 0]);
    }
}

#[tokio::test]
async fn the_next_open_removes_a_journal_that_a_purge_never_reached() {
    let root = tempfile::tempdir().unwrap();
    let (store, leaked) = plant(root.path()).await;
    store.commit(Change::redact(leaked).into()).await.unwrap();
    let reader = Workspace::open_as(&root, Open::ReadOnly).await.unwrap().store("team").await.unwrap();
    assert_eq!(reader.search().await.unwrap().indexed_terms(SECRET).await.unwrap(), [SECRET]);
    open(&root).await;
    assert_eq!(files_holding(root.path(), SECRET), [] as [&Path; 0]);
}

#[tokio::test]
async fn a_journal_of_another_history_is_not_believed() {
    let (root, other_root) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (store, other) = (open(&root).await, open(&other_root).await);
    for (store, word) in [(&store, "apple"), (&other, SECRET)] {
        store.write("a", long(word)).await.unwrap();
        assert_eq!(found(store, word).await, ["/a"]);
    }
    fs::copy(journal(other_root.path(), &other), journal(root.path(), &store)).unwrap();
    assert_eq!(found(&open(&root).await, SECRET).await, NOTHING);
    assert_eq!(found(&open(&root).await, "apple").await, ["/a"]);
    assert_eq!(files_holding(root.path(), SECRET), [] as [&Path; 0]);
}

#[tokio::test]
async fn forgetting_again_reports_an_index_that_still_holds_the_words() {
    let root = tempfile::tempdir().unwrap();
    let (store, _) = plant(root.path()).await;
    let lock = journal(root.path(), &store).with_file_name("lock");
    fs::remove_file(&lock).and_then(|()| fs::create_dir(&lock)).unwrap();
    for _ in 0..2 {
        assert!(matches!(store.forget_memory("key.md", Actor::Host).await, Err(Error::SearchIndex { .. })));
    }
    fs::remove_dir(&lock).unwrap();
    assert!(matches!(store.forget_memory("key.md", Actor::Host).await, Err(Error::NotFound(_))));
    assert_eq!(files_holding(root.path(), SECRET), [] as [&Path; 0]);
}
