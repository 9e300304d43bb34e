//! One hit on its way into a block: whether it is news to the model, and how much of it to show.

use std::collections::HashSet;

use crate::{
    Memory, Result, StoreExt,
    error::if_kept,
    search::{Address, Hit},
    session::{frame, place::Attached, seen::Source},
    text::{abridge, lines, tokens},
    words::{self, expiry},
};

/// A shorter piece of a line tells too little.
const LEAST_BYTES: usize = 40;

pub(super) struct Passage<'s> {
    attached: &'s Attached,
    /// Its snippet is the text to show.
    hit: Hit,
    note: Option<Memory>,
}

impl<'s> Passage<'s> {
    /// `None` if the model has seen it, or if all that it says about `message` has expired.
    pub async fn if_new(attached: &'s Attached, mut hit: Hit, message: &str) -> Result<Option<Self>> {
        let (version, first_line) = match hit.address {
            Address::Note { version, first_line, .. } => (version, first_line),
            Address::Event { ref session, number, .. } => {
                let is_new = !has_seen(attached, &Source::event(session, number), &hit);
                return Ok(is_new.then_some(Self { attached, hit, note: None }));
            }
        };
        let Some(note) = if_kept(attached.store().read_version(version).await)? else { return Ok(None) };
        let ended = expiry::ended(lines(&note.text), expiry::today()).skip(first_line - 1);
        let current: Vec<_> =
            hit.snippet.lines().zip(ended).filter(|(_, ended)| !ended).map(|(line, _)| line).collect();
        if current.len() < hit.snippet.lines().count() {
            let asked = words::terms(message);
            if !current.iter().any(|line| !line.starts_with('#') && shared(&asked, line) > 0) {
                return Ok(None);
            }
            hit.snippet = current.join("\n");
        }
        let seen = seen_lines(attached, &note).await?;
        let is_new = hit.snippet.lines().map(bare).any(|line| !line.is_empty() && !has_line(&seen, line));
        Ok(is_new.then_some(Self { attached, hit, note: Some(note) }))
    }

    pub fn entry(&self) -> String {
        self.attached.entry(&self.hit, &self.hit.snippet)
    }

    pub fn tokens(&self) -> usize {
        tokens(&frame::escape(&self.entry()))
    }

    /// Whether this says all that `other` says.
    pub fn holds(&self, other: &Self) -> bool {
        other.hit.snippet.lines().all(|line| self.hit.snippet.contains(bare(line)))
    }

    /// If it takes more than `room` tokens, keeps only the sentence that has most in common with `message`.
    pub fn shorten_to(&mut self, room: usize, message: &str) {
        if self.tokens() <= room {
            return;
        }
        let asked = words::terms(message);
        let sentences = self.hit.snippet.lines().flat_map(|line| line.split_inclusive(". "));
        let best = sentences.min_by_key(|sentence| std::cmp::Reverse(shared(&asked, sentence)));
        let best = best.unwrap_or_default().trim().to_owned();
        // The rest stays news.
        self.hit.bytes = 0..0;
        for bytes in (LEAST_BYTES.min(best.len())..=best.len()).rev().step_by(8) {
            self.hit.snippet = abridge(&best, bytes).into();
            if self.tokens() <= room {
                break;
            }
        }
    }

    /// Notes that the model has it, and gives its mount's name and the hit.
    pub fn mark_shown(self) -> (String, Hit) {
        let Self { attached, hit, note } = self;
        attached.saw_hit(&hit, note.as_ref());
        note.iter().for_each(|note| attached.count_read(note));
        (attached.mount.name.clone(), hit)
    }
}

fn has_seen(attached: &Attached, event: &Source, hit: &Hit) -> bool {
    attached.seen.excerpts(|source| source == event).iter().any(|excerpt| {
        let common = excerpt.bytes.end.min(hit.bytes.end).saturating_sub(excerpt.bytes.start.max(hit.bytes.start));
        common * 2 >= hit.bytes.len()
    })
}

/// The lines, and parts of lines, that the model has of any version of `note`.
async fn seen_lines(attached: &Attached, note: &Memory) -> Result<HashSet<String>> {
    let viewed = attached.seen.in_view(note.record.memory_id);
    let believed = attached.seen_text(viewed.as_ref(), note).await?.map(|believed| believed.shown().text);
    let mut seen: HashSet<_> = lines(&believed.unwrap_or_default()).map(|line| bare(line).to_owned()).collect();
    let is_of_note =
        |source: &Source| matches!(source, Source::Note { memory, .. } if *memory == note.record.memory_id);
    for excerpt in attached.seen.excerpts(is_of_note) {
        let Source::Note { version, .. } = excerpt.source else { continue };
        let past = match version == note.record.id {
            true => None,
            false => {
                Some(if_kept(attached.store().read_version(version).await)?.map(|past| past.text).unwrap_or_default())
            }
        };
        let text = past.as_ref().unwrap_or(&note.text).get(excerpt.bytes).unwrap_or_default();
        seen.extend(lines(text).map(|line| bare(line).to_owned()));
    }
    Ok(seen)
}

fn has_line(seen: &HashSet<String>, line: &str) -> bool {
    seen.contains(line) || line.len() >= LEAST_BYTES && seen.iter().any(|whole| whole.contains(line))
}

/// A line without its indent, or the marks of a cut.
fn bare(line: &str) -> &str {
    line.trim_matches(|character: char| character.is_whitespace() || character == '…')
}

fn shared(asked: &[String], text: &str) -> usize {
    words::terms(text).iter().filter(|term| asked.contains(term)).count()
}
