//! One session's tools, over the Model Context Protocol.
//!
//! ```no_run
//! # use dreamstore::{Workspace, mcp::Server, session::{Access, Session}};
//! # #[tokio::main] async fn main() -> dreamstore::Result<()> {
//! let store = Workspace::open(".dreamstore").await?.store("team").await?;
//! Server::new(Session::new([store.mount(Access::ReadWrite)])?).await?.serve_stdio().await
//! # }
//! ```

mod caller;
mod stdio;

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
/// The version of the MCP SDK that [`Server`] is a handler for.
pub use rmcp;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        MetaObject, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};

use self::{
    caller::{Caller, Conversation},
    stdio::Stdio,
};
use crate::{
    Error, Result,
    session::{self, Call, Reply, Session},
};

/// Codex shows only the first line of the instructions, up to 250 characters.
const FIRST_LINE: &str = "Your long-term memory: search it for what earlier sessions learned about this work and \
    this person, and save what later sessions should know.\n";
/// Claude Code cuts instructions at 4,096 characters, after spelling out the `<` of each of our tags.
const MOST_INSTRUCTION_BYTES: usize = 3900;
/// The tools that Claude Code loads at the start. A model has to look the others up.
const ALWAYS_LOADED: [&str; 3] = ["memory_search", "memory_read", "memory_append"];
const MOST_CONVERSATIONS: usize = 256;

type Sessions = Mutex<HashMap<Conversation, Arc<Session>>>;

/// An [`rmcp`] handler that offers a session's [named tools](Session::tools), with its context as the
/// instructions. Make one for each client, since a session tracks what one model has seen.
///
/// The message of each write starts with the client's name, as in `[claude-code]`.
#[derive(Clone, Debug)]
pub struct Server {
    session: Arc<Session>,
    instructions: String,
    /// A session for each of the client's conversations, if the server follows them.
    conversations: Option<Arc<Sessions>>,
}

impl Server {
    /// Serves `session`. Clients may cut or ignore instructions, so the model still has to read an
    /// index before it replaces it.
    pub async fn new(session: impl Into<Arc<Session>>) -> Result<Self> {
        Self::with_context(session.into(), MOST_INSTRUCTION_BYTES - FIRST_LINE.len()).await
    }

    /// Like [`new`](Self::new), with instructions that name the indexes and show none of their lines:
    /// for a client that is given them another way.
    #[doc(hidden)]
    pub async fn without_indexes(session: impl Into<Arc<Session>>) -> Result<Self> {
        Self::with_context(session.into(), 0).await
    }

    async fn with_context(session: Arc<Session>, bytes: usize) -> Result<Self> {
        let context = session.offer_context(bytes).await?;
        Ok(Self { instructions: format!("{FIRST_LINE}{context}"), session, conversations: None })
    }

    /// Gives each conversation that the client names a session of its own, with the client's id for
    /// it. Writes then carry the same id as the conversation's imported log. Claude Code and Codex
    /// name theirs.
    pub fn following_conversations(self) -> Self {
        Self { conversations: Some(Arc::default()), ..self }
    }

    /// Answers one client on standard input and output, until it leaves.
    pub async fn serve_stdio(self) -> Result<()> {
        serve_stdio(self).await
    }

    fn session_for(&self, caller: &Caller) -> Result<Arc<Session>> {
        let (Some(sessions), Some(conversation)) = (&self.conversations, &caller.conversation) else {
            return Ok(self.session.clone());
        };
        let mut sessions = sessions.lock();
        if let Some(session) = sessions.get(conversation) {
            return Ok(session.clone());
        }
        // A model whose session is dropped only has to read a file again before it replaces it.
        if sessions.len() == MOST_CONVERSATIONS {
            sessions.clear();
        }
        let session = Arc::new(self.session.sibling(&conversation.session)?);
        sessions.insert(conversation.clone(), session.clone());
        Ok(session)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        info().with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.session.tools().into_iter().map(definition).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.session.handles(&request.name) {
            return Err(ErrorData::invalid_params(format!("there is no tool called {:.80}", request.name), None));
        }
        let caller = Caller::of(&context);
        let session = self.session_for(&caller).map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let call = Call::new(request.name, request.arguments.unwrap_or_default().into());
        let Reply { text, is_error } = session.call_from(caller.client.as_deref(), &call).await;
        let content = vec![ContentBlock::text(text)];
        Ok(if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}

/// Answers one client on standard input and output, with no tools and no instructions. Where memory
/// is turned off, a server that only exited would be shown to the person as broken.
#[doc(hidden)]
pub async fn serve_no_memory() -> Result<()> {
    struct NoMemory;

    impl ServerHandler for NoMemory {
        fn get_info(&self) -> ServerConfig {
            info()
        }
    }

    serve_stdio(NoMemory).await
}

async fn serve_stdio(handler: impl ServerHandler) -> Result<()> {
    let transport = Stdio::open().map_err(|e| Error::storage("the MCP server", e))?;
    match handler.serve(transport).await {
        Ok(running) => running.waiting().await.map(drop).map_err(|e| Error::storage("the MCP server", e)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(Error::storage("the MCP handshake", error)),
    }
}

fn info() -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
}

fn definition(tool: session::Tool) -> Tool {
    let mut hints = ToolAnnotations::new().read_only(tool.read_only).open_world(false);
    hints.destructive_hint = (!tool.read_only).then(|| tool.is_destructive());
    let always = ALWAYS_LOADED.contains(&tool.name.as_str());
    let schema = tool.input_schema.as_object().cloned().unwrap_or_default();
    let mut definition = Tool::new(tool.name, tool.description, schema).with_annotations(hints);
    definition.meta = always.then(|| MetaObject([("anthropic/alwaysLoad".into(), true.into())].into_iter().collect()));
    definition
}
