use std::{fs, path::Path};

use dreamstore::{
    Actor, Change, Commit, Error, Record, Store, StoreExt,
    backend::{LocalStore, Open},
};

use crate::common::{data, files_holding};

async fn open(dir: &Path) -> LocalStore {
    LocalStore::open(dir, Open::Create).await.unwrap()
}

/// A closed store with one note, whose database file then goes through `damage`.
async fn damaged(damage: impl FnOnce(&mut Vec<u8>)) -> (tempfile::TempDir, dreamstore::Result<LocalStore>) {
    let dir = tempfile::tempdir().unwrap();
    open(dir.path()).await.write("a", "the quick brown fox").await.unwrap();
    let file = dir.path().join("store.db");
    let mut bytes = fs::read(&file).unwrap();
    damage(&mut bytes);
    fs::write(&file, bytes).unwrap();
    let store = LocalStore::open(dir.path(), Open::Create).await;
    (dir, store)
}

#[tokio::test]
async fn redacted_bytes_are_in_no_file_while_the_store_is_open() {
    let dir = tempfile::tempdir().unwrap();
    let (store, bystander) = (open(dir.path()).await, open(dir.path()).await);
    for size in [1, 300, 6000] {
        let change = Change::write("LEAKED-path".parse().unwrap(), "LEAKED-content ".repeat(size));
        let leak = store.change(change.because("LEAKED-message")).await.unwrap();
        bystander.read("LEAKED-path").await.unwrap();
        let fix = Change::update(leak.memory_id, Some(format!("clean-{size}").parse().unwrap()), Some("".into()));
        store.change(fix).await.unwrap();
        assert!(!files_holding(dir.path(), "LEAKED-content").is_empty());
        store.redact(leak.id, Actor::Host).await.unwrap();
        assert!(files_holding(dir.path(), "LEAKED").is_empty());
    }
}

#[tokio::test]
async fn an_interrupted_purge_finishes_at_the_next_open() {
    let dir = tempfile::tempdir().unwrap();
    let store = open(dir.path()).await;
    let leak = store.write("a", "LEAKED").await.unwrap();
    store.commit(Commit::from(Change::delete(leak.memory_id)).with(Change::redact(leak.id))).await.unwrap();
    assert!(!files_holding(dir.path(), "LEAKED").is_empty());
    open(dir.path()).await;
    assert!(files_holding(dir.path(), "LEAKED").is_empty());
}

#[tokio::test]
async fn altered_content_is_reported_and_never_returned() {
    let (_dir, store) = damaged(|bytes| {
        let at = memchr::memmem::find(bytes, b"brown").unwrap();
        bytes[at] = b'c';
    })
    .await;
    let store = store.unwrap();
    assert!(matches!(store.read("a").await, Err(Error::Damaged { .. })));
    assert!(store.verify().await.unwrap_err().to_string().contains("/a is damaged"));
}

#[tokio::test]
async fn a_ruined_file_is_damage_and_never_an_empty_store() {
    let ruins: [fn(&mut Vec<u8>); 4] =
        [Vec::clear, |bytes| bytes.truncate(5000), |bytes| bytes[..100].fill(7), |bytes| bytes[4096..].fill(0)];
    for ruin in ruins {
        let (_dir, store) = damaged(ruin).await;
        let outcome = async { store?.write("b", "").await }.await;
        assert!(matches!(outcome, Err(Error::Damaged { .. })), "{outcome:?}");
    }
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    // SQLite keeps `user_version` in bytes 60 to 63.
    let (_dir, store) = damaged(|bytes| bytes[63] = 9).await;
    assert!(matches!(store, Err(Error::NewerFormat { found: 9, supported: 2, .. })));
}

#[tokio::test]
async fn a_panicking_precondition_fails_only_its_own_commit() {
    let dir = tempfile::tempdir().unwrap();
    let store = open(dir.path()).await;
    let broken = |_: Option<&Record>| panic!("a fault in the host");
    assert!(matches!(store.write_if("a", "1", broken).await, Err(Error::Invalid(_))));
    assert_eq!(store.write("a", "2").await.unwrap().position(), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn files_are_private_to_their_owner() {
    use std::os::unix::fs::PermissionsExt;
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().join("store");
    let store = open(&root).await;
    store.write("a", "").await.unwrap();
    for entry in walkdir::WalkDir::new(root).into_iter().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
}

#[tokio::test]
#[ignore = "needs DREAMSTORE_DATA"]
async fn a_real_history_replays_byte_for_byte() {
    let dir = tempfile::tempdir().unwrap();
    let store = open(dir.path()).await;
    let mut written = Vec::new();
    for line in fs::read_to_string(data("memory-folders/recommendarr-history.jsonl")).unwrap().lines() {
        let revision: serde_json::Value = serde_json::from_str(line).unwrap();
        let path: dreamstore::MemoryPath = revision["path"].as_str().unwrap().parse().unwrap();
        let text = revision["content"].as_str().map(String::from);
        let change = text.as_ref().map_or(Change::delete(&path), |text| Change::write(path.clone(), text));
        let commit = Commit::from(change).dated(revision["time"].as_str().unwrap().parse().unwrap());
        written.push((path, text, store.commit(commit).await.unwrap().position));
    }
    assert_eq!(written.len(), 47);
    for (path, text, position) in written {
        assert_eq!(store.read_at(path, position).await.ok().map(|memory| memory.text), text);
    }
}

/// `script`, run by a connection of its own.
fn run_sql(dir: &Path, script: &str) {
    rusqlite::Connection::open(dir.join("store.db")).unwrap().execute_batch(script).unwrap();
}

#[tokio::test]
async fn missing_content_is_damage() {
    let dir = tempfile::tempdir().unwrap();
    open(dir.path()).await.write("a", "text").await.unwrap();
    run_sql(dir.path(), "DELETE FROM contents");
    assert!(matches!(open(dir.path()).await.read("a").await, Err(Error::Damaged { .. })));
}

const TO_FORMAT_1: &str = "ALTER TABLE versions DROP COLUMN usage; PRAGMA user_version = 1";

fn number_from(dir: &Path, query: &str) -> u32 {
    rusqlite::Connection::open(dir.join("store.db")).unwrap().query_row(query, [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn format_1_is_read_as_it_is_and_upgraded_by_its_next_commit() {
    let dir = tempfile::tempdir().unwrap();
    open(dir.path()).await.write("a", "old").await.unwrap();
    run_sql(dir.path(), TO_FORMAT_1);
    let store = open(dir.path()).await;
    assert_eq!(store.usage().await.unwrap().note_bytes, 3);
    store.purge().await.unwrap();
    assert_eq!(number_from(dir.path(), "PRAGMA user_version"), 1);

    store.write("a", "newer").await.unwrap();
    assert_eq!(number_from(dir.path(), "PRAGMA user_version"), 2);
    let usage = store.status().await.unwrap().usage().unwrap();
    assert_eq!((usage.notes, usage.note_bytes, usage.history_bytes), (1, 5, 3));
}

#[tokio::test]
async fn a_process_of_version_0_1_that_had_the_store_open_cannot_write_after_the_upgrade() {
    let dir = tempfile::tempdir().unwrap();
    open(dir.path()).await.write("a", "1").await.unwrap();
    run_sql(dir.path(), TO_FORMAT_1);
    let earlier = rusqlite::Connection::open(dir.path().join("store.db")).unwrap();
    let its_insert = format!("INSERT INTO versions VALUES ({})", ["?"; 16].join(", "));
    assert!(earlier.prepare(&its_insert).is_ok());

    let store = open(dir.path()).await;
    store.write("a", "2").await.unwrap();
    // This is how its purge ends.
    earlier.execute_batch("PRAGMA user_version = 1; SELECT * FROM versions").unwrap();
    assert!(earlier.prepare(&its_insert).is_err());
    store.write("a", "3").await.unwrap();
    assert_eq!(number_from(dir.path(), "PRAGMA user_version"), 2);
}

#[tokio::test]
async fn an_open_store_takes_no_commit_once_a_newer_release_has_upgraded_it() {
    let dir = tempfile::tempdir().unwrap();
    let store = open(dir.path()).await;
    store.write("a", "1").await.unwrap();
    run_sql(dir.path(), "PRAGMA user_version = 9");
    assert!(matches!(store.write("a", "2").await, Err(Error::NewerFormat { found: 9, .. })));
}

#[tokio::test]
async fn no_earlier_usage_is_kept_from_which_a_redacted_size_could_be_worked_out() {
    let dir = tempfile::tempdir().unwrap();
    let store = open(dir.path()).await;
    let leak = store.write("a", "LEAKED").await.unwrap();
    store.write("a", "").await.unwrap();
    store.redact(leak.id, Actor::Host).await.unwrap();
    assert_eq!(store.status().await.unwrap().usage().unwrap().history_bytes, 0);
    assert_eq!(number_from(dir.path(), "SELECT count(usage) FROM versions"), 1);
}

#[tokio::test]
async fn a_damaged_record_that_cannot_be_counted_stops_no_other_write() {
    let dir = tempfile::tempdir().unwrap();
    open(dir.path()).await.write("a", "text").await.unwrap();
    run_sql(dir.path(), &format!("{TO_FORMAT_1}; UPDATE versions SET actor = 'nobody'"));
    let store = open(dir.path()).await;
    assert_eq!(store.write("b", "text").await.unwrap().position(), 2);
    assert!(matches!(store.usage().await, Err(Error::Damaged { .. })));
}
