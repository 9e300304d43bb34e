//! Dreams and their proposals.

use std::collections::HashSet;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::{
    Views, diff,
    note_ids::{NoteIds, quoted_note},
    page_of,
};
use crate::{
    Result,
    dream::{Dreams, Job, JobStatus, Proposal, ProposedChange, Review, State},
};

const DREAMS_PER_PAGE: usize = 50;
const CHANGES_PER_PAGE: usize = 100;

/// The dreams that wait for review, then the others, each newest first.
pub async fn list(views: &Views, skipped: usize) -> Result<Value> {
    let mut jobs = unarchived(&views.dreams).await?;
    jobs.sort_by_key(|job| job.review != Some(Review::Open));
    let (shown, next) = page_of(&jobs, skipped, DREAMS_PER_PAGE);
    Ok(json!({ "items": briefs(views, shown).await?, "next": next }))
}

/// The dreams that are running or wait for review, and those that failed and have not completed since.
pub async fn needing_attention(views: &Views) -> Result<Vec<Value>> {
    let (mut jobs, mut has_newer_outcome) = (unarchived(&views.dreams).await?, HashSet::new());
    jobs.retain(|job| match job.status {
        JobStatus::Completed => {
            has_newer_outcome.insert(job.dream.clone());
            job.review == Some(Review::Open)
        }
        JobStatus::Failed => has_newer_outcome.insert(job.dream.clone()),
        _ => !job.has_ended(),
    });
    briefs(views, &jobs).await
}

/// One dream, and the changes of its proposal that follow the first `skipped`.
pub async fn one(views: &Views, id: &str, skipped: usize) -> Result<Value> {
    let job = views.dreams.job(id).await?;
    let proposal = match job.status {
        JobStatus::Completed => views.dreams.proposal(id).await?,
        _ => Proposal::default(),
    };
    let (shown, next) = page_of(&proposal.changes, skipped, CHANGES_PER_PAGE);
    let changed = shown.iter().flat_map(|change| change.kept_in.iter().chain([&change.path])).cloned();
    let quoted = shown.iter().flat_map(|change| &change.evidence).filter_map(quoted_note);
    let paths = changed.chain(quoted).collect();
    let ids = NoteIds::of(&*views.notes, paths).await?;
    let passed = proposal.waiting().filter(|change| change.state == State::Proposed);
    Ok(json!({
        "dream": brief(views, &job).await?,
        "checks": proposal.checks(),
        "passed": Vec::from_iter(passed.map(|change| change.number)),
        "waiting": proposal.waiting().count(),
        "applied": proposal.changes.iter().filter(|change| change.state == State::Applied).count(),
        "forgotten": proposal.forgotten,
        "remarks": proposal.remarks,
        "items": Vec::from_iter(shown.iter().map(|change| proposed(change, &ids))),
        "next": next,
    }))
}

async fn unarchived(dreams: &Dreams) -> Result<Vec<Job>> {
    Ok(dreams.jobs().await?.into_iter().filter(|job| job.archived_at.is_none()).collect())
}

async fn briefs(views: &Views, jobs: &[Job]) -> Result<Vec<Value>> {
    try_join_all(Vec::from_iter(jobs.iter().map(|job| brief(views, job)))).await
}

async fn brief(views: &Views, job: &Job) -> Result<Value> {
    // A job whose process was killed says that it is running, until another takes over.
    let is_stalled = !job.has_ended() && views.store.dreams().await?.is_quiet(job).await?;
    Ok(json!({
        "id": job.id,
        "name": job.dream,
        "time": job.created_at,
        "state": if is_stalled { "stalled".into() } else { job.state() },
        "error": job.error.as_ref().map(|failure| &failure.message),
        "summary": job.summary,
        "waiting": job.waiting,
        "is_untouched": job.taken.is_empty() && job.refused == 0,
        "progress": job.progress,
    }))
}

fn proposed(change: &ProposedChange, ids: &NoteIds) -> Value {
    json!({
        "number": change.number,
        "note": ids.link(&change.path),
        "action": change.action,
        "reason": change.reason,
        "lines": diff::replacement(&change.removes, change.lines()),
        "adds": change.adds,
        "reworded": change.reworded.is_some(),
        "quotes": Vec::from_iter(change.evidence.iter().map(|evidence| ids.quote(evidence))),
        "losses": change.losses,
        "kept_in": Vec::from_iter(change.kept_in.iter().map(|path| ids.link(path))),
        "needs": change.needs,
        "follows": change.follows,
        "hold": change.hold,
        "state": change.state,
    })
}
