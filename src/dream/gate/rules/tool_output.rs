//! What rests only on a tool's output says so, and reaches the index only through a person.

use super::values;
use crate::{
    dream::{
        Check, Hold,
        gate::{Batch, Ground},
        lines::{Kind, Subject, TOOL_OUTPUT_MARK, is_from_tool, prose},
    },
    words::values::Statement,
};

/// A line rests on a tool's output if this share of its words is found only there.
const WORDS_FROM_TOOL: f32 = 0.25;

pub fn check(batch: &mut Batch) {
    for entry in &mut batch.entries {
        let note = &batch.notes[entry.note];
        let places = entry.change.place.lines.iter().flat_map(|at| &at.added).map(|&(_, place)| note.new[place]);
        let mut doubted = false;
        for (nth, line) in places.collect::<Vec<_>>().into_iter().enumerate() {
            let is_marked = is_from_tool(line.text);
            let from_tool = is_marked || rests_on_tool_output(line.text, &entry.grounds_for(line.text));
            doubted |= from_tool;
            // A mark would break a command, or a table's row.
            if from_tool && !is_marked && line.kind != Kind::Code {
                let marked = format!("{} {TOOL_OUTPUT_MARK}", line.text.trim_end());
                let own = entry.grounds.iter_mut().filter(|ground| ground.evidence.line == line.text.trim());
                own.for_each(|ground| ground.evidence.line = marked.trim().into());
                entry.change.adds[nth] = marked;
            }
        }
        let only_tools = !entry.grounds.is_empty() && entry.grounds.iter().all(|ground| ground.evidence.tool_output);
        if note.is_index() && (doubted || only_tools && !entry.removed.is_empty()) {
            let reason = "it changes the index on the word of a tool's output, which needs a person's review";
            entry.change.hold_for(Hold::fault(Check::ToolOutput, reason));
        }
        // A doubted finding has all its quotes marked, so that no rewording escapes. The line now carries the mark.
        entry.grounds.iter_mut().for_each(|ground| ground.evidence.tool_output &= !ground.is_a_persons);
    }
}

/// Whether some of `line` is supported by nothing but a tool's output. Citing a person's unrelated words as well does not help.
pub fn rests_on_tool_output(line: &str, grounds: &[&Ground]) -> bool {
    let (doubted, trusted): (Vec<&Ground>, Vec<_>) = grounds.iter().partition(|ground| ground.evidence.tool_output);
    if doubted.is_empty() || trusted.is_empty() {
        return !doubted.is_empty();
    }
    let (text, [doubted_words, trusted_words]) =
        (prose(line), [&doubted, &trusted].map(|some| Subject::from_iter(some.iter().map(|ground| ground.quote()))));
    let (said, sources) = (Subject::of(&text), Vec::from_iter(trusted.iter().flat_map(|ground| ground.statements())));
    let unvouched = said.without(&trusted_words);
    unvouched.covered_by(&doubted_words) * unvouched.len() >= WORDS_FROM_TOOL * said.len()
        || values::missing(&Statement::new(&text, None), &sources).next().is_some()
}
