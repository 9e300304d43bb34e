//! What a host with many users needs: policies, usage and quotas, exports, backups, retention and spans.

mod backup;
#[path = "../common/mod.rs"]
mod common;
mod export;
mod quota;
mod refusals;
mod retention;
#[path = "../dream/script.rs"]
mod script;
mod spans;

use dreamstore::{
    NamedStore, Workspace,
    dream::{Consolidate, Job, JobStatus, Options},
    erase::Retention,
    session::{Access, Reply, Session},
    transcript::Event,
};
use serde_json::json;

const MARKER: &str = "zq7marker9xk";

async fn on_disk() -> (tempfile::TempDir, Workspace, NamedStore) {
    let dir = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(dir.path()).await.unwrap();
    let store = workspace.create("team").await.unwrap();
    (dir, workspace, store)
}

fn session(store: &NamedStore) -> Session {
    Session::new([store.mount(Access::ReadWrite)]).unwrap()
}

/// Writes a note as a model would.
async fn create(session: &Session, path: &str, text: &str) -> Reply {
    session.memory(json!({ "command": "create", "path": format!("/memories/{path}"), "file_text": text })).await
}

async fn record(store: &NamedStore, id: &str, event: Event) {
    store.transcripts().await.unwrap().append(id, [event]).await.unwrap();
}

/// Runs a dream that files each `TOPIC => FACT` of the transcripts under the fact's first word.
async fn dream(store: &NamedStore) -> Job {
    let job =
        store.dreams().await.unwrap().run(&Consolidate::new(script::faithful()), Options::default()).await.unwrap();
    assert_eq!(job.status, JobStatus::Completed, "{:?}", job.error);
    job
}

fn newest(count: usize) -> Retention {
    Retention { newest: Some(count), ..Retention::default() }
}

#[track_caller]
fn assert_gone(dir: &std::path::Path, text: &str) {
    assert_eq!(common::files_holding(dir, text), Vec::<std::path::PathBuf>::new(), "{text}");
}
