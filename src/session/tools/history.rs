//! A file's past, and the links to it.

use super::{MOST_CHARACTERS, Turn, list::size, no_such_path, one_line, view::number};
use crate::{
    MemoryId, MemoryPath, Query, Record, Result, StoreExt, VersionId,
    error::if_found,
    session::{
        command::{Lines, MOST_VERSIONS},
        place::{Attached, Place},
        refuse,
    },
};

const MOST_BACKLINKS: usize = 200;

impl<'s> Turn<'s> {
    pub(super) async fn history(&self, path: &str, limit: usize) -> Result<String> {
        let (attached, memory) = self.memory_at(path).await?;
        let records = attached.store().versions(&Query { limit: limit + 1, ..Query::of(memory) }).await?;
        let mut reply = format!("Versions of {path}, newest first:");
        for (at, record) in records.iter().enumerate() {
            if at == limit || reply.len() > MOST_CHARACTERS {
                let can_raise = at == limit && limit < MOST_VERSIONS;
                let advice = if can_raise { "Raise `limit` for more" } else { "This tool lists no more" };
                reply += &format!("\n[There are older versions. {advice}.]");
                break;
            }
            let Some(then) = attached.path_of(record) else { continue };
            let Record { id, operation, created_at, created_by, .. } = record;
            reply += &format!("\n{id}\t{}\t{operation} by ", created_at.strftime("%Y-%m-%dT%H:%M:%SZ"));
            reply += &one_line(&created_by.to_string());
            reply.extend(record.content_size_bytes.map(|bytes| format!(", {}", size(bytes))));
            reply.extend(record.redacted_at.map(|_| ", redacted"));
            reply.extend((!then.is_empty() && then != path).then(|| format!(", at {then}")));
            reply.extend(record.message.as_ref().map(|message| format!(": {}", one_line(message))));
        }
        Ok(reply)
    }

    pub(super) async fn view_version(&self, path: &str, range: Option<Lines>, version: VersionId) -> Result<String> {
        let (attached, memory) = self.memory_at(path).await?;
        let query = Query { id: Some(version), ..Query::of(memory) };
        if attached.store().versions(&query).await?.first().and_then(|record| attached.path_of(record)).is_none() {
            return refuse(format!("Error: {version} is not a version of {path}. Take one from memory_history"));
        }
        let past = attached.store().read_version(version).await?;
        attached.shown.note(&past);
        let mut view = format!("Here's the content of {path} at {version} with line numbers:");
        number(&mut view, &past.text, range.unwrap_or(Lines::ALL));
        Ok(view)
    }

    pub(super) async fn backlinks(&self, path: &str) -> Result<String> {
        let (attached, page) = self.file(path).await?;
        if attached.store().head(&page, None).await?.is_none() {
            return refuse(no_such_path(path));
        }
        let search = attached.mount.companions.search().await?;
        let links = search.links(attached.mount.root.clone()).backlinks(&page).await?;
        if links.is_empty() {
            return Ok(format!("No page links to {path}."));
        }
        let mut reply = format!("Links to {path}:");
        for link in links.iter().take(MOST_BACKLINKS) {
            reply.extend(attached.show(&link.to_string()).map(|link| format!("\n{link}")));
        }
        if links.len() > MOST_BACKLINKS {
            reply += &format!("\n[Cut after {MOST_BACKLINKS} of {}. Search a directory for the rest.]", links.len());
        }
        Ok(reply)
    }

    async fn file(&self, path: &str) -> Result<(&'s Attached, MemoryPath)> {
        match self.session.locate(path).await? {
            Some(Place { attached, path: Some(path), .. }) => Ok((attached, path)),
            _ => refuse(format!("Error: {path} is a directory. Name a file")),
        }
    }

    async fn memory_at(&self, path: &str) -> Result<(&'s Attached, MemoryId)> {
        let (attached, stored) = self.file(path).await?;
        let Some(memory) = if_found(attached.store().memory_at(stored).await)? else {
            return refuse(no_such_path(path));
        };
        Ok((attached, memory))
    }
}

impl Attached {
    /// Where a version was, or empty text if that was redacted. `None` unless it was in the mount.
    fn path_of(&self, record: &Record) -> Option<String> {
        record.path.as_ref().map_or_else(|| self.is_whole().then(String::new), |path| self.show(path.as_str()))
    }
}
