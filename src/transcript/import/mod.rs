//! Importing agents' logs: one thread reads and encodes them while the caller's task commits.

mod claude_code;
mod codex;
mod document;
mod format;
mod managed;
mod meter;
mod plain;
mod reader;
mod source;

use std::{
    collections::HashMap,
    fmt,
    path::{Path, PathBuf},
};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use tokio::sync::mpsc;

use self::reader::{Batch, Reader};
use super::{
    Transcripts,
    known::Alignment,
    tail::{Prepared, Tail},
};
use crate::{Error, Result, task::blocking};

/// How many transcripts are written at a time, so that their commits share a sync or an upload.
const WRITTEN_AT_ONCE: usize = 64;
/// Past this many events, what is known of transcripts not in use is dropped, and read again if needed.
const MOST_KNOWN_EVENTS: u64 = 1_000_000;

/// What an import did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// Files in a known format.
    pub files: u64,
    /// Transcripts that those files hold events of.
    pub transcripts: u64,
    /// Events that were new.
    pub added: u64,
    /// Events that were there already.
    pub repeated: u64,
    /// Events that were left out because their transcript was forgotten.
    pub forgotten: u64,
    /// Lines that were torn or malformed.
    pub unreadable_lines: u64,
    /// Lines that were past a size limit.
    pub huge_lines: u64,
    /// Lines of a type that this release does not know.
    pub unknown_lines: u64,
    /// The first 100 lines of those three kinds.
    pub skipped_lines: Vec<Problem>,
    /// Files in no known format, and those that could not be read to the end.
    pub skipped_files: Vec<Problem>,
}

/// A file or line that was left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file.
    pub path: String,
    /// The line, from 1; in a file that is one JSON document, the event.
    pub line: Option<u64>,
    /// Why. It never quotes the file.
    pub reason: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path, self.reason),
            None => write!(f, "{}: {}", self.path, self.reason),
        }
    }
}

/// How far an import has come with one transcript.
#[derive(Default)]
struct Progress {
    tail: Tail,
    file: Option<u64>,
    alignment: Option<Alignment>,
    added: u64,
    repeated: u64,
    forgotten: u64,
}

impl Transcripts {
    /// Imports log files, and folders of them, in a few megabytes of memory. Each file's format is
    /// recognised: plain JSON Lines, Claude Code, Codex or Managed Agents, compressed or not.
    ///
    /// Only new events are added, so it is safe to repeat, to interrupt, and to run on logs that
    /// are still growing. What cannot be read is reported while the rest imports.
    pub async fn import(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Imported> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        let (sender, batches) = mpsc::channel(2);
        let reader = Reader::new(self.secrets.clone(), sender);
        let read = blocking(move || {
            paths.iter().try_for_each(|path| path.metadata().map(drop).map_err(|e| Error::io(path, e)))?;
            Ok(reader.read_all(&paths))
        });
        let (mut report, written) = tokio::try_join!(read, self.write_batches(batches))?;
        for progress in written.into_values() {
            report.transcripts += 1;
            report.added += progress.added;
            report.repeated += progress.repeated;
            report.forgotten += progress.forgotten;
        }
        Ok(report)
    }

    async fn write_batches(&self, mut batches: mpsc::Receiver<Batch>) -> Result<HashMap<String, Progress>> {
        let mut all = HashMap::<String, Progress>::new();
        while let Some(batch) = batches.recv().await {
            let mut writes = Vec::with_capacity(batch.len());
            for (id, runs) in batch {
                let progress = all.remove(&id).unwrap_or_default();
                writes.push(self.write_runs(id, runs, progress));
            }
            if all.values().map(|idle| idle.tail.events()).sum::<u64>() > MOST_KNOWN_EVENTS {
                all.values_mut().for_each(|idle| idle.tail = Tail::default());
            }
            all.extend(stream::iter(writes).buffer_unordered(WRITTEN_AT_ONCE).try_collect::<Vec<_>>().await?);
        }
        Ok(all)
    }

    async fn write_runs(
        &self,
        id: String,
        runs: Vec<(u64, Vec<Prepared>)>,
        mut progress: Progress,
    ) -> Result<(String, Progress)> {
        for (file, events) in runs {
            if progress.file.replace(file) != Some(file) {
                progress.alignment = Some(Alignment::default());
            }
            match progress.tail.append(self, &id, &events, &mut progress.alignment).await? {
                Some(added) => {
                    progress.added += added.end - added.start;
                    progress.repeated += events.len() as u64 - (added.end - added.start);
                }
                None => progress.forgotten += events.len() as u64,
            }
        }
        Ok((id, progress))
    }
}
