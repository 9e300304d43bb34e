//! Showing a file, and remembering how much of it was shown.

use std::ops::Range;

use super::{MOST_CHARACTERS, Turn};
use crate::{
    Memory, Result, StoreExt, merge,
    session::{
        command::Lines,
        place::{Attached, Place},
        seen::Seen,
        seen_text::SeenText,
    },
    text::{abridge, lines},
};

/// How much of one line a view of just that line shows.
const MOST_LINE_BYTES: usize = 128 << 10;

impl Turn<'_> {
    pub(super) async fn view(&self, path: &str, range: Option<Lines>) -> Result<String> {
        let place = self.session.locate(path).await?;
        if let Some(Place { attached, path: Some(path), shown }) = &place
            && let Some(memory) = attached.store().get(path).await?
        {
            attached.count_read(&memory);
            return attached.view(&memory, shown, range.unwrap_or(Lines::ALL)).await;
        }
        Box::pin(self.list(place, range)).await
    }
}

impl Attached {
    pub(super) async fn view(&self, memory: &Memory, path: &str, range: Lines) -> Result<String> {
        let mut view = format!("Here's the content of {path} with line numbers:");
        let (shown, count) = number(&mut view, &memory.text, range);
        self.shown.note(memory);
        if shown.len() == count {
            self.seen.set(memory.record.memory_id, Seen::whole(memory.record.id, count));
        } else {
            Box::pin(self.saw(memory, shown.collect())).await?;
        }
        Ok(view)
    }

    /// Notes that the model was shown these lines, counted from 0.
    pub(in crate::session) async fn saw(&self, memory: &Memory, shown: Vec<usize>) -> Result<()> {
        let earlier = self.seen.latest(memory.record.memory_id);
        let (believed, viewed) = (self.seen_text(earlier.as_ref(), memory).await?, memory.clone());
        let bytes = believed.as_ref().map_or(0, |believed| believed.text.len() + memory.text.len());
        let spans =
            merge::off_thread(bytes, move || Ok(SeenText::after_view(believed.as_ref(), &viewed, &shown))).await?;
        // A part of a newer version does not show what is new in the rest.
        let noticed = earlier.map_or(memory.record.id, |seen| seen.noticed);
        self.seen.set(memory.record.memory_id, Seen { noticed, spans: Some(spans) });
        Ok(())
    }

    pub(in crate::session) async fn seen_text(
        &self,
        seen: Option<&Seen>,
        current: &Memory,
    ) -> Result<Option<SeenText>> {
        match seen.and_then(|seen| seen.spans.as_ref()) {
            Some(spans) => SeenText::load(self.store(), spans, current).await,
            None => Ok(None),
        }
    }
}

/// Adds to `view` as many lines of `range` as fit, numbered. Gives those shown whole, counted from
/// 0, and the number of lines in `text`.
pub(super) fn number(view: &mut String, text: &str, range: Lines) -> (Range<usize>, usize) {
    let count = lines(text).count();
    let wanted = (range.first - 1).min(count)..range.last.min(count);
    let mut room = if range.first == range.last { MOST_LINE_BYTES } else { MOST_CHARACTERS };
    view.reserve(text.len().min(room) + 8 * wanted.len().min(room / 8));
    for (at, line) in lines(text).enumerate().take(wanted.end).skip(wanted.start) {
        let size = 8 + if line.is_ascii() { line.len() } else { line.chars().count() };
        if size > room {
            let next = at + 1;
            if at == wanted.start {
                push_line(view, next, &abridge(line, room));
                *view += &format!("\n[Line {next} of {count} is cut. Use view_range [{next}, {next}] for more of it");
                *view += &if next < count { format!(", and [{}, -1] for the rest.]", next + 1) } else { ".]".into() };
            } else {
                *view += &format!("\n[Cut after line {at} of {count}. Use view_range [{next}, -1] for the rest.]");
            }
            return (wanted.start..at, count);
        }
        room -= size;
        push_line(view, at + 1, line);
    }
    (wanted, count)
}

/// Writes `{number:>6}` by hand, since formatting would take as long as reading the file.
fn push_line(view: &mut String, number: usize, line: &str) {
    let digits = number.ilog10() + 1;
    view.push_str(&"\n      "[..7 - digits.min(6) as usize]);
    view.extend((0..digits).rev().map(|place| char::from(b'0' + (number / 10usize.pow(place) % 10) as u8)));
    view.push('\t');
    view.push_str(line);
}
