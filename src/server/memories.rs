//! `/v1/memory_stores/{store}/memories`

use axum::{Json, Router, extract::State, routing::get};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Shared,
    error::{ApiError, ApiResult},
    input::{Body, Ids, Params, RawBody, View},
    page::{Page, Paging, cursor, foreign_cursor},
    versions::Texts,
};
use crate::{
    Change, Commit, Content, Error, Item, Listing, MemoryId, MemoryPath, NamedStore, Prefix, Query, Record, Result,
    Sha256, Store, StoreExt, VersionId,
};

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/v1/memory_stores/{store}/memories", get(list).post(create))
        .route("/v1/memory_stores/{store}/memories/{memory}", get(retrieve).post(update).delete(delete))
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum MemoryObject {
    Memory {
        id: MemoryId,
        memory_store_id: String,
        memory_version_id: VersionId,
        path: Option<MemoryPath>,
        content: Option<String>,
        content_sha256: Option<Sha256>,
        content_size_bytes: Option<u32>,
        created_at: Timestamp,
        updated_at: Timestamp,
    },
    MemoryPrefix {
        path: Prefix,
    },
}

impl MemoryObject {
    fn memory(store: &NamedStore, head: Record, created_at: Timestamp, content: Option<String>) -> Self {
        Self::Memory {
            id: head.memory_id,
            memory_store_id: store.id().into(),
            memory_version_id: head.id,
            path: head.path,
            content,
            content_sha256: head.content_sha256,
            content_size_bytes: head.content_size_bytes,
            created_at,
            updated_at: head.created_at,
        }
    }
}

// Paths arrive as strings, because serde would also read the paths of the library's own records.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Create {
    path: String,
    content: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    path: Option<String>,
    content: Option<String>,
    precondition: Option<Precondition>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Precondition {
    ContentSha256 { content_sha256: Sha256 },
}

async fn create(
    State(server): State<Shared>,
    Ids(store): Ids<String>,
    params: Params,
    Body(Create { path, content }): Body<Create>,
) -> ApiResult<Json<MemoryObject>> {
    let (store, view) = (server.store(&store).await?, params.view(View::Basic)?);
    let path = new_path(&server, &path)?;
    server.secrets.check_added(&path, "", &content)?;
    let echo = (view == View::Full).then(|| content.clone());
    let head = commit(&server, &store, Change::create(path, content)).await?;
    let created_at = head.created_at;
    Ok(Json(MemoryObject::memory(&store, head, created_at, echo)))
}

async fn list(
    State(server): State<Shared>,
    Ids(store): Ids<String>,
    params: Params,
) -> ApiResult<Json<Page<MemoryObject>>> {
    let (store, view) = (server.store(&store).await?, params.view(View::Basic)?);
    let prefix: Prefix = params.get::<String>("path_prefix")?.map(|text| exact(&text)).transpose()?.unwrap_or_default();
    let Paging { limit, after } = Paging::<String>::new(&params, view)?;
    if after.as_ref().is_some_and(|after| !after.starts_with(prefix.as_str())) {
        return Err(foreign_cursor());
    }
    let depth @ 0..=1 = params.get("depth")?.unwrap_or(0) else {
        return Err(ApiError::invalid("`depth` must be 0 or 1"));
    };

    let page = store.browse(&Listing { after, limit, ..Listing::of(prefix) }, depth).await?;
    let heads = page.items.iter().filter_map(|item| if let Item::Memory(head) = item { Some(head) } else { None });
    let texts = Texts::load(&store, heads, view).await?;
    let show = async |item| match item {
        Item::Folder(path) => Ok::<_, Error>(MemoryObject::MemoryPrefix { path }),
        Item::Memory(head) => {
            let (created_at, content) = (created_at(&store, &head).await?, texts.of(&head)?);
            Ok(MemoryObject::memory(&store, head, created_at, content))
        }
    };
    let data = try_join_all(page.items.into_iter().map(show)).await?;
    Ok(Json(Page { data, next_page: page.next.as_deref().map(cursor) }))
}

async fn retrieve(
    State(server): State<Shared>,
    Ids((store, id)): Ids<(String, String)>,
    params: Params,
) -> ApiResult<Json<MemoryObject>> {
    let (store, view) = (server.store(&store).await?, params.view(View::Full)?);
    let head = find(&store, &id, WhichVersion::Newest).await?;
    if !head.is_live() {
        return Err(ApiError::missing("memory", id));
    }
    let (created_at, content) =
        (created_at(&store, &head).await?, Texts::load(&store, [&head], view).await?.of(&head)?);
    Ok(Json(MemoryObject::memory(&store, head, created_at, content)))
}

async fn update(
    State(server): State<Shared>,
    Ids((store, id)): Ids<(String, String)>,
    params: Params,
    Body(Update { path, content, precondition }): Body<Update>,
) -> ApiResult<Json<MemoryObject>> {
    let (store, view) = (server.store(&store).await?, params.view(View::Basic)?);
    let first = find(&store, &id, WhichVersion::Oldest).await?;
    let path = path.map(|path| new_path(&server, &path)).transpose()?;
    // The old text matters only to tell whether a secret is new, so most updates do not read it.
    if let Some(content) = content.as_deref().filter(|content| !server.secrets.find(content).is_empty()) {
        let old = store.read_memory(first.memory_id).await?;
        server.secrets.check_added(&old.path, &old.text, content)?;
    }
    let change = Change::update(first.memory_id, path, content.map(Content::from));
    let expected = precondition.map(|Precondition::ContentSha256 { content_sha256 }| content_sha256);
    let head = commit(&server, &store, guarded(change, expected)).await?;
    let content = Texts::load(&store, [&head], view).await?.of(&head)?;
    Ok(Json(MemoryObject::memory(&store, head, first.created_at, content)))
}

async fn delete(
    State(server): State<Shared>,
    Ids((store, id)): Ids<(String, String)>,
    params: Params,
    RawBody(body): RawBody,
) -> ApiResult<Json<Value>> {
    const GUARD: &str = "expected_content_sha256";
    // A misspelt or misplaced guard must not become a delete without one.
    params.allow_only(GUARD)?;
    if !matches!(body.trim_ascii(), b"" | b"{}" | b"null") {
        return Err(ApiError::invalid(format!("a delete takes no body; put `{GUARD}` in the query")));
    }
    let store = server.store(&store).await?;
    let id = find(&store, &id, WhichVersion::Oldest).await?.memory_id;
    commit(&server, &store, guarded(Change::delete(id), params.get(GUARD)?)).await?;
    Ok(Json(json!({ "id": id, "type": "memory_deleted" })))
}

async fn commit(server: &Shared, store: &NamedStore, change: Change) -> Result<Record> {
    store.commit(Commit::by(server.key.holder.clone()).with(change)).await?.into_version()
}

fn guarded(change: Change, expected: Option<Sha256>) -> Change {
    expected.into_iter().fold(change, Change::when)
}

fn new_path(server: &Shared, text: &str) -> ApiResult<MemoryPath> {
    match server.secrets.find(text).first() {
        Some(secret) => {
            Err(ApiError::invalid(format!("the path looks like a secret ({}); choose another", secret.kind)))
        }
        None => exact(text),
    }
}

/// A path or folder that parsing leaves as it is, since the hosted API corrects neither.
fn exact<P: std::str::FromStr<Err = Error> + ToString>(text: &str) -> ApiResult<P> {
    let parsed: P = text.parse()?;
    if parsed.to_string() != text {
        let rule = "it must start with `/`, end with one only if it is a folder, and be in Unicode NFC";
        return Err(ApiError::invalid(format!("invalid path: {rule}; send {:?}", parsed.to_string())));
    }
    Ok(parsed)
}

#[derive(PartialEq)]
enum WhichVersion {
    Oldest,
    Newest,
}

/// A version of the note with this id. The library's own records are never found.
async fn find(store: &NamedStore, id: &str, which: WhichVersion) -> ApiResult<Record> {
    let missing = || ApiError::missing("memory", id);
    version_of(store, id.parse().map_err(|_| missing())?, which).await?.ok_or_else(missing)
}

async fn version_of(store: &NamedStore, id: MemoryId, which: WhichVersion) -> Result<Option<Record>> {
    let oldest_first = which == WhichVersion::Oldest;
    Ok(store.versions(&Query { memory: Some(id), oldest_first, limit: 1, ..Query::default() }).await?.pop())
}

async fn created_at(store: &NamedStore, head: &Record) -> Result<Timestamp> {
    let first =
        if head.previous.is_some() { version_of(store, head.memory_id, WhichVersion::Oldest).await? } else { None };
    Ok(first.as_ref().unwrap_or(head).created_at)
}
