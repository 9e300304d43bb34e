//! A line goes only if what it says lives on, or for evidence on the same subject.

use std::collections::{BTreeSet, HashSet};

use futures_util::TryStreamExt;

use super::values;
use crate::{
    MemoryPath, Prefix, Result, Source, StoreExt,
    dream::{
        Action, Check, Hold, Loss,
        gate::{Batch, Ground, batch::Entry},
        lines::{Line, Pool, Subject, prose, reversed_in, wording},
    },
    text,
    words::values::Statement,
};

/// A line is reworded, and not replaced, if this share of its words lives on with all its values.
const WORDS_KEPT: f32 = 0.6;
/// Evidence with two words of a line is on its subject if those are this share of it.
const WORDS_IN_COMMON: f32 = 0.2;
/// Dropping more than this many lines and a third of a store's text is a fault, whatever the reason.
const FEW_LINES: usize = 3;

/// A line of the result that may keep what a removed one says.
struct Keeper {
    path: MemoryPath,
    text: String,
    /// The entry that adds it.
    added_by: Option<usize>,
}

/// The lines of the changed notes and of the notes that are cited, as they end up.
#[derive(Default)]
struct Keepers {
    lines: Vec<Keeper>,
    pool: Pool,
    verbatim: HashSet<(MemoryPath, String)>,
    loaded: HashSet<MemoryPath>,
}

impl Keepers {
    fn add(&mut self, path: &MemoryPath, text: &str, added_by: Option<usize>) {
        self.pool.add(self.lines.len(), &Subject::of(&prose(text)));
        self.verbatim.extend(added_by.is_none().then(|| (path.clone(), wording(text))));
        self.lines.push(Keeper { path: path.clone(), text: text.into(), added_by });
    }

    async fn load(&mut self, batch: &Batch<'_>, path: &MemoryPath) -> Result<()> {
        if !self.loaded.insert(path.clone()) {
            return Ok(());
        }
        let adding = batch.entries.iter().filter(|entry| entry.change.path == *path);
        let added: HashSet<_> = adding.flat_map(|entry| &entry.change.adds).map(String::as_str).collect();
        let note = batch.text_after(path).await?.unwrap_or_default();
        text::lines(&note).filter(|line| !added.contains(line)).for_each(|line| self.add(path, line, None));
        Ok(())
    }
}

/// Exempts the removed lines whose content is kept elsewhere. For the others, it lists what would be lost.
pub async fn check(batch: &mut Batch<'_>) -> Result<()> {
    let mut keepers = Keepers::default();
    if batch.entries.iter().any(|entry| !entry.removed.is_empty()) {
        for (at, entry) in batch.entries.iter().enumerate() {
            entry.change.adds.iter().for_each(|line| keepers.add(&entry.change.path, line, Some(at)));
        }
    }
    for at in 0..batch.entries.len() {
        let mut notes = cited_notes(&batch.entries[at]);
        notes.insert(batch.entries[at].change.path.clone());
        for path in notes.iter().filter(|_| !batch.entries[at].removed.is_empty()) {
            keepers.load(batch, path).await?;
        }
        let removed = std::mem::take(&mut batch.entries[at].removed);
        for &(place, line) in &removed {
            if let Some(path) =
                notes.iter().find(|&path| keepers.verbatim.contains(&(path.clone(), wording(line.text))))
            {
                let kept_in = &mut batch.entries[at].change.kept_in;
                kept_in.extend((!kept_in.contains(path)).then(|| path.clone()));
                continue;
            }
            let is_part = [line.part_of, line.nested_in]
                .into_iter()
                .flatten()
                .any(|whole| batch.entries[at].change.place.lines.iter().any(|at| at.removed.contains(&whole)));
            let heirs = heirs(batch, at, &line, &keepers, &notes);
            let remains = Remains::of(line.text, &heirs);
            let hold = if remains.is_reworded || is_part || batch.gate.is_withdrawn(line.text) {
                None
            } else {
                lacks_evidence(batch, at, &line, &heirs)
            };
            let entry = &mut batch.entries[at];
            entry.hold(batch.gate, line.text, hold);
            if entry.change.reason.is_empty() && remains.loss.is_some() {
                entry.change.hold_for(Hold::fault(
                    Check::Losses,
                    format!("it drops “{}” and gives no reason", line.text.trim()),
                ));
            }
            heirs.iter().for_each(|heir| keep_in(entry, at, heir));
            entry.change.losses.extend(remains.loss);
            entry.removed.extend((!remains.is_whole).then_some((place, line)));
        }
    }
    Ok(())
}

fn cited_notes(entry: &Entry) -> BTreeSet<MemoryPath> {
    let path = |ground: &Ground| {
        if let Source::Memory { path, .. } = &ground.evidence.source { path.parse().ok() } else { None }
    };
    entry.grounds.iter().filter_map(path).collect()
}

fn keep_in(entry: &mut Entry, at: usize, keeper: &Keeper) {
    let change = &mut entry.change;
    change.needs.extend(keeper.added_by.filter(|other| *other != at && !change.needs.contains(other)));
    change
        .kept_in
        .extend((keeper.path != change.path && !change.kept_in.contains(&keeper.path)).then(|| keeper.path.clone()));
}

/// The lines that take the place of `line`: the change's own, those that quote it or rest on the same
/// quotes, those that it cites, and any that is added with most of its words.
fn heirs<'k>(
    batch: &Batch,
    at: usize,
    line: &Line,
    keepers: &'k Keepers,
    notes: &BTreeSet<MemoryPath>,
) -> Vec<&'k Keeper> {
    let (entry, said) = (&batch.entries[at], Subject::of(&prose(line.text)));
    let is_heir = |keeper: &&Keeper| match keeper.added_by {
        Some(adder) if adder == at => true,
        Some(adder) => {
            let mut grounds = batch.entries[adder].grounds_for(&keeper.text).into_iter();
            let is_tied = grounds.any(|theirs| {
                theirs.quote() == line.text.trim()
                    || entry.grounds_for(line.text).iter().any(|own| own.quote() == theirs.quote())
            });
            let is_needed = entry.change.adds.is_empty() || keeper.path == entry.change.path;
            is_needed && (is_tied || entry.change.adds.is_empty() && shares_most(&said, &keeper.text))
        }
        None => notes.contains(&keeper.path) && entry.grounds.iter().any(|ground| keeper.text.contains(ground.quote())),
    };
    let own = keepers.lines.iter().filter(|keeper| keeper.added_by == Some(at));
    let near = keepers
        .pool
        .near(&said)
        .into_iter()
        .take(16)
        .map(|id| &keepers.lines[id])
        .filter(|keeper| keeper.added_by != Some(at));
    let mut heirs: Vec<_> = own.collect();
    for keeper in near.filter(is_heir) {
        let lacking = said.without(&heirs.iter().map(|heir| prose(&heir.text)).collect());
        heirs.extend((lacking.shared(&Subject::of(&prose(&keeper.text))) > 0).then_some(keeper));
    }
    heirs
}

/// Whether `other` has most of the words that were `said`, or consists of them.
fn shares_most(said: &Subject, other: &str) -> bool {
    let other = Subject::of(&prose(other));
    said.covered_by(&other) >= WORDS_KEPT || said.shared(&other) >= 2 && other.covered_by(said) >= WORDS_KEPT
}

/// How much of a removed line its heirs keep.
struct Remains {
    is_whole: bool,
    is_reworded: bool,
    loss: Option<Loss>,
}

impl Remains {
    fn of(line: &str, heirs: &[&Keeper]) -> Self {
        let (text, after) = (prose(line), Vec::from_iter(heirs.iter().map(|heir| prose(&heir.text))).join("\n"));
        let (said, kept) = (Subject::of(&text), Subject::of(&after));
        let (own, remaining) = (Statement::new(&text, None), [Statement::new(&after, None)]);
        let mut items: Vec<_> =
            values::missing(&own, &remaining).map(|item| item.trim_matches('`').to_owned()).collect();
        let has_values = items.is_empty();
        let names = said
            .names_missing_from(&kept, &text)
            .into_iter()
            .filter(|name| !items.iter().any(|item| item.contains(name)));
        items.extend(names.map(String::from).collect::<Vec<_>>());
        let share = if heirs.is_empty() { 0.0 } else { said.covered_by(&kept) };
        let is_reversed = reversed_in(&text, &[&after], 0.0).is_some();
        let is_reworded = has_values && share >= WORDS_KEPT && !is_reversed && !said.names_another_than(&kept);
        let loss =
            (!items.is_empty() || share < WORDS_KEPT || is_reversed).then(|| Loss { line: line.trim().into(), items });
        Self { is_whole: is_reworded && share == 1.0, is_reworded, loss }
    }
}

/// The quotes on which `line` is removed: its own and those of the lines that replace it, but not
/// what the line itself rests on.
pub(super) fn grounds_for_removing<'b>(batch: &'b Batch, at: usize, line: &Line) -> Vec<&'b Ground> {
    let entry = &batch.entries[at];
    let adders = entry.change.needs.iter().map(|&adder| &batch.entries[adder]).filter(|_| entry.change.adds.is_empty());
    let is_for_it = |ground: &&Ground| {
        let is_for_another = entry.change.removes.iter().any(|other| other.trim() == ground.evidence.line)
            && ground.evidence.line != line.text.trim();
        !is_for_another
            && !entry.change.removes.iter().any(|removed| {
                removed.contains(ground.quote()) && matches!(ground.evidence.source, Source::Memory { .. })
            })
    };
    entry.grounds.iter().chain(adders.flat_map(|adder| &adder.grounds)).filter(is_for_it).collect()
}

fn lacks_evidence(batch: &Batch, at: usize, line: &Line, heirs: &[&Keeper]) -> Option<Hold> {
    let (grounds, shown) = (grounds_for_removing(batch, at, line), line.text.trim());
    if grounds.is_empty() && heirs.is_empty() {
        return Some(Hold::fault(
            Check::Losses,
            format!("nothing that it cites bears on “{shown}”, so that must stay"),
        ));
    }
    let (text, said) = (prose(line.text), Subject::of_claim(line.text));
    let texts: Vec<_> =
        grounds.iter().map(|ground| ground.quote()).chain(heirs.iter().map(|heir| heir.text.as_str())).collect();
    let (own, theirs) = (Statement::new(&text, None), Subject::from_iter(&texts));
    let sources: Vec<_> = texts.iter().map(|text| Statement::new(text, None)).collect();
    let lost = values::missing(&own, &sources).next();
    if let (Some(item), []) = (lost, &grounds[..]) {
        return Some(Hold::fault(
            Check::Losses,
            format!("“{item}” would be lost; keep it, or cite what makes it wrong"),
        ));
    }
    let is_named = |value: &&_| sources.iter().any(|source| source.is_given(&own, value));
    let shared = said.shared(&theirs)
        + own.values().iter().filter(|value| value.is_a_quantity() && !value.in_words).filter(is_named).count();
    let is_on_subject = shared >= 2 && (shared >= 3 || said.covered_by(&theirs) >= WORDS_IN_COMMON)
        || shared == 1 && said.without(&theirs).is_empty();
    // "The staging port is 1" is not corrected by "The test port is 2".
    let is_about_another = lost.is_some() && {
        let nearest =
            texts.iter().map(|text| Subject::of_claim(text)).max_by_key(|other| said.shared(other)).unwrap_or_default();
        !said.without(&theirs).is_empty()
            && (said.differs_in_a_word_from(&nearest) || said.names_another_than(&nearest))
    };
    (!is_on_subject || is_about_another || grounds.is_empty()).then(|| {
        Hold::doubt(Check::Losses, format!("its words do not show that what it cites is on the subject of “{shown}”"))
    })
}

/// Holds the changes that drop lines, if together they drop much of the store.
pub async fn limit(batch: &mut Batch<'_>) -> Result<()> {
    let drops =
        |entry: &Entry| entry.change.hold.is_none() && entry.change.adds.is_empty() && entry.change.needs.is_empty();
    let lengths: Vec<_> = batch
        .entries
        .iter()
        .filter(|entry| drops(entry))
        .flat_map(|entry| &entry.change.losses)
        .map(|loss| loss.line.len())
        .collect();
    if lengths.len() <= FEW_LINES {
        return Ok(());
    }
    let (mut notes, mut unseen) = (batch.before.walk(Prefix::root()), 3 * lengths.iter().sum::<usize>());
    while unseen > 0
        && let Some(note) = notes.try_next().await?
    {
        unseen = unseen.saturating_sub(note.content_size_bytes.unwrap_or(0) as usize);
    }
    for entry in batch.entries.iter_mut().filter(|entry| unseen > 0 && drops(entry) && !entry.change.losses.is_empty())
    {
        entry.change.hold_for(Hold::fault(Check::Losses, "the dream would drop more than a third of the store's text"));
    }
    Ok(())
}

/// Holds each change that removes a line which only a held change would add back. Returns whether there was any.
pub fn check_needs(batch: &mut Batch) -> bool {
    let passing = batch.passing();
    let stranded = |at: &usize| batch.entries[*at].change.needs.iter().any(|needed| !passing.contains(needed));
    let stranded: Vec<_> = passing.iter().copied().filter(stranded).collect();
    for &at in &stranded {
        let change = &mut batch.entries[at].change;
        let what = if change.action == Action::Delete { "this note" } else { "this line" };
        change.hold_for(Hold::fault(Check::Losses, format!("the change that was to keep what {what} says is held")));
    }
    !stranded.is_empty()
}

/// Whether `text` still says most of what `line` does.
pub fn lives_on_in(line: &str, text: &str) -> bool {
    Subject::of(&prose(line)).covered_by(&Subject::of(text)) >= WORDS_KEPT / 2.0
}
