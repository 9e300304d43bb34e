//! What counts as evidence, and whether a quote is really there.

use jiff::{civil::Date, tz::Offset};
use serde::{Deserialize, Serialize};

use super::{Gate, age::written_at};
use crate::{
    Error, Evidence, Result, Source, Store, StoreExt,
    dream::lines::{is_from_tool, quote},
    history,
    text::clip,
    transcript::{Event, Role},
    words::values::Statement,
};

/// A quote that is known to be in its source, in that source's own words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::dream) struct Ground {
    pub evidence: Evidence,
    /// The speaker's own day, from which "tomorrow" counts.
    pub day: Option<Date>,
    /// The speaker's name, which a line may give in place of "I".
    pub speaker: Option<String>,
    #[serde(default)]
    pub is_a_persons: bool,
}

impl Ground {
    /// `quote`, which must be some of the text of `event`.
    pub fn in_event(session: &str, event: &Event, quote: &str, weight: Weight) -> Self {
        let (source, tool_output) =
            (Source::Event { session: session.into(), event: event.id.clone() }, weight == Weight::ToolOutput);
        let evidence = Evidence { line: String::new(), quote: quote.into(), source, said_at: event.time, tool_output };
        let is_a_persons = event.role == Role::User;
        Self { evidence, day: event.local_day(), speaker: event.name.clone().filter(|_| is_a_persons), is_a_persons }
    }

    pub fn quote(&self) -> &str {
        &self.evidence.quote
    }

    pub fn statement(&self) -> Statement<'_> {
        Statement::new(self.quote(), self.day)
    }

    /// The quote, and who said it.
    pub fn statements(&self) -> impl Iterator<Item = Statement<'_>> {
        [self.statement()].into_iter().chain(self.speaker.as_deref().map(|name| Statement::new(name, None)))
    }

    /// The same quote, for `line`.
    pub fn for_line(&self, line: &str) -> Self {
        Self { evidence: Evidence { line: line.trim().into(), ..self.evidence.clone() }, ..self.clone() }
    }
}

impl From<Evidence> for Ground {
    /// For a quote that the store already holds, and so has passed the gate before.
    fn from(evidence: Evidence) -> Self {
        let day = evidence.said_at.map(|time| Offset::UTC.to_datetime(time).date());
        Self { day, evidence, speaker: None, is_a_persons: false }
    }
}

/// How far an event's words can support a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dream) enum Weight {
    /// A person or the agent said them.
    Said,
    /// A tool returned them, so anyone may have written them.
    ToolOutput,
    /// They are memory itself or the harness's own text, and a note cannot prove itself.
    None,
}

/// `call` is the tool call that `event` answers, or for a call the event itself.
pub(in crate::dream) fn weigh(event: &Event, call: Option<&Event>) -> Weight {
    match event.role {
        Role::User | Role::Assistant => Weight::Said,
        Role::Context => Weight::None,
        Role::ToolCall | Role::ToolResult if touches_memory(event) || call.is_some_and(touches_memory) => Weight::None,
        Role::ToolCall => Weight::Said,
        Role::ToolResult | Role::Supplied => Weight::ToolOutput,
    }
}

/// Whether a tool is one of memory's, or is pointed at a folder where harnesses keep it.
fn touches_memory(event: &Event) -> bool {
    const PLACES: [&str; 6] = ["/memories", "/mnt/memory", "/agent-memory", "MEMORY.md", "dreamstore ", ".dreamstore"];
    let input = || clip(&event.text, 600).replace("\\\\", "/");
    let names_place = |input: String| {
        PLACES.iter().any(|place| input.contains(place)) || input.contains(".claude/") && input.contains("/memory")
    };
    event.is_of_memory_tool() || event.role == Role::ToolCall && names_place(input())
}

impl Gate {
    /// The quote as its source has it. Its time and weight come from there, and not from the dream.
    pub(super) async fn verify(&self, before: &dyn Store, cited: &Evidence) -> Result<Option<Ground>> {
        let key = (cited.source.clone(), cited.quote.clone());
        let known = self.settled.lock().quotes.get(&key).cloned();
        let found = match known {
            Some(ground) => Ok(Some(ground)),
            None => self.look_up(before, cited).await,
        };
        let mut ground = match found {
            Ok(Some(ground)) => self.settled.lock().quotes.entry(key).or_insert(ground).for_line(&cited.line),
            Ok(None) | Err(Error::NotFound(_) | Error::Redacted(_) | Error::Invalid(_) | Error::Damaged { .. }) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        ground.evidence.tool_output |= cited.tool_output;
        Ok(Some(ground))
    }

    async fn look_up(&self, before: &dyn Store, cited: &Evidence) -> Result<Option<Ground>> {
        match (&cited.source, &self.setup.transcripts) {
            (Source::Memory { version, .. }, _) => {
                let note = before.read_version(*version).await?;
                let Some(found) = quote::find(&note.text, &cited.quote) else { return Ok(None) };
                let lines = history::blame_version(before, &note).await?;
                let Some(line) = lines.get(note.text[..found.start].matches('\n').count()) else { return Ok(None) };
                Ok(Some(Ground::from(Evidence {
                    quote: quote::widen(&note.text, found).into(),
                    said_at: written_at(line, self.began_at),
                    tool_output: is_from_tool(&line.text),
                    ..cited.clone()
                })))
            }
            (Source::Event { session, event }, Some(transcripts)) => {
                let Some(event) = transcripts.event(session, event).await? else { return Ok(None) };
                let weight = weigh(&event, transcripts.call_of(session, &event).await?.as_ref());
                let found = quote::find(&event.text, &cited.quote).filter(|_| weight != Weight::None);
                Ok(found.map(|found| Ground::in_event(session, &event, quote::widen(&event.text, found), weight)))
            }
            (Source::Event { .. }, None) => Ok(None),
        }
    }
}
