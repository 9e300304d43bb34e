//! Fitting the chosen changes onto a store that has moved on since the dream began.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::standing::NoteNow;
use crate::{
    Absent, Change, MemoryPath, Prefix, Result, Snapshot, Store, StoreExt,
    dream::{
        Action, Check, FileChange, Proposal, ProposedChange, Setup, State,
        gate::rules::{links, notes::overflow, removals::lives_on_in, structure::says_more},
        index_path, is_pinned,
        lines::{Kind, outline},
        pointer,
        proposal::by_note,
        scope::Scope,
    },
    links::Graph,
};

/// The chosen changes, merged with the store as it is now.
#[derive(Default)]
pub(super) struct Landed {
    /// As they will be written, which for a follower may differ from what was proposed.
    pub chosen: Vec<ProposedChange>,
    /// What to commit.
    pub writes: Vec<Change>,
}

/// Merges the `chosen` changes, each within the folder that it was dreamed in.
pub(super) async fn land(
    proposal: &Proposal,
    chosen: &[ProposedChange],
    store: Arc<dyn Store>,
    setup: &Setup,
) -> Result<Result<Landed, Blocked>> {
    let (now, mut landed): (Arc<dyn Store>, _) = (Arc::new(Snapshot::now(store).await?), Landed::default());
    let (mut proposed, unindexed) = (by_folder(&proposal.changes)?, Setup { search: None, ..setup.clone() });
    for (folder, chosen) in by_folder(chosen)? {
        let part = Proposal { changes: proposed.remove(&folder).unwrap_or_default(), ..Proposal::default() };
        let (setup, scope) = (if folder.is_root() { setup } else { &unindexed }, Scope::of(folder));
        let landing = match Landing::prepare(&part, chosen, scope.view(now.clone()), setup).await? {
            Ok(landing) => landing,
            Err(blocked) => return Ok(Err(Blocked { path: scope.outer(&blocked.path)?, ..blocked })),
        };
        landed.writes.extend(landing.writes(&scope).await?);
        for change in landing.chosen {
            landed.chosen.push(scope.outer_change(change)?);
        }
    }
    Ok(Ok(landed))
}

/// The changes of each folder, with the paths that they have inside it.
fn by_folder(changes: &[ProposedChange]) -> Result<BTreeMap<Prefix, Vec<ProposedChange>>> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for change in changes {
        let folder = change.dreamed_in()?;
        folders.entry(folder.clone()).or_default().extend(Scope::of(folder).inner_change(change));
    }
    Ok(folders)
}

/// The dream is the author of the commit, so a change's reason says where the owner had a hand in it.
fn crediting_owner(change: &ProposedChange) -> ProposedChange {
    let credit = match (&change.reworded, &change.hold) {
        (Some(_), _) if change.follows.is_empty() => " (reworded by the owner)",
        (_, Some(_)) => " (held by a check, and accepted by the owner)",
        _ => "",
    };
    ProposedChange { reason: format!("{}{credit}", change.reason).trim_start().into(), ..change.clone() }
}

/// The chosen changes of one folder, as they are being merged.
struct Landing {
    now: Arc<dyn Store>,
    chosen: Vec<ProposedChange>,
    files: Vec<FileChange>,
}

/// A note whose changes cannot be applied, and why.
pub(super) struct Blocked {
    pub path: MemoryPath,
    pub cause: String,
}

impl Landing {
    async fn prepare(
        proposal: &Proposal,
        chosen: Vec<ProposedChange>,
        now: Arc<dyn Store>,
        setup: &Setup,
    ) -> Result<Result<Self, Blocked>> {
        let mut landing = Self { now, chosen, files: Vec::new() };
        if let Some(blocked) = landing.merge(proposal).await? {
            return Ok(Err(blocked));
        }
        let now = landing.now.clone();
        let graph = async |files: &[FileChange]| setup.links(&now).graph(&links::at_stake(files)).await;
        let before = graph(&landing.files).await?;
        if landing.follow_decisions(proposal, &links::after(&before, &landing.files)).await?
            && let Some(blocked) = landing.merge(proposal).await?
        {
            return Ok(Err(blocked));
        }
        landing.list_accepted_notes(setup).await?;
        let before = graph(&landing.files).await?;
        Ok(landing.recheck(&before, setup).await?.map_or(Ok(landing), Err))
    }

    async fn merge(&mut self, proposal: &Proposal) -> Result<Option<Blocked>> {
        self.files.clear();
        for chosen in by_note(&self.chosen) {
            let is_same_note =
                |other: &&ProposedChange| (&other.path, other.place.base) == (&chosen[0].path, chosen[0].place.base);
            let all: Vec<_> = proposal.changes.iter().filter(is_same_note).collect();
            let applied: Vec<_> = all.iter().copied().filter(|change| change.state == State::Applied).collect();
            let (note, path) = (NoteNow::of(&self.now, &all).await?, chosen[0].path.clone());
            let text = match note.after(&applied, &chosen) {
                Ok(text) => text,
                Err(cause) => return Ok(Some(Blocked { cause: format!("it {cause}"), path })),
            };
            let decided = Vec::from_iter(chosen.into_iter().map(crediting_owner));
            let dreamed = FileChange::of(&Vec::from_iter(&decided), None);
            let Some(dreamed) = dreamed.filter(|_| text.is_some() || note.current.is_some()) else { continue };
            let stays_at =
                note.current.as_ref().map(|current| current.path.clone()).filter(|_| dreamed.renamed_from.is_none());
            let path = stays_at.unwrap_or(path);
            self.files.push(FileChange {
                renamed_from: note.current.as_ref().map(|current| current.path.clone()).filter(|old| *old != path),
                base: note.current.as_ref().map(|current| current.record.id),
                before: note.current.map(|current| current.text),
                path,
                text,
                ..dreamed
            });
        }
        Ok(None)
    }

    async fn text_after(&self, path: &MemoryPath) -> Result<Option<String>> {
        match self.files.iter().rfind(|file| file.path == *path) {
            Some(file) => Ok(file.text.clone()),
            None => Ok(self.now.get(path).await?.map(|note| note.text)),
        }
    }

    /// The index says only what was taken: a line that repeats a reworded one is reworded too, a pointer
    /// that describes what was left out becomes a plain one, and an accepted pointer takes the place of the
    /// plain one. Returns whether anything changed.
    async fn follow_decisions(&mut self, proposal: &Proposal, after: &Graph) -> Result<bool> {
        let mut changed = false;
        for at in 0..self.chosen.len() {
            let change = &self.chosen[at];
            let ([line], None, true) = (&change.adds[..], &change.reworded, change.path == index_path()) else {
                continue;
            };
            let leader = |number: &usize| self.chosen.iter().find(|other| other.number == *number);
            let is_as_proposed = |number: &usize| {
                leader(number)
                    .or(proposal.change(*number).filter(|other| other.state == State::Applied))
                    .is_some_and(|taken| taken.reworded.is_none())
            };
            let (Some(parsed), page) =
                (outline(line).pop(), after.destinations(&change.path, line).into_iter().flatten().next())
            else {
                continue;
            };
            let Some(page) = page.filter(|_| parsed.kind == Kind::Pointer) else {
                let theirs = change
                    .follows
                    .iter()
                    .find_map(|number| leader(number)?.reworded.clone())
                    .filter(|_| parsed.states_something());
                changed |= theirs.is_some();
                self.chosen[at].reworded = theirs;
                continue;
            };
            let text = self.text_after(page).await?.unwrap_or_default();
            let plain = pointer::line(&change.path, page, &text);
            if change.place.lines.is_none() {
                let is_listed = self
                    .text_after(&change.path)
                    .await?
                    .is_some_and(|index| index.lines().any(|listed| listed == plain));
                if is_listed && plain != *line {
                    self.chosen[at].removes.push(plain);
                    changed = true;
                }
            } else if !change.follows.iter().all(is_as_proposed)
                && says_more(&parsed, &format!("{page}\n{text}"), &[]).is_some()
            {
                self.chosen[at].reworded = Some(vec![plain]);
                changed = true;
            }
        }
        Ok(changed)
    }

    /// A note that only an accepted change makes was in no draft, so nothing lists it yet.
    async fn list_accepted_notes(&mut self, setup: &Setup) -> Result<()> {
        let is_accepted = |file: &&FileChange| {
            self.chosen.iter().filter(|change| change.path == file.path).all(|change| change.place.lines.is_none())
        };
        let made: Vec<_> = self
            .files
            .iter()
            .filter(|file| file.base.is_none() && file.path != index_path())
            .filter(is_accepted)
            .cloned()
            .collect();
        for note in made {
            let (path, current) = (index_path(), self.now.get(index_path()).await?);
            let old = self.text_after(&path).await?.unwrap_or_default();
            let text = pointer::added_to(&old, &pointer::line(&path, &note.path, note.new_text()), note.new_text());
            if is_pinned(&old)
                || !setup.budget.holds(&text)
                || old.contains(&format!("]({})", &note.path.as_str()[1..]))
            {
                continue;
            }
            match self.files.iter_mut().find(|file| file.path == path) {
                Some(index) => index.text = Some(text),
                None => {
                    let (base, before) = current.map(|index| (index.record.id, index.text)).unzip();
                    self.files.push(FileChange {
                        base,
                        before,
                        reason: "List an accepted note".into(),
                        ..FileChange::new(path, Some(text))
                    });
                }
            }
        }
        Ok(())
    }

    /// What the gate checked that later writes, or leaving changes out, can undo. An owner who accepts a
    /// held change overrules the check that held it.
    async fn recheck(&self, links_before: &Graph, setup: &Setup) -> Result<Option<Blocked>> {
        let blocked = |path: &MemoryPath, cause: String| Ok(Some(Blocked { path: path.clone(), cause }));
        let overruled = |path: &MemoryPath, check| {
            self.chosen
                .iter()
                .any(|change| change.path == *path && change.hold.as_ref().is_some_and(|hold| hold.check == check))
        };
        for file in &self.files {
            if is_pinned(file.old_text()) && !overruled(&file.path, Check::Pinned) {
                return blocked(&file.path, "the note is pinned".into());
            } else if let Some(cause) = overflow(setup.budget, file) {
                return blocked(&file.path, cause);
            }
            setup.secrets.check_added(&file.path, file.old_text(), file.new_text())?;
        }
        for link in links::killed(links_before, &self.files) {
            let path = link
                .led_to
                .as_ref()
                .filter(|page| {
                    self.files
                        .iter()
                        .any(|file| file.old_path() == *page && (file.text.is_none() || file.renamed_from.is_some()))
                })
                .unwrap_or(&link.from);
            if !overruled(path, Check::Links) {
                return blocked(path, link.to_string());
            }
        }
        for change in self.chosen.iter().filter(|change| {
            !change.kept_in.is_empty() && (change.lines().is_empty() || change.action == Action::Delete)
        }) {
            let mut remaining = String::new();
            for path in change.kept_in.iter().chain([&change.path]) {
                remaining.extend([self.text_after(path).await?.unwrap_or_default(), "\n".into()]);
            }
            let removed = change.removes.join("\n");
            let is_listed = |line: &str| change.losses.iter().any(|loss| loss.line == line.trim());
            if let Some(line) = outline(&removed)
                .iter()
                .find(|line| line.states_something() && !is_listed(line.text) && !lives_on_in(line.text, &remaining))
            {
                return blocked(
                    &change.path,
                    format!("it removes “{}”, and the note that was to keep that does not", line.text.trim()),
                );
            }
        }
        Ok(None)
    }

    /// Each change is conditional on the version that it was merged with, and on the notes that
    /// keep what it removes.
    async fn writes(&self, scope: &Scope) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for keeper in self.files.iter().flat_map(|file| &file.kept_in).collect::<BTreeSet<_>>() {
            changes.push(Change::require(scope.outer(keeper)?, self.now.head(keeper, None).await?.map(|head| head.id)));
        }
        // Deletions and moves free the paths that new notes may need.
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|file| (file.text.is_some(), file.base.is_none()));
        for file in files {
            let (path, old_path) = (scope.outer(&file.path)?, scope.outer(file.old_path())?);
            let change = match (file.base, &file.text) {
                (None, _) => Change::write(path, file.new_text()).when(Absent),
                (Some(base), None) => Change::delete(old_path).when(base),
                (Some(base), Some(text)) => Change::update(old_path, Some(path), Some(text.into())).when(base),
            };
            changes.push(change.because(&file.reason).citing(scope.outer_evidence(&file.evidence)?));
        }
        Ok(changes)
    }
}
