//! Running an agent's command in an empty folder.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, Write},
    path::PathBuf,
    process::{Child, Command},
    time::{Duration, Instant},
};

use tempfile::TempDir;

use super::{DREAMING, Program};
use crate::{Error, Result};

const MOST_TIME: Duration = Duration::from_secs(30 * 60);
const MOST_OUTPUT_BYTES: u64 = 32 << 20;

/// What a hook inherits from the Claude Code session that ran it. A dream outlives that session,
/// and is no part of it.
const SESSION_VARIABLES: [&str; 9] = [
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
];

/// One run of a command, with a folder that goes when the run does.
pub(super) struct Run {
    pub command: Command,
    program: &'static Program,
    dir: TempDir,
}

pub(super) struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn new(program: &'static Program) -> Result<Self> {
        let dir = tempfile::tempdir().map_err(|e| Error::io(std::env::temp_dir(), e))?;
        let mut command = Command::new(program.name);
        command.current_dir(dir.path()).env(DREAMING, "1");
        for name in SESSION_VARIABLES {
            command.env_remove(name);
        }
        Ok(Self { command, program, dir })
    }

    /// Saves a file for the command to read.
    pub fn file(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.dir.path().join(name);
        fs::write(&path, text).map_err(|e| Error::io(&path, e)).map(|()| path)
    }

    /// Runs the command to its end, whatever its exit status. Dropping the future kills it.
    pub async fn output(mut self, input: &str) -> Result<Output> {
        let name = self.program.name;
        self.wait(input).await.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                Error::Model(format!("`{name}` is not on the PATH; install it, or name another model"))
            }
            _ => Error::Model(format!("`{name}` did not run to its end: {error}")),
        })
    }

    /// The streams are files with no name, which cannot fill up as pipes do and leave nothing behind.
    async fn wait(&mut self, input: &str) -> io::Result<Output> {
        let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let command = self.command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let (mut child, began) = (KillOnDrop(command.spawn()?), Instant::now());
        while child.0.try_wait()?.is_none() {
            if began.elapsed() > MOST_TIME {
                return Err(io::ErrorKind::TimedOut.into());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(Output { stdout: read(stdout)?, stderr: read(stderr)? })
    }
}

fn read(mut file: File) -> io::Result<String> {
    file.rewind()?;
    io::read_to_string(file.take(MOST_OUTPUT_BYTES))
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
