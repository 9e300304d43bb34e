//! Finding the quotes behind what a model says that it has found.

use serde::{Deserialize, Serialize};

use super::{
    entry::Entry,
    findings::{Finding, Origin},
    records,
};
use crate::{
    Source,
    dream::{
        answer::{Index, list},
        edits::{Citable, cite},
        gate::{
            Ground, Weight,
            rules::{tool_output::rests_on_tool_output, values},
        },
        lines::{Subject, keywords, one_line, prose, quote, unmarked},
    },
    text::clip,
    transcript::Role,
    words::values::Statement,
};

/// How many shown events on each side of a quote give it its meaning.
const NEARBY: usize = 5;
const MOST_FACT_BYTES: usize = 800;
const MOST_LABEL_BYTES: usize = 60;
const MOST_CITED: usize = 6;
/// How much of one event is looked through, and how many of its sentences are weighed.
const MOST_EVENT_BYTES: usize = 100_000;
const MOST_SENTENCES: usize = 12;
/// An agent's words are an echo if one line that it had read holds this share of them.
const ECHO: f32 = 0.7;

/// A finding, as the model wrote it. It names its events, or quotes them.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Claimed {
    #[serde(default)]
    kind: String,
    #[serde(default)]
    pub topic: String,
    pub fact: String,
    #[serde(default, deserialize_with = "list")]
    from: Vec<Index>,
    #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    quotes: Vec<Quote>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Quote {
    #[serde(default)]
    event: Index,
    text: String,
}

impl Claimed {
    pub fn events(&self) -> impl Iterator<Item = usize> {
        self.from.iter().chain(self.quotes.iter().map(|quote| &quote.event)).map(|Index(at)| *at).take(MOST_CITED)
    }
}

/// A finding that the records do not bear out.
pub(super) struct Refused {
    pub claimed: Claimed,
    pub fault: String,
    /// Those of its quotes that are there.
    pub grounds: Vec<Ground>,
}

/// The events of one request, and what memory says about them.
pub(super) struct Records<'c> {
    pub entries: &'c [Entry],
    /// A correction may name the value that it replaces.
    pub known: &'c str,
    pub chunk: usize,
}

impl Records<'_> {
    /// `None` for a finding that is only the agent repeating its memory.
    pub fn check(&self, claimed: Claimed) -> Result<Option<Finding>, Box<Refused>> {
        let fact = one_line(unmarked(&claimed.fact).trim());
        let refuse = |fault: String, grounds| Err(Box::new(Refused { claimed: claimed.clone(), fault, grounds }));
        let (mut grounds, mut cited) =
            (Vec::new(), Vec::from_iter(claimed.from.iter().map(|Index(at)| *at).take(MOST_CITED)));
        for Quote { event: Index(event), text } in claimed.quotes.iter().take(MOST_CITED) {
            // A miscounted number is no fault if the words are there.
            let mut places = [*event].into_iter().chain((0..self.entries.len()).filter(|_| text.len() >= 20));
            let found = places.find_map(|at| Some((at, quote::find(&self.evidence_at(at)?.event.text, text)?)));
            let Some((at, words)) = found else {
                return refuse(format!("“{text}” is not in event {event}"), grounds);
            };
            grounds.push(self.ground(at, quote::widen(&self.entries[at].event.text, words)));
            cited.push(at);
        }
        cited.retain(|&at| self.evidence_at(at).is_some());
        if fact.is_empty() || fact.len() > MOST_FACT_BYTES || cited.is_empty() {
            return refuse("it needs a fact of one or two sentences, and the numbers of its events".into(), grounds);
        }
        let quoted = grounds.clone();
        grounds.extend(self.sentences_for(&fact, &cited, &quoted));
        grounds.extend(self.sentences_with_values(&fact, &cited, &grounds));
        let text = prose(&fact);
        let sources: Vec<_> =
            grounds.iter().flat_map(Ground::statements).chain([Statement::new(self.known, None)]).collect();
        if let Some(value) = values::missing(&Statement::new(&text, None), &sources).next() {
            return refuse(
                format!("“{value}” is not in the events that it names; spell it as they do, or name its event"),
                grounds.clone(),
            );
        }
        grounds.retain_mut(|ground| {
            let weight = self.weigh(ground);
            ground.evidence.tool_output = weight == Weight::ToolOutput;
            weight != Weight::None
        });
        Ok((!grounds.is_empty()).then(|| self.finding(&claimed, fact, grounds)))
    }

    fn finding(&self, claimed: &Claimed, fact: String, grounds: Vec<Ground>) -> Finding {
        let entries = || grounds.iter().filter_map(|ground| self.place_of(ground)).map(|at| &self.entries[at]);
        let origin = match entries().find(|entry| entry.event.role == Role::User) {
            _ if rests_on_tool_output(&fact, &Vec::from_iter(&grounds)) => Origin::Tool,
            Some(person) => Origin::Person(records::speaker(person).map(String::from)),
            None => Origin::Agent,
        };
        // A label is kept as it is or not at all, since erasure finds only whole text.
        let label =
            |text: &str| Some(one_line(text.trim())).filter(|label| (1..=MOST_LABEL_BYTES).contains(&label.len()));
        let (kind, topic) = (label(&claimed.kind).unwrap_or("fact".into()), label(&claimed.topic).unwrap_or_default());
        let sessions = entries().map(|entry| entry.session.clone()).collect();
        Finding { kind, topic, fact, origin, chunks: vec![self.chunk], sessions, grounds }
    }

    fn evidence_at(&self, at: usize) -> Option<&Entry> {
        self.entries.get(at).filter(|entry| entry.weight != Weight::None)
    }

    fn ground(&self, at: usize, quote: &str) -> Ground {
        let Entry { session, event, weight, .. } = &self.entries[at];
        Ground {
            speaker: records::speaker(&self.entries[at]).map(String::from),
            ..Ground::in_event(session, event, quote, *weight)
        }
    }

    fn place_of(&self, ground: &Ground) -> Option<usize> {
        let Source::Event { session, event } = &ground.evidence.source else { return None };
        self.entries.iter().position(|entry| entry.event.id == *event && entry.session == *session)
    }

    /// The sentences of one event that are likeliest to bear on `fact`, each with enough around it.
    fn sentences(&self, at: usize, fact: &Subject) -> Vec<Ground> {
        let text = clip(&self.entries[at].event.text, MOST_EVENT_BYTES);
        let mut sentences: Vec<_> =
            quote::sentences(text).filter(|range| text[range.clone()].contains(char::is_alphanumeric)).collect();
        if sentences.len() > MOST_SENTENCES {
            sentences.sort_by_cached_key(|range| std::cmp::Reverse(fact.shared(&Subject::of(&text[range.clone()]))));
        }
        sentences.into_iter().take(MOST_SENTENCES).map(|range| self.ground(at, quote::widen(text, range))).collect()
    }

    /// The sentences of the `cited` events that give what the `quoted` ones do not, and a person's assent.
    fn sentences_for(&self, fact: &str, cited: &[usize], quoted: &[Ground]) -> Vec<Ground> {
        let (text, said) = (prose(fact), Subject::of(fact));
        let own = Statement::new(&text, None);
        // Where a quote has another value, the model did not merely quote too little.
        let contradicts = |sentence: &Ground| {
            let sentence = sentence.statement();
            let mut new = own.values().iter().filter(|value| {
                sentence.is_given(&own, value) && !quoted.iter().any(|quote| quote.statement().is_given(&own, value))
            });
            new.any(|value| quoted.iter().any(|quote| values::has_rival(&quote.statement(), &own, value)))
        };
        let mut people_first = cited.to_vec();
        people_first.sort_by_key(|&at| self.entries[at].event.role != Role::User);
        let sentences =
            people_first.iter().flat_map(|&at| self.sentences(at, &said)).filter(|sentence| !contradicts(sentence));
        let given = (!quoted.is_empty()).then(|| Citable::new("", quoted.to_vec()));
        let candidates: Vec<_> =
            given.into_iter().chain(sentences.map(|sentence| Citable::new("", vec![sentence]))).collect();
        let mut grounds: Vec<_> =
            cite(fact, &Vec::from_iter(&candidates)).iter().map(|ground| ground.for_line("")).collect();
        grounds.retain(|ground| !quoted.iter().any(|quote| quote.quote().contains(ground.quote())));
        for &at in cited.iter().filter(|&&at| self.entries[at].event.role == Role::User) {
            if grounds.iter().chain(quoted).all(|ground| self.place_of(ground) != Some(at)) {
                grounds.extend(self.sentences(at, &said).into_iter().max_by_key(|sentence| {
                    (said.shared(&Subject::of(sentence.quote())), std::cmp::Reverse(sentence.quote().len()))
                }));
            }
        }
        grounds
    }

    /// For each value that `grounds` neither give nor contradict, the nearest sentence of the session that gives it.
    fn sentences_with_values(&self, fact: &str, cited: &[usize], grounds: &[Ground]) -> Vec<Ground> {
        let (text, said, mut found) = (prose(fact), Subject::of_claim(fact), Vec::new());
        let own = Statement::new(&text, None);
        let mut near: Vec<_> = (0..self.entries.len())
            .filter(|&at| {
                self.evidence_at(at).is_some_and(|entry| {
                    entry.shown.is_some() && cited.iter().any(|&own| self.entries[own].session == entry.session)
                })
            })
            .collect();
        near.sort_by_key(|&at| {
            (self.entries[at].weight != Weight::Said, cited.iter().map(|own| own.abs_diff(at)).min())
        });
        for value in own.values() {
            let sources: Vec<_> = grounds.iter().chain(&found).flat_map(Ground::statements).collect();
            let is_missing = values::missing(&own, &sources).any(|missing| missing == own.spelling(value));
            if !is_missing
                || value.is_a_quantity() && sources.iter().any(|source| values::has_rival(source, &own, value))
            {
                continue;
            }
            let wanted = Subject::of(own.spelling(value));
            let gives = |sentence: &Ground| {
                sentence.statement().is_given(&own, value)
                    && (!value.is_a_quantity() || said.shared(&Subject::of(sentence.quote())) > 0)
            };
            let sentence = near
                .iter()
                .take(if value.is_a_quantity() { 2 * NEARBY } else { 200 })
                .find_map(|&at| self.sentences(at, &wanted).into_iter().find(gives));
            found.extend(sentence);
        }
        found
    }

    /// An agent that repeats what it has read adds no weight to it. Text that it wrote itself, and a tool then
    /// showed back, is still its own.
    fn weigh(&self, ground: &Ground) -> Weight {
        let Some(at) = self.place_of(ground) else { return Weight::None };
        let (Entry { session, event, weight, .. }, said) = (&self.entries[at], Subject::of(ground.quote()));
        if event.role == Role::User || *weight != Weight::Said || said.is_empty() {
            return *weight;
        }
        // Most lines of a tool's output have none of its longest words, which is quick to see.
        let longest = keywords(&[ground.quote()], 4);
        let may_hold = |line: &&str| {
            line.len() * 2 >= ground.quote().len()
                && longest.split(' ').any(|word| line.to_lowercase().contains(clip(word, 5)))
        };
        let echoes = |earlier: &&Entry| {
            let line_end = match earlier.event.role {
                Role::Assistant => return false,
                // A call's input is JSON.
                Role::ToolCall if earlier.weight == Weight::Said => "\\n",
                Role::ToolCall => return false,
                _ => "\n",
            };
            let mut lines = earlier.event.text.split(line_end).filter(may_hold);
            earlier.session == *session && lines.any(|line| said.covered_by(&Subject::of(clip(line, 2000))) >= ECHO)
        };
        self.entries[..at].iter().find(echoes).map_or(Weight::Said, |earlier| earlier.weight)
    }
}
