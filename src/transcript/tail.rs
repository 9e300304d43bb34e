//! Appending to a transcript that other writers may be appending to.

use std::ops::Range;

use futures_util::TryStreamExt;

use super::{
    Event, Transcripts,
    chunk::{self, Header},
    event::UNNUMBERED,
    known::{Alignment, Known, is_anonymous},
};
use crate::{
    Absent, Actor, Change, Commit, Error, MemoryPath, Prefix, Record, Result,
    secrets::{Repeats, Secrets},
};

/// A chunk is cut before it passes this size, unless one event alone does.
const CHUNK_BYTES: usize = 128 << 10;
/// Half the limit of a record, which leaves room for erasure's markers.
const MOST_EVENT_BYTES: usize = 8_000_000;

/// An event that is masked and encoded.
pub(super) struct Prepared {
    pub event: Event,
    /// Whether it comes from the same row of a log as the event before it.
    pub continues_row: bool,
    line: String,
}

impl Prepared {
    pub fn new(mut event: Event, secrets: &Secrets, repeats: &mut Repeats) -> Result<Self> {
        event.mask(secrets, repeats);
        event.number = UNNUMBERED;
        let mut line = Vec::with_capacity(event.text.len() + event.text.len() / 8 + 200);
        serde_json::to_writer(&mut line, &event).map_err(|e| Error::storage("encoding an event", e))?;
        let line = String::from_utf8(line).map_err(|e| Error::storage("encoding an event", e))?;
        Error::check_size("an event, in bytes of JSON,", line.len(), MOST_EVENT_BYTES)?;
        Ok(Self { event, continues_row: false, line })
    }

    /// About how much memory it takes, halved: the text is held twice.
    pub fn bytes(&self) -> usize {
        self.line.len() + size_of::<Self>() / 2
    }
}

/// What a writer last saw of a transcript's end.
#[derive(Default)]
pub(super) struct Tail {
    /// False until the store has been asked, and again after a lost race.
    current: bool,
    header: Header,
    last_chunk: Option<MemoryPath>,
    /// Loaded only once an event may be a repeat.
    known: Option<Known>,
    /// Repeats are looked for from this number on: first of events with ids, then of those with none.
    window: (u64, u64),
    /// The folder that the transcript was last found to belong to.
    folder: Option<Prefix>,
}

/// A commit, and what the tail becomes if it lands.
struct Staged {
    commit: Commit,
    header: Header,
    last_chunk: Option<MemoryPath>,
    known: Known,
    alignment: Option<Alignment>,
}

impl Tail {
    /// For a writer whose events cannot repeat any before `ids_from`, nor, if they have no id, before `from`.
    pub fn windowed(ids_from: u64, from: u64) -> Self {
        Self { window: (ids_from, from), ..Self::default() }
    }

    /// Frees what it knows, which is read again when it is needed.
    pub fn unload(&mut self) {
        *self = Self { window: self.window, ..Self::default() };
    }

    pub fn events(&self) -> u64 {
        self.header.events
    }

    /// Appends the new ones of `events` in one commit and gives their numbers; `None` if the
    /// transcript was forgotten. With an `alignment`, events with no id can be repeats too.
    pub async fn append(
        &mut self,
        transcripts: &Transcripts,
        id: &str,
        events: &[Prepared],
        alignment: &mut Option<Alignment>,
    ) -> Result<Option<Range<u64>>> {
        if self.folder != transcripts.folder {
            transcripts.claim(id).await?;
        }
        if self.known.is_none() && (alignment.is_some() || events.iter().any(|each| !each.event.id.is_empty())) {
            *self = Self { known: Some(Known::default()), window: self.window, ..Self::default() };
        }
        self.folder.clone_from(&transcripts.folder);
        // Each lost race is another writer's progress, so this ends.
        loop {
            if !self.current {
                self.catch_up(transcripts, id).await?;
            }
            let staged = self.stage(id, events, *alignment)?;
            let added = self.header.events..staged.header.events;
            self.current = false;
            let outcome =
                if added.is_empty() { Ok(()) } else { transcripts.store.commit(staged.commit).await.map(drop) };
            match outcome {
                Ok(()) => {
                    (self.current, self.header, self.last_chunk) = (true, staged.header, staged.last_chunk);
                    if let Some(known) = &mut self.known {
                        known.absorb(staged.known);
                    }
                    *alignment = staged.alignment;
                    return Ok(Some(added));
                }
                Err(Error::PathTaken { path, taken_by, .. }) if path == taken_by => {}
                Err(Error::PreconditionFailed { current: Some(_), .. }) => return Ok(None),
                // The last chunk is gone: the store was restored from a backup.
                Err(Error::PreconditionFailed { .. }) => {
                    *self = Self { known: self.known.as_ref().map(|_| Known::default()), ..Self::default() };
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn catch_up(&mut self, transcripts: &Transcripts, id: &str) -> Result<()> {
        let wanted = match self.known {
            Some(_) => transcripts.chunks(id, self.header.events.max(self.window.0)..u64::MAX).await?,
            None => transcripts.newest_chunk(id).await?.into_iter().collect(),
        };
        let (mut chunks, mut repeats) = (transcripts.load(wanted), Repeats::default());
        while let Some(chunk) = chunks.try_next().await? {
            if let Some(known) = &mut self.known {
                for mut event in chunk::events(&chunk)? {
                    let number = event.number;
                    if number >= self.window.1 && is_anonymous(&event, number) {
                        // It is known by its text, which may have been stored under older rules.
                        event.mask(&transcripts.secrets, &mut repeats);
                        known.add(&event, number);
                    } else {
                        known.add_id(&event, number);
                    }
                }
            }
            (self.header, self.last_chunk) = (chunk::header(&chunk), Some(chunk.path));
        }
        Ok(())
    }

    fn stage(&self, id: &str, events: &[Prepared], mut alignment: Option<Alignment>) -> Result<Staged> {
        let mut known = Known::default();
        let mut fresh = Vec::with_capacity(events.len());
        for row in events.chunk_by(|_, next| next.continues_row) {
            let Some(stored) = &self.known else {
                fresh.extend(row);
                continue;
            };
            // An earlier release may have cut the row into other events, whose text was erased since.
            let ids = row.iter().filter(|each| row.len() > 1 && !each.event.id.is_empty());
            let row_place =
                ids.filter_map(|each| stored.place_of(&each.event, None).or(known.place_of(&each.event, None))).max();
            for prepared @ Prepared { event, .. } in row {
                let (number, floor) = (self.header.events + fresh.len() as u64, alignment.map(|at| at.floor(event)));
                let place =
                    row_place.or_else(|| stored.place_of(event, floor)).or_else(|| known.place_of(event, floor));
                if let Some(alignment) = &mut alignment {
                    alignment.pass(event, place.unwrap_or(number));
                }
                if place.is_none() {
                    known.add(event, number);
                    fresh.push(prepared);
                }
            }
        }

        let mut commit = Commit::by(Actor::Host).with(Change::require(chunk::tombstone(id)?, Absent)).with_all(
            self.last_chunk.as_ref().map(|last| Change::require(last, |chunk: Option<&Record>| chunk.is_some())),
        );
        let (folder, mut header, mut last_chunk) = (chunk::folder(id)?, self.header, self.last_chunk.clone());
        let mut rest = &fresh[..];
        while !rest.is_empty() {
            let mut bytes = 0;
            let fitting = rest.iter().take_while(|each| {
                bytes += each.line.len() + 1;
                bytes <= CHUNK_BYTES
            });
            let run;
            (run, rest) = rest.split_at(fitting.count().max(1));
            let path = chunk::path(&folder, header.events)?;
            run.iter().for_each(|each| header.count(&each.event));
            let first_line = serde_json::to_string(&header).map_err(|e| Error::storage("encoding a chunk", e))?;
            let lines: Vec<_> =
                [&first_line].into_iter().chain(run.iter().map(|each| &each.line)).map(String::as_str).collect();
            commit = commit.with(Change::create(path.clone(), lines.join("\n")));
            last_chunk = Some(path);
        }
        Ok(Staged { commit, header, last_chunk, known, alignment })
    }
}
