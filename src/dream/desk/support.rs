//! Whether what an edit cites bears it out.

use jiff::Timestamp;

use crate::{
    Evidence,
    dream::words::{self, Haystack, Words},
};

/// A line is borne out if this share of its words is in what it cites.
const WORDS_SUPPORTED: f32 = 0.3;
/// A line rests on a tool's output if this share of its words is found only there.
const WORDS_FROM_TOOL: f32 = 0.25;
const MOST_QUOTES: usize = 4;

/// A finding, or a line of a note or source.
#[derive(Clone, Default)]
pub(in crate::dream) struct Support {
    pub text: String,
    pub evidence: Vec<Evidence>,
    pub said_at: Option<Timestamp>,
    pub tool_output: bool,
    /// No person said it, so it may be an agent repeating a note that it read.
    pub by_agent_only: bool,
}

impl Support {
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.evidence.iter().map(|each| each.quote.as_str()).chain([self.text.as_str()])
    }

    fn words(&self) -> Words {
        self.texts().collect()
    }
}

/// Everything that one edit cites or removes.
pub(super) struct Grounds<'d> {
    supports: Vec<(&'d Support, Words, bool)>,
    items: Haystack,
    all: Words,
    trusted: Words,
    doubted: &'d [Words],
}

impl<'d> Grounds<'d> {
    /// `doubted` are the lines on the desk that rest on a tool's output.
    pub fn new(supports: Vec<&'d Support>, doubted: &'d [Words]) -> Self {
        let repeats_doubted = |support: &Support| {
            let said = Words::of(&support.text);
            support.by_agent_only
                && doubted.iter().any(|line| said.covered_by(line) >= 0.5 || line.covered_by(&said) >= 0.7)
        };
        let supports: Vec<_> =
            supports.into_iter().map(|s| (s, s.words(), s.tool_output || repeats_doubted(s))).collect();
        let texts = |trusted_only: bool| {
            supports.iter().filter(move |(.., from_tool)| !(trusted_only && *from_tool)).flat_map(|(s, ..)| s.texts())
        };
        Self {
            items: texts(false).collect(),
            all: texts(false).collect(),
            trusted: texts(true).collect(),
            doubted,
            supports,
        }
    }

    /// What is wrong with adding `line`, if anything.
    pub fn fault(&self, line: &str) -> Option<String> {
        let dated = self.supports.iter().any(|(support, ..)| support.said_at.is_some());
        let unchanged = self.supports.iter().any(|(support, ..)| support.text.trim() == line.trim());
        if let Some(item) = words::invented(line, &self.items) {
            Some(format!("{item:?} is in nothing that the edit cites"))
        } else if !words::is_structure(line)
            && !words::is_pointer(line)
            && words::claim(line).covered_by(&self.all) < WORDS_SUPPORTED
        {
            Some(format!(
                "nothing that the edit cites says {:?}; cite what does, or keep closer to its words",
                words::clip(line, 120)
            ))
        } else {
            words::relative_date(line).filter(|_| dated && !unchanged).map(|word| format!("write {word:?} as a date"))
        }
    }

    pub fn rests_on_tool_output(&self, line: &str) -> bool {
        let doubted = self.supports.iter().filter(|(.., from_tool)| *from_tool);
        let (doubted, said): (Words, _) = (doubted.flat_map(|(s, ..)| s.texts()).collect(), words::claim(line));
        let trusted: Haystack = self.supports.iter().filter(|(.., tool)| !tool).flat_map(|(s, ..)| s.texts()).collect();
        // Leaving a tool's words out of the citations does not make them anyone else's.
        let uncited = self.doubted.iter().any(|other| said.owed_to(other, &self.trusted) >= 2.0 * WORDS_FROM_TOOL);
        uncited || said.owed_to(&doubted, &self.trusted) >= WORDS_FROM_TOOL || words::invented(line, &trusted).is_some()
    }

    /// The quotes that each bear out a further part of `line`, then the others that share much with it.
    pub fn evidence_for(&self, line: &str, tool_output: bool) -> Vec<Evidence> {
        let said = words::claim(line);
        let mut related: Vec<_> = self.supports.iter().map(|(s, words, _)| (said.shared(words), words, *s)).collect();
        related.sort_by_key(|(shared, ..)| std::cmp::Reverse(*shared));
        let best = related.first().map_or(0, |(shared, ..)| *shared);
        let (mut covered, mut needed, mut echoing) = (Words::default(), Vec::new(), Vec::new());
        for (shared, words, support) in related {
            if said.owed_to(words, &covered) > 0.0 {
                support.texts().for_each(|text| covered.add(text));
                needed.push(support);
            } else if best > 0 && shared * 2 >= best {
                echoing.push(support);
            }
        }
        let quotes = needed.into_iter().chain(echoing).flat_map(|support| &support.evidence);
        let mut evidence = Vec::new();
        for quote in quotes {
            let quote = Evidence { line: line.trim().into(), tool_output, ..quote.clone() };
            if evidence.len() < MOST_QUOTES && !evidence.contains(&quote) {
                evidence.push(quote);
            }
        }
        evidence
    }
}

/// All the text that an answer adds.
pub(super) struct Added(Haystack, Words);

impl Added {
    pub fn new<'l>(lines: impl Iterator<Item = &'l String> + Clone) -> Self {
        Self(lines.clone().collect(), lines.collect())
    }
}

/// What is wrong with removing `line`, given what the edit cites and all that the answer adds.
pub(super) fn removal_fault(line: &Support, cited: &[&Support], Added(added_items, added): &Added) -> Option<String> {
    let (prose, said) = (words::prose(&line.text), words::claim(&line.text));
    let texts = || cited.iter().flat_map(|support| support.texts());
    let (cited_items, mut remaining): (Haystack, _) = (texts().collect(), added.clone());
    texts().for_each(|text| remaining.add(text));
    let dropped_item = words::exact_items(&prose).find(|item| !added_items.holds(item) && !cited_items.holds(item));
    if words::is_structure(&line.text) || dropped_item.is_none() && said.covered_by(&remaining) >= 0.9 {
        return None;
    }
    let shown = words::clip(line.text.trim(), 120);
    let newest = cited.iter().filter_map(|support| support.said_at).max();
    if said.shared(&remaining) == 0 {
        Some(format!("nothing that the edit cites or adds bears on {shown:?}, so it must stay"))
    } else if let (Some(item), []) = (dropped_item, cited) {
        Some(format!("{item:?} would be lost; keep it, or cite what makes it wrong"))
    } else if newest.zip(line.said_at).is_some_and(|(cited, said)| cited < said) {
        Some(format!("{shown:?} was said later than anything that the edit cites, so it must stay"))
    } else {
        None
    }
}
