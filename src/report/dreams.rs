//! Dreams and their proposals.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::changes::File;
use crate::{
    MemoryPath, Operation, Result, Store,
    dream::{Dreams, FileChange, Held, JobStatus, Loss, Proposal, Review, Summary},
};

const MOST_DREAMS: usize = 50;
const MOST_FILES: usize = 200;
const MOST_BYTES: usize = 3_000_000;

#[derive(Serialize)]
pub(super) struct List {
    /// Those that wait for review, then the others; each newest first.
    shown: Vec<Dream>,
    total: usize,
}

#[derive(Serialize)]
struct Dream {
    id: String,
    name: String,
    time: Timestamp,
    state: String,
    error: Option<String>,
    summary: Option<Summary>,
    calls: u64,
    #[serde(flatten)]
    proposal: Proposed,
}

#[derive(Default, Serialize)]
struct Proposed {
    checks: Vec<(String, usize)>,
    files: Vec<ProposedFile>,
    held: Vec<Held>,
    remarks: Vec<String>,
}

#[derive(Serialize)]
struct ProposedFile {
    #[serde(flatten)]
    file: File,
    losses: Vec<Loss>,
    kept_in: Vec<MemoryPath>,
}

pub(super) async fn gather(store: Arc<dyn Store>) -> Result<List> {
    let dreams = Dreams::new(store);
    let mut jobs = dreams.jobs().await?;
    jobs.retain(|job| job.archived_at.is_none());
    jobs.sort_by_key(|job| job.review != Some(Review::Open));
    let (total, mut shown, mut allowance) = (jobs.len(), Vec::new(), MOST_BYTES);
    for job in jobs.into_iter().take(MOST_DREAMS) {
        let proposal = match job.status {
            JobStatus::Completed => Proposed::of(dreams.proposal(&job.id).await?, &mut allowance),
            _ => Proposed::default(),
        };
        shown.push(Dream {
            state: job.state(),
            id: job.id,
            name: job.dream,
            time: job.created_at,
            error: job.error.map(|failure| failure.message),
            summary: job.summary,
            calls: job.progress.calls,
            proposal,
        });
    }
    Ok(List { shown, total })
}

impl Proposed {
    fn of(proposal: Proposal, allowance: &mut usize) -> Self {
        let checks = proposal.checks().into_iter().map(|(check, held)| (check.to_string(), held)).collect();
        let files = proposal.files.into_iter().take(MOST_FILES).map(|file| ProposedFile::of(file, allowance)).collect();
        Self { checks, files, held: proposal.held.into_iter().take(MOST_FILES).collect(), remarks: proposal.remarks }
    }
}

impl ProposedFile {
    fn of(change: FileChange, allowance: &mut usize) -> Self {
        let operation = match (&change.base, &change.text) {
            (None, _) => Operation::Created,
            (_, None) => Operation::Deleted,
            _ => Operation::Modified,
        };
        let file = File::new(operation, change.diff(), Some(change.reason.into()), change.evidence.into(), allowance);
        Self { file, losses: change.losses, kept_in: change.kept_in }
    }
}
