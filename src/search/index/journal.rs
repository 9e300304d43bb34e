//! The updates since the index was saved, in one file, so that whoever loads it next need not index them again.
//!
//! Saving takes several syncs, and this takes none: an update that is lost or torn is made again from the store. Each
//! entry is a [record](super::framing) of the format's number and the update. Every save and purge removes the file.

use std::{fs, io::Write, iter, path::Path};

use bytes::Bytes;

use super::{
    View, catch_damage, failed,
    framing::{resume_at, split_record, write_record},
    update::Update,
};
use crate::{Result, private};

/// Less than this is indexed again about as quickly as it is written.
const LEAST_WRITTEN_BYTES: usize = 4 << 10;

/// The updates of one view.
#[derive(Default)]
pub struct Journal {
    /// How much of the file holds the first of them.
    written: u64,
    /// The entries of the others.
    waiting: Vec<u8>,
    /// The file's size when this last read or wrote it.
    file_bytes: u64,
}

impl Journal {
    /// Lays the updates in `file` over `view`, for as long as they follow on from it.
    pub fn replay(file: Option<&Path>, mut view: View) -> (View, Self) {
        let stored = file.map(read).unwrap_or_default();
        let mut journal = Self { file_bytes: stored.len() as u64, ..Self::default() };
        for (update, end) in entries(&stored) {
            let follows = update.from == view.cursor;
            let Some(Ok(next)) = follows.then(|| catch_damage(|| view.with(update))) else { break };
            (view, journal.written) = (next, end);
        }
        (view, journal)
    }

    /// Every update in `file`, whatever it follows on from.
    pub fn updates_in(file: &Path) -> Vec<Update> {
        entries(&read(file)).map(|(update, _)| update).collect()
    }

    /// An update from the store's beginning takes the place of all before it.
    pub fn add(&mut self, update: &Update) -> Result<()> {
        if update.from.position == 0 {
            *self = Self { file_bytes: self.file_bytes, ..Self::default() };
        }
        write_record(&mut self.waiting, &update.encode()?).map_err(failed)
    }

    pub fn is_due(&self) -> bool {
        self.waiting.len() >= LEAST_WRITTEN_BYTES
    }

    /// Writes the waiting entries, in place of any spoilt ones that follow its own. The caller has the write lock.
    ///
    /// Gives `None` if another process has written or removed the file, whose entries these may not follow on from.
    pub fn write(self, file: &Path) -> Result<Option<Self>> {
        let mut file = private::open_file(file)?;
        if file.metadata().map_err(failed)?.len() != self.file_bytes {
            return Ok(None);
        }
        resume_at(&file, self.written).and_then(|()| file.write_all(&self.waiting)).map_err(failed)?;
        let written = self.written + self.waiting.len() as u64;
        Ok(Some(Self { written, waiting: Vec::new(), file_bytes: written }))
    }
}

fn read(file: &Path) -> Bytes {
    fs::read(file).unwrap_or_default().into()
}

/// The sound entries that `stored` starts with, each with where it ends.
fn entries(stored: &Bytes) -> impl Iterator<Item = (Update, u64)> {
    let mut rest = &stored[..];
    iter::from_fn(move || {
        let update = Update::decode(stored.slice_ref(split_record(&mut rest)?))?;
        Some((update, (stored.len() - rest.len()) as u64))
    })
}
