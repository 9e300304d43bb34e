//! An event on its way to the model that reads transcripts.

use crate::{
    dream::gate::Weight,
    text::clip,
    transcript::{Details, Event},
};

/// An event with what a reader needs to know about it.
#[derive(Clone)]
pub(super) struct Entry {
    pub session: String,
    pub details: Details,
    pub event: Event,
    pub weight: Weight,
    /// What the model is shown of it, if anything.
    pub shown: Option<String>,
}

/// The start and the end of `text`, where commands and their verdicts are.
pub(super) fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes + 20 {
        return text.into();
    }
    let (start, end) = (clip(text, bytes * 2 / 3), &text[text.ceil_char_boundary(text.len() - bytes / 3)..]);
    format!("{start}[… cut …]{end}")
}
