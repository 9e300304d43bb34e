//! Reading the hits' text from the store. The index holds none, so a version that was redacted a
//! moment ago yields nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use super::{
    Found, Hit, Relevance, Scope, Warning,
    hit::line_breaks,
    index::{Column, Index, failed},
    rank::{Lookup, Pick},
    text::Text,
};
use crate::{Error, Memory, Record, Result, StoreExt, VersionId, error::if_found, store::batches, transcript::chunk};

/// A search names at most this many damaged versions of notes, and as many of transcripts.
const MOST_NAMED: usize = 20;

/// What there is to read from each index's store.
pub struct Ranked(Vec<Wanted>);

#[derive(Default)]
struct Wanted {
    passages: BTreeMap<VersionId, Vec<Passage>>,
    damaged: BTreeSet<VersionId>,
}

struct Passage {
    /// Its place among the hits.
    rank: usize,
    /// Its event's number, and the checksum of that event's line.
    number: u64,
    line: u32,
    bytes: Range<usize>,
    score: f32,
    relevance: Relevance,
}

impl Ranked {
    pub fn new(lookup: &Lookup, picks: &[Pick]) -> Result<Self> {
        let wanted = lookup.views.iter().map(|view| Ok(Wanted { damaged: view.damaged()?, ..Wanted::default() }));
        let mut wanted = wanted.collect::<Result<Vec<_>>>()?;
        for (rank, Pick { candidate, version, number, .. }) in picks.iter().enumerate() {
            let (bytes, relevance) = (lookup.segment(candidate).bytes(candidate.at.doc), candidate.relevance(lookup));
            let line = lookup.segment(candidate).get(Column::Line, candidate.at.doc) as u32;
            let passage = Passage { rank, number: *number, line, bytes, score: candidate.score, relevance };
            wanted[candidate.view].passages.entry(*version).or_default().push(passage);
        }
        Ok(Self(wanted))
    }
}

/// Fails with [`Error::SearchIndex`] if the index lacks a version that has been mended.
pub async fn hits(indexes: &[Arc<Index>], ranked: Ranked, mut warnings: Vec<Warning>) -> Result<Found> {
    let (mut hits, mut damaged) = (Vec::new(), Vec::new());
    for (index, wanted) in indexes.iter().zip(ranked.0) {
        for record in records(index, wanted.damaged.into_iter().take(MOST_NAMED)).await? {
            let loaded = index.store.load_sound(vec![record]).await?;
            damaged.extend(loaded.damaged);
            for memory in loaded.memories {
                let Some(damage) = Text::all_in(&memory).1 else {
                    return Err(failed("it lacks a version that was mended"));
                };
                damaged.push(damage);
            }
        }
        for batch in batches(records(index, wanted.passages.keys().copied()).await?) {
            let unread = match index.scope {
                Scope::Notes => batch,
                Scope::Transcripts => read_events(index, batch, &wanted.passages, &mut hits).await?,
            };
            let loaded = index.store.load_sound(unread).await?;
            damaged.extend(loaded.damaged);
            for note in loaded.memories.iter().filter(|_| index.scope == Scope::Notes) {
                hits.extend(wanted.passages[&note.record.id].iter().filter_map(|passage| passage.in_note(note)));
            }
        }
    }
    hits.sort_by_key(|&(rank, _)| rank);
    warnings.extend(damaged.into_iter().map(Warning::Damaged));
    Ok(Found { hits: hits.into_iter().map(|(_, hit)| hit).collect(), warnings, ..Found::default() })
}

async fn records(index: &Index, versions: impl Iterator<Item = VersionId>) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for version in versions {
        records.extend(if_found(index.store.version(version).await)?);
    }
    Ok(records)
}

/// Adds the hits in `chunks`, and returns the chunks in which an event is not as it was indexed.
///
/// Hashing whole chunks would take longer than all else in a search, so this checks only the lines that it shows.
async fn read_events(
    index: &Index,
    chunks: Vec<Record>,
    passages: &BTreeMap<VersionId, Vec<Passage>>,
    hits: &mut Vec<(usize, Hit)>,
) -> Result<Vec<Record>> {
    let contents = match index.store.contents(&Vec::from_iter(chunks.iter().map(|chunk| chunk.id))).await {
        // The others are still wanted.
        Err(Error::Damaged { .. }) => {
            let sound = index.store.load_sound(chunks.clone()).await?.memories;
            chunks
                .iter()
                .map(|chunk| Some(sound.iter().find(|of| of.record.id == chunk.id)?.text.clone().into()))
                .collect()
        }
        contents => contents?,
    };
    let mut unread = Vec::new();
    for (chunk, content) in chunks.into_iter().zip(contents) {
        let (wanted, before) = (&passages[&chunk.id], hits.len());
        if let Some(((session, first), content)) = chunk.path.as_ref().and_then(chunk::locate).zip(content) {
            let lines: Vec<_> = chunk::lines(&content).collect();
            let line = |passage: &Passage| lines.get(passage.number.checked_sub(first)? as usize);
            hits.extend(wanted.iter().filter_map(|passage| passage.in_event(&session, line(passage)?)));
        }
        unread.extend((hits.len() - before < wanted.len()).then_some(chunk));
    }
    Ok(unread)
}

impl Passage {
    fn in_note(&self, note: &Memory) -> Option<(usize, Hit)> {
        note.text.get(self.bytes.clone())?;
        Some(self.ranked(Hit::in_note(note, 1 + line_breaks(&note.text[..self.bytes.start]), self.bytes.clone())))
    }

    fn in_event(&self, session: &str, line: &[u8]) -> Option<(usize, Hit)> {
        let event = chunk::event_in(line, self.number).ok().filter(|_| crc32fast::hash(line) == self.line)?;
        event.text.get(self.bytes.clone())?;
        Some(self.ranked(Hit::in_event(session, &event, self.bytes.clone())))
    }

    fn ranked(&self, hit: Hit) -> (usize, Hit) {
        (self.rank, Hit { score: Some(self.score), relevance: Some(self.relevance), ..hit })
    }
}
