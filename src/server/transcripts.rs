//! `/v1/memory_stores/{store}/transcripts`, which the hosted API lacks: the sessions that dreams read.

use axum::{Json, Router, extract::State, routing::get};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Shared,
    error::{ApiError, ApiResult},
    input::{Body, Ids, Params, View},
    page::{Page, Paging},
};
use crate::transcript::{Event, Moment, TranscriptInfo};

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/v1/memory_stores/{store}/transcripts", get(list))
        .route("/v1/memory_stores/{store}/transcripts/{session}", get(retrieve).post(append))
        .route("/v1/memory_stores/{store}/transcripts/{session}/events", get(events))
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "transcript")]
struct TranscriptObject {
    #[serde(flatten)]
    info: TranscriptInfo,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Upload {
    events: Vec<Uploaded>,
}

/// An event that keeps the UTC offset that its `time` is written with.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Uploaded(Event);

impl TryFrom<Value> for Uploaded {
    type Error = serde_json::Error;

    fn try_from(json: Value) -> Result<Self, Self::Error> {
        let written = Moment::read(&json["time"]).and_then(|moment| moment.offset);
        let event: Event = serde_json::from_value(json)?;
        let offset = event.offset.or(written);
        Ok(Self(event.with_offset(offset)))
    }
}

async fn append(
    State(server): State<Shared>,
    Ids((store, id)): Ids<(String, String)>,
    Body(Upload { events }): Body<Upload>,
) -> ApiResult<Json<TranscriptObject>> {
    if events.is_empty() {
        return Err(ApiError::invalid("`events` is empty; send at least one"));
    }
    let transcripts = server.store(&store).await?.transcripts().await?.with_secrets(server.secrets.clone());
    transcripts.append(&id, events.into_iter().map(|Uploaded(event)| event)).await?;
    Ok(Json(TranscriptObject { info: transcripts.info(&id).await? }))
}

async fn list(
    State(server): State<Shared>,
    Ids(store): Ids<String>,
    params: Params,
) -> ApiResult<Json<Page<TranscriptObject>>> {
    let paging = Paging::<String>::new(&params, View::Basic)?;
    let all = server.store(&store).await?.transcripts().await?.list().await?;
    let rest = all.into_iter().filter(|info| paging.after.as_ref().is_none_or(|after| info.id > *after));
    Ok(Json(paging.cut(rest, |info| info.id.clone()).map(|info| TranscriptObject { info })))
}

async fn retrieve(
    State(server): State<Shared>,
    Ids((store, id)): Ids<(String, String)>,
) -> ApiResult<Json<TranscriptObject>> {
    Ok(Json(TranscriptObject { info: server.store(&store).await?.transcripts().await?.info(&id).await? }))
}

async fn events(
    State(server): State<Shared>,
    Ids((store, id)): Ids<(String, String)>,
    params: Params,
) -> ApiResult<Json<Page<Event>>> {
    let paging = Paging::<u64>::new(&params, View::Basic)?;
    let first = paging.after.map_or(0, |last| last.saturating_add(1));
    let transcripts = server.store(&store).await?.transcripts().await?;
    let events = transcripts.read(&id, first..=first.saturating_add(paging.limit as u64)).await?;
    Ok(Json(paging.cut(events, |event| event.number)))
}
