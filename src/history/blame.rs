//! Where each line of a note came from.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde::Serialize;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::span::{NoteAt, versions_until};
use crate::{
    Actor, CommitId, Error, Evidence, IntoPath, Memory, Record, Result, Store, StoreExt, VersionId, text::lines,
};

/// Tracing a line takes about 300 bytes of RAM.
const MOST_LINES: usize = 500_000;
/// After this long, the comparison of two versions settles for a coarser answer.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// One line of a note, with the change that put it there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// Its number, from 1.
    pub number: usize,
    /// Its text, without the line ending.
    pub text: String,
    /// The version that added it.
    pub version: VersionId,
    /// That version's commit.
    pub commit_id: CommitId,
    /// Who added it.
    pub actor: Actor,
    /// When.
    pub time: Timestamp,
    /// Why, in the writer's words.
    pub reason: Option<Arc<str>>,
    /// The quotes last cited for these words in this note, even if the line was removed and
    /// brought back since.
    pub evidence: Vec<Evidence>,
    /// Whether the version before was redacted, pruned or too large to compare, so that the line
    /// may be older and someone else's.
    pub after_gap: bool,
}

/// Each line of the note at `path` with its origin, followed through renames and deletions.
/// A change of line endings alone is not counted as an edit.
pub async fn blame(store: &dyn Store, path: impl IntoPath) -> Result<Vec<Line>> {
    blame_version(store, &store.read(path).await?).await
}

/// Like [`blame`], for a version that is already in hand.
pub async fn blame_version(store: &dyn Store, memory: &Memory) -> Result<Vec<Line>> {
    Error::check_size(format_args!("{}, in lines to blame,", memory.path), lines(&memory.text).count(), MOST_LINES)?;
    let mut older = versions_until(store, memory.record.memory_id, memory.record.position()).await?;
    older.retain(|record| record.id < memory.record.id && record.is_live());
    let texts: Vec<_> = lines(&memory.text).collect();
    let mut origins = vec![(&memory.record, false); texts.len()];
    // For each line still being traced: its place in `holder`'s text, and its place in the note.
    let mut tracing: HashMap<usize, usize> = (0..texts.len()).map(|at| (at, at)).collect();
    let (mut holder, mut text, mut gap) = (&memory.record, memory.text.clone(), false);
    for record in &older {
        if tracing.is_empty() {
            break;
        }
        let previous = match NoteAt::after(store, record).await? {
            NoteAt::Present(previous) if lines(&previous.text).count() <= MOST_LINES => previous,
            _ => {
                gap = true;
                continue;
            }
        };
        let deadline = Instant::now() + DIFF_TIME;
        let kept = kept_lines(&previous.text, &text, deadline);
        gap |= Instant::now() > deadline;
        let kept = kept.filter_map(|(old, new)| Some((old, tracing.remove(&new)?))).collect();
        std::mem::replace(&mut tracing, kept).into_values().for_each(|line| origins[line] = (holder, gap));
        (holder, text, gap) = (record, previous.text, false);
    }
    gap |= holder.id != memory.record.memory_id.first_version();
    tracing.into_values().for_each(|line| origins[line] = (holder, gap));

    let cited = citations(store, older.iter().rev().chain([&memory.record]), &texts, &origins).await?;
    let line = |(at, (text, (origin, after_gap))): (usize, (&str, (&Record, bool)))| Line {
        number: at + 1,
        text: text.into(),
        version: origin.id,
        commit_id: origin.commit_id,
        actor: origin.created_by.clone(),
        time: origin.created_at,
        reason: origin.message.clone(),
        evidence: cited.get(text.trim()).cloned().unwrap_or_default(),
        after_gap,
    };
    Ok(texts.into_iter().zip(origins).enumerate().map(line).collect())
}

/// The old and new place of each line that both texts have.
fn kept_lines(old: &str, new: &str, deadline: Instant) -> impl Iterator<Item = (usize, usize)> + use<> {
    let [old, new] = [old, new].map(|text| lines(text).collect::<Vec<_>>());
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let equal = steps.into_iter().filter(|step| matches!(step, DiffOp::Equal { .. }));
    equal.flat_map(|step| step.old_range().zip(step.new_range()))
}

/// For each of `texts`, the evidence of the last of `records` that cites it and has it.
async fn citations<'r>(
    store: &dyn Store,
    records: impl Iterator<Item = &'r Record>,
    texts: &[&str],
    origins: &[(&Record, bool)],
) -> Result<HashMap<&'r str, Vec<Evidence>>> {
    let added_in: HashMap<_, _> =
        texts.iter().zip(origins).map(|(text, (origin, _))| (text.trim(), origin.id)).collect();
    let mut cited = HashMap::new();
    for record in records {
        let mut own = HashMap::<_, Vec<_>>::new();
        for evidence in record.evidence.iter().filter(|evidence| added_in.contains_key(evidence.line.trim())) {
            own.entry(evidence.line.trim()).or_default().push(evidence.clone());
        }
        // A version from before the line came back may have cited it in order to remove it.
        if own.keys().any(|line| record.id < added_in[line])
            && let NoteAt::Present(then) = NoteAt::after(store, record).await?
        {
            own.retain(|line, _| record.id >= added_in[line] || lines(&then.text).any(|had| had.trim() == *line));
        }
        cited.extend(own);
    }
    Ok(cited)
}
