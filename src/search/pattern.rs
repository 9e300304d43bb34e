//! What grep looks for, and the refusal of a regular expression that would be slow.

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast, ClassSetBinaryOp, ClassSetItem, RepetitionKind, RepetitionRange, Visitor};

use crate::{Error, Result};

/// Matching can visit every part for each byte of text.
const MOST_PARTS: usize = 1024;
/// Ignoring case takes up to 10 ms for each.
const MOST_CLASSES: usize = 100;
const MOST_PATTERN_BYTES: usize = 16 << 10;

/// What to grep for. Matching takes time in proportion to the text, whatever the pattern.
#[derive(Clone, Debug)]
pub struct Pattern(pub(super) Regex);

impl Pattern {
    /// This very text.
    pub fn exact(text: &str) -> Result<Self> {
        Self::regex(&regex::escape(text).replace("\r\n", "\n").replace('\n', r"\r?\n"))
    }

    /// A regular expression in the syntax of the `regex` crate. `^` and `$` match at each line.
    pub fn regex(pattern: &str) -> Result<Self> {
        Error::check_size("the pattern, in bytes,", pattern.len(), MOST_PATTERN_BYTES)?;
        check_cost(pattern)?;
        let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
        regex.map(Self).map_err(|error| {
            Error::Invalid(match error {
                regex::Error::CompiledTooBig(limit) => {
                    format!("the pattern is too large: over {limit} bytes once compiled; use smaller repeat counts")
                }
                error => format!("the pattern is not a regular expression: {error}"),
            })
        })
    }

    /// The same pattern in any letter case.
    pub fn ignoring_case(&self) -> Result<Self> {
        Self::regex(&format!("(?i){}", self.0))
    }
}

/// The compiled size does not tell the cost: `\w{50}` is quick, and as large as a pattern that takes minutes.
/// A pattern that does not parse passes, and is left for the compiler to explain.
fn check_cost(pattern: &str) -> Result<()> {
    let Ok(ast) = ast::parse::Parser::new().parse(pattern) else { return Ok(()) };
    Error::check_size("the pattern, in parts with its repeats written out,", parts(&ast, false), MOST_PARTS)?;
    let Ok(classes) = ast::visit(&ast, Classes(0));
    Error::check_size("the pattern, in character classes,", classes, MOST_CLASSES)
}

/// Plain text is free unless it is `repeated`. The parser limits the depth.
fn parts(ast: &Ast, repeated: bool) -> usize {
    let sum = |asts: &[Ast]| asts.iter().map(|ast| parts(ast, repeated)).fold(0, usize::saturating_add);
    match ast {
        Ast::Literal(_) | Ast::Flags(_) => repeated.into(),
        Ast::Group(group) => parts(&group.ast, repeated),
        Ast::Concat(concat) => sum(&concat.asts),
        Ast::Alternation(choice) => sum(&choice.asts).saturating_add(choice.asts.len()),
        Ast::Repetition(repeat) => {
            use RepetitionRange::{AtLeast, Bounded, Exactly};
            let times = match repeat.op.kind {
                RepetitionKind::Range(Exactly(times) | AtLeast(times) | Bounded(_, times)) => times.max(1),
                _ => 1,
            };
            parts(&repeat.ast, true).saturating_mul(times as usize)
        }
        _ => 1,
    }
}

/// Counts `[…]` and `\p`, and those inside them.
struct Classes(usize);

impl Visitor for Classes {
    type Output = usize;
    type Err = std::convert::Infallible;

    fn finish(self) -> Result<usize, Self::Err> {
        Ok(self.0)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Self::Err> {
        self.0 += usize::from(matches!(ast, Ast::ClassBracketed(_) | Ast::ClassUnicode(_)));
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Self::Err> {
        self.0 += usize::from(matches!(item, ClassSetItem::Bracketed(_) | ClassSetItem::Unicode(_)));
        Ok(())
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ClassSetBinaryOp) -> Result<(), Self::Err> {
        self.0 += 1;
        Ok(())
    }
}
