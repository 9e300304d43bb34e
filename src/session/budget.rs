//! How much of an index is injected.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};
use serde::{Deserialize, Serialize};

use crate::{
    links::FrontMatter,
    text::{MOST_PARSED_BYTES, clip, without_bom},
    words::expiry,
};

/// The name of the index, at the top of a store or of a mounted subtree.
pub const INDEX: &str = "MEMORY.md";

/// The most of an [index](INDEX) that a session injects: 200 lines and 25,000 bytes by default.
/// Front matter, HTML comments on lines of their own, and lines whose `[expires DATE]` has passed are
/// neither counted nor injected.
///
/// ```
/// let fit = dreamstore::session::Budget { lines: 1, bytes: 100 }.fit("---\ntype: index\n---\n- one\n- two\n");
/// assert_eq!((fit.text.as_str(), fit.lines, fit.left_out), ("- one\n", 2, 1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// The most lines.
    pub lines: usize,
    /// The most bytes.
    pub bytes: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { lines: 200, bytes: 25_000 }
    }
}

/// An index measured against a [`Budget`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fit {
    /// The whole lines that fit.
    pub text: String,
    /// How many lines count towards the budget, whether or not they fit.
    pub lines: usize,
    /// How many bytes those lines have. A line ending is one byte, however it is written.
    pub bytes: usize,
    /// How many of those lines do not fit.
    pub left_out: usize,
    /// The number in the file, from 1, of the first line that does not fit.
    pub first_left_out: Option<usize>,
    /// The place in the file, from 0, of each line that fits.
    pub(super) kept: Vec<usize>,
}

impl Budget {
    /// Whether all of `index` is injected.
    pub fn holds(&self, index: &str) -> bool {
        self.fit(index).left_out == 0
    }

    /// Measures `index`, and takes as much as fits.
    pub fn fit(&self, index: &str) -> Fit {
        let index = without_bom(index);
        let body = FrontMatter::of(index).body.trim_start_matches(['\r', '\n']);
        let skipped = index[..index.len() - body.len()].matches('\n').count();
        let body = body.trim_end();
        let mut comments = comments(clip(body, MOST_PARSED_BYTES)).into_iter().peekable();
        let (mut fit, mut end) = (Fit::default(), 0);
        let lines = body.lines().zip(expiry::ended(body.lines(), expiry::today()));
        for (at, (whole, (line, has_ended))) in body.split_inclusive('\n').zip(lines).enumerate() {
            let start = end;
            end += whole.len();
            while comments.next_if(|comment| comment.end <= start).is_some() {}
            if has_ended
                || comments.peek().is_some_and(|comment| comment.start <= start + line.len() - line.trim_start().len())
            {
                continue;
            }
            fit.lines += 1;
            fit.bytes += line.len() + 1;
            if fit.lines <= self.lines && fit.bytes <= self.bytes {
                fit.text.extend([line, "\n"]);
                fit.kept.push(skipped + at);
            } else {
                fit.left_out += 1;
                fit.first_left_out.get_or_insert(skipped + at + 1);
            }
        }
        fit
    }
}

/// The blocks that are one HTML comment and nothing else.
fn comments(markdown: &str) -> Vec<Range<usize>> {
    if !markdown.contains("<!--") {
        return Vec::new();
    }
    let is_comment = |block: &str| {
        let inside = block.trim_start().strip_prefix("<!--");
        inside.and_then(|rest| rest.split_once("-->")).is_some_and(|(_, after)| after.trim().is_empty())
    };
    let blocks = Parser::new(markdown).into_offset_iter().filter(|(event, _)| *event == Event::Start(Tag::HtmlBlock));
    blocks.map(|(_, range)| range).filter(|range| is_comment(&markdown[range.clone()])).collect()
}
