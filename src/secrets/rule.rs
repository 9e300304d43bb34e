//! Tables of patterns. One pass looks for every rule's clues, and only the rules with a clue
//! present are compiled and run.

use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

pub(super) struct Rule {
    kind: &'static str,
    /// Every match holds one of these.
    clues: &'static [&'static str],
    /// Its classes are ASCII, and match single bytes.
    pattern: &'static str,
}

pub(super) const fn rule(kind: &'static str, clues: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule { kind, clues, pattern }
}

pub(super) struct RuleSet {
    clues: Regex,
    rules: Vec<(&'static Rule, OnceLock<Regex>)>,
}

impl RuleSet {
    pub fn new(rules: &'static [Rule]) -> Self {
        let clues: Vec<_> = rules.iter().flat_map(|rule| rule.clues).map(|clue| regex::escape(clue)).collect();
        Self { clues: compile(&clues.join("|")), rules: rules.iter().map(|rule| (rule, OnceLock::new())).collect() }
    }

    /// Each match with its rule's kind, in the order of the rules.
    pub fn matches<'t>(&'t self, text: &'t str) -> impl Iterator<Item = (&'static str, Captures<'t>)> {
        let mut present = Vec::new();
        for clue in self.clues.find_iter(text.as_bytes()) {
            if !present.contains(&clue.as_bytes()) {
                present.push(clue.as_bytes());
            }
        }
        let rules = if present.is_empty() { &[][..] } else { &self.rules };
        let likely = rules.iter().filter(move |(rule, _)| rule.clues.iter().any(|c| present.contains(&c.as_bytes())));
        likely.flat_map(move |(rule, compiled)| {
            let found = compiled.get_or_init(|| compile(rule.pattern)).captures_iter(text.as_bytes());
            found.map(|groups| (rule.kind, groups))
        })
    }
}

/// Without Unicode classes, which take milliseconds to compile.
pub(super) fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
}
