//! Keeps a model from writing back text that was erased after it read it.

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasher, RandomState},
};

use parking_lot::Mutex;

use super::Session;
use crate::{Result, Store, StoreExt, VersionId, error::if_found, text::lines, transcript::ERASED};

/// Shorter lines are markup that any note may hold.
const LEAST_BYTES: usize = 6;
const MOST_LINES: usize = 1 << 20;

/// The lines that a model has read or written in one mount, each with a version that held it.
/// They are hashed under a random key, and live in RAM only.
#[derive(Default)]
pub(super) struct Fingerprints {
    key: RandomState,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    versions: HashSet<VersionId>,
    /// Reads only add to this, which is quicker than filing each line.
    unfiled: Vec<(VersionId, Vec<u64>)>,
    filed: HashMap<u64, VersionId>,
}

impl State {
    fn file(&mut self) {
        for (version, prints) in self.unfiled.drain(..) {
            self.filed.extend(prints.into_iter().map(|print| (print, version)));
        }
        if self.filed.len() > MOST_LINES {
            let mut versions: Vec<_> = self.filed.values().copied().collect();
            let middle = *versions.select_nth_unstable(self.filed.len() / 2).1;
            self.filed.retain(|_, version| *version > middle);
            self.versions.retain(|version| *version > middle);
        }
    }
}

impl Fingerprints {
    pub fn note(&self, version: VersionId, text: &str) {
        let mut state = self.state.lock();
        if state.versions.insert(version) {
            state.unfiled.push((version, lines(text).filter_map(|line| self.print(line)).collect()));
        }
        if state.unfiled.len() > 4096 {
            state.file();
        }
    }

    fn print(&self, line: &str) -> Option<u64> {
        Some(line.trim()).filter(|line| line.len() >= LEAST_BYTES).map(|line| self.key.hash_one(line))
    }

    /// Those of `lines` that were in a version since redacted, and are no longer in its memory.
    async fn erased<'l>(&self, store: &dyn Store, lines_to_test: &[&'l str]) -> Result<Vec<&'l str>> {
        let mut suspects = HashMap::<_, Vec<_>>::new();
        {
            let mut state = self.state.lock();
            state.file();
            for &line in lines_to_test {
                if let Some(&version) = self.print(line).and_then(|print| state.filed.get(&print)) {
                    suspects.entry(version).or_default().push(line);
                }
            }
        }
        let mut erased = Vec::new();
        for (version, suspects) in suspects {
            let record = if_found(store.version(version).await)?;
            let Some(record) = record.filter(|record| record.content_sha256.is_none()) else { continue };
            let now =
                if_found(store.read_memory(record.memory_id).await)?.map(|memory| memory.text).unwrap_or_default();
            let kept: HashSet<_> = lines(&now).map(str::trim).collect();
            erased.extend(suspects.into_iter().filter(|line| !kept.contains(line.trim())));
        }
        Ok(erased)
    }
}

impl Session {
    /// Those of `lines` that this session read or wrote, in any mount, and that have been erased.
    pub(super) async fn erased<'l>(&self, lines: &[&'l str]) -> Result<HashSet<&'l str>> {
        let mut erased = HashSet::new();
        for attached in &self.mounts {
            erased.extend(attached.fingerprints.erased(attached.store(), lines).await?);
        }
        Ok(erased)
    }
}

/// The lines of `new` that `old` lacks.
pub(super) fn added<'n>(old: &str, new: &'n str) -> Vec<&'n str> {
    // Edits are mostly in one place, so only the lines between the first and last change are compared.
    let (mut old, mut new): (Vec<_>, Vec<_>) = (lines(old).collect(), lines(new).collect());
    while old.last().is_some() && old.last() == new.last() {
        old.pop();
        new.pop();
    }
    let same = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let old: HashSet<_> = old.drain(same..).collect();
    new.drain(same..).filter(|line| !old.contains(line)).collect()
}

/// The one of the `added` lines that takes the place of a line of `old` with an erasure mark, and
/// fills the mark in. This needs no memory of the text, so it holds across processes too.
pub(super) fn refill<'n>(old: &str, new: &str, added_lines: &[&'n str]) -> Option<&'n str> {
    if !old.contains(ERASED) {
        return None;
    }
    let marked =
        added(new, old).into_iter().filter_map(|line| Some((line.split_once(ERASED)?.0, line.rsplit_once(ERASED)?.1)));
    marked.take(100).find_map(|(before, after)| {
        let fills = |line: &&str| line.starts_with(before) && line.ends_with(after) && !line.contains(ERASED);
        added_lines.iter().copied().find(fills)
    })
}
