//! Codex's settings: hooks in `hooks.json`, and servers in `config.toml`.

use std::path::Path;

use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::{
    hooks, json,
    launch::Launch,
    plan::{EditReport, InstallPlan},
    server::{SERVER, SERVER_ARGUMENTS, ServerEntry, ServerStep},
};
use crate::{Result, agents::Agent};

/// Room for a whole index. Codex counts four bytes to a token, and drops the middle of what is over.
const CONTEXT_BYTES: &str = "36000";
const CONTEXT_TOKENS: u32 = 10_000;

/// Codex hides most environment variables from a server. These are the ones that ours may need.
const PASSED_ON: [&str; 11] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_ALLOW_HTTP",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_REGION",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "XDG_CACHE_HOME",
];

pub(super) fn plan(dir: &Path, launch: Option<&Launch>) -> Result<InstallPlan> {
    let mut plan = InstallPlan::default();
    plan.edit(&dir.join("hooks.json"), |text, report| {
        let wanted = |event: &str| launch.map(|launch| handler(launch, event)).transpose();
        json::edit(text, |settings| hooks::edit(settings, wanted, report))
    })?;
    plan.edit(&dir.join("config.toml"), |text, report| edit_config(text, launch, report))?;
    if launch.is_some() {
        let step = "Codex runs no hook until you trust it: start `codex`, type /hooks, and trust those of dreamstore.";
        plan.by_hand.push(step.into());
    }
    Ok(plan)
}

fn handler(launch: &Launch, event: &str) -> Result<Value, String> {
    if event != "SessionStart" {
        return hooks::handler(launch, &["hook"]);
    }
    let mut handler = hooks::handler(launch, &["hook", "--bytes", CONTEXT_BYTES])?;
    handler["additionalContextLimit"] = CONTEXT_TOKENS.into();
    Ok(handler)
}

fn edit_config(text: &str, launch: Option<&Launch>, report: &mut EditReport) -> Result<String, String> {
    let mut config: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        // The full message quotes the line, which may hold a key.
        let line = error.span().and_then(|span| text.get(..span.start)).map_or(0, |start| start.matches('\n').count());
        format!("line {}: {}", line + 1, error.message())
    })?;
    let at = |table: &str, key: &str| config.get(table)?.get(key);
    if launch.is_some() && at("features", "hooks").and_then(Item::as_bool) == Some(false) {
        report.by_hand.push("Codex runs no hooks: remove `hooks = false` from [features] in its config.toml.".into());
    }
    let words = at("mcp_servers", SERVER).map(|entry| {
        let arguments = entry.get("args").and_then(Item::as_array).into_iter().flatten();
        let command = entry.get("command").and_then(Item::as_str);
        Vec::from_iter(command.into_iter().chain(arguments.filter_map(|argument| argument.as_str())))
    });
    match ServerEntry::new(words).step(Agent::Codex, launch, report) {
        ServerStep::Keep => {}
        ServerStep::Set(launch) => {
            let entry = table(table(config.as_table_mut(), "mcp_servers")?, SERVER)?;
            if entry.is_empty() {
                report.changes.push("allow its tools without asking".into());
                entry.insert("default_tools_approval_mode", value("approve"));
                entry.insert("env_vars", value(Array::from_iter(PASSED_ON)));
            }
            entry.insert("command", value(&launch.program));
            entry.insert("args", value(Array::from_iter(launch.arguments(&SERVER_ARGUMENTS))));
        }
        ServerStep::Remove => drop(table(config.as_table_mut(), "mcp_servers")?.remove(SERVER)),
    }
    Ok(config.to_string())
}

/// The table under `name`, added if it is missing.
fn table<'t>(parent: &'t mut dyn TableLike, name: &str) -> Result<&'t mut dyn TableLike, String> {
    if !parent.contains_key(name) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(name, Item::Table(table));
    }
    parent.get_mut(name).and_then(Item::as_table_like_mut).ok_or_else(|| format!("`{name}` is not a table"))
}
