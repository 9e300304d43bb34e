//! The command, a new process each time, over 20,000 notes on MinIO with 20 ms added to each request.
//!
//! `DREAMSTORE_BENCH_COMMAND` names another build of the command to measure, such as an earlier release.

use std::{
    fs::File,
    io::Write,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use dreamstore::{Actor, Change, Commit, Result, Store, StoreExt, transcript::Event};
use serde_json::json;

use self::proxy::{Proxy, Traffic};
use crate::{
    TRIP,
    common::{note, scratch, word},
    minio::Minio,
};

#[path = "../../tests/common/proxy.rs"]
mod proxy;

const NOTES: u64 = 20_000;
const RUNS: usize = 3;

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

    let machine = Machine { proxy: Proxy::to(&Minio::endpoint(), TRIP), minio, home: home.path() };
    let (id, query, log) = (team.id(), format!("{} {}", word(900), word(4000)), home.path().join("s2.jsonl"));
    println!("{:<42} {:>8} {:>12} {:>10} {:>8}", "", "requests", "round trips", "KB down", "time");
    print_row("search", "first", vec![machine.run(&["search", id, &query], "")]);
    machine.run(&["search", "personal", &query], "");

    let mut turns = 0;
    let mut run = |name: &str| match name {
        "search" | "recall" => machine.run(&[name, id, &query], ""),
        "context" => machine.run(&[name, id], ""),
        "cat" => machine.run(&[name, id, "notes/7.md"], ""),
        event => {
            turns += 1;
            let turn = json!({ "session": "s2", "id": format!("e{turns}"), "role": "user", "text": note(turns, 200) });
            writeln!(File::options().create(true).append(true).open(&log).unwrap(), "{turn}").unwrap();
            let input = json!({
                "hook_event_name": event, "session_id": "s2", "cwd": home.path(), "transcript_path": log, "prompt": query,
            });
            let cost = machine.run(&["hook"], &input.to_string());
            machine.wait_for_background_work();
            cost
        }
    };
    let mut seeds = NOTES..;
    for name in ["search", "context", "cat", "recall", "UserPromptSubmit", "SessionStart", "Stop"] {
        print_row(name, "repeated", (0..RUNS).map(|_| run(name)).collect());
        let mut costs = Vec::new();
        for seed in seeds.by_ref().take(RUNS) {
            team.write("notes/7.md", note(seed, 2000)).await?;
            costs.push(run(name));
        }
        print_row(name, "after a write elsewhere", costs);
    }
    Ok(())
}

/// Prints the run that took the median time.
fn print_row(name: &str, when: &str, mut costs: Vec<(Duration, Traffic)>) {
    costs.sort_by_key(|&(took, _)| took);
    let (took, Traffic { requests, round_trips, bytes_down }) = costs[costs.len() / 2];
    println!("{name:<17} {when:<24} {requests:>8} {round_trips:>12} {:>10} {took:>8.0?}", bytes_down / 1000);
}

struct Machine<'h> {
    minio: Minio,
    proxy: Proxy,
    home: &'h Path,
}

impl Machine<'_> {
    fn run(&self, args: &[&str], input: &str) -> (Duration, Traffic) {
        let program = std::env::var("DREAMSTORE_BENCH_COMMAND").unwrap_or(env!("CARGO_BIN_EXE_dreamstore").into());
        let mut command = Command::new(program);
        self.minio.configure(&mut command, self.home).env("AWS_ENDPOINT_URL", &self.proxy.url).args(args);
        let began = Instant::now();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
        (began.elapsed(), self.proxy.take_traffic())
    }

    /// That work starts half a second after its hook. Nobody waits for it, so it is not counted.
    fn wait_for_background_work(&self) {
        loop {
            std::thread::sleep(Duration::from_millis(700));
            if self.proxy.take_traffic().requests == 0 {
                return;
            }
        }
    }
}
