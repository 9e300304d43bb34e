//! What a process keeps of a store in RAM: every record, and where each content is.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;

use super::{
    cache::RamCache,
    format::{Id, Manifest, PackHeader, PackRef, PackRow, Removal},
};
use crate::{
    Position, Record, VersionId,
    backend::Index,
    rules::{Body, State as _, Step},
};

pub(super) struct Replica {
    store: Id,
    pub index: Index,
    /// The slot that the other fields reflect.
    pub manifest: Arc<Manifest>,
    layouts: HashMap<PackRef, Arc<PackLayout>>,
    /// The packs that have rows, in order.
    filled: Vec<Arc<PackLayout>>,
    /// The sequence number of the last row taken in.
    last: u64,
    /// Each removal that a pack does not show yet: its position, and the row's sequence number.
    dirty: Vec<(Position, u64)>,
    /// The position of the last redaction or prune.
    pub last_removal: Position,
    contents: Arc<RamCache>,
}

pub(super) struct PackLayout {
    pub pack: PackRef,
    pub size: u64,
    as_of: Position,
    /// Each row's sequence number, and where its content starts.
    rows: Vec<(u64, u64)>,
}

impl Replica {
    pub fn new(store: Id, contents: Arc<RamCache>) -> Self {
        let (index, manifest, layouts, filled, dirty) = Default::default();
        Self { store, index, manifest, layouts, filled, last: 0, dirty, last_removal: 0, contents }
    }

    /// How many versions the live packs hold.
    pub fn versions(&self) -> usize {
        self.filled.iter().map(|layout| layout.rows.len()).sum()
    }

    pub fn knows(&self, pack: PackRef) -> bool {
        self.layouts.contains_key(&pack)
    }

    /// The live packs, in order.
    pub fn layouts(&self) -> impl DoubleEndedIterator<Item = &PackLayout> {
        self.manifest.packs.iter().filter_map(|pack| self.layouts.get(pack)).map(Arc::as_ref)
    }

    /// Moves to `manifest`, given the headers of its packs that are not known yet.
    pub fn install(&mut self, manifest: Arc<Manifest>, mut headers: HashMap<PackRef, PackHeader>) {
        if manifest.slot <= self.manifest.slot {
            return;
        }
        manifest.packs.iter().filter_map(|pack| headers.remove(pack)).for_each(|header| self.absorb(header));
        let live = manifest.packs.iter().filter_map(|pack| self.layouts.get(pack)).cloned();
        let live: Vec<_> = live.collect();
        self.layouts = live.iter().map(|layout| (layout.pack, layout.clone())).collect();
        self.filled = live.into_iter().filter(|layout| !layout.rows.is_empty()).collect();
        self.index.set_status(manifest.status);
        self.manifest = manifest;
        let filled = &self.filled;
        self.dirty.retain(|&(since, sequence)| locate(filled, sequence).is_some_and(|(pack, _)| pack.as_of < since));
    }

    /// Takes in the next pack. A row that is known from the pack that this one replaces only changes
    /// its place. If the rewrite dropped part of it, a later row has the removal that drops it here too.
    pub fn absorb(&mut self, header: PackHeader) {
        let rows = header.rows.iter().map(|row| row.record.id.sequence()).zip(header.offsets()).collect();
        let layout = PackLayout { pack: header.pack, size: header.size(), as_of: header.as_of, rows };
        self.layouts.insert(header.pack, layout.into());
        header.pruned.into_iter().for_each(|(commit, position)| self.index.remember(commit, position));
        for PackRow { record, removals } in header.rows {
            if record.id.sequence() > self.last {
                self.last = record.id.sequence();
                removals.into_iter().for_each(|removal| self.remove(removal, record.position()));
                self.append(record);
            }
        }
    }

    /// Works out which path the version vacates. Storing that with it would keep the path after its redaction.
    fn append(&mut self, mut record: Record) {
        let before = (record.memory_id.0 != record.id).then(|| self.index.latest(record.memory_id).ok()?).flatten();
        let vacates = before.and_then(|before| Some((before.id, before.live_path()?.clone())));
        if let Some((_, path)) = vacates.as_ref().filter(|(_, path)| Some(path) == record.path.as_ref()) {
            // Shares the allocation.
            record.path = Some(path.clone());
        }
        self.index.apply(&Step::Append { record, body: Body::None, vacates });
    }

    fn remove(&mut self, removal: Removal, position: Position) {
        self.last_removal = position;
        let step = match removal {
            Removal::Prune { memory, through } => Step::Prune { memory, through },
            Removal::Redact { version, content, path } => {
                let Some(stored) = self.index.record(version) else { return };
                let mut record = Record { message: None, evidence: Arc::default(), ..stored.clone() };
                record.path.take_if(|_| path);
                if let Some((at, by)) = content {
                    (record.content_sha256, record.content_size_bytes) = (None, None);
                    (record.redacted_at, record.redacted_by) = (Some(at), Some(by));
                }
                self.dirty.push((position, version.sequence()));
                Step::redact(stored, record)
            }
        };
        for gone in self.index.apply(&step) {
            self.dirty.push((position, gone.sequence()));
            self.contents.remove(self.store, gone);
        }
    }

    /// A pack that still holds something that was removed at or before `position`.
    pub fn dirty_pack(&self, position: Position) -> Option<PackRef> {
        let &(_, sequence) = self.dirty.first().filter(|(since, _)| *since <= position)?;
        locate(&self.filled, sequence).map(|(layout, _)| layout.pack)
    }

    /// The size of each live pack that holds nothing that has been removed.
    pub fn clean_packs(&self) -> HashMap<PackRef, u64> {
        let mut packs: HashMap<_, _> = self.layouts().map(|layout| (layout.pack, layout.size)).collect();
        for (dirty, _) in self.dirty.iter().filter_map(|&(_, sequence)| locate(&self.filled, sequence)) {
            packs.remove(&dirty.pack);
        }
        packs
    }

    /// The pack that holds a version, and where its content starts.
    pub fn place(&self, id: VersionId) -> Option<(PackRef, u64)> {
        locate(&self.filled, id.sequence()).map(|(layout, offset)| (layout.pack, offset))
    }

    pub fn cached(&self, id: VersionId) -> Option<Bytes> {
        self.contents.get(self.store, id)
    }

    /// Keeps content in RAM, unless it was removed on its way here.
    pub fn cache(&self, id: VersionId, bytes: Bytes) {
        if self.index.record(id).is_some_and(|record| record.content_sha256.is_some()) {
            self.contents.insert(self.store, id, bytes);
        }
    }
}

fn locate(filled: &[Arc<PackLayout>], sequence: u64) -> Option<(&PackLayout, u64)> {
    let layout = filled[..filled.partition_point(|layout| layout.rows[0].0 <= sequence)].last()?;
    let row = layout.rows.binary_search_by_key(&sequence, |&(sequence, _)| sequence).ok()?;
    Some((layout, layout.rows[row].1))
}
