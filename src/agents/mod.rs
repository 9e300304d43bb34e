//! Memory for Claude Code and Codex: what `dreamstore init`, `hook` and `status` do.
//!
//! [`Agent::install`] adds hooks and an MCP server to an agent's settings. From then on the agent
//! runs a [`Hook`] at each event of a session. Both reach the stores through [`session`].

mod existing;
mod failures;
mod hook;
mod install;
mod setup;
mod status;

pub use self::{
    existing::{Brought, Existing},
    failures::Failure,
    hook::{Answer, CatchUp, Hook, HookEvent, HookKind},
    install::{Agent, FileEdit, Launch, Plan},
    setup::{Dreaming, Settings, Setup},
    status::StoreStatus,
};
use crate::{
    NamedStore, Project, Result, Workspace,
    session::{Access, Session},
    transcript::ImportOptions,
};

const PROJECT_USE: &str = include_str!("text/project.md");
const PERSONAL_USE: &str = include_str!("text/personal.md");

/// A session that mounts a project's store at `/memories/project` and the personal store at
/// `/memories/personal`, making either if it is missing.
pub async fn session(workspace: &Workspace, project: &Project) -> Result<Session> {
    mount(&stores(workspace, project).await?)
}

/// A project's store and the personal store.
async fn stores(workspace: &Workspace, project: &Project) -> Result<[NamedStore; 2]> {
    Ok(tokio::try_join!(workspace.project(project), workspace.personal())?.into())
}

fn mount([own, personal]: &[NamedStore; 2]) -> Result<Session> {
    Session::new([
        own.mount(Access::ReadWrite).named("project").instructions(PROJECT_USE),
        // Every project mounts this store, and a transcript tells of one project.
        personal.mount(Access::ReadWrite).without_transcripts().instructions(PERSONAL_USE),
    ])
}

/// The name of the person who runs this process.
pub fn user_name() -> Option<String> {
    ["USER", "USERNAME"].iter().find_map(|name| std::env::var(name).ok())
}

/// The logs in a person's home folder are of their own sessions.
fn import_options() -> ImportOptions {
    user_name().into_iter().fold(ImportOptions::default(), ImportOptions::speaker)
}
