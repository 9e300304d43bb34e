//! Untrusted markdown as harmless HTML, in blocks that blame can sit beside.

use std::ops::Range;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, html};
use serde::Serialize;

use crate::{
    MemoryPath,
    links::{self, Destination, FrontMatter, Graph, Link},
};

/// Rendering takes up to 400 bytes for each byte of markup.
const MOST_BYTES: usize = 256 << 10;
/// The parser fills a table's short rows, so a small note can make many cells.
const MOST_CELLS: usize = 500_000;

/// Its first and last lines, from 1, and its HTML.
#[derive(Serialize)]
pub(super) struct Block(usize, usize, String);

/// The front matter, then each top-level block, with every item of a list as a block of its own.
/// Empty for a file that is not markdown or is too large, which is shown line by line.
pub(super) fn blocks(path: &MemoryPath, text: &str, graph: &Graph) -> Vec<Block> {
    let columns = || text.split(['\n', '\r']).map(|line| line.matches('|').count()).max().unwrap_or(0);
    let rows = || text.split(['\n', '\r']).count();
    if !links::is_markdown(path) || text.len() > MOST_BYTES || columns().saturating_mul(rows()) > MOST_CELLS {
        return Vec::new();
    }
    let body = FrontMatter::of(text).body;
    let (front, breaks) =
        (&text[..text.len() - body.len()], Vec::from_iter(memchr::memchr_iter(b'\n', text.as_bytes())));
    let mut blocks = Vec::new();
    let mut add = |bytes: Range<usize>, events: Vec<Event>| {
        let (line, mut html) = (|byte| breaks.partition_point(|&end| end < byte) + 1, String::new());
        html::push_html(&mut html, events.into_iter());
        let last = bytes.start + text[bytes.clone()].trim_end().len().saturating_sub(1);
        blocks.push(Block(line(bytes.start), line(last), html));
    };
    let fields = front.trim_start_matches('\u{feff}').trim().trim_matches('-').trim();
    if !fields.is_empty() {
        add(0..front.len(), vec![markup("<pre class=fields>"), Event::Text(fields.into()), markup("</pre>")]);
    }
    let extensions = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_WIKILINKS;
    let mut cleaner = Cleaner { path, graph, closers: Vec::new() };
    // `list` holds the next number, if any, while inside a top-level list.
    let (mut events, mut depth, mut list) = (Vec::new(), 0, None);
    for (event, range) in Parser::new_ext(body, extensions).into_offset_iter() {
        match (&event, depth) {
            (Event::Start(Tag::List(first)), 0) => list = Some(*first),
            (Event::End(TagEnd::List(_)), 0) => list = None,
            _ => {
                depth =
                    depth + usize::from(matches!(event, Event::Start(_))) - usize::from(matches!(event, Event::End(_)));
                cleaner.clean(event, &mut events);
            }
        }
        if depth == 0 && !events.is_empty() {
            if let Some(number) = &mut list {
                events.insert(0, Event::Start(Tag::List(*number)));
                events.push(Event::End(TagEnd::List(number.is_some())));
                *number = number.map(|number| number + 1);
            }
            add(range.start + front.len()..range.end + front.len(), std::mem::take(&mut events));
        }
    }
    blocks
}

fn markup(html: &'static str) -> Event<'static> {
    Event::InlineHtml(html.into())
}

struct Cleaner<'a> {
    path: &'a MemoryPath,
    graph: &'a Graph,
    /// What ends each link or image that is open.
    closers: Vec<&'static str>,
}

impl Cleaner<'_> {
    /// HTML in a note is shown as its source, comments included, since a model reads those too.
    fn clean<'t>(&mut self, event: Event<'t>, out: &mut Vec<Event<'t>>) {
        match event {
            Event::Start(Tag::HtmlBlock) => out.push(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
            Event::End(TagEnd::HtmlBlock) => out.push(Event::End(TagEnd::CodeBlock)),
            Event::Html(source) => out.push(Event::Text(source)),
            Event::InlineHtml(source) => out.push(Event::Code(source)),
            Event::Start(Tag::CodeBlock(_)) => out.push(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
            Event::FootnoteReference(label) | Event::Start(Tag::FootnoteDefinition(label)) => {
                out.extend([markup("<sup>"), Event::Text(label), markup("</sup>")]);
            }
            Event::End(TagEnd::FootnoteDefinition) => {}
            Event::Start(Tag::Image { .. }) => self.open_inert("<span class=image>", out),
            Event::Start(Tag::Link { link_type, dest_url, .. }) => self.open_link(link_type, &dest_url, out),
            Event::End(TagEnd::Link | TagEnd::Image) => out.extend(self.closers.pop().map(markup)),
            other => out.push(other),
        }
    }

    fn open_link(&mut self, kind: LinkType, destination: &str, out: &mut Vec<Event>) {
        let link = Link::new(destination, matches!(kind, LinkType::WikiLink { .. }));
        let starts_with =
            |scheme: &str| destination.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
        let url = match link.map(|link| self.graph.destination(self.path, &link)) {
            Some(Destination::Page(page)) => format!("#notes/{}", utf8_percent_encode(page.as_str(), NON_ALPHANUMERIC)),
            Some(Destination::Dead) => return self.open_inert("<span class=dead title='Dead link'>", out),
            _ if starts_with("https://") || starts_with("http://") => destination.into(),
            _ => return self.open_inert("<span>", out),
        };
        let (title, id) = ("".into(), "".into());
        out.push(Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url: url.into(), title, id }));
        self.closers.push("</a>");
    }

    fn open_inert(&mut self, span: &'static str, out: &mut Vec<Event>) {
        out.push(markup(span));
        self.closers.push("</span>");
    }
}
