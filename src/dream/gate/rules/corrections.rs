//! A line that a person corrected by hand does not come back, whoever wrote it, unless it is said again.

use crate::{
    Result, Source,
    dream::{
        Check, Hold, State,
        gate::{Batch, Ground},
        lines::{Subject, prose},
    },
    history::{self, Corrected},
};

/// A new line may repeat an old one if either has this share of its words in the other.
const ALIKE: f32 = 0.6;

/// The lines that one correction took out of a note, and those that it put in.
pub struct PastCorrection {
    corrected: Corrected,
    removed: Vec<Subject>,
    added: Vec<Subject>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Alike,
    Same,
}

pub async fn check(batch: &mut Batch<'_>) -> Result<()> {
    if batch.entries.iter().all(|entry| entry.added.is_empty()) {
        return Ok(());
    }
    let load =
        || async { history::corrections(batch.before).await.map(|all| all.into_iter().map(Into::into).collect()) };
    let corrections: &Vec<PastCorrection> = batch.gate.corrections.get_or_try_init(load).await?;
    for entry in batch.entries.iter_mut().filter(|entry| !matches!(entry.change.state, State::Rejected { .. })) {
        let lines =
            Vec::from_iter(entry.added.iter().map(|(_, line)| (subject(line.text), entry.grounds_for(line.text))));
        let repeats = corrections.iter().flat_map(|past| {
            let unsupported = lines.iter().filter(|(_, grounds)| !past.is_older_than(grounds));
            unsupported.filter_map(move |(line, _)| Some((past.likeness(line)?, &past.corrected)))
        });
        let Some((likeness, corrected)) = repeats.max_by(|a, b| a.0.cmp(&b.0)) else { continue };
        let is_whole_repeat = likeness == Likeness::Same && lines.len() == 1;
        let why = corrected.reason.iter().map(|reason| format!(": {reason}")).collect::<String>();
        let reason = format!("a line like this was corrected by {} in {}{why}", corrected.actor, corrected.path);
        entry.change.hold_for(Hold::fault(Check::Refused, &reason));
        // It is listed as rejected already, so that nobody is asked twice.
        if is_whole_repeat {
            (entry.change.hold, entry.change.state) =
                (Some(Hold::fault(Check::Refused, &reason)), State::Rejected { reason });
        }
    }
    Ok(())
}

fn subject(line: &str) -> Subject {
    Subject::of(&prose(line))
}

impl From<Corrected> for PastCorrection {
    fn from(corrected: Corrected) -> Self {
        let subjects = |lines: &[String]| lines.iter().map(|line| subject(line)).filter(|it| !it.is_empty()).collect();
        Self { removed: subjects(&corrected.removed), added: subjects(&corrected.added), corrected }
    }
}

impl PastCorrection {
    /// Whether any of `grounds` was said in a conversation since.
    fn is_older_than(&self, grounds: &[&Ground]) -> bool {
        let said = grounds.iter().map(|ground| &ground.evidence).filter(|it| matches!(it.source, Source::Event { .. }));
        said.filter_map(|evidence| evidence.said_at).any(|time| time > self.corrected.time)
    }

    /// How like a removed line `line` is, unless it is as close to the person's own wording.
    fn likeness(&self, line: &Subject) -> Option<Likeness> {
        let closeness = |other: &Subject| other.covered_by(line) + line.covered_by(other);
        let to_own_wording = self.added.iter().map(closeness).fold(0.0, f32::max);
        let compare = |old: &Subject| {
            let shares = [old.covered_by(line), line.covered_by(old)];
            if shares == [1.0, 1.0] {
                Some(Likeness::Same)
            } else {
                (old.shared(line) >= 2 && shares.iter().any(|share| *share >= ALIKE)).then_some(Likeness::Alike)
            }
        };
        self.removed.iter().filter(|old| closeness(old) > to_own_wording).filter_map(compare).max()
    }
}
