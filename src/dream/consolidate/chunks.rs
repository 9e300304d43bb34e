//! Cutting transcripts into pieces that fit a request, between one exchange and the next.

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::{entry::Entry, records, traffic};
use crate::{
    Result,
    dream::{Context, Span, gate::weigh},
    text::{clip, tokens},
    transcript::{Details, Event, Role, Transcripts},
};

/// An exchange of more events than this is cut anyway, which bounds what is held in RAM.
const MOST_EXCHANGE_EVENTS: usize = 400;

/// The events of one request, from one session or several.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Chunk {
    pub spans: Vec<Span>,
    pub tokens: usize,
    /// What is shown of them, and how much of that people said.
    #[serde(default)]
    pub bytes: usize,
    #[serde(default)]
    pub said_bytes: usize,
}

/// Streams the unread events once, keeping only where to cut them.
pub(super) async fn cut(context: &Context, room: usize) -> Result<Vec<Chunk>> {
    let (mut chunks, unread) = (vec![Chunk::default()], context.unread().await?);
    let Some(transcripts) = context.transcripts() else { return Ok(Vec::new()) };
    for span in unread {
        let mut exchanges = Exchanges::of(context, transcripts, &span).await?;
        while let Some(exchange) = exchanges.next().await? {
            let sizes: Vec<_> =
                exchange.iter().map(|entry| records::line(entry.event.number as usize, entry)).collect();
            let heading = records::heading(&exchange[0]);
            // Only an exchange that no request could hold is cut inside.
            let whole = tokens(&heading) + sizes.iter().map(|line| tokens(line)).sum::<usize>();
            for (nth, (entry, line)) in exchange.iter().zip(&sizes).enumerate() {
                let needed = if nth == 0 && whole <= room { whole } else { tokens(line) };
                if chunks.last().is_some_and(|open| open.tokens > 0 && open.tokens + needed > room)
                    && (nth == 0 || whole > room)
                {
                    chunks.push(Chunk::default());
                }
                chunks.last_mut().into_iter().for_each(|open| open.add(entry, line, &heading));
            }
        }
    }
    chunks.retain(|chunk| !chunk.spans.is_empty());
    Ok(chunks)
}

impl Chunk {
    fn add(&mut self, Entry { session, event, .. }: &Entry, line: &str, heading: &str) {
        let mut shown = vec![line];
        match self.spans.last_mut().filter(|span| span.session == *session && span.events.end == event.number) {
            Some(span) => span.events.end += 1,
            None => {
                self.spans.push(Span { session: session.clone(), events: event.number..event.number + 1 });
                shown.push(heading);
            }
        }
        self.tokens += shown.iter().map(|text| tokens(text)).sum::<usize>();
        self.bytes += shown.iter().map(|text| text.len()).sum::<usize>();
        self.said_bytes += if event.role == Role::User { line.len().min(600) } else { 0 };
    }
}

pub(super) async fn load(context: &Context, chunk: &Chunk) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let Some(transcripts) = context.transcripts() else { return Ok(entries) };
    for span in &chunk.spans {
        let mut exchanges = Exchanges::of(context, transcripts, span).await?;
        while let Some(exchange) = exchanges.next().await? {
            entries.extend(exchange);
        }
    }
    Ok(entries)
}

/// A span's events, from each turn of a person up to their next.
struct Exchanges<'c> {
    context: &'c Context,
    transcripts: &'c Transcripts,
    session: &'c str,
    details: Details,
    events: futures_util::stream::BoxStream<'c, Result<Event>>,
    next: Option<Event>,
    traffic: traffic::Allowance,
}

impl<'c> Exchanges<'c> {
    async fn of(
        context: &'c Context,
        transcripts: &'c Transcripts,
        Span { session, events }: &'c Span,
    ) -> Result<Self> {
        let (details, mut events) = (transcripts.details(session).await?, transcripts.events(session, events.clone()));
        Ok(Self {
            next: events.try_next().await?,
            context,
            transcripts,
            session,
            details,
            events,
            traffic: traffic::Allowance::default(),
        })
    }

    async fn next(&mut self) -> Result<Option<Vec<Entry>>> {
        let mut entries = Vec::<Entry>::new();
        let opens_another = |event: &Event, entries: &[Entry]| {
            let has_reply =
                || entries.iter().any(|entry| !matches!(entry.event.role, Role::User | Role::Context | Role::Supplied));
            // Someone may speak while a tool is still at work.
            let awaits_result = || entries.last().is_some_and(|last| last.event.role == Role::ToolCall);
            event.role == Role::User && has_reply() && !awaits_result()
                || entries.len() >= MOST_EXCHANGE_EVENTS && event.role != Role::ToolResult
        };
        while let Some(mut event) = self.next.take_if(|event| !opens_another(event, &entries)) {
            self.next = self.events.try_next().await?;
            if event.is_damaged() {
                self.context.remark(format!(
                    "Session {} has damaged events, which were passed over; see `dreamstore verify`",
                    self.session
                ));
            }
            let weight = match entries.iter().rev().find(|entry| event.answers(&entry.event)) {
                None if event.role == Role::ToolResult => {
                    weigh(&event, self.transcripts.call_of(self.session, &event).await?.as_ref())
                }
                call => weigh(&event, call.map(|call| &call.event)),
            };
            event.text = self.context.mask(&event.text);
            entries.push(Entry {
                session: self.session.into(),
                details: self.details.clone(),
                event,
                weight,
                shown: None,
            });
        }
        self.traffic.choose(&mut entries);
        Ok(Some(entries).filter(|entries| !entries.is_empty()))
    }
}

/// Two halves of `entries`, or of the text of the only one that is shown. `None` if it is too small.
pub(super) fn halve(entries: &[Entry]) -> Option<[Vec<Entry>; 2]> {
    let shown: Vec<_> = (0..entries.len()).filter(|&at| entries[at].shown.is_some()).collect();
    if let [only] = shown[..] {
        let (entry, text) = (&entries[only], &entries[only].event.text);
        let middle = clip(text, text.len() / 2);
        let cut = middle.rfind(['\n', '.']).filter(|at| *at > middle.len() / 2).map_or(middle.len(), |at| at + 1);
        let part = |text: &str| {
            let mut part = Entry { shown: Some(text.into()), ..entry.clone() };
            part.event.text = text.into();
            vec![part]
        };
        return (text.len() > 500).then(|| [part(&text[..cut]), part(&text[cut..])]);
    }
    let middle = *shown.get(shown.len() / 2)?;
    let turns = shown[1..]
        .iter()
        .filter(|&&at| entries[at].event.role == Role::User && at.abs_diff(middle) <= entries.len() / 4);
    let (first, second) = entries.split_at(*turns.min_by_key(|at| at.abs_diff(middle)).unwrap_or(&middle));
    Some([first.to_vec(), second.to_vec()])
}
