//! The threads and connections that the local stores of a process share.

use std::{fs, path::Path, sync::Arc, time::Duration};

use dreamstore::{
    Actor, Change, Result, Store, StoreExt,
    backend::{Backend, LocalBackend, LocalStore, Open},
};
use futures_util::{FutureExt, future::try_join_all};
use tokio::{task::JoinSet, time::timeout};

use crate::common::files_holding;

/// Long enough that only a stall reaches it.
const PATIENCE: Duration = Duration::from_secs(40);

/// Holds a store's write lock, as another process would.
fn lock(dir: &Path) -> fs::File {
    let file = fs::File::open(dir.join("lock")).unwrap();
    file.lock().unwrap();
    file
}

async fn create(backend: &LocalBackend, count: usize) -> Result<Vec<Arc<dyn Store>>> {
    try_join_all((0..count).map(async |number| backend.open(&number.to_string(), Open::Create).await)).await
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_thousand_stores_work_at_once_with_few_descriptors_and_threads() -> Result<()> {
    if std::env::var_os("WORKER_NAME").is_none() {
        let test = "pools::a_thousand_stores_work_at_once_with_few_descriptors_and_threads";
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", r#"ulimit -n 256 && exec "$0" --exact "$1""#]).arg(std::env::current_exe().unwrap());
        let worker = shell.arg(test).env("WORKER_NAME", "limited").output().unwrap();
        assert!(String::from_utf8_lossy(&worker.stdout).contains("1 passed"), "{worker:?}");
        return Ok(());
    }
    let dir = tempfile::tempdir().unwrap();
    let hosts_own: Vec<_> = (0..110).map(|_| fs::File::open(dir.path()).unwrap()).collect();
    let stores = create(&LocalBackend::new(dir.path()), 1000).await?;
    let request = async |(number, store): (usize, &Arc<dyn Store>)| {
        let leak = store.write("a", "LEAKED").await?;
        store.write("a", number.to_string()).await?;
        assert_eq!(store.read("a").await?.text, number.to_string());
        store.redact(leak.id, Actor::Host).await
    };
    try_join_all(stores.iter().enumerate().map(request)).await?;
    assert!(fs::read_dir("/proc/self/task").unwrap().count() <= 20);
    drop(hosts_own);
    assert!(files_holding(dir.path(), "LEAKED").is_empty());
    Ok(())
}

#[tokio::test]
async fn locked_stores_hold_up_no_other_and_go_on_when_freed() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let mut stores = create(&LocalBackend::new(dir.path()), 21).await?;
    let free = stores.pop().unwrap();
    let locks: Vec<_> = (0..10).map(|number| lock(&dir.path().join(number.to_string()))).collect();
    let in_transaction = |number: usize| {
        let shell = rusqlite::Connection::open(dir.path().join(format!("{number}/store.db"))).unwrap();
        shell.execute_batch("BEGIN IMMEDIATE").map(|()| shell).unwrap()
    };
    let transactions: Vec<_> = (10..20).map(in_transaction).collect();
    let mut waiting = JoinSet::from_iter(stores.clone().into_iter().map(async |store| store.write("a", "late").await));
    for (round, locked) in stores.iter().enumerate() {
        let work = async { free.write("a", round.to_string()).await.and(free.purge().await) };
        timeout(PATIENCE, work).await.unwrap()?;
        assert_eq!(locked.get("a").await?, None);
    }
    assert!(waiting.try_join_next().is_none());
    drop((locks, transactions));
    assert!(timeout(PATIENCE, waiting.join_all()).await.unwrap().iter().all(Result::is_ok));
    Ok(())
}

#[tokio::test]
async fn dropping_a_handle_does_not_wait_for_its_queued_commit() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let store = LocalStore::open(dir.path(), Open::Create).await?;
    let held = lock(dir.path());
    assert!(store.write("a", "abandoned").now_or_never().is_none());
    drop(store);
    drop(held);
    let again = LocalStore::open(dir.path(), Open::Existing).await?;
    assert_eq!(again.write("b", "").await?.position(), 2, "both handles have one queue");
    Ok(())
}

#[tokio::test]
async fn the_last_handle_leaves_the_database_in_one_file() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let store = LocalBackend::new(dir.path()).open("a", Open::Create).await?;
    store.write("a", "kept").await?;
    drop(store);
    assert_eq!(files_holding(dir.path(), "kept"), [dir.path().join("a/store.db")]);
    assert!(!dir.path().join("a/store.db-wal").exists());
    Ok(())
}

#[cfg(unix)]
#[tokio::test]
async fn leaving_the_pool_empties_no_log_index_that_another_connection_uses() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let backend = LocalBackend::new(dir.path());
    for name in ["alone", "shared", "replaced", "restored"] {
        backend.open(name, Open::Create).await?.write("a", name).await?;
    }
    let move_to = |from, to| fs::rename(dir.path().join(from), dir.path().join(to)).unwrap();
    let connect = |name| rusqlite::Connection::open(dir.path().join(name).join("store.db")).unwrap();
    let count = |shell: &rusqlite::Connection| shell.query_one("SELECT count(*) FROM heads", [], |row| row.get(0));
    let shells = ["shared", "restored"].map(connect);
    assert!(shells.iter().all(|shell| count(shell) == Ok(1)));
    move_to("replaced", "aside");
    move_to("restored", "replaced");

    create(&backend, 130).await?;
    drop(backend);
    let index_bytes = |name| dir.path().join(name).join("store.db-shm").metadata().unwrap().len();
    assert_eq!(["alone", "shared", "replaced"].map(index_bytes), [3, 32 << 10, 32 << 10]);
    assert!(shells.iter().all(|shell| count(shell) == Ok(1)));
    assert_eq!(LocalStore::open(dir.path().join("alone"), Open::Existing).await?.read("a").await?.text, "alone");
    Ok(())
}

#[cfg(unix)]
#[tokio::test]
async fn a_store_that_is_removed_or_replaced_by_hand_is_not_served_from_the_pool() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let backend = LocalBackend::new(dir.path());
    let old = backend.open("a", Open::Create).await?;
    old.write("a", "old").await?;
    assert_eq!(old.read("a").await?.text, "old");
    fs::remove_dir_all(dir.path().join("a")).unwrap();
    assert!(old.read("a").await.unwrap_err().to_string().contains("deleted"));
    assert!(old.write("a", "lost").await.unwrap_err().to_string().contains("deleted"));
    assert_eq!(backend.open("a", Open::Create).await?.get("a").await?, None);
    Ok(())
}

#[cfg(unix)]
#[tokio::test]
async fn a_cached_note_is_not_served_once_a_backup_has_taken_the_stores_place() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let [live, backup, aside] = ["live", "backup", "aside"].map(|name| dir.path().join(name));
    LocalStore::open(&backup, Open::Create).await?.write("a", "restored").await?;
    let store = LocalStore::open(&live, Open::Create).await?;
    store.write("a", "replaced").await?;
    assert_eq!(store.read("a").await?.text, "replaced");
    fs::rename(&live, aside).and_then(|()| fs::rename(backup, &live)).unwrap();
    assert_eq!(store.read("a").await?.text, "restored");
    Ok(())
}

/// A reader shares a note's message with the cache, so its count of references shows what the cache holds.
#[cfg(unix)]
#[tokio::test]
async fn the_cache_lets_go_of_a_stores_notes_at_a_purge_and_when_it_closes() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let store = LocalStore::open(dir.path(), Open::Create).await?;
    store.change(Change::write("a".parse()?, "text").because("why")).await?;
    let cached = async || Arc::downgrade(&store.read("a").await.unwrap().record.message.unwrap());

    let message = cached().await;
    assert_eq!(message.strong_count(), 1);
    store.purge().await?;
    assert_eq!(message.strong_count(), 0);

    // As another process would end its purge.
    let (message, other) = (cached().await, rusqlite::Connection::open(dir.path().join("store.db")).unwrap());
    other.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    store.get("b").await?;
    assert_eq!(message.strong_count(), 0);

    for number in 0..40 {
        store.read(store.write(number.to_string(), "").await?.path.unwrap()).await?;
    }
    let message = cached().await;
    drop((other, store));
    assert_eq!(message.strong_count(), 0);
    Ok(())
}
