//! One version in a pack's header.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Decoded,
    encoding::{Decoder, Encoder},
};
use crate::{
    Actor, CommitId, MemoryId, MemoryPath, Operation, Record, Result, Sha256, Space, VersionId,
    store::MOST_CONTENT_BYTES,
};

/// A version, with what its commit removed just before appending it.
#[derive(Clone)]
pub struct PackRow {
    pub record: Record,
    pub removals: Vec<Removal>,
}

/// A redaction or prune, told without any of what it removes, so that it can stay for good.
#[derive(Clone)]
pub enum Removal {
    /// Takes the message and evidence; the content too if it says when and by whom; and perhaps
    /// the path.
    Redact {
        version: VersionId,
        content: Option<(Timestamp, Actor)>,
        path: bool,
    },
    Prune {
        memory: MemoryId,
        through: u64,
    },
}

// The first four flags say that a field is not stored, being that of the row before.
const SAME_COMMIT: u64 = 1;
const SAME_TIME: u64 = 1 << 1;
const SAME_ACTOR: u64 = 1 << 2;
const SAME_MESSAGE: u64 = 1 << 3;
const NEW_MEMORY: u64 = 1 << 4;
const PREVIOUS: u64 = 1 << 5;
const PATH: u64 = 1 << 6;
const CONTENT: u64 = 1 << 7;
const MESSAGE: u64 = 1 << 8;
const EVIDENCE: u64 = 1 << 9;
const REDACTED: u64 = 1 << 10;
const SYSTEM: u64 = 1 << 11;
const REMOVALS: u64 = 1 << 12;

impl PackRow {
    pub fn content_bytes(&self) -> u64 {
        self.record.content_size_bytes.map_or(0, u64::from)
    }

    /// About how much of a pack it takes, content included.
    pub fn weight(&self) -> u64 {
        let Record { path, message, evidence, .. } = &self.record;
        let quotes: usize = evidence.iter().map(|evidence| 100 + evidence.line.len() + evidence.quote.len()).sum();
        let text = path.as_ref().map_or(0, |path| path.as_str().len()) + message.as_deref().map_or(0, str::len);
        self.content_bytes() + (100 + text + quotes) as u64
    }

    pub(super) fn encode(&self, before: Option<&Record>, out: &mut Encoder) -> Result<()> {
        let Self { record, removals } = self;
        let same = |test: fn(&Record, &Record) -> bool| before.is_some_and(|before| test(before, record));
        let content = record.content_sha256.zip(record.content_size_bytes);
        let redacted = record.redacted_at.zip(record.redacted_by.as_ref());
        let flags = [
            (SAME_COMMIT, same(|a, b| a.commit_id == b.commit_id)),
            (SAME_TIME, same(|a, b| a.created_at == b.created_at)),
            (SAME_ACTOR, same(|a, b| a.created_by == b.created_by)),
            (SAME_MESSAGE, same(|a, b| a.message == b.message)),
            (NEW_MEMORY, record.memory_id.0 == record.id),
            (PREVIOUS, record.previous.is_some()),
            (PATH, record.path.is_some()),
            (CONTENT, content.is_some()),
            (MESSAGE, record.message.is_some()),
            (EVIDENCE, !record.evidence.is_empty()),
            (REDACTED, redacted.is_some()),
            (SYSTEM, record.space == Space::System),
            (REMOVALS, !removals.is_empty()),
        ];
        let flags: u64 = flags.iter().filter(|(_, set)| *set).map(|(flag, _)| flag).sum();
        let has = |flag| flags & flag != 0;
        out.number(flags);
        out.number(record.id.sequence() - before.map_or(0, |before| before.id.sequence() + 1));
        out.number(record.operation as u64);
        if !has(SAME_COMMIT) {
            out.raw(record.commit_id.0);
        }
        if !has(NEW_MEMORY) {
            out.raw(record.memory_id.0.to_bytes());
        }
        record.previous.inspect(|previous| out.raw(previous.to_bytes()));
        record.path.as_ref().inspect(|path| out.text(path.as_str()));
        if let Some((hash, size)) = content {
            out.raw(hash.0);
            out.number(size.into());
        }
        if !has(SAME_ACTOR) {
            out.text(&record.created_by.to_string());
        }
        if !has(SAME_TIME) {
            out.raw(record.created_at.as_microsecond().to_le_bytes());
        }
        record.message.as_ref().filter(|_| !has(SAME_MESSAGE)).inspect(|message| out.text(message));
        if has(EVIDENCE) {
            let json = super::json(&record.evidence)?;
            out.number(json.len() as u64);
            out.raw(json);
        }
        redacted.inspect(|(at, by)| put_stamp(out, *at, by));
        if has(REMOVALS) {
            out.number(removals.len() as u64);
            removals.iter().for_each(|removal| removal.encode(out));
        }
        Ok(())
    }

    pub(super) fn decode(before: Option<&Record>, from: &mut Decoder) -> Decoded<Self> {
        let flags = from.number()?;
        let has = |flag| flags & flag != 0;
        let repeated = || before.ok_or("the first record repeats another");
        let sequence = from.number()?.saturating_add(before.map_or(0, |before| before.id.sequence() + 1));
        if !VersionId::sequences_at(VersionId::position_of(sequence).max(1)).contains(&sequence) {
            return Err("a version's number is out of range");
        }
        let operation = *Operation::ALL.get(from.number()? as usize).ok_or("an operation is unknown")?;
        let commit_id = if has(SAME_COMMIT) { repeated()?.commit_id } else { CommitId(from.raw()?) };
        let id = VersionId::at(sequence, commit_id);
        let memory_id = MemoryId(if has(NEW_MEMORY) { id } else { version(from)? });
        let previous = has(PREVIOUS).then(|| version(from)).transpose()?;
        let path =
            has(PATH).then(|| MemoryPath::from_stored(from.text()?).map_err(|_| "a path is invalid")).transpose()?;
        let (content_sha256, content_size_bytes) = has(CONTENT).then(|| content(from)).transpose()?.unzip();
        let created_by = if has(SAME_ACTOR) { repeated()?.created_by.clone() } else { actor(from)? };
        let created_at = if has(SAME_TIME) { repeated()?.created_at } else { time(from)? };
        let message = match has(SAME_MESSAGE) {
            true => repeated()?.message.clone(),
            false => has(MESSAGE).then(|| from.text().map(Arc::from)).transpose()?,
        };
        let evidence = match has(EVIDENCE) {
            true => serde_json::from_str(from.text()?).map_err(|_| "some evidence is malformed")?,
            false => Arc::default(),
        };
        let (redacted_at, redacted_by) = has(REDACTED).then(|| stamp(from)).transpose()?.unzip();
        let record = Record {
            id,
            memory_id,
            commit_id,
            previous,
            space: if has(SYSTEM) { Space::System } else { Space::Notes },
            operation,
            path,
            content_sha256,
            content_size_bytes,
            created_by,
            created_at,
            message,
            evidence,
            redacted_at,
            redacted_by,
        };
        Ok(Self { record, removals: if has(REMOVALS) { from.list(Removal::decode)? } else { Vec::new() } })
    }
}

impl Removal {
    const PRUNE: u64 = 4;

    /// The redaction that leaves `record`.
    pub fn leaving(record: &Record) -> Self {
        let content = record.redacted_at.zip(record.redacted_by.clone());
        Self::Redact { version: record.id, content, path: record.path.is_none() }
    }

    fn encode(&self, out: &mut Encoder) {
        match self {
            Self::Redact { version, content, path } => {
                out.number(u64::from(content.is_some()) | u64::from(*path) << 1);
                out.raw(version.to_bytes());
                content.as_ref().inspect(|(at, by)| put_stamp(out, *at, by));
            }
            Self::Prune { memory, through } => {
                out.number(Self::PRUNE);
                out.raw(memory.0.to_bytes());
                out.number(*through);
            }
        }
    }

    fn decode(from: &mut Decoder) -> Decoded<Self> {
        let (kind, version) = (from.number()?, version(from)?);
        if kind == Self::PRUNE {
            return Ok(Self::Prune { memory: MemoryId(version), through: from.number()? });
        }
        Ok(Self::Redact { version, content: (kind & 1 != 0).then(|| stamp(from)).transpose()?, path: kind & 2 != 0 })
    }
}

fn put_stamp(out: &mut Encoder, at: Timestamp, by: &Actor) {
    out.raw(at.as_microsecond().to_le_bytes());
    out.text(&by.to_string());
}

fn stamp(from: &mut Decoder) -> Decoded<(Timestamp, Actor)> {
    Ok((time(from)?, actor(from)?))
}

fn time(from: &mut Decoder) -> Decoded<Timestamp> {
    Timestamp::from_microsecond(i64::from_le_bytes(from.raw()?)).map_err(|_| "a time is out of range")
}

fn actor(from: &mut Decoder) -> Decoded<Actor> {
    from.text()?.parse().map_err(|_| "an actor is invalid")
}

fn version(from: &mut Decoder) -> Decoded<VersionId> {
    from.raw().map(VersionId::from_bytes)
}

fn content(from: &mut Decoder) -> Decoded<(Sha256, u32)> {
    let (hash, size) = (Sha256(from.raw()?), from.number()?);
    if size > MOST_CONTENT_BYTES.into() { Err("a size is out of range") } else { Ok((hash, size as u32)) }
}
