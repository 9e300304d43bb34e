//! Finding the links in one page.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;

use crate::text::{MOST_PARSED_BYTES, clip};

/// Stores hold only text, so a link to one of these is not a link to a page.
const MEDIA: [&str; 12] = ["png", "jpg", "jpeg", "gif", "svg", "webp", "bmp", "pdf", "mp3", "mp4", "wav", "zip"];

/// A link to what may be a page of the same store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    /// Decoded, and without its heading or label.
    pub target: Box<str>,
    pub wiki: bool,
    pub line: u32,
    /// Where the target is spelled in the page, which for a reference link is its definition.
    pub span: Range<usize>,
}

impl Link {
    /// The link that a renderer found, if it can lead to a page.
    #[cfg(feature = "report")]
    pub fn new(destination: &str, wiki: bool) -> Option<Self> {
        Self::local(destination, wiki).filter(|link| !link.is_media())
    }

    pub(super) fn is_media(&self) -> bool {
        self.target.rsplit_once('.').is_some_and(|(_, end)| MEDIA.iter().any(|media| media.eq_ignore_ascii_case(end)))
    }

    /// `None` for a URL, or a place in the same page.
    fn local(destination: &str, wiki: bool) -> Option<Self> {
        let target = destination.split(if wiki { &['#', '^'][..] } else { &['#', '?'] }).next()?;
        // In a table, the bar before a label is escaped.
        let target = target.trim_end_matches('\\').trim();
        let scheme = target.split_once(':').is_some_and(|(scheme, rest)| {
            let is_scheme = scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
            is_scheme && (!wiki || rest.starts_with("//"))
        });
        if target.is_empty() || scheme || target.starts_with("//") {
            return None;
        }
        let decoded = if wiki { target.into() } else { percent_decode_str(target).decode_utf8_lossy() };
        let target = if decoded.is_ascii() { decoded.into() } else { decoded.nfc().collect() };
        Some(Self { target, wiki, line: 0, span: 0..0 })
    }
}

/// Whether `page` may have links that are too far in to be found.
pub(super) fn is_cut(page: &str) -> bool {
    page.len() > MOST_PARSED_BYTES && page.contains('[')
}

/// As much of `page` as is parsed. It ends between words, so that no target is cut in two.
pub(super) fn head(page: &str) -> &str {
    let head = clip(page, MOST_PARSED_BYTES);
    if head.len() == page.len() { page } else { head.trim_end_matches(|c: char| !c.is_whitespace()) }
}

/// The links in the [`head`] of a markdown page, outside code, in order.
pub(crate) fn links(page: &str) -> Vec<Link> {
    let mut links = links_and_media(page);
    links.retain(|link| !link.is_media());
    links
}

/// Like [`links`], with those to images and other files that no store holds.
pub(super) fn links_and_media(page: &str) -> Vec<Link> {
    let page = head(page);
    let text = page.trim_start_matches('\u{feff}');
    if memchr::memchr(b'[', text.as_bytes()).is_none() {
        return Vec::new();
    }
    let mark = page.len() - text.len();
    let mut events = Parser::new_ext(text, Options::ENABLE_WIKILINKS | Options::ENABLE_FOOTNOTES).into_offset_iter();
    let (mut links, mut open) = (Vec::new(), Vec::new());
    let (mut line, mut counted, mut label_end) = (1, 0, 0);
    while let Some((event, range)) = events.next() {
        match event {
            Event::Start(Tag::Link { link_type, dest_url, id, .. } | Tag::Image { link_type, dest_url, id, .. }) => {
                label_end = range.start;
                open.push((link_type, dest_url, id));
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let Some((kind, destination, id)) = open.pop() else { continue };
                let wiki = matches!(kind, LinkType::WikiLink { .. });
                let span = match kind {
                    LinkType::Autolink | LinkType::Email => None,
                    LinkType::WikiLink { .. } => wiki_target(text, range.clone()),
                    LinkType::Inline => destination_after("](", text, label_end..range.end - 1),
                    _ => events
                        .reference_definitions()
                        .get(&id)
                        .and_then(|d| destination_after("]:", text, d.span.clone())),
                };
                label_end = range.end;
                if let (Some(link), Some(span)) = (Link::local(&destination, wiki), span) {
                    let start = range.start.max(counted);
                    line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count() as u32;
                    counted = start;
                    links.push(Link { line, span: span.start + mark..span.end + mark, ..link });
                }
            }
            _ => label_end = range.end,
        }
    }
    links
}

fn wiki_target(text: &str, link: Range<usize>) -> Option<Range<usize>> {
    let start = link.start + text.get(link.clone())?.find("[[")? + 2;
    let target = text[start..link.end].split(['|', '#', '^', ']']).next()?;
    Some(start..start + target.trim_end_matches('\\').len())
}

fn destination_after(opener: &str, text: &str, within: Range<usize>) -> Option<Range<usize>> {
    let rest = text.get(within.clone())?.split_once(opener)?.1.trim_start();
    let (rest, ends) = match rest.strip_prefix('<') {
        Some(bracketed) => (bracketed, &['#', '?', '>'][..]),
        None => (rest, &['#', '?', ' ', '\t', '\r', '\n'][..]),
    };
    let start = within.end - rest.len();
    Some(start..start + rest.find(ends).unwrap_or(rest.len()))
}
