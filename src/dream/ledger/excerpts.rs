//! Saving the parts of a change's own lines by reference.
//!
//! A hold's reason and a loss name parts of lines, such as one number. Erasure looks for whole texts and
//! would leave such a part behind, so a saved change says only where it is.

use crate::{dream::ProposedChange, transcript::ERASED};

/// Stands on each side of a reference.
const MARK: char = '\u{fffc}';

fn texts(change: &ProposedChange) -> Vec<String> {
    let quotes = change.evidence.iter().map(|each| &each.quote);
    change.adds.iter().chain(&change.removes).chain(quotes).cloned().collect()
}

/// `change` with a reference in place of each lost item, and of each part that its hold has in quotation marks.
pub(super) fn refer(mut change: ProposedChange) -> ProposedChange {
    let texts = texts(&change);
    let reference = |part: &str| {
        let found = texts.iter().enumerate().find_map(|(nth, text)| Some((nth, text.len(), text.find(part)?)));
        found.map_or(part.into(), |(nth, length, start)| {
            format!("{MARK}{nth} {length} {start} {}{MARK}", start + part.len())
        })
    };
    change.losses.iter_mut().flat_map(|loss| &mut loss.items).for_each(|item| *item = reference(item));
    if let Some(hold) = &mut change.hold {
        let quoted = |piece: &str| piece.strip_suffix('”').map_or(piece.into(), |part| format!("{}”", reference(part)));
        hold.reason = hold.reason.split_inclusive(['“', '”']).map(quoted).collect();
    }
    change
}

/// Undoes [`refer`]. A part of a line that has been erased from since is erased with it.
pub(super) fn resolve(mut change: ProposedChange) -> ProposedChange {
    let texts = texts(&change);
    let part = |reference: &str| {
        let numbers: Vec<usize> = reference.split(' ').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [nth, length, start, end] = numbers[..] else { return None };
        texts.get(nth).filter(|text| text.len() == length)?.get(start..end)
    };
    let items = change.losses.iter_mut().flat_map(|loss| &mut loss.items);
    for text in items.chain(change.hold.iter_mut().map(|hold| &mut hold.reason)) {
        *text = text
            .split(MARK)
            .enumerate()
            .map(|(at, piece)| if at % 2 == 0 { piece } else { part(piece).unwrap_or(ERASED) })
            .collect();
    }
    change
}
