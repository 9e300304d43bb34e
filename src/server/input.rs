//! Reads the parts of a request, refusing what is malformed, too large or too slow.

use std::{fmt::Display, str::FromStr, sync::Arc, time::Duration};

use axum::{
    body::HttpBody,
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::{StatusCode, request::Parts},
};
use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};

use super::{
    Shared,
    error::{ApiError, ApiResult},
};

const MOST_BODY_BYTES: usize = 32 << 20;

/// The slowest pace that a body may keep once the server's timeout has passed.
const LEAST_BYTES_A_SECOND: f64 = 65_536.0;

/// A body this small takes no room, so that ordinary requests never queue behind uploads.
const SMALL_BODY_BYTES: u64 = 128 << 10;

/// The bytes that the bodies of all requests under way may take together.
pub(super) struct BodyBudget(Arc<Semaphore>);

impl Default for BodyBudget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(2 * MOST_BODY_BYTES)))
    }
}

impl BodyBudget {
    /// Waits for room for a body of `length`, or for the largest if that is not known.
    pub async fn take(&self, length: Option<u64>, time_limit: Duration) -> ApiResult<Option<OwnedSemaphorePermit>> {
        let length = length.unwrap_or(MOST_BODY_BYTES as u64);
        // One that is too large is refused unread.
        if length <= SMALL_BODY_BYTES || length > MOST_BODY_BYTES as u64 {
            return Ok(None);
        }
        let full = |_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "the 64 MiB for bodies are in use; try again soon");
        timeout(time_limit, self.0.clone().acquire_many_owned(length as u32)).await.map(Result::ok).map_err(full)
    }
}

/// The body's bytes.
pub(super) struct RawBody(pub Vec<u8>);

impl FromRequest<Shared> for RawBody {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Shared) -> ApiResult<Self> {
        let too_large = || ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 32 MiB; send it in parts");
        let declared = request.body().size_hint().lower();
        if declared > MOST_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let (start, mut chunks) = (Instant::now(), request.into_body().into_data_stream());
        let mut bytes = Vec::with_capacity(declared as usize);
        loop {
            let earned = Duration::from_secs_f64(bytes.len() as f64 / LEAST_BYTES_A_SECOND);
            match timeout_at(start + server.timeout + earned, chunks.try_next()).await {
                Ok(Ok(None)) => return Ok(Self(bytes)),
                Ok(Ok(Some(chunk))) if bytes.len() + chunk.len() > MOST_BODY_BYTES => return Err(too_large()),
                Ok(Ok(Some(chunk))) => bytes.extend_from_slice(&chunk),
                Ok(Err(error)) => return Err(ApiError::invalid(format!("the body could not be read: {error}"))),
                Err(_) => return Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body arrived too slowly")),
            }
        }
    }
}

/// The body as JSON, whatever its declared type.
pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Shared> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Shared) -> ApiResult<Self> {
        let RawBody(bytes) = RawBody::from_request(request, server).await?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        if !json.trim_ascii_start().starts_with(b"{") {
            return Err(ApiError::invalid("the body must be a JSON object, in UTF-8"));
        }
        crate::json::check(json)?;
        serde_json::from_slice(json).map(Self).map_err(|e| ApiError::invalid(format!("the body is not valid: {e}")))
    }
}

/// The ids in the URL's path.
pub(super) struct Ids<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<Shared> for Ids<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        Path::from_request_parts(parts, server).await.map(|Path(ids)| Self(ids)).map_err(ApiError::invalid)
    }
}

/// The URL's query.
pub(super) struct Params(Vec<(String, String)>);

impl FromRequestParts<Shared> for Params {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> ApiResult<Self> {
        Query::try_from_uri(&parts.uri).map(|Query(pairs)| Self(pairs)).map_err(ApiError::invalid)
    }
}

impl Params {
    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> ApiResult<Option<T>> {
        let mut values = self.all(name)?;
        if values.len() > 1 {
            return Err(ApiError::invalid(format!("give `{name}` only once")));
        }
        Ok(values.pop())
    }

    /// The values of `name` and of `name[]`.
    pub fn all<T: FromStr<Err: Display>>(&self, name: &str) -> ApiResult<Vec<T>> {
        let named = self.0.iter().filter(|(key, _)| key.strip_suffix("[]").unwrap_or(key) == name);
        named
            .map(|(_, value)| value.parse().map_err(|e| ApiError::invalid(format!("`{name}` is not valid: {e}"))))
            .collect()
    }

    /// Refuses every parameter but `name` and the `beta` that SDKs add.
    pub fn allow_only(&self, name: &str) -> ApiResult<()> {
        match self.0.iter().find(|(key, _)| key != name && key != "beta") {
            Some((key, _)) => Err(ApiError::invalid(format!("`{key:.80}` is unknown; this route takes `{name}`"))),
            None => Ok(()),
        }
    }

    /// A time in microseconds, which is all that clients keep of one that they send back as a bound.
    pub fn micros(&self, name: &str) -> ApiResult<Option<i64>> {
        Ok(self.get(name)?.map(jiff::Timestamp::as_microsecond))
    }

    pub fn view(&self, default: View) -> ApiResult<View> {
        Ok(self.get("view")?.unwrap_or(default))
    }
}

/// Whether a reply includes content.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum View {
    Basic,
    Full,
}

impl FromStr for View {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "basic" => Ok(Self::Basic),
            "full" => Ok(Self::Full),
            _ => Err("use basic or full"),
        }
    }
}
