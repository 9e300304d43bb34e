//! Pinned notes stay as they are, no secret is added, and the index fits its budget.

use crate::{
    dream::{Check, FileChange, Hold, gate::Batch, index_path, is_pinned},
    session::Budget,
};

pub fn check(batch: &mut Batch) {
    let secrets = &batch.gate.setup.secrets;
    for note in &batch.notes {
        let (file, is_pinned) = (note.file, is_pinned(note.file.old_text()));
        let whole = secrets.check_added(&file.path, file.old_text(), file.new_text()).err();
        let entries = &mut batch.entries[note.entries.clone()];
        let leaks = |adds: &[String]| {
            whole.is_some() && secrets.check_added(&file.path, file.old_text(), &adds.join("\n")).is_err()
        };
        // A secret of several lines may be in no one change.
        let is_spread = whole.is_some() && !entries.iter().any(|entry| leaks(&entry.change.adds));
        for change in entries.iter_mut().map(|entry| &mut entry.change) {
            if let Some(error) = whole.as_ref().filter(|_| is_spread || leaks(&change.adds)) {
                change.hold = None;
                change.hold_for(Hold::fault(Check::Secrets, error.to_string()));
                change.adds.retain(|_| !is_spread);
                change.place.lines.take_if(|_| is_spread);
            } else if is_pinned {
                change.hold = None;
                change.hold_for(Hold::fault(Check::Pinned, "the note is pinned"));
            }
        }
    }
}

/// Holds the last change that makes an overfull index longer. Returns whether there was one.
pub fn fit_index(batch: &mut Batch) -> bool {
    let (passing, budget) = (batch.passing(), batch.gate.setup.budget);
    let Some(index) = batch.notes.iter().find(|note| note.is_index()) else { return false };
    let Some(file) = batch.outcome(index, &passing).filter(|file| overflow(budget, file).is_some()) else {
        return false;
    };
    let (fit, reason) = (budget.fit(file.new_text()), overflow(budget, &file).unwrap_or_default());
    let (mut lines, mut held) =
        (fit.left_out.min(fit.lines.saturating_sub(budget.fit(file.old_text()).lines)).max(1), false);
    let size = |lines: &[String]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
    for at in index.entries.clone().rev().filter(|at| passing.contains(at)) {
        let change = &mut batch.entries[at].change;
        if lines > 0 && (change.adds.len() > change.removes.len() || size(&change.adds) > size(&change.removes)) {
            change.hold_for(Hold::fault(
                Check::Budget,
                format!("{reason}; make room by moving detail into notes, and linking to those"),
            ));
            (lines, held) = (lines.saturating_sub(change.adds.len()), true);
        }
    }
    held
}

/// An index that was already too long may be changed, as long as it does not grow.
pub fn overflow(budget: Budget, file: &FileChange) -> Option<String> {
    let (old, new) = (file.old_text(), file.new_text());
    let grows = new.len() > old.len() || new.lines().count() > old.lines().count();
    (file.path == index_path() && grows && !budget.holds(new))
        .then(|| format!("the index would pass its budget of {} lines and {} bytes", budget.lines, budget.bytes))
}
