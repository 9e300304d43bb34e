//! The records of the files that grow without a sync: the journal and the vectors.
//!
//! A record is its length and its CRC, four bytes each, and its body. Reading stops at the first record that a kill or
//! damage has spoilt, and writing goes on from there.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
};

const HEAD_BYTES: usize = 8;
const MOST_RECORD_BYTES: u32 = 16 << 20;

/// Reads the next record's body, and says how many bytes the record took.
pub fn read_record(file: &mut impl Read, body: &mut Vec<u8>) -> Option<u64> {
    let (length, crc) = read_head(file)?;
    body.resize(length, 0);
    file.read_exact(body).ok()?;
    (crc32fast::hash(body) == crc).then_some((HEAD_BYTES + length) as u64)
}

/// Like [`read_record`] for a file that is in RAM, whose bytes it does not copy.
pub fn split_record<'f>(file: &mut &'f [u8]) -> Option<&'f [u8]> {
    let (length, crc) = read_head(file)?;
    file.split_off(..length).filter(|body| crc32fast::hash(body) == crc)
}

fn read_head(file: &mut impl Read) -> Option<(usize, u32)> {
    let mut head = [[0; 4]; 2];
    file.read_exact(head.as_flattened_mut()).ok()?;
    let [length, crc] = head.map(u32::from_le_bytes);
    Some((length.min(MOST_RECORD_BYTES) as usize, crc))
}

pub fn write_record(file: &mut impl Write, body: &[u8]) -> io::Result<()> {
    file.write_all([body.len() as u32, crc32fast::hash(body)].map(u32::to_le_bytes).as_flattened())?;
    file.write_all(body)
}

/// Drops all but the first `bytes` of `file`, so that the next record follows them.
pub fn resume_at(mut file: &File, bytes: u64) -> io::Result<()> {
    file.set_len(bytes)?;
    file.seek(SeekFrom::End(0)).map(drop)
}
