//! The `hooks` setting, which has one shape in both agents.

use std::path::Path;

use jsonc_parser::cst::{CstNode, CstObject};
use serde_json::{Value, json};

use super::{json, launch::Launch, plan::EditReport};

const EVENTS: [&str; 6] = ["SessionStart", "UserPromptSubmit", "Stop", "SubagentStop", "PreCompact", "SessionEnd"];

/// The handler that runs `dreamstore` with these arguments, through the agent's shell.
pub(super) fn handler(launch: &Launch, arguments: &[&str]) -> Result<Value, String> {
    let words = [launch.program.as_str()].into_iter().chain(launch.arguments(arguments));
    Ok(json!({ "type": "command", "command": shlex::try_join(words).map_err(|error| error.to_string())? }))
}

/// Leaves each event with the handler that `wanted` gives for it, if any, and with no other of ours.
pub(super) fn edit(
    settings: &CstObject,
    wanted: impl Fn(&str) -> Result<Option<Value>, String>,
    report: &mut EditReport,
) -> Result<(), String> {
    let (mut added, mut removed, mut command) = (Vec::new(), Vec::new(), String::new());
    for event in EVENTS {
        let mut missing = wanted(event)?;
        let mut stale = ours(settings, event);
        if let Some(at) = stale.iter().position(|(_, handler)| handler.to_serde_value() == missing) {
            stale.remove(at);
            missing = None;
        }
        if let Some(handler) = &missing {
            // Codex records trust by a hook's position, so ours goes last and moves none of the user's.
            json::array(&json::object(settings, "hooks")?, event)?.append(json::input(&json!({ "hooks": [handler] })));
            handler["command"].as_str().unwrap_or_default().clone_into(&mut command);
            added.push(event);
        } else if !stale.is_empty() {
            removed.push(event);
        }
        stale.into_iter().for_each(|(group, handler)| remove(settings, event, group, handler));
    }
    report.changes.extend((!added.is_empty()).then(|| format!("at {}, run: {command}", added.join(", "))));
    report.changes.extend((!removed.is_empty()).then(|| format!("remove the hook at {}", removed.join(", "))));
    Ok(())
}

/// Each of our handlers of `event`, with the group that holds it.
fn ours(settings: &CstObject, event: &str) -> Vec<(CstObject, CstNode)> {
    let groups = settings.object_value("hooks").and_then(|hooks| hooks.array_value(event));
    let mut found = Vec::new();
    for group in groups.iter().flat_map(|groups| groups.elements()).filter_map(|group| group.as_object()) {
        let handlers = group.array_value("hooks").into_iter().flat_map(|handlers| handlers.elements());
        found.extend(handlers.filter(is_ours).map(|handler| (group.clone(), handler)));
    }
    found
}

fn is_ours(handler: &CstNode) -> bool {
    let words = handler.to_serde_value().and_then(|handler| shlex::split(handler["command"].as_str()?));
    let is_dreamstore = |program: &str| {
        let name = Path::new(program).file_name().unwrap_or_default();
        name.to_string_lossy().starts_with("dreamstore")
            || std::env::current_exe().is_ok_and(|running| running.file_name() == Some(name))
    };
    match Vec::from_iter(words.iter().flatten().map(String::as_str))[..] {
        [program, "hook"] | [program, "--root", _, "hook"] | [program, "--root", _, "hook", "--bytes", _] => {
            is_dreamstore(program)
        }
        _ => false,
    }
}

/// Removes a handler, and then whatever held only that.
fn remove(settings: &CstObject, event: &str, group: CstObject, handler: CstNode) {
    handler.remove();
    if json::remove_if_empty(&group, "hooks") {
        group.remove();
        if settings.object_value("hooks").is_some_and(|hooks| json::remove_if_empty(&hooks, event)) {
            json::remove_if_empty(settings, "hooks");
        }
    }
}
