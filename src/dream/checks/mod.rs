//! The checks that every proposal passes, whichever dream made it.
//!
//! They work on whole files. A pass that calls a model checks each edit earlier and more finely,
//! while the model can still repair it.

mod evidence;
mod links;
mod losses;

use std::collections::BTreeMap;

pub(super) use self::evidence::{Weight, weigh};
use super::{Check, Context, FileChange, Held, TOOL_OUTPUT_MARK, index_path, is_pinned};
use crate::{Result, Store, links::Links, secrets::Secrets, session::Budget};

/// Why a file is held out, by its place in the list.
type Faults = BTreeMap<usize, (Check, String)>;

#[derive(Clone, Default)]
pub(super) struct Checker {
    pub secrets: Secrets,
    pub budget: Budget,
}

impl Checker {
    /// Takes what fails out of a new proposal's `files`, and lists the losses of the rest.
    pub async fn check(&self, context: &Context, files: &mut Vec<FileChange>) -> Result<Vec<Held>> {
        let before = context.draft().base();
        losses::find(before, files).await?;
        let listed = losses::listed(files);
        let mut held = hold(evidence::faults(context, files).await?, files);
        held.extend(self.settle(before, &context.base_links(), files, &listed).await?);
        Ok(held)
    }

    /// Checks `files` again on top of later writes, where they may lose nothing that was not listed.
    pub async fn recheck(&self, now: &dyn Store, links: &Links<'_>, files: &mut Vec<FileChange>) -> Result<Vec<Held>> {
        let listed = losses::listed(files);
        self.settle(now, links, files, &listed).await
    }

    async fn settle(
        &self,
        before: &dyn Store,
        links: &Links<'_>,
        files: &mut Vec<FileChange>,
        listed: &losses::Listed,
    ) -> Result<Vec<Held>> {
        let (focus, mut held) = (links::at_stake(files), Vec::new());
        let graph = links.graph(&focus).await?;
        // Holding one file out can kill a link in another, or strand what another moved to it.
        loop {
            losses::find(before, files).await?;
            let mut faults = losses::faults(before, files, listed).await?;
            faults.extend(links::faults(&graph, &focus, files));
            faults.extend(each(files, |file| self.fault(file)));
            if faults.is_empty() {
                return Ok(held);
            }
            held.extend(hold(faults, files));
        }
    }

    fn fault(&self, file: &FileChange) -> Option<(Check, String)> {
        let from_tool = |line: &&str| {
            line.contains(TOOL_OUTPUT_MARK)
                || file.evidence.iter().any(|quote| quote.tool_output && quote.line == *line)
        };
        if is_pinned(file.old_text()) {
            Some((Check::Pinned, "the note is pinned".into()))
        } else if let Err(error) = self.secrets.check_added(&file.path, file.old_text(), file.new_text()) {
            Some((Check::Secrets, error.to_string()))
        } else if let Some(overflow) = self.overflow(file) {
            Some((Check::Budget, overflow))
        } else if file.path == index_path() && file.added_lines().iter().any(from_tool) {
            Some((Check::ToolOutput, "it adds a line that rests only on a tool's output".into()))
        } else {
            None
        }
    }

    /// Keeps secrets out of the parts of a proposal that no check refuses.
    pub fn mask(&self, proposal: &mut super::Proposal) {
        fn quotes(evidence: &mut [crate::Evidence]) -> impl Iterator<Item = &mut String> {
            evidence.iter_mut().flat_map(|each| [&mut each.line, &mut each.quote])
        }
        let mut texts: Vec<_> = proposal.remarks.iter_mut().collect();
        for file in &mut proposal.files {
            texts.extend(quotes(&mut file.evidence).chain([&mut file.reason]));
        }
        for held in &mut proposal.held {
            texts.extend(
                quotes(&mut held.evidence).chain(&mut held.adds).chain(&mut held.removes).chain([&mut held.reason]),
            );
        }
        texts.into_iter().for_each(|text| *text = self.secrets.mask(text).into_owned());
    }

    /// An index that was already too long may be changed, as long as it does not grow.
    pub fn overflow(&self, file: &FileChange) -> Option<String> {
        let (old, new) = (file.old_text(), file.new_text());
        let grows = new.len() > old.len() || new.lines().count() > old.lines().count();
        (file.path == index_path() && grows && !self.budget.holds(new)).then(|| {
            format!("the index would pass its budget of {} lines and {} bytes", self.budget.lines, self.budget.bytes)
        })
    }
}

fn each(files: &[FileChange], fault: impl Fn(&FileChange) -> Option<(Check, String)>) -> Faults {
    files.iter().enumerate().filter_map(|(at, file)| Some((at, fault(file)?))).collect()
}

fn hold(mut faults: Faults, files: &mut Vec<FileChange>) -> Vec<Held> {
    let mut held = Vec::new();
    for (at, file) in std::mem::take(files).into_iter().enumerate() {
        let Some((check, reason)) = faults.remove(&at) else {
            files.push(file);
            continue;
        };
        let owned = |lines: Vec<&str>| lines.into_iter().map(String::from).collect();
        let (adds, removes) = (owned(file.added_lines()), owned(file.removed_lines()));
        held.push(Held { adds, removes, evidence: file.evidence, ..Held::new(check, Some(file.path), reason) });
    }
    held
}
