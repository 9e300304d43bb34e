//! Cutting transcripts into pieces that fit a request, and laying them out for a model.

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Result,
    dream::{
        Context, Span,
        checks::{Weight, weigh},
        context::tokens,
        words::clip,
    },
    transcript::{Event, Role},
};

/// How much of a tool's input or output is shown. What people and the agent say is never cut.
const CALL_BYTES: usize = 400;
const RESULT_BYTES: usize = 900;
const ERROR_BYTES: usize = 1800;

/// The events of one request, from one session or several.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Chunk {
    pub spans: Vec<Span>,
    pub tokens: usize,
}

/// An event with what a reader needs to know about it.
#[derive(Clone)]
pub(super) struct Entry {
    pub session: String,
    pub event: Event,
    pub weight: Weight,
}

/// Streams the unread events once, keeping only where to cut them.
pub(super) async fn cut(context: &Context, room: usize) -> Result<Vec<Chunk>> {
    let (mut chunks, mut open) = (Vec::new(), Chunk::default());
    let Some(transcripts) = context.transcripts() else { return context.unread().await.map(|_| chunks) };
    for Span { session, events } in context.unread().await? {
        let mut events = transcripts.events(&session, events);
        while let Some(event) = events.try_next().await? {
            let heading = tokens(&heading(&session, &event));
            let size = if weigh(&event, None) == Weight::None { 0 } else { tokens(&line(event.number, &event)) };
            if open.tokens > 0 && open.tokens + heading + size > room {
                chunks.push(std::mem::take(&mut open));
            }
            open.tokens += size;
            match open.spans.last_mut().filter(|span| span.session == session && span.events.end == event.number) {
                Some(span) => span.events.end += 1,
                None => {
                    open.tokens += heading;
                    open.spans.push(Span { session: session.clone(), events: event.number..event.number + 1 });
                }
            }
        }
    }
    chunks.extend((!open.spans.is_empty()).then_some(open));
    Ok(chunks)
}

pub(super) async fn load(context: &Context, chunk: &Chunk) -> Result<Vec<Entry>> {
    let mut entries = Vec::<Entry>::new();
    let Some(transcripts) = context.transcripts() else { return Ok(entries) };
    for Span { session, events } in &chunk.spans {
        let start = entries.len();
        for mut event in transcripts.read(session, events.clone()).await? {
            let near = entries[start..].iter().rev().find(|entry| event.answers(&entry.event));
            let weight = match near {
                Some(call) => weigh(&event, Some(&call.event)),
                None if event.role == Role::ToolResult => {
                    weigh(&event, transcripts.call_of(session, &event).await?.as_ref())
                }
                None => weigh(&event, None),
            };
            event.text = context.dreams.checker.secrets.mask(&event.text).into_owned();
            entries.push(Entry { session: session.clone(), event, weight });
        }
    }
    Ok(entries)
}

/// One event a line, with all stored text in JSON strings, so that none can start a turn of its own.
/// An event's number is its place in `entries`. Those that cannot be evidence are left out.
pub(super) fn render(entries: &[Entry], wanted: impl Fn(usize) -> bool) -> String {
    let (mut text, mut last) = (String::new(), None::<&Entry>);
    for (n, entry) in entries.iter().enumerate().filter(|(n, entry)| entry.weight != Weight::None && wanted(*n)) {
        let day = |entry: &Entry| entry.event.time.map(|time| time.as_second().div_euclid(86_400));
        if last.is_none_or(|last| last.session != entry.session || day(last) != day(entry)) {
            text.push_str(&heading(&entry.session, &entry.event));
        }
        text.push_str(&line(n as u64, &entry.event));
        last = Some(entry);
    }
    text
}

fn heading(session: &str, event: &Event) -> String {
    let time = event.time.map_or(String::new(), |time| time.strftime(" %a %Y-%m-%d %H:%M").to_string());
    format!("SESSION {}{time}\n", quoted(clip(session, 40)))
}

fn line(n: u64, event: &Event) -> String {
    let text = match event.role {
        Role::ToolCall => ends(&event.text, CALL_BYTES),
        Role::ToolResult => ends(&event.text, if event.is_error { ERROR_BYTES } else { RESULT_BYTES }),
        _ => event.text.clone(),
    };
    let role = if event.role == Role::Assistant { "agent" } else { event.role.as_str() };
    let name = event.name.as_deref().map_or(String::new(), |name| format!(" {}", quoted(clip(name, 60))));
    format!("{n} {role}{name}{}: {}\n", if event.is_error { " failed" } else { "" }, quoted(&text))
}

/// JSON leaves these three line breaks as they are.
fn quoted(text: &str) -> String {
    json!(text).to_string().replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// The start and the end of `text`, where commands and their verdicts are.
fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes + 40 {
        return text.into();
    }
    let (start, end) = (clip(text, bytes / 2), &text[text.ceil_char_boundary(text.len() - bytes / 2)..]);
    format!("{start}[… {} bytes cut …]{end}", text.len() - start.len() - end.len())
}

/// Two halves of `entries`, or of the text of the only one that is shown. `None` if it is too small.
pub(super) fn halve(entries: &[Entry]) -> Option<[Vec<Entry>; 2]> {
    let shown: Vec<_> = (0..entries.len()).filter(|&at| entries[at].weight != Weight::None).collect();
    if let [only] = shown[..] {
        let (entry, text) = (&entries[only], &entries[only].event.text);
        let middle = clip(text, text.len() / 2);
        let cut = middle.rfind(['\n', '.']).filter(|at| *at > middle.len() / 2).map_or(middle.len(), |at| at + 1);
        let part = |text: &str| {
            let mut part = entry.clone();
            part.event.text = text.into();
            vec![part]
        };
        return (text.len() > 500).then(|| [part(&text[..cut]), part(&text[cut..])]);
    }
    let (first, second) = entries.split_at(*shown.get(shown.len() / 2)?);
    Some([first.to_vec(), second.to_vec()])
}
