//! How a store that is copied to another workspace differs from its source: it is not archived, and it has none of
//! the source's synced folders.
//!
//! Those records are changed on their way. A commit that changed them afterwards would give the copy a history of its
//! own, and then it could never be brought up to date.

use crate::{Content, MemoryPath, Prefix, Record, Result, Settings};

/// What stands for the record of a synced folder.
const EMPTY: &str = "{}";

/// Where a store lists its synced folders.
pub(super) fn synced_folders() -> Result<Prefix> {
    Ok(MemoryPath::system("folders")?.as_folder())
}

/// The version to store in place of the source's. With no `content`, only the record is wanted.
pub(super) fn detach(mut record: Record, content: Option<Content>) -> Result<(Record, Option<Content>)> {
    let Some(path) = &record.path else { return Ok((record, content)) };
    let replacement = if let Some(name) = synced_folders()?.strip(path) {
        record.path = Some(MemoryPath::system(&format!("source-folders/{name}"))?);
        Content::from(EMPTY)
    } else if let Some(json) = content.as_ref().filter(|_| *path == Settings::path())
        && let settings @ Settings { archived: true, .. } = Settings::parse(json.as_bytes())?
    {
        Content::json(&Settings { archived: false, ..settings })?
    } else {
        return Ok((record, content));
    };
    if record.content_sha256.is_some() {
        record.content_sha256 = Some(replacement.sha256);
        record.content_size_bytes = Some(replacement.bytes.len() as u32);
    }
    Ok((record, content.map(|_| replacement)))
}
