//! Styles a note's markdown without hiding any of it.
//!
//! An agent reads the source, and rendering would drop link definitions, titles, comments and more. So
//! each line keeps every character, cut into spans that say how to draw it.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, LinkType, Options, Parser, Tag};
use serde::Serialize;

use crate::{
    MemoryPath,
    links::{FrontMatter, is_markdown},
    text::without_bom,
};

const MOST_BYTES: usize = 256 << 10;
/// The parser fills a table's short rows, so a small note can make many cells.
const MOST_CELLS: usize = 500_000;
const MOST_DESTINATION_BYTES: usize = 2048;

#[derive(Serialize)]
pub struct StyledLine<'t> {
    #[serde(skip_serializing_if = "is_default")]
    kind: LineKind,
    spans: Vec<Span<'t>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum LineKind {
    #[default]
    Prose,
    MainHeading,
    Heading,
    Table,
    /// Front matter, a block of code, or a file that is not markdown.
    Verbatim,
}

#[derive(Serialize)]
struct Span<'t> {
    text: &'t str,
    #[serde(skip_serializing_if = "is_default")]
    style: Style,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<Target>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Style {
    #[default]
    Plain,
    Strong,
    Emphasis,
    Code,
    /// Bullets, brackets, addresses and the like.
    Markup,
    /// What a markdown viewer would not show: comments, other HTML and link definitions.
    Hidden,
}

/// A link's destination, as it is written.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Target {
    pub destination: String,
    pub wiki: bool,
}

/// How one byte is drawn.
#[derive(Clone, Copy, Default, PartialEq)]
struct Look {
    kind: LineKind,
    style: Style,
    /// A place in [`Parsed::links`].
    link: Option<u32>,
}

struct Parsed {
    /// One for each byte.
    looks: Vec<Look>,
    links: Vec<Target>,
}

/// Every line of the note. The spans of a line, joined, are exactly its text.
pub fn styled_lines<'t>(path: &MemoryPath, text: &'t str) -> Vec<StyledLine<'t>> {
    let text = without_bom(text);
    let Some(parsed) = Parsed::of(path, text) else {
        let whole = |text| vec![Span { text, style: Style::Plain, link: None }];
        return text.lines().map(|line| StyledLine { kind: LineKind::Verbatim, spans: whole(line) }).collect();
    };
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    text.lines().zip(starts).map(|(line, start)| parsed.line(line, start)).collect()
}

/// The links that [`styled_lines`] gives.
pub fn targets(path: &MemoryPath, text: &str) -> Vec<Target> {
    Parsed::of(path, without_bom(text)).map(|parsed| parsed.links).unwrap_or_default()
}

impl Parsed {
    /// `None` for a file that is not markdown, or would take too long.
    fn of(path: &MemoryPath, text: &str) -> Option<Self> {
        let rows = || text.split(['\n', '\r']);
        let columns = || rows().map(|row| row.matches('|').count()).max().unwrap_or(0);
        if !is_markdown(path) || text.len() > MOST_BYTES || columns() * rows().count() > MOST_CELLS {
            return None;
        }
        let body = FrontMatter::of(text).body;
        let start = text.len() - body.len();
        let mut looks = vec![Look { kind: LineKind::Verbatim, ..Look::default() }; start];
        looks.resize(text.len(), Look { style: Style::Markup, ..Look::default() });
        let mut parsed = Self { looks, links: Vec::new() };
        parsed.read(body, start);
        Some(parsed)
    }

    /// Whatever the parser does not report as text stays markup, and so still shows.
    fn read(&mut self, body: &str, start: usize) {
        let extensions = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_WIKILINKS;
        let events = Parser::new_ext(body, extensions).into_offset_iter();
        let mut paint = |bytes: Range<usize>, look| self.looks[start + bytes.start..start + bytes.end].fill(look);
        for (_, definition) in events.reference_definitions().iter() {
            paint(definition.span.clone(), Look { style: Style::Hidden, ..Look::default() });
        }
        let mut open = Vec::<Look>::new();
        for (event, bytes) in events {
            let around = open.last().copied().unwrap_or_default();
            match event {
                Event::Start(tag) => {
                    let look = around.inside(&tag, &mut self.links);
                    if look.kind != around.kind {
                        paint(bytes, Look { style: Style::Markup, ..look });
                    }
                    open.push(look);
                }
                Event::End(_) => drop(open.pop()),
                Event::Text(_) => paint(bytes, around),
                Event::Code(_) => paint(bytes, Look { style: Style::Code, ..around }),
                Event::Html(_) | Event::InlineHtml(_) => paint(bytes, Look { style: Style::Hidden, ..around }),
                _ => {}
            }
        }
    }

    fn line<'t>(&self, line: &'t str, start: usize) -> StyledLine<'t> {
        let characters =
            Vec::from_iter(line.char_indices().map(|(at, c)| (at..at + c.len_utf8(), self.looks[start + at])));
        let span = |run: &[(Range<usize>, Look)]| {
            let ((first, look), (last, _)) = (&run[0], &run[run.len() - 1]);
            let link = look.link.map(|at| self.links[at as usize].clone());
            Span { text: &line[first.start..last.end], style: look.style, link }
        };
        let spans = characters.chunk_by(|(_, a), (_, b)| a == b).map(span).collect();
        StyledLine { kind: self.looks[start + line.len().saturating_sub(1)].kind, spans }
    }
}

impl Look {
    /// The look of the text inside `tag`. A link is added to `links`.
    fn inside(self, tag: &Tag, links: &mut Vec<Target>) -> Self {
        match tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => Self { kind: LineKind::MainHeading, ..self },
            Tag::Heading { .. } => Self { kind: LineKind::Heading, ..self },
            Tag::CodeBlock(_) => Self { kind: LineKind::Verbatim, ..self },
            Tag::Table(_) => Self { kind: LineKind::Table, ..self },
            Tag::Strong | Tag::TableHead => Self { style: Style::Strong, ..self },
            Tag::Emphasis => Self { style: Style::Emphasis, ..self },
            // Each use of a reference repeats its destination, so a long one could make a huge answer.
            Tag::Link { link_type, dest_url, .. } if dest_url.len() <= MOST_DESTINATION_BYTES => {
                let wiki = matches!(link_type, LinkType::WikiLink { .. });
                links.push(Target { destination: dest_url.to_string(), wiki });
                Self { link: Some(links.len() as u32 - 1), ..self }
            }
            _ => self,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
