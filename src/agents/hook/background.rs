//! The work that follows a hook and that the agent should not wait for.

use std::{
    collections::BTreeSet,
    fs::{File, TryLockError},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use super::{capture::capture, visits::Visits};
use crate::{Error, NamedStore, Project, Result, Sha256, Workspace, agents::Setup, private};

/// Claude Code writes the last lines of a turn just after it has run the hook.
const LOG_LAG: Duration = Duration::from_millis(500);
/// Some file systems round the time of a change by this much.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// The right to do one project's background work. At most one process has it, and one more waits for it.
#[doc(hidden)]
#[derive(Debug)]
pub struct BackgroundWork {
    setup: Setup,
    project: Project,
    /// The locked file. Unless it is empty, its time of change is when the last complete capture began.
    working: File,
}

impl BackgroundWork {
    /// Waits until no other process works on the project of the session with this key. `None` if
    /// another process is waiting already, since that one will do the same work.
    pub async fn begin(setup: &Setup, key: &str) -> Result<Option<Self>> {
        let Some(project) = Visits::load(setup, key)?.map(|visits| visits.project().clone()) else { return Ok(None) };
        let Some(_waiting) = try_lock(lock_path(setup, &project, Lock::Waiting))? else { return Ok(None) };
        loop {
            tokio::time::sleep(LOG_LAG).await;
            if let Some(working) = try_lock(lock_path(setup, &project, Lock::Working))? {
                return Ok(Some(Self { setup: setup.clone(), project, working }));
            }
        }
    }

    pub(super) fn is_waiting(setup: &Setup, project: &Project) -> Result<bool> {
        Ok(try_lock(lock_path(setup, project, Lock::Waiting))?.is_none())
    }

    /// Captures what the project's logs have gained since the last time, such as the end of a session
    /// that was interrupted or killed. Gives the project's store.
    pub async fn capture(&self, workspace: &Workspace) -> Result<NamedStore> {
        let store = workspace.project(&self.project).await?;
        let (transcripts, settings, began) = (store.transcripts().await?, self.setup.settings()?, SystemTime::now());
        let stamp = self.working.metadata().ok().filter(|stamp| stamp.len() > 0);
        let since = stamp.and_then(|stamp| stamp.modified().ok()?.checked_sub(CLOCK_STEP));
        let mut sessions = Visits::all(&self.setup)?;
        sessions.retain(|visits| *visits.project() == self.project && !visits.is_excluded(&settings));
        let mut is_complete = true;
        for log in BTreeSet::from_iter(sessions.iter().flat_map(Visits::logs)) {
            if log.metadata().and_then(|file| file.modified()).ok() >= since
                && let Err(error) = capture(&transcripts, log, 0).await
            {
                // Try again after a failure of the store, but not for a file that is no log.
                is_complete &= matches!(error, Error::Invalid(_));
                self.setup.log_failure("capture", error)?;
            }
        }
        if is_complete {
            let stamp = self.working.set_len(1).and_then(|()| self.working.set_modified(began));
            stamp.map_err(|e| Error::io(lock_path(&self.setup, &self.project, Lock::Working), e))?;
        }
        Ok(store)
    }

    /// Lets the next process work, and takes the right to dream, which lasts while the file is open.
    /// `None` if any other process on the machine has that right.
    pub fn into_dream_lock(self) -> Result<Option<File>> {
        try_lock(self.setup.path("locks/dream"))
    }
}

/// A project's two lock files.
enum Lock {
    Waiting,
    Working,
}

fn lock_path(setup: &Setup, project: &Project, lock: Lock) -> PathBuf {
    let state = match lock {
        Lock::Waiting => "waiting",
        Lock::Working => "working",
    };
    setup.path(&format!("locks/{:.32}.{state}", Sha256::of(project.root().as_os_str().as_encoded_bytes())))
}

/// The system releases such a lock when its process ends, however that happens.
fn try_lock(path: PathBuf) -> Result<Option<File>> {
    path.parent().map_or(Ok(()), private::create_dir)?;
    let file = private::open_file(&path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(Error::io(path, error)),
    }
}
