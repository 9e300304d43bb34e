//! The work that follows a hook and that the agent should not wait for.

use std::{
    collections::BTreeSet,
    fs::{File, TryLockError},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use super::{capture, trail::Trail};
use crate::{Error, NamedStore, Project, Result, Sha256, Workspace, agents::Setup, private};

/// Claude Code writes the last lines of a turn just after it has run the hook.
const LOG_LAG: Duration = Duration::from_millis(500);
/// Some file systems keep times only to this.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// One project's turn at the background work. Each project has at most one at work and one waiting.
#[derive(Debug)]
pub struct CatchUp {
    setup: Setup,
    project: Project,
    /// Held through the turn. Its time of change is when the last whole capture began.
    working: File,
}

impl CatchUp {
    /// Waits for a turn for the session with this [key](super::Hook::catch_up_key). `None` if
    /// another process is waiting already, since that one will see all that this one would.
    pub async fn begin(setup: &Setup, key: &str) -> Result<Option<Self>> {
        let Some(project) = Trail::load(setup, key)?.map(|trail| trail.project().clone()) else { return Ok(None) };
        let Some(_waiting) = try_lock(lock_path(setup, &project, "waiting"))? else { return Ok(None) };
        loop {
            tokio::time::sleep(LOG_LAG).await;
            if let Some(working) = try_lock(lock_path(setup, &project, "working"))? {
                return Ok(Some(Self { setup: setup.clone(), project, working }));
            }
        }
    }

    pub(super) fn is_coming(setup: &Setup, project: &Project) -> Result<bool> {
        Ok(try_lock(lock_path(setup, project, "waiting"))?.is_none())
    }

    /// Captures what the project's logs have gained since the last turn, such as the end of a session
    /// that was interrupted or killed. Gives the project's store.
    pub async fn capture(&self, workspace: &Workspace) -> Result<NamedStore> {
        let store = workspace.project(&self.project).await?;
        let (transcripts, settings, began) = (store.transcripts().await?, self.setup.settings()?, SystemTime::now());
        let stamp = self.working.metadata().ok().filter(|stamp| stamp.len() > 0);
        let since = stamp.and_then(|stamp| stamp.modified().ok()?.checked_sub(CLOCK_STEP));
        let mut trails = Trail::all(&self.setup)?;
        trails.retain(|trail| *trail.project() == self.project && !trail.is_excluded(&settings));
        let mut is_whole = true;
        for log in BTreeSet::from_iter(trails.iter().flat_map(Trail::logs)) {
            if log.metadata().and_then(|file| file.modified()).ok() >= since
                && let Err(error) = capture(&transcripts, log).await
            {
                // A file that is no log stays so, but a store that failed may work next time.
                is_whole &= matches!(error, Error::Invalid(_));
                self.setup.log_failure("capture", error)?;
            }
        }
        if is_whole {
            let stamp = self.working.set_len(1).and_then(|()| self.working.set_modified(began));
            stamp.map_err(|e| Error::io(lock_path(&self.setup, &self.project, "working"), e))?;
        }
        Ok(store)
    }

    /// Ends the turn, and takes the right to dream, which lasts while the file is open. One process
    /// on the machine has it at a time, whatever its project; any other gets `None`.
    pub fn into_dream_lock(self) -> Result<Option<File>> {
        try_lock(self.setup.path("locks/dream"))
    }
}

fn lock_path(setup: &Setup, project: &Project, state: &str) -> PathBuf {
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
