//! Real processes on one database. Each child is this test program, running one test as a worker.

use std::{
    collections::HashSet,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    time::Duration,
};

use dreamstore::{
    Actor, Change, Commit, CommitId, NamedStore, Query, Store, StoreExt, search::Filter, transcript::Event,
};

use crate::database::Database;

fn spawn(test: &str, database: &Database, name: impl ToString) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("processes::{test}"), "--ignored", "--nocapture"]);
    command.env("WORKER_URL", &database.url).env("WORKER_NAME", name.to_string());
    command.stdout(Stdio::piped()).spawn().unwrap()
}

async fn as_worker() -> Option<(NamedStore, String)> {
    let database = Database { url: std::env::var("WORKER_URL").ok()?, name: std::env::var("WORKER_NAME").ok()? };
    Some((database.workspace().await.open_or_create("team").await.unwrap(), database.name))
}

/// They also race to make the tables and the store.
#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn six_processes_lose_no_update() {
    if let Some((store, name)) = as_worker().await {
        for n in 0..25 {
            let append = |text: Option<&str>| Ok(format!("{}{name}.{n}\n", text.unwrap_or_default()));
            store.modify("shared", Actor::session(&name), append).await.unwrap();
        }
        store
            .transcripts()
            .await
            .unwrap()
            .append(&name, [Event::user(format!("Worker {name} has finished counting."))])
            .await
            .unwrap();
        return;
    }
    let database = Database::new().await;
    let workers: Vec<_> = (0..6).map(|n| spawn("six_processes_lose_no_update", &database, n)).collect();
    assert!(workers.into_iter().all(|worker| worker.wait_with_output().unwrap().status.success()));
    let store = database.workspace().await.store("team").await.unwrap();
    assert_eq!(store.read("shared").await.unwrap().text.lines().collect::<HashSet<_>>().len(), 150);
    assert_eq!(store.verify().await.unwrap().versions, 150);
    assert_eq!(store.search().await.unwrap().find("counting", &Filter::default(), 10).await.unwrap().len(), 6);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn killed_writers_lose_nothing_and_leave_nothing_half_done() {
    const TEST: &str = "killed_writers_lose_nothing_and_leave_nothing_half_done";
    if let Some((store, name)) = as_worker().await {
        for n in 0..10_000 {
            let write = |path: &str| Change::write(path.parse().unwrap(), format!("{name}.{n}"));
            let receipt = store.commit(Commit::by(Actor::Host).with_all(["a", "b", "c"].map(write))).await.unwrap();
            println!("\nacknowledged {}", receipt.commit_id);
        }
        return;
    }
    let (database, mut acknowledged) = (Database::new().await, Vec::<CommitId>::new());
    for round in 0..5 {
        for mut worker in [0, 1, 2].map(|n| spawn(TEST, &database, format!("{round}.{n}"))) {
            let lines = BufReader::new(worker.stdout.take().unwrap()).lines().map(Result::unwrap);
            let mut ids = lines.filter_map(|line| line.strip_prefix("acknowledged ")?.parse::<CommitId>().ok());
            acknowledged.extend(ids.by_ref().take(2));
            // Each round cuts a commit off at another point.
            std::thread::sleep(Duration::from_micros(700 * round));
            worker.kill().unwrap();
            worker.wait().unwrap();
            acknowledged.extend(ids);
        }
    }
    assert!(acknowledged.len() >= 30);
    let store = database.workspace().await.store("team").await.unwrap();
    for commit in acknowledged {
        assert_eq!(store.versions(&Query { commit: Some(commit), ..Query::default() }).await.unwrap().len(), 3);
    }
    let verified = store.verify().await.unwrap();
    assert_eq!(verified.versions, 3 * verified.position);
}
