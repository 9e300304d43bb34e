//! A value must come from the cited evidence, or be a date worked out from it.

use std::mem::discriminant;

use crate::{
    dream::{
        Check, Hold,
        gate::{Ground, age::is_stamp},
        lines::{Subject, prose, quote::clauses},
    },
    words::{
        expiry,
        values::{Found, Period, Relative, Statement, Value, Verdict},
    },
};

/// How long what holds "for now" is taken to hold.
const DAYS_FOR_NOW: i64 = 30;

/// What is wrong with the values of `line`, given its quotes.
pub fn check(line: &str, grounds: &[&Ground]) -> Option<Hold> {
    let text = prose(line);
    let (own, sources) =
        (Statement::new(&text, None), Vec::from_iter(grounds.iter().flat_map(|ground| ground.statements())));
    let holds = own.values().iter().filter_map(|value| check_one(&text, &own, value, &sources));
    let holds = holds.chain(undated(&own, grounds)).chain(check_expiry(line, grounds, &sources));
    holds.min_by_key(|hold| hold.unsure)
}

/// The values of `own`, written in digits or as names, that none of `sources` gives.
pub fn missing<'t>(own: &Statement<'t>, sources: &[Statement]) -> impl Iterator<Item = &'t str> {
    let exact = own.values().iter().filter(|value| !value.in_words && !is_relative(value));
    exact.filter(|value| verdict(own, value, sources) == Verdict::Absent).map(|value| own.spelling(value))
}

/// Whether `source` has a value of the kind of `value` that `own` makes no use of.
pub fn has_rival(source: &Statement, own: &Statement, value: &Found) -> bool {
    source.values().iter().any(|theirs| {
        is_same_kind(theirs, value) && !own.values().iter().any(|ours| source.is_source(theirs, own, ours))
    })
}

fn verdict(own: &Statement, value: &Found, sources: &[Statement]) -> Verdict {
    sources.iter().map(|source| source.gives(own, value)).max().unwrap_or(Verdict::Absent)
}

fn check_one(text: &str, own: &Statement, value: &Found, sources: &[Statement]) -> Option<Hold> {
    let (spelling, is_rivalled) = (own.spelling(value), || sources.iter().any(|source| has_rival(source, own, value)));
    let doubt = |reason: String| Some(Hold::doubt(Check::Evidence, reason));
    match verdict(own, value, sources) {
        _ if is_relative(value) => None,
        Verdict::Given if is_said_of_another(text, own, value, sources) => {
            doubt(format!("the quotes seem to say “{spelling}” of something else"))
        }
        Verdict::Given => None,
        Verdict::Shortened => {
            doubt(format!("{spelling} is only the start of the command that was given; write all of it"))
        }
        Verdict::WhenSaid if is_stamp(&text[..value.range.start]) || !is_rivalled() => None,
        Verdict::WhenSaid => doubt(format!("“{spelling}” is when it was said, and the quotes name another")),
        Verdict::Absent if value.in_words => {
            doubt(format!("it says “{spelling}”, and the quotes say otherwise")).filter(|_| is_rivalled())
        }
        Verdict::Absent => Some(Hold::fault(
            Check::Evidence,
            format!("“{spelling}” is not in its quotes; it needs the value that was said, or a quote with this one"),
        )),
    }
}

fn is_relative(value: &Found) -> bool {
    value.readings.iter().all(|reading| matches!(reading, Value::Relative(_)))
}

fn is_same_kind(one: &Found, other: &Found) -> bool {
    let is_day = |value: &Value| matches!(value, Value::Day(_) | Value::Relative(_));
    match (one.readings.first(), other.readings.first()) {
        (Some(Value::Number(a)), Some(Value::Number(b))) => {
            a.measures_the_same_as(b) && !(one.in_words && a.is_a_bare_one()) && !(other.in_words && b.is_a_bare_one())
        }
        (Some(Value::Relative(Relative::Weekday(..))), Some(Value::Weekday(_))) => true,
        (Some(a), Some(b)) => is_day(a) && is_day(b) || discriminant(a) == discriminant(b),
        _ => false,
    }
}

/// "Ann takes 2 mg, and Bob 5 mg" gives 5 mg, but not to Ann: a clause with a rival value fits the
/// line at least as well as any clause with this one, and those are about something else.
fn is_said_of_another(text: &str, own: &Statement, value: &Found, sources: &[Statement]) -> bool {
    if value.in_words || !sources.iter().any(|source| has_rival(source, own, value)) {
        return false;
    }
    let clause = clauses(text).into_iter().find(|clause| clause.contains(own.spelling(value))).unwrap_or(text);
    let (line, near) = (Subject::of_claim(text), Subject::of_claim(clause));
    let parts: Vec<_> = sources
        .iter()
        .flat_map(|source| clauses(source.text()).into_iter().map(|part| Statement::new(part, source.day())))
        .collect();
    let (giving, others): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.gives(own, value) == Verdict::Given);
    let is_outdone = |giver: &&Statement| {
        let subject = Subject::of_claim(giver.text());
        let fits_better = |rival: &&Statement| {
            let theirs = Subject::of_claim(rival.text());
            // What was said on an earlier day has simply been replaced, unless the new words name someone else.
            // Naming the old command or path as well shows that they are about the same thing.
            let is_named = |old: &Found| {
                let mut newer = parts.iter().filter(|part| part.day() == giver.day());
                !old.is_a_quantity() && !own.is_given(rival, old) && newer.any(|part| part.is_given(rival, old))
            };
            let is_replaced = rival.day() < giver.day()
                && (!subject.without(&line).has_a_capital() || rival.values().iter().any(is_named));
            !is_replaced
                && near.without(&subject).shared(&theirs) > 0
                && near.without(&theirs).shared(&subject) == 0
                && has_rival(rival, own, value)
        };
        !subject.without(&line).is_empty() && !says_it_changed(giver.text()) && others.iter().any(fits_better)
    };
    !giving.is_empty() && giving.iter().all(is_outdone)
}

/// The clause with the new value may leave its subject out, as in "the port was 80; now it is 8080".
fn says_it_changed(clause: &str) -> bool {
    let words = crate::words::all(clause);
    let spaced = ["now", "instead", "new", "jetzt", "nun", "statt", "neu", "ahora", "nuevo", "nueva", "maintenant"];
    spaced.iter().any(|word| words.iter().any(|own| own == word))
        || ["现在", "改", "変", "になっ"].iter().any(|word| clause.contains(word))
}

/// "Yesterday" is wrong by tomorrow, unless the line gives a date to read it by.
fn undated(own: &Statement, grounds: &[&Ground]) -> Option<Hold> {
    let is_dated = own
        .values()
        .iter()
        .flat_map(|value| &value.readings)
        .any(|value| matches!(value, Value::Day(day) if day.year.is_some()));
    let was_said_on_a_day = grounds
        .iter()
        .any(|ground| ground.day.is_some() && matches!(ground.evidence.source, crate::Source::Event { .. }));
    let hold = |value: &Found| {
        let reason = format!("write “{}” as a date", own.spelling(value));
        value.readings.iter().find_map(|reading| match reading {
            Value::Relative(Relative::EndOf(_)) => None,
            Value::Relative(Relative::Ahead(..)) => Some(Hold::doubt(Check::Evidence, &reason)),
            Value::Relative(_) => Some(Hold::fault(Check::Evidence, &reason)),
            _ => None,
        })
    };
    own.values().iter().filter(|_| was_said_on_a_day && !is_dated).filter_map(hold).min_by_key(|hold| hold.unsure)
}

/// A line expires on a day that its quotes give, or a month after they were said.
fn check_expiry(line: &str, grounds: &[&Ground], sources: &[Statement]) -> Option<Hold> {
    let (mark, last_day) = expiry::mark(line)?;
    let own = Statement::new(&line[mark], None);
    let is_for_now = |ground: &&Ground| {
        let ends = [Period::Day.after(ground.day?, DAYS_FOR_NOW), Period::Month.after(ground.day?, 1)];
        Some(ends.contains(&Some(last_day)))
    };
    let value =
        missing(&own, sources).next().filter(|_| !grounds.iter().any(|ground| is_for_now(ground) == Some(true)))?;
    Some(Hold::fault(Check::Evidence, format!("nothing that it cites ends on {value}")))
}
