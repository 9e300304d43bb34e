//! Keeps other sites, and other users of the machine, away from the page.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    extract::{Query, Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::Sha256;

/// The page carries the rest of its content security policy itself, as a report does.
const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');
const NO_TOKEN: &str = "This address lacks its token, or the token is from an earlier run. \
    Open the whole address that `dreamstore ui` printed.";
const OTHER_SITE: &str = "This page answers only its own address. Open the one that `dreamstore ui` printed.";

/// Tokens are compared as hashes, so that timing reveals nothing.
pub struct Guard {
    socket: SocketAddr,
    address: String,
    token: Sha256,
    one_time_token: Mutex<Option<Sha256>>,
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
}

impl Guard {
    pub fn new(socket: SocketAddr, first_store: Option<&str>) -> Self {
        let token = new_token();
        let store = first_store.map(|id| format!("store={}&", utf8_percent_encode(id, ESCAPED)));
        let address = format!("http://{socket}/?{}token={token}", store.unwrap_or_default());
        Self { socket, address, token: Sha256::of(&token), one_time_token: Mutex::default() }
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn one_time_address(&self) -> String {
        let token = new_token();
        *self.one_time_token.lock() = Some(Sha256::of(&token));
        format!("http://{}/?token={token}", self.socket)
    }

    /// What to answer in place of serving the request, if anything.
    fn intercept(&self, request: &Request) -> Option<Response> {
        if !self.is_own_site(request.headers()) {
            return Some((StatusCode::FORBIDDEN, OTHER_SITE).into_response());
        }
        let token = Query::<Credentials>::try_from_uri(request.uri()).ok().map(|given| Sha256::of(&given.token));
        if token == Some(self.token) {
            None
        } else if self.one_time_token.lock().take_if(|own| Some(*own) == token).is_some() {
            Some(Redirect::to(&self.address).into_response())
        } else {
            Some((StatusCode::UNAUTHORIZED, NO_TOKEN).into_response())
        }
    }

    /// Another site's name can be made to resolve to loopback, so `Host` is checked as well as `Origin`.
    fn is_own_site(&self, headers: &HeaderMap) -> bool {
        let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else { return false };
        let own = [self.socket.to_string(), format!("localhost:{}", self.socket.port())];
        // Browsers leave the default port out.
        own.iter().any(|own| own == host || own.strip_suffix(":80") == Some(host))
            && headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
    }
}

pub async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let response = match guard.intercept(&request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    (HEADERS, response).into_response()
}

fn new_token() -> String {
    hex::encode(crate::store::random::<24>())
}
