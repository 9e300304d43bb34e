//! The file of vectors, which grows at its end and is otherwise replaced whole.
//!
//! It holds 16 random bytes that change when it is replaced, and then [records](crate::search::index::framing). The
//! first is the model's fingerprint in JSON; each other is a digest and its rows.

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::PathBuf,
};

use super::{Entry, Table};
use crate::{
    Error, Result,
    error::if_found,
    private,
    search::index::framing::{read_record, resume_at, write_record},
    store::random,
};

pub struct VectorFile(pub PathBuf);

/// Which file has been read, and how far.
#[derive(Default)]
pub struct ReadSoFar {
    id: [u8; 16],
    bytes: u64,
}

impl VectorFile {
    fn open(&self) -> io::Result<(File, [u8; 16])> {
        let (mut file, mut id) = (File::open(&self.0)?, [0; 16]);
        file.read_exact(&mut id).map(|()| (file, id))
    }

    pub fn ends_at(&self, read: &ReadSoFar) -> bool {
        let is_same = |(file, id): (File, _)| id == read.id && file.metadata().is_ok_and(|of| of.len() == read.bytes);
        self.open().map_or(read.bytes == 0, is_same)
    }

    /// Brings `table` up to date with the file. What cannot be read counts as missing.
    pub fn read(&self, read: &mut ReadSoFar, table: &mut Option<Table>) {
        let Ok((file, id)) = self.open() else {
            (*read, *table) = Default::default();
            return;
        };
        if id != read.id {
            (*read, *table) = (ReadSoFar { id, bytes: id.len() as u64 }, None);
        }
        let (mut file, mut body) = (BufReader::with_capacity(1 << 16, file), Vec::new());
        if file.seek(SeekFrom::Start(read.bytes)).is_err() {
            return;
        }
        let mut next = || {
            let bytes = read_record(&mut file, &mut body)?;
            match table {
                None => *table = Some(Table::new(serde_json::from_slice(&body).ok()?)),
                Some(table) => {
                    let (digest, rows) =
                        body.split_first_chunk().filter(|(_, rows)| rows.len() % table.row_bytes() == 0)?;
                    table.add(u64::from_le_bytes(*digest), rows);
                }
            }
            read.bytes += bytes;
            Some(())
        };
        while next().is_some() {}
    }

    /// Writes `entries` after what has been `read`. They are cheap to lose, so this does not sync.
    pub fn append(&self, read: &mut ReadSoFar, entries: &[Entry]) -> Result<()> {
        let file = private::open_file(&self.0)?;
        let append = || {
            resume_at(&file, read.bytes)?;
            write_entries(&file, entries.iter().map(|entry| (entry.digest, &entry.rows[..])))
        };
        read.bytes = append().map_err(|e| Error::io(&self.0, e))?;
        Ok(())
    }

    /// Writes `table` in place of all that was there.
    pub fn replace(&self, table: &Table) -> Result<ReadSoFar> {
        let replace = || {
            let (mut file, id) = (tempfile::NamedTempFile::new_in(self.0.with_file_name(""))?, random());
            file.write_all(&id)?;
            write_record(&mut file, &serde_json::to_vec(&table.model)?)?;
            let bytes = write_entries(file.as_file(), table.entries())?;
            file.as_file().sync_data()?;
            file.persist(&self.0)?;
            Ok(ReadSoFar { id, bytes })
        };
        replace().map_err(|e| Error::io(&self.0, e))
    }

    pub fn remove(&self) -> Result<()> {
        if_found(fs::remove_file(&self.0).map_err(|e| Error::io(&self.0, e))).map(drop)
    }
}

/// Says where the file then ends.
fn write_entries<'t>(file: &File, entries: impl Iterator<Item = (u64, &'t [u8])>) -> io::Result<u64> {
    let mut file = BufWriter::new(file);
    for (digest, rows) in entries {
        write_record(&mut file, &[&digest.to_le_bytes(), rows].concat())?;
    }
    file.flush()?;
    file.stream_position()
}
