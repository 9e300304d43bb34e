//! Headings, front matter and pointers describe what notes say, and may say nothing more.
//!
//! They need no quote of their own, and follow the changes that they describe.

use super::{moves::cause_of_mending, values};
use crate::{
    MemoryPath, Result,
    dream::{
        Action, Check, Hold,
        gate::{Batch, Ground, batch::Entry},
        lines::{Kind, Line, Subject, prose, wording},
    },
    words::values::Statement,
};

/// A heading or field may have this many words that are not in what it describes.
const FREE_WORDS: f32 = 3.0;
/// Beyond those, this share of its words must be.
const WORDS_DESCRIBED: f32 = 0.3;
/// An index's line repeats a note's if each has this share of the other's words.
const ALIKE: f32 = 0.6;

pub async fn check(batch: &mut Batch<'_>) -> Result<()> {
    let leads: Vec<_> = batch.entries.iter().map(|entry| leads(batch, entry)).collect();
    for at in 0..batch.entries.len() {
        for (place, line) in batch.entries[at].added.clone().into_iter().filter(|(_, line)| !line.states_something()) {
            let described = described(batch, at, place, &line).await?;
            let entry = &mut batch.entries[at];
            let hold = says_more(&line, &described, &entry.grounds_for(line.text));
            entry.hold(batch.gate, line.text, hold);
            entry.grounds.retain(|ground| line.kind == Kind::Pointer || ground.evidence.line != line.text.trim());
        }
        let leaders = if leads[at] { repeated_in_index(batch, at) } else { leaders(batch, at, &leads) };
        let stay: Vec<_> = batch.entries[at].removed.iter().map(|(_, line)| !is_free_to_go(batch, at, line)).collect();
        let (entry, mut stay) = (&mut batch.entries[at], stay.into_iter());
        entry.change.follows.extend(leaders);
        entry.added.retain(|(_, line)| line.states_something());
        entry.removed.retain(|_| stay.next().unwrap_or(true));
    }
    // A change that follows another has no followers of its own, so it is clear what applying a change brings with it.
    let is_follower: Vec<_> = batch.entries.iter().map(|entry| !entry.change.follows.is_empty()).collect();
    for at in 0..batch.entries.len() {
        let own = std::mem::take(&mut batch.entries[at].change.follows);
        let above = |leader: usize| {
            if is_follower[leader] { batch.entries[leader].change.follows.clone() } else { vec![leader] }
        };
        let mut leaders: Vec<_> = own.into_iter().flat_map(above).filter(|leader| !is_follower[*leader]).collect();
        leaders.sort_unstable();
        leaders.dedup();
        batch.entries[at].change.follows = leaders;
    }
    Ok(())
}

/// Whether a change does more than add headings, front matter or pointers.
fn leads(batch: &Batch, entry: &Entry) -> bool {
    let (note, at) = (&batch.notes[entry.note], entry.change.place.lines.clone().unwrap_or_default());
    let lines = at.added.iter().map(|&(_, at)| note.new[at]).chain(at.removed.iter().map(|&at| note.old[at]));
    let states = lines.into_iter().any(|line| line.states_something() && !batch.gate.is_written_by_library(line.text));
    (states || entry.change.action != Action::Edit) && entry.change.follows.is_empty()
}

/// The text that an added line stands for: a pointer's note, a heading's section, or its own note.
async fn described(batch: &Batch<'_>, entry: usize, place: usize, line: &Line<'_>) -> Result<String> {
    let (entry, note) = (&batch.entries[entry], &batch.notes[batch.entries[entry].note]);
    let mut text = [&[note.file.path.to_string()][..], &entry.change.removes].concat().join("\n");
    match line.kind {
        Kind::Pointer => {
            for page in pages(batch, &note.file.path, line.text) {
                text.extend(["\n", page.as_str(), "\n", &batch.text_after(page).await?.unwrap_or_default()]);
            }
        }
        _ => {
            let is_described = |other: &&Line| {
                other.kind != Kind::FrontMatter && (line.kind != Kind::Heading || is_under(&note.new, other, place))
            };
            note.new.iter().filter(is_described).for_each(|other| text.extend(["\n", other.text]));
        }
    }
    Ok(text)
}

fn pages<'b>(batch: &'b Batch, from: &MemoryPath, line: &str) -> Vec<&'b MemoryPath> {
    batch.links_after.destinations(from, line).into_iter().flatten().collect()
}

fn is_under(lines: &[Line], line: &Line, heading: usize) -> bool {
    std::iter::successors(line.under, |&above| lines[above].under).any(|above| above == heading)
}

pub fn says_more(line: &Line, described: &str, quoted: &[&Ground]) -> Option<Hold> {
    let text = prose(line.text);
    // A field's name is no part of what it says.
    let text =
        if line.kind == Kind::FrontMatter { text.split_once(':').map_or(&*text, |(_, value)| value) } else { &text };
    let (own, mut sources) =
        (Statement::new(text, None), Vec::from_iter(quoted.iter().map(|ground| ground.statement())));
    if !own.values().is_empty() {
        sources.push(Statement::new(described, None));
    }
    let is_slug =
        |value: &str| line.kind == Kind::FrontMatter && !value.contains(|c: char| c.is_ascii_digit() || c == '/');
    if let Some(value) = values::missing(&own, &sources).find(|value| !is_slug(value)) {
        return Some(Hold::fault(
            Check::Evidence,
            format!("“{value}” is nowhere in what “{}” describes", line.text.trim()),
        ));
    }
    let (said, known) =
        (Subject::of(text), Subject::from_iter(quoted.iter().map(|ground| ground.quote()).chain([described])));
    let is_fair = said.without(&known).len() <= FREE_WORDS && line.kind != Kind::Pointer
        || said.covered_by(&known)
            >= if quoted.is_empty() && line.kind == Kind::Pointer { 0.5 } else { WORDS_DESCRIBED }
        || said.len() < 2.0;
    (!is_fair).then(|| {
        Hold::doubt(
            Check::Evidence,
            format!("“{}” says more than what it describes; use that text's own words", line.text.trim()),
        )
    })
}

/// The changes that a heading, a field or a pointer describes, and so has to follow.
fn leaders(batch: &Batch, at: usize, leads: &[bool]) -> Vec<usize> {
    let (entry, note) = (&batch.entries[at], &batch.notes[batch.entries[at].note]);
    let positions = entry.change.place.lines.clone().unwrap_or_default();
    let added = || positions.added.iter().map(|&(_, place)| (place, &note.new[place]));
    let leading_in =
        |note: &super::super::batch::Note| Vec::from_iter(note.entries.clone().filter(|&other| leads[other]));
    if let Some((_, pointer)) = added().find(|(_, line)| line.kind == Kind::Pointer) {
        let pages = pages(batch, &note.file.path, pointer.text);
        return batch.notes.iter().filter(|note| pages.contains(&&note.file.path)).flat_map(leading_in).collect();
    }
    if let Some((_, pointer)) = entry.removed.iter().find(|(_, line)| line.kind == Kind::Pointer) {
        return cause_of_mending(batch, note.file.old_path(), pointer.text).into_iter().collect();
    }
    let Some((heading, _)) = added().find(|(_, line)| line.kind == Kind::Heading) else { return leading_in(note) };
    let adds_under = |other: &usize| {
        let places = batch.entries[*other].change.place.lines.iter().flat_map(|at| &at.added);
        *other != at
            && places.into_iter().any(|&(_, place)| {
                note.new[place].kind != Kind::Heading && is_under(&note.new, &note.new[place], heading)
            })
    };
    note.entries.clone().filter(adds_under).collect()
}

/// The change to another note that says what this one adds to the index, on the same evidence.
fn repeated_in_index(batch: &Batch, at: usize) -> Vec<usize> {
    let entry = &batch.entries[at];
    let ([line], true) = (&entry.change.adds[..], batch.notes[entry.note].is_index()) else { return Vec::new() };
    let own = Subject::of(&prose(line));
    let repeats = |other: &Entry| {
        let mut quoting =
            other.grounds.iter().filter(|ground| entry.grounds.iter().any(|own| own.quote() == ground.quote()));
        let is_alike = |ground: &Ground| own.covered_by(&Subject::of(&prose(&ground.evidence.line))) >= ALIKE;
        other.note != entry.note && !other.change.adds.is_empty() && quoting.any(is_alike)
    };
    batch.entries.iter().position(repeats).into_iter().collect()
}

/// A pointer says when to read a note, so it goes only with that note, for another pointer, or to
/// make room.
fn is_free_to_go(batch: &Batch, entry: usize, line: &Line) -> bool {
    let (entry, note) = (&batch.entries[entry], &batch.notes[batch.entries[entry].note]);
    let still_there = || pages(batch, note.file.old_path(), line.text);
    let is_still_listed = |page: &&MemoryPath| {
        batch.notes.iter().any(|other| batch.links_after.edges_from(&other.file.path).any(|edge| edge.to == *page))
    };
    match line.kind {
        Kind::Claim | Kind::Code => false,
        Kind::Pointer if entry.change.action == Action::Delete => Subject::of(&prose(line.text)).len() <= FREE_WORDS,
        Kind::Pointer => {
            let makes_room =
                note.is_index() && !batch.gate.setup.budget.holds(&format!("{}\n-\n", note.file.old_text().trim_end()));
            makes_room
                || still_there().iter().all(is_still_listed)
                || note.new.iter().any(|new| wording(new.text) == wording(line.text))
        }
        _ => true,
    }
}
