//! Every record of a store in RAM, arranged to answer each kind of read.

use std::{
    collections::{BTreeMap, HashMap},
    ops::{Bound, RangeInclusive},
};

use crate::{
    CommitId, Listing, MemoryId, MemoryPath, Position, Prefix, Query, Receipt, Record, Result, Status, StoreUsage,
    VersionId,
    rules::{State, Step},
};

/// Versions are keyed by their sequence numbers throughout.
#[derive(Default)]
pub(crate) struct Index {
    pub status: Status,
    /// Boxed, because appending leaves a B-tree's nodes half empty.
    versions: BTreeMap<u64, Box<Record>>,
    paths: BTreeMap<MemoryPath, Vec<PathEntry>>,
    memories: HashMap<MemoryId, Vec<u64>>,
    commits: HashMap<CommitId, Position>,
}

/// The time for which a version was current at a path.
struct PathEntry {
    sequence: u64,
    /// The position at which it stopped being current.
    until: Position,
}

const STILL_CURRENT: Position = Position::MAX;

impl Index {
    /// Applies one step, and names the versions whose content it removed.
    pub fn apply(&mut self, step: &Step) -> Vec<VersionId> {
        match step {
            Step::Append { record, vacates, .. } => {
                let left = vacates.as_ref().and_then(|(id, path)| {
                    self.paths.get_mut(path)?.iter_mut().rfind(|entry| entry.sequence == id.sequence())
                });
                left.into_iter().for_each(|entry| entry.until = record.position());
                let sequence = record.id.sequence();
                if let Some(path) = record.live_path() {
                    self.paths.entry(path.clone()).or_default().push(PathEntry { sequence, until: STILL_CURRENT });
                }
                self.memories.entry(record.memory_id).or_default().push(sequence);
                self.commits.insert(record.commit_id, record.position());
                self.versions.insert(sequence, Box::new(record.clone()));
                Vec::new()
            }
            Step::Redact { record, forgets } => {
                if let Some(path) = forgets {
                    self.forget(path, &[record.id.sequence()]);
                }
                self.versions.insert(record.id.sequence(), Box::new(record.clone()));
                record.content_sha256.is_none().then_some(record.id).into_iter().collect()
            }
            Step::Prune { memory, through } => self.prune(*memory, *through),
        }
    }

    /// Takes `status` as that of the steps applied so far, counting what they hold if it does not say.
    pub fn set_status(&mut self, status: Status) {
        self.status = status.with_usage(status.usage().unwrap_or_else(|| {
            let mut usage = StoreUsage::default();
            self.versions.values().for_each(|record| usage.add_past(record));
            let heads = self.paths.values().filter_map(|entries| self.current_at(entries, STILL_CURRENT - 1));
            heads.for_each(|head| usage.make_current(head));
            usage
        }));
    }

    /// Notes a commit that was applied, although its versions have been pruned.
    pub fn remember(&mut self, commit: CommitId, position: Position) {
        self.commits.insert(commit, position);
    }

    fn prune(&mut self, memory: MemoryId, through: u64) -> Vec<VersionId> {
        let mut kept = self.memories.remove(&memory).unwrap_or_default();
        let dropped: Vec<_> = kept.drain(..kept.partition_point(|&sequence| sequence <= through)).collect();
        if !kept.is_empty() {
            self.memories.insert(memory, kept);
        }
        let records: Vec<_> = dropped.iter().filter_map(|sequence| self.versions.remove(sequence)).collect();
        let mut paths: Vec<_> = records.iter().filter_map(|record| record.live_path()).collect();
        paths.dedup();
        paths.into_iter().for_each(|path| self.forget(path, &dropped));
        records.iter().map(|record| record.id).collect()
    }

    fn forget(&mut self, path: &MemoryPath, sorted: &[u64]) {
        let Some(entries) = self.paths.get_mut(path) else { return };
        entries.retain(|entry| sorted.binary_search(&entry.sequence).is_err());
        if entries.is_empty() {
            self.paths.remove(path);
        }
    }

    pub fn record(&self, id: VersionId) -> Option<&Record> {
        self.get(id.sequence()).filter(|record| record.id == id)
    }

    fn get(&self, sequence: u64) -> Option<&Record> {
        self.versions.get(&sequence).map(Box::as_ref)
    }

    /// The position that a read is of.
    fn resolve(&self, at: Option<Position>) -> Result<Position> {
        at.map_or(Ok(STILL_CURRENT - 1), |at| self.status.check_readable(at).map(|()| at))
    }

    fn current_at(&self, entries: &[PathEntry], at: Position) -> Option<&Record> {
        let arrived = entries.partition_point(|entry| VersionId::position_of(entry.sequence) <= at);
        self.get(entries[..arrived].last().filter(|entry| entry.until > at)?.sequence)
    }

    pub fn head_at(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        let at = self.resolve(at)?;
        Ok(self.paths.get(path).and_then(|entries| self.current_at(entries, at)).cloned())
    }

    pub fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        let at = self.resolve(listing.at)?;
        let paths = self.paths.range::<str, _>((Bound::Excluded(listing.start()), Bound::Unbounded));
        let inside = paths.take_while(|(path, _)| listing.prefix.contains(path));
        Ok(inside.filter_map(|(_, entries)| self.current_at(entries, at)).take(listing.limit).cloned().collect())
    }

    pub fn versions(&self, query: &Query) -> Vec<Record> {
        let Some(range) = query.sequences() else { return Vec::new() };
        if let Some(memory) = query.memory {
            let sequences = within(self.memories.get(&memory), range, |&sequence| sequence);
            select(query, sequences.iter().filter_map(|&sequence| self.get(sequence)))
        } else if let Some(path) = &query.path {
            let entries = within(self.paths.get(path), range, |entry| entry.sequence);
            select(query, entries.iter().filter_map(|entry| self.get(entry.sequence)))
        } else if let Some(commit) = query.commit {
            self.commits.get(&commit).map_or(Vec::new(), |&at| select(query, self.span(VersionId::sequences_at(at))))
        } else {
            select(query, self.span(range))
        }
    }

    fn span(&self, sequences: RangeInclusive<u64>) -> impl DoubleEndedIterator<Item = &Record> {
        self.versions.range(sequences).map(|(_, record)| &**record)
    }
}

fn within<T>(sorted: Option<&Vec<T>>, range: RangeInclusive<u64>, key: impl Fn(&T) -> u64) -> &[T] {
    let sorted = sorted.map_or(&[][..], Vec::as_slice);
    &sorted[sorted.partition_point(|item| key(item) < *range.start())
        ..sorted.partition_point(|item| key(item) <= *range.end())]
}

fn select<'r>(query: &Query, mut candidates: impl DoubleEndedIterator<Item = &'r Record>) -> Vec<Record> {
    std::iter::from_fn(|| if query.oldest_first { candidates.next() } else { candidates.next_back() })
        .filter(|record| query.matches(record))
        .take(query.limit)
        .cloned()
        .collect()
}

impl State for Index {
    fn status(&self) -> Result<Status> {
        Ok(self.status)
    }

    fn receipt(&self, commit: CommitId) -> Result<Option<Receipt>> {
        let replay = |&at| Receipt::replay(commit, at, self.span(VersionId::sequences_at(at)).cloned().collect());
        Ok(self.commits.get(&commit).map(replay))
    }

    fn head(&self, path: &MemoryPath) -> Result<Option<Record>> {
        self.head_at(path, None)
    }

    fn first_in(&self, folder: &Prefix, after: &str) -> Result<Option<Record>> {
        Ok(self.list(&Listing { after: Some(after.into()), limit: 1, ..Listing::of(folder.clone()) })?.pop())
    }

    fn latest(&self, memory: MemoryId) -> Result<Option<Record>> {
        Ok(self.memories.get(&memory).and_then(|sequences| self.get(*sequences.last()?)).cloned())
    }

    fn version(&self, id: VersionId) -> Result<Option<Record>> {
        Ok(self.record(id).cloned())
    }
}
