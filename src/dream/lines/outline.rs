//! What each line of a note is for.

use std::sync::LazyLock;

use regex::Regex;

use super::{MARKER, Subject, pattern, prose};
use crate::{links::FrontMatter, text};

/// A heading or label of more words than this states something.
const MOST_LABEL_WORDS: f32 = 6.0;

static POINTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*([-*+]\s+)?!?((\[\[[^\]]*\]\]|\[[^\]]*\]\([^:)]*\))[\s,·|]*)+($|[—–:：]|-\s)"));
/// Starts a line that gives the reason for the rule above it, or says how to follow it.
static EXPLAINS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)^[*_]*(because\b|(why|reason|rationale|how to apply|warum|grund|begründung|por qué|motivo|razón|pourquoi|",
        r"raison|почему|причина|原因|为什么|理由|なぜ)[*_]*\s*[:：?])"
    ))
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dream) enum Kind {
    Blank,
    /// A rule, a fence or another line with no words.
    Frame,
    FrontMatter,
    /// A heading, a label that ends in a colon, or a table's first row.
    Heading,
    /// A link to a note, perhaps with a few words on when to read it.
    Pointer,
    /// It states something.
    Claim,
    /// A line inside a fence.
    Code,
}

#[derive(Clone, Copy)]
pub(in crate::dream) struct Line<'t> {
    pub text: &'t str,
    pub kind: Kind,
    /// The line that this one continues or explains, and is no use without.
    pub part_of: Option<usize>,
    /// The list item that it is nested in.
    pub nested_in: Option<usize>,
    /// The heading that it stands under.
    pub under: Option<usize>,
}

impl Line<'_> {
    pub fn states_something(&self) -> bool {
        matches!(self.kind, Kind::Claim | Kind::Code)
    }
}

pub(in crate::dream) fn outline(note: &str) -> Vec<Line<'_>> {
    let texts: Vec<_> = text::lines(note).collect();
    let body = texts.len().saturating_sub(FrontMatter::of(note).body.lines().count());
    let (mut lines, mut headings) = (Vec::<Line>::with_capacity(texts.len()), Vec::<(usize, usize)>::new());
    // The claims that are still open, with their indentation; and what an open fence is part of.
    let (mut claims, mut fence) = (Vec::<(usize, usize)>::new(), None);
    for (at, &text) in texts.iter().enumerate() {
        let (bare, indent) = (text.trim(), text.len() - text.trim_start().len());
        let is_fence = at >= body && (bare.starts_with("```") || bare.starts_with("~~~"));
        let is_rule = |line: &&str| line.contains("--") && line.chars().all(|c| "|-: ".contains(c));
        let kind = match fence {
            _ if at < body => Kind::FrontMatter,
            _ if bare.is_empty() => Kind::Blank,
            _ if is_fence => Kind::Frame,
            Some(_) => Kind::Code,
            None if bare.starts_with('|') && texts.get(at + 1).is_some_and(is_rule) => Kind::Heading,
            None => kind_of(bare),
        };
        let mut line = Line { text, kind, part_of: fence, nested_in: None, under: None };
        if is_fence {
            let opening = claims.last().map_or(at, |(claim, _)| *claim);
            line.part_of = Some(fence.unwrap_or(opening)).filter(|whole| *whole != at);
            fence = fence.is_none().then_some(opening);
        } else if kind == Kind::Heading {
            let depth =
                Some(bare.bytes().take_while(|&byte| byte == b'#').count()).filter(|depth| *depth > 0).unwrap_or(7);
            headings.retain(|(_, above)| *above < depth);
            line.under = headings.last().map(|(heading, _)| *heading);
            headings.push((at, depth));
            claims.clear();
            lines.push(line);
            continue;
        } else if kind == Kind::Claim {
            let continues = !MARKER.is_match(text) && claims.last().is_some_and(|(_, above)| indent > *above);
            line.part_of =
                claims.last().map(|(claim, _)| *claim).filter(|_| continues || EXPLAINS.is_match(&prose(text)));
            if line.part_of.is_none() {
                claims.retain(|(_, above)| *above < indent);
                line.nested_in = claims.last().map(|(claim, _)| *claim);
                claims.push((at, indent));
            }
        }
        lines.push(Line { under: headings.last().map(|(heading, _)| *heading), ..line });
    }
    lines
}

fn kind_of(line: &str) -> Kind {
    let is_label = line.starts_with('#') && MARKER.is_match(line) || line.trim_end_matches('*').ends_with([':', '：']);
    if POINTER.is_match(line) {
        Kind::Pointer
    } else if !line.contains(char::is_alphanumeric) && line.is_ascii() {
        Kind::Frame
    } else if is_label && Subject::of(&prose(line)).len() <= MOST_LABEL_WORDS {
        Kind::Heading
    } else {
        Kind::Claim
    }
}
