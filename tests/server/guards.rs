//! The key, the library's own records, limits, and stopping.

use std::time::Duration;

use dreamstore::{Query, Space, Store, StoreExt, Workspace, backend::Open, server::Server};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::{
    api::{Api, Client, KEY, text},
    dreams::{DREAMS, dreaming, request},
};

fn with_endless_dream(server: Server) -> Server {
    dreaming(server, &tokio::sync::Semaphore::new(0).into())
}

/// A request to every route that would succeed as it is.
async fn every_route(api: &Api) -> Vec<(&'static str, String, Value)> {
    let (memory, made) = api.create("/a.md", "one").await;
    api.post(&memory, json!({ "content": "two" })).await.ok();
    let events = json!({ "events": [{ "role": "user", "text": "Hello." }] });
    api.post("transcripts/s1", events.clone()).await.ok();
    let version = format!("memory_versions/{}", text(&made["memory_version_id"]));
    let dream = format!("{DREAMS}/{}", text(&api.post(DREAMS, request(api, json!({}))).await.ok()["id"]));
    let ended = format!("{DREAMS}/{}", text(&api.post(DREAMS, request(api, json!({}))).await.ok()["id"]));
    api.post(&format!("{ended}/cancel"), json!({})).await.ok();
    let reads = ["/v1/memory_stores", &api.base, "memories", &memory, "memory_versions", &version];
    let reads = reads.into_iter().chain(["transcripts", "transcripts/s1", "transcripts/s1/events", DREAMS, &dream]);
    let writes = [
        // Before the redaction, which would end the dream.
        ("POST", format!("{dream}/cancel"), json!({})),
        ("POST", "/v1/memory_stores".into(), json!({ "name": "new" })),
        ("POST", api.base.clone(), json!({ "name": "new" })),
        ("POST", "memories".into(), json!({ "path": "/b.md", "content": "" })),
        ("POST", memory.clone(), json!({ "content": "three" })),
        ("POST", format!("{version}/redact"), json!({})),
        ("POST", "transcripts/s1".into(), events),
        ("POST", DREAMS.into(), request(api, json!({}))),
        ("POST", format!("{ended}/archive"), json!({})),
        ("DELETE", memory.clone(), json!({})),
        ("POST", "archive".into(), json!({})),
        ("DELETE", api.base.clone(), json!({})),
    ];
    reads.map(|route| ("GET", route.to_owned(), json!({}))).chain(writes).collect()
}

#[tokio::test]
async fn every_route_needs_the_key() {
    let api = Api::with(with_endless_dream).await;
    let with = |headers: &[(&'static str, &str)]| {
        let mut client = api.client.clone();
        client.headers = headers.iter().map(|(name, value)| (*name, value.to_string())).collect();
        client
    };
    let strangers = [
        with(&[]),
        with(&[("x-api-key", "")]),
        with(&[("x-api-key", "test-ke")]),
        with(&[("authorization", "Bearer no")]),
    ];
    let holder = with(&[("authorization", &format!("Bearer {KEY}"))]);
    for (method, route, body) in every_route(&api).await {
        for stranger in &strangers {
            stranger.send(method, &route, body.to_string()).await.refused(401, "authentication_error");
        }
        holder.send(method, &route, body.to_string()).await.ok();
    }
    for (method, route, status, kind) in
        [("GET", "/", 404, "not_found_error"), ("PUT", "memories", 405, "invalid_request_error")]
    {
        strangers[0].send(method, route, "").await.refused(401, "authentication_error");
        holder.send(method, route, "").await.refused(status, kind);
    }
    assert!(Server::new(api.workspace.clone(), " ").is_err());
}

#[tokio::test]
async fn a_read_only_workspace_mounted_by_a_host_refuses_every_write() {
    let api = Api::with(with_endless_dream).await;
    let routes = every_route(&api).await;
    let server = Server::new(Workspace::open_as(api.dir.path(), Open::ReadOnly).await.unwrap(), KEY).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::new(&format!("http://{}/memory", listener.local_addr().unwrap()), KEY, api.store.id());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().nest("/memory", with_endless_dream(server).into_router()))
            .into_future(),
    );
    for (method, route, body) in routes {
        let reply = client.send(method, &route, body.to_string()).await;
        let _ = if method == "GET" { reply.ok() } else { reply.refused(403, "permission_error") };
    }
}

#[tokio::test]
async fn no_route_reaches_the_librarys_own_records() {
    let api = Api::start().await;
    for limit in [1000, 2000] {
        api.store.configure(|settings| settings.max_memory_bytes = limit).await.unwrap();
    }
    let (note, made) = api.create("/a.md", "one").await;
    api.post(&note, json!({ "content": "two" })).await.ok();
    api.post(&format!("memory_versions/{}/redact", text(&made["memory_version_id"])), json!({})).await.ok();
    let (before, own) = (api.store.status().await.unwrap(), Query { space: Some(Space::System), ..Query::default() });
    let records = api.store.versions(&own).await.unwrap();
    assert_eq!(records.len(), 3);

    for record in records {
        let (memory, version) = (format!("memories/{}", record.memory_id), format!("memory_versions/{}", record.id));
        api.get(&memory).await.missing();
        api.post(&memory, json!({ "content": "{}" })).await.missing();
        api.delete(&memory).await.missing();
        api.get(&version).await.missing();
        api.post(&format!("{version}/redact"), json!({})).await.missing();
        assert_eq!(api.all(&format!("memory_versions?memory_id={}", record.memory_id), "id").await, json!([]));
    }
    api.post("memories", json!({ "path": "system:/new.json", "content": "{}" })).await.invalid("invalid path");
    api.post(&note, json!({ "path": "system:/new.json" })).await.invalid("invalid path");
    api.get("memories?path_prefix=system:/").await.invalid("invalid path");
    api.get(&format!("memories?page=page_{}", hex::encode("system:/"))).await.invalid("next_page");
    api.get("memory_versions?operation=redacted").await.invalid("operation");
    api.get("/v1/memory_stores/catalog/memories").await.missing();
    api.get(&format!("{}.transcripts/memories", api.base)).await.missing();
    assert_eq!(api.all("memory_versions?", "memory_id").await, json!([made["id"], made["id"]]));
    assert_eq!(api.all("memories?", "path").await, json!(["/a.md"]));
    assert_eq!(api.store.status().await.unwrap(), before);
}

#[tokio::test]
async fn malformed_and_huge_bodies_are_refused() {
    let api = Api::start().await;
    for body in [&b""[..], b"[\"/a\",\"\"]", b"{\"path\":", b"{\"path\":\"/a\",\"content\":\"\xff\"}", b"\xff\xfe{\0"] {
        api.send("POST", "memories", body).await.invalid("the body");
    }
    api.send("POST", "memories", "\u{feff}{\r\n\"path\":\"/a\",\"content\":\"\"}\r\n").await.ok();
    api.post("memories", json!({ "x": vec![0; 250_000] })).await.invalid("limit is 250000");
    api.get("memories/%ff").await.invalid("UTF-8");
    api.send("POST", "memories", vec![b' '; 33 << 20]).await.refused(413, "request_too_large");

    let mut stream = open(&api, "transfer-encoding: chunked\r\n\r\n2100000\r\n").await;
    stream.write_all(&vec![b' '; 33 << 20]).await.unwrap();
    assert!(rest(stream).await.starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn large_bodies_share_a_budget_that_small_ones_do_not_need() {
    let api = Api::with(|server| server.with_timeout(Duration::from_millis(500))).await;
    let mut holders = Vec::new();
    for _ in 0..2 {
        let mut stream = open(&api, "content-length: 33554432\r\nexpect: 100-continue\r\n\r\n").await;
        stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
        // What has been sent earns time for the rest.
        stream.write_all(&vec![b' '; 2 << 20]).await.unwrap();
        holders.push(stream);
    }
    assert!(rest(open(&api, "content-length: 200000\r\n\r\n").await).await.starts_with("HTTP/1.1 429"));
    api.create("/small.md", "Fits.").await;
    drop(holders);
    api.send("POST", "memories", r#"{"path":"/a","content":""}"#.to_owned() + &" ".repeat(200_000)).await.ok();
}

/// Starts a request to create a memory, ending with `tail`.
async fn open(api: &Api, tail: &str) -> TcpStream {
    let mut stream = TcpStream::connect(api.url.trim_start_matches("http://")).await.unwrap();
    let head = format!("POST {}/memories HTTP/1.1\r\nhost: test\r\nx-api-key: {KEY}\r\n{tail}", api.base);
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

/// All that the server sends before it closes the connection.
async fn rest(mut stream: TcpStream) -> String {
    let mut sent = String::new();
    tokio::time::timeout(Duration::from_secs(20), stream.read_to_string(&mut sent)).await.unwrap().unwrap();
    sent
}

#[tokio::test]
async fn slow_and_idle_clients_are_dropped() {
    let api = Api::with(|server| server.with_timeout(Duration::from_millis(300))).await;
    assert_eq!(rest(open(&api, "content-").await).await, "");
    assert!(rest(open(&api, "content-length: 100\r\n\r\n{").await).await.starts_with("HTTP/1.1 408"));
    assert!(rest(open(&api, "content-length: 2\r\n\r\n{}").await).await.starts_with("HTTP/1.1 400"));
}

#[tokio::test]
async fn stopping_finishes_the_requests_under_way() {
    let api = Api::start().await;
    api.get("memories").await.ok();
    let body = r#"{"path":"/late.md","content":"Made it."}"#;
    let mut stream = open(&api, &format!("content-length: {}\r\nexpect: 100-continue\r\n\r\n", body.len())).await;
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
    api.stop.send(()).unwrap();
    tokio::time::sleep(Duration::from_millis(50)).await;
    assert!(!api.serving.is_finished());
    stream.write_all(body.as_bytes()).await.unwrap();
    assert!(rest(stream).await.starts_with("HTTP/1.1 200"));
    api.serving.await.unwrap();
    assert_eq!(api.store.read("late.md").await.unwrap().text, "Made it.");
}
