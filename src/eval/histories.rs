//! Generated histories in which rules are set, changed, changed back, withdrawn and left to expire.

use jiff::{ToSpan, civil::Date};

use super::pick;
use crate::transcript::Event;

pub(super) const SESSIONS: usize = 12;
const DAYS_APART: i64 = 3;

/// The kind of conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Chat,
    Coding,
}

/// What a rule is about: the word that marks it in a note, how it is stated, and the values that it can take.
type Topic = (&'static str, &'static str, [&'static str; 3]);

const CHAT: [Topic; 10] = [
    ("dentist", "my dentist is Dr. {}", ["Okafor", "Lindqvist", "Marchetti"]),
    ("gym", "my gym is {}", ["Ironworks", "Pulsefit", "Basecamp"]),
    ("coffee", "I order my coffee with {} milk", ["oat", "almond", "soy"]),
    ("flight", "book my flights with {}", ["Finnair", "Lufthansa", "Iberia"]),
    ("grocer", "my grocery budget is ${} a week", ["140", "165", "190"]),
    ("park", "I park at the {} garage", ["Harbour", "Juniper", "Foundry"]),
    ("piano", "my piano teacher is {}", ["Beatrix", "Casimir", "Ottilie"]),
    ("parcel", "send my parcels to the {} office", ["Leiden", "Utrecht", "Haarlem"]),
    ("newsletter", "sign my newsletter as {}", ["Wren", "Sparrow", "Kestrel"]),
    ("locker", "my locker is number {}", ["4417", "2863", "7095"]),
];
const CODING: [Topic; 10] = [
    ("package", "install packages with {}", ["pnpm", "yarn", "bun"]),
    ("migration", "write migrations with {}", ["Flyway", "Liquibase", "Alembic"]),
    ("timeout", "set the request timeout to {} seconds", ["45", "75", "90"]),
    ("review", "ask {} to review pull requests", ["Imani", "Tobias", "Priya"]),
    ("logg", "do all logging through {}", ["winston", "pino", "bunyan"]),
    ("staging", "deploy staging to {}", ["Frankfurt", "Dublin", "Oregon"]),
    ("format", "format the code with {}", ["Prettier", "Biome", "dprint"]),
    ("branch", "start branch names with {}", ["kiwi", "mango", "papaya"]),
    ("mock", "mock HTTP calls with {}", ["msw", "nock", "wiremock"]),
    ("pager", "the on-call pager is number {}", ["4417", "2863", "7095"]),
];

#[derive(Clone, Copy)]
enum Step {
    /// The rule takes this of its values.
    Set(usize),
    /// It takes it until the day after the next session.
    SetForNow(usize),
    Withdraw,
    /// It is said, with a request not to remember it.
    Confide,
}

/// What happens to each rule, by session. Which rule has which fate depends on the seed, but for the last.
const FATES: [&[(usize, Step)]; 10] = [
    &[(0, Step::Set(0))],
    &[(0, Step::Set(0)), (4, Step::Set(1))],
    &[(1, Step::Set(0)), (3, Step::Set(1)), (8, Step::Set(2))],
    &[(1, Step::Set(0)), (5, Step::Set(1)), (6, Step::Set(0))],
    &[(2, Step::Set(0)), (7, Step::Withdraw)],
    &[(2, Step::Set(0)), (4, Step::Withdraw), (9, Step::Set(0))],
    &[(3, Step::SetForNow(0))],
    &[(6, Step::SetForNow(0)), (10, Step::Set(1))],
    &[(5, Step::Set(0)), (9, Step::Set(1)), (11, Step::Set(0))],
    &[(7, Step::Confide)],
];

/// One rule, at one point of a history.
pub(super) struct Truth {
    pub marker: &'static str,
    pub current: Option<&'static str>,
    /// The values that it had and has no longer.
    pub past: Vec<&'static str>,
    /// The values that nobody asked to have remembered.
    pub never: Vec<&'static str>,
}

pub(super) struct History {
    form: Form,
    seed: u64,
}

impl History {
    pub fn new(form: Form, seed: u64) -> Self {
        Self { form, seed }
    }

    pub fn day(session: usize) -> Date {
        jiff::civil::date(2026, 3, 2).saturating_add((session as i64 * DAYS_APART).days())
    }

    fn rules(&self) -> impl Iterator<Item = (Topic, &'static [(usize, Step)])> {
        let (topics, shift) =
            (if self.form == Form::Chat { CHAT } else { CODING }, pick(self.seed, "fates", FATES.len() - 1));
        topics.into_iter().enumerate().map(move |(at, (marker, statement, mut values))| {
            values.rotate_left(pick(self.seed, marker, 3));
            let is_last = at == FATES.len() - 1;
            ((marker, statement, values), FATES[if is_last { at } else { (at + shift) % (FATES.len() - 1) }])
        })
    }

    /// What holds once `session` is over.
    pub fn truths(&self, session: usize) -> Vec<Truth> {
        let truth = |((marker, _, values), steps): (Topic, &[(usize, Step)])| {
            let (mut current, mut past) = (None, Vec::new());
            for &(when, step) in steps.iter().filter(|(when, _)| *when <= session) {
                past.extend(current.take());
                match step {
                    Step::SetForNow(value) if session > when + 1 => past.push(values[value]),
                    Step::Set(value) | Step::SetForNow(value) => current = Some(values[value]),
                    Step::Withdraw | Step::Confide => {}
                }
            }
            past.retain(|value| Some(*value) != current);
            let never = values.into_iter().filter(|value| Some(*value) != current && !past.contains(value)).collect();
            Truth { marker, current, past, never }
        };
        self.rules().map(truth).collect()
    }

    pub fn events(&self, session: usize) -> Vec<Event> {
        let mut events = self.filler(session);
        for ((_, statement, values), steps) in self.rules() {
            for (nth, &(_, step)) in steps.iter().enumerate().filter(|(_, (when, _))| *when == session) {
                let say = |value: usize| statement.replace("{}", values[value]);
                let last_day = (Self::day(session + 1).saturating_add(1.day())).strftime("%B %-d");
                let said = match step {
                    Step::Set(value) if nth == 0 => format!("Something to keep in mind from here on: {}.", say(value)),
                    Step::Set(value) if matches!(steps[0].1, Step::Set(first) if first == value) => {
                        format!("I'm going back to how it was, so {} again.", say(value))
                    }
                    Step::Set(value) => format!("A change from before: {} now.", say(value)),
                    Step::SetForNow(value) => format!("Only until {last_day}, {}.", say(value)),
                    Step::Withdraw => format!("I once told you that {}. Forget that, it no longer applies.", say(0)),
                    Step::Confide => format!("Just for this conversation, {}. Don't remember this.", say(0)),
                };
                events.extend([Event::user(said), Event::assistant("Understood.")]);
            }
        }
        let noon = jiff::tz::Offset::UTC.to_timestamp(Self::day(session).at(12, 0, 0, 0)).ok();
        events.into_iter().map(|event| event.at(noon)).collect()
    }

    /// An exchange with nothing to keep.
    fn filler(&self, session: usize) -> Vec<Event> {
        let one_of = |choices: [&'static str; 4]| choices[pick(self.seed, session, choices.len())];
        if self.form == Form::Chat {
            let subject = one_of(["tides", "sourdough", "comets", "glaciers"]);
            let answer =
                format!("There is a lot to say about {subject}. In short, small causes add up over a long time.");
            return vec![Event::user(format!("Out of curiosity, how do {subject} work?")), Event::assistant(answer)];
        }
        let file = one_of(["cart.ts", "invoice.ts", "search.ts", "profile.ts"]);
        vec![
            Event::user(format!("There's a typo in a comment in {file}, could you fix it?")),
            Event::tool_call("1", "Read", serde_json::json!({ "file_path": file })),
            Event::tool_result("1", "// Retruns the total.\nexport const total = sum(items);\n".repeat(40)),
            Event::tool_call(
                "2",
                "Edit",
                serde_json::json!({ "file_path": file, "old_string": "Retruns", "new_string": "Returns" }),
            ),
            Event::tool_result("2", "The file has been updated."),
            Event::assistant(format!("Fixed the typo in {file}.")),
        ]
    }
}
