//! What to dream about, and how much it may cost.

use std::{collections::BTreeMap, ops::Add, time::Duration};

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use crate::{Error, Prefix, Result};

pub(super) const MOST_INSTRUCTION_CHARS: usize = 4096;
pub(super) const SMALLEST_WINDOW: u32 = 8000;

/// How to run a dream.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// What the memory is for, in at most 4,096 characters.
    pub instructions: String,
    /// The transcripts to read, whole. By default, whatever no dream has read yet.
    pub sessions: Option<Vec<String>>,
    /// How to treat the folders that sessions are confined to. By default each is dreamed over on its own.
    #[serde(skip_serializing_if = "Folders::is_default")]
    pub folders: Folders,
    /// Leaves the sessions that ended before this time unread, so that a first dream can start small.
    pub since: Option<Timestamp>,
    /// The day by which lines have expired or not. By default it is today, on this machine's clock.
    pub as_of: Option<Date>,
    /// Applies what passes the gate at once, and leaves the rest for review.
    pub auto_apply: bool,
    /// The caps.
    pub limits: Limits,
    /// The host's own notes on the job, such as the model's name.
    pub labels: BTreeMap<String, String>,
}

/// What a dream does with the folders that sessions have used through [`Mount::within`](crate::session::Mount::within).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind", content = "folder")]
pub enum Folders {
    /// Takes the rest of the store, and then each folder, with only its own notes and transcripts in view.
    /// No text passes from one to another. The job makes one proposal for them all.
    #[default]
    Apart,
    /// Takes just this folder, in the same way. Jobs for different folders can run at once.
    Only(Prefix),
    /// Takes the store as one, for folders that do not stand for different people.
    Together,
}

impl Folders {
    fn is_default(&self) -> bool {
        *self == Self::Apart
    }

    /// The one folder that is chosen, if there is one.
    pub(super) fn only(&self) -> Option<&Prefix> {
        if let Self::Only(folder) = self { Some(folder) } else { None }
    }
}

/// Caps on one run of a job. A resumed job has them afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// Model calls; 1,000 by default.
    pub calls: u64,
    /// Tokens in and out; 10 million by default.
    pub tokens: u64,
    /// Running time; 2 hours by default.
    pub time: Duration,
    /// Model calls in flight; 8 by default.
    pub parallel: usize,
    /// The tokens that a request and its reply may take together, 8,000 at least. The default, 0,
    /// stands for the model's own window, or 32,000 if its server does not say.
    pub window: u32,
    /// The tokens that a reply may take, thinking included. The default, 0, stands for the model's own
    /// limit up to 64,000, or 32,000 if its server does not say.
    pub reply: u32,
    /// How long a job may go without a sign of life before another host takes it over; 20 seconds
    /// by default.
    pub lease: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let (time, lease) = (Duration::from_secs(2 * 3600), Duration::from_secs(20));
        Self { calls: 1000, tokens: 10_000_000, time, parallel: 8, window: 0, reply: 0, lease }
    }
}

impl Options {
    /// Fails if no dream could run with these options.
    pub fn check(&self) -> Result<()> {
        let length = self.instructions.chars().count();
        Error::check_size("the instructions' length, in characters,", length, MOST_INSTRUCTION_CHARS)?;
        if self.folders.only().is_some_and(|folder| !folder.as_str().starts_with('/')) {
            return Err(Error::Invalid("a dream can be confined only to a folder of notes".into()));
        }
        self.limits.check()
    }
}

impl Limits {
    /// Fails if no dream could run within these limits.
    pub fn check(&self) -> Result<()> {
        if (1..SMALLEST_WINDOW).contains(&self.window) {
            return Err(Error::Invalid(format!("a dream needs a window of at least {SMALLEST_WINDOW} tokens")));
        }
        if self.parallel == 0 || self.lease < Duration::from_millis(100) {
            return Err(Error::Invalid("a dream needs at least one call in flight and a lease of 100 ms".into()));
        }
        Ok(())
    }
}

/// A dream's likely cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Estimate {
    /// Model calls, without repairs.
    pub calls: u64,
    /// Tokens in and out.
    pub tokens: u64,
}

impl Add for Estimate {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { calls: self.calls + other.calls, tokens: self.tokens + other.tokens }
    }
}
