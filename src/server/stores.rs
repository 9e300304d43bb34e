//! `/v1/memory_stores`

use std::collections::BTreeMap;

use axum::{
    Json, Router,
    extract::State,
    routing::{get, post},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Server, Shared,
    error::{ApiError, ApiResult},
    input::{Body, Ids, Params, View},
    page::{Page, Paging},
};
use crate::{Error, NamedStore, StoreDetails, StoreInfo, secrets::Secrets};

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/v1/memory_stores", get(list).post(create))
        .route("/v1/memory_stores/{store}", get(retrieve).post(update).delete(delete))
        .route("/v1/memory_stores/{store}/archive", post(archive))
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "memory_store")]
struct StoreObject {
    #[serde(flatten)]
    info: StoreInfo,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Details {
    name: Option<String>,
    description: Option<String>,
    metadata: Option<BTreeMap<String, Option<String>>>,
}

impl Details {
    /// Refuses details that hold a secret. Agents see some of them.
    fn admit(self, secrets: &Secrets) -> ApiResult<StoreDetails> {
        let (name, description, metadata) = (self.name, self.description, self.metadata.unwrap_or_default());
        let pairs = metadata.iter().filter_map(|(key, value)| Some(("metadata", format!("{key}={}", value.as_ref()?))));
        let texts = [("name", name.clone()), ("description", description.clone())];
        for (field, text) in texts.into_iter().filter_map(|(field, text)| Some((field, text?))).chain(pairs) {
            secrets.check_added(format_args!("the store's {field}"), "", &text)?;
        }
        Ok(StoreDetails { name, description, metadata })
    }
}

impl Server {
    pub(super) async fn store(&self, id: &str) -> ApiResult<NamedStore> {
        only_by_id(id, self.workspace.store(id).await, NamedStore::id)
    }

    async fn info(&self, id: &str) -> ApiResult<StoreInfo> {
        only_by_id(id, self.workspace.info(id).await, |info| &info.id)
    }
}

/// The workspace also finds stores by name, which the hosted API does not.
fn only_by_id<T>(id: &str, found: crate::Result<T>, id_of: fn(&T) -> &str) -> ApiResult<T> {
    match found {
        Ok(found) if id_of(&found) == id => Ok(found),
        Ok(_)
        | Err(Error::NotFound(_) | Error::StoreDeleted | Error::AmbiguousName { .. } | Error::StoreUnfinished(_)) => {
            Err(ApiError::missing("a store with the id", id))
        }
        Err(error) => Err(error.into()),
    }
}

async fn create(State(server): State<Shared>, Body(details): Body<Details>) -> ApiResult<Json<StoreObject>> {
    let store = server.workspace.create(details.admit(&server.secrets)?).await?;
    Ok(Json(StoreObject { info: store.info().clone() }))
}

async fn list(State(server): State<Shared>, params: Params) -> ApiResult<Json<Page<StoreObject>>> {
    let paging = Paging::<String>::new(&params, View::Basic)?;
    let archived_too = params.get("include_archived")?.unwrap_or(false);
    let (from, until) = (params.micros("created_at[gte]")?, params.micros("created_at[lte]")?);
    let period = from.unwrap_or(i64::MIN)..=until.unwrap_or(i64::MAX);
    let wanted = |info: &StoreInfo| {
        (archived_too || info.archived_at.is_none()) && period.contains(&info.created_at.as_microsecond())
    };
    let rest = server.workspace.stores().await?.into_iter();
    let rest = rest.filter(|info| paging.after.as_ref().is_none_or(|after| info.id < *after));
    Ok(Json(paging.cut(rest.filter(wanted), |info| info.id.clone()).map(|info| StoreObject { info })))
}

async fn retrieve(State(server): State<Shared>, Ids(id): Ids<String>) -> ApiResult<Json<StoreObject>> {
    Ok(Json(StoreObject { info: server.info(&id).await? }))
}

async fn update(
    State(server): State<Shared>,
    Ids(id): Ids<String>,
    Body(details): Body<Details>,
) -> ApiResult<Json<StoreObject>> {
    server.info(&id).await?;
    Ok(Json(StoreObject { info: server.workspace.update(&id, &details.admit(&server.secrets)?).await? }))
}

async fn archive(State(server): State<Shared>, Ids(id): Ids<String>) -> ApiResult<Json<StoreObject>> {
    server.info(&id).await?;
    Ok(Json(StoreObject { info: server.workspace.archive(&id).await? }))
}

async fn delete(State(server): State<Shared>, Ids(id): Ids<String>) -> ApiResult<Json<Value>> {
    server.info(&id).await?;
    let forks: Vec<_> = server.workspace.forks(&id).await?.into_iter().map(|fork| fork.id).collect();
    server.workspace.delete(&id).await?;
    let mut deleted = json!({ "id": id, "type": "memory_store_deleted" });
    if !forks.is_empty() {
        deleted["surviving_forks"] = forks.into();
    }
    Ok(Json(deleted))
}
