//! A workspace over HTTP, in the shape of Anthropic's hosted memory API: a program written for its
//! SDK changes only the base URL and the key.

mod admission;
mod dreams;
mod error;
mod input;
pub(crate) mod listen;
mod memories;
mod page;
mod running;
mod stores;
mod transcripts;
mod versions;

use std::{fmt, sync::Arc, time::Duration};

use axum::{Router, http::StatusCode, middleware};
use tokio::net::TcpListener;

use self::{admission::Key, error::ApiError, input::BodyBudget, running::RunningDreams};
use crate::{
    Result, Workspace,
    dream::{Dream, Options},
    secrets::Secrets,
};

/// The HTTP API of one workspace. Every request needs the key.
///
/// ```no_run
/// # use dreamstore::{Workspace, server::Server};
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let server = Server::new(Workspace::open("memory://").await?, &std::env::var("MEMORY_API_KEY")?)?;
/// let app = axum::Router::new().nest("/memory", server.into_router());
/// axum::serve(tokio::net::TcpListener::bind("127.0.0.1:8420").await?, app).await?;
/// # Ok(()) }
/// ```
pub struct Server {
    workspace: Workspace,
    key: Key,
    timeout: Duration,
    secrets: Secrets,
    dream: Option<(Arc<dyn Dream>, Options)>,
    running: RunningDreams,
    body_budget: BodyBudget,
}

/// What every handler can reach.
type Shared = Arc<Server>;

impl Server {
    /// Serves `workspace` to holders of `key`, which is visible ASCII with no spaces.
    pub fn new(workspace: Workspace, key: &str) -> Result<Self> {
        Ok(Self {
            workspace,
            key: Key::new(key)?,
            timeout: Duration::from_secs(30),
            secrets: Secrets::default(),
            dream: None,
            running: RunningDreams::default(),
            body_budget: BodyBudget::default(),
        })
    }

    /// A new random key.
    pub fn generate_key() -> String {
        format!("dsk_{}", hex::encode(crate::store::random::<24>()))
    }

    /// Runs `dream` for every request to dream, whichever model the request names, within the limits
    /// of `options`. Without this, such requests are refused.
    pub fn with_dream(self, dream: Arc<dyn Dream>, options: Options) -> Result<Self> {
        options.check().map(|()| Self { dream: Some((dream, options)), ..self })
    }

    /// Keeps these secrets, in place of the default, out of memories, transcripts and dreams.
    pub fn with_secrets(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// Sets how long a client may keep the server waiting; the default is 30 seconds.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_secs(24 * 60 * 60)), ..self }
    }

    /// The routes, for a host to mount. They limit the size and pace of bodies; limits on
    /// connections and headers are then the host's.
    pub fn into_router(self) -> Router {
        Arc::new(self).router()
    }

    /// Answers on `listener` until `stop` completes. It then finishes the requests under way, and
    /// fails the running dreams, which can be resumed.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let server = Arc::new(self);
        listen::serve(server.clone().router(), listener, server.timeout, stop).await;
        if tokio::time::timeout(server.timeout, server.running.stop()).await.is_err() {
            tracing::warn!("stopped with dreams still under way");
        }
    }

    fn router(self: Shared) -> Router {
        let no_route = async || ApiError::new(StatusCode::NOT_FOUND, "no such route; routes start with /v1/");
        let no_method = async || ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method");
        stores::routes()
            .merge(memories::routes())
            .merge(versions::routes())
            .merge(transcripts::routes())
            .merge(dreams::routes())
            .fallback(no_route)
            .method_not_allowed_fallback(no_method)
            .layer(middleware::from_fn_with_state(self.clone(), admission::admit))
            .with_state(self)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
