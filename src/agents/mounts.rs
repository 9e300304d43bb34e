//! The two stores that a coding agent sees.

use crate::{
    NamedStore, Project, Result, Workspace,
    session::{Access, Session},
};

const PROJECT_INSTRUCTIONS: &str = include_str!("text/project.md");
const PERSONAL_INSTRUCTIONS: &str = include_str!("text/personal.md");

/// A session that mounts a project's store at `/memories/project` and the personal store at
/// `/memories/personal`, making either if it is missing.
pub async fn session(workspace: &Workspace, project: &Project) -> Result<Session> {
    mount(&stores(workspace, project).await?)
}

/// A project's store and the personal store.
pub(super) async fn stores(workspace: &Workspace, project: &Project) -> Result<[NamedStore; 2]> {
    Ok(tokio::try_join!(workspace.project(project), workspace.personal())?.into())
}

pub(super) fn mount([own, personal]: &[NamedStore; 2]) -> Result<Session> {
    Session::new([
        own.mount(Access::ReadWrite).named("project").instructions(PROJECT_INSTRUCTIONS),
        // Every project mounts this store, so its transcripts would leak from one project into the others.
        personal.mount(Access::ReadWrite).without_transcripts().instructions(PERSONAL_INSTRUCTIONS),
    ])
}
