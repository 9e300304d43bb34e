//! Cutting the change to a note into the smallest parts that make sense alone.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::{Action, FileChange, Place, Positions, ProposedChange};
use crate::{
    dream::lines::{Kind, Line, Pool, Subject, wording, wording_but_links},
    text::line_ending,
};

/// After this long, the comparison of two texts settles for a coarser answer.
const DIFF_TIME: Duration = Duration::from_secs(5);

/// A line of the old text that is removed, or one of the new text that is added.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Side {
    Old(usize),
    New(usize),
}

/// The changed lines, and which of them belong together.
struct Groups<'n> {
    old: &'n [Line<'n>],
    new: &'n [Line<'n>],
    /// Each run of removed lines, with the lines that are added in its place.
    hunks: Vec<(Range<usize>, Range<usize>)>,
    leaders: BTreeMap<Side, Side>,
}

/// The parts of `file`, whose texts have the outlines `old` and `new`. A replaced line stays with its
/// replacement, and a rule with its reason. Each part has the quotes for its own lines.
pub(in crate::dream) fn split(file: &FileChange, old: &[Line], new: &[Line]) -> Vec<ProposedChange> {
    let whole = ProposedChange {
        reason: file.reason.clone(),
        place: Place { base: file.base, lines: Some(Positions::default()), depth: 0 },
        ..ProposedChange::to(file.path.clone())
    };
    let Some(text) = &file.text else {
        let (removes, evidence) = (old.iter().map(|line| line.text.into()).collect(), file.evidence.clone());
        let place = Place {
            depth: 0,
            base: file.base,
            lines: Some(Positions { removed: (0..old.len()).collect(), ..Positions::default() }),
        };
        return vec![ProposedChange { action: Action::Delete, removes, evidence, place, ..whole }];
    };
    let mut groups = Groups::of(old, new);
    groups.join_parts();
    groups.pair_replacements(file);
    groups.attach_blanks();
    let before: HashMap<_, _> =
        groups.hunks.iter().flat_map(|(gone, added)| added.clone().map(|at| (at, gone.start))).collect();
    let mut parts = BTreeMap::<Side, ProposedChange>::new();
    for side in groups.leaders.keys().copied() {
        let part = parts.entry(groups.leader(side)).or_insert_with(|| whole.clone());
        let positions = part.place.lines.get_or_insert_default();
        match side {
            Side::Old(at) => {
                part.removes.push(old[at].text.into());
                positions.removed.push(at);
            }
            Side::New(at) => {
                part.adds.push(new[at].text.into());
                positions.added.push((before[&at], at));
                positions.crlf = !file.old_text().contains('\n') && line_ending(text) == "\r\n";
                positions.open = at + 1 == new.len() && !text.ends_with('\n');
            }
        }
    }
    let mut parts: Vec<_> = parts.into_values().collect();
    parts.sort_by_key(|part| {
        part.place.lines.as_ref().and_then(|at| at.added.first().copied().or(at.removed.first().map(|&line| (line, 0))))
    });
    share_evidence(file, &mut parts);
    let moved =
        file.renamed_from.clone().map(|from| ProposedChange { action: Action::MoveFrom(from), ..whole.clone() });
    let made_empty = (file.base.is_none() && parts.is_empty()).then_some(whole);
    moved.into_iter().chain(made_empty).chain(parts).collect()
}

/// Gives each quote to the parts with its line, under that line's exact text.
fn share_evidence(file: &FileChange, parts: &mut [ProposedChange]) {
    let mut owners = BTreeMap::<String, Vec<(usize, String)>>::new();
    for (at, part) in parts.iter().enumerate() {
        part.adds
            .iter()
            .chain(&part.removes)
            .for_each(|line| owners.entry(wording(line)).or_default().push((at, line.trim().into())));
    }
    for evidence in &file.evidence {
        let cited = wording(&evidence.line);
        let holding = || owners.iter().find(|(line, _)| line.contains(&cited)).map(|(_, owners)| owners);
        for (at, line) in owners.get(&cited).or_else(holding).into_iter().flatten().filter(|_| !cited.is_empty()) {
            let evidence = crate::Evidence { line: line.clone(), ..evidence.clone() };
            if !parts[*at].evidence.contains(&evidence) {
                parts[*at].evidence.push(evidence);
            }
        }
    }
}

impl<'n> Groups<'n> {
    fn of(old: &'n [Line<'n>], new: &'n [Line<'n>]) -> Self {
        let [before, after] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| line.text)));
        let steps = capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(Instant::now() + DIFF_TIME));
        let (mut hunks, mut reached) = (Vec::new(), (0, 0));
        let kept = steps
            .iter()
            .filter(|step| matches!(step, DiffOp::Equal { .. }))
            .map(|step| (step.old_range(), step.new_range()));
        for (kept_old, kept_new) in kept.chain([(old.len()..old.len(), new.len()..new.len())]) {
            hunks.push((reached.0..kept_old.start, reached.1..kept_new.start));
            reached = (kept_old.end, kept_new.end);
        }
        let sides =
            hunks.iter().flat_map(|(gone, added)| gone.clone().map(Side::Old).chain(added.clone().map(Side::New)));
        Self { old, new, leaders: sides.map(|side| (side, side)).collect(), hunks }
    }

    fn line(&self, side: Side) -> &Line<'n> {
        match side {
            Side::Old(at) => &self.old[at],
            Side::New(at) => &self.new[at],
        }
    }

    fn leader(&self, mut side: Side) -> Side {
        while let Some(&next) = self.leaders.get(&side).filter(|next| **next != side) {
            side = next;
        }
        side
    }

    fn join(&mut self, one: Side, other: Side) {
        let (one, other) = (self.leader(one), self.leader(other));
        self.leaders.insert(one.max(other), one.min(other));
    }

    /// Front matter is one part; a reason or a block of code goes with its rule; and items go with the
    /// item that they were nested in when that is removed.
    fn join_parts(&mut self) {
        let mut firsts = HashMap::new();
        for side in Vec::from_iter(self.leaders.keys().copied()) {
            let line = *self.line(side);
            let whole = match side {
                _ if line.kind == Kind::FrontMatter => Some(None),
                Side::Old(_) => {
                    let parent = line.nested_in.map(Side::Old).filter(|parent| self.leaders.contains_key(parent));
                    line.part_of.map(Side::Old).or(parent).map(Some)
                }
                Side::New(_) => line.part_of.map(|whole| Some(Side::New(whole))),
            };
            if let Some(whole) = whole {
                let changed = whole.filter(|whole| self.leaders.contains_key(whole));
                self.join(side, changed.unwrap_or(*firsts.entry(whole).or_insert(side)));
            }
        }
    }

    /// Joins each removed line to the added one that most likely takes its place.
    fn pair_replacements(&mut self, file: &FileChange) {
        let is_head = |line: &Line| !matches!(line.kind, Kind::Blank | Kind::Frame | Kind::FrontMatter);
        let mut quotes = HashMap::<String, Vec<&str>>::new();
        file.evidence.iter().for_each(|each| quotes.entry(wording(&each.line)).or_default().push(&each.quote));
        let quotes_of = |line: &Line| quotes.get(&wording(line.text)).map_or(&[][..], Vec::as_slice);
        let (mut pool, mut subjects, mut moved) = (Pool::default(), HashMap::new(), HashMap::new());
        let removes_any = self.hunks.iter().any(|(gone, _)| !gone.is_empty());
        for at in
            self.hunks.iter().flat_map(|(_, added)| added.clone()).filter(|&at| removes_any && is_head(&self.new[at]))
        {
            pool.add(at, subjects.entry(at).or_insert(Subject::of_claim(self.new[at].text)));
            moved.entry(wording_but_links(self.new[at].text)).or_insert_with(Vec::new).push(at);
        }
        for (gone, added) in self.hunks.clone() {
            let [gone, added] = [(gone, self.old), (added, self.new)]
                .map(|(range, lines)| Vec::from_iter(range.filter(|&at| is_head(&lines[at]))));
            for (nth, &at) in gone.iter().enumerate() {
                let (line, subject) = (&self.old[at], Subject::of_claim(self.old[at].text));
                let in_its_place = added.get(nth).copied().filter(|_| added.len() == gone.len());
                let score = |other: usize| {
                    let is_quoted = quotes_of(&self.new[other])
                        .iter()
                        .any(|quote| quotes_of(line).contains(quote) || *quote == line.text.trim());
                    let (share, is_near) = (subject.covered_by(&subjects[&other]), added.binary_search(&other).is_ok());
                    let is_only = Some(other) == in_its_place && (gone.len() == 1 || line.kind != Kind::Claim);
                    let fits = is_quoted && share > 0.0
                        || is_only && (is_quoted || quotes_of(line).is_empty())
                        || share >= if is_near { 0.3 } else { 0.6 };
                    let is_same_kind = line.states_something() == self.new[other].states_something();
                    let bonus = f32::from(u8::from(is_quoted))
                        + 0.2 * f32::from(u8::from(is_near) + u8::from(Some(other) == in_its_place));
                    (fits && is_same_kind).then_some((share + bonus, other))
                };
                let same_words = moved.get(&wording_but_links(line.text)).map_or(&[][..], Vec::as_slice);
                let same_words =
                    in_its_place.filter(|other| same_words.contains(other)).or(same_words.first().copied());
                let candidates =
                    pool.near(&subject).into_iter().take(8).chain(added.iter().copied().take(32)).chain(in_its_place);
                let best = || candidates.filter_map(score).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other);
                let is_part = line.part_of.is_some_and(|whole| self.leaders.contains_key(&Side::Old(whole)));
                if let Some(other) = same_words.or_else(|| best().filter(|_| !is_part)) {
                    self.join(Side::Old(at), Side::New(other));
                }
            }
        }
    }

    /// A blank line or a rule goes with the heading before it, and else with what comes after.
    fn attach_blanks(&mut self) {
        for (gone, added) in self.hunks.clone() {
            let run: Vec<_> = gone.map(Side::Old).chain(added.map(Side::New)).collect();
            let is_filler = |groups: &Self, side: Side| {
                matches!(groups.line(side).kind, Kind::Blank | Kind::Frame) && groups.leader(side) == side
            };
            let fillers: Vec<_> = run.iter().map(|&side| is_filler(self, side)).collect();
            let (mut previous, mut next) = (None::<Side>, 0);
            for (at, &side) in run.iter().enumerate() {
                if !fillers[at] {
                    previous = Some(side);
                    continue;
                }
                next = (next.max(at)..run.len()).find(|&later| !fillers[later]).unwrap_or(run.len());
                let is_new = |side: &Side| matches!(side, Side::New(_));
                let after = run.get(next).copied().filter(|after| is_new(after) == is_new(&side));
                let heading = previous.filter(|&before| {
                    matches!(self.line(before).kind, Kind::Heading | Kind::FrontMatter)
                        && is_new(&before) == is_new(&side)
                });
                self.join(side, heading.or(after).or(previous).or(run.get(next).copied()).unwrap_or(run[0]));
            }
        }
    }
}
