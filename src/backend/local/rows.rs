//! Records and content as rows.

use std::{ops::RangeInclusive, sync::Arc};

use jiff::Timestamp;
use rusqlite::{Row, params, types::FromSqlError};

use super::database::Database;
use crate::{CommitId, Error, MemoryId, MemoryPath, Operation, Record, Result, Sha256, Space, StoreUsage, VersionId};

/// Rows of this size fill a 4 KB page almost exactly, where whole notes would leave up to half.
const PIECE_BYTES: usize = 1000;
const MOST_PIECES: i64 = 32;

/// The keys of `contents` that belong to a version.
pub(super) fn pieces_of(sequence: u64) -> RangeInclusive<i64> {
    let first = sequence as i64 * MOST_PIECES;
    first..=first + MOST_PIECES - 1
}

/// Cuts content into rows: at least one, and just one if it is large enough to fill pages itself.
fn cut(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    let size = if content.len() > PIECE_BYTES * MOST_PIECES as usize { content.len() } else { PIECE_BYTES };
    content.chunks(size).chain(content.is_empty().then_some(content))
}

impl Database {
    pub(super) fn put_content(&self, id: VersionId, content: &[u8]) -> Result<()> {
        self.execute_each("INSERT INTO contents VALUES (?, ?)", pieces_of(id.sequence()).zip(cut(content)))
    }

    /// Adds a record, or redacts the one that is there.
    pub(super) fn put_record(&self, record: &Record, vacates: Option<VersionId>) -> Result<()> {
        let evidence = (!record.evidence.is_empty()).then(|| serde_json::to_string(&record.evidence));
        self.execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE
             SET (path, sha256, size, message, evidence, redacted_at, redacted_by) = (?7, ?8, ?9, ?12, ?13, ?14, ?15)",
            params![
                record.id.sequence() as i64,
                record.commit_id.0,
                record.memory_id.0.to_bytes(),
                record.previous.map(VersionId::to_bytes),
                record.space == Space::System,
                record.operation as u8,
                record.path.as_ref().map(MemoryPath::as_str),
                record.content_sha256.map(|hash| hash.0),
                record.content_size_bytes,
                record.created_by.to_string(),
                record.created_at.as_microsecond(),
                record.message,
                evidence.transpose().map_err(|e| Error::storage("encoding evidence", e))?,
                record.redacted_at.map(Timestamp::as_microsecond),
                record.redacted_by.as_ref().map(ToString::to_string),
                vacates.map(|version| version.sequence() as i64),
            ],
        )
    }
}

/// Decodes a row that starts with the columns of `versions`.
pub(super) fn record(row: &Row) -> rusqlite::Result<Record> {
    let text = |column: usize| row.get_ref(column)?.as_str_or_null().map_err(undecodable);
    let time = |micros| Timestamp::from_microsecond(micros).map_err(undecodable);
    let commit_id = CommitId(row.get(1)?);
    let operation = Operation::ALL.get(usize::from(row.get::<_, u8>(5)?));
    Ok(Record {
        id: VersionId::at(row.get::<_, i64>(0)? as u64, commit_id),
        commit_id,
        memory_id: MemoryId(VersionId::from_bytes(row.get(2)?)),
        previous: row.get::<_, Option<_>>(3)?.map(VersionId::from_bytes),
        space: if row.get(4)? { Space::System } else { Space::Notes },
        operation: *operation.ok_or(FromSqlError::InvalidType)?,
        path: text(6)?.map(MemoryPath::from_stored).transpose().map_err(undecodable)?,
        content_sha256: row.get::<_, Option<_>>(7)?.map(Sha256),
        content_size_bytes: row.get(8)?,
        created_by: text(9)?.unwrap_or_default().parse().map_err(undecodable)?,
        created_at: time(row.get(10)?)?,
        message: text(11)?.map(Arc::from),
        evidence: text(12)?.map(serde_json::from_str).transpose().map_err(undecodable)?.unwrap_or_default(),
        redacted_at: row.get::<_, Option<_>>(13)?.map(time).transpose()?,
        redacted_by: text(14)?.map(str::parse).transpose().map_err(undecodable)?,
    })
}

pub(super) fn encode_usage(usage: StoreUsage) -> Vec<u8> {
    let StoreUsage { notes, note_bytes, history_bytes, transcript_bytes, record_bytes } = usage;
    [notes, note_bytes, history_bytes, transcript_bytes, record_bytes].map(u64::to_be_bytes).concat()
}

pub(super) fn decode_usage(bytes: &[u8]) -> Option<StoreUsage> {
    let numbers: [_; 5] = bytes.as_chunks().0.try_into().ok()?;
    let [notes, note_bytes, history_bytes, transcript_bytes, record_bytes] = numbers.map(u64::from_be_bytes);
    Some(StoreUsage { notes, note_bytes, history_bytes, transcript_bytes, record_bytes })
}

pub(super) fn undecodable(error: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    FromSqlError::Other(Box::new(error)).into()
}
