//! Importing agents' logs: one thread reads and encodes them while the caller's task commits.
//!
//! `walk` finds files, `log` reads one in one of the `formats`, `batcher` batches its events, and
//! `writer` stores the new ones.

mod batcher;
mod bookmark;
mod document;
mod formats;
mod log;
mod meter;
mod options;
mod report;
mod source;
mod walk;
mod writer;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use tokio::sync::mpsc;

#[cfg(feature = "agents")]
pub(crate) use self::log::log_directory;
use self::{
    batcher::{Batcher, Selection},
    bookmark::{Bookmark, TranscriptEnd},
    log::Log,
    writer::TranscriptProgress,
};
pub use self::{
    options::ImportOptions,
    report::{Imported, Problem},
};
use super::Transcripts;
use crate::{Error, Result, task::blocking};

impl Transcripts {
    /// Imports log files, and folders of them, in a few megabytes of memory. Each file's format is
    /// recognised, compressed or not: plain events, Anthropic or OpenAI messages, Claude Code, Codex,
    /// Gemini CLI, pi, OpenClaw or Managed Agents.
    ///
    /// Only new events are added, so it is safe to repeat, to interrupt, and to run on logs that
    /// are still growing. What cannot be read is reported while the rest imports.
    pub async fn import(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Imported> {
        self.import_with(paths, &ImportOptions::default()).await
    }

    /// Like [`import`](Self::import), for only some sessions, or with what their logs do not say.
    pub async fn import_with(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &ImportOptions,
    ) -> Result<Imported> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        let read = move |batcher: &mut Batcher| {
            paths.iter().try_for_each(|path| path.metadata().map(drop).map_err(|e| Error::io(path, e)))?;
            batcher.read_all(&paths);
            Ok(None)
        };
        Ok(self.run_import(options, BTreeMap::new(), read).await?.0)
    }

    /// Imports what one growing log has gained since the last call, in any process, at a cost that
    /// follows the gain and not the log's size. It suits a hook that runs after each turn.
    ///
    /// A last line that is not whole waits for the next call, and a log with no events yet is no
    /// fault. A log that was rewritten or compressed, or is one JSON document or Gemini CLI's, is read whole.
    pub async fn import_gain(&self, log: impl AsRef<Path>) -> Result<Imported> {
        self.import_gain_with(log, &ImportOptions::default()).await
    }

    /// Like [`import_gain`](Self::import_gain), with options.
    pub async fn import_gain_with(&self, log: impl AsRef<Path>, options: &ImportOptions) -> Result<Imported> {
        let (file, path) = (log.as_ref().to_owned(), Bookmark::path(log.as_ref())?);
        let stored = Bookmark::load(&*self.store, &path).await?;
        let (mut log, places) = blocking(move || {
            walk::check_file(&file)?;
            let fitting = stored.and_then(|bookmark| bookmark.fitted_to(&file));
            Ok(fitting.map_or_else(|| (Log::new(&file), BTreeMap::new()), |fitting| (fitting.log, fitting.places)))
        })
        .await?;
        let save_after = log.bytes + options.bookmark_lag;
        let read = move |batcher: &mut Batcher| {
            log.is_growing = true;
            Ok((batcher.read(&mut log) && log.bytes > save_after).then(|| Bookmark::at(log)).flatten())
        };
        let (report, bookmark) = self.run_import(options, places, read).await?;
        // The bookmark is saved last, so that it is never ahead of the events that are stored.
        if let Some(bookmark) = bookmark.filter(|bookmark| !bookmark.places.is_empty()) {
            bookmark.save(&*self.store, path).await?;
        }
        Ok(report)
    }

    /// Stores what `read` finds, going on from `places`. A bookmark that it gives gets the new places.
    async fn run_import(
        &self,
        options: &ImportOptions,
        places: BTreeMap<String, TranscriptEnd>,
        read: impl FnOnce(&mut Batcher) -> Result<Option<Bookmark>> + Send + 'static,
    ) -> Result<(Imported, Option<Bookmark>)> {
        let (sender, batches) = mpsc::channel(2);
        let mut batcher = Batcher::new(self.secrets.clone(), options.clone(), sender);
        for id in places.keys() {
            batcher.sessions.entry(id.clone()).or_default().selection = Selection::Selected;
        }
        let reading = blocking(move || Ok((read(&mut batcher)?, batcher.finish())));
        let resumed = places.into_iter().map(|(id, place)| (id, TranscriptProgress::resume(place))).collect();
        let ((mut bookmark, (mut report, sessions)), written) =
            tokio::try_join!(reading, self.write_batches(batches, resumed))?;
        report.unselected = sessions.values().filter(|session| session.selection == Selection::LeftOut).count() as u64;
        self.write_details(sessions, &written).await?;
        written.values().for_each(|progress| progress.count_in(&mut report));
        if let Some(bookmark) = &mut bookmark {
            bookmark.places = written.into_iter().map(|(id, progress)| (id, progress.place)).collect();
        }
        Ok((report, bookmark))
    }
}
