//! What a model may cite and change in one call.
//!
//! Everything on the desk is shown as lines with ids, and the model answers with edits that name
//! those ids. So it never retypes what it keeps, cannot misquote a note, and can work on part of a
//! note that is too long to show; and one edit that fails a check can be held out alone.

mod answer;
mod outcome;
mod support;

use std::{collections::HashMap, fmt::Write, ops::Range};

pub(super) use self::{
    answer::{Answer, Asked},
    outcome::Outcome,
    support::Support,
};
use super::{
    Context, TOOL_OUTPUT_MARK,
    context::{Question, spend, tokens},
    index_path, is_pinned,
    words::Words,
};
use crate::{Error, Evidence, Memory, MemoryPath, Result, Source, StoreExt, history, model::Model, session::Budget};

/// How a model edits; part of each prompt that asks for edits.
pub(super) const EDITING: &str = include_str!("editing.md");

/// A source's lines are cut to about this length, so that a quote is a sentence or two.
const QUOTE_BYTES: usize = 400;

pub(super) struct Desk {
    sheets: Vec<Sheet>,
    supports: HashMap<String, Support>,
    /// The sheet and line of each id that can be removed, or added after.
    lines: HashMap<String, (usize, usize)>,
    material: String,
    room: usize,
    budget: Budget,
    /// The only paths that may be written; `None` for any note that is shown here, or new.
    owned: Option<Vec<MemoryPath>>,
    allowance: isize,
    /// Paths that may not be written.
    closed: Vec<MemoryPath>,
}

/// A note that the model may change.
struct Sheet {
    id: String,
    note: Memory,
    whole: bool,
}

impl Desk {
    /// An empty desk for `room` tokens.
    pub fn new(context: &Context, room: usize) -> Self {
        let (sheets, supports, lines, material) = Default::default();
        Self {
            sheets,
            supports,
            lines,
            material,
            room,
            budget: context.dreams.checker.budget,
            owned: None,
            allowance: isize::MAX,
            closed: vec![index_path()],
        }
    }

    /// Allows only `pages` to be written, and to grow by `allowance` bytes in all.
    pub fn owning(self, pages: Vec<MemoryPath>, allowance: usize) -> Self {
        Self { owned: Some(pages), allowance: allowance as isize, ..self }
    }

    pub fn room(&self) -> usize {
        self.room
    }

    pub fn material(&self, context: &Context) -> String {
        context.dreams.checker.secrets.mask(&self.material).into_owned()
    }

    /// Adds the library's own words. Returns whether they fit.
    pub fn say(&mut self, text: &str) -> bool {
        let Some(room) = self.room.checked_sub(tokens(text) + 1) else { return false };
        self.room = room;
        self.material.extend([text, "\n"]);
        true
    }

    /// Adds something to cite that is not in a note, under the next id. Returns whether it fits.
    pub fn show_finding(&mut self, label: &str, support: Support) -> bool {
        let id = format!("f{}", self.supports.keys().filter(|id| id.starts_with('f')).count() + 1);
        let fits = self.say(&format!("{id}| {}", one_line(label)));
        self.supports.extend(fits.then_some((id, support)));
        fits
    }

    /// Shows a note of the draft in at most `allowance` tokens: all of it, or the lines nearest to
    /// `focus`. A note that is not `editable` can only be cited.
    pub async fn show_note(
        &mut self,
        context: &Context,
        note: Memory,
        focus: &Words,
        allowance: usize,
        editable: bool,
    ) -> Result<()> {
        if self.sheets.iter().any(|sheet| sheet.note.path == note.path) {
            return Ok(());
        }
        let blame = match history::blame_version(context.draft(), &note).await {
            Err(error @ Error::TooLarge { .. }) => {
                context.remark(format!("A note was not shown to the model: {error}"));
                self.closed.push(note.path);
                return Ok(());
            }
            blame => blame?,
        };
        let stored = note.record.position() <= context.draft().base().cursor().position;
        let lines = blame.into_iter().map(|line| {
            let mut evidence = line.evidence;
            let said_at = evidence.iter().filter_map(|each| each.said_at).max();
            let tool_output = line.text.contains(TOOL_OUTPUT_MARK);
            // A draft's versions are never stored, so a line of one is cited where it came from.
            let version = if stored { note.record.id } else { line.version };
            if version.position() <= context.draft().base().cursor().position {
                let (source, quote) =
                    (Source::Memory { path: note.path.to_string(), version }, line.text.trim().into());
                evidence.insert(0, Evidence { line: String::new(), quote, source, said_at, tool_output });
            }
            Support { text: line.text, evidence, said_at, tool_output, by_agent_only: false }
        });
        let editable = editable && !is_pinned(&note.text);
        let mut heading = format!("NOTE {{id}} {}{}", note.path, if editable { "" } else { " (read-only)" });
        if note.path == index_path() {
            let (Budget { lines, bytes, .. }, text) = (self.budget, &note.text);
            let _ = write!(
                heading,
                " (the index: {} of {lines} lines, {} of {bytes} bytes)",
                text.lines().count(),
                text.len()
            );
        }
        let Some((id, shown, whole)) = self.show('n', &heading, lines.collect(), focus, allowance) else {
            return Ok(());
        };
        if editable {
            self.lines.extend(shown.into_iter().map(|line| (format!("{id}.{}", line + 1), (self.sheets.len(), line))));
            self.sheets.push(Sheet { id, note, whole });
        } else {
            self.closed.push(note.path);
        }
        Ok(())
    }

    /// Shows the index to edit, or lets the model start one.
    pub async fn show_index(&mut self, context: &Context, focus: &Words, allowance: usize) -> Result<()> {
        match context.draft().get(index_path()).await? {
            Some(index) => self.show_note(context, index, focus, allowance, true).await?,
            None => {
                self.say("\nThere is no index yet. You may start /MEMORY.md.");
                self.closed.retain(|path| *path != index_path());
            }
        }
        Ok(())
    }

    /// Asks `model` for edits to what is shown. `None` if its answers could not be read.
    pub async fn ask(&self, context: &Context, model: &dyn Model, system: &str, task: &str) -> Result<Option<Outcome>> {
        let notes: Vec<_> = self.sheets.iter().map(|sheet| format!("{}={}", sheet.id, sheet.note.path)).collect();
        let question =
            Question { model, about: format!("{task} {}", notes.join(" ")), system, material: self.material(context) };
        context.ask_checked(question, |answer| self.check(context, answer)).await
    }

    /// Shows a document that can only be cited. `cite` turns a passage into its evidence. Returns
    /// whether all of it fitted.
    pub fn show_source(
        &mut self,
        name: &str,
        text: &str,
        focus: &Words,
        allowance: usize,
        cite: impl Fn(&str) -> Evidence,
    ) -> bool {
        let support = |passage: &str| {
            let evidence = cite(passage);
            let tool_output = evidence.tool_output || passage.contains(TOOL_OUTPUT_MARK);
            let said_at = evidence.said_at;
            let evidence = vec![Evidence { tool_output, ..evidence }];
            Support { text: passage.into(), evidence, said_at, tool_output, by_agent_only: false }
        };
        let passages = passages(text, QUOTE_BYTES).map(|range| support(text[range].trim())).collect();
        self.show('s', &format!("SOURCE {{id}} {}", one_line(name)), passages, focus, allowance)
            .is_some_and(|(.., whole)| whole)
    }

    /// Gives the new id, the indexes of the lines shown, and whether that is all of them.
    fn show(
        &mut self,
        kind: char,
        heading: &str,
        lines: Vec<Support>,
        focus: &Words,
        allowance: usize,
    ) -> Option<(String, Vec<usize>, bool)> {
        let id = (1..).map(|n| format!("{kind}{n}")).find(|id| !self.supports.contains_key(id))?;
        let render = |at: usize| {
            let said = lines[at].said_at.map(|time| format!(" (said {})", time.strftime("%Y-%m-%d")));
            format!("{id}.{}{}| {}", at + 1, said.unwrap_or_default(), one_line(&lines[at].text))
        };
        let heading = format!("\n{}", heading.replacen("{id}", &id, 1));
        let mut left = allowance.min(self.room).checked_sub(tokens(&heading) + 30)?;
        let mut shown: Vec<_> = (0..lines.len()).filter(|&at| !lines[at].text.trim().is_empty()).collect();
        let all = shown.len();
        shown.sort_by_cached_key(|&at| std::cmp::Reverse(Words::of(&lines[at].text).shared(focus)));
        shown.retain(|&at| spend(&mut left, tokens(&render(at)) + 1));
        shown.sort_unstable();
        self.say(&heading);
        for &at in &shown {
            self.say(&render(at));
        }
        if shown.len() < all {
            self.say(&format!("({} more lines are not shown)", all - shown.len()));
        }
        // The id of the whole stands for its lines when cited.
        self.supports.insert(id.clone(), Support::default());
        self.supports.extend(shown.iter().map(|&at| (format!("{id}.{}", at + 1), lines[at].clone())));
        Some((id, shown.clone(), shown.len() == all))
    }
}

/// Only the desk starts a line, so no stored text can pass for an id or a heading.
pub(super) fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t' || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

/// Cuts `text` at line ends, and a line of more than `most` bytes at the end of a sentence or word.
pub(super) fn passages(text: &str, most: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let reach = super::words::clip(rest, most);
        let after = |found: Option<(usize, &str)>| found.map(|(at, end)| at + end.len());
        let end = after(reach.match_indices('\n').next()).or((reach == rest).then_some(rest.len()));
        let end = end.or(after(reach.rmatch_indices(". ").chain(reach.rmatch_indices('。')).next()));
        let end = end.or(after(reach.rmatch_indices(' ').next())).unwrap_or(reach.len());
        start += end;
        Some(start - end..start)
    })
}
