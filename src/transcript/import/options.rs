//! What an import takes, and what it assumes where a log is silent.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::tz::TimeZone;

type DirectoryFilter = dyn Fn(&Path) -> bool + Send + Sync;

/// Options for [`Transcripts::import_with`](crate::transcript::Transcripts::import_with). The
/// default takes every session.
#[derive(Clone, Default)]
pub struct ImportOptions {
    only: Option<Arc<DirectoryFilter>>,
    pub(super) speaker: Option<String>,
    pub(super) time_zone: Option<TimeZone>,
    /// A log may be read this many bytes past its bookmark before the bookmark is saved again.
    pub(crate) bookmark_lag: u64,
}

impl ImportOptions {
    /// Takes only the sessions that started in a directory that is `wanted`, and so none whose log
    /// names no directory.
    pub fn only(self, wanted: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        Self { only: Some(Arc::new(wanted)), ..self }
    }

    /// Takes [`only`](Self::only) the sessions that started in or under one of `directories`.
    pub fn within(self, directories: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let directories: Vec<PathBuf> = directories.into_iter().map(Into::into).collect();
        self.only(move |started| directories.iter().any(|directory| started.starts_with(directory)))
    }

    /// Names the person in the sessions whose logs do not.
    pub fn speaker(self, name: impl Into<String>) -> Self {
        Self { speaker: Some(name.into()), ..self }
    }

    /// Sets the person's time zone, for the events whose logs give no UTC offset. Without it, the logs
    /// of coding agents take this machine's zone, and other logs take none.
    pub fn time_zone(self, zone: TimeZone) -> Self {
        Self { time_zone: Some(zone), ..self }
    }

    pub(super) fn selects(&self, directory: Option<&str>) -> bool {
        self.only.as_ref().is_none_or(|wanted| directory.is_some_and(|directory| wanted(Path::new(directory))))
    }
}

impl std::fmt::Debug for ImportOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ImportOptions").field("speaker", &self.speaker).finish_non_exhaustive()
    }
}
