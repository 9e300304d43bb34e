//! Making the edits that passed in the draft.

use serde::{Deserialize, Serialize};

use crate::{
    Actor, Change, Commit, Error, Evidence, MemoryPath, Result, Store,
    dream::{
        Check, Context, Hold, ProposedChange,
        gate::Established,
        lines::{Kind, outline, wording},
        removal::{delete_notes, is_emptied},
    },
    merge,
    text::with_lines_added,
};

/// What one request for edits came to. A pass can save it, and land it later.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::dream) struct Outcome {
    pub pages: Vec<Page>,
    pub held: Vec<ProposedChange>,
    pub(super) established: Established,
    /// In bytes.
    pub growth: isize,
    /// Something did not fit the allowance, at the first try or later.
    pub overran: bool,
    /// It does more than add headings and the like.
    pub says_anything: bool,
    /// The fields of the first answer beside its edits.
    pub rest: serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::dream) struct Page {
    pub path: MemoryPath,
    pub(super) before: Option<String>,
    pub text: String,
    /// The note that its content went to.
    pub(super) heir: Option<MemoryPath>,
    pub(super) reason: String,
    pub(super) evidence: Vec<Evidence>,
}

impl Page {
    fn is_emptied(&self) -> bool {
        self.before.as_ref().is_some_and(|before| before.len() > self.text.len()) && is_emptied(&self.path, &self.text)
    }

    /// Its text, if a request beside this one has made `current` of the note meanwhile.
    fn on_top_of(&self, current: &str) -> String {
        let before = self.before.as_deref().unwrap_or_default();
        let merged = if current == before {
            Some(self.text.clone())
        } else {
            self.before.as_ref().and_then(|_| merge::text(before, &self.text, current))
        };
        merged.unwrap_or_else(|| {
            let known: Vec<_> = before.lines().chain(current.lines()).map(wording).collect();
            let lines = outline(&self.text)
                .into_iter()
                .filter(|line| line.kind != Kind::FrontMatter && !line.text.starts_with("# "));
            with_lines_added(
                current,
                lines.map(|line| line.text).filter(|line| !line.trim().is_empty() && !known.contains(&wording(line))),
            )
        })
    }
}

impl Outcome {
    pub fn deletes(&self) -> bool {
        self.pages.iter().any(Page::is_emptied)
    }

    /// Gives `reason` to the lines for which the model gave none.
    pub fn explain(&mut self, reason: &str) {
        let reasons = self
            .established
            .reasons
            .iter_mut()
            .map(|(_, why)| why)
            .chain(self.pages.iter_mut().map(|page| &mut page.reason));
        reasons.filter(|why| why.is_empty()).for_each(|why| *why = reason.into());
    }

    /// Writes what requests that ran side by side came to.
    pub async fn land(context: &Context, outcomes: &[Self]) -> Result<()> {
        for outcome in outcomes {
            context.establish(&outcome.established);
            context.hold(outcome.held.iter().cloned());
            let mut commit = Commit::by(Actor::Dream(context.id().into()));
            for page in &outcome.pages {
                let Some(current) = context.text_to_edit(&page.path).await? else { continue };
                commit = commit.with(
                    Change::write(page.path.clone(), page.on_top_of(&current))
                        .because(&page.reason)
                        .citing(page.evidence.clone()),
                );
            }
            // All or nothing, since one page may be giving up what another takes in.
            match context.draft().commit(commit).await {
                Err(error @ (Error::PathTaken { .. } | Error::TooLarge { .. })) => {
                    context.hold(outcome.pages.iter().map(|page| held(page, &error)))
                }
                landed => drop(landed?),
            }
        }
        let mut gone = Vec::new();
        for page in outcomes.iter().flat_map(|outcome| &outcome.pages).filter(|page| page.is_emptied()) {
            let is_still_empty = context.note(&page.path).await?.is_some_and(|note| is_emptied(&page.path, &note.text));
            gone.extend(
                (is_still_empty && gone.iter().all(|(path, _)| *path != page.path))
                    .then(|| (page.path.clone(), page.heir.clone())),
            );
        }
        delete_notes(context, &gone).await
    }
}

fn held(page: &Page, error: &Error) -> ProposedChange {
    let before = page.before.as_deref().unwrap_or_default();
    let adds = page.text.lines().filter(|line| before.lines().all(|old| old != *line)).map(String::from).collect();
    ProposedChange { adds, evidence: page.evidence.clone(), ..ProposedChange::to(page.path.clone()) }
        .held(Hold::fault(Check::Form, error.to_string()))
}
