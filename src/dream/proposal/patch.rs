//! The text that some of a note's changes make of it.

use std::collections::{BTreeMap, HashSet};

use super::ProposedChange;
use crate::text::{BOM, line_ending, without_bom};

/// `base` with `changes` made in it, which must all be to that version. `None` if one that has no
/// position removes a line that is not there.
pub(in crate::dream) fn by_position(base: &str, changes: &[&ProposedChange]) -> Option<String> {
    let (mut removed, mut added, mut crlf, mut open_at) = (HashSet::<usize>::new(), BTreeMap::new(), false, None);
    for (change, positions) in changes.iter().filter_map(|change| Some((change, change.place.lines.as_ref()?))) {
        removed.extend(&positions.removed);
        let in_place_of_removed = positions.removed.first().map(|&at| (at, 0));
        let places = match change.reworded {
            None => positions.added.clone(),
            Some(_) => vec![
                positions.added.first().copied().or(in_place_of_removed).unwrap_or((usize::MAX, 0));
                change.lines().len()
            ],
        };
        added.extend(
            places
                .into_iter()
                .zip(change.lines().iter().enumerate())
                .map(|(place, (nth, line))| ((place, change.number, nth), line)),
        );
        crlf |= positions.crlf;
        open_at = open_at.or(positions.added.last().copied().filter(|_| positions.open));
    }
    let ending = if crlf { "\r\n" } else { line_ending(base) };
    let (mut text, mut added) = (String::new(), added.into_iter().peekable());
    let lines = without_bom(base).split_inclusive('\n').enumerate();
    for (at, line) in lines.chain([(usize::MAX, "")]) {
        while let Some(((place, ..), new)) = added.next_if(|(((before, _), ..), _)| *before <= at) {
            let is_open = Some(place) == open_at && added.peek().is_none();
            let follows_open = !text.is_empty() && !text.ends_with('\n');
            text.extend([if follows_open { ending } else { "" }, new, if is_open { "" } else { ending }]);
        }
        if !removed.contains(&at) && !line.is_empty() {
            text.extend([if !text.is_empty() && !text.ends_with('\n') { ending } else { "" }, line]);
        }
    }
    let text = if base.starts_with(BOM) { format!("{BOM}{text}") } else { text };
    by_text(&text, changes.iter().copied().filter(|change| change.place.lines.is_none()))
}

/// `note` with `changes` made wherever their lines are, and at its end if they remove none. `None` if
/// a line to remove is not there.
pub(in crate::dream) fn by_text<'c>(
    note: &str,
    changes: impl IntoIterator<Item = &'c ProposedChange>,
) -> Option<String> {
    let (mut lines, ending) =
        (Vec::from_iter(without_bom(note).split_inclusive('\n').map(String::from)), line_ending(note));
    for change in changes {
        let mut first = None;
        for gone in change.removes.iter().filter(|line| !line.trim().is_empty()) {
            let at = lines.iter().position(|line| line.trim() == gone.trim())?;
            lines.remove(at);
            first = Some(first.map_or(at, |first: usize| first.min(at)));
        }
        let at = first.unwrap_or(lines.len());
        if let Some(open) = lines[..at].last_mut().filter(|last| !last.ends_with('\n') && !change.lines().is_empty()) {
            open.push_str(ending);
        }
        lines.splice(at..at, change.lines().iter().map(|line| format!("{line}{ending}")));
    }
    Some(format!("{}{}", if note.starts_with(BOM) { BOM } else { "" }, lines.concat()))
}
