//! The command, a new process each time, over 20,000 notes on MinIO with 20 ms added to each request.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use dreamstore::{Actor, Change, Commit, Result, Store, StoreExt, transcript::Event};

use self::proxy::{Proxy, Traffic};
use crate::{
    TRIP,
    common::{note, scratch, word},
    minio::Minio,
};

#[path = "../../tests/common/proxy.rs"]
mod proxy;

const NOTES: u64 = 20_000;

pub async fn run() -> Result<()> {
    let (minio, home) = (Minio::new(), scratch());
    let workspace = minio.workspace().await;
    let team = workspace.project(&dreamstore::Project::of(home.path())).await?;
    workspace.personal().await?;
    for first in (0..NOTES).step_by(1000) {
        let write = |n| Change::write(format!("notes/{n}.md").parse().unwrap(), note(n, 2000));
        team.commit(Commit::by(Actor::Host).with_all((first..first + 1000).map(write))).await?;
    }
    team.write("MEMORY.md", note(NOTES, 4000)).await?;
    team.transcripts().await?.append("s1", (0..100).map(|n| Event::user(note(n, 200)))).await?;

    let (proxy, query) = (Proxy::to(&Minio::endpoint(), TRIP), format!("{} {}", word(900), word(4000)));
    let prompt = serde_json::json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "s2", "cwd": home.path(), "prompt": query,
    });
    let (id, prompt) = (team.id(), prompt.to_string());
    let row = |when: &str, args: &[&str]| {
        let began = Instant::now();
        run_command(&minio, &proxy, home.path(), args, &prompt);
        let (took, Traffic { requests, round_trips, bytes_down }) = (began.elapsed(), proxy.take_traffic());
        println!("{:<8} {when:<30} {requests:>8} {round_trips:>12} {:>10} {took:>8.0?}", args[0], bytes_down / 1000);
    };
    println!("{:<39} {:>8} {:>12} {:>10} {:>8}", "", "requests", "round trips", "KB down", "time");
    row("with an empty cache", &["search", id, &query]);
    run_command(&minio, &proxy, home.path(), &["search", "personal", &query], "");
    proxy.take_traffic();
    let commands =
        [&["search", id, &query][..], &["context", id], &["cat", id, "notes/7.md"], &["recall", id, &query], &["hook"]];
    for (n, args) in commands.into_iter().enumerate() {
        row("repeated", args);
        team.write("notes/7.md", note(NOTES + n as u64, 2000)).await?;
        row("after another machine's write", args);
    }
    Ok(())
}

fn run_command(minio: &Minio, proxy: &Proxy, home: &Path, args: &[&str], input: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dreamstore"));
    minio.configure(&mut command, home).env("AWS_ENDPOINT_URL", &proxy.url).args(args);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    // Only the hook reads it.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    assert!(child.wait().unwrap().success());
}
