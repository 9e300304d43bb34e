//! The entry of the MCP server in an agent's settings.

use super::{launch::Launch, plan::EditReport};
use crate::agents::Agent;

pub(super) const SERVER: &str = "dreamstore";
pub(super) const SERVER_ARGUMENTS: [&str; 2] = ["mcp", "--project"];

/// What the settings hold under the server's name.
pub(super) enum ServerEntry<'e> {
    Missing,
    /// One that `init` wrote, as its command followed by its arguments.
    Ours(Vec<&'e str>),
    /// Another server, which the user gave the same name.
    Foreign,
}

/// What to do about that entry.
pub(super) enum ServerStep<'l> {
    Keep,
    Set(&'l Launch),
    Remove,
}

impl<'e> ServerEntry<'e> {
    /// Takes the entry's command followed by its arguments, if there is an entry.
    pub fn new(words: Option<Vec<&'e str>>) -> Self {
        match words {
            None => Self::Missing,
            Some(words) if words.ends_with(&SERVER_ARGUMENTS) => Self::Ours(words),
            Some(_) => Self::Foreign,
        }
    }

    /// Decides what to do, and adds it to `report`. With no `launch`, the server is to be removed.
    pub fn step<'l>(&self, agent: Agent, launch: Option<&'l Launch>, report: &mut EditReport) -> ServerStep<'l> {
        match (self, launch) {
            (Self::Missing | Self::Foreign, None) => ServerStep::Keep,
            (Self::Ours(_), None) => {
                report.changes.push(format!("remove the MCP server {SERVER}"));
                ServerStep::Remove
            }
            (Self::Foreign, Some(_)) => {
                report.by_hand.push(format!(
                    "{agent} has an MCP server of your own named {SERVER}, which was kept. Rename or remove it and \
                     run `dreamstore init` again, so that the agent gets tools for each project's memory."
                ));
                ServerStep::Keep
            }
            (Self::Missing | Self::Ours(_), Some(launch)) => {
                let wanted = [vec![launch.program.as_str()], launch.arguments(&SERVER_ARGUMENTS)].concat();
                if matches!(self, Self::Ours(words) if *words == wanted) {
                    return ServerStep::Keep;
                }
                report.changes.push(format!("set the MCP server {SERVER} to: {}", wanted.join(" ")));
                ServerStep::Set(launch)
            }
        }
    }
}
