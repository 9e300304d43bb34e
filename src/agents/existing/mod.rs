//! The logs and memory folders that the agents had before `init`, each under its own project.

mod find;
mod notes;

use std::{collections::BTreeMap, path::PathBuf};

use serde::Serialize;

use super::{Settings, Setup, import_options};
use crate::{Actor, Project, Result, Workspace};

/// What the agents have on this machine.
#[derive(Clone, Debug, Default)]
pub struct Existing {
    projects: BTreeMap<Project, Files>,
    /// Those whose project cannot be told.
    unplaced_logs: Vec<PathBuf>,
    unplaced_folders: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default)]
struct Files {
    logs: Vec<PathBuf>,
    memory_folders: Vec<PathBuf>,
}

/// What was brought into a workspace.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Brought {
    /// New events.
    pub events: u64,
    /// New notes.
    pub notes: usize,
    /// Each file that was left out, and why.
    pub skipped: Vec<String>,
}

impl Existing {
    /// Finds them, leaving out those of excluded directories.
    pub fn find(setup: &Setup, settings: &Settings) -> Result<Self> {
        find::Finder::find(setup, settings)
    }

    /// How many projects they are of.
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

    /// Copies each into its project's store, and indexes it. Repeating this adds only what is new:
    /// a note that the store has, or once had, is left as it is. A project that fails is reported
    /// while the others go on.
    pub async fn bring(&self, workspace: &Workspace, actor: &Actor) -> Brought {
        let mut brought = Brought::default();
        for (project, files) in &self.projects {
            if let Err(error) = files.bring(workspace, project, actor, &mut brought).await {
                brought.skipped.push(format!("{}: {error}", project.root().display()));
            }
        }
        for (paths, command) in [(&self.unplaced_folders, "import"), (&self.unplaced_logs, "transcripts import")] {
            let advice = format!("its project is unknown; copy it with `dreamstore {command} STORE PATH`");
            brought.skipped.extend(paths.iter().map(|path| format!("{}: {advice}", path.display())));
        }
        brought
    }
}

impl Files {
    async fn bring(
        &self,
        workspace: &Workspace,
        project: &Project,
        actor: &Actor,
        brought: &mut Brought,
    ) -> Result<()> {
        let store = workspace.project(project).await?;
        let imported = store.transcripts().await?.import_with(&self.logs, &import_options()).await?;
        brought.events += imported.added;
        brought.skipped.extend(imported.skipped_files.iter().map(ToString::to_string));
        for folder in &self.memory_folders {
            notes::bring(&store, folder, actor, brought).await?;
        }
        // Otherwise the first prompt would wait for it.
        store.search().await?.refresh().await
    }
}
