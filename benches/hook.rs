//! Each hook as a whole process, with 100 sessions stored, beside `dreamstore --version`.
//!
//! With `DREAMSTORE_TEST_EMBEDDINGS` set to a model's folder, it runs again with embeddings.

mod common;

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use common::{compare, middle, note, scratch};
use serde_json::{Value, json};

const SESSIONS: u64 = 100;
const TURNS: u64 = 20;
const RUNS: u64 = 11;

struct Home(PathBuf);

impl Home {
    fn run(&self, args: &[&str], input: &str) -> (Duration, Vec<u8>) {
        let (mut command, start) = (Command::new(env!("CARGO_BIN_EXE_dreamstore")), Instant::now());
        command.args(args).current_dir(self.0.join("project")).env_clear().env("HOME", &self.0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success());
        (start.elapsed(), output.stdout)
    }

    fn log(&self, session: &str) -> PathBuf {
        self.0.join(format!(".claude/projects/project/{session}.jsonl"))
    }

    /// Adds turns of 5 KB to a log of Claude Code: a prompt, a tool's call and result, and an answer.
    fn add_turns(&self, session: &str, turns: std::ops::Range<u64>) {
        let mut log = File::options().create(true).append(true).open(self.log(session)).unwrap();
        for turn in turns {
            let (call, text) = (format!("call-{turn}"), |part, bytes| note(4 * turn + part, bytes));
            let messages = [
                ("user", json!(text(0, 200))),
                (
                    "assistant",
                    json!([{ "type": "tool_use", "id": call, "name": "Bash", "input": { "command": text(1, 80) } }]),
                ),
                ("user", json!([{ "type": "tool_result", "tool_use_id": call, "content": text(2, 3000) }])),
                ("assistant", json!([{ "type": "text", "text": text(3, 800) }])),
            ];
            for (part, (role, content)) in messages.into_iter().enumerate() {
                let row = json!({
                    "type": role, "sessionId": session, "uuid": format!("{session}-{turn}-{part}"), "cwd": self.0.join("project"),
                    "timestamp": "2026-05-08T10:00:00Z", "message": { "role": role, "content": content },
                });
                log.write_all(format!("{row}\n").as_bytes()).unwrap();
            }
        }
    }

    /// Times one hook, and then waits for its background work, as a person's next prompt would.
    fn hook(&self, session: &str, name: &str, prompt: &str) -> Duration {
        let (cwd, log) = (self.0.join("project"), self.log(session));
        let event = json!({ "hook_event_name": name, "session_id": session, "cwd": cwd, "transcript_path": log, "prompt": prompt });
        let (time, output) = self.run(&["hook"], &event.to_string());
        assert_eq!(output.is_empty(), name == "Stop", "{name} gave the wrong kind of answer");
        let is_locked = |file: &Path| File::open(file).unwrap().try_lock_shared().is_err();
        let locks = || fs::read_dir(self.0.join(".dreamstore/agents/locks")).unwrap().flatten();
        std::thread::sleep(Duration::from_millis(200));
        while locks().any(|lock| is_locked(&lock.path())) {
            std::thread::sleep(Duration::from_millis(200));
        }
        time
    }

    fn measure(&self, mode: &str, first_turn: u64) {
        let row = |name: &str, hook: &dyn Fn(u64) -> Duration| {
            let (ours, start) = (0..RUNS).map(|run| (hook(run), self.run(&["--version"], "").0)).unzip();
            compare(&format!("{name}, {mode}"), middle(ours), "dreamstore --version", middle(start));
        };
        let stop = |session: &str, run| {
            self.add_turns(session, first_turn + run..first_turn + run + 1);
            self.hook(session, "Stop", "")
        };
        row("SessionStart", &|run| self.hook(&format!("{mode}-{run}"), "SessionStart", ""));
        row("UserPromptSubmit", &|run| {
            self.hook(&format!("{mode}-{run}"), "UserPromptSubmit", &note(4 * 150 * run, 120))
        });
        row("Stop, a log of 100 KB", &|run| stop("s0", run));
        row("Stop, a log of 10 MB", &|run| stop("long", run));
        let status: Value = serde_json::from_slice(&self.run(&["--json", "status"], "").1).unwrap();
        assert_eq!(status["failures"], json!([]));
    }
}

fn main() {
    let dir = scratch();
    let home = Home(dir.path().canonicalize().unwrap());
    fs::create_dir_all(home.log("").parent().unwrap()).and_then(|()| fs::create_dir(home.0.join("project"))).unwrap();
    for session in 0..SESSIONS - 1 {
        home.add_turns(&format!("s{session}"), session * TURNS..(session + 1) * TURNS);
    }
    home.add_turns("long", 10_000..12_000);
    home.run(&["init", "--yes", "--no-embeddings"], "");
    let line = |number| format!("- [Note {number}](note-{number}.md): {}\n", note(number, 50).replace('\n', " "));
    home.run(&["write", "MEMORY.md"], &String::from_iter((0..200).map(line)));
    for number in 0..200 {
        home.run(&["write", &format!("note-{number}.md")], &note(100_000 + number, 1000));
    }
    home.measure("by words", 20_000);
    if let Ok(model) = std::env::var("DREAMSTORE_TEST_EMBEDDINGS") {
        home.run(&["embeddings", "enable", "--from", &model], "");
        home.measure("with embeddings", 30_000);
    }
}
