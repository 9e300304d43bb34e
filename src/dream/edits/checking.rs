//! Putting a model's edits before the gate, and asking it to repair those that fail.

use std::collections::HashSet;

use super::{
    Editor, Outcome,
    landing::Page,
    opinion,
    parse::{Edit, EditsAnswer, Written},
    placing::in_place_of_refused,
};
use crate::{
    MemoryPath, Result,
    dream::{
        Check, FileChange, Hold, Loss, ProposedChange,
        gate::Established,
        lines::{Kind, Subject, outline, prose, unmarked, wording},
        proposal::{Place, by_note, join_reasons, passing},
    },
};

const MOST_EDITS: usize = 400;
const MOST_REPAIRS: usize = 2;

/// The edits of one conversation so far.
#[derive(Default)]
struct Work {
    /// What has passed.
    edits: Vec<Edit>,
    files: Vec<FileChange>,
    passed: Vec<ProposedChange>,
    held: Vec<ProposedChange>,
    established: Established,
    /// The lines that a second opinion has been asked on.
    doubted: HashSet<Vec<String>>,
    overran: bool,
}

impl Editor<'_> {
    /// Asks for edits to what is shown. `None` if the model's answers could not be read.
    ///
    /// Fails with [`Error::ContextWindow`](crate::Error::ContextWindow) if the answer is too long.
    pub(in crate::dream) async fn ask(&self, task: &str) -> Result<Option<Outcome>> {
        let notes: Vec<_> = self.notes.iter().map(|shown| format!("{}={}", shown.id, shown.note.path)).collect();
        let material = self.prompt.context.mask(&format!("{}{}", self.material, self.refusals().await?));
        let mut conversation = self.prompt.start(format!("{task} {}", notes.join(" ")), material.clone());
        let Some(EditsAnswer { mut edits, rest }) = conversation.answer("edits").await? else { return Ok(None) };
        let (mut work, mut last_faults) = (Work::default(), String::new());
        for repairs in 0.. {
            let refused = self.check(&mut work, edits).await?;
            let faults = self.faults(&refused);
            if faults.is_empty() || faults == last_faults || repairs == MOST_REPAIRS {
                break;
            }
            let repair = self.prompt.context.mask(&include_str!("repair.md").replace("{faults}", &faults));
            let about = format!("Repair {} edits", faults.lines().count());
            match self.excerpt(&material, &refused) {
                Some(excerpt) => conversation = self.prompt.start(about, format!("{excerpt}\n{repair}")).continued(),
                None => conversation.say(about, repair),
            }
            let Some(EditsAnswer { edits: repaired, .. }) = conversation.answer("edits").await? else { break };
            (edits, last_faults) = (repaired, faults);
        }
        Ok(Some(self.outcome(work, rest)))
    }

    /// Adds the `written` edits that pass to `work`, and gives the changes that are held.
    async fn check(&self, work: &mut Work, written: Vec<Written>) -> Result<Vec<ProposedChange>> {
        let (context, mut refused) = (self.prompt.context, Vec::new());
        if written.len() > MOST_EDITS {
            context.remark(format!("An answer had {} edits; only the first {MOST_EDITS} were used", written.len()));
        }
        for written in written.iter().take(MOST_EDITS) {
            match self.resolve(written) {
                Ok(edit) => refused.extend(self.add(work, edit).await?),
                Err(held) => refused.push(*held),
            }
        }
        work.files = self.files(&work.edits).await?;
        context.establish(&work.established);
        let mut changes = context.judge(&work.files).await?;
        let is_new_doubt = |change: &&ProposedChange| {
            change.hold.as_ref().is_some_and(|hold| hold.unsure)
                && work.doubted.insert([&change.adds[..], &change.removes].concat())
        };
        let doubted: Vec<_> = changes.iter().filter(is_new_doubt).collect();
        let cleared = if doubted.is_empty() { Vec::new() } else { opinion::ask(&self.prompt, &doubted).await? };
        if !cleared.is_empty() {
            work.established.cleared.extend(cleared);
            context.establish(&work.established);
            changes = context.judge(&work.files).await?;
        }
        let earlier = std::mem::replace(&mut work.passed, passing(&changes).into_iter().cloned().collect());
        self.keep_only_passed(work);
        refused.extend(changes.into_iter().filter(|change| change.hold.is_some()));
        let is_new = |change: &&ProposedChange| {
            earlier.iter().all(|old| (&old.adds, &old.removes) != (&change.adds, &change.removes))
        };
        let answered: Vec<_> = work.passed.iter().filter(is_new).chain(&refused).collect();
        work.held.retain(|earlier| !answered.iter().any(|later| takes_over(later, earlier)));
        work.held.extend(refused.iter().cloned());
        Ok(refused)
    }

    /// Takes as much of `edit` as is new and fits the allowance, and gives the rest that does not fit.
    async fn add(&self, work: &mut Work, mut edit: Edit) -> Result<Option<ProposedChange>> {
        let others = || work.edits.iter().filter(|other| other.path == edit.path);
        let removed: HashSet<_> = work
            .edits
            .iter()
            .flat_map(|other| &other.removes)
            .chain(&edit.removes)
            .map(|id| wording(&self.citables[id].text))
            .collect();
        let old = match &edit.path {
            Some(path) => self.prompt.context.text_to_edit(path).await?.unwrap_or_default(),
            None => String::new(),
        };
        let standing = old.lines().map(wording).filter(|line| !removed.contains(line));
        let known: HashSet<_> =
            standing.chain(others().flat_map(|other| &other.adds).map(|line| wording(line))).collect();
        let text = edit.adds.join("\n");
        // A model that sends an edit twice, or starts a note that has a title, means it once.
        let lines = outline(&text)
            .into_iter()
            .filter(|line| line.kind != Kind::FrontMatter || known.is_empty() || !edit.removes.is_empty());
        let is_new = |line: &crate::dream::lines::Line| {
            matches!(line.kind, Kind::Blank | Kind::Frame | Kind::Code | Kind::FrontMatter)
                || !known.contains(&wording(line.text))
        };
        let is_repeat = others().any(|other| other.adds == edit.adds);
        edit.adds = lines.filter(is_new).filter(|_| !is_repeat).map(|line| line.text.to_owned()).collect();
        if edit.adds.iter().all(|line| line.trim().is_empty()) {
            edit.adds.clear();
        }
        let mut left = self
            .allowance
            .saturating_sub(work.edits.iter().map(|other| self.growth(other)).sum())
            .saturating_add(self.size_of(&edit.removes));
        let fitting = edit.adds.iter().take_while(|line| (left -= line.len() as isize + 1, left >= 0).1).count();
        let mut refused = None;
        if let (true, Some(path)) = (fitting < edit.adds.len(), edit.path.clone()) {
            let adds = edit.adds.split_off(if edit.removes.is_empty() { fitting } else { 0 });
            let removes = std::mem::take(&mut edit.removes).iter().map(|id| self.citables[id].text.clone()).collect();
            let evidence = edit
                .grounds
                .iter()
                .map(|ground| ground.evidence.clone())
                .filter(|each| adds.iter().any(|line| line.trim() == each.line))
                .collect();
            let hold = Hold::fault(
                Check::Budget,
                format!("the edits add more than the {} bytes allowed; say the same in fewer words", self.allowance),
            );
            (refused, work.overran) =
                (Some(ProposedChange { adds, removes, evidence, ..ProposedChange::to(path) }.held(hold)), true);
        }
        let lines = edit.adds.iter().chain(edit.removes.iter().map(|id| &self.citables[id].text));
        work.established
            .reasons
            .extend(lines.filter(|line| !line.trim().is_empty()).map(|line| (line.clone(), edit.why.clone())));
        work.established.quotes.extend(edit.grounds.iter().map(|ground| ground.for_line("")));
        in_place_of_refused(&mut edit, &mut work.edits);
        work.edits.push(Edit { written: edit.adds.clone(), ..edit });
        Ok(refused)
    }

    fn size_of(&self, ids: &[String]) -> isize {
        ids.iter().map(|id| self.citables[id].text.len() as isize + 1).sum()
    }

    fn growth(&self, edit: &Edit) -> isize {
        edit.adds.iter().map(|line| line.len() as isize + 1).sum::<isize>() - self.size_of(&edit.removes)
    }

    /// Takes the lines of held changes out of the edits, so that the rest stands whatever the repair says.
    fn keep_only_passed(&self, work: &mut Work) {
        let lines_of = |side: fn(&ProposedChange) -> &Vec<String>| -> HashSet<_> {
            work.passed
                .iter()
                .flat_map(|change| side(change).iter().map(|line| (&change.path, unmarked(line))))
                .collect()
        };
        let (added, removed) = (lines_of(|change| &change.adds), lines_of(|change| &change.removes));
        for edit in &mut work.edits {
            // A line that is removed and added again is in no change.
            let kept: HashSet<_> = edit
                .removes
                .iter()
                .map(|id| unmarked(&self.citables[id].text))
                .filter(|line| edit.adds.contains(line))
                .collect();
            let is_kept = |path: &MemoryPath, line: &str| edit.path.as_ref() == Some(path) && kept.contains(line);
            let removes = edit.removes.iter().filter(|id| {
                let (path, line) = (&self.notes[self.lines[*id].0].note.path, unmarked(&self.citables[*id].text));
                is_kept(path, &line) || removed.contains(&(path, line))
            });
            let removes: Vec<_> = removes.cloned().collect();
            let is_replaced = |line: &str| removes.iter().any(|id| unmarked(&self.citables[id].text) == line);
            let passes = |line: &&String| {
                edit.path.as_ref().is_some_and(|path| {
                    line.trim().is_empty()
                        || is_replaced(line) && is_kept(path, line)
                        || added.contains(&(path, (*line).clone()))
                })
            };
            let adds: Vec<_> = edit.adds.iter().filter(passes).cloned().collect();
            edit.adds = if adds.iter().all(|line| line.trim().is_empty()) { Vec::new() } else { adds };
            edit.removes = removes;
        }
    }

    fn outcome(&self, mut work: Work, rest: serde_json::Map<String, serde_json::Value>) -> Outcome {
        let mut pages = Vec::new();
        for changes in by_note(&work.passed) {
            let before =
                work.files.iter().find(|file| file.path == changes[0].path).and_then(|file| file.before.clone());
            let Some(file) = FileChange::of(&changes, before.clone()) else { continue };
            let takes_from_it =
                |edit: &&Edit| edit.removes.iter().any(|id| self.notes[self.lines[id].0].note.path == file.path);
            let heir = work
                .edits
                .iter()
                .filter(takes_from_it)
                .filter_map(|edit| edit.heir.clone())
                .find(|heir| *heir != file.path && *heir != crate::dream::index_path());
            work.established
                .quotes
                .extend(file.evidence.iter().map(|each| self.prompt.context.ground(each).for_line("")));
            let reason = join_reasons([file.reason.as_str()].into_iter().filter(|reason| !reason.is_empty()));
            pages.push(Page {
                text: file.text.unwrap_or_default(),
                path: file.path,
                evidence: file.evidence,
                reason,
                before,
                heir,
            });
        }
        work.established.quotes.sort_by(|a, b| a.quote().cmp(b.quote()));
        work.established.quotes.dedup();
        // These never reach the draft, so their lines will be found by their text.
        let unplaced =
            |change| ProposedChange { place: Place::default(), needs: Vec::new(), follows: Vec::new(), ..change };
        let states_something = |change: &ProposedChange| {
            change.follows.is_empty() || change.hold.as_ref().is_some_and(|hold| hold.check != Check::Evidence)
        };
        let held = work.held.into_iter().filter(states_something).map(unplaced).collect();
        let growth = work.edits.iter().map(|edit| self.growth(edit)).sum();
        let says_anything = growth < 0 || work.passed.iter().any(|change| !change.evidence.is_empty());
        Outcome { pages, held, established: work.established, growth, overran: work.overran, says_anything, rest }
    }
}

/// Whether a later change is the repair of an `earlier` held one, or that one again.
fn takes_over(later: &ProposedChange, earlier: &ProposedChange) -> bool {
    let words = |change: &ProposedChange| Subject::from_iter(change.adds.iter().map(|line| prose(line)));
    let on_same_quote = earlier.evidence.is_empty()
        || earlier.evidence.iter().any(|old| later.evidence.iter().any(|new| new.quote == old.quote));
    let (old, new) = (words(earlier), words(later));
    let is_alike = !new.is_empty() && !old.is_empty() && old.covered_by(&new) >= if on_same_quote { 0.4 } else { 0.8 };
    let lost = |change: &ProposedChange| Vec::from_iter(change.losses.iter().map(|Loss { line, .. }| line.clone()));
    is_alike
        || earlier.adds.is_empty()
            && earlier.path == later.path
            && (earlier.removes == later.removes || lost(earlier).iter().any(|line| lost(later).contains(line)))
        || earlier.adds == later.adds && earlier.removes == later.removes
}
