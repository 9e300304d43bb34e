//! The page, its questions and its actions, over HTTP.
//!
//! Questions are posted too, so that no search, prompt or path is ever part of an address.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Query, State},
    http::StatusCode,
    middleware,
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    actions::Action,
    guard::{self, Guard},
    questions::LiveQuestion,
    site::Site,
};
use crate::{Error, Result, page};

const MOST_BODY_BYTES: usize = 2 << 20;

#[derive(Deserialize)]
struct Chosen {
    #[serde(default)]
    store: String,
}

pub fn router(site: Site, guard: Arc<Guard>) -> Router {
    Router::new()
        .route("/", get(async || page::document(None::<&()>).map(Html).map_err(Failure)))
        .route("/ask", post(ask))
        .route("/act", post(act))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .layer(middleware::from_fn_with_state(guard, guard::admit))
        .with_state(Arc::new(site))
}

async fn ask(
    State(site): State<Arc<Site>>,
    Query(chosen): Query<Chosen>,
    Json(question): Json<LiveQuestion>,
) -> Result<Json<Value>, Failure> {
    Ok(Json(question.answer(&site, &chosen.store).await?))
}

async fn act(
    State(site): State<Arc<Site>>,
    Query(chosen): Query<Chosen>,
    Json(action): Json<Action>,
) -> Result<Json<Value>, Failure> {
    // In a task of its own, so that closing the tab cannot leave an erasure half made.
    let outcome = tokio::spawn(async move { action.run(&site, &chosen.store).await });
    Ok(Json(outcome.await.map_err(|error| Error::storage("the action", error))??))
}

/// An error, for the page to show. It is not logged, since it can quote stored text.
struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match &self.0 {
            error if error.is_conflict() => StatusCode::CONFLICT,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Storage { .. } | Error::Damaged { .. } => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, self.0.to_string()).into_response()
    }
}
