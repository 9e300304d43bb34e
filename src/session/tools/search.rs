//! Searching the mounts, and reading a transcript around a hit.

use super::{MOST_CHARACTERS, Turn};
use crate::{
    Result, StoreExt,
    error::{if_found, if_kept},
    search::{Address, Filter, Hit, Scope},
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
        let mut ranked = Vec::new();
        for place in self.session.locate_all(path).await? {
            for scope in [Scope::Notes, Scope::Transcripts] {
                let shown = scope == Scope::Notes || place.attached.shows_transcripts();
                if shown && filter.scope.is_none_or(|only| only == scope) {
                    let filter = Filter { scope: Some(scope), prefix: place.folder(), ..filter.clone() };
                    let hits = find(&place, sought, &filter, limit + 1).await?;
                    ranked.extend(hits.into_iter().enumerate().map(|(rank, hit)| (rank, place.attached, hit)));
                }
            }
        }
        // The sources take turns: their scores do not compare, and long logs would crowd out the notes.
        ranked.sort_by_key(|&(rank, ..)| rank);
        if ranked.is_empty() {
            return Ok("Nothing matches.".into());
        }
        let (mut entries, mut more) = (String::new(), String::new());
        for (at, (_, attached, hit)) in ranked.iter().enumerate() {
            if at == limit || entries.len() > MOST_CHARACTERS {
                let advice = if at == limit && limit < MOST_HITS { ", or raise `limit`" } else { "" };
                more = format!("[There are more. Narrow the search{advice}.]");
                break;
            }
            entries += &attached.result(hit, MOST_CHARACTERS).await?;
        }
        Ok(frame::entries(ELEMENT, &entries) + &more)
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
            let companions = &attached.mount.companions;
            let first = match event {
                Some(_) => None,
                None => if_found(companions.transcripts().await?.read(session, ..1).await)?
                    .and_then(|mut events| events.pop()),
            };
            let Some(event) = event.or(first.as_ref().map(|first| first.id.as_str())) else { continue };
            let Some(hits) = if_found(companions.search().await?.around_event(session, event, radius).await)? else {
                continue;
            };
            let share = MOST_CHARACTERS / hits.len().max(1);
            let mut entries = String::new();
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

async fn find(place: &Place<'_>, sought: &Sought, filter: &Filter, limit: usize) -> Result<Vec<Hit>> {
    let Place { attached, path, shown } = place;
    if let Some(path) = path
        && attached.store().head(path, None).await?.is_some()
    {
        return refuse(format!("Error: {shown} is a file. Read it, or search its directory"));
    }
    let search = attached.mount.companions.search().await?;
    match sought {
        #[cfg(feature = "search")]
        Sought::Words(words) => search.find(words, filter, limit).await,
        Sought::Pattern(pattern) => search.grep(pattern, filter, limit).await,
    }
}
