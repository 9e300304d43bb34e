//! What counts as evidence, and whether a quote is really there.

use super::Faults;
use crate::{
    Error, Evidence, Result, Source, StoreExt,
    dream::{Check, Context, FileChange, words},
    transcript::{self, Event, Role},
};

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
    let input = || words::clip(&event.text, 600).replace("\\\\", "/");
    let names_place = |input: String| {
        PLACES.iter().any(|place| input.contains(place)) || input.contains(".claude/") && input.contains("/memory")
    };
    event.is_of_memory_tool() || event.role == Role::ToolCall && names_place(input())
}

/// The files with a quote that is not where it is said to be.
pub(super) async fn faults(context: &Context, files: &mut [FileChange]) -> Result<Faults> {
    let mut faults = Faults::new();
    for (at, file) in files.iter_mut().enumerate() {
        for evidence in file.evidence.iter_mut().filter(|evidence| !context.has_verified(evidence)) {
            match verify(context, evidence).await {
                Ok(Weight::None) | Err(Error::NotFound(_) | Error::Redacted(_) | Error::Invalid(_)) => {
                    let reason = format!("{:?} is not evidence found in {}", evidence.quote, evidence.source);
                    faults.insert(at, (Check::Evidence, reason));
                }
                weight => evidence.tool_output |= weight? == Weight::ToolOutput,
            }
        }
    }
    Ok(faults)
}

async fn verify(context: &Context, evidence: &Evidence) -> Result<Weight> {
    let (text, weight) = match (&evidence.source, context.transcripts()) {
        (Source::Memory { version, .. }, _) => {
            let note = context.draft().base().read_version(*version).await?.text;
            let marked = |line: &str| line.contains(&evidence.quote) && line.contains(crate::dream::TOOL_OUTPUT_MARK);
            let weight = if note.lines().any(marked) { Weight::ToolOutput } else { Weight::Said };
            (note, weight)
        }
        (Source::Event { session, event }, Some(transcripts)) if !transcript::is_dream_log(session) => {
            let Some(event) = transcripts.event(session, event).await? else { return Ok(Weight::None) };
            let weight = weigh(&event, transcripts.call_of(session, &event).await?.as_ref());
            (event.text, weight)
        }
        (Source::Event { .. }, _) => return Ok(Weight::None),
    };
    Ok(if words::quotes(&text, &evidence.quote) { weight } else { Weight::None })
}
