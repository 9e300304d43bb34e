//! The notes and transcripts that a wiki is about. Only what a worker asks for is loaded.

use std::{collections::BTreeSet, sync::Arc};

use futures_util::TryStreamExt;

use crate::{
    Error, Evidence, Prefix, Result, Source, Store, StoreExt,
    dream::gate::{Weight, weigh},
    search::{Address, Request, Search},
    transcript::{Event, Role, Transcripts},
};

/// What a transcript's name starts with; a note's is its path.
const SESSION: &str = "session:";
/// A longer transcript is several sources: `session:ID`, then `session:ID#500` from that event, and so on.
const EVENTS_IN_A_PART: u64 = 500;
/// How much of a tool's input or output is shown.
const MOST_TOOL_BYTES: usize = 1500;

#[derive(Clone)]
pub(super) struct Sources {
    pub notes: Arc<dyn Store>,
    pub transcripts: Option<Transcripts>,
    pub search: Search,
}

/// A note, an event, or a part of either.
#[derive(Clone)]
pub(super) struct Passage {
    pub name: String,
    pub text: String,
    /// Its evidence, but for the line and the quote.
    pub origin: Evidence,
}

impl Sources {
    /// Their size from the listings alone, or `enough` if it is more.
    pub async fn bytes(&self, enough: u64) -> Result<u64> {
        let mut bytes = size(&self.notes, Prefix::root(), enough).await?;
        if let Some(transcripts) = &self.transcripts {
            bytes += size(transcripts.store(), Prefix::system(), enough - bytes).await?;
        }
        Ok(bytes)
    }

    /// The names of the first `most` that are not in `seen`.
    pub async fn unseen(&self, seen: &BTreeSet<String>, most: usize) -> Result<Vec<String>> {
        let (mut names, mut heads) = (Vec::new(), self.notes.walk(Prefix::root()));
        while names.len() < most
            && let Some(head) = heads.try_next().await?
        {
            names.extend(head.path.map(|path| path.to_string()).filter(|name| !seen.contains(name)));
        }
        if let Some(transcripts) = self.transcripts.as_ref().filter(|_| names.len() < most) {
            let sessions = transcripts.list().await?.into_iter();
            let parts = sessions.flat_map(|info| {
                let starts = (0..info.events).step_by(EVENTS_IN_A_PART as usize);
                starts.map(move |start| {
                    if start == 0 { format!("{SESSION}{}", info.id) } else { format!("{SESSION}{}#{start}", info.id) }
                })
            });
            names.extend(parts.filter(|name| !seen.contains(name)));
        }
        names.truncate(most);
        Ok(names)
    }

    /// The source called `name`, which is empty if there is none.
    pub async fn read(&self, name: &str) -> Result<Vec<Passage>> {
        let passages = async {
            let Some((session, transcripts)) = name.strip_prefix(SESSION).zip(self.transcripts.as_ref()) else {
                let note = self.notes.read(name).await?;
                let source = Source::Memory { path: note.path.to_string(), version: note.record.id };
                return Ok(vec![Passage {
                    name: note.path.to_string(),
                    text: note.text,
                    origin: origin(source, None, false),
                }]);
            };
            let part =
                session.rsplit_once('#').and_then(|(session, start)| Some((session, start.parse::<u64>().ok()?)));
            let (session, start) =
                part.filter(|(_, start)| *start > 0 && start % EVENTS_IN_A_PART == 0).unwrap_or((session, 0));
            let (events, mut passages) =
                (transcripts.read(session, start..start.saturating_add(EVENTS_IN_A_PART)).await?, Vec::new());
            for (at, event) in events.iter().enumerate() {
                let call = match events[..at].iter().rfind(|call| event.answers(call)) {
                    Some(call) => Some(call.clone()),
                    None => transcripts.call_of(session, event).await?,
                };
                passages.extend(passage(session, event, call.as_ref()));
            }
            Ok(passages)
        };
        match passages.await {
            Err(Error::NotFound(_) | Error::InvalidPath { .. } | Error::Invalid(_) | Error::Damaged { .. }) => {
                Ok(Vec::new())
            }
            passages => passages,
        }
    }

    /// The size of the source called `name`.
    pub async fn size_of(&self, name: &str) -> Result<u64> {
        Ok(self.read(name).await?.iter().map(|passage| passage.text.len() as u64).sum())
    }

    /// The best matches for `query`, each whole.
    pub async fn find(&self, query: &str, most: usize) -> Result<Vec<Passage>> {
        let mut passages = Vec::new();
        for hit in self.search.find_with(&Request::new(query).limit(most).each_note_once()).await?.hits {
            match (hit.address, &self.transcripts) {
                (Address::Note { path, .. }, _) => passages.extend(self.read(path.as_str()).await?),
                (Address::Event { session, number, .. }, Some(transcripts)) => {
                    for event in transcripts.read(&session, number..=number).await? {
                        passages.extend(passage(
                            &session,
                            &event,
                            transcripts.call_of(&session, &event).await?.as_ref(),
                        ));
                    }
                }
                (Address::Event { .. }, None) => {}
            }
        }
        Ok(passages)
    }
}

/// The bytes in `prefix`, counted no further than `enough`.
pub(super) async fn size(store: &dyn Store, prefix: Prefix, enough: u64) -> Result<u64> {
    let (mut bytes, mut heads) = (0, store.walk(prefix));
    while bytes < enough
        && let Some(head) = heads.try_next().await?
    {
        bytes += u64::from(head.content_size_bytes.unwrap_or(0));
    }
    Ok(bytes.min(enough))
}

fn origin(source: Source, said_at: Option<jiff::Timestamp>, tool_output: bool) -> Evidence {
    Evidence { line: String::new(), quote: String::new(), source, said_at, tool_output }
}

fn passage(session: &str, event: &Event, call: Option<&Event>) -> Option<Passage> {
    let weight = Some(weigh(event, call)).filter(|weight| *weight != Weight::None)?;
    let source = Source::Event { session: session.into(), event: event.id.clone() };
    Some(Passage {
        name: format!("{SESSION}{session} ({})", event.role),
        text: if weight == Weight::Said && event.role != Role::ToolCall {
            &event.text
        } else {
            crate::text::clip(&event.text, MOST_TOOL_BYTES)
        }
        .into(),
        origin: origin(source, event.time, weight == Weight::ToolOutput),
    })
}
