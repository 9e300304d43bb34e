//! A run of consecutive versions: a header of their records, then their contents.

use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    Decoded, Id, PackRow,
    encoding::{Decoder, Encoder},
    seal, unseal,
};
use crate::{CommitId, Position, Result};

pub const PACKS: &str = "packs";

/// Bounds one upload, and what erasing one version rewrites.
pub const MOST_PACK_BYTES: u64 = 32 << 20;

const BLOCK_BYTES: u64 = 4096;

/// A pack's name, and its header's length in blocks. The log keeps this for good, so an exact length
/// would tell how long an erased path or message was.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PackRef(Id, u32);

impl PackRef {
    pub fn key(self) -> String {
        format!("{PACKS}/{}", self.0)
    }

    /// A range that holds the header.
    pub fn front(self) -> Range<u64> {
        0..u64::from(self.1.max(1)) * BLOCK_BYTES
    }
}

/// A pack that is yet to be written.
#[derive(Default)]
pub struct Pack {
    /// The rows show every removal up to this position.
    pub as_of: Position,
    /// Commits with pruned versions, which must still not be applied again.
    pub pruned: Vec<(CommitId, Position)>,
    pub rows: Vec<PackRow>,
    pub contents: Vec<Bytes>,
}

/// All of a stored pack but its contents.
pub struct PackHeader {
    pub pack: PackRef,
    pub as_of: Position,
    pub pruned: Vec<(CommitId, Position)>,
    pub rows: Vec<PackRow>,
    /// The header's own length.
    length: u64,
}

impl Pack {
    pub fn push(&mut self, row: PackRow, content: Option<Bytes>) {
        self.rows.push(row);
        self.contents.extend(content.filter(|bytes| !bytes.is_empty()));
    }

    /// Gives the pack a fresh name.
    pub fn encode(self) -> Result<(PackHeader, Bytes)> {
        let Self { as_of, pruned, rows, contents } = self;
        let (id, mut out) = (Id::random(), Encoder::default());
        out.raw(id.0);
        out.number(as_of);
        out.number(pruned.len() as u64);
        for (commit, position) in &pruned {
            out.raw(commit.0);
            out.number(*position);
        }
        let mut before = None;
        for row in &rows {
            row.encode(before.replace(&row.record), &mut out)?;
        }
        let sealed = seal(&out.0);
        let front = [&(sealed.len() as u64).to_le_bytes()[..], &sealed].concat();
        let length = front.len() as u64;
        // One buffer, because a client writes each piece of a payload by itself.
        let pieces: Vec<&[u8]> = std::iter::once(&front[..]).chain(contents.iter().map(|bytes| &bytes[..])).collect();
        let pack = PackRef(id, length.div_ceil(BLOCK_BYTES) as u32);
        Ok((PackHeader { pack, as_of, pruned, rows, length }, pieces.concat().into()))
    }
}

impl PackHeader {
    /// Decodes the `front` of a pack of `size` bytes.
    pub fn decode(pack: PackRef, front: &[u8], size: u64) -> Decoded<Self> {
        let mut front = Decoder(front);
        let sealed = u64::from_le_bytes(front.raw()?);
        let mut from = Decoder(unseal(front.bytes(sealed)?)?);
        if Id(from.raw()?) != pack.0 {
            return Err("it holds another pack");
        }
        let as_of = from.number()?;
        let pruned = from.list(|from| Ok((CommitId(from.raw()?), from.number()?)))?;
        let mut rows = Vec::<PackRow>::new();
        while !from.0.is_empty() {
            rows.push(PackRow::decode(rows.last().map(|row| &row.record), &mut from)?);
        }
        let header = Self { pack, as_of, pruned, rows, length: 8 + sealed };
        if header.size() == size { Ok(header) } else { Err("its length is wrong") }
    }

    pub fn size(&self) -> u64 {
        self.length + self.rows.iter().map(PackRow::content_bytes).sum::<u64>()
    }

    /// Where each row's content starts.
    pub fn offsets(&self) -> impl Iterator<Item = u64> {
        self.rows.iter().scan(self.length, |next, row| Some(std::mem::replace(next, *next + row.content_bytes())))
    }
}
