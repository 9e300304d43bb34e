//! Runs the real command on a workspace of its own.

use std::{
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

pub struct Cli {
    /// Holds the workspace, and any other files that a test needs.
    pub dir: tempfile::TempDir,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Cli {
    /// A workspace with one empty store, called `team`.
    pub fn new() -> Self {
        let cli = Self { dir: tempfile::tempdir().unwrap() };
        cli.run(&["store", "create", "team"]).ok();
        cli
    }

    pub fn root(&self) -> PathBuf {
        self.dir.path().join("workspace")
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dreamstore"));
        command.current_dir(self.dir.path()).env("DREAMSTORE_ROOT", self.root()).env("USER", "ada").args(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.feed(args, "")
    }

    /// Runs with `input` on standard input.
    pub fn feed(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        finish(&mut self.command(args), input)
    }

    /// Runs with `--json`, which must succeed.
    pub fn json(&self, args: &[&str]) -> serde_json::Value {
        serde_json::from_str(&self.run(&[&["--json"], args].concat()).ok()).unwrap()
    }
}

/// Runs a command whose streams are pipes to its end, with `input` on standard input.
pub fn finish(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let mut child = command.spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
    // A command may refuse before it has read everything.
    std::thread::spawn(move || stdin.write_all(&input));
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    /// Standard output of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    /// Asserts a failure with this status, whose message holds `cause`.
    #[track_caller]
    pub fn fails(self, status: i32, cause: &str) {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        assert!(self.stderr.contains(cause), "wanted {cause:?} in {:?}", self.stderr);
    }
}
