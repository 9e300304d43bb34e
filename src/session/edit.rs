//! Applies a model's edit, meant for the file that it has seen, to the file as it is now.

use std::{borrow::Cow, sync::Arc};

use super::{refuse, seen::LineRun, seen_text::SeenText};
use crate::{
    Result, VersionId,
    merge::{self, origins},
    secrets::Secrets,
    text::{abridge, line_ending, lines, without_bom},
};

#[derive(Clone, Debug)]
pub(super) enum Edit {
    Create(String),
    Replace { old: String, new: String },
    Insert { line: i64, text: String },
    Append(String),
}

/// The texts that an edit is worked out from.
pub(super) struct Texts {
    pub current: String,
    /// What the model believed when it made the call.
    pub before_turn: Option<SeenText>,
    /// That, with the effect of the calls before this one in the same turn.
    pub latest: Option<SeenText>,
}

impl Edit {
    /// The text that the model supplied.
    pub fn text(&self) -> &str {
        match self {
            Self::Create(text) | Self::Replace { new: text, .. } | Self::Insert { text, .. } | Self::Append(text) => {
                text
            }
        }
    }

    /// The file's new text; `None` if someone else has changed the same lines.
    pub fn apply(&self, texts: &Texts, path: &str) -> Result<Option<String>> {
        self.apply_to(&texts.current, texts, path)
    }

    fn apply_to(&self, current: &str, texts: &Texts, path: &str) -> Result<Option<String>> {
        let Texts { before_turn, latest, .. } = texts;
        match self {
            Self::Create(text) => {
                Ok(before_turn.as_ref().and_then(|seen| merge::text(&seen.shown().text, text, current)))
            }
            Self::Append(text) => Ok(Some(insert(current, usize::MAX, text))),
            Self::Insert { line, text } => {
                let believed = before_turn.as_ref().map_or(current, |seen| &seen.text);
                let count = lines(current).count();
                let at = match usize::try_from(*line) {
                    Ok(at) if believed != current && at <= lines(believed).count() => moved(believed, current, at),
                    Ok(at) if at <= count => at,
                    _ => {
                        return refuse(format!(
                            "Error: Invalid `insert_line` parameter: {line}. \
                             It should be within the range of lines of the file: [0, {count}]"
                        ));
                    }
                };
                Ok(Some(insert(current, at, text)))
            }
            Self::Replace { old, new } => {
                let now = Match::find(current, old, path);
                let stale = latest.as_ref().map(|seen| &seen.text).filter(|believed| *believed != current);
                let Some(then) = stale.and_then(|believed| Match::find(believed, old, path).ok()) else {
                    return Ok(Some(now?.replace(new)));
                };
                // Two edits to one line both stand if the match is the same one, and not, say, the
                // `1` that has since become `10`.
                let same_match = || Some(now.ok().filter(|now| now.neighbours() == then.neighbours())?.replace(new));
                Ok(merge::text(then.text, &then.replace(new), current).or_else(same_match))
            }
        }
    }

    /// What the model believes once its edit has turned the current text into `saved`: it knows of
    /// its own change, and of nobody else's.
    pub fn belief(&self, texts: &Texts, saved: (VersionId, &str)) -> Option<Arc<[LineRun]>> {
        let latest = texts.latest.as_ref()?;
        let latest = if matches!(self, Self::Create(_)) { &latest.shown() } else { latest };
        Some(match self.apply_to(&latest.text, texts, "").ok().flatten() {
            Some(believed) => latest.after_write(&believed, |_| true, saved),
            // The edit was to lines that the model knew of in some other way, such as a search.
            None => {
                let older = origins(&texts.current, saved.1);
                latest.after_write(saved.1, |line| older.get(line) == Some(&None), saved)
            }
        })
    }
}

pub(super) fn not_verbatim(old: &str, path: &str) -> String {
    // Masked first, since half a secret is not recognised.
    let old = Secrets::default().mask(old);
    format!("No replacement was performed, old_str `{}` did not appear verbatim in {path}.", abridge(&old, 4000))
}

/// The one place where a text holds an `old_str`.
struct Match<'t> {
    text: &'t str,
    start: usize,
    end: usize,
}

impl<'t> Match<'t> {
    fn find(text: &'t str, old: &str, path: &str) -> Result<Self> {
        let spelled = if text.contains(old) { old.into() } else { with_endings_of(text, old) };
        let mut starts = text.match_indices(&*spelled).map(|(start, _)| start);
        let Some(start) = starts.next() else { return refuse(not_verbatim(old, path)) };
        // Looking on from the next character also finds a match that overlaps this one.
        let next = text.ceil_char_boundary(start + 1);
        if !text[next..].contains(&*spelled) {
            return Ok(Self { text, start, end: start + spelled.len() });
        }
        let (mut line, mut counted) = (1, 0);
        let number = |start| {
            line += text[counted..start].matches('\n').count();
            counted = start;
            line.to_string()
        };
        let numbers: Vec<_> = [start].into_iter().chain(starts).take(100).map(number).collect();
        refuse(format!(
            "No replacement was performed. Multiple occurrences of old_str `{}` in lines: {}. Please ensure it is unique",
            abridge(old, 4000),
            numbers.join(", ")
        ))
    }

    fn replace(&self, new: &str) -> String {
        let (before, after) = (&self.text[..self.start], &self.text[self.end..]);
        // A match that starts at the LF of a CRLF takes the CR with it.
        let before = before.strip_suffix('\r').filter(|_| self.text[self.start..].starts_with('\n')).unwrap_or(before);
        [before, &with_endings_of(self.text, new), after].concat()
    }

    fn neighbours(&self) -> (Option<char>, Option<char>) {
        (self.text[..self.start].chars().next_back(), self.text[self.end..].chars().next())
    }
}

/// Models write LF whatever the file uses.
fn with_endings_of<'t>(file: &str, text: &'t str) -> Cow<'t, str> {
    if line_ending(file) == "\r\n" { text.replace("\r\n", "\n").replace('\n', "\r\n").into() } else { text.into() }
}

/// `file` with `text`, as whole lines, after its first `count` lines.
fn insert(file: &str, count: usize, text: &str) -> String {
    let body = without_bom(file);
    let offset: usize = body.split_inclusive('\n').take(count).map(str::len).sum();
    let (before, after) = file.split_at(file.len() - body.len() + offset);
    let newline_unless = |ended| if ended { "" } else { "\n" };
    let added = [newline_unless(offset == 0 || before.ends_with('\n')), text, newline_unless(text.ends_with('\n'))];
    [before, &with_endings_of(file, &added.concat()), after].concat()
}

/// Where the gap after the first `count` lines of `old` is in `new`: after whatever others put there.
fn moved(old: &str, new: &str, count: usize) -> usize {
    let origins = origins(old, new);
    let kept = origins.iter().enumerate().filter_map(|(at, origin)| Some((at, (*origin)?)));
    let above = kept.clone().take_while(|&(_, origin)| origin < count).last();
    let (new_start, old_start) = above.map_or((0, 0), |(at, origin)| (at + 1, origin + 1));
    let below = kept.clone().find(|&(_, origin)| origin >= count);
    let (new_end, old_end) = below.unwrap_or_else(|| (origins.len(), lines(old).count()));
    if old_end == count { new_end } else { new_end.min(new_start + count - old_start) }
}
