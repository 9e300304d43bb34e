//! The file of vectors, which grows at its end and is otherwise replaced whole.
//!
//! It holds 16 random bytes that change when it is replaced, and then records. A record is its length
//! and its CRC, four bytes each, and its body. The first body is the model's fingerprint in JSON; each
//! other is a digest and its rows. Reading stops at the first record that a kill or damage has spoilt,
//! and writing goes on from there.

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::PathBuf,
};

use super::{Entry, Table};
use crate::{Error, Result, error::if_found, private, store::random};

const MOST_RECORD_BYTES: u32 = 16 << 20;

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
        let mut file = private::open_file(&self.0)?;
        let mut append = || {
            file.set_len(read.bytes)?;
            file.seek(SeekFrom::End(0))?;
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

/// Reads the next record's body, and says how many bytes the record took.
fn read_record(file: &mut impl Read, body: &mut Vec<u8>) -> Option<u64> {
    let mut head = [[0; 4]; 2];
    file.read_exact(head.as_flattened_mut()).ok()?;
    let [length, crc] = head.map(u32::from_le_bytes);
    body.resize(length.min(MOST_RECORD_BYTES) as usize, 0);
    file.read_exact(body).ok()?;
    (crc32fast::hash(body) == crc).then_some((size_of_val(&head) + body.len()) as u64)
}

fn write_record(file: &mut impl Write, body: &[u8]) -> io::Result<()> {
    file.write_all([body.len() as u32, crc32fast::hash(body)].map(u32::to_le_bytes).as_flattened())?;
    file.write_all(body)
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
