//! The updates since the index was saved, in one file, so that whoever loads it next need not index them again.
//!
//! Saving takes several syncs, and this takes none: an update that is lost or torn is made again from the store. Each
//! entry is a [record](super::framing) of the format's number and the update. Every save and purge removes the file.

use std::{fs, io::Write, iter, path::Path};

use super::{
    View, catch_damage, failed,
    framing::{read_record, resume_at, write_record},
    storage::FORMAT,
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
}

impl Journal {
    /// Lays the updates in `file` over `view`, for as long as they follow on from it.
    pub fn replay(file: Option<&Path>, mut view: View) -> (View, Self) {
        let mut journal = Self::default();
        for (update, bytes) in entries(&file.and_then(|file| fs::read(file).ok()).unwrap_or_default()) {
            let follows = update.from == view.cursor;
            let Some(Ok(next)) = follows.then(|| catch_damage(|| view.with(update))) else { break };
            (view, journal.written) = (next, journal.written + bytes);
        }
        (view, journal)
    }

    /// Every update in `file`, whatever it follows on from.
    pub fn updates_in(file: &Path) -> Vec<Update> {
        entries(&fs::read(file).unwrap_or_default()).map(|(update, _)| update).collect()
    }

    pub fn add(&mut self, update: &Update) -> Result<()> {
        let body = postcard::to_allocvec(&(FORMAT, update)).map_err(failed)?;
        write_record(&mut self.waiting, &body).map_err(failed)
    }

    pub fn is_due(&self) -> bool {
        self.waiting.len() >= LEAST_WRITTEN_BYTES
    }

    /// Writes the waiting entries, in place of any others that follow its own. The caller has the write lock.
    pub fn write(self, file: &Path) -> Result<Self> {
        let mut file = private::open_file(file)?;
        // Another process has saved the index, and its journal starts there.
        if file.metadata().map_err(failed)?.len() < self.written {
            return Err(failed("its journal was replaced"));
        }
        resume_at(&file, self.written).and_then(|()| file.write_all(&self.waiting)).map_err(failed)?;
        Ok(Self { written: self.written + self.waiting.len() as u64, waiting: Vec::new() })
    }
}

/// The sound entries that `bytes` start with, each with its size.
fn entries(mut bytes: &[u8]) -> impl Iterator<Item = (Update, u64)> {
    let mut body = Vec::new();
    iter::from_fn(move || {
        let size = read_record(&mut bytes, &mut body)?;
        let (_, update) = postcard::take_from_bytes(&body).ok().filter(|&(format, _): &(u32, _)| format == FORMAT)?;
        Some((postcard::from_bytes(update).ok()?, size))
    })
}
