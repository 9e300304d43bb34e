//! A server on a workspace of its own, and a small client for it.

use dreamstore::{NamedStore, Workspace, server::Server};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::oneshot, task::JoinHandle};

pub const KEY: &str = "test-key";

pub struct Api {
    pub client: Client,
    pub workspace: Workspace,
    /// The store that [`Client::base`] starts at.
    pub store: NamedStore,
    pub dir: tempfile::TempDir,
    pub stop: oneshot::Sender<()>,
    pub serving: JoinHandle<()>,
}

impl Api {
    pub async fn start() -> Self {
        Self::with(|server| server).await
    }

    pub async fn with(configure: impl FnOnce(Server) -> Server) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(dir.path()).await.unwrap();
        let store = workspace.create("team").await.unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = Client::new(&format!("http://{}", listener.local_addr().unwrap()), KEY, store.id());
        let (server, (stop, stopped)) = (configure(Server::new(workspace.clone(), KEY).unwrap()), oneshot::channel());
        let serving = tokio::spawn(server.serve(listener, async { stopped.await.unwrap_or_default() }));
        Self { client, workspace, store, dir, stop, serving }
    }
}

impl std::ops::Deref for Api {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    /// Where routes with no leading slash start.
    pub base: String,
    pub headers: Vec<(&'static str, String)>,
    http: reqwest::Client,
}

impl Client {
    pub fn new(url: &str, key: &str, store: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self {
            url: url.into(),
            base: format!("/v1/memory_stores/{store}"),
            headers: vec![("x-api-key", key.into())],
            http,
        }
    }

    pub async fn send(&self, method: &str, route: &str, body: impl Into<reqwest::Body>) -> Reply {
        let base = if route.starts_with('/') { String::new() } else { format!("{}/", self.base) };
        let request = self.http.request(method.parse().unwrap(), format!("{}{base}{route}", self.url)).body(body);
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Reply { to: format!("{method} {route}"), status, headers, body: response.json().await.unwrap() }
    }

    pub async fn get(&self, route: &str) -> Reply {
        self.send("GET", route, "").await
    }

    pub async fn post(&self, route: &str, body: Value) -> Reply {
        self.send("POST", route, body.to_string()).await
    }

    pub async fn delete(&self, route: &str) -> Reply {
        self.send("DELETE", route, "").await
    }

    /// Makes a memory, and gives its route and itself.
    pub async fn create(&self, path: &str, content: &str) -> (String, Value) {
        let memory = self.post("memories", json!({ "path": path, "content": content })).await.ok();
        (format!("memories/{}", text(&memory["id"])), memory)
    }

    /// One field of every item of a list, through all its pages. The route ends in a query.
    pub async fn all(&self, route: &str, field: &str) -> Value {
        let (mut found, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{route}{cursor}")).await.ok();
            found.extend(page["data"].as_array().unwrap().iter().map(|item| item[field].clone()));
            let Some(next) = page["next_page"].as_str() else { return found.into() };
            cursor = format!("&page={next}");
        }
    }
}

#[derive(Debug)]
pub struct Reply {
    to: String,
    pub status: u16,
    headers: HeaderMap,
    body: Value,
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}: {}", self.to, self.body);
        self.body
    }

    /// Asserts a whole error reply that SDKs will not retry, and gives the error.
    #[track_caller]
    pub fn refused(self, status: u16, kind: &str) -> Value {
        let Self { to, headers, body, .. } = &self;
        assert_eq!((self.status, body["error"]["type"].as_str()), (status, Some(kind)), "{to}: {body}");
        assert_eq!(
            (text(&body["type"]), text(&body["request_id"])),
            ("error", headers["request-id"].to_str().unwrap())
        );
        assert_eq!(headers["x-should-retry"], "false");
        body["error"].clone()
    }

    #[track_caller]
    pub fn invalid(self, cause: &str) {
        let error = self.refused(400, "invalid_request_error");
        assert!(text(&error["message"]).contains(cause), "wanted {cause:?} in {error}");
    }

    #[track_caller]
    pub fn missing(self) {
        self.refused(404, "not_found_error");
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
