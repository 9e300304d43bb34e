//! A home folder of its own, in which commands run with nothing of this process's environment.

use std::{
    ffi::OsStr,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::common::cli::{Ran, finish};

pub const INIT: [&str; 3] = ["init", "--yes", "--no-embeddings"];

pub struct Home {
    dir: tempfile::TempDir,
    pub variables: Vec<(&'static str, String)>,
}

impl Home {
    /// Both agents have been used in it.
    pub fn new() -> Self {
        let home = Self::empty();
        [".claude", ".codex"].iter().for_each(|dir| fs::create_dir(home.path(dir)).unwrap());
        home
    }

    pub fn empty() -> Self {
        let mut home =
            Self { dir: tempfile::Builder::new().prefix("a home").tempdir().unwrap(), variables: Vec::new() };
        home.variables = vec![("HOME", home.text("")), ("PATH", home.text("bin")), ("USER", "ada".into())];
        home
    }

    pub fn set_up() -> Self {
        let home = Self::new();
        home.run("", &INIT).ok();
        home
    }

    pub fn path(&self, inside: &str) -> PathBuf {
        self.dir.path().canonicalize().unwrap().join(inside).components().collect()
    }

    pub fn text(&self, inside: &str) -> String {
        self.path(inside).to_str().unwrap().into()
    }

    pub fn put(&self, file: &str, text: &str) -> PathBuf {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)).unwrap();
        path
    }

    pub fn get(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// Puts a shell script on the `PATH`.
    pub fn install(&self, name: &str, script: &str) {
        let path = self.put(&format!("bin/{name}"), &format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn git(&self, dir: &str, args: &[&str]) {
        let mut git = self.command("git", dir);
        git.env("PATH", std::env::var_os("PATH").unwrap()).args([
            "-c",
            "user.name=Ada",
            "-c",
            "user.email=a@example.com",
        ]);
        finish(git.args(args), "").ok();
    }

    pub fn repository(&self, dir: &str) {
        self.git(dir, &["init", "-q"]);
        self.git(dir, &["commit", "-q", "--allow-empty", "-m", "Start"]);
    }

    /// A command that runs in `dir`, which is made if it is missing.
    pub fn command(&self, program: impl AsRef<OsStr>, dir: &str) -> Command {
        fs::create_dir_all(self.path(dir)).unwrap();
        let mut command = Command::new(program);
        command.current_dir(self.path(dir)).env_clear().envs(self.variables.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn feed(&self, dir: &str, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        finish(self.command(env!("CARGO_BIN_EXE_dreamstore"), dir).args(args), input)
    }

    pub fn run(&self, dir: &str, args: &[&str]) -> Ran {
        self.feed(dir, args, "")
    }

    pub fn json(&self, dir: &str, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(dir, &[&["--json"], args].concat()).ok()).unwrap()
    }

    /// Sends an event of `session` in `dir`, and gives the text for the model.
    pub fn hook(&self, dir: &str, session: &str, event: &str, mut fields: Value) -> String {
        let log = self.path(&log_of(session));
        let usual =
            json!({ "hook_event_name": event, "session_id": session, "cwd": self.path(dir), "transcript_path": log });
        fields.as_object_mut().unwrap().extend(usual.as_object().unwrap().clone());
        let ran = self.feed(dir, &["hook"], fields.to_string());
        assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
        if ran.stdout.is_empty() {
            return ran.stdout;
        }
        let output = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["hookSpecificOutput"];
        assert_eq!(output["hookEventName"], event);
        output["additionalContext"].as_str().unwrap().into()
    }

    pub fn start(&self, dir: &str, session: &str) -> String {
        self.hook(dir, session, "SessionStart", json!({ "source": "startup" }))
    }

    pub fn prompt(&self, dir: &str, session: &str, prompt: &str) -> String {
        self.hook(dir, session, "UserPromptSubmit", json!({ "prompt": prompt }))
    }

    /// Logs what the person said, and ends the turn.
    pub fn say(&self, dir: &str, session: &str, text: &str) {
        self.log(&log_of(session), dir, session, text);
        assert_eq!(self.hook(dir, session, "Stop", json!({})), "");
    }

    /// Adds a person's message to a log of Claude Code.
    pub fn log(&self, file: &str, dir: &str, session: &str, text: &str) {
        let old = fs::read_to_string(self.path(file)).unwrap_or_default();
        let row = json!({
            "type": "user", "sessionId": session, "uuid": format!("{session}-{}", old.len()), "cwd": self.path(dir),
            "timestamp": "2026-05-08T10:00:00Z", "message": { "role": "user", "content": text },
        });
        self.put(file, &format!("{old}{row}\n"));
    }

    pub fn holds(&self, text: &str) -> bool {
        !crate::common::files_holding(&self.path(".dreamstore"), text).is_empty()
    }

    /// Waits until no background work is left.
    pub fn settle(&self) {
        let is_locked = |file: &Path| fs::File::open(file).is_ok_and(|file| file.try_lock_shared().is_err());
        let locks = || fs::read_dir(self.path(".dreamstore/agents/locks")).into_iter().flatten().flatten();
        let mut quiet = 0;
        eventually("the background work ends", || {
            quiet = if locks().any(|lock| is_locked(&lock.path())) { 0 } else { quiet + 1 };
            quiet == 6
        });
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.settle();
        }
    }
}

pub fn log_of(session: &str) -> String {
    format!("logs/{session}.jsonl")
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(90), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// An index as long as the budget allows, of 16 KB.
pub fn long_index() -> String {
    (1..=200)
        .map(|n| format!("- Rule {n:03}: keep the build of the service numbered {n:03} green before you merge it.\n"))
        .collect()
}

/// Asserts that `text` has the first lines of [`long_index`] and names the rest, and gives how many it has.
#[track_caller]
pub fn lines_shown(text: &str) -> usize {
    let shown = long_index().lines().take_while(|line| text.contains(line)).count();
    let named = text.contains(&format!("last {} of its 200 lines", 200 - shown))
        && text.contains(&format!("from line {}", shown + 1));
    assert!(shown == 200 || named, "{shown} lines are shown, and the rest are not named in {text}");
    shown
}
