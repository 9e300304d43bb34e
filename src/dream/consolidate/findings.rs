//! Reading a chunk for what is worth remembering, and checking each quote.

use std::collections::{BTreeSet, HashMap};

use futures_util::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::chunks::{self, Chunk, Entry};
use crate::{
    Error, Evidence, Result, Source, StoreExt,
    dream::{
        Check, Context, Held, TOOL_OUTPUT_MARK,
        checks::Weight,
        context::{Question, tokens},
        desk::{Support, one_line},
        index_path,
        words::{self, Haystack, Words, clip},
    },
    model::Model,
    transcript::Role,
};

/// How many events on each side of a quote give it its meaning.
const NEARBY: usize = 5;
const MOST_FINDINGS: usize = 200;
const MOST_FACT_BYTES: usize = 800;
const MOST_QUOTE_BYTES: usize = 600;
/// An agent's words are an echo if one line that it had read holds this share of them.
const ECHO: f32 = 0.7;

/// Something worth remembering, with quotes that are known to be there.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Finding {
    pub kind: String,
    pub topic: String,
    pub fact: String,
    evidence: Vec<Evidence>,
    by_person: bool,
    pub tool_output: bool,
    /// The chunks that it came from, which stay unread if it cannot be written down.
    pub chunks: Vec<usize>,
    pub sessions: BTreeSet<String>,
}

impl Finding {
    fn said_at(&self) -> Option<Timestamp> {
        self.evidence.iter().filter_map(|each| each.said_at).max()
    }

    pub fn label(&self) -> String {
        let date = self.said_at().map_or("undated".into(), |time| time.strftime("%Y-%m-%d %H:%M").to_string());
        let from = if self.tool_output {
            "tool output"
        } else if self.by_person {
            "user"
        } else {
            "agent"
        };
        let sessions = match (self.sessions.len(), self.sessions.first()) {
            (1, Some(only)) => format!("session {only:.12}"),
            (count, _) => format!("{count} sessions"),
        };
        format!("{date}, {sessions}, {from}, {}: {}", self.kind, self.fact)
    }

    pub fn support(&self) -> Support {
        let (text, evidence) = (self.fact.clone(), self.evidence.clone());
        Support {
            text,
            evidence,
            said_at: self.said_at(),
            tool_output: self.tool_output,
            by_agent_only: !self.by_person,
        }
    }
}

/// Folds repeats of one fact together, and puts all in the order in which they were last said.
pub(super) fn gather(found: Vec<Finding>) -> Vec<Finding> {
    let (mut findings, mut places) = (Vec::<Finding>::new(), HashMap::new());
    for finding in found {
        let place = *places.entry((Haystack::of(&finding.fact), finding.tool_output)).or_insert(findings.len());
        let Some(first) = findings.get_mut(place) else {
            findings.push(finding);
            continue;
        };
        first.by_person |= finding.by_person;
        first.chunks.extend(finding.chunks);
        first.sessions.extend(finding.sessions);
        first.evidence.extend(finding.evidence);
        first.evidence.sort_by_key(|each| std::cmp::Reverse(each.said_at));
        first.evidence.truncate(3);
    }
    findings.sort_by_key(Finding::said_at);
    findings
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reading {
    pub findings: Vec<Finding>,
    pub held: Vec<Held>,
}

#[derive(Deserialize)]
struct Answer {
    findings: Vec<Claimed>,
}

#[derive(Serialize)]
struct Refused {
    finding: Claimed,
    fault: String,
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

pub(super) struct Reader<'d> {
    context: &'d Context,
    model: &'d dyn Model,
    system: String,
    room: usize,
}

impl<'d> Reader<'d> {
    pub fn new(context: &'d Context, model: &'d dyn Model, prompt: &str) -> Result<Self> {
        let system = context.system(prompt);
        Ok(Self { context, model, room: context.room(&system)?, system })
    }

    /// The rest is for what memory already says.
    pub fn room_for_events(&self) -> usize {
        self.room - self.room / 8
    }

    /// `None` if the model's answers could not be used.
    pub async fn read(&self, number: usize, chunk: &Chunk) -> Result<Option<Reading>> {
        let whole = async {
            self.read_entries(format!("read/{number}-"), number, chunks::load(self.context, chunk).await?).await
        };
        self.context.once_some(&format!("read/{number}"), whole).await
    }

    /// Reads in halves whatever is too long for the window, or for one answer.
    fn read_entries(&self, key: String, number: usize, entries: Vec<Entry>) -> BoxFuture<'_, Result<Option<Reading>>> {
        async move {
            let cause = match self.ask(number, &entries).await {
                Err(Error::ContextWindow(cause)) => cause,
                answer => return answer,
            };
            let advice =
                "even for a few lines; set the window to the model's own, since a quarter of it is for the answer";
            let halves = chunks::halve(&entries).ok_or_else(|| Error::Model(format!("{cause}, {advice}")))?;
            let mut whole = Reading::default();
            for (half, side) in halves.into_iter().zip(['a', 'b']) {
                let key = format!("{key}{side}");
                let reading = self.context.once_some(&key, self.read_entries(key.clone(), number, half)).await?;
                let Some(reading) = reading else { return Ok(None) };
                whole.findings.extend(reading.findings);
                whole.held.extend(reading.held);
            }
            Ok(Some(whole))
        }
        .boxed()
    }

    async fn ask(&self, number: usize, entries: &[Entry]) -> Result<Option<Reading>> {
        let records = chunks::render(entries, |_| true);
        if records.is_empty() {
            return Ok(Some(Reading::default()));
        }
        let spare = self.room.checked_sub(tokens(&records) + 20).ok_or(Error::ContextWindow("one event".into()))?;
        let known = self.known(entries, spare.min(self.room / 8)).await?;
        let mut sessions: Vec<_> = entries.iter().map(|entry| entry.session.as_str()).collect();
        sessions.dedup();
        let about = format!("Read {} events of {}", entries.len(), sessions.join(", "));
        let material = |records: &str| format!("ALREADY IN MEMORY\n{known}\nRECORDS\n{records}");
        let question = |about, material| Question { model: self.model, about, system: &self.system, material };
        let reference = Reference::new(entries, &known);
        let first = |answer| std::future::ready(Ok((reference.check(number, answer), Vec::new())));
        let Some((mut reading, refused)) = self.context.ask_checked(question(about, material(&records)), first).await?
        else {
            return Ok(None);
        };
        if refused.is_empty() {
            return Ok(Some(reading));
        }
        // The repair is shown only the events around what failed, and not the whole chunk again.
        let cited: Vec<_> =
            refused.iter().flat_map(|refusal| &refusal.finding.quotes).map(|quote| quote.event).collect();
        let near = chunks::render(entries, |n| cited.iter().any(|cited| cited.abs_diff(n) <= NEARBY));
        let about = include_str!("again.md").replace("{refused}", &serde_json::json!(refused).to_string());
        let again = question(about.clone(), format!("{}\n{about}", material(&near)));
        match self.context.ask_checked(again, first).await {
            Ok(Some((repaired, _))) => {
                reading.findings.extend(repaired.findings);
                reading.held = repaired.held;
            }
            Ok(None) | Err(Error::ContextWindow(_)) => {}
            Err(error) => return Err(error),
        }
        Ok(Some(reading))
    }

    /// The lines of memory that share most with the events, so that the reader can see a contradiction.
    async fn known(&self, entries: &[Entry], mut allowance: usize) -> Result<String> {
        let said =
            entries.iter().filter(|entry| entry.weight != Weight::None).map(|entry| clip(&entry.event.text, 1500));
        let mut paths = vec![index_path()];
        // Each stretch of conversation has its own subjects.
        let said: Vec<_> = said.collect();
        for stretch in said.chunks(said.len().div_ceil(8).max(4)) {
            paths.extend(self.context.related_notes(&words::keywords(stretch, 24), 3).await?);
        }
        let (focus, mut seen, mut lines): (Words, _, _) = (said.iter().collect(), BTreeSet::new(), Vec::new());
        for path in paths.into_iter().filter(|path| seen.insert(path.clone())) {
            let Some(note) = self.context.draft().base().get(&path).await? else { continue };
            for line in crate::links::FrontMatter::of(&note.text).body.lines().filter(|line| !words::is_structure(line))
            {
                let claim = words::claim(line);
                let score = claim.covered_by(&focus) * claim.shared(&focus).min(6) as f32;
                lines.push((score, format!("{}\n", serde_json::json!(one_line(clip(line.trim(), 400))))));
            }
        }
        lines.sort_by(|a, b| b.0.total_cmp(&a.0));
        lines.retain(|(score, line)| {
            *score > 0.0 && allowance.checked_sub(tokens(line)).map(|left| allowance = left).is_some()
        });
        let known: String = lines.into_iter().map(|(_, line)| line).collect();
        Ok(if known.is_empty() {
            "(nothing related)\n".into()
        } else {
            self.context.dreams.checker.secrets.mask(&known).into_owned()
        })
    }
}

/// What a chunk holds, arranged for checking findings against.
struct Reference<'c> {
    entries: &'c [Entry],
    /// What memory says: a correction may name the wrong value.
    known: &'c str,
    items: Haystack,
    said: Words,
    from_tools: Words,
}

impl<'c> Reference<'c> {
    fn new(entries: &'c [Entry], known: &'c str) -> Self {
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

    fn check(&self, chunk: usize, answer: Answer) -> (Reading, Vec<Refused>) {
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
