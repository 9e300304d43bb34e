//! Laying out notes, events and findings as lines with ids.

use std::fmt::Write;

use futures_util::TryStreamExt;

use super::{Citable, Editor, ShownNote};
use crate::{
    Error, Evidence, Memory, MemoryPath, Result, Source,
    dream::{
        Span,
        context::spend,
        gate::{Ground, Weight, age::written_at, weigh},
        index_path, is_pinned,
        lines::{Kind, Subject, is_from_tool, one_line, outline, quote::sentences},
    },
    history,
    session::Budget,
    text::{clip, tokens},
    transcript::Role,
};

/// How much of a tool's input or output [`Editor::show_events`] shows.
const MOST_TOOL_BYTES: usize = 1000;

/// What a model may do with a note that it is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::dream) enum Permission {
    Edit,
    Cite,
}

/// One line to show.
struct Row {
    citable: Citable,
    /// With its indentation.
    shown: String,
    /// Headings are shown before all else, so that the other lines can be placed.
    is_heading: bool,
}

impl Editor<'_> {
    /// Adds something to cite that is not in a note, under the next id. Returns whether it fits.
    pub(in crate::dream) fn show_finding(&mut self, label: &str, citable: Citable) -> bool {
        let id = format!("f{}", self.citables.keys().filter(|id| id.starts_with('f')).count() + 1);
        let fits = self.say(&format!("{id}| {}", one_line(label)));
        self.citables.extend(fits.then_some((id, citable)));
        fits
    }

    /// Shows a note of the draft in at most `allowance` tokens: all of it, or the lines nearest to `focus`.
    pub(in crate::dream) async fn show_path(
        &mut self,
        path: &MemoryPath,
        focus: &Subject,
        allowance: usize,
        access: Permission,
    ) -> Result<()> {
        if self.notes.iter().any(|shown| shown.note.path == *path) {
            return Ok(());
        }
        self.closed.retain(|closed| closed != path || access == Permission::Cite);
        match self.prompt.context.note(path).await? {
            Some(note) => self.show_memory(note, focus, allowance, access).await,
            None if access == Permission::Edit && self.owned.is_none() => {
                self.say(&format!("\nThere is no {path} yet. You may start it."));
                Ok(())
            }
            None => Ok(()),
        }
    }

    async fn show_memory(&mut self, note: Memory, focus: &Subject, allowance: usize, access: Permission) -> Result<()> {
        let context = self.prompt.context;
        let origins = match history::blame_version(context.draft(), &note).await {
            Err(error @ (Error::TooLarge { .. } | Error::Damaged { .. })) => {
                context.remark(format!("A note was not shown to the model: {error}"));
                self.closed.push(note.path);
                return Ok(());
            }
            origins => origins?,
        };
        let began_at = context.draft().base().cursor().position;
        let mut last_date = None;
        let rows = origins.into_iter().zip(outline(&note.text)).map(|(origin, line)| {
            let (said_at, tool_output) = (written_at(&origin, began_at), is_from_tool(line.text));
            let mut grounds: Vec<_> = origin.evidence.iter().map(|each| context.ground(each)).collect();
            // A draft's versions are never stored, so a line of one is cited where it came from.
            let version = if context.is_stored(note.record.id) { note.record.id } else { origin.version };
            if context.is_stored(version) {
                let (source, quote) =
                    (Source::Memory { path: note.path.to_string(), version }, line.text.trim().into());
                grounds.insert(0, Evidence { line: String::new(), quote, source, said_at, tool_output }.into());
            }
            let date = said_at.map(|time| time.strftime("%Y-%m-%d").to_string());
            // A date stands for the lines below it too, until the next.
            let stamp = match line.states_something() && std::mem::replace(&mut last_date, date.clone()) != date {
                true => format!(" ({})", date.as_deref().unwrap_or("undated")),
                false => String::new(),
            };
            let shown = format!("{stamp}| {}", one_line(line.text));
            Row {
                citable: Citable { tool_output, ..Citable::new(line.text, grounds) },
                shown,
                is_heading: line.kind == Kind::Heading,
            }
        });
        let rows = rows.collect();
        let is_editable = access == Permission::Edit && !is_pinned(&note.text);
        let mut heading = format!("NOTE {{id}} {}{}", note.path, if is_editable { "" } else { " (read-only)" });
        if note.path == index_path() {
            let (budget @ Budget { lines, bytes }, text) = (context.budget(), &note.text);
            let fit = budget.fit(text);
            let _ = write!(heading, " (the index: {} of {lines} lines, {} of {bytes} bytes)", fit.lines, fit.bytes);
        }
        let shown = self.show('n', &heading, rows, focus, allowance).filter(|_| is_editable);
        match shown {
            Some((id, shown, is_whole)) => {
                self.lines
                    .extend(shown.into_iter().map(|line| (format!("{id}.{}", line + 1), (self.notes.len(), line))));
                self.notes.push(ShownNote { id, note, is_whole });
            }
            None if is_editable && note.path != index_path() => {}
            None => self.closed.push(note.path),
        }
        Ok(())
    }

    /// Shows a document that can only be cited, a sentence to a line. `ground` turns a passage into its
    /// evidence. Returns whether all of it fitted.
    pub(in crate::dream) fn show_source(
        &mut self,
        name: &str,
        text: &str,
        focus: &Subject,
        allowance: usize,
        ground: impl Fn(&str) -> Ground,
    ) -> bool {
        let text = self.prompt.context.mask(text);
        let row = |range: std::ops::Range<usize>| {
            let starts_line = range.start == 0 || text[..range.start].ends_with('\n');
            let passage = if starts_line { text[range].trim_end() } else { text[range].trim() };
            let mut ground = ground(passage.trim());
            ground.evidence.tool_output |= is_from_tool(passage);
            let citable = Citable { tool_output: ground.evidence.tool_output, ..Citable::new(passage, vec![ground]) };
            Row { citable, shown: format!("| {}", one_line(passage)), is_heading: false }
        };
        let rows = sentences(&text).map(row).collect();
        self.show('s', &format!("SOURCE {{id}} {}", one_line(name)), rows, focus, allowance)
            .is_some_and(|(.., is_whole)| is_whole)
    }

    pub(super) async fn show_span(&mut self, Span { session, events }: &Span) -> Result<Span> {
        let mut shown = Span { session: session.clone(), events: events.start..events.start };
        let Some(transcripts) = self.prompt.context.transcripts() else { return Ok(shown) };
        let mut rest = transcripts.events(session, events.clone());
        while let Some(event) = rest.try_next().await? {
            let weight = weigh(&event, transcripts.call_of(session, &event).await?.as_ref());
            let text = self.prompt.context.mask(&event.text);
            let text =
                if matches!(event.role, Role::User | Role::Assistant) { &text } else { clip(&text, MOST_TOOL_BYTES) };
            if weight != Weight::None {
                if !shown.events.is_empty() && tokens(text) * 5 / 4 + 50 > self.room {
                    break;
                }
                let name = event.name.as_deref().map_or(String::new(), |name| format!(" {}", clip(name, 60)));
                let day = event.local_day().map_or(String::new(), |day| day.strftime(", %a %Y-%m-%d").to_string());
                self.show_source(
                    &format!("{}{name}{day}", event.role),
                    text,
                    &Subject::default(),
                    usize::MAX,
                    |quote| Ground::in_event(session, &event, quote, weight),
                );
            }
            shown.events.end = event.number + 1;
        }
        Ok(shown)
    }

    /// Gives the new id, the indexes of the rows shown, and whether that is all of them.
    fn show(
        &mut self,
        kind: char,
        heading: &str,
        rows: Vec<Row>,
        focus: &Subject,
        allowance: usize,
    ) -> Option<(String, Vec<usize>, bool)> {
        let id = (1..).map(|n| format!("{kind}{n}")).find(|id| !self.citables.contains_key(id))?;
        let render = |at: usize| format!("{id}.{}{}", at + 1, rows[at].shown);
        let heading = format!("\n{}", heading.replacen("{id}", &id, 1));
        let mut left = allowance.min(self.room).checked_sub(tokens(&heading) + 30)?;
        let mut shown: Vec<_> = (0..rows.len()).filter(|&at| !rows[at].citable.text.trim().is_empty()).collect();
        let all = shown.len();
        if shown.iter().map(|&at| tokens(&render(at)) + 1).sum::<usize>() > left {
            let headings_fit =
                shown.iter().filter(|&&at| rows[at].is_heading).map(|&at| tokens(&render(at))).sum::<usize>()
                    < left / 4;
            shown.sort_by_cached_key(|&at| {
                std::cmp::Reverse((
                    rows[at].is_heading && headings_fit,
                    Subject::of(&rows[at].citable.text).shared(focus),
                ))
            });
            shown.retain(|&at| spend(&mut left, tokens(&render(at)) + 1));
            shown.sort_unstable();
        }
        self.say(&heading);
        for &at in &shown {
            self.say(&render(at));
        }
        if shown.len() < all {
            self.say(&format!("({} more lines are not shown)", all - shown.len()));
        }
        self.citables.insert(id.clone(), Citable::default());
        self.citables.extend(shown.iter().map(|&at| (format!("{id}.{}", at + 1), rows[at].citable.clone())));
        Some((id, shown.clone(), shown.len() == all))
    }

    /// Tells the model what its owner has refused on the evidence that it is shown.
    pub(super) async fn refusals(&self) -> Result<String> {
        let findings = self.citables.iter().filter(|(id, _)| !id.starts_with('n'));
        let evidence: Vec<_> =
            findings.flat_map(|(_, citable)| &citable.grounds).map(|ground| &ground.evidence).collect();
        let refusals = self.prompt.context.refusals_on(evidence.iter().copied()).await?;
        let (mut told, mut left) = (String::new(), self.prompt.answer / 4);
        for refusal in refusals.iter().filter(|refusal| evidence.iter().any(|each| refusal.rested_on(each))) {
            let (verb, lines) = if refusal.change.adds.is_empty() {
                ("removing", &refusal.change.removes)
            } else {
                ("adding", &refusal.change.adds)
            };
            let line =
                format!("- {verb} {} was {}\n", serde_json::json!(lines.join("\n").trim()), one_line(&refusal.verdict));
            told.extend(spend(&mut left, tokens(&line)).then_some(line));
        }
        Ok(if told.is_empty() {
            told
        } else {
            format!("\nREFUSED BY THE OWNER; do not make these changes again\n{told}")
        })
    }
}
