//! Memory for Claude Code and Codex: what `dreamstore init`, `hook` and `status` do.
//!
//! [`Agent::install`] adds hooks and an MCP server to an agent's settings. From then on the agent
//! runs a [`Hook`] at each event of a session. Both reach the stores through [`session`].

mod agent;
mod existing;
mod failures;
mod files;
mod hook;
mod install;
mod mounts;
mod setup;
mod status;
mod user;

pub use self::{
    agent::Agent,
    existing::{Copied, ExistingFiles},
    failures::LoggedFailure,
    hook::{BackgroundWork, Hook, HookEvent, HookKind, HookOutput},
    install::{FileEdit, InstallPlan, Launch},
    mounts::session,
    setup::{DreamSettings, Setup, UserSettings},
    status::StoreStatus,
    user::user_name,
};
