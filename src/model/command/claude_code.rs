//! The `claude` command as a model.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::{CAPACITY, Program, process::Run, prompt};
use crate::{
    Result,
    model::{Capacity, Effort, Model, Reply, Request, Stop, Usage},
};

const CLAUDE: Program = Program { name: "claude", login: "claude auth login" };

/// Safe mode turns off hooks, plugins, skills, `CLAUDE.md` and memory, and keeps the login.
const FLAGS: [&str; 8] = [
    "--print",
    "--output-format=json",
    "--safe-mode",
    "--tools",
    "",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
];

/// A model reached through the installed `claude` command and its login, with no tools, hooks or
/// memory. The command sets its own limit on the reply.
#[derive(Clone, Debug, Default)]
pub struct ClaudeCode {
    model: Option<String>,
    effort: Option<Effort>,
}

impl ClaudeCode {
    /// Uses a model such as `sonnet`. What is not given is left to the command.
    pub fn new(model: Option<&str>, effort: Option<Effort>) -> Self {
        Self { model: model.map(Into::into), effort }
    }
}

#[derive(Deserialize)]
struct Outcome {
    is_error: bool,
    #[serde(default)]
    result: String,
    stop_reason: Option<String>,
    api_error: Option<String>,
    #[serde(default)]
    usage: Usage,
}

#[async_trait]
impl Model for ClaudeCode {
    async fn complete(&self, request: &Request) -> Result<Reply> {
        crate::spans::name_model("anthropic", self.model.as_deref());
        let mut run = Run::new(&CLAUDE)?;
        let system = run.file("system.md", &request.system)?;
        run.command.args(FLAGS).arg("--system-prompt-file").arg(system);
        run.command.args(self.model.iter().map(|model| format!("--model={model}")));
        run.command.args(self.effort.map(|effort| match effort {
            Effort::None | Effort::Minimal => "--effort=low".into(),
            effort => format!("--effort={effort}"),
        }));
        // Even with no tools, it would read each file that the prompt names with an `@`.
        run.command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1").env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
        let output = run.output(&prompt(request)).await?;
        let Some(outcome) = outcome(&output.stdout) else { return Err(CLAUDE.failure(&output.stderr)) };
        let (text, stop) = match (outcome.api_error.as_deref(), outcome.stop_reason.as_deref()) {
            (Some("max_output_tokens"), _) => (String::new(), Stop::CutShort),
            (_, Some("refusal")) => (String::new(), Stop::Refused),
            _ if outcome.is_error => return Err(CLAUDE.failure(&outcome.result)),
            _ => (outcome.result, Stop::Finished),
        };
        Ok(Reply { stop, usage: outcome.usage, ..text.into() })
    }

    async fn capacity(&self) -> Capacity {
        CAPACITY
    }
}

/// With `verbose` in the user's settings, the output is an array of messages that ends with this one.
fn outcome(stdout: &str) -> Option<Outcome> {
    let json: Value = serde_json::from_str(stdout).ok()?;
    Outcome::deserialize(json.as_array().and_then(|messages| messages.last()).unwrap_or(&json)).ok()
}
