//! One session's tools, over the Model Context Protocol.
//!
//! ```no_run
//! # use dreamstore::{Workspace, mcp::Server, session::{Access, Session}};
//! # #[tokio::main] async fn main() -> dreamstore::Result<()> {
//! let store = Workspace::open(".dreamstore").await?.store("team").await?;
//! Server::new(Session::new([store.mount(Access::ReadWrite)])?).await?.serve_stdio().await
//! # }
//! ```

mod stdio;

use std::sync::Arc;

/// The version of the MCP SDK that [`Server`] is a handler for.
pub use rmcp;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};

use self::stdio::Stdio;
use crate::{
    Error, Result,
    session::{Call, Reply, Session},
};

/// An [`rmcp`] handler that offers a session's [named tools](Session::tools), with its context as the
/// instructions. Make one for each client, since a session tracks what one model has seen.
#[derive(Clone, Debug)]
pub struct Server {
    session: Arc<Session>,
    instructions: String,
}

impl Server {
    /// Serves `session`. Clients may cut or ignore instructions, so the model still has to read an
    /// index before it replaces it.
    pub async fn new(session: impl Into<Arc<Session>>) -> Result<Self> {
        let session = session.into();
        Ok(Self { instructions: session.offer_context(usize::MAX).await?, session })
    }

    /// Answers one client on standard input and output, until it leaves.
    pub async fn serve_stdio(self) -> Result<()> {
        let transport = Stdio::open().map_err(|e| Error::storage("the MCP server", e))?;
        match self.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|e| Error::storage("the MCP server", e)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::storage("the MCP handshake", error)),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.session.tools().into_iter().map(|tool| {
            let schema = tool.input_schema.as_object().cloned().unwrap_or_default();
            let hints = ToolAnnotations::new().read_only(tool.read_only).open_world(false);
            Tool::new(tool.name, tool.description, schema).with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.session.handles(&request.name) {
            return Err(ErrorData::invalid_params(format!("there is no tool called {:.80}", request.name), None));
        }
        let call = Call::new(request.name, request.arguments.unwrap_or_default().into());
        let Reply { text, is_error } = self.session.call(&call).await;
        let content = vec![ContentBlock::text(text)];
        Ok(if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}
