//! The log of what went wrong in hooks, which must never fail the agent that runs them.

use std::{fmt::Display, fs, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Setup,
    files::{append_line, read_lines},
};
use crate::{Result, secrets::Secrets, text::abridge};

/// Past this size the log replaces the older log, and a new one begins.
const MOST_LOG_BYTES: u64 = 256 << 10;
const MOST_MESSAGE_BYTES: usize = 1000;

/// One entry of the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoggedFailure {
    /// When it happened.
    pub time: Timestamp,
    /// The hook event or the background work that failed.
    pub during: String,
    /// The cause.
    pub message: String,
}

impl Setup {
    /// The file that holds the newest failures.
    pub fn failure_log(&self) -> PathBuf {
        self.path("failures.jsonl")
    }

    /// Adds to the log, with any secret in the message masked.
    #[doc(hidden)]
    pub fn log_failure(&self, during: &str, cause: impl Display) -> Result<()> {
        let log = self.failure_log();
        if log.metadata().is_ok_and(|file| file.len() > MOST_LOG_BYTES) {
            // This fails if another hook has just moved it.
            let _ = fs::rename(&log, self.older_failure_log());
        }
        let message = abridge(&Secrets::default().mask(&cause.to_string()), MOST_MESSAGE_BYTES).into_owned();
        append_line(&log, &LoggedFailure { time: Timestamp::now(), during: during.into(), message })
    }

    /// The logged failures, oldest first.
    pub fn failures(&self) -> Result<Vec<LoggedFailure>> {
        Ok([read_lines(&self.older_failure_log())?, read_lines(&self.failure_log())?].concat())
    }

    fn older_failure_log(&self) -> PathBuf {
        self.path("failures.old.jsonl")
    }
}
