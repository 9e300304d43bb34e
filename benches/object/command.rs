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
    println!("{:<42} requests  round trips    KB down     time  bytes printed", "");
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
    for name in ["cat", "context", "UserPromptSubmit", "search"] {
        let without_cache = |_| {
            let _ = std::fs::remove_dir_all(home.path().join(".cache"));
            run(name)
        };
        print_row(name, "first", (0..RUNS).map(without_cache).collect());
    }
    machine.run(&["search", "personal", &query], "");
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

#[derive(Clone, Copy)]
struct Cost {
    took: Duration,
    traffic: Traffic,
    /// A hook that runs out of time still succeeds, and prints nothing.
    printed: usize,
}

/// Prints the run that took the median time.
fn print_row(name: &str, when: &str, mut costs: Vec<Cost>) {
    costs.sort_by_key(|cost| cost.took);
    let Cost { took, traffic: Traffic { requests, round_trips, bytes_down }, printed } = costs[costs.len() / 2];
    let (kilobytes, millis) = (bytes_down as f64 / 1000.0, took.as_millis());
    println!("{name:<17} {when:<24} {requests:>8} {round_trips:>12} {kilobytes:>10.1} {millis:>5} ms {printed:>14}");
}

struct Machine<'h> {
    minio: Minio,
    proxy: Proxy,
    home: &'h Path,
}

impl Machine<'_> {
    fn run(&self, args: &[&str], input: &str) -> Cost {
        let program = std::env::var("DREAMSTORE_BENCH_COMMAND").unwrap_or(env!("CARGO_BIN_EXE_dreamstore").into());
        let mut command = Command::new(program);
        self.minio.configure(&mut command, self.home).env("AWS_ENDPOINT_URL", &self.proxy.url).args(args);
        let began = Instant::now();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success());
        Cost { took: began.elapsed(), traffic: self.proxy.take_traffic(), printed: output.stdout.len() }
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
