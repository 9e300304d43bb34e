//! Real processes on one store. Each child is this test binary, running one test as a worker.

use std::{
    collections::HashSet,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use dreamstore::{
    Actor, Change, Commit, Query, Store, StoreExt,
    backend::{Backend, LocalBackend, LocalStore, Open},
};

fn spawn(test: &str, dir: &Path, name: impl ToString) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("processes::{test}"), "--nocapture"]);
    command.env("WORKER_DIR", dir).env("WORKER_NAME", name.to_string()).stdout(Stdio::piped()).spawn().unwrap()
}

async fn as_worker() -> Option<(LocalStore, String)> {
    let dir = std::env::var_os("WORKER_DIR")?;
    Some((LocalStore::open(dir, Open::Create).await.unwrap(), std::env::var("WORKER_NAME").unwrap()))
}

#[tokio::test]
async fn eight_processes_lose_no_update() {
    if let Some((store, name)) = as_worker().await {
        for n in 0..100 {
            let append = |text: Option<&str>| Ok(format!("{}{name}.{n}\n", text.unwrap_or_default()));
            store.modify("shared", Actor::session(&name), append).await.unwrap();
        }
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let workers: Vec<_> = (0..8).map(|n| spawn("eight_processes_lose_no_update", dir.path(), n)).collect();
    assert!(workers.into_iter().all(|worker| worker.wait_with_output().unwrap().status.success()));
    let store = LocalStore::open(dir.path(), Open::Existing).await.unwrap();
    assert_eq!(store.read("shared").await.unwrap().text.lines().collect::<HashSet<_>>().len(), 800);
    assert_eq!(store.verify().await.unwrap().versions, 800);
}

#[cfg(unix)]
#[tokio::test]
async fn processes_that_keep_closing_each_others_stores_lose_no_update() {
    const STORES: usize = 12;
    if let Some((dir, name)) = std::env::var_os("WORKER_DIR").zip(std::env::var("WORKER_NAME").ok()) {
        let (backend, mut random) = (LocalBackend::new(dir), fastrand::Rng::with_seed(name.parse().unwrap()));
        let count = |text: Option<&str>| Ok((text.map_or(0, |text| text.parse().unwrap()) + 1_u32).to_string());
        let add_to = async |number: usize| {
            let store = backend.open(&number.to_string(), Open::Create).await.unwrap();
            store.modify("count", Actor::session(&name), count).await.unwrap();
        };
        for _ in 0..30 {
            let mut order = Vec::from_iter(0..STORES);
            random.shuffle(&mut order);
            for pair in order.chunks(2) {
                tokio::join!(add_to(pair[0]), add_to(pair[1]));
            }
        }
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let spawn = |name: u8| {
        // That allows 6 connections.
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"ulimit -n 64 && exec "$0" --exact "$1""#]).arg(std::env::current_exe().unwrap());
        shell.arg("processes::processes_that_keep_closing_each_others_stores_lose_no_update");
        shell.env("WORKER_DIR", dir.path()).env("WORKER_NAME", name.to_string()).stdout(Stdio::piped()).spawn().unwrap()
    };
    for worker in [0, 1, 2].map(spawn) {
        let output = worker.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    for number in 0..STORES {
        let store = LocalStore::open(dir.path().join(number.to_string()), Open::Existing).await.unwrap();
        assert_eq!(store.read("count").await.unwrap().text, "90");
        assert_eq!(store.verify().await.unwrap().versions, 90);
    }
}

#[tokio::test]
async fn killed_writers_lose_nothing_and_leave_nothing_half_done() {
    if let Some((store, name)) = as_worker().await {
        for n in 0..10_000 {
            let write = |path: &str| Change::write(path.parse().unwrap(), format!("{name}.{n} ").repeat(500));
            let receipt = store.commit(Commit::by(Actor::Host).with_all(["a", "b", "c"].map(write))).await.unwrap();
            println!("\nacknowledged {}", receipt.commit_id);
        }
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let mut acknowledged = Vec::new();
    for round in 0..12 {
        let test = "killed_writers_lose_nothing_and_leave_nothing_half_done";
        for mut worker in [0, 1, 2].map(|n| spawn(test, dir.path(), format!("{round}.{n}"))) {
            let lines = BufReader::new(worker.stdout.take().unwrap()).lines().map(Result::unwrap);
            let mut ids =
                lines.filter_map(|line| line.strip_prefix("acknowledged ")?.parse::<dreamstore::CommitId>().ok());
            // Some die as they start or recover, the others in full flow.
            acknowledged.extend(ids.by_ref().take(random.usize(..3)));
            std::thread::sleep(Duration::from_micros(random.u64(..8000)));
            worker.kill().unwrap();
            worker.wait().unwrap();
            acknowledged.extend(ids);
        }
    }
    let store = LocalStore::open(dir.path(), Open::Existing).await.unwrap();
    let versions = store.versions(&Query { limit: usize::MAX, ..Query::default() }).await.unwrap();
    assert!(versions.chunk_by(|a, b| a.commit_id == b.commit_id).all(|commit| commit.len() == 3));
    let stored: HashSet<dreamstore::CommitId> = versions.iter().map(|record| record.commit_id).collect();
    assert!(!acknowledged.is_empty() && acknowledged.iter().all(|id| stored.contains(id)));
    store.verify().await.unwrap();
}

#[tokio::test]
async fn a_cached_note_shows_each_change_by_another_process_at_once() {
    if let Some((store, work)) = as_worker().await {
        match &*work {
            "redact" => store.redact(store.read("a").await.unwrap().record.previous.unwrap(), Actor::Host).await,
            "delete" => store.delete("a").await,
            text => store.write("a", text).await,
        }
        .unwrap();
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let store = LocalStore::open(dir.path(), Open::Create).await.unwrap();
    let steps =
        [("one", Some("one")), ("two", Some("two")), ("redact", Some("two")), ("3", Some("3")), ("delete", None)];
    for (work, expected) in steps {
        let worker = spawn("a_cached_note_shows_each_change_by_another_process_at_once", dir.path(), work);
        assert!(worker.wait_with_output().unwrap().status.success());
        for _ in 0..2 {
            assert_eq!(store.get("a").await.unwrap().map(|note| note.text).as_deref(), expected);
        }
    }
}

#[tokio::test]
async fn a_cached_note_is_current_wherever_a_writer_was_killed() {
    if let Some((store, name)) = as_worker().await {
        for n in 0..10_000 {
            store.write("a", format!("{name}.{n}")).await.unwrap();
            println!("\nacknowledged");
        }
        return;
    }
    let (dir, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
    let store = LocalStore::open(dir.path(), Open::Create).await.unwrap();
    for round in 0..20 {
        let mut worker = spawn("a_cached_note_is_current_wherever_a_writer_was_killed", dir.path(), round);
        let mut lines = BufReader::new(worker.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line == "acknowledged"));
        for _ in 0..random.usize(1..200) {
            store.read("a").await.unwrap();
        }
        worker.kill().unwrap();
        worker.wait().unwrap();
        // `history` does not use the cache.
        assert_eq!(store.history("a", 1).await.unwrap()[0].record().id, store.read("a").await.unwrap().record.id);
    }
}
