//! Putting a repaired line where the line that it repairs was to go.
//!
//! A new line has no id, so a model cannot name a place beside it, and a repair would end up under the last heading.

use super::parse::Edit;
use crate::dream::lines::{Kind, Subject, outline, prose};

/// A line repairs a refused one if it has this share of its words from there.
const WORDS_KEPT: f32 = 0.5;

/// Moves each line of `repair` that stands in for a refused line of an `earlier` edit into that edit.
pub(super) fn in_place_of_refused(repair: &mut Edit, earlier: &mut [Edit]) {
    if repair.after.is_some() || !repair.removes.is_empty() {
        return;
    }
    let Edit { path, adds, grounds, .. } = repair;
    adds.retain(|line| {
        let mut same_note = earlier.iter_mut().filter(|edit| edit.path == *path);
        let Some((at, edit)) = same_note.find_map(|edit| Some((edit.refused_line_like(line)?, edit))) else {
            return true;
        };
        edit.restore(at, line);
        edit.grounds.extend(grounds.iter().filter(|ground| ground.evidence.line == line.trim()).cloned());
        false
    });
}

impl Edit {
    fn refused_line_like(&self, repaired: &str) -> Option<usize> {
        let words = Subject::of(&prose(repaired));
        let share = |at: &usize| words.covered_by(&Subject::of(&prose(&self.written[*at])));
        let is_refused = |at: &usize| !self.adds.contains(&self.written[*at]) && !self.written[*at].starts_with('#');
        let best = (0..self.written.len()).filter(is_refused).max_by(|a, b| share(a).total_cmp(&share(b)));
        best.filter(|at| !repaired.starts_with('#') && share(at) >= WORDS_KEPT)
    }

    /// Puts `line` at `at` among the lines as they were written, with the headings above it.
    fn restore(&mut self, at: usize, line: &str) {
        self.written[at] = line.into();
        let text = self.written.join("\n");
        let lines = outline(&text);
        let restored: Vec<_> = std::iter::successors(Some(at), |&below| lines.get(below)?.under).collect();
        let stays = |(at, line): &(usize, &String)| {
            restored.contains(at)
                || self.adds.contains(line)
                || lines.get(*at).is_some_and(|line| line.kind == Kind::Blank)
        };
        self.adds = self.written.iter().enumerate().filter(stays).map(|(_, line)| line.clone()).collect();
    }
}
