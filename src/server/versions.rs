//! `/v1/memory_stores/{store}/memory_versions`

use std::collections::HashMap;

use axum::{
    Json, Router,
    extract::State,
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{
    Shared,
    error::{ApiError, ApiResult},
    input::{Ids, Params, View},
    page::{Page, Paging},
};
use crate::{Actor, Error, NamedStore, Operation, Query, Record, Result, Store, StoreExt, VersionId};

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/v1/memory_stores/{store}/memory_versions", get(list))
        .route("/v1/memory_stores/{store}/memory_versions/{version}", get(retrieve))
        .route("/v1/memory_stores/{store}/memory_versions/{version}/redact", post(redact))
}

/// The content that a view shows: none in the basic view.
pub(super) struct Texts(Option<HashMap<VersionId, String>>);

impl Texts {
    pub async fn load(store: &NamedStore, records: impl IntoIterator<Item = &Record>, view: View) -> Result<Self> {
        if view == View::Basic {
            return Ok(Self(None));
        }
        let memories = store.load(records.into_iter().cloned().collect()).await?;
        Ok(Self(Some(memories.into_iter().map(|memory| (memory.record.id, memory.text)).collect())))
    }

    /// Fails if the content was removed after `record` was read, or a client would take it for empty.
    pub fn of(&self, record: &Record) -> Result<Option<String>> {
        let texts = self.0.as_ref().filter(|_| record.content_sha256.is_some());
        texts.map(|texts| texts.get(&record.id).cloned().ok_or(Error::Redacted(record.id))).transpose()
    }
}

fn show(store: &NamedStore, record: &Record, content: Option<String>) -> Value {
    json!({
        "type": "memory_version",
        "id": record.id,
        "memory_id": record.memory_id,
        "memory_store_id": store.id(),
        "operation": record.operation,
        "path": record.path.as_ref().filter(|_| record.redacted_at.is_none()),
        "content": content,
        "content_sha256": record.content_sha256,
        "content_size_bytes": record.content_size_bytes,
        "created_at": record.created_at,
        "created_by": show_actor(&record.created_by),
        "redacted_at": record.redacted_at,
        "redacted_by": record.redacted_by.as_ref().map(show_actor),
    })
}

fn show_actor(actor: &Actor) -> Value {
    match actor {
        Actor::Host => Value::Null,
        Actor::Session(id) | Actor::Dream(id) => json!({ "type": "session_actor", "session_id": id }),
        Actor::User(id) => json!({ "type": "user_actor", "user_id": id }),
        Actor::ApiKey(id) => json!({ "type": "api_actor", "api_key_id": id }),
        Actor::ServiceAccount(id) => json!({ "type": "service_account_actor", "service_account_id": id }),
    }
}

/// The actors that a query names.
fn actors(params: &Params) -> ApiResult<Vec<Actor>> {
    let id = |name| params.get::<String>(name).map(|id| id.map(std::sync::Arc::from));
    let session =
        id("session_id")?.map(|id| if Actor::is_dream_id(&id) { Actor::Dream(id) } else { Actor::Session(id) });
    let others = [id("api_key_id")?.map(Actor::ApiKey), id("service_account_id")?.map(Actor::ServiceAccount)];
    Ok(others.into_iter().flatten().chain(session).collect())
}

async fn list(State(server): State<Shared>, Ids(store): Ids<String>, params: Params) -> ApiResult<Json<Page<Value>>> {
    let (store, view) = (server.store(&store).await?, params.view(View::Basic)?);
    let (paging, mut actors) = (Paging::new(&params, view)?, actors(&params)?);
    let query = Query {
        memory: params.get("memory_id")?,
        operation: params.get("operation")?,
        actor: actors.pop(),
        not_before: params.get("created_at[gte]")?,
        not_after: params.get("created_at[lte]")?,
        after: paging.after,
        limit: paging.limit + 1,
        ..Query::default()
    };
    if matches!(query.operation, Some(Operation::Redacted | Operation::Pruned)) {
        return Err(ApiError::invalid("`operation` must be created, modified or deleted"));
    }
    // No version has two authors.
    let records = if actors.is_empty() { store.versions(&query).await? } else { Vec::new() };
    let Page { data, next_page } = paging.cut(records, |record| record.id);
    let texts = Texts::load(&store, &data, view).await?;
    let data = data.iter().map(|record| Ok(show(&store, record, texts.of(record)?))).collect::<Result<_>>()?;
    Ok(Json(Page { data, next_page }))
}

async fn retrieve(
    State(server): State<Shared>,
    Ids((store, id)): Ids<(String, String)>,
    params: Params,
) -> ApiResult<Json<Value>> {
    let (store, view) = (server.store(&store).await?, params.view(View::Full)?);
    let record = find(&store, &id).await?;
    Ok(Json(show(&store, &record, Texts::load(&store, [&record], view).await?.of(&record)?)))
}

async fn redact(State(server): State<Shared>, Ids((store, id)): Ids<(String, String)>) -> ApiResult<Json<Value>> {
    let store = server.store(&store).await?;
    let redacted = store.redact(find(&store, &id).await?.id, server.key.holder.clone()).await?;
    Ok(Json(show(&store, &redacted, None)))
}

/// The version of a note with this id. The library's own records are never found.
async fn find(store: &NamedStore, id: &str) -> ApiResult<Record> {
    let missing = || ApiError::missing("version", id);
    let query = Query { id: Some(id.parse().map_err(|_| missing())?), ..Query::default() };
    store.versions(&query).await?.pop().ok_or_else(missing)
}
