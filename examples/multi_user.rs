//! A memory service with a store for each user. It needs no key or model.
//!
//! ```sh
//! cargo run --features server --example multi_user -- ./users     # keeps its files there
//! curl localhost:8430/users/ada/notes/diet.md -X PUT -d 'Ada is allergic to peanuts.'
//! curl localhost:8430/users/ada/turns -d 'Can I eat peanuts?'
//! curl localhost:8430/users/ada                                   # her usage; -X DELETE removes her
//! curl localhost:8430/users/ada/export -X POST
//! ```
//!
//! It believes the name in the URL. A real service takes the user from its own login.

use std::{path::PathBuf, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use dreamstore::{
    Error, NamedStore, Store, StoreExt, StoreUsage, Workspace,
    dream::{Options, Schedule, Tidy},
    session::{Access, Session},
    transcript::Event,
};
use serde_json::json;

/// What every request shares.
#[derive(Clone)]
pub struct Service {
    /// Holds a store for each user.
    pub workspace: Workspace,
    /// Where users' exports are written.
    pub exports: PathBuf,
}

/// The prefix keeps a user's name from being taken for the id of someone else's store.
fn store_name(user: &str) -> String {
    format!("user:{user}")
}

impl Service {
    /// The service's HTTP interface.
    pub fn routes(self) -> Router {
        Router::new()
            .route("/users/{user}", get(usage).delete(delete))
            .route("/users/{user}/turns", post(turn))
            .route("/users/{user}/notes/{*path}", put(save))
            .route("/users/{user}/export", post(export))
            .with_state(self)
    }

    /// A handle is cheap, so each request opens its own.
    async fn open_or_sign_up(&self, user: &str) -> dreamstore::Result<NamedStore> {
        let store = self.workspace.open_or_create(store_name(user).as_str()).await?;
        if store.status().await?.position() == 0 {
            let limits = (Some(1_000_000), Some(100_000_000));
            store.configure(|it| (it.quota.note_and_history_bytes, it.quota.transcript_bytes) = limits).await?;
        }
        Ok(store)
    }
}

/// Gives what you would send to your model, and records what the user said.
async fn turn(service: State<Service>, Path(user): Path<String>, said: String) -> Reply<impl IntoResponse> {
    let session = Session::new([service.open_or_sign_up(&user).await?.mount(Access::ReadWrite)])?;
    let (system, recalled) = (session.context().await?, session.recall(&said, 1000).await?.text);
    session.record([Event::user(&said)]).await?;
    Ok(Json(json!({ "system": system, "user": recalled + &said })))
}

async fn save(service: State<Service>, Path((user, path)): Path<(String, String)>, text: String) -> Reply<()> {
    service.open_or_sign_up(&user).await?.write(path, text).await?;
    Ok(())
}

async fn usage(service: State<Service>, Path(user): Path<String>) -> Reply<Json<StoreUsage>> {
    Ok(Json(service.workspace.store(&store_name(&user)).await?.usage().await?))
}

/// Gives the folder that it wrote.
async fn export(service: State<Service>, Path(user): Path<String>) -> Reply<Json<PathBuf>> {
    let store = service.workspace.store(&store_name(&user)).await?;
    let folder = service.exports.join(store.id()).join(jiff::Timestamp::now().as_nanosecond().to_string());
    store.export_all(&folder).await?;
    Ok(Json(folder))
}

/// An export is a copy, which deleting the store does not reach.
async fn delete(service: State<Service>, Path(user): Path<String>) -> Reply<()> {
    let deleted = service.workspace.delete_with_forks(&store_name(&user)).await?;
    match std::fs::remove_dir_all(service.exports.join(deleted.id)) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(Error::storage("the exports", error).into()),
        _ => Ok(()),
    }
}

/// Opens only the stores that have changed. With a model, use `Consolidate` in place of `Tidy`.
async fn dream_nightly(workspace: Workspace) {
    loop {
        let options = Options { auto_apply: true, ..Options::default() };
        match workspace.dream_due(&Tidy, options, Schedule::default()).await {
            Ok(round) => println!("Dreamed in {} stores. Failures: {:?}", round.dreamt.len(), round.failed),
            Err(error) => eprintln!("Could not dream: {error}"),
        }
        tokio::time::sleep(Duration::from_secs(24 * 60 * 60)).await;
    }
}

type Reply<T> = Result<T, Failure>;

struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.0 {
            Error::NotFound(_) | Error::StoreDeleted => StatusCode::NOT_FOUND,
            Error::QuotaExceeded { .. } => StatusCode::FORBIDDEN,
            Error::PathTaken { .. } => StatusCode::CONFLICT,
            Error::Invalid(_) | Error::InvalidPath { .. } | Error::TooLarge { .. } => StatusCode::BAD_REQUEST,
            // Other messages can name the server's files.
            _ => return (StatusCode::INTERNAL_SERVER_ERROR, self.0.kind()).into_response(),
        };
        (status, self.0.to_string()).into_response()
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = PathBuf::from(std::env::args_os().nth(1).ok_or("give a folder for the users' stores")?);
    let service = Service { workspace: Workspace::open(root.join("stores")).await?, exports: root.join("exports") };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:8430").await?;
    println!("Listening on http://{}", listener.local_addr()?);
    tokio::spawn(dream_nightly(service.workspace.clone()));
    Ok(axum::serve(listener, service.routes()).await?)
}
