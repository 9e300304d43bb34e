//! How a command fails, and with which exit status.

use std::io;

use dreamstore::Error;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    #[error("standard input or output failed: {0}")]
    Stream(#[from] io::Error),
    /// The command cannot work as it was typed, whatever the store holds.
    #[error("{0}")]
    Usage(String),
}

impl Failure {
    pub fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Library(error) if error.is_conflict() => 3,
            Self::Usage(_) => 2,
            _ => 1,
        }
    }
}
