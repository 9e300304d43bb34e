//! `serve`.

use std::{env::VarError, io};

use dreamstore::{
    Error,
    backend::Open,
    dream::{Limits, Options},
    server::Server,
};
use serde_json::json;
use tokio::net::TcpListener;

use crate::{
    app::{App, Failure, Outcome},
    models::{LimitFlags, ModelFlags},
    output::{STRONG, warn},
};

const KEY_VARIABLE: &str = "DREAMSTORE_API_KEY";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve the workspace over HTTP, to programs written for Anthropic's memory API
    ///
    /// Every request needs the key in DREAMSTORE_API_KEY. If that is not set, a key is made and shown.
    /// Dreams need --model, and use it whichever model a request names.
    #[command(
        after_help = "Example:\n  DREAMSTORE_API_KEY=$(openssl rand -hex 24) dreamstore serve --model anthropic:claude-sonnet-5"
    )]
    Serve {
        /// The address and port; port 0 picks a free one
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8420")]
        listen: String,
        /// Refuse every change
        #[arg(long)]
        read_only: bool,
        #[command(flatten)]
        models: ModelFlags,
        #[command(flatten)]
        limits: LimitFlags,
    },
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let Self::Serve { listen, read_only, models, limits } = self;
        let (key, generated) = match std::env::var(KEY_VARIABLE) {
            Ok(key) if !key.trim().is_empty() => (key, false),
            Err(VarError::NotUnicode(key)) => (key.to_string_lossy().into(), false),
            _ => (Server::generate_key(), true),
        };
        let cannot_listen = |error: io::Error| {
            let message = format!("cannot listen on {listen} ({error}); give --listen HOST:PORT");
            if error.kind() == io::ErrorKind::InvalidInput {
                Failure::Usage(message)
            } else {
                Error::Invalid(message).into()
            }
        };
        let listener = TcpListener::bind(&listen).await.map_err(cannot_listen)?;
        let workspace = app.workspace(if read_only { Open::ReadOnly } else { Open::Create }).await?;
        let mut server = Server::new(workspace, &key)?;
        if models.model()?.is_some() {
            let options =
                Options { limits: limits.over(Limits::default())?, labels: models.labels(), ..Options::default() };
            server = server.with_dream(models.dream()?.into(), options)?;
        }

        let (address, stop) = (listener.local_addr()?, stop_signal()?);
        let (url, new_key) = (format!("http://{address}"), generated.then_some(key));
        app.show(&json!({ "url": url, "api_key": new_key }), |out| {
            writeln!(out, "Listening on {STRONG}{url}{STRONG:#}")?;
            new_key.iter().try_for_each(|key| writeln!(out, "API key: {key}\nSet {KEY_VARIABLE} to keep one key."))
        })?;
        if !address.ip().is_loopback() {
            warn("traffic is not encrypted; put a TLS proxy in front");
        }
        server.serve(listener, stop).await;
        Ok(())
    }
}

/// Completes on Ctrl-C, or when a service manager asks. It listens from this call on.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
