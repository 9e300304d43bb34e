//! Errors, as the hosted API words them.

use axum::{
    Extension, Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;

use crate::{Error, MemoryId, MemoryPath};

/// A handler's result.
pub(super) type ApiResult<T> = Result<T, ApiError>;

#[derive(Clone)]
pub(super) struct ApiError {
    status: StatusCode,
    kind: &'static str,
    message: String,
    /// The [kind](Error::kind) of the library's error, if one led to this.
    cause: Option<&'static str>,
    /// Unless told otherwise, SDKs send again after every 409 and 5xx.
    retry: bool,
    conflicts_with: Option<(MemoryId, MemoryPath)>,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        let kind = match status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            408 => "timeout_error",
            409 => "conflict_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        // A message can quote the request.
        let message = message.to_string().chars().take(4096).collect();
        Self { status, kind, message, cause: None, retry: matches!(status.as_u16(), 408 | 429), conflicts_with: None }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn missing(what: &str, id: impl ToString) -> Self {
        Error::NotFound(format!("{what} {:.80}", id.to_string())).into()
    }

    pub fn render(self, request_id: &str) -> Response {
        let Self { status, kind, message, cause, retry, conflicts_with } = self;
        if status.is_server_error() {
            // The message may name a note, so it goes to the client alone.
            tracing::error!(request_id, status = status.as_u16(), error.type = cause, "a request failed");
        }
        let mut error = json!({ "type": kind, "message": message });
        if let Some((memory, path)) = conflicts_with {
            error["conflicting_memory_id"] = json!(memory);
            error["conflicting_path"] = json!(path);
        }
        let body = Json(json!({ "type": "error", "error": error, "request_id": request_id }));
        (status, [("x-should-retry", retry.to_string())], body).into_response()
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let with = |status| Self { cause: Some(error.kind()), ..Self::new(status, &error) };
        match &error {
            Error::InvalidPath { .. }
            | Error::Invalid(_)
            | Error::TooLarge { .. }
            | Error::NotUtf8 { .. }
            | Error::Archived
            | Error::AmbiguousName { .. }
            | Error::CurrentVersion(_)
            | Error::Secret { .. } => with(StatusCode::BAD_REQUEST),
            Error::ReadOnly(_) | Error::Refused { .. } => with(StatusCode::FORBIDDEN),
            // Not 429 or 507, which clients would send again.
            Error::QuotaExceeded { .. } => Self { kind: "quota_exceeded_error", ..with(StatusCode::FORBIDDEN) },
            Error::NotFound(_) | Error::StoreDeleted => with(StatusCode::NOT_FOUND),
            Error::PreconditionFailed { .. } => {
                Self { kind: "memory_precondition_failed_error", ..with(StatusCode::CONFLICT) }
            }
            Error::PathTaken { memory, taken_by, .. } => Self {
                kind: "memory_path_conflict_error",
                conflicts_with: Some((*memory, taken_by.clone())),
                ..with(StatusCode::CONFLICT)
            },
            Error::Conflict(_) | Error::StoreUnfinished(_) => with(StatusCode::CONFLICT),
            // What was being read went away meanwhile.
            Error::Redacted(_) | Error::PositionLost { .. } => Self { retry: true, ..with(StatusCode::CONFLICT) },
            Error::Storage { .. } | Error::SearchIndex { .. } | Error::OutcomeUnknown { .. } => {
                Self { retry: true, ..with(StatusCode::INTERNAL_SERVER_ERROR) }
            }
            _ => with(StatusCode::INTERNAL_SERVER_ERROR),
        }
    }
}

impl IntoResponse for ApiError {
    /// [`admit`](super::admission::admit), which knows the request's id, [renders](ApiError::render) it.
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}
