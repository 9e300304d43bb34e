//! The record of one dream.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Cursor, Error, MemoryPath,
    dream::{Options, Summary},
    model::Usage,
};

/// One dream, from when it is asked for until its proposal is dealt with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job {
    /// `drm_` and hex digits. Ids sort in order of creation.
    pub id: String,
    /// The [name](crate::dream::Dream::name) of its dream.
    pub dream: String,
    /// How far it has come.
    pub status: JobStatus,
    /// What it was asked to do.
    pub options: Options,
    /// What it is doing and has spent; at most a few seconds old while it runs.
    pub progress: Progress,
    /// Why it failed.
    pub error: Option<Failure>,
    /// What it proposes, once completed.
    pub summary: Option<Summary>,
    /// What became of the proposal, once completed.
    pub review: Option<Review>,
    /// The notes to which changes have been applied.
    pub applied: Vec<MemoryPath>,
    /// The numbers of the changes that have been applied.
    #[serde(default)]
    pub taken: Vec<usize>,
    /// How many changes wait for a decision.
    #[serde(default)]
    pub waiting: usize,
    /// How many changes its owner has rejected or reworded.
    #[serde(default)]
    pub refused: usize,
    /// How many changes it proposed.
    #[serde(default)]
    pub(in crate::dream) changes: usize,
    /// All that passed the gate has been applied or rejected.
    #[serde(default)]
    pub(in crate::dream) passed_are_decided: bool,
    /// The state of the store that it works from, once started.
    pub base: Option<Cursor>,
    /// The state of the transcripts at that time.
    pub(in crate::dream) transcripts: Cursor,
    /// When it was asked for.
    pub created_at: Timestamp,
    /// When it completed, failed or was canceled.
    pub ended_at: Option<Timestamp>,
    /// When it was archived.
    pub archived_at: Option<Timestamp>,
}

impl Job {
    pub(super) fn new(dream: String, options: Options) -> Self {
        Self {
            id: crate::store::unique_id("drm"),
            dream,
            status: JobStatus::Pending,
            options,
            progress: Progress::default(),
            error: None,
            summary: None,
            review: None,
            applied: Vec::new(),
            taken: Vec::new(),
            waiting: 0,
            refused: 0,
            changes: 0,
            passed_are_decided: false,
            base: None,
            transcripts: Cursor::default(),
            created_at: Timestamp::now(),
            ended_at: None,
            archived_at: None,
        }
    }

    /// Whether it is neither pending nor running.
    pub fn has_ended(&self) -> bool {
        self.ended_at.is_some()
    }

    /// Its review once it has one, and until then its status.
    pub(crate) fn state(&self) -> String {
        self.review.map_or_else(|| self.status.to_string(), |review| review.to_string())
    }

    pub(super) fn ended(self, status: JobStatus, error: Option<Failure>) -> Self {
        Self { status, error, ended_at: Some(Timestamp::now()), ..self }
    }
}

/// How far a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    /// Not started.
    Pending,
    /// Started, by a process that may since have died.
    Running,
    /// It has a proposal.
    Completed,
    /// It stopped without one, and can be resumed.
    Failed,
    /// It was stopped without one, and can be resumed.
    Canceled,
}

/// What became of a proposal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    /// Some or all of it waits for a decision.
    Open,
    /// Nothing waits, and what was taken is in the store; so is a proposal with nothing in it.
    Applied,
    /// What was not applied never will be.
    Discarded,
    /// What was applied has been undone.
    Reverted,
}

impl fmt::Display for JobStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What a job is doing, and what all its runs have spent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// Such as `Reading transcripts`.
    pub stage: String,
    /// The stage's finished tasks.
    pub done: usize,
    /// All the stage's tasks.
    pub total: usize,
    /// Model calls answered.
    pub calls: u64,
    /// Their tokens.
    pub usage: Usage,
}

/// Why a job failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// What sort of cause it was.
    pub kind: FailureKind,
    /// The cause, and what to do next.
    pub message: String,
}

/// What sort of cause made a job fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// It reached a cap on calls, tokens or time.
    Capped,
    /// The model failed, or its answers could not be used.
    Model,
    /// Text that it may have read was erased, or its process died.
    Interrupted,
    /// Anything else.
    Other,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Capped(_) => FailureKind::Capped,
            _ if error.is_from_model() => FailureKind::Model,
            Error::Redacted(_) | Error::PositionLost { .. } => FailureKind::Interrupted,
            _ => FailureKind::Other,
        };
        Self { kind, message: error.to_string() }
    }
}

impl Failure {
    pub(crate) fn died() -> Self {
        Self { kind: FailureKind::Interrupted, message: "its process stopped or died; resume it to continue".into() }
    }

    pub(super) fn erased() -> Self {
        let message = "text was erased while the dream ran; resume it to start again from what is left".into();
        Self { kind: FailureKind::Interrupted, message }
    }
}

impl Job {
    pub(super) fn cannot_be(&self, verb: &str) -> Error {
        let cause = self.error.as_ref().map_or(String::new(), |failure| format!(": {}", failure.message));
        Error::Invalid(format!("dream {} is {}, so it cannot be {verb}{cause}", self.id, self.state()))
    }
}
