//! Searching the mounts, and reading a transcript around a hit.

use std::collections::BTreeSet;

use super::{MOST_CHARACTERS, Turn};
use crate::{
    Result, StoreExt,
    error::{if_found, if_kept},
    search::{Address, Filter, Found, Hit, Request, Scope, Warning},
    session::{
        command::{MOST_HITS, Sought},
        frame,
        place::{Attached, Place},
        refuse,
    },
    text::{abridge, lines},
    words::expiry,
};

const ELEMENT: &str = "memory_results";

impl Turn<'_> {
    pub(super) async fn search(&self, path: &str, sought: &Sought, filter: &Filter, limit: usize) -> Result<String> {
        let (mut ranked, mut warnings) = (Vec::new(), BTreeSet::new());
        for place in self.session.locate_all(path).await? {
            for scope in scopes(place.attached, sought, filter.scope) {
                let filter = Filter { scope, prefix: place.folder(), ..filter.clone() };
                let found = find(&place, sought, filter, limit + 1).await?;
                ranked.extend(found.hits.into_iter().enumerate().map(|(rank, hit)| (rank, place.attached, hit)));
                found.warnings.iter().for_each(crate::search::Warning::log);
                warnings.extend(found.warnings.iter().map(caution));
            }
        }
        let warnings: String = warnings.into_iter().collect();
        // The sources take turns, because their scores do not compare.
        ranked.sort_by_key(|&(rank, ..)| rank);
        if ranked.is_empty() {
            return Ok(format!("Nothing matches.{warnings}"));
        }
        let (mut entries, mut more) = (String::new(), String::new());
        for (at, (_, attached, hit)) in ranked.iter().enumerate() {
            if at == limit || entries.len() > MOST_CHARACTERS {
                let advice = if at == limit && limit < MOST_HITS { ", or raise `limit`" } else { "" };
                more = format!("[There are more. Narrow the search{advice}.]");
                break;
            }
            entries += &attached.result(hit, MOST_CHARACTERS).await?;
            entries.extend(about_transcript(hit).filter(|about| !entries.contains(about)));
        }
        Ok(frame::entries(ELEMENT, &entries) + &more + &warnings)
    }

    pub(super) async fn transcript(
        &self,
        path: &str,
        session: &str,
        event: Option<&str>,
        radius: usize,
    ) -> Result<String> {
        for Place { attached, .. } in self.session.locate_all(path).await? {
            if !attached.shows_transcripts() {
                continue;
            }
            let transcripts = attached.transcripts().await?;
            if if_found(transcripts.info(session).await)?.is_none() {
                continue;
            }
            let first = match event {
                Some(_) => None,
                None => if_found(transcripts.read(session, ..1).await)?.and_then(|mut events| events.pop()),
            };
            let Some(event) = event.or(first.as_ref().map(|first| first.id.as_str())) else { continue };
            let Some(hits) =
                if_found(attached.mount.companions.search().await?.around_event(session, event, radius).await)?
            else {
                continue;
            };
            let share = MOST_CHARACTERS / hits.len().max(1);
            let mut entries = hits.first().and_then(about_transcript).unwrap_or_default();
            for hit in &hits {
                entries += &attached.result(hit, share).await?;
            }
            let mut reply = frame::entries(ELEMENT, &entries);
            if hits.iter().any(|hit| hit.snippet.len() > share) {
                reply += "[Long events are cut. Use radius 0 for more of one, or search it with mode exact.]";
            }
            return Ok(reply);
        }
        refuse("Error: There is no such transcript or event. Take both ids from memory_search")
    }
}

impl Attached {
    /// The entry for a hit, with at most `most_bytes` of its text. Expired lines are marked and not left
    /// out, since the model may be looking for them to edit them.
    async fn result(&self, hit: &Hit, most_bytes: usize) -> Result<String> {
        let mut shown = hit.clone();
        shown.snippet = abridge(&hit.snippet, most_bytes).into();
        if hit.snippet.len() > most_bytes {
            shown.bytes.end = hit.bytes.start + most_bytes;
        }
        let Address::Note { version, first_line, .. } = hit.address else {
            self.saw_hit(&shown, None);
            return Ok(self.entry(hit, &shown.snippet));
        };
        let Some(note) = if_kept(self.store().read_version(version).await)? else { return Ok(String::new()) };
        self.saw_hit(&shown, Some(&note));
        let ended = expiry::ended(lines(&note.text), expiry::today()).skip(first_line - 1);
        let mark = |(line, ended)| format!("{}{line}\n", if ended { "[no longer holds] " } else { "" });
        Ok(self.entry(hit, &shown.snippet.lines().zip(ended).map(mark).collect::<String>()))
    }
}

/// A line on where and with whom a hit's session took place.
fn about_transcript(hit: &Hit) -> Option<String> {
    let (Address::Event { session, .. }, Some(details)) = (&hit.address, &hit.details) else { return None };
    Some(frame::line(&format!("About session {session}: {}", abridge(&details.to_string(), 300))) + "\n")
}

/// The searches to make in one mount. Grep has no ranking, so there long logs would crowd out the notes.
fn scopes(attached: &Attached, sought: &Sought, asked: Option<Scope>) -> Vec<Option<Scope>> {
    match (asked, attached.shows_transcripts()) {
        (Some(Scope::Transcripts), false) => Vec::new(),
        (_, false) => vec![Some(Scope::Notes)],
        (None, true) if matches!(sought, Sought::Pattern(_)) => vec![Some(Scope::Notes), Some(Scope::Transcripts)],
        (asked, true) => vec![asked],
    }
}

/// A warning for the model. It gives no path or cause, which may lie outside the mount.
fn caution(warning: &Warning) -> &'static str {
    match warning {
        Warning::Damaged(_) => "\n[Some stored text is damaged, and was not searched.]",
        Warning::EmbedderFailed(_) => "\n[The embedder failed, so this search went by words alone.]",
        Warning::VectorsBehind { .. } => "\n[Some new text is found by its words alone for now.]",
    }
}

async fn find(place: &Place<'_>, sought: &Sought, filter: Filter, limit: usize) -> Result<Found> {
    let Place { attached, path, shown } = place;
    if let Some(path) = path
        && attached.store().head(path, None).await?.is_some()
    {
        return refuse(format!("Error: {shown} is a file. Read it, or search its directory"));
    }
    let search = attached.mount.companions.search().await?;
    match sought {
        #[cfg(feature = "search")]
        Sought::Words(words) => search.find_with(&Request::new(words).filter(filter).limit(limit)).await,
        Sought::Pattern(pattern) => {
            search.grep_with(&Request::matching(pattern.clone()).filter(filter).limit(limit)).await
        }
    }
}
