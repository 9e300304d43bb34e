//! No link goes dead.

use std::collections::BTreeSet;

use crate::{
    MemoryPath,
    dream::{Action, Check, FileChange, Hold, gate::Batch},
    links::{Destination, Focus, Graph, names},
};

/// A link that some changes would kill.
pub struct Killed {
    /// The note that holds it, afterwards.
    pub from: MemoryPath,
    pub target: String,
    /// The note that it led to.
    pub led_to: Option<MemoryPath>,
}

impl std::fmt::Display for Killed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the link to “{}” in {} would be dead", self.target, self.from)
    }
}

/// The links that the changes could kill: their own, and those by a name that they take from a page.
pub fn at_stake(files: &[FileChange]) -> Focus {
    let mut focus = Focus::default();
    for file in files.iter().filter(|file| file.base.is_some()) {
        let kept = if removes_page(file) { BTreeSet::new() } else { names(&file.path, file.new_text()) };
        focus.links_by(&names(file.old_path(), file.old_text()) - &kept);
    }
    for file in files {
        focus.links_in(file.old_path(), file.old_text());
        focus.links_in(&file.path, file.new_text());
    }
    focus
}

fn removes_page(file: &FileChange) -> bool {
    file.text.is_none() || file.renamed_from.is_some()
}

pub fn after(before: &Graph, files: &[FileChange]) -> Graph {
    let mut after = before.clone();
    files.iter().filter(|file| removes_page(file)).for_each(|file| after.set(file.old_path(), None));
    files.iter().filter(|file| file.text.is_some()).for_each(|file| after.set(&file.path, file.text.as_deref()));
    after
}

/// `before` has the links [at stake](at_stake) for `files`, or for more.
pub fn killed(before: &Graph, files: &[FileChange]) -> Vec<Killed> {
    let after = after(before, files);
    let was_dead = |page: &MemoryPath, text: &str| Vec::from_iter(before.dead_targets(page, text));
    // A dead link that only moves from one changed note to another is no worse than it was.
    let moved: BTreeSet<_> = files.iter().flat_map(|file| was_dead(file.old_path(), file.old_text())).collect();
    let mut killed = Vec::new();
    for from in after.pages() {
        let holder = files.iter().find(|file| file.path == *from && file.text.is_some());
        let old_path = holder.map_or(from, FileChange::old_path);
        for link in after.dead_in(from).filter(|link| holder.is_none() || !moved.contains(&link.target)) {
            let led_to = match before.destination(old_path, link) {
                Destination::Page(page) => Some(page.clone()),
                Destination::Dead if holder.is_none() => continue,
                _ => None,
            };
            killed.push(Killed { from: from.clone(), target: link.target.to_string(), led_to });
        }
    }
    killed
}

/// Holds the changes that remove what a link leads to, or else that add it. Returns whether there were any.
pub fn check(batch: &mut Batch) -> bool {
    let passing = batch.passing();
    let files: Vec<_> = batch.notes.iter().filter_map(|note| batch.outcome(note, &passing)).collect();
    let mut held = false;
    for link in killed(&batch.links_before, &files) {
        let of = |path: &MemoryPath| {
            let notes = batch.notes.iter().filter(|note| note.file.old_path() == path || note.file.path == *path);
            Vec::from_iter(notes.flat_map(|note| note.entries.clone()).filter(|at| passing.contains(at)))
        };
        let unnames = |at: &usize| {
            let change = &batch.entries[*at].change;
            change.action != Action::Edit
                || change.removes.iter().any(|line| line.to_lowercase().contains(&link.target.to_lowercase()))
        };
        let adds_it = |at: &usize| batch.entries[*at].change.adds.iter().any(|line| line.contains(&link.target));
        let at_target = link.led_to.as_ref().map(of).unwrap_or_default();
        let suspects = [
            at_target.iter().copied().filter(unnames).collect(),
            of(&link.from).into_iter().filter(adds_it).collect(),
            at_target,
            of(&link.from),
        ];
        for at in suspects.into_iter().find(|some: &Vec<_>| !some.is_empty()).unwrap_or_default() {
            batch.entries[at]
                .change
                .hold_for(Hold::fault(Check::Links, format!("{link}; links are relative to their note")));
            held = true;
        }
    }
    held
}
