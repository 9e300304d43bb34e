//! A person's correction of a note, which later dreams respect.
//!
//! The commit that makes a correction also writes an empty marker under `/corrections/` in the system
//! space. The corrected words are read back from the history, so erasure has no second copy to find.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    ops::RangeInclusive,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::TryStreamExt;
use jiff::Timestamp;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::span::NoteAt;
use crate::{
    Actor, Change, Commit, Error, Memory, MemoryPath, Prefix, Query, Record, Result, Store, StoreExt, VersionId,
    error::if_found,
    merge,
    secrets::Secrets,
    text::{line_ending, without_bom},
};

/// How many of the newest corrections a dream is held to.
const MOST_CORRECTIONS: usize = 1000;
const DIFF_TIME: Duration = Duration::from_millis(50);

/// What to [`correct`] in the version of a note that a person has read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Correction {
    seen: VersionId,
    edit: Edit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Edit {
    Replace { lines: RangeInclusive<usize>, text: String },
    DeleteNote,
}

impl Correction {
    /// Puts `text` in place of these lines, which count from 1. An empty range, such as `4..=3`, inserts.
    pub fn replace(seen: VersionId, lines: RangeInclusive<usize>, text: impl Into<String>) -> Self {
        Self { seen, edit: Edit::Replace { lines, text: text.into() } }
    }

    /// Removes these lines, which count from 1.
    pub fn remove(seen: VersionId, lines: RangeInclusive<usize>) -> Self {
        Self::replace(seen, lines, "")
    }

    /// Deletes the whole note. Its history stays.
    pub fn delete_note(seen: VersionId) -> Self {
        Self { seen, edit: Edit::DeleteNote }
    }
}

/// Makes a correction, merged with whatever others have written since. `commit` says who and why.
///
/// A dream does not bring the old lines back unless someone says them again. This fails with
/// [`Error::Conflict`] if someone has changed the same lines, and with [`Error::Secret`] if the new
/// text holds a credential.
///
/// ```
/// # use dreamstore::{Actor, Commit, StoreExt, backend::MemoryStore, history::{self, Correction}};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let store = MemoryStore::default();
/// let seen = store.write("ops.md", "Use port 80.\nSkip the tests.\n").await?;
/// let why = Commit::by(Actor::user("ada")).message("Never true");
/// history::correct(&store, &Correction::remove(seen.id, 2..=2), why).await?;
/// assert_eq!(store.read("ops.md").await?.text, "Use port 80.\n");
/// # Ok(()) }
/// ```
pub async fn correct(store: &dyn Store, correction: &Correction, commit: Commit) -> Result<()> {
    let seen = store.read_version(correction.seen).await?;
    let marker = markers()?.join(&format!("{}.json", commit.id()))?;
    let commit = commit.with(Change::write(marker, "{}"));
    match &correction.edit {
        Edit::Replace { lines, text } => {
            let edited = replace_lines(&seen, lines, text)?;
            if edited == seen.text {
                return Err(Error::Invalid("the new text is the same as the old; change it first".into()));
            }
            Secrets::default().check_added(&seen.path, &seen.text, &edited)?;
            merge::write(store, seen.record.id, &edited, commit).await.map(drop)
        }
        Edit::DeleteNote => {
            let deletion = Change::delete(seen.record.memory_id).when(seen.record.id);
            store.commit(commit.with(deletion)).await.map(drop).map_err(|error| match error {
                Error::PreconditionFailed { .. } => {
                    Error::Conflict(format!("{} has changed; read it again before you delete it", seen.path))
                }
                other => other,
            })
        }
    }
}

/// What a correction did to a note.
pub(crate) struct Corrected {
    pub path: MemoryPath,
    pub actor: Actor,
    pub time: Timestamp,
    pub reason: Option<Arc<str>>,
    /// The lines that it took out, but for those that the note has again.
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

/// The corrections whose history has not been pruned or redacted, newest first.
pub(crate) async fn corrections(store: &dyn Store) -> Result<Vec<Corrected>> {
    let mut markers: Vec<_> = store.walk(markers()?).try_collect().await?;
    markers.sort_by_key(|marker| Reverse(marker.id));
    let mut all = Vec::new();
    for marker in markers.into_iter().take(MOST_CORRECTIONS) {
        let position = marker.position();
        for version in store.versions(&Query { positions: position..=position, ..Query::default() }).await? {
            all.extend(corrected(store, version).await?);
        }
    }
    Ok(all)
}

async fn corrected(store: &dyn Store, version: Record) -> Result<Option<Corrected>> {
    let (before, after) = (NoteAt::before(store, &version).await?, NoteAt::after(store, &version).await?);
    let (Some(before), false) = (before.memory(), matches!(after, NoteAt::Gone)) else { return Ok(None) };
    let now = if_found(store.read_memory(version.memory_id).await)?;
    let [old, new, now] = [Some(before), after.memory(), now.as_ref()]
        .map(|note| BTreeSet::from_iter(note.into_iter().flat_map(|note| crate::text::lines(&note.text))));
    Ok(Some(Corrected {
        path: before.path.clone(),
        actor: version.created_by,
        time: version.created_at,
        reason: version.message,
        removed: old.difference(&new).filter(|line| !now.contains(*line)).map(|&line| line.into()).collect(),
        added: new.difference(&old).map(|&line| line.into()).collect(),
    }))
}

fn markers() -> Result<Prefix> {
    Ok(MemoryPath::system("corrections")?.as_folder())
}

/// Keeps the note's byte order mark, its line endings, and the lack of one at its end.
fn replace_lines(note: &Memory, range: &RangeInclusive<usize>, text: &str) -> Result<String> {
    let body = without_bom(&note.text);
    let (bom, ending) = (&note.text[..note.text.len() - body.len()], line_ending(body));
    let mut lines: Vec<String> = body.split_inclusive('\n').map(Into::into).collect();
    let (first, last) = (*range.start(), *range.end());
    if first == 0 || first - 1 > last || last > lines.len() {
        return Err(Error::Invalid(format!("{} has lines 1 to {}, and not {first} to {last}", note.path, lines.len())));
    }
    let unfinished = lines.last_mut().filter(|line| !line.ends_with('\n')).map(|line| line.push_str(ending));
    let new = with_endings(text, &lines[first - 1..last], ending);
    lines.splice(first - 1..last, new);
    let edited = lines.concat();
    Ok(format!("{bom}{}", unfinished.and(edited.strip_suffix(ending)).unwrap_or(&edited)))
}

/// The lines of `text`. Those that are among the `old` ones end as they did, and the others with `ending`.
fn with_endings(text: &str, old: &[String], ending: &str) -> Vec<String> {
    let (before, after) = (Vec::from_iter(old.iter().flat_map(|line| line.lines())), Vec::from_iter(text.lines()));
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(Instant::now() + DIFF_TIME));
    let lines_of = |step: DiffOp| match step {
        DiffOp::Equal { .. } => old[step.old_range()].to_vec(),
        _ => after[step.new_range()].iter().map(|line| format!("{line}{ending}")).collect(),
    };
    steps.into_iter().flat_map(lines_of).collect()
}
