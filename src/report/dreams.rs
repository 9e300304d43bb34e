//! Dreams and their proposals.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    Result, Store,
    dream::{Dreams, JobStatus, Proposal, ProposedChange, Review, Summary},
};

const MOST_DREAMS: usize = 50;
const MOST_CHANGES: usize = 1000;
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
    changes: Vec<Numbered>,
    /// How many changes there is no room for.
    left_out: usize,
    forgotten: Vec<usize>,
    remarks: Vec<String>,
}

#[derive(Serialize)]
struct Numbered {
    #[serde(flatten)]
    change: ProposedChange,
    /// Its state, in words.
    status: String,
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
        let checks = proposal.checks().into_iter().map(|(check, faults)| (check.to_string(), faults)).collect();
        let total = proposal.changes.len();
        let numbered = proposal
            .changes
            .into_iter()
            .take(MOST_CHANGES)
            .map(|change| Numbered { status: change.state.to_string(), change });
        let fits = |change: &Numbered| {
            let bytes = serde_json::to_vec(change).map_or(usize::MAX, |json| json.len());
            allowance.checked_sub(bytes).map(|left| *allowance = left).is_some()
        };
        let changes: Vec<_> = numbered.filter(fits).collect();
        Self {
            checks,
            left_out: total - changes.len(),
            changes,
            forgotten: proposal.forgotten,
            remarks: proposal.remarks,
        }
    }
}
