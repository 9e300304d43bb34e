use std::{fs, path::Path};

use dreamstore::{Actor, Change, Commit, NamedStore, Record, Store, StoreExt, Workspace, backend::Open};

use crate::{NOTHING, common::files_holding, found, index::index_files, open, save_index};

const SECRET: &str = "qzx7wombat";

async fn terms(store: &NamedStore) -> Vec<String> {
    store.search().await.unwrap().indexed_terms(SECRET).await.unwrap()
}

/// What a new process finds in the saved index. It opens read-only, so it finishes no purge.
async fn saved_terms(root: impl AsRef<Path>) -> Vec<String> {
    terms(&Workspace::open_as(root, Open::ReadOnly).await.unwrap().store("team").await.unwrap()).await
}

/// Enough changes that the next search saves them.
async fn churn(store: &NamedStore, folder: &str) {
    let notes = (0..200).map(|n| Change::write(format!("{folder}/{n}").parse().unwrap(), format!("{:6000}", "filler")));
    store.commit(Commit::by(Actor::Host).with_all(notes)).await.unwrap();
    found(store, "filler").await;
}

/// Leaves the secret only in a past version, whose document is deleted but still in its segment.
async fn plant(store: &NamedStore) -> Record {
    let leaked = store.write(format!("{SECRET}/key.md"), format!("The key is {SECRET}.")).await.unwrap();
    churn(store, "first").await;
    let clean = Change::update(leaked.memory_id, Some("key.md".parse().unwrap()), Some("The key is kept safe.".into()));
    store.change(clean).await.unwrap();
    churn(store, "second").await;
    assert_eq!(found(store, SECRET).await, NOTHING);
    assert_eq!(terms(store).await.len(), 2, "the word and the folder");
    leaked
}

#[tokio::test]
async fn redaction_removes_the_terms_of_an_overwritten_version() {
    let root = tempfile::tempdir().unwrap();
    for location in [root.path(), Path::new("memory://")] {
        let store = open(location).await;
        store.redact(plant(&store).await.id, Actor::Host).await.unwrap();
        assert_eq!(terms(&store).await, NOTHING);
        assert_eq!(found(&store, "key").await, ["/key.md"]);
    }
    assert_eq!(saved_terms(&root).await, NOTHING);
    assert_eq!(files_holding(root.path(), SECRET), [] as [&Path; 0]);
}

#[tokio::test]
async fn only_the_segment_that_held_it_is_rewritten() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    let leaked = plant(&store).await;
    store.delete("second/0").await.unwrap();
    let dictionaries =
        || index_files(root.path(), &store).into_iter().filter(|file| file.extension() == Some("term".as_ref()));
    let before: Vec<_> = dictionaries().collect();
    store.redact(leaked.id, Actor::Host).await.unwrap();
    assert_eq!((before.len(), dictionaries().filter(|file| before.contains(file)).count()), (2, 1));
}

#[tokio::test]
async fn pruning_removes_terms_too() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    plant(&store).await;
    let current = store.read("key.md").await.unwrap().record.id;
    store.commit(Change::prune_before(current).into()).await.unwrap();
    store.purge().await.unwrap();
    assert_eq!(saved_terms(&root).await, NOTHING);
}

#[tokio::test]
async fn a_handle_that_still_holds_the_terms_does_not_save_them_again() {
    let root = tempfile::tempdir().unwrap();
    let (eraser, bystander) = (open(&root).await, open(&root).await);
    let saved = plant(&bystander).await;
    let unsaved = eraser.write("other.md", SECRET).await.unwrap();
    assert_eq!(found(&bystander, SECRET).await, ["/other.md"]);
    eraser.delete("other.md").await.unwrap();
    for version in [saved, unsaved] {
        eraser.redact(version.id, Actor::Host).await.unwrap();
    }
    assert_eq!(saved_terms(&root).await, NOTHING);
    churn(&bystander, "third").await;
    assert_eq!(terms(&bystander).await, NOTHING);
}

#[tokio::test]
async fn the_next_open_finishes_a_purge_that_never_ran() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    store.commit(Change::redact(plant(&store).await.id).into()).await.unwrap();
    let stray = index_files(root.path(), &store)[0].with_file_name("half-written.term");
    fs::write(&stray, SECRET).unwrap();
    assert_eq!(saved_terms(&root).await.len(), 2);
    open(&root).await;
    assert_eq!(saved_terms(&root).await, NOTHING);
    assert!(!stray.exists());
}

#[tokio::test]
async fn a_purge_builds_no_index_and_empties_a_damaged_one() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    let old = store.write("a", "old").await.unwrap();
    store.write("a", "new").await.unwrap();
    store.redact(old.id, Actor::Host).await.unwrap();
    assert!(index_files(root.path(), &store).is_empty());

    let leaked = plant(&store).await;
    fs::write(index_files(root.path(), &store)[0].with_file_name("meta.json"), "{").unwrap();
    store.redact(leaked.id, Actor::Host).await.unwrap();
    assert_eq!(index_files(root.path(), &store).len(), 1, "only the lock");
}

#[tokio::test]
async fn a_purge_reaches_the_index_of_transcripts() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    let transcripts = store.transcripts().await.unwrap();
    for (session, text) in [("s1", SECRET), ("s2", "harmless")] {
        transcripts.append(session, [dreamstore::transcript::Event::user(text)]).await.unwrap();
    }
    save_index(&store).await;
    assert_eq!(found(&store, SECRET).await, ["s1/@0"]);
    let chunks = transcripts.store();
    let chunk = chunks.versions(&dreamstore::Query::since(0)).await.unwrap().remove(0);
    chunks.change(Change::delete(chunk.memory_id)).await.unwrap();
    chunks.redact(chunk.id, Actor::Host).await.unwrap();
    store.purge().await.unwrap();
    assert_eq!(saved_terms(&root).await, NOTHING);
    assert_eq!(found(&store, "harmless").await, ["s2/@0"]);
}

#[tokio::test]
async fn a_redaction_that_is_killed_leaves_the_terms_only_if_it_never_landed() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut whole_run = std::time::Duration::ZERO;
    for round in 0..4 {
        let cli = crate::common::cli::Cli::new();
        let leaked = plant(&open(cli.root()).await).await;
        let started = std::time::Instant::now();
        let mut child = cli.command(&["redact", "team", &leaked.id.to_string()]).spawn().unwrap();
        if round > 0 {
            std::thread::sleep(whole_run.mul_f32(random.f32()));
            child.kill().unwrap();
        }
        child.wait().unwrap();
        whole_run = if round == 0 { started.elapsed() } else { whole_run };

        let store = open(cli.root()).await;
        let landed = store.version(leaked.id).await.unwrap().redacted_at.is_some();
        assert_eq!(saved_terms(cli.root()).await.is_empty(), landed);
        assert_eq!(files_holding(&cli.root(), SECRET).is_empty(), landed);
        assert_eq!(found(&store, "key").await, ["/key.md"]);
    }
}
