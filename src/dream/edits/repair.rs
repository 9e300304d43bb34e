//! Telling a model which of its edits were refused, and why.

use super::Editor;
use crate::{
    dream::{
        Check, ProposedChange,
        context::{REPAIR_TOKENS, spend},
        lines::{Subject, one_line, prose},
    },
    text::{abridge, tokens},
};

/// A repair of a longer request is shown only the lines that have this share of a refused line's words.
const MOST_BYTES_TO_REPEAT: usize = 6000;
const WORDS_IN_COMMON: f32 = 0.3;
const MOST_QUOTE_BYTES: usize = 200;

impl Editor<'_> {
    /// The part of a long request that the `refused` changes are about. `None` if they need all of it.
    pub(super) fn excerpt(&self, material: &str, refused: &[ProposedChange]) -> Option<String> {
        let needs_room =
            refused.iter().any(|change| change.hold.as_ref().is_some_and(|hold| hold.check == Check::Budget));
        if material.len() <= MOST_BYTES_TO_REPEAT || needs_room {
            return None;
        }
        let subjects: Vec<_> = refused
            .iter()
            .flat_map(|change| change.adds.iter().chain(&change.removes))
            .map(|line| Subject::of(&prose(line)))
            .collect();
        let is_near = |text: &str| {
            let line = Subject::of(text);
            subjects.iter().any(|subject| !subject.is_empty() && subject.covered_by(&line) >= WORDS_IN_COMMON)
        };
        let is_kept =
            |line: &&str| line.split_once("| ").is_none_or(|(_, text)| text.starts_with('#') || is_near(text));
        Some(material.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect())
    }

    /// A line for each refused change that the model may be able to put right.
    pub(super) fn faults(&self, refused: &[ProposedChange]) -> String {
        let (mut faults, mut left) = (Vec::new(), REPAIR_TOKENS - 100);
        for (change, hold) in refused.iter().filter_map(|change| Some((change, change.hold.as_ref()?))) {
            let shown = |lines: &[String]| {
                lines.iter().find(|line| !line.trim().is_empty()).map(|line| serde_json::json!(abridge(line, 160)))
            };
            let ids = self.lines.iter().filter(|(id, (note, _))| {
                self.notes[*note].note.path == change.path && change.removes.contains(&self.citables[*id].text)
            });
            let mut ids: Vec<_> = ids.map(|(id, _)| id.as_str()).collect();
            ids.sort_unstable();
            let adding = shown(&change.adds).map(|line| format!("adding {line}"));
            let what: Vec<_> =
                adding.into_iter().chain((!ids.is_empty()).then(|| format!("removing {}", ids.join(", ")))).collect();
            let advice = if hold.check == Check::ToolOutput { "; leave it so, or write to another note" } else { "" };
            let fault = format!("- In {}, {}: {}{advice}", change.path, what.join(" and "), one_line(&hold.reason));
            if !matches!(hold.check, Check::Refused | Check::Pinned)
                && !what.is_empty()
                && spend(&mut left, tokens(&fault))
            {
                faults.push((fault, change));
            }
        }
        let with_quotes = |(fault, change)| {
            let quotes = quotes_in_doubt(change).filter(|quotes| spend(&mut left, tokens(quotes)));
            format!("{fault}{}\n", quotes.unwrap_or_default())
        };
        faults.into_iter().map(with_quotes).collect()
    }
}

/// A doubt is only a guess at what is wrong, so without the quotes a model cuts true words as well.
fn quotes_in_doubt(change: &ProposedChange) -> Option<String> {
    let quotes: Vec<_> = change.evidence.iter().map(|each| abridge(&each.quote, MOST_QUOTE_BYTES)).collect();
    let is_doubted = change.hold.as_ref()?.unsure && !change.adds.is_empty() && !quotes.is_empty();
    is_doubted.then(|| format!(". Its quotes are {}", serde_json::json!(quotes)))
}
