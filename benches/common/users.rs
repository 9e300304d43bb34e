//! The users of a service that has a store for each, and what the process spends on them.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use dreamstore::{
    Actor, Change, Commit, NamedStore, Result, Store, Workspace,
    session::{Access, Session},
    transcript::Event,
};
use serde_json::json;

use crate::common::{note, peak_megabytes};

/// What each step of a request took: opening, context, recall, the tool call and the record.
pub type Steps = [Duration; 5];

pub fn name(user: usize) -> String {
    format!("user-{user}")
}

/// Gives a store an index, `notes` notes of 500 bytes, and `sessions` transcripts of ten events of 300 bytes.
pub async fn fill(store: &NamedStore, seed: u64, notes: u64, sessions: u64) -> Result<()> {
    let text = |n, bytes| note(seed << 20 | n, bytes);
    let mut commit = Commit::by(Actor::Host)
        .with(Change::write("MEMORY.md".parse()?, text(0, 500)))
        .with(Change::write("diet.md".parse()?, format!("{} is allergic to peanuts.", store.info().name)));
    for n in 2..notes {
        commit = commit.with(Change::write(format!("notes/{n}.md").parse()?, text(n, 500)));
    }
    store.commit(commit).await?;
    for session in 0..sessions {
        let turn = |n| [Event::user(text(session << 10 | n, 300)), Event::assistant(text(session << 10 | n | 8, 300))];
        store.transcripts().await?.append(&format!("past-{session}"), (0..5).flat_map(turn)).await?;
    }
    Ok(())
}

/// One request of a returning user, in a new session. Its tool call is a write.
pub async fn request(workspace: &Workspace, user: usize) -> Result<Steps> {
    let (mut steps, mut began) = (Vec::new(), Instant::now());
    let mut lap = || steps.push(std::mem::replace(&mut began, Instant::now()).elapsed());
    let store = workspace.open_or_create(name(user).as_str()).await?;
    let session = Session::new([store.mount(Access::ReadWrite)])?;
    lap();
    session.context().await?;
    lap();
    let question = "Am I allergic to peanuts?";
    let recalled = session.recall(question, 1000).await?.text;
    assert!(recalled.contains(&format!("{} is allergic", name(user))), "{recalled}");
    lap();
    let (path, seed) = (format!("/memories/new/{}.md", session.id()), fastrand::u64(..));
    let reply = session.memory(json!({"command": "create", "path": path, "file_text": note(seed, 200)})).await;
    assert!(!reply.is_error, "{}", reply.text);
    lap();
    session.record([Event::user(note(seed ^ 1, 100)), Event::assistant(note(seed ^ 2, 500))]).await?;
    drop((session, store));
    lap();
    Ok(std::array::from_fn(|step| steps[step]))
}

/// The most that the process has held at one time.
#[derive(Debug, Default)]
pub struct Peaks {
    pub threads: usize,
    pub files: usize,
    pub megabytes: u64,
}

/// Holds the stores of `users` open, and has all of them make `requests` requests at the same time.
/// With `save_indexes`, each also saves its search index, as a large store does. Needs Linux's `/proc`.
pub async fn all_at_once(workspace: &Workspace, users: Vec<usize>, requests: usize, save_indexes: bool) -> Peaks {
    let ended = Arc::new(AtomicBool::new(false));
    let watcher = std::thread::spawn({
        let ended = ended.clone();
        move || watch(&ended)
    });
    let serve = |user| {
        let workspace = workspace.clone();
        async move {
            let store = workspace.store(&name(user)).await?;
            for _ in 0..requests {
                request(&workspace, user).await?;
                if save_indexes {
                    store.search().await?.refresh().await?;
                }
            }
            Result::<_>::Ok(store)
        }
    };
    let held = users.into_iter().map(serve).collect::<tokio::task::JoinSet<_>>().join_all().await;
    held.into_iter().collect::<Result<Vec<_>>>().unwrap();
    ended.store(true, Ordering::Relaxed);
    watcher.join().unwrap()
}

fn watch(ended: &AtomicBool) -> Peaks {
    let count = |folder| std::fs::read_dir(folder).unwrap().count();
    let mut peaks = Peaks::default();
    while !ended.load(Ordering::Relaxed) {
        peaks.threads = peaks.threads.max(count("/proc/self/task"));
        peaks.files = peaks.files.max(count("/proc/self/fd"));
        std::thread::sleep(Duration::from_millis(10));
    }
    Peaks { megabytes: peak_megabytes().unwrap(), ..peaks }
}

/// This program again, allowed 256 open files.
pub fn with_256_files() -> std::process::Command {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", r#"ulimit -n 256 && exec "$0" "$@""#]).arg(std::env::current_exe().unwrap());
    command
}
