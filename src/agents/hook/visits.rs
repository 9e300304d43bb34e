//! Where each session has worked and which logs it writes, kept from one hook to the next.
//!
//! An agent can change directory at any time, but its log is one conversation. So a session belongs
//! to the project of its first event for good.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{HookEvent, event::StartCause};
use crate::{
    Project, Result, Sha256,
    agents::{
        Setup, UserSettings,
        files::{append_line, read_lines},
    },
    project::real_path,
};

/// Claude Code keeps its logs for this long.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// One line of a session's file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Visit {
    project: Project,
    dir: PathBuf,
    log: Option<PathBuf>,
    /// Kept so that including the directory again does not capture what was said meanwhile.
    was_excluded: bool,
}

/// The distinct visits of one session, in order.
#[derive(Debug)]
pub(in crate::agents) struct Visits {
    first: Visit,
    later: Vec<Visit>,
}

impl Visits {
    /// The name of the file of the event's session.
    pub fn key(event: &HookEvent) -> String {
        format!("{:.32}", Sha256::of(format!("{:?} {:?}", event.session_id, event.transcript_path)))
    }

    /// Adds the event's directory and log to the visits of its session.
    pub fn extend(setup: &Setup, settings: &UserSettings, event: &HookEvent) -> Result<Self> {
        let file = folder(setup).join(Self::key(event));
        if event.source == Some(StartCause::Startup) {
            let _ = fs::remove_file(&file);
        }
        let (project, dir) = (Project::of(&event.cwd), real_path(&event.cwd));
        let visit = Visit { project, log: event.log(), was_excluded: settings.exclusion_of(&dir).is_some(), dir };
        let mut visits: Vec<Visit> = read_lines(&file)?;
        if !visits.contains(&visit) {
            append_line(&file, &visit)?;
            visits.push(visit);
        }
        Ok(Self { first: visits.remove(0), later: visits })
    }

    pub fn load(setup: &Setup, key: &str) -> Result<Option<Self>> {
        Self::read(&folder(setup).join(key))
    }

    /// The visits of every session. A session's file is removed once it and its logs have been idle for
    /// a month, unless it is the record that an existing log is excluded.
    pub fn all(setup: &Setup) -> Result<Vec<Self>> {
        let mut sessions = Vec::new();
        for entry in fs::read_dir(folder(setup)).into_iter().flatten().flatten() {
            let (file, is_idle) = (entry.path(), |path: &Path| age(path).is_none_or(|age| age > KEPT_FOR));
            match Self::read(&file)? {
                Some(visits) if !is_idle(&file) || !visits.logs().all(is_idle) || visits.excludes_a_log() => {
                    sessions.push(visits)
                }
                _ if is_idle(&file) => drop(fs::remove_file(file)),
                _ => {}
            }
        }
        Ok(sessions)
    }

    fn read(file: &Path) -> Result<Option<Self>> {
        let mut visits = read_lines(file)?.into_iter();
        Ok(visits.next().map(|first| Self { first, later: visits.collect() }))
    }

    pub fn project(&self) -> &Project {
        &self.first.project
    }

    /// Whether `dir` is in the session's project, or under the directory where it began.
    pub fn covers(&self, dir: &Path) -> bool {
        real_path(dir).starts_with(&self.first.dir) || Project::of(dir) == self.first.project
    }

    /// Whether the session has been in an excluded directory, whose content may then be in its log.
    pub fn is_excluded(&self, settings: &UserSettings) -> bool {
        let covered = |dir: &Path| settings.exclusion_of(dir).is_some();
        self.visits().any(|visit| visit.was_excluded || covered(&visit.dir) || covered(visit.project.root()))
    }

    fn excludes_a_log(&self) -> bool {
        self.visits().any(|visit| visit.was_excluded) && self.logs().any(Path::exists)
    }

    pub fn logs(&self) -> impl Iterator<Item = &Path> {
        self.visits().filter_map(|visit| visit.log.as_deref())
    }

    fn visits(&self) -> impl Iterator<Item = &Visit> {
        [&self.first].into_iter().chain(&self.later)
    }
}

fn folder(setup: &Setup) -> PathBuf {
    setup.path("sessions")
}

/// The time since a file was written, if it is there.
fn age(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}
