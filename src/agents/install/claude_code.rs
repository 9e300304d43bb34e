//! Claude Code's settings: hooks and permissions in `settings.json`, and servers in `.claude.json`.

use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::{
    hooks, json,
    launch::Launch,
    plan::{EditReport, InstallPlan},
    server::{SERVER, SERVER_ARGUMENTS, ServerEntry, ServerStep},
};
use crate::{
    Result,
    agents::{Agent, Setup},
};

/// Without it Claude Code asks before each use of memory, and refuses when nobody is there to ask.
const PERMISSION: &str = "mcp__dreamstore";

pub(super) fn plan(setup: &Setup, launch: Option<&Launch>) -> Result<InstallPlan> {
    let (agent, mut plan, mut has_server) = (Agent::ClaudeCode, InstallPlan::default(), false);
    let state = agent.moved_dir().unwrap_or_else(|| setup.home().into()).join(".claude.json");
    plan.edit(&state, |text, report| {
        json::edit(text, |state| edit_server(state, launch, report).map(|is_ours| has_server = is_ours))
    })?;
    plan.edit(&agent.dir(setup).join("settings.json"), |text, report| {
        json::edit(text, |settings| {
            hooks::edit(settings, |_| launch.map(|launch| hooks::handler(launch, &["hook"])).transpose(), report)?;
            if launch.is_some() && json::value(settings, "disableAllHooks") == true {
                report.by_hand.push("Claude Code runs no hooks: remove disableAllHooks from its settings.".into());
            }
            if has_server { edit_permission(settings, launch.is_some(), report) } else { Ok(()) }
        })
    })?;
    Ok(plan)
}

/// Returns whether the server is ours, or was until now. The permission of the user's own server must stay.
fn edit_server(state: &CstObject, launch: Option<&Launch>, report: &mut EditReport) -> Result<bool, String> {
    let servers = json::value(state, "mcpServers");
    let words = servers.get(SERVER).map(|entry| {
        let arguments = entry["args"].as_array().into_iter().flatten();
        Vec::from_iter([&entry["command"]].into_iter().chain(arguments).filter_map(Value::as_str))
    });
    let entry = ServerEntry::new(words);
    match entry.step(Agent::ClaudeCode, launch, report) {
        ServerStep::Keep => return Ok(matches!(entry, ServerEntry::Ours(_))),
        ServerStep::Set(launch) => {
            let entry = json::object(&json::object(state, "mcpServers")?, SERVER)?;
            json::set(&entry, "type", &json!("stdio"));
            json::set(&entry, "command", &json!(launch.program));
            json::set(&entry, "args", &json!(launch.arguments(&SERVER_ARGUMENTS)));
        }
        ServerStep::Remove => {
            json::object(state, "mcpServers")?.get(SERVER).into_iter().for_each(|entry| entry.remove());
            json::remove_if_empty(state, "mcpServers");
        }
    }
    Ok(true)
}

fn edit_permission(settings: &CstObject, wanted: bool, report: &mut EditReport) -> Result<(), String> {
    let allowed = settings.object_value("permissions").and_then(|permissions| permissions.array_value("allow"));
    let mut rules = allowed.iter().flat_map(|rules| rules.elements());
    match rules.find(|rule| rule.to_serde_value().is_some_and(|rule| rule == PERMISSION)) {
        None if wanted => {
            json::array(&json::object(settings, "permissions")?, "allow")?.append(PERMISSION.into());
            report.changes.push(format!("allow the memory tools ({PERMISSION}) without asking"));
        }
        Some(rule) if !wanted => {
            rule.remove();
            if json::remove_if_empty(&json::object(settings, "permissions")?, "allow") {
                json::remove_if_empty(settings, "permissions");
            }
            report.changes.push(format!("remove the permission {PERMISSION}"));
        }
        _ => {}
    }
    Ok(())
}
