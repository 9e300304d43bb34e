//! What an owner rejected, deleted or corrected does not come back from the same evidence.

use super::claims::check_line;
use crate::{
    Evidence, Source,
    dream::{
        Check, Hold, ProposedChange, State,
        gate::{Batch, batch::Entry},
        lines::{Subject, prose, wording},
    },
};

/// Two lines make one claim if either has this share of its words in the other.
const ALIKE: f32 = 0.6;

/// An earlier change that its owner did not want.
#[derive(Clone)]
pub struct Refusal {
    pub change: ProposedChange,
    /// Such as "rejected", with the owner's reason if they gave one.
    pub verdict: String,
}

impl Refusal {
    /// Whether it rested on these words. A note's are known by its path, since its versions come and go.
    pub fn rested_on(&self, other: &Evidence) -> bool {
        self.change.evidence.iter().any(|own| match (&own.source, &other.source) {
            (Source::Memory { path, .. }, Source::Memory { path: theirs, .. }) => {
                path == theirs && own.quote == other.quote
            }
            (own, theirs) => own == theirs,
        })
    }

    /// Lists a repeat as rejected already, so that nobody is asked twice.
    fn mark(&self, repeat: &mut ProposedChange) {
        let reason = format!("the same change, on the same evidence, was {}", self.verdict);
        (repeat.hold, repeat.state) = (Some(Hold::fault(Check::Refused, &reason)), State::Rejected { reason });
    }

    fn is_word_for_word(&self, new: &ProposedChange) -> bool {
        let (old, same) = (&self.change, |a: &[String], b: &[String]| {
            a.iter().map(|line| wording(line)).eq(b.iter().map(|line| wording(line)))
        });
        let has_news =
            new.evidence.iter().any(|each| matches!(each.source, Source::Event { .. }) && !self.rested_on(each));
        !has_news
            && (&old.path, &old.action) == (&new.path, &new.action)
            && same(&old.adds, &new.adds)
            && same(&old.removes, &new.removes)
    }

    /// A line that has the wording which the owner chose does not count as a repeat.
    fn is_repeated_by(&self, entry: &Entry) -> bool {
        let (old, new) = (&self.change, &entry.change);
        if old.evidence.is_empty() || entry.grounds.is_empty() {
            return self.is_word_for_word(new);
        }
        let (spent, fresh): (Vec<_>, Vec<_>) =
            entry.grounds.iter().partition(|ground| self.rested_on(&ground.evidence));
        let repeats = |line: &String, refused: &[String]| {
            let own = Subject::of(&prose(line));
            let is_alike = |refused: &String| {
                let theirs = Subject::of(&prose(refused));
                let is_on_the_same_words = || {
                    spent.iter().all(|ground| {
                        old.evidence.iter().any(|each| {
                            each.quote == ground.quote() && theirs.len() * 2.0 >= Subject::of(&each.quote).len()
                        })
                    })
                };
                own.shared(&theirs) > 0
                    && (own.covered_by(&theirs) >= ALIKE || theirs.covered_by(&own) >= ALIKE || is_on_the_same_words())
            };
            let is_owners = old.reworded.iter().flatten().any(|theirs| wording(theirs) == wording(line));
            !is_owners && refused.iter().any(is_alike)
        };
        // The person may have said it again since.
        let said_anew: Vec<_> =
            fresh.into_iter().filter(|ground| matches!(ground.evidence.source, Source::Event { .. })).collect();
        let returns = entry
            .added
            .iter()
            .map(|(_, line)| line.text.to_owned())
            .any(|line| repeats(&line, &old.adds) && check_line(&line, &said_anew, &Subject::default()).is_some());
        let goes_again = new.adds.is_empty()
            && said_anew.is_empty()
            && new.removes.iter().any(|line| old.removes.contains(line) && !line.trim().is_empty());
        !spent.is_empty() && (returns || goes_again)
    }
}

pub fn check(batch: &mut Batch, refusals: &[Refusal]) {
    for entry in &mut batch.entries {
        if let Some(refusal) = refusals.iter().find(|refusal| refusal.is_repeated_by(entry)) {
            refusal.mark(&mut entry.change);
        }
    }
}

/// For a change that was held before it reached the draft.
pub fn check_held(change: &mut ProposedChange, refusals: &[Refusal]) {
    if let Some(refusal) = refusals.iter().find(|refusal| refusal.is_word_for_word(change)) {
        refusal.mark(change);
    }
}
