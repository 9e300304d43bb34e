//! `/v1/dreams`

use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Shared,
    error::{ApiError, ApiResult},
    input::{Body, Ids, Params, View},
    page::{Page, Paging},
    running::{self, MOST_RUNNING},
};
use crate::{
    dream::{FailureKind, JobStatus, Options},
    workspace::{Delivery, Destination, End},
};

const MOST_SESSIONS: usize = 10_000;
/// The job's label for the model that the request named, which is only echoed.
const REQUESTED_MODEL: &str = "requested_model";

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/v1/dreams", get(list).post(create))
        .route("/v1/dreams/{dream}", get(retrieve))
        .route("/v1/dreams/{dream}/cancel", post(cancel))
        .route("/v1/dreams/{dream}/archive", post(archive))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Create {
    inputs: Vec<Input>,
    model: Model,
    instructions: Option<String>,
    output_behavior: Option<Behavior>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Input {
    MemoryStore { memory_store_id: String },
    Sessions { session_ids: Vec<String> },
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "`model` must be an id, or an object with `id` and `speed`")]
enum Model {
    Id(String),
    Config { id: String, speed: Option<String> },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Behavior {
    CreateNew {},
    UpdateExisting { memory_store_id: String },
}

impl Create {
    /// The input store's id and the destination, with the rest written into `options`.
    fn read(self, options: &mut Options) -> ApiResult<(String, Destination)> {
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(ApiError::invalid(rule)) };
        let (store, mut sessions) = match <[Input; 2]>::try_from(self.inputs) {
            Ok(
                [Input::MemoryStore { memory_store_id }, Input::Sessions { session_ids }]
                | [Input::Sessions { session_ids }, Input::MemoryStore { memory_store_id }],
            ) => (memory_store_id, session_ids),
            _ => return Err(ApiError::invalid("`inputs` must hold exactly one memory_store and one sessions")),
        };
        require((1..=MOST_SESSIONS).contains(&sessions.len()), "`session_ids` must hold 1 to 10,000 ids")?;
        sessions.sort();
        require(sessions.is_sorted_by(|a, b| a < b), "`session_ids` must hold no id twice")?;
        let (model, speed) = match self.model {
            Model::Id(id) => (id, None),
            Model::Config { id, speed } => (id, speed),
        };
        require((1..=256).contains(&model.chars().count()), "the model's id must have 1 to 256 characters")?;
        require(speed.is_none_or(|speed| speed == "standard"), "the model's `speed` must be standard")?;
        require(self.instructions.as_deref() != Some(""), "`instructions` must be left out rather than empty")?;
        let destination = match self.output_behavior {
            None | Some(Behavior::CreateNew {}) => Destination::NewStore,
            Some(Behavior::UpdateExisting { memory_store_id }) => {
                require(memory_store_id == store, "`output_behavior` must name the input store")?;
                Destination::SameStore
            }
        };
        (options.sessions, options.auto_apply) = (Some(sessions), false);
        options.labels.insert(REQUESTED_MODEL.into(), model);
        if let Some(instructions) = self.instructions {
            options.instructions = instructions;
        }
        Ok((store, destination))
    }
}

/// A dream is completed only once its result is in the output store.
fn status(delivery: &Delivery) -> JobStatus {
    match (&delivery.end, delivery.job.status) {
        (Some((End::Delivered(_), _)), _) => JobStatus::Completed,
        (Some((End::Blocked(_) | End::Failed(_), _)), _) => JobStatus::Failed,
        (Some((End::Canceled, _)), _) => JobStatus::Canceled,
        (None, JobStatus::Pending) => JobStatus::Pending,
        (None, _) => JobStatus::Running,
    }
}

fn show(delivery: Delivery) -> Value {
    let status = status(&delivery);
    let Delivery { store, destination, job, end } = delivery;
    let store_entry = |id: &str| Input::MemoryStore { memory_store_id: id.into() };
    let (end, ended_at) = end.unzip();
    let error = |kind: &str, message: String| Some(json!({ "type": kind, "message": message }));
    let (outputs, error) = match end {
        Some(End::Delivered(id)) => (vec![store_entry(&id)], None),
        Some(End::Blocked(message)) => (Vec::new(), error("conflict_error", message)),
        Some(End::Failed(failure)) => (Vec::new(), error(error_type(failure.kind), failure.message)),
        Some(End::Canceled) | None => (Vec::new(), None),
    };
    json!({
        "type": "dream",
        "id": job.id,
        "status": status,
        "inputs": [store_entry(store.id()), Input::Sessions { session_ids: job.options.sessions.unwrap_or_default() }],
        "outputs": outputs,
        "output_behavior": match destination {
            Destination::NewStore => Behavior::CreateNew {},
            Destination::SameStore => Behavior::UpdateExisting { memory_store_id: store.id().into() },
        },
        "model": { "id": job.options.labels.get(REQUESTED_MODEL).map_or("", String::as_str), "speed": "standard" },
        "instructions": Some(job.options.instructions).filter(|text| !text.is_empty()),
        "session_id": job.base.map(|_| &job.id),
        "usage": job.progress.usage,
        "error": error,
        "created_at": job.created_at,
        "ended_at": ended_at,
        "archived_at": job.archived_at,
    })
}

fn error_type(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::Capped => "limit_exceeded",
        FailureKind::Model => "model_error",
        FailureKind::Interrupted => "interrupted",
        FailureKind::Other => "internal_error",
    }
}

async fn create(State(server): State<Shared>, Body(request): Body<Create>) -> ApiResult<Json<Value>> {
    let no_model = || ApiError::invalid("this server has no model to dream with; start it with --model PROVIDER:NAME");
    let (dream, mut options) = server.dream.clone().ok_or_else(no_model)?;
    let (store, destination) = request.read(&mut options)?;
    let store = server.store(&store).await?;
    let full = format!("{MOST_RUNNING} dreams are running; wait for one to end");
    let slot = server.running.reserve().ok_or_else(|| ApiError::new(StatusCode::TOO_MANY_REQUESTS, full))?;
    let delivery = server.workspace.order_dream(store, destination, &dream.name(), options).await?;
    running::spawn(server, dream, delivery.clone(), slot);
    Ok(Json(show(delivery)))
}

async fn list(State(server): State<Shared>, params: Params) -> ApiResult<Json<Page<Value>>> {
    let paging = Paging::<String>::new(&params, View::Basic)?;
    let archived_too = params.get("include_archived")?.unwrap_or(false);
    let statuses = params.all::<String>("statuses")?.into_iter().map(|name| serde_json::from_value(name.into()));
    let statuses: Vec<JobStatus> = statuses.collect::<Result<_, _>>().map_err(ApiError::invalid)?;
    let (after, before) = (params.micros("created_at[gt]")?, params.micros("created_at[lt]")?);
    let in_period = |time: Timestamp| {
        after.is_none_or(|after| time.as_microsecond() > after)
            && before.is_none_or(|before| time.as_microsecond() < before)
    };
    let (mut deliveries, mut found) = (server.workspace.deliveries(paging.after.clone()).await?, Vec::new());
    while found.len() <= paging.limit
        && let Some(delivery) = deliveries.try_next().await?
    {
        let delivery = server.running.check(delivery).await?;
        let (job, wanted) = (&delivery.job, statuses.is_empty() || statuses.contains(&status(&delivery)));
        if wanted && in_period(job.created_at) && (archived_too || job.archived_at.is_none()) {
            found.push((job.id.clone(), show(delivery)));
        }
    }
    Ok(Json(paging.cut(found, |(id, _)| id.clone()).map(|(_, shown)| shown)))
}

async fn retrieve(State(server): State<Shared>, Ids(id): Ids<String>) -> ApiResult<Json<Value>> {
    Ok(Json(show(find(&server, &id).await?)))
}

async fn cancel(State(server): State<Shared>, Ids(id): Ids<String>) -> ApiResult<Json<Value>> {
    let delivery = find(&server, &id).await?;
    if let ended @ (JobStatus::Completed | JobStatus::Failed) = status(&delivery) {
        return Err(ApiError::invalid(format!("dream {id} is {ended}, so it cannot be canceled")));
    }
    delivery.dreams().cancel(&id).await?;
    Ok(Json(show(delivery.settle().await?)))
}

async fn archive(State(server): State<Shared>, Ids(id): Ids<String>) -> ApiResult<Json<Value>> {
    let delivery = find(&server, &id).await?;
    if delivery.end.is_none() {
        return Err(ApiError::invalid(format!("dream {id} has not ended; wait for it or cancel it")));
    }
    Ok(Json(show(Delivery { job: delivery.dreams().archive(&id).await?, ..delivery })))
}

async fn find(server: &Shared, id: &str) -> ApiResult<Delivery> {
    let delivery = server.workspace.delivery(id).await?.ok_or_else(|| ApiError::missing("dream", id))?;
    Ok(server.running.check(delivery).await?)
}
