//! The `codex` command as a model.

use std::path::Path;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{CAPACITY, Program, process::Run, prompt};
use crate::{
    Result,
    model::{Capacity, Effort, Model, Reply, Request, Usage},
};

const CODEX: Program = Program { name: "codex", login: "codex login" };

const FLAGS: [&str; 6] =
    ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules", "--sandbox=read-only"];

/// Codex has no one switch for tools, hooks and memory. Ignoring the user's settings would also
/// drop their provider, so each is overridden.
const SETTINGS: &str = include_str!("codex_settings.txt");

/// A model reached through the installed `codex` command and its login, with no tools, hooks or
/// memory. The command sets its own limit on the reply.
#[derive(Clone, Debug, Default)]
pub struct Codex {
    model: Option<String>,
    effort: Option<Effort>,
    installed: OnceCell<Installed>,
}

/// What has to be asked of the command before its tools can be turned off.
#[derive(Clone, Debug)]
struct Installed {
    /// Its list of models, without the tools that the list gives each.
    catalog: String,
    /// The setting that disables each of the user's MCP servers.
    servers_off: String,
}

impl Codex {
    /// Uses one of its models. What is not given is left to the command.
    pub fn new(model: Option<&str>, effort: Option<Effort>) -> Self {
        Self { model: model.map(Into::into), effort, ..Self::default() }
    }
}

#[async_trait]
impl Model for Codex {
    async fn complete(&self, request: &Request) -> Result<Reply> {
        crate::spans::name_model("openai", self.model.as_deref());
        let installed = self.installed.get_or_try_init(Installed::ask).await?;
        let mut run = Run::new(&CODEX)?;
        let files = [
            path_setting("model_instructions_file", &run.file("system.md", &request.system)?),
            path_setting("model_catalog_json", &run.file("models.json", &installed.catalog)?),
        ];
        let settings = SETTINGS.lines().chain(files.iter().map(String::as_str)).chain([&*installed.servers_off]);
        run.command.args(FLAGS).args(settings.flat_map(|setting| ["--config", setting]));
        run.command.args(self.effort.map(|effort| format!("--config=model_reasoning_effort={effort}")));
        run.command.args(self.model.iter().map(|model| format!("--model={model}"))).arg("-");
        let output = run.output(&prompt(request)).await?;
        let mut text = String::new();
        for event in output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match event {
                Event::Item { item: Item::AgentMessage { text: message } } => text = message,
                Event::Item { .. } => {}
                Event::Completed { usage } => return Ok(Reply { usage: usage.into(), ..text.into() }),
                Event::Failed { error } => return Err(CODEX.failure(&error.message)),
            }
        }
        Err(CODEX.failure(&output.stderr))
    }

    async fn capacity(&self) -> Capacity {
        CAPACITY
    }
}

impl Installed {
    async fn ask() -> Result<Self> {
        let mut catalog = ask(&["debug", "models"]).await?;
        let no_tools = json!({
            "tool_mode": null, "apply_patch_tool_type": null, "multi_agent_version": null,
            "experimental_supported_tools": [], "supports_search_tool": false,
        });
        let models = catalog.get_mut("models").and_then(Value::as_array_mut).into_iter().flatten();
        for model in models.filter_map(Value::as_object_mut) {
            model.extend(no_tools.as_object().cloned().unwrap_or_default());
        }
        // With plugins on, this would list their servers too, which the run cannot name.
        let servers = ask(&["--config", "features.plugins=false", "mcp", "list", "--json"]).await?;
        let off =
            servers.as_array().into_iter().flatten().map(|server| format!("{}={{enabled=false}}", server["name"]));
        Ok(Self {
            catalog: catalog.to_string(),
            servers_off: format!("mcp_servers={{{}}}", Vec::from_iter(off).join(",")),
        })
    }
}

async fn ask(arguments: &[&str]) -> Result<Value> {
    let mut run = Run::new(&CODEX)?;
    run.command.args(arguments);
    let output = run.output("").await?;
    serde_json::from_str(&output.stdout).map_err(|_| CODEX.failure(&output.stderr))
}

/// A JSON string is a TOML string too.
fn path_setting(key: &str, path: &Path) -> String {
    format!("{key}={}", json!(path.to_string_lossy()))
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "item.completed")]
    Item { item: Item },
    #[serde(rename = "turn.completed")]
    Completed { usage: Tokens },
    #[serde(rename = "turn.failed")]
    Failed { error: Failure },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage {
        text: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

/// Here the input includes what was cached.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input_tokens: u64,
    cached_input_tokens: u64,
    output_tokens: u64,
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self {
            input_tokens: tokens.input_tokens.saturating_sub(tokens.cached_input_tokens),
            cache_read_input_tokens: tokens.cached_input_tokens,
            output_tokens: tokens.output_tokens,
            ..Self::default()
        }
    }
}
