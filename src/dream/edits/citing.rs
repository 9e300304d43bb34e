//! Giving each line its own quotes, out of all that its edit cites.

use crate::{
    dream::{
        gate::{Ground, rules::values::has_rival},
        lines::{Subject, is_negated, prose, quote::clauses, wording},
    },
    words::values::{Statement, Verdict},
};

const MOST_SOURCES: usize = 6;
/// A quote of so few words, such as "yes, do that", takes its meaning from the others.
const WORDS_OF_ASSENT: f32 = 2.0;
const CHARS_OF_ASSENT: usize = 12;
/// A quote denies what a line does if one of its clauses says "not" and has this share of the words.
const WORDS_DENIED: f32 = 0.7;

/// A finding, a sentence, or a line of a note.
#[derive(Clone, Default)]
pub(in crate::dream) struct Citable {
    pub text: String,
    pub grounds: Vec<Ground>,
    pub tool_output: bool,
    /// No person said it, so it may be an agent repeating a note that it read.
    pub by_agent_only: bool,
}

impl Citable {
    pub fn new(text: &str, grounds: Vec<Ground>) -> Self {
        Self { text: text.into(), grounds, ..Self::default() }
    }

    pub(super) fn subject(&self) -> Subject {
        self.grounds.iter().map(Ground::quote).chain([self.text.as_str()]).collect()
    }
}

/// How one quote, or all those of one source, bear on a line.
struct Bearing {
    /// Which of the line's values it gives.
    gives: Vec<bool>,
    /// It has another value in place of one of the line's.
    has_rival: bool,
}

impl Bearing {
    fn of(own: &Statement, grounds: &[Ground]) -> Self {
        let sources: Vec<_> = grounds.iter().map(Ground::statement).collect();
        let gives: Vec<_> = own
            .values()
            .iter()
            .map(|value| {
                sources.iter().any(|source| {
                    source.gives(own, value) != Verdict::Absent && (!value.is_a_day() || source.is_given(own, value))
                })
            })
            .collect();
        let rivals = own.values().iter().zip(&gives).filter(|(value, given)| !**given && !value.is_a_day());
        Self {
            has_rival: rivals.into_iter().any(|(value, _)| sources.iter().any(|source| has_rival(source, own, value))),
            gives,
        }
    }
}

/// The quotes for `line`, from the fewest of `candidates` that give its values and its words. An earlier
/// candidate is preferred, and one that gives another value is taken only for what no other has.
pub(in crate::dream) fn cite(line: &str, candidates: &[&Citable]) -> Vec<Ground> {
    // The day on which a line expires needs a quote too.
    let text = format!("{} {}", prose(line), crate::words::expiry::mark(line).map_or("", |(mark, _)| &line[mark]));
    let (own, said) = (Statement::new(&text, None), Subject::of_claim(line));
    let mut rest: Vec<_> =
        candidates.iter().map(|&citable| (citable, citable.subject(), Bearing::of(&own, &citable.grounds))).collect();
    let (mut given, mut unsaid, mut chosen) = (vec![false; own.values().len()], said.clone(), Vec::<&Citable>::new());
    // A line that is one finding, word for word, needs no other's quotes.
    let worded = wording(line);
    let is_the_line = |citable: &Citable| !citable.grounds.is_empty() && wording(&citable.text) == worded;
    let verbatim = rest.iter().position(|(citable, ..)| is_the_line(citable));
    while chosen.len() < verbatim.map_or(MOST_SOURCES, |_| 1) {
        let gain = |(_, subject, bearing): &(&Citable, Subject, Bearing)| {
            let (values, words) = (
                bearing.gives.iter().zip(&given).filter(|(gives, given)| **gives && !**given).count(),
                unsaid.shared(subject),
            );
            let has_a_name = unsaid.without(&unsaid.without(subject)).has_a_capital();
            let counts = values > 0 || words > usize::from(bearing.has_rival && !chosen.is_empty() && !has_a_name);
            counts.then_some((4 * values + 2 * words, !bearing.has_rival))
        };
        let gains = rest.iter().enumerate().rev().filter_map(|(at, candidate)| Some((gain(candidate)?, at)));
        let Some(at) = verbatim.or_else(|| Some(gains.max_by_key(|(gain, _)| *gain)?.1)) else { break };
        let (citable, subject, bearing) = rest.remove(at);
        given.iter_mut().zip(bearing.gives).for_each(|(given, gives)| *given |= gives);
        unsaid = unsaid.without(&subject);
        chosen.push(citable);
    }
    // "Does not use" has the words of "uses", so the sentence that says "not" may have been passed over.
    for denial in clauses(&text).into_iter().filter(|clause| is_negated(clause)).map(Subject::of_claim) {
        let denies = |citable: &Citable| {
            let mut theirs = citable.grounds.iter().flat_map(|ground| clauses(ground.quote()));
            theirs.any(|clause| is_negated(clause) && denial.covered_by(&Subject::of(clause)) >= WORDS_DENIED)
        };
        if verbatim.is_none() && !chosen.iter().any(|citable| denies(citable)) {
            chosen.extend(rest.iter().map(|(citable, ..)| *citable).find(|citable| denies(citable)));
        }
    }
    // Whoever said the same again gives the line a later date.
    let best = chosen.first().map_or(1.0, |first| said.covered_by(&first.subject())).max(0.5);
    let says_it_too = |(_, subject, bearing): &(&Citable, Subject, Bearing)| {
        bearing.gives == given && !said.is_empty() && said.covered_by(subject) >= best
    };
    chosen.extend(rest.iter().filter(|candidate| says_it_too(candidate)).map(|(citable, ..)| *citable).take(2));
    chosen.sort_by_key(|citable| candidates.iter().position(|candidate| std::ptr::eq(*candidate, *citable)));
    let mut grounds = Vec::new();
    for citable in chosen
        .into_iter()
        .chain(candidates.first().copied().filter(|_| unsaid.len() == said.len() && !given.contains(&true)))
    {
        let quotes =
            if is_the_line(citable) { Vec::from_iter(&citable.grounds) } else { own_quotes(&own, &said, citable) };
        for quote in quotes.into_iter().map(|ground| ground.for_line(line)) {
            if !grounds.contains(&quote) {
                grounds.push(quote);
            }
        }
    }
    let is_inside = |inner: &Ground, outer: &Ground| {
        inner.quote() != outer.quote()
            && inner.evidence.source == outer.evidence.source
            && outer.quote().contains(inner.quote())
    };
    grounds.iter().filter(|ground| !grounds.iter().any(|other| is_inside(ground, other))).cloned().collect()
}

/// Those of a source's quotes that are about this line, since a finding may state several things.
fn own_quotes<'c>(own: &Statement, said: &Subject, citable: &'c Citable) -> Vec<&'c Ground> {
    let mut given = vec![false; own.values().len()];
    let is_own = |ground: &&Ground| {
        let (bearing, words) = (Bearing::of(own, std::slice::from_ref(ground)), Subject::of(ground.quote()));
        let is_dated = ground.statement().values().iter().any(|value| value.is_a_day());
        let is_needed = bearing
            .gives
            .iter()
            .zip(&mut given)
            .fold(false, |needed, (gives, given)| needed | (*gives && !std::mem::replace(given, true)));
        is_needed
            || !bearing.has_rival
                && (bearing.gives.contains(&true)
                    || said.shared(&words) > 0
                    || is_dated
                    || words.len() <= WORDS_OF_ASSENT
                    || ground.quote().chars().count() <= CHARS_OF_ASSENT)
    };
    let own: Vec<_> = citable.grounds.iter().filter(is_own).collect();
    if own.is_empty() { citable.grounds.iter().take(2).collect() } else { own }
}

/// The quotes for removing `line`: those of whichever of `cited` is most about it.
pub(super) fn cite_against(line: &str, cited: &[&Citable]) -> Vec<Ground> {
    let said = Subject::of(&prose(line));
    let best = cited.iter().map(|citable| (said.shared(&citable.subject()), citable)).max_by_key(|(shared, _)| *shared);
    // Words may not show which it is, and whoever settles that needs them all.
    let about_it = best
        .filter(|(shared, _)| *shared > 0)
        .map_or(&cited[..cited.len().min(MOST_SOURCES)], |(_, citable)| std::slice::from_ref(citable));
    about_it.iter().flat_map(|citable| &citable.grounds).map(|ground| ground.for_line(line)).collect()
}
