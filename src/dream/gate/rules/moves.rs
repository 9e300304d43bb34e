//! Moving a line, mending its links and retiring it once it has expired need no evidence.

use std::collections::HashMap;

use crate::{
    Evidence, Source,
    dream::{
        Action,
        gate::{Batch, Ground, age::written_at},
        lines::{is_from_tool, wording, wording_but_links},
    },
    words::expiry,
};

/// Exempts such lines from the other rules. A line that moves keeps its quotes and its time.
pub fn find(batch: &mut Batch) {
    let mut arrivals = HashMap::<String, Vec<(usize, usize)>>::new();
    for (at, entry) in batch.entries.iter().enumerate() {
        entry
            .added
            .iter()
            .for_each(|(line, added)| arrivals.entry(wording_but_links(added.text)).or_default().push((at, *line)));
    }
    for from in 0..batch.entries.len() {
        for (old_at, old) in std::mem::take(&mut batch.entries[from].removed) {
            let is_same = |&&(to, new_at): &&(usize, usize)| {
                is_same_line(batch, (from, old.text), (to, batch.notes[batch.entries[to].note].new[new_at].text))
            };
            let candidates = arrivals.get(&wording_but_links(old.text)).map_or(&[][..], Vec::as_slice);
            let own_first = candidates.iter().filter(|(to, _)| *to == from).chain(candidates.iter().take(16));
            match own_first.into_iter().find(is_same).copied() {
                Some((to, new_at)) => arrive(batch, (from, old_at), (to, new_at)),
                None if expiry::has_passed(old.text, batch.gate.today) => {}
                None => batch.entries[from].removed.push((old_at, old)),
            }
        }
        // When a line expires, the lines that explain it go too.
        let entry = &mut batch.entries[from];
        let old = &batch.notes[entry.note].old;
        entry
            .removed
            .retain(|(_, line)| !line.part_of.is_some_and(|rule| expiry::has_passed(old[rule].text, batch.gate.today)));
    }
}

/// A link may be repointed only if it would be dead, or so that it leads where it did.
fn is_same_line(batch: &Batch, (from, old): (usize, &str), (to, new): (usize, &str)) -> bool {
    let [source, target] = [from, to].map(|at| batch.notes[batch.entries[at].note].file);
    wording(old) == wording(new) || {
        let (before, after) = (
            batch.links_before.destinations(source.old_path(), old),
            batch.links_after.destinations(&target.path, new),
        );
        let unmended = batch.links_after.destinations(source.old_path(), old);
        before.len() == after.len()
            && (0..before.len()).all(|at| before[at] == after[at] || unmended.get(at).is_some_and(Option::is_none))
    }
}

fn arrive(batch: &mut Batch, (from, old_at): (usize, usize), (to, new_at): (usize, usize)) {
    let (source, target) = (&batch.notes[batch.entries[from].note], &batch.notes[batch.entries[to].note]);
    let (old, new) = (source.old[old_at], target.new[new_at]);
    let mut carried = Vec::new();
    if let Some((origin, version)) = source.origins.get(old_at).zip(source.file.base).filter(|_| old.states_something())
    {
        carried.clone_from(&origin.evidence);
        let said_at = written_at(origin, batch.gate.began_at);
        if said_at > carried.iter().filter_map(|each| each.said_at).max() && version.position() <= batch.gate.began_at {
            let (path, tool_output) = (source.file.old_path().to_string(), is_from_tool(old.text));
            carried.push(Evidence {
                line: String::new(),
                quote: old.text.trim().into(),
                source: Source::Memory { path, version },
                said_at,
                tool_output,
            });
        }
    }
    let kept_in = (source.file.path != target.file.path).then(|| target.file.path.clone());
    let mended = (wording(old.text) != wording(new.text) && from == to)
        .then(|| cause_of_mending(batch, source.file.old_path(), old.text))
        .flatten();
    let arrived = &mut batch.entries[to];
    arrived.added.retain(|(at, _)| *at != new_at);
    if arrived.grounds_for(new.text).is_empty() {
        arrived.grounds.extend(carried.into_iter().map(|each| Ground::from(each).for_line(new.text)));
    }
    arrived.change.follows.extend(mended.filter(|_| arrived.change.adds.len() == 1));
    let change = &mut batch.entries[from].change;
    if from != to && old.states_something() {
        change.needs.extend((!change.needs.contains(&to)).then_some(to));
        change.kept_in.extend(kept_in);
    }
}

/// The change that deletes or moves a note which `line` links to.
pub(super) fn cause_of_mending(batch: &Batch, path: &crate::MemoryPath, line: &str) -> Option<usize> {
    let led_to = batch.links_before.destinations(path, line);
    let notes = batch.notes.iter().filter(|note| led_to.contains(&Some(note.file.old_path())));
    notes.flat_map(|note| note.entries.clone()).find(|&at| batch.entries[at].change.action != Action::Edit)
}
