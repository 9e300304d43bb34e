//! What every request passes through: the key and room for its body on the way in, and its id on the way out.

use axum::{
    body::HttpBody,
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{Shared, error::ApiError};
use crate::{Actor, Error, Result, Sha256, store::unique_id};

/// The API key, kept only as a hash, so that comparing it reveals nothing through timing.
pub(super) struct Key {
    hash: Sha256,
    /// Who the history says made a change with this key.
    pub holder: Actor,
}

impl Key {
    pub fn new(key: &str) -> Result<Self> {
        let key = key.trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Invalid("the server's API key must be visible ASCII characters, with no spaces".into()));
        }
        let hash = Sha256::of(key);
        Ok(Self { hash, holder: Actor::ApiKey(format!("apikey_{:.12}", Sha256::of(hash.0)).into()) })
    }

    fn is_in(&self, headers: &HeaderMap) -> bool {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let bearer = || {
            let (scheme, token) = header("authorization")?.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then_some(token)
        };
        let matches = |key: &str| Sha256::of(key.trim()) == self.hash;
        header("x-api-key").is_some_and(matches) || bearer().is_some_and(matches)
    }
}

pub(super) async fn admit(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let mut response = if !server.key.is_in(request.headers()) {
        ApiError::new(StatusCode::UNAUTHORIZED, "send this server's API key in the x-api-key header").into_response()
    } else if request.method() == Method::GET {
        next.run(request).await
    } else {
        // In a task of its own, so that a client who hangs up cannot leave a change half made.
        let answer = tokio::spawn(async move {
            match server.body_budget.take(request.body().size_hint().upper(), server.timeout).await {
                Ok(_held) => next.run(request).await,
                Err(error) => error.into_response(),
            }
        });
        answer.await.unwrap_or_else(|error| ApiError::from(Error::storage("the request", error)).into_response())
    };
    let id = unique_id("req");
    if let Some(error) = response.extensions_mut().remove::<ApiError>() {
        response = error.render(&id);
    }
    ([("request-id", id)], response).into_response()
}
