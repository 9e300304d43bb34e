//! Where each change of a proposal stands, worked out from the notes as they are now.

use std::collections::{HashMap, HashSet};

use crate::{
    Memory, MemoryId, Query, Result, Store, StoreExt,
    dream::{
        Action, FileChange, Held, Job, Proposal, ProposedChange, Review, State,
        ledger::proposals::base_text,
        lines::wording_but_links,
        proposal::{by_note, patch, with_followers},
    },
    error::if_found,
    merge,
};

/// How far back to look for who undid a change.
const MOST_VERSIONS: usize = 50;

/// One note of a proposal, when the dream began and now.
pub(super) struct NoteNow {
    /// `None` if it was redacted, erased from or pruned; empty for a new note.
    pub base: Option<String>,
    pub current: Option<Memory>,
    memory: Option<MemoryId>,
}

impl NoteNow {
    /// `changes` are all to one note.
    pub async fn of(store: &dyn Store, changes: &[&ProposedChange]) -> Result<Self> {
        let moved_from = changes
            .iter()
            .find_map(|change| if let Action::MoveFrom(from) = &change.action { Some(from) } else { None });
        let (path, version) = (&changes[0].path, changes[0].place.base);
        let by_version = match version {
            Some(version) => if_found(store.version(version).await)?.map(|record| record.memory_id),
            None => None,
        };
        let memory = match by_version {
            Some(memory) => Some(memory),
            None => if_found(store.memory_at(moved_from.unwrap_or(path)).await)?,
        };
        // A note that was once at a new note's path is another one, unless this proposal made it.
        let is_followed = version.is_some() || changes.iter().any(|change| change.state == State::Applied);
        let current = match memory.filter(|_| is_followed) {
            Some(memory) => if_found(store.read_memory(memory).await)?,
            None => store.get(path).await?,
        };
        Ok(Self {
            base: if version.is_some() { base_text(store, version).await? } else { Some(String::new()) },
            current,
            memory,
        })
    }

    /// The note's text once `chosen` are made on top of the `applied` ones, or `None` if they delete
    /// it. Fails with what has happened to the note that they no longer fit.
    pub fn after(
        &self,
        applied: &[&ProposedChange],
        chosen: &[&ProposedChange],
    ) -> Result<Option<String>, &'static str> {
        let deletion = chosen.iter().find(|change| change.action == Action::Delete);
        let current = match (&self.current, deletion) {
            (Some(current), Some(deletion))
                if lines(current.text.lines()) != lines(deletion.removes.iter().map(String::as_str)) =>
            {
                return Err("was edited since the dream, which would delete it");
            }
            (_, Some(_)) => return Ok(None),
            (Some(current), None) => current.text.as_str(),
            (None, None) if chosen.iter().all(|change| change.place.base.is_none()) => "",
            (None, None) => return Err("was deleted since the dream"),
        };
        let has_position = |change: &&ProposedChange| change.place.lines.is_some();
        let (placed, unplaced): (Vec<_>, Vec<_>) = chosen.iter().copied().partition(has_position);
        let applied: Vec<_> = applied.iter().copied().filter(has_position).collect();
        let present = lines(current.lines());
        let still_has_lines =
            placed.iter().all(|change| lines(change.removes.iter().map(String::as_str)).is_subset(&present));
        let merged = self.base.as_deref().filter(|_| still_has_lines).and_then(|base| {
            let (start, dreamed) =
                (patch::by_position(base, &applied)?, patch::by_position(base, &[&applied[..], &placed].concat())?);
            if start == current { Some(dreamed) } else { merge::text(&start, &dreamed, current) }
        });
        // Someone may have made the same change meanwhile.
        let unmade = placed.iter().copied().filter(|change| !stands(change, self.current.as_ref()));
        let text = merged.or_else(|| patch::by_text(current, unmade)).and_then(|text| patch::by_text(&text, unplaced));
        text.map(Some).ok_or("was edited since the dream, in the same lines")
    }

    /// Who took an applied change back, and why.
    async fn undone(
        &self,
        store: &dyn Store,
        change: &ProposedChange,
        past: &mut Option<Vec<(crate::Record, Option<Memory>)>>,
    ) -> Result<State> {
        if let (None, Some(memory)) = (&past, self.memory) {
            let records = store.versions(&Query { limit: MOST_VERSIONS, ..Query::of(memory) }).await?;
            let mut texts: HashMap<_, _> = store
                .load_sound(records.clone())
                .await?
                .memories
                .into_iter()
                .map(|note| (note.record.id, note))
                .collect();
            *past = Some(
                records
                    .into_iter()
                    .map(|record| (texts.remove(&record.id), record))
                    .map(|(text, record)| (record, text))
                    .collect(),
            );
        }
        let pair = past.as_deref().unwrap_or_default().windows(2).find(|pair| stands(change, pair[1].1.as_ref()));
        let (by, reason) = pair
            .map(|pair| (pair[0].0.created_by.clone(), pair[0].0.message.as_deref().unwrap_or_default().to_owned()))
            .unzip();
        Ok(State::Undone { by, reason: reason.unwrap_or_default() })
    }
}

fn lines<'t>(lines: impl Iterator<Item = &'t str>) -> HashSet<&'t str> {
    lines.map(|line| line.trim_start_matches(crate::text::BOM).trim()).filter(|line| !line.is_empty()).collect()
}

/// Whether `note` is as `change` would leave it.
fn stands(change: &ProposedChange, note: Option<&Memory>) -> bool {
    let Some(note) = note else {
        return change.action == Action::Delete
            || change.action == Action::Edit && change.lines().is_empty() && !change.removes.is_empty();
    };
    let (present, added) = (lines(note.text.lines()), lines(change.lines().iter().map(String::as_str)));
    let gone = &lines(change.removes.iter().map(String::as_str)) - &added;
    // A later dream may have mended its links, or it may itself only have done that.
    let is_relinked = |line: &&str| {
        gone.is_disjoint(&present)
            && line.contains('[')
            && present.iter().any(|now| wording_but_links(now) == wording_but_links(line))
    };
    match &change.action {
        Action::Delete => false,
        Action::MoveFrom(from) => note.path != *from,
        Action::Edit if added.is_empty() => gone.is_disjoint(&present) || change.kept_in.contains(&change.path),
        Action::Edit => added.iter().all(|line| present.contains(line) || is_relinked(line)),
    }
}

/// Gives each change its state, and the proposal its `files` and `held`.
pub(in crate::dream) async fn work_out(store: &dyn Store, job: &Job, proposal: &mut Proposal) -> Result<()> {
    let taken: HashSet<_> = job.taken.iter().collect();
    for change in &mut proposal.changes {
        // The first release recorded only which notes were applied.
        let is_in_applied_note = taken.is_empty() && change.hold.is_none() && job.applied.contains(&change.path);
        if taken.contains(&change.number) || is_in_applied_note {
            change.state = State::Applied;
        } else if change.state.is_waiting() && matches!(job.review, Some(Review::Discarded | Review::Reverted)) {
            change.state = State::Discarded;
        }
    }
    let (mut states, mut bases) = (HashMap::new(), HashMap::new());
    for changes in by_note(&proposal.changes) {
        let (note, mut past) = (NoteNow::of(store, &changes).await?, None);
        let (applied, undone): (Vec<&ProposedChange>, Vec<_>) = changes
            .iter()
            .filter(|change| change.state == State::Applied)
            .partition(|change| stands(change, note.current.as_ref()));
        for change in undone {
            states.insert(change.number, note.undone(store, change, &mut past).await?);
        }
        let waiting: Vec<_> = changes.iter().copied().filter(|change| change.state.is_waiting()).collect();
        let all_fit = waiting.is_empty() || note.after(&applied, &waiting).is_ok();
        for change in waiting.iter().filter(|_| !all_fit) {
            // A held change may replace a line that another of this proposal adds.
            let earlier = waiting.iter().filter(|other| {
                change.place.lines.is_none() && other.adds.iter().any(|line| change.removes.contains(line))
            });
            if let Err(cause) = note.after(&applied, &Vec::from_iter(earlier.chain([change]).copied())) {
                states.insert(change.number, State::Conflicts { cause: format!("{} {cause}", change.path) });
            }
        }
        bases.insert(changes[0].place.base, note.base);
    }
    proposal
        .changes
        .iter_mut()
        .for_each(|change| change.state = states.remove(&change.number).unwrap_or(change.state.clone()));
    let can_lead: HashSet<_> = proposal
        .changes
        .iter()
        .filter(|c| c.state.is_waiting() || c.state == State::Applied)
        .map(|c| c.number)
        .collect();
    let is_orphan = |change: &&mut ProposedChange| {
        change.state.is_waiting()
            && !change.follows.is_empty()
            && !change.follows.iter().any(|leader| can_lead.contains(leader))
    };
    proposal.changes.iter_mut().filter(is_orphan).for_each(|change| change.state = State::Discarded);
    summarise(proposal, |base| bases.get(&base).cloned().flatten().filter(|_| base.is_some()));
    Ok(())
}

/// Fills in `files` and `held`, given the text of each base.
pub(in crate::dream) fn summarise(proposal: &mut Proposal, base: impl Fn(Option<crate::VersionId>) -> Option<String>) {
    let counts = |change: &ProposedChange| match change.state {
        State::Applied | State::Undone { .. } => true,
        State::Rejected { .. } => false,
        _ => change.hold.is_none() && change.follows.is_empty(),
    };
    let notes = by_note(with_followers(&proposal.changes, counts));
    proposal.files = notes.iter().filter_map(|changes| FileChange::of(changes, base(changes[0].place.base))).collect();
    proposal.held = proposal.changes.iter().filter_map(Held::of).collect();
}
