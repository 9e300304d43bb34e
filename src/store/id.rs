//! Positions, and the ids of commits, versions and memories.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use jiff::Timestamp;

use crate::{Error, Result, Sha256};

/// How many commits a store has taken. An empty store is at 0.
pub type Position = u64;

const INDEX_BITS: u32 = 20;
const LAST_POSITION: Position = (1 << 36) - 1;

/// The most versions that one commit can append.
pub(crate) const MOST_CHANGES: usize = 1 << INDEX_BITS;

/// Gives a type with `Display` and `FromStr` the same text in `Debug` and serde.
macro_rules! text_form {
    ($name:ty) => {
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use text_form;

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system supplies randomness");
    bytes
}

/// Sixteen unique bytes that sort by the time they were made, so indexes grow at one end.
fn unique() -> [u8; 16] {
    let mut bytes = random();
    bytes[..7].copy_from_slice(&Timestamp::now().as_microsecond().to_be_bytes()[1..]);
    bytes
}

/// A new id such as `memstore_0665…`, which sorts after those made earlier.
pub(crate) fn unique_id(prefix: &str) -> String {
    format!("{prefix}_{}", hex::encode(&unique()[..12]))
}

fn parse_id<const N: usize>(text: &str, prefix: &str) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    let digits = text.strip_prefix(prefix).unwrap_or_default();
    hex::decode_to_slice(digits, &mut bytes).map_err(|_| {
        Error::Invalid(format!("`{text:.80}` is not an id: expected `{prefix}` and {} hex digits", 2 * N))
    })?;
    Ok(bytes)
}

/// Names a commit. A store applies each id once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitId(pub [u8; 16]);

/// Ends the id of an import. The mark is in the id so that copies and forks keep it.
const IMPORT_MARK: &[u8] = b"imp";

impl CommitId {
    /// An id that no other commit has.
    pub fn unique() -> Self {
        Self(unique())
    }

    /// A unique id that also marks its commit as an import, whose notes are older than the commit is.
    pub(crate) fn for_import() -> Self {
        let mut bytes = unique();
        bytes[16 - IMPORT_MARK.len()..].copy_from_slice(IMPORT_MARK);
        Self(bytes)
    }

    /// Whether this came from [`for_import`](Self::for_import).
    pub(crate) fn is_import(self) -> bool {
        self.0.ends_with(IMPORT_MARK)
    }

    /// The id that belongs to `key`, such as a request id: the same key gives the same id.
    pub fn from_key(key: &str) -> Self {
        let Sha256(hash) = Sha256::of(key);
        Self(std::array::from_fn(|at| hash[at]))
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "commit_{:032x}", u128::from_be_bytes(self.0))
    }
}

impl FromStr for CommitId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_id(text, "commit_").map(Self)
    }
}
text_form!(CommitId);

/// Names a version, and says where it is: ids order as their versions were committed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VersionId {
    sequence: u64,
    /// Part of the commit's id, so that an id from another store or history matches nothing.
    check: u32,
}

impl VersionId {
    pub(crate) fn new(position: Position, index: usize, commit: CommitId) -> Self {
        Self::at(position << INDEX_BITS | index as u64, commit)
    }

    pub(crate) fn at(sequence: u64, commit: CommitId) -> Self {
        Self { sequence, check: u128::from_be_bytes(commit.0) as u32 }
    }

    /// The two numbers that [`from_parts`](Self::from_parts) joins.
    #[cfg(feature = "search")]
    pub(crate) fn parts(self) -> (u64, u32) {
        (self.sequence, self.check)
    }

    #[cfg(feature = "search")]
    pub(crate) fn from_parts(sequence: u64, check: u32) -> Self {
        Self { sequence, check }
    }

    /// The position of the commit that made this version.
    pub fn position(self) -> Position {
        Self::position_of(self.sequence)
    }

    /// A number below 2^56 that is unique in the store and grows with each version: the natural
    /// key for a backend.
    pub fn sequence(self) -> u64 {
        self.sequence
    }

    pub(crate) fn position_of(sequence: u64) -> Position {
        sequence >> INDEX_BITS
    }

    /// The sequence numbers that the commit at `position` can use.
    pub(crate) fn sequences_at(position: Position) -> RangeInclusive<u64> {
        let first = position.min(LAST_POSITION) << INDEX_BITS;
        first..=first + (MOST_CHANGES as u64 - 1)
    }

    /// The damage of a version that has a hash and no content.
    pub(crate) fn missing_content(self) -> Error {
        Error::damaged(format!("version {self}"), "its content is missing")
    }

    pub(crate) fn to_bytes(self) -> [u8; 11] {
        let bytes = self.to_number().to_be_bytes();
        std::array::from_fn(|at| bytes[5 + at])
    }

    pub(crate) fn from_bytes(bytes: [u8; 11]) -> Self {
        let number = bytes.iter().fold(0, |number, &byte| number << 8 | u128::from(byte));
        Self { sequence: (number >> 32) as u64, check: number as u32 }
    }

    fn to_number(self) -> u128 {
        u128::from(self.sequence) << 32 | u128::from(self.check)
    }
}

impl fmt::Display for VersionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "memver_{:022x}", self.to_number())
    }
}

impl FromStr for VersionId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_id(text, "memver_").map(Self::from_bytes)
    }
}
text_form!(VersionId);

/// Names a memory through every edit and rename.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MemoryId(pub(crate) VersionId);

impl MemoryId {
    /// The version that created the memory.
    pub fn first_version(self) -> VersionId {
        self.0
    }
}

impl fmt::Display for MemoryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mem_{:022x}", self.0.to_number())
    }
}

impl FromStr for MemoryId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_id(text, "mem_").map(|bytes| Self(VersionId::from_bytes(bytes)))
    }
}
text_form!(MemoryId);
