//! The kinds of records that the library keeps, as the modules that keep them describe them.

use crate::{MemoryPath, dream, folder, records::RecordKind, transcript};

const RECORD_KINDS: [&RecordKind; 5] = [
    &transcript::erasure::CHUNKS,
    &transcript::erasure::ROOTS,
    &transcript::erasure::LISTED,
    &dream::erasure::RECORDS,
    &folder::REGISTRY,
];

pub(super) fn kind_of(path: &MemoryPath) -> &'static RecordKind {
    RECORD_KINDS.into_iter().find(|kind| path.as_str().starts_with(kind.folder)).unwrap_or(&RecordKind::PLAIN)
}
