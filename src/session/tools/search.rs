//! Searching the mounts, and reading a transcript around a hit.

use super::{MOST_CHARACTERS, Turn, one_line};
use crate::{
    Result,
    error::if_found,
    search::{Address, Filter, Hit, Scope},
    session::{
        command::{MOST_HITS, Sought},
        place::{Attached, Place},
        refuse,
    },
    text::abridge,
};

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
        let mut reply = String::from(if ranked.is_empty() { "Nothing matches." } else { "Results:" });
        for (at, (_, attached, hit)) in ranked.iter().enumerate() {
            if at == limit || reply.len() > MOST_CHARACTERS {
                let advice = if at == limit && limit < MOST_HITS { ", or raise `limit`" } else { "" };
                reply += &format!("\n[There are more. Narrow the search{advice}.]");
                break;
            }
            self.describe(&mut reply, attached, hit, MOST_CHARACTERS);
        }
        Ok(reply)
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
            let (companions, mut reply) = (&attached.mount.companions, String::from("Events:"));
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
            hits.iter().for_each(|hit| self.describe(&mut reply, attached, hit, share));
            if hits.iter().any(|hit| hit.snippet.len() > share) {
                reply += "\n[Long events are cut. Use radius 0 for more of one, or search it with mode exact.]";
            }
            return Ok(reply);
        }
        refuse("Error: There is no such transcript or event. Take both ids from memory_search")
    }

    /// Adds a hit's address, then its text indented, so that no text can pass for an address.
    fn describe(&self, reply: &mut String, attached: &Attached, hit: &Hit, most_bytes: usize) {
        attached.shown.hit(hit);
        let address = one_line(&hit.address.to_string());
        match &hit.address {
            Address::Note { .. } => {
                let Some(shown) = attached.show(&hit.address.to_string()) else { return };
                reply.extend(["\n", &shown]);
            }
            Address::Event { role, name, time, .. } => {
                *reply += &format!("\n{address}, {role}");
                reply.extend(name.as_ref().map(|name| format!(" {}", one_line(name))));
                reply.extend(time.map(|time| format!(", {}", time.strftime("%Y-%m-%dT%H:%MZ"))));
                reply.extend((self.session.mounts.len() > 1).then(|| format!(", in {}", attached.at)));
            }
        }
        abridge(&hit.snippet, most_bytes).lines().for_each(|line| reply.extend(["\n    ", line]));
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
