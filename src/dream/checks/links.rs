//! No link goes dead.

use std::collections::HashMap;

use super::Faults;
use crate::{
    dream::{Check, FileChange},
    links::{Destination, Graph},
};

/// Whether the changes could kill a link, and so are worth reading the whole store for.
pub(super) fn at_stake(files: &[FileChange]) -> bool {
    files.iter().any(|file| {
        let renames = file.removed_lines().iter().any(|line| line.starts_with("name:") || line.starts_with("aliases:"));
        removes_page(file) || renames || file.added_lines().iter().any(|line| line.contains('['))
    })
}

fn removes_page(file: &FileChange) -> bool {
    file.text.is_none() || file.renamed_from.is_some()
}

pub(super) fn faults(before: &Graph, files: &[FileChange]) -> Faults {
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
