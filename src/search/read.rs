//! Reading the hits' text from the store. The index holds none, so a version that was redacted a
//! moment ago yields nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use super::{
    Found, Hit, Relevance, Warning,
    hit::line_breaks,
    index::Index,
    rank::{Lookup, Pick},
    ranked::run,
    text::Text,
};
use crate::{Error, Memory, Record, Result, StoreExt, VersionId, error::if_found, store::batches, transcript::chunk};

/// Decoding this much is quicker than a hop to another thread.
const QUICK_BYTES: usize = 2 << 20;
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
    /// Its event's number.
    number: u64,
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
            let passage = Passage { rank, number: *number, bytes, score: candidate.score, relevance };
            wanted[candidate.view].passages.entry(*version).or_default().push(passage);
        }
        Ok(Self(wanted))
    }
}

/// The inner error is the index's own: it lacks a version that has been mended.
pub async fn hits(indexes: &[Arc<Index>], ranked: Ranked, mut warnings: Vec<Warning>) -> Result<Result<Found>> {
    let (mut hits, mut damaged) = (Vec::new(), Vec::new());
    for (index, mut wanted) in indexes.iter().zip(ranked.0) {
        for record in records(index, wanted.damaged.into_iter().take(MOST_NAMED)).await? {
            let loaded = index.store.load_sound(vec![record]).await?;
            damaged.extend(loaded.damaged);
            for memory in loaded.memories {
                let Some(damage) = Text::all_in(&memory).1 else {
                    return Ok(Err(Error::storage("the search index", "it lacks a version that was mended")));
                };
                damaged.push(damage);
            }
        }
        for batch in batches(records(index, wanted.passages.keys().copied()).await?) {
            let loaded = index.store.load_sound(batch).await?;
            damaged.extend(loaded.damaged);
            let is_quick = loaded.memories.iter().map(|memory| memory.text.len()).sum::<usize>() <= QUICK_BYTES;
            let with_passages =
                |memory: Memory| (wanted.passages.remove(&memory.record.id).unwrap_or_default(), memory);
            let memories: Vec<_> = loaded.memories.into_iter().map(with_passages).collect();
            let read = move || memories.iter().map(|(passages, memory)| hits_in(memory, passages)).collect();
            hits.extend(run::<Vec<_>>(is_quick, read).await?.into_iter().flatten());
        }
    }
    hits.sort_by_key(|&(rank, _)| rank);
    warnings.extend(damaged.into_iter().map(Warning::Damaged));
    Ok(Ok(Found { hits: hits.into_iter().map(|(_, hit)| hit).collect(), warnings, ..Found::default() }))
}

async fn records(index: &Index, versions: impl Iterator<Item = VersionId>) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for version in versions {
        records.extend(if_found(index.store.version(version).await)?);
    }
    Ok(records)
}

/// The hit for each of `passages`, with its rank.
fn hits_in(memory: &Memory, passages: &[Passage]) -> Result<Vec<(usize, Hit)>> {
    let session = chunk::locate(&memory.path).map(|(session, _)| session);
    let is_wanted = |number| passages.iter().any(|passage| passage.number == number);
    let events = if session.is_some() { chunk::events_where(memory, is_wanted)? } else { Vec::new() };
    let hit = |&Passage { rank, number, ref bytes, score, relevance }: &Passage| {
        let hit = match &session {
            Some(session) => {
                let event = events.iter().find(|event| event.number == number)?;
                event.text.get(bytes.clone()).map(|_| Hit::in_event(session, event, bytes.clone()))?
            }
            None => {
                memory.text.get(bytes.clone())?;
                Hit::in_note(memory, 1 + line_breaks(&memory.text[..bytes.start]), bytes.clone())
            }
        };
        Some((rank, Hit { score: Some(score), relevance: Some(relevance), ..hit }))
    };
    Ok(passages.iter().filter_map(hit).collect())
}
