//! Who sent a call, as far as the client says.

use rmcp::{RoleServer, service::RequestContext};

use crate::text::clip;

const MOST_LABEL_BYTES: usize = 128;

pub(super) struct Caller {
    pub client: Option<String>,
    pub conversation: Option<Conversation>,
}

/// One model's context. Codex's subagents are threads of one session.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Conversation {
    pub session: String,
    thread: Option<String>,
}

impl Caller {
    pub fn of(request: &RequestContext<RoleServer>) -> Self {
        let client = request.client_info().and_then(|info| label(info.name.trim_end_matches("-mcp-client")));
        let given = |key| label(request.meta.get(key)?.as_str()?);
        // Any program that Claude Code starts inherits the variable, and so would that program's servers.
        let inherited = || match client.as_deref() {
            Some("claude-code") => label(&std::env::var("CLAUDE_CODE_SESSION_ID").ok()?),
            _ => None,
        };
        let session = given("sessionId").or_else(inherited);
        Self { conversation: session.map(|session| Conversation { session, thread: given("threadId") }), client }
    }
}

/// A client's text as a short label on one line.
fn label(text: &str) -> Option<String> {
    let label = clip(text.trim(), MOST_LABEL_BYTES).replace(char::is_control, " ");
    (!label.is_empty()).then_some(label)
}
