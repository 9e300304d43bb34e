//! The text that a note has after a model's edits.

use std::collections::{BTreeMap, HashSet};

use super::{Editor, parse::Edit};
use crate::{
    MemoryPath, Result,
    dream::FileChange,
    text::{line_ending, with_lines_added},
};

impl Editor<'_> {
    /// What `edits` make of the draft's notes.
    pub(super) async fn files(&self, edits: &[Edit]) -> Result<Vec<FileChange>> {
        let mut by_path = BTreeMap::<&MemoryPath, Vec<&Edit>>::new();
        for edit in edits {
            let removed_from = edit.removes.iter().map(|id| &self.notes[self.lines[id].0].note.path);
            let touched: HashSet<_> = removed_from.chain(edit.path.iter().filter(|_| !edit.adds.is_empty())).collect();
            touched.into_iter().for_each(|path| by_path.entry(path).or_default().push(edit));
        }
        let mut files = Vec::new();
        for (path, edits) in by_path {
            let note = match self.notes.iter().find(|shown| shown.note.path == *path) {
                Some(shown) => Some(shown.note.clone()),
                None => self.prompt.context.note(path).await?,
            };
            let (base, before) = note.map(|note| (note.record.id, note.text)).unzip();
            let text = self.text(path, before.as_deref().unwrap_or_default(), &edits);
            let evidence = edits.iter().flat_map(|edit| &edit.grounds).map(|ground| ground.evidence.clone()).collect();
            files.push(FileChange { base, before, evidence, ..FileChange::new(path.clone(), Some(text)) });
        }
        Ok(files)
    }

    fn text(&self, path: &MemoryPath, old: &str, edits: &[&Edit]) -> String {
        let adding = || edits.iter().filter(|edit| edit.path.as_ref() == Some(path));
        let added_after =
            |line| adding().filter(move |edit| edit.after == line).flat_map(|edit| &edit.adds).map(String::as_str);
        let removed = edits.iter().flat_map(|edit| &edit.removes).map(|id| self.lines[id]);
        let removed: HashSet<_> =
            removed.filter(|(note, _)| self.notes[*note].note.path == *path).map(|(_, line)| line).collect();
        let (mut text, mut in_gap, ending) = (String::new(), false, line_ending(old));
        for (at, line) in old.split_inclusive('\n').enumerate() {
            // Blank lines have no ids, so those that removals leave doubled or last go with them.
            let is_last = || {
                (at + 1..old.lines().count())
                    .all(|later| removed.contains(&later) && added_after(Some(later)).next().is_none())
            };
            let is_spare = line.trim().is_empty()
                && in_gap
                && (text.lines().last().is_none_or(|last| last.trim().is_empty()) || is_last());
            in_gap = removed.contains(&at) || is_spare;
            text.push_str(if in_gap { "" } else { line });
            for added in added_after(Some(at)) {
                text.extend([if text.is_empty() || text.ends_with('\n') { "" } else { ending }, added, ending]);
            }
        }
        with_lines_added(&text, added_after(None))
    }
}
