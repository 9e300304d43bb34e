//! What the model has seen of each file in one mount. It holds ids and line numbers, never text.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{MemoryId, Position, Sha256, VersionId};

/// What the model knows of one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seen {
    /// The version that it may delete unread: one that it listed, opened or was warned about.
    pub noticed: VersionId,
    /// The file as it believes it to be, once it has read any. After a merge this is no stored
    /// version, but each of its lines is in one.
    pub spans: Option<Arc<[LineRun]>>,
}

/// A run of lines of a stored version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LineRun {
    pub version: VersionId,
    pub lines: Range<usize>,
    /// Lines that were not shown count for numbering, but an overwrite cannot remove them.
    pub shown: bool,
}

impl Seen {
    pub fn whole(version: VersionId, lines: usize) -> Self {
        Self { noticed: version, spans: Some([LineRun { version, lines: 0..lines, shown: true }].into()) }
    }

    /// The newest version that it has had any sight of.
    pub fn newest(&self) -> VersionId {
        self.spans.iter().flat_map(|spans| spans.iter()).map(|span| span.version).fold(self.noticed, VersionId::max)
    }
}

/// A passage that a search or a recall showed. It gives no right to overwrite the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Excerpt {
    pub source: Source,
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    Note { memory: MemoryId, version: VersionId },
    Event { transcript: Sha256, number: u64 },
}

impl Source {
    /// The transcript's id is hashed, since a person may have chosen it.
    pub fn event(transcript: &str, number: u64) -> Self {
        Self::Event { transcript: Sha256::of(transcript), number }
    }
}

/// Where the store stood at two moments of the session.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Marks {
    /// When the session first used it.
    pub began: Option<Position>,
    /// When its index was injected.
    pub injected: Option<InjectedIndex>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct InjectedIndex {
    pub index: Option<VersionId>,
}

/// One change to a [`SeenFiles`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    Marks(Marks),
    Seen(MemoryId, Seen),
    Excerpt(Excerpt),
    Compacted,
}

/// For each file whose entry changed during a turn, what it was before.
pub(super) type Before = Mutex<HashMap<MemoryId, Option<Seen>>>;

#[derive(Default)]
pub(super) struct SeenFiles(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    files: HashMap<MemoryId, Seen>,
    /// The files that it saw only before its conversation was last compacted.
    out_of_view: HashSet<MemoryId>,
    excerpts: Vec<Excerpt>,
    marks: Marks,
    turns: Vec<Weak<Before>>,
    /// The changes not yet in the journal, if there is one.
    news: Option<Vec<Entry>>,
}

impl Contents {
    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Marks(marks) => self.marks = marks,
            Entry::Seen(memory, seen) => {
                self.out_of_view.remove(&memory);
                self.files.insert(memory, seen);
            }
            Entry::Excerpt(excerpt) => self.excerpts.push(excerpt),
            Entry::Compacted => {
                self.out_of_view = self.files.keys().copied().collect();
                self.excerpts.clear();
                // The cached prompt is gone too, so the index may as well be the current one.
                self.marks.injected = None;
            }
        }
    }

    fn add(&mut self, entry: Entry) {
        self.news.iter_mut().for_each(|news| news.push(entry.clone()));
        self.apply(entry);
    }
}

impl SeenFiles {
    /// Keeps the present state readable, through [`as_of`](Self::as_of), until the result is dropped.
    pub fn begin_turn(&self) -> Arc<Before> {
        let (before, mut state) = (Arc::default(), self.0.lock());
        state.turns.retain(|turn| turn.strong_count() > 0);
        state.turns.push(Arc::downgrade(&before));
        before
    }

    pub fn as_of(&self, turn: &Before, memory: MemoryId) -> Option<Seen> {
        let state = self.0.lock();
        turn.lock().get(&memory).cloned().unwrap_or_else(|| state.files.get(&memory).cloned())
    }

    pub fn latest(&self, memory: MemoryId) -> Option<Seen> {
        self.0.lock().files.get(&memory).cloned()
    }

    pub fn set(&self, memory: MemoryId, seen: Seen) {
        let mut state = self.0.lock();
        let old = state.files.insert(memory, seen.clone());
        if !state.out_of_view.remove(&memory) && old.as_ref() == Some(&seen) {
            return;
        }
        for turn in state.turns.iter().filter_map(Weak::upgrade) {
            turn.lock().entry(memory).or_insert_with(|| old.clone());
        }
        state.news.iter_mut().for_each(|news| news.push(Entry::Seen(memory, seen.clone())));
    }

    /// Like [`latest`](Self::latest), unless the model has lost sight of the file since.
    pub fn in_view(&self, memory: MemoryId) -> Option<Seen> {
        let state = self.0.lock();
        state.files.get(&memory).filter(|_| !state.out_of_view.contains(&memory)).cloned()
    }

    pub fn add_excerpt(&self, excerpt: Excerpt) {
        let mut state = self.0.lock();
        if !state.excerpts.contains(&excerpt) {
            state.add(Entry::Excerpt(excerpt));
        }
    }

    #[cfg(feature = "search")]
    pub fn excerpts(&self, wanted: impl Fn(&Source) -> bool) -> Vec<Excerpt> {
        self.0.lock().excerpts.iter().filter(|excerpt| wanted(&excerpt.source)).cloned().collect()
    }

    #[cfg(feature = "search")]
    pub fn compacted(&self) {
        self.0.lock().add(Entry::Compacted);
    }

    pub fn marks(&self) -> Marks {
        self.0.lock().marks
    }

    pub fn mark(&self, edit: impl FnOnce(&mut Marks)) {
        let Contents { marks, news, .. } = &mut *self.0.lock();
        edit(marks);
        news.iter_mut().for_each(|news| news.push(Entry::Marks(*marks)));
    }

    /// Takes up a journal's entries, and starts to collect new ones.
    pub fn restore(&self, entries: Vec<Entry>) {
        let mut state = self.0.lock();
        state.news.get_or_insert_default();
        entries.into_iter().for_each(|entry| state.apply(entry));
    }

    pub fn take_news(&self) -> Vec<Entry> {
        self.0.lock().news.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
