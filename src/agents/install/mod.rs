//! Adding hooks and the MCP server to an agent's settings, and taking them out.

mod claude_code;
mod codex;
mod hooks;
mod json;
mod launch;
mod plan;
mod server;

pub use self::{
    launch::Launch,
    plan::{FileEdit, InstallPlan},
};
use super::{Agent, Setup};
use crate::Result;

impl Agent {
    /// The plan that adds or updates our hooks and server, and keeps every other setting.
    pub fn install(self, setup: &Setup, launch: &Launch) -> Result<InstallPlan> {
        self.plan(setup, Some(launch))
    }

    /// The plan that takes them out.
    pub fn uninstall(self, setup: &Setup) -> Result<InstallPlan> {
        self.plan(setup, None)
    }

    /// With no `launch`, the plan uninstalls.
    fn plan(self, setup: &Setup, launch: Option<&Launch>) -> Result<InstallPlan> {
        match self {
            Self::ClaudeCode => claude_code::plan(setup, launch),
            Self::Codex => codex::plan(&self.dir(setup), launch),
        }
    }
}
