//! No link goes dead.

use std::collections::{BTreeSet, HashMap};

use super::Faults;
use crate::{
    dream::{Check, FileChange},
    links::{Destination, Focus, Graph, names},
};

/// The links that the changes could kill: their own, and those by a name that they take from a page.
/// Empty if they take no name and add no link.
pub(super) fn at_stake(files: &[FileChange]) -> Focus {
    let mut focus = Focus::default();
    for file in files.iter().filter(|file| file.base.is_some()) {
        let kept = if removes_page(file) { BTreeSet::new() } else { names(&file.path, file.new_text()) };
        focus.links_by(&names(file.old_path(), file.old_text()) - &kept);
    }
    let adds_link = |file: &FileChange| file.added_lines().iter().any(|line| line.contains('['));
    if !focus.linked.is_empty() || files.iter().any(adds_link) {
        for file in files {
            focus.links_in(file.old_path(), file.old_text());
            focus.links_in(&file.path, file.new_text());
        }
    }
    focus
}

fn removes_page(file: &FileChange) -> bool {
    file.text.is_none() || file.renamed_from.is_some()
}

/// `before` has the links in `focus`, which was made for `files` or for more.
pub(super) fn faults(before: &Graph, focus: &Focus, files: &[FileChange]) -> Faults {
    if focus.named.is_empty() {
        return Faults::new();
    }
    let mut after = before.clone();
    files.iter().filter(|file| removes_page(file)).for_each(|file| after.set(file.old_path(), None));
    files.iter().filter(|file| file.text.is_some()).for_each(|file| after.set(&file.path, file.text.as_deref()));
    let by_old_path: HashMap<_, _> = files.iter().enumerate().map(|(at, file)| (file.old_path(), at)).collect();
    let by_new_path: HashMap<_, _> = files.iter().enumerate().map(|(at, file)| (&file.path, at)).collect();
    let mut faults = Faults::new();
    for from in after.pages() {
        let holder = by_new_path.get(from).copied();
        let old_path = holder.map_or(from, |at| files[at].old_path());
        // A dead link that only moves here from another changed note is no worse than it was.
        let was_dead = |target: &str| {
            let dead_in = |page| before.dead_in(page).any(|link| *link.target == *target);
            dead_in(old_path) || holder.is_some() && files.iter().any(|file| dead_in(file.old_path()))
        };
        for link in after.dead_in(from).filter(|link| !was_dead(&link.target)) {
            let led_to = match before.destination(old_path, link) {
                Destination::Page(page) => by_old_path.get(page).copied(),
                _ => None,
            };
            if let Some(at) = led_to.or(holder) {
                faults.insert(at, (Check::Links, format!("the link to {:?} in {from} would be dead", link.target)));
            }
        }
    }
    faults
}
