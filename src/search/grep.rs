//! Exact and regular-expression search, by reading everything. It needs no index.

use futures_util::{TryStreamExt, future};

use super::{
    Filter, Found, Hit, Pattern, Request, Scope, Search, Warning,
    damage::sound_events,
    filter::filed_role,
    hit::{line_breaks, widen},
    request::Selection,
};
use crate::{
    Memory, Record, Result, Store, StoreExt,
    store::{PAGE, batches},
    task::blocking,
    transcript::{Event, chunk},
};

impl Pattern {
    /// One hit for each line on which a match starts.
    fn in_note(&self, note: &Memory, limit: usize) -> Vec<Hit> {
        let text = note.text.trim_start_matches('\u{feff}');
        let mark = note.text.len() - text.len();
        let (mut hits, mut line, mut from) = (Vec::new(), 1, 0);
        while hits.len() < limit
            && let Some(found) = self.0.find_at(text, from).filter(|found| found.start() < text.len())
        {
            line += line_breaks(&text[from..found.start()]);
            hits.push(Hit::in_note(note, line, widen(&note.text, found.start() + mark..found.end() + mark)));
            let Some(rest_of_line) = text[found.start()..].find('\n') else { break };
            (line, from) = (line + 1, found.start() + rest_of_line + 1);
        }
        hits
    }

    /// Adds one hit for each event that holds a match.
    fn in_chunk(&self, chunk: &Memory, selection: &Selection, found: &mut Found) {
        let (session, _) = chunk::locate(&chunk.path).unwrap_or_default();
        if selection.without_session.as_ref() == Some(&session) {
            return;
        }
        let (events, damage) = sound_events(chunk);
        let allowed = events
            .iter()
            .filter(|event| selection.allows_event(filed_role(event)) && selection.filter.allows_time(event.time));
        let hit =
            |event: &Event| Some(Hit::in_event(&session, event, widen(&event.text, self.0.find(&event.text)?.range())));
        found.hits.extend(allowed.filter_map(hit));
        found.warnings.extend(damage.map(Warning::Damaged));
    }
}

impl Search {
    /// The first `limit` matches: lines of notes in path order, then events in their transcripts' order.
    pub async fn grep(&self, pattern: &Pattern, filter: &Filter, limit: usize) -> Result<Vec<Hit>> {
        let request = Request::matching(pattern.clone()).filter(filter.clone()).limit(limit);
        Ok(self.grep_with(&request).await?.log_warnings())
    }

    /// Like [`grep`](Self::grep), with more options, and naming what was too damaged to read.
    pub async fn grep_with(&self, request: &Request<Pattern>) -> Result<Found> {
        self.traced("grep", request.limit, self.scan_all(request)).await
    }

    async fn scan_all(&self, request: &Request<Pattern>) -> Result<Found> {
        let request = &self.resolve(request).await?;
        let (Request { query: pattern, selection, .. }, limit) = (request, request.limit);
        let (filter, mut found) = (&selection.filter, Found::default());
        if selection.covers(Scope::Notes) {
            let recent = |record: &Record| future::ready(filter.allows_time(Some(record.created_at)));
            let mut pages = self.notes.walk(filter.prefix.clone()).try_filter(recent).try_chunks(PAGE);
            while found.hits.len() < limit
                && let Some(page) = pages.try_next().await.map_err(|failed| failed.1)?
            {
                let pattern = pattern.clone();
                scan(&*self.notes, page, &mut found, limit, move |note, found| {
                    found.hits.extend(pattern.in_note(note, limit))
                })
                .await?;
            }
        }
        if let Some(transcripts) = self.transcripts.as_ref().filter(|_| selection.covers(Scope::Transcripts)) {
            let folders = match &selection.sessions {
                Some(sessions) => sessions.iter().map(|id| chunk::folder(id)).collect::<Result<_>>()?,
                None => vec![chunk::root()],
            };
            let mut chunks = Vec::new();
            for folder in folders {
                chunks.extend(transcripts.store().walk(folder).try_collect::<Vec<_>>().await?);
            }
            chunks.sort_by_cached_key(|record| record.path.as_ref().and_then(chunk::locate));
            let (pattern, selection) = (pattern.clone(), selection.clone());
            scan(&**transcripts.store(), chunks, &mut found, limit, move |chunk, found| {
                pattern.in_chunk(chunk, &selection, found)
            })
            .await?;
        }
        found.hits.truncate(limit);
        self.add_details(&mut found.hits).await?;
        Ok(found)
    }
}

/// Adds what `find` finds in each of `records` to `found`, until there are `limit` hits.
async fn scan<F>(store: &dyn Store, records: Vec<Record>, found: &mut Found, limit: usize, find: F) -> Result<()>
where
    F: Fn(&Memory, &mut Found) + Clone + Send + 'static,
{
    for batch in batches(records) {
        if found.hits.len() >= limit {
            break;
        }
        let (loaded, find, mut more) = (store.load_sound(batch).await?, find.clone(), std::mem::take(found));
        more.warnings.extend(loaded.damaged.into_iter().map(Warning::Damaged));
        let search = move || {
            let mut memories = loaded.memories.iter();
            while more.hits.len() < limit
                && let Some(memory) = memories.next()
            {
                find(memory, &mut more);
            }
            Ok(more)
        };
        *found = blocking(search).await?;
    }
    Ok(())
}
