//! An added claim needs a quote that bears it out.

use super::values;
use crate::{
    Evidence, Source,
    dream::{
        Check, Hold,
        gate::{Batch, Ground, batch::Entry},
        lines::{Kind, Line, Subject, is_from_tool, is_negated, prose, quote::clauses, reversed_in},
    },
    words::values::Statement,
};

/// A line is close to its quotes if this share of its words and values is in them.
const WORDS_QUOTED: f32 = 0.3;
/// A clause of this many words, none of them quoted, may be made up.
const WORDS_OF_A_CLAUSE: f32 = 3.0;
/// A clause repeats one of its quote's if it has this share of that one's words.
const WORDS_REPEATED: f32 = 0.45;

pub fn check(batch: &mut Batch) {
    for entry in &mut batch.entries {
        let note = &batch.notes[entry.note];
        let replaced = replaced_lines(entry);
        for (_, line) in entry.added.clone() {
            let own = entry.grounds_for(line.text);
            // A reason or a block of code may rest on the quotes for its rule.
            let mut grounds =
                if line.part_of.is_some() && own.is_empty() { entry.grounds.iter().collect() } else { own };
            if !grounds.is_empty() {
                grounds.extend(&replaced);
            }
            let setting = setting(note.file.path.as_str(), &note.new, &line);
            let hold = match line.kind {
                Kind::Code if !grounds.is_empty() => {
                    values::check(&format!("`{}`", line.text.trim().replace('`', "")), &grounds)
                }
                _ => check_line(line.text, &grounds, &setting),
            };
            entry.hold(batch.gate, line.text, hold);
        }
    }
}

/// A line may keep what the one that it replaces said, without citing that.
fn replaced_lines(entry: &Entry) -> Vec<Ground> {
    let is_cited = |text: &str| entry.grounds.iter().any(|ground| ground.quote() == text);
    let lines = entry.removed.iter().map(|(_, line)| line.text.trim());
    let ground = |quote: &str| {
        let source = Source::Memory { path: entry.change.path.to_string(), version: entry.change.place.base? };
        Some(Evidence { line: String::new(), quote: quote.into(), source, said_at: None, tool_output: false }.into())
    };
    lines.filter(|text| !is_cited(text) && !is_from_tool(text)).filter_map(ground).collect()
}

/// The words that a line may take from where it stands: its note's name, and the headings above it.
fn setting(path: &str, lines: &[Line], line: &Line) -> Subject {
    let headings = std::iter::successors(line.under, |&above| lines[above].under);
    let above = headings.chain(line.part_of).chain(line.nested_in).map(|at| lines[at].text);
    above.chain([path.trim_end_matches(".md")]).collect()
}

/// What is wrong with stating `line` on these `grounds`, if anything.
pub fn check_line(line: &str, grounds: &[&Ground], setting: &Subject) -> Option<Hold> {
    let text = prose(line);
    if grounds.is_empty() {
        let says_nothing = Subject::of(&text).is_empty() && !text.contains(char::is_alphanumeric) && line.contains('[');
        return (!says_nothing).then(|| Hold::fault(Check::Evidence, "it cites nothing that says this"));
    }
    let doubt = |reason: String| Hold::doubt(Check::Evidence, reason);
    values::check(line, grounds).or_else(|| wording_doubt(&text, grounds, setting).map(doubt))
}

fn wording_doubt(text: &str, grounds: &[&Ground], setting: &Subject) -> Option<String> {
    let (said, quoted) = (Subject::of_claim(text), Subject::from_iter(grounds.iter().map(|ground| ground.quote())));
    let own = Statement::new(text, None);
    let values = own
        .values()
        .iter()
        .filter(|value| value.is_a_quantity() && grounds.iter().any(|ground| ground.statement().is_given(&own, value)))
        .count() as f32;
    let unquoted = said.without(&quoted).without(setting);
    let (found, missing) =
        (said.covered_by(&quoted) * said.len() + values, unquoted.len() * (1.0 - unquoted.covered_by(&quoted)));
    if found < WORDS_QUOTED * (found + missing) || found == 0.0 && !said.is_empty() {
        return Some(
            "few of its words are in its quotes; cite what says it, or keep closer to the speaker's words".into(),
        );
    }
    let is_made_up = |clause: &&str| {
        let words = Subject::of(clause).without(setting);
        words.len() >= WORDS_OF_A_CLAUSE
            && words.covered_by(&quoted) == 0.0
            && Statement::new(clause, None).values().is_empty()
    };
    if let Some(clause) = clauses(text).into_iter().find(is_made_up) {
        return Some(format!("its quotes do not say “{}”", clause.trim()));
    }
    let parts: Vec<_> =
        grounds.iter().flat_map(|ground| clauses(ground.quote())).map(|part| (part, Subject::of_claim(part))).collect();
    let closest = parts.iter().max_by_key(|(_, part)| said.shared(part))?;
    if said.names_another_than(&closest.1) && !unquoted.is_empty() && unquoted.has_a_capital() {
        return Some(format!("it has another name in it than “{}”", closest.0.trim()));
    }
    // "Never do this or that" may be cut into clauses in many ways.
    let quotes: Vec<_> = grounds.iter().map(|ground| ground.quote()).collect();
    let is_negated_alike = is_negated(text) && quotes.iter().any(|quote| is_negated(quote));
    let reversed = reversed_in(text, &quotes, WORDS_REPEATED).filter(|_| !is_negated_alike)?;
    Some(format!("“{}” seems to say the opposite of its quote", reversed.trim()))
}
