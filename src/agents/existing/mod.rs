//! The logs and memory folders that the agents had before `init`, each under its own project.

mod find;
mod notes;

use std::{collections::BTreeMap, path::PathBuf};

use serde::Serialize;

use super::{Setup, UserSettings, user::import_options};
use crate::{Actor, Project, Result, Workspace};

/// What the agents have on this machine.
#[derive(Clone, Debug, Default)]
pub struct ExistingFiles {
    projects: BTreeMap<Project, ProjectFiles>,
    /// Logs whose project is unknown.
    unplaced_logs: Vec<PathBuf>,
    unplaced_folders: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default)]
struct ProjectFiles {
    logs: Vec<PathBuf>,
    memory_folders: Vec<PathBuf>,
}

/// What was copied into a workspace.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Copied {
    /// New events.
    pub events: u64,
    /// New notes.
    pub notes: usize,
    /// Each file that was left out, and why.
    pub skipped: Vec<String>,
}

impl ExistingFiles {
    /// Finds the agents' logs and memory folders, leaving out those of excluded directories.
    pub fn find(setup: &Setup, settings: &UserSettings) -> Result<Self> {
        find::FileFinder::find(setup, settings)
    }

    /// How many projects they belong to.
    pub fn projects(&self) -> usize {
        self.projects.len()
    }

    /// How many logs there are.
    pub fn logs(&self) -> usize {
        self.unplaced_logs.len() + self.projects.values().map(|files| files.logs.len()).sum::<usize>()
    }

    /// How many of Claude Code's memory folders there are.
    pub fn memory_folders(&self) -> usize {
        self.unplaced_folders.len() + self.projects.values().map(|files| files.memory_folders.len()).sum::<usize>()
    }

    /// Copies each file into its project's store, and indexes it. Repeating this adds only what is new:
    /// a note that the store has, or once had, is left as it is. A project that fails is reported
    /// while the others go on.
    pub async fn copy_to(&self, workspace: &Workspace, actor: &Actor) -> Copied {
        let mut copied = Copied::default();
        for (project, files) in &self.projects {
            if let Err(error) = files.copy_to(workspace, project, actor, &mut copied).await {
                copied.skipped.push(format!("{}: {error}", project.root().display()));
            }
        }
        for (paths, command) in [(&self.unplaced_folders, "import"), (&self.unplaced_logs, "transcripts import")] {
            let advice = format!("its project is unknown; copy it with `dreamstore {command} STORE PATH`");
            copied.skipped.extend(paths.iter().map(|path| format!("{}: {advice}", path.display())));
        }
        copied
    }
}

impl ProjectFiles {
    async fn copy_to(
        &self,
        workspace: &Workspace,
        project: &Project,
        actor: &Actor,
        copied: &mut Copied,
    ) -> Result<()> {
        let store = workspace.project(project).await?;
        let imported = store.transcripts().await?.import_with(&self.logs, &import_options()).await?;
        copied.events += imported.added;
        copied.skipped.extend(imported.skipped_files.iter().map(ToString::to_string));
        for folder in &self.memory_folders {
            notes::copy_to(&store, folder, actor, copied).await?;
        }
        // Otherwise the first prompt would wait for the index.
        store.search().await?.refresh().await
    }
}
