//! Checking what a model claims to have found against the events that it read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    chunks::Entry,
    findings::{Finding, Reading},
};
use crate::{
    Evidence, Source,
    dream::{
        Check, Context, Held, TOOL_OUTPUT_MARK,
        checks::Weight,
        desk::one_line,
        words::{self, Haystack, Words, clip},
    },
    transcript::Role,
};

/// How many events on each side of a quote give it its meaning.
pub(super) const NEARBY: usize = 5;
const MOST_FINDINGS: usize = 200;
const MOST_FACT_BYTES: usize = 800;
const MOST_QUOTE_BYTES: usize = 600;
/// An agent's words are an echo if one line that it had read holds this share of them.
const ECHO: f32 = 0.7;

#[derive(Deserialize)]
pub(super) struct Answer {
    findings: Vec<Claimed>,
}

#[derive(Serialize)]
pub(super) struct Refused {
    finding: Claimed,
    fault: String,
}

impl Refused {
    /// The events that it said its quotes were in.
    pub fn events(&self) -> impl Iterator<Item = usize> {
        self.finding.quotes.iter().map(|quote| quote.event)
    }
}

#[derive(Serialize, Deserialize)]
struct Claimed {
    #[serde(default)]
    kind: String,
    #[serde(default)]
    topic: String,
    fact: String,
    #[serde(default)]
    quotes: Vec<Quote>,
}

#[derive(Serialize, Deserialize)]
struct Quote {
    event: usize,
    text: String,
}

/// What a chunk holds, arranged for checking findings against.
pub(super) struct Reference<'c> {
    entries: &'c [Entry],
    /// What memory says: a correction may name the wrong value.
    known: &'c str,
    items: Haystack,
    said: Words,
    from_tools: Words,
}

impl<'c> Reference<'c> {
    pub fn new(entries: &'c [Entry], known: &'c str) -> Self {
        let texts =
            |weight| entries.iter().filter(move |entry| entry.weight == weight).map(|entry| entry.event.text.as_str());
        let items = texts(Weight::Said).chain(texts(Weight::ToolOutput)).chain([known]).collect();
        Self {
            entries,
            known,
            items,
            said: texts(Weight::Said).collect(),
            from_tools: texts(Weight::ToolOutput).collect(),
        }
    }

    pub fn check(&self, context: &Context, chunk: usize, answer: Answer) -> (Reading, Vec<Refused>) {
        let count = answer.findings.len();
        if count > MOST_FINDINGS {
            context.remark(format!("An answer had {count} findings; only the first {MOST_FINDINGS} were used"));
        }
        let (mut reading, mut refused) = (Reading::default(), Vec::new());
        for claimed in answer.findings.into_iter().take(MOST_FINDINGS) {
            match self.verify(chunk, &claimed) {
                Ok(finding) => reading.findings.extend(finding),
                Err(fault) => {
                    let adds = vec![one_line(clip(&claimed.fact, MOST_FACT_BYTES))];
                    reading.held.push(Held { adds, ..Held::new(Check::Evidence, None, &fault) });
                    refused.push(Refused { finding: claimed, fault });
                }
            }
        }
        (reading, refused)
    }

    /// `None` for a finding that is only the agent repeating its memory.
    fn verify(&self, chunk: usize, claimed: &Claimed) -> Result<Option<Finding>, String> {
        let fact = one_line(claimed.fact.replace(TOOL_OUTPUT_MARK, "").trim());
        if fact.is_empty() || fact.len() > MOST_FACT_BYTES || claimed.quotes.is_empty() {
            return Err("it needs a fact of one or two sentences, and a quote".into());
        }
        let (mut evidence, mut sessions, mut by_person, mut quoted) =
            (Vec::new(), BTreeSet::new(), false, Words::default());
        for Quote { event, text } in claimed.quotes.iter().take(3) {
            let holds = |at: &usize| {
                self.entries.get(*at).is_some_and(|e| e.weight != Weight::None && words::quotes(&e.event.text, text))
            };
            // A miscounted `n` is no fault if the words are there.
            let at = [*event].into_iter().chain((0..self.entries.len()).filter(|_| text.len() >= 20)).find(holds);
            let at =
                at.ok_or_else(|| format!("{:?} is not in event {event}; copy the words exactly", clip(text, 120)))?;
            let Entry { session, event, .. } = &self.entries[at];
            // A short reply such as "yes" takes its meaning from the turns around it.
            self.entries[at.saturating_sub(NEARBY)..self.entries.len().min(at + NEARBY + 1)]
                .iter()
                .filter(|e| e.weight != Weight::None)
                .for_each(|e| quoted.add(&e.event.text));
            let weight = self.weigh_quote(at, text);
            if weight != Weight::None {
                by_person |= event.role == Role::User && words::claim(&fact).shared(&Words::of(text)) > 0;
                sessions.insert(session.clone());
                let source = Source::Event { session: session.clone(), event: event.id.clone() };
                let (quote, tool_output) = (clip(text.trim(), MOST_QUOTE_BYTES).into(), weight == Weight::ToolOutput);
                evidence.push(Evidence { line: String::new(), quote, source, said_at: event.time, tool_output });
            }
        }
        let said = words::claim(&fact);
        quoted.add(self.known);
        if let Some(item) = words::invented(&fact, &self.items) {
            return Err(format!("{item:?} is nowhere in the records; spell it as they do"));
        } else if said.covered_by(&quoted) < 0.25 {
            return Err(
                "few of its words are in or near its quotes; quote what says it, or use the speaker's words".into()
            );
        }
        // A trusted quote beside the point does not vouch for what only a tool said.
        let vouches = |each: &Evidence| !each.tool_output && said.shared(&Words::of(&each.quote)) > 0;
        let doubted = evidence.iter().any(|each| each.tool_output) && !evidence.iter().any(vouches);
        let tool_output = doubted || said.owed_to(&self.from_tools, &self.said) >= 0.4;
        let label = |text: &str| one_line(clip(text.trim(), 60)).to_lowercase();
        let (kind, topic) = (label(&claimed.kind), label(&claimed.topic));
        Ok((!evidence.is_empty()).then(|| Finding {
            kind,
            topic,
            fact,
            evidence,
            by_person,
            tool_output,
            chunks: vec![chunk],
            sessions,
        }))
    }

    /// An agent that repeats what it has read adds no weight to it.
    fn weigh_quote(&self, at: usize, quote: &str) -> Weight {
        let Entry { session, event, weight } = &self.entries[at];
        let said = Words::of(quote);
        if event.role == Role::User || *weight != Weight::Said {
            return *weight;
        }
        let echoes = |earlier: &&Entry| {
            let is_read = matches!(earlier.event.role, Role::User | Role::ToolResult | Role::Context);
            let lines = || earlier.event.text.lines().filter(|line| line.len() * 2 >= quote.len());
            is_read
                && earlier.session == *session
                && lines().any(|line| said.covered_by(&Words::of(clip(line, 2000))) >= ECHO)
        };
        self.entries[..at].iter().find(echoes).map_or(Weight::Said, |earlier| earlier.weight)
    }
}
