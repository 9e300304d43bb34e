//! The three-way merge that sessions, folders, reverts and dreams share.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffOp};

use crate::{
    Change, Commit, Error, Record, Result, Store, StoreExt, VersionId,
    error::if_found,
    task,
    text::{BOM, without_bom},
};

/// After this long a diff settles for a coarser answer, which can only add conflicts.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// Combines two edits of `base`, line by line. `None` if both changed the same line differently.
///
/// Insertions at one spot are both kept, `theirs` first, unless one already holds all of the other.
/// Line endings, a final newline and a byte order mark follow the side that changed them.
///
/// ```
/// use dreamstore::merge;
/// assert_eq!(merge::text("a\n", "a\nours\n", "a\ntheirs\n").unwrap(), "a\ntheirs\nours\n");
/// assert_eq!(merge::text("a\nb\n", "A\nb\n", "a\nB\n").unwrap(), "A\nB\n");
/// assert_eq!(merge::text("a\n", "ours\n", "theirs\n"), None);
/// ```
pub fn text(base: &str, ours: &str, theirs: &str) -> Option<String> {
    if base == theirs || ours == theirs {
        return Some(ours.into());
    }
    if base == ours {
        return Some(theirs.into());
    }
    let [base, ours, theirs] = [base, ours, theirs].map(Lines::of);
    let ending = changed(base.ending, ours.ending.or(base.ending), theirs.ending.or(base.ending)).unwrap_or("\n");
    let (ours_diff, theirs_diff) = (Diff::between(&base, &ours, ending), Diff::between(&base, &theirs, ending));
    let kept = |at: usize| {
        let Line { text, ending } = base.lines[at];
        Line { text, ending: changed(ending, ours_diff.endings[at], theirs_diff.endings[at]) }
    };

    let (mut lines, mut next) = (Vec::new(), 0);
    for edit in combine(ours_diff.edits, theirs_diff.edits)? {
        lines.extend((next..edit.old.start).map(kept));
        lines.extend(edit.new);
        next = edit.old.end;
    }
    lines.extend((next..base.lines.len()).map(kept));

    let mut merged = String::from(if changed(base.bom, ours.bom, theirs.bom) { BOM } else { "" });
    let unfinished = changed(base.unfinished, ours.unfinished, theirs.unfinished);
    for (at, line) in lines.iter().enumerate() {
        merged.push_str(line.text);
        if !(unfinished && at + 1 == lines.len() && !line.text.is_empty()) {
            merged.push_str(if line.ending.is_empty() { ending } else { line.ending });
        }
    }
    Some(merged)
}

/// Saves `edited`, an edit of version `base`, merged with whatever has landed since. It follows a
/// rename. `commit` supplies the actor, message and id.
///
/// Fails with [`Error::Conflict`] if the edits do not merge or the memory was deleted, and with
/// [`Error::Redacted`] if `base` was redacted, since `edited` may hold the removed text.
///
/// ```
/// # use dreamstore::{Actor, Commit, StoreExt, backend::MemoryStore, merge};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let store = MemoryStore::default();
/// let base = store.write("todo.md", "- plan\n").await?;
/// store.write("todo.md", "- plan\n- build\n").await?;
/// merge::write(&store, base.id, "- plan\n- ship\n", Commit::by(Actor::user("ada"))).await?;
/// assert_eq!(store.read("todo.md").await?.text, "- plan\n- build\n- ship\n");
/// # Ok(()) }
/// ```
pub async fn write<S: Store + ?Sized>(store: &S, base: VersionId, edited: &str, commit: Commit) -> Result<Record> {
    let memory = store.version(base).await?.memory_id;
    let conflict =
        |what| Error::Conflict(format!("{what} since version {base}; read it again and reapply your change"));
    task::retry_stale(|| async {
        // Read in this order, an erasure either shows in the base or fails the precondition.
        let current = if_found(store.read_memory(memory).await)?;
        let current = current.ok_or_else(|| conflict(format!("memory {memory} was deleted")))?;
        let merged = text_off_thread(store.read_version(base).await?.text, edited.into(), current.text).await?;
        let merged = merged.ok_or_else(|| conflict(format!("the same lines of {} were changed", current.path)))?;
        let change = Change::write(current.path, merged).when(current.record.id);
        store.commit(commit.clone().with(change)).await?.into_version()
    })
    .await
}

/// [`text`] for async callers.
pub(crate) async fn text_off_thread(base: String, ours: String, theirs: String) -> Result<Option<String>> {
    let bytes = if base == theirs { 0 } else { base.len() + ours.len() + theirs.len() };
    off_thread(bytes, move || Ok(text(&base, &ours, &theirs))).await
}

/// Runs work that compares this many bytes, off the async threads if it could take long.
pub(crate) async fn off_thread<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if bytes < 16 << 10 { work() } else { task::blocking(work).await }
}

/// For each line of `new`, the line of `old` that it is, counting from 0.
pub(crate) fn origins(old: &str, new: &str) -> Vec<Option<usize>> {
    let (old, new) = (Lines::of(old), Lines::of(new));
    let mut origins = vec![None; new.lines.len()];
    for op in diff(&old, &new).iter().filter(|op| matches!(op, DiffOp::Equal { .. })) {
        op.new_range().zip(op.old_range()).for_each(|(at, origin)| origins[at] = Some(origin));
    }
    origins
}

fn diff(old: &Lines, new: &Lines) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    similar::capture_diff_slices_deadline(Algorithm::Myers, &old.texts(), &new.texts(), deadline)
}

/// The value of whichever side changed it.
fn changed<T: PartialEq>(base: T, ours: T, theirs: T) -> T {
    if theirs == base { ours } else { theirs }
}

#[derive(Clone, Copy)]
struct Line<'t> {
    text: &'t str,
    ending: &'t str,
}

struct Lines<'t> {
    lines: Vec<Line<'t>>,
    bom: bool,
    /// How the first line ends.
    ending: Option<&'t str>,
    /// Whether the last line has no ending.
    unfinished: bool,
}

impl<'t> Lines<'t> {
    fn of(whole: &'t str) -> Self {
        let body = without_bom(whole);
        let split = |(line, text): (&'t str, &'t str)| Line { text, ending: &line[text.len()..] };
        let lines: Vec<_> = body.split_inclusive('\n').zip(body.lines()).map(split).collect();
        Self {
            bom: body.len() < whole.len(),
            ending: lines.first().map(|line| line.ending).filter(|ending| !ending.is_empty()),
            unfinished: lines.last().is_some_and(|line| line.ending.is_empty()),
            lines,
        }
    }

    fn texts(&self) -> Vec<&'t str> {
        self.lines.iter().map(|line| line.text).collect()
    }
}

/// Puts `new` in place of the base's lines `old`.
struct Edit<'t> {
    old: Range<usize>,
    new: Vec<Line<'t>>,
}

impl Edit<'_> {
    /// Whether this does all that `other` does, at the same place.
    fn includes(&self, other: &Self) -> bool {
        let touches = other.old.is_empty() && (self.old.start..=self.old.end).contains(&other.old.start);
        let mut own = self.new.iter();
        (self.old == other.old || touches && self.new.len() >= self.old.len() + other.new.len())
            && self.new.is_empty() == other.new.is_empty()
            && other.new.iter().all(|line| own.any(|own| own.text == line.text))
    }

    /// Whether this deletes or rewrites several lines one for one, so that each can stand alone.
    fn is_divisible(&self) -> bool {
        self.old.len() > 1 && (self.new.is_empty() || self.new.len() == self.old.len())
    }

    fn divide(self) -> impl DoubleEndedIterator<Item = Self> {
        let Self { old, new } = self;
        old.enumerate().map(move |(nth, at)| Self { old: at..at + 1, new: new.get(nth).copied().into_iter().collect() })
    }
}

/// What one side did to the base.
struct Diff<'t> {
    edits: Vec<Edit<'t>>,
    /// How this side ends each of the base's lines.
    endings: Vec<&'t str>,
}

impl<'t> Diff<'t> {
    /// New lines take `ending` if the other side converted the file to it.
    fn between(base: &Lines<'t>, side: &Lines<'t>, ending: &'t str) -> Self {
        let convert = |line: &Line<'t>| if side.ending == Some(ending) { *line } else { Line { ending, ..*line } };
        let mut edits = Vec::<Edit>::new();
        let mut endings: Vec<_> = base.lines.iter().map(|line| line.ending).collect();
        let mut next = 0;
        for op in diff(base, side) {
            let (old, new) = (next..next + op.old_range().len(), &side.lines[op.new_range()]);
            next = old.end;
            match (op, edits.last_mut()) {
                (DiffOp::Equal { .. }, _) => old.zip(new).for_each(|(at, line)| endings[at] = line.ending),
                (_, Some(last)) if last.old.end == old.start => {
                    last.old.end = old.end;
                    last.new.extend(new.iter().map(convert));
                }
                _ => edits.push(Edit { old, new: new.iter().map(convert).collect() }),
            }
        }
        Self { edits, endings }
    }
}

/// Both sides' edits in the order to apply them, unless two disagree about a line.
fn combine<'t>(mut ours: Vec<Edit<'t>>, mut theirs: Vec<Edit<'t>>) -> Option<Vec<Edit<'t>>> {
    ours.reverse();
    theirs.reverse();
    let mut both = Vec::new();
    while let (Some(our), Some(their)) = (ours.last(), theirs.last()) {
        if their.includes(our) {
            ours.pop();
        } else if our.includes(their) {
            theirs.pop();
        } else if their.old.end <= our.old.start {
            both.extend(theirs.pop());
        } else if our.old.end <= their.old.start {
            both.extend(ours.pop());
        } else if our.is_divisible() || their.is_divisible() {
            let side = if our.is_divisible() { &mut ours } else { &mut theirs };
            let whole = side.pop()?;
            side.extend(whole.divide().rev());
        } else if our.old.is_empty() || their.old.is_empty() {
            // An insertion among lines that the other side rewrote goes after the rewrite.
            let (side, end) = if our.old.is_empty() { (&mut ours, their.old.end) } else { (&mut theirs, our.old.end) };
            let mut new = Vec::new();
            while let Some(inside) = side.pop_if(|edit| edit.old.start < end) {
                if !inside.old.is_empty() {
                    return None;
                }
                new.extend(inside.new);
            }
            side.push(Edit { old: end..end, new });
        } else {
            return None;
        }
    }
    both.extend(ours.into_iter().rev().chain(theirs.into_iter().rev()));
    Some(both)
}
