//! Leaves out what a person puts between `<private>` and `</private>`.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

pub(crate) const MARK: &str = "[private]";

/// Reads the texts of one prompt in order, since a tag may close in a later one.
#[derive(Default)]
pub(super) struct Private {
    open_tags: usize,
}

impl Private {
    /// A tag that is never closed hides the rest, unless it is quoted as code.
    pub fn hide<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        self.hide_spans(text, true)
    }

    /// For text that is no prompt but may repeat one. Logs print a lone `<private>` for a withheld value.
    pub fn hide_closed(text: &str) -> Cow<'_, str> {
        Self::default().hide_spans(text, false)
    }

    fn hide_spans<'t>(&mut self, text: &'t str, hides_unclosed: bool) -> Cow<'t, str> {
        static TAG: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?i-u)</?private(?:\s[\w\s=\x22'-]*)?>").expect("a valid pattern"));
        let (mut kept, mut done, mut opened_at) = (String::new(), 0, 0);
        let last_closing = TAG.find_iter(text).filter(|tag| tag.as_str().starts_with("</")).last();
        for tag in TAG.find_iter(text) {
            if !tag.as_str().starts_with("</") {
                let is_quoted = text[..tag.start()].ends_with('`') && text[tag.end()..].starts_with('`');
                if is_quoted && last_closing.is_none_or(|closing| closing.start() < tag.start()) {
                    continue;
                }
                opened_at = if self.open_tags == 0 { tag.start() } else { opened_at };
                self.open_tags += 1;
            } else if self.open_tags > 0 {
                self.open_tags -= 1;
                if self.open_tags == 0 {
                    kept.extend([&text[done..opened_at], MARK]);
                    done = tag.end();
                }
            }
        }
        if self.open_tags > 0 && hides_unclosed {
            return (kept + &text[done..opened_at] + MARK).into();
        }
        if done == 0 { text.into() } else { (kept + &text[done..]).into() }
    }
}
