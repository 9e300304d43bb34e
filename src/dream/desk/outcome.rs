//! Turning the edits that passed into changes to the draft.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Desk, Sheet};
use crate::{
    Actor, Change, Commit, Error, Evidence, MemoryPath, Result, Store, StoreExt,
    dream::{Check, Context, FileChange, Held, index_path, is_pinned, tidy::merge_pages, with_lines_added, words},
    links::{Focus, FrontMatter, Moves},
    text::line_ending,
};

/// One edit, with its path and ids resolved.
#[derive(Clone)]
pub(super) struct Edit {
    pub path: Option<MemoryPath>,
    pub adds: Vec<String>,
    /// The line of the note that `adds` go after; `None` for its end.
    pub after: Option<usize>,
    pub removes: Vec<String>,
    pub cites: Vec<String>,
    pub why: String,
    pub evidence: Vec<Evidence>,
}

/// What one call to the model came to.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::dream) struct Outcome {
    pub pages: Vec<Page>,
    pub held: Vec<Held>,
    /// In bytes.
    pub growth: isize,
}

#[derive(Serialize, Deserialize)]
pub(in crate::dream) struct Page {
    pub path: MemoryPath,
    pub text: String,
    /// The note was not on the desk, so `text` is added to whatever is there.
    appended: bool,
    /// Nothing of substance is left, so the note goes.
    emptied: bool,
    /// The note that its content went to.
    heir: Option<MemoryPath>,
    reason: String,
    pub evidence: Vec<Evidence>,
}

impl Outcome {
    pub(super) fn of(desk: &Desk, edits: &[Edit], held: Vec<Held>, growth: isize) -> Self {
        let mut by_page: BTreeMap<&MemoryPath, Vec<&Edit>> = BTreeMap::new();
        for edit in edits {
            let removed_from = edit.removes.iter().map(|id| &desk.sheets[desk.lines[id].0].note.path);
            let touched: HashSet<_> = removed_from.chain(edit.path.iter().filter(|_| !edit.adds.is_empty())).collect();
            touched.into_iter().for_each(|path| by_page.entry(path).or_default().push(edit));
        }
        Self { pages: by_page.into_iter().map(|(path, edits)| Page::of(desk, path, &edits)).collect(), held, growth }
    }

    pub fn deletes(&self) -> bool {
        self.pages.iter().any(|page| page.emptied)
    }

    /// Gives `reason` to the pages for which the model gave none.
    pub fn explain(&mut self, reason: &str) {
        self.pages.iter_mut().filter(|page| page.reason.is_empty()).for_each(|page| page.reason = reason.into());
    }

    /// Whether something was held out for lack of room.
    pub fn overran(&self) -> bool {
        self.held.iter().any(|held| held.check == Check::Budget)
    }

    /// Whether it does more than add headings and the like.
    pub fn says_anything(&self) -> bool {
        let states = |page: &Page| {
            page.evidence.iter().any(|each| !words::is_structure(&each.line) && page.text.contains(&each.line))
        };
        self.growth < 0 || self.pages.iter().any(states)
    }

    /// What to tell the model if it has overfilled the index.
    pub(super) fn overflow(&self, desk: &Desk, context: &Context) -> Option<String> {
        let index = self.pages.iter().find(|page| page.path == index_path())?;
        let before =
            desk.sheets.iter().find(|sheet| sheet.note.path == index.path).map(|sheet| sheet.note.text.clone());
        let file = FileChange { before, ..FileChange::new(index_path(), Some(index.text.clone())) };
        let fault = context.dreams.checker.overflow(&file)?;
        Some(format!("With these edits {fault}; move detail out of it into notes, and link to those"))
    }

    /// Writes what calls that ran side by side came to. Each owned the notes that it was shown, so
    /// only additions to other notes can meet, and those go last.
    pub async fn land(context: &Context, outcomes: &[Self]) -> Result<()> {
        let draft = context.draft();
        let appended = outcomes.iter().flat_map(|outcome| &outcome.pages).filter(|page| page.appended);
        let appended: HashSet<_> = appended.map(|page| &page.path).collect();
        let mut gone = Vec::new();
        for outcome in outcomes {
            context.hold(outcome.held.iter().cloned());
            let mut commit = Commit::by(Actor::Host);
            let (goes, stays): (Vec<_>, Vec<_>) =
                outcome.pages.iter().partition(|page| page.emptied && !appended.contains(&page.path));
            for page in stays {
                context.note_verified(&page.evidence);
                commit = commit.with(page.change(draft, outcomes).await?);
            }
            // All or nothing, since one page may be giving up what another takes in.
            match draft.commit(commit).await {
                Ok(_) => gone.extend(goes),
                Err(error @ (Error::PathTaken { .. } | Error::TooLarge { .. })) => {
                    let held = |page: &Page| Held::new(Check::Form, Some(page.path.clone()), error.to_string());
                    context.hold(outcome.pages.iter().map(held));
                }
                Err(error) => return Err(error),
            }
        }
        remove(context, &gone).await
    }
}

impl Page {
    fn of(desk: &Desk, path: &MemoryPath, edits: &[&Edit]) -> Self {
        let sheet = desk.sheets.iter().position(|sheet| sheet.note.path == *path);
        let old = sheet.map_or("", |at| desk.sheets[at].note.text.as_str());
        let adding = || edits.iter().filter(|edit| edit.path.as_ref() == Some(path));
        let added_after =
            |line| adding().filter(move |edit| edit.after == line).flat_map(|edit| &edit.adds).map(String::as_str);
        let removed = edits.iter().flat_map(|edit| &edit.removes).map(|id| desk.lines[id]);
        let removed: HashSet<_> = removed.filter(|(of, _)| Some(*of) == sheet).map(|(_, line)| line).collect();
        let (mut text, mut in_gap) = (String::new(), false);
        for (at, line) in old.split_inclusive('\n').enumerate() {
            // Blank lines have no ids, so those that removals leave doubled go with them.
            let blank = line.trim().is_empty();
            let doubled = in_gap && blank && text.lines().last().is_none_or(|last| last.trim().is_empty());
            in_gap = removed.contains(&at) || doubled;
            text.push_str(if in_gap { "" } else { line });
            for added in added_after(Some(at)) {
                let ending = line_ending(old);
                text.extend([if text.is_empty() || text.ends_with('\n') { "" } else { ending }, added, ending]);
            }
        }
        let text = with_lines_added(&text, added_after(None));
        let mut reasons: Vec<_> =
            edits.iter().map(|edit| edit.why.trim_end_matches('.')).filter(|why| !why.is_empty()).collect();
        reasons.dedup();
        let says_nothing = |line: &str| line.trim().is_empty() || line.starts_with('#') && words::is_structure(line);
        let cited = edits.iter().flat_map(|edit| &edit.cites).filter_map(|id| desk.lines.get(id));
        let cited = cited.map(|(sheet, _)| &desk.sheets[*sheet]).map(|Sheet { note, .. }| &note.path);
        let mut heirs = edits.iter().filter_map(|edit| edit.path.as_ref()).chain(cited);
        let own = edits.iter().filter(|edit| edit.adds.is_empty() || edit.path.as_ref() == Some(path));
        Self {
            path: path.clone(),
            appended: sheet.is_none(),
            emptied: !removed.is_empty()
                && *path != index_path()
                && FrontMatter::of(&text).body.lines().all(says_nothing),
            heir: heirs.find(|heir| *heir != path && **heir != index_path()).cloned(),
            reason: reasons.join("; "),
            evidence: own.flat_map(|edit| edit.evidence.iter().cloned()).collect(),
            text,
        }
    }

    async fn change(&self, draft: &dyn Store, outcomes: &[Outcome]) -> Result<Change> {
        let mut text = self.text.clone();
        let others = outcomes.iter().flat_map(|outcome| &outcome.pages).filter(|page| page.path == self.path);
        if self.appended {
            // The owner's version, even if it has not landed yet, with every addition after it.
            let owner = others.clone().find(|page| !page.appended).map(|page| page.text.clone());
            text = owner.or(draft.get(&self.path).await?.map(|note| note.text)).unwrap_or_default();
        }
        for page in others.filter(|page| page.appended) {
            let body = if text.is_empty() { &page.text } else { FrontMatter::of(&page.text).body };
            let known: HashSet<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            let new: Vec<_> = body.lines().filter(|line| !known.contains(line.trim())).collect();
            if new.iter().any(|line| !line.trim().is_empty()) {
                text = with_lines_added(&text, new);
            }
        }
        Ok(Change::write(self.path.clone(), text)
            .because(words::clip(&self.reason, 2000))
            .citing(self.evidence.clone()))
    }
}

/// Deletes emptied notes. Links follow each to its heir; the index drops its line for one with none.
async fn remove(context: &Context, gone: &[&Page]) -> Result<()> {
    if gone.is_empty() {
        return Ok(());
    }
    let (draft, mut moves) = (context.draft(), Moves::new());
    for page in gone {
        if let Some(heir) = page.heir.as_ref().filter(|heir| gone.iter().all(|page| page.path != **heir))
            && draft.head(heir, None).await?.is_some()
        {
            moves.insert(page.path.clone(), heir.clone());
        }
    }
    unlist(context, gone, &moves).await?;
    merge_pages(context, &moves, "Merged into").await?;
    for page in gone.iter().filter(|page| !moves.contains_key(&page.path)) {
        context.note_verified(&page.evidence);
        draft
            .change(Change::delete(&page.path).because(words::clip(&page.reason, 2000)).citing(page.evidence.clone()))
            .await?;
    }
    Ok(())
}

/// Drops the lines of the index that lead only to notes with no heir, or with one that it lists too.
async fn unlist(context: &Context, gone: &[&Page], moves: &Moves) -> Result<()> {
    let (draft, mut focus) = (context.draft(), Focus::default());
    let Some(index) = draft.get(index_path()).await?.filter(|index| !is_pinned(&index.text)) else { return Ok(()) };
    focus.links_in(&index.path, &index.text);
    let graph = context.links().graph(&focus).await?;
    let leads_to = |path: &MemoryPath| graph.edges_from(&index.path).any(|edge| edge.to == path);
    let unlisted =
        |path: &MemoryPath| gone.iter().any(|page| page.path == *path) && moves.get(path).is_none_or(leads_to);
    let mut pointers: BTreeMap<u32, bool> = BTreeMap::new();
    graph.edges_from(&index.path).for_each(|edge| *pointers.entry(edge.line).or_insert(true) &= unlisted(edge.to));
    let lines = index.text.split_inclusive('\n').zip(1..).filter(|(_, number)| pointers.get(number) != Some(&true));
    let text: String = lines.map(|(line, _)| line).collect();
    draft.change(Change::write(index_path(), text).because("Unlist notes that are gone")).await.map(drop)
}
