//! Dreams, from the request to the output store.

use std::{sync::Arc, time::Duration};

use dreamstore::{
    Error, Result, StoreExt,
    dream::{Context, Dream, Limits, Options, Review, Tidy},
    server::Server,
    transcript::Event,
};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::api::{Api, text};

pub const DREAMS: &str = "/v1/dreams";
const NOTE: &str = "# Deploying\nRun make ship.\n";
const INDEX: &str = "- [Deploying](deploy.md)\n";

/// Tidies, and then waits for the test's leave to end as its instructions say.
struct Gated(Arc<Semaphore>);

#[async_trait::async_trait]
impl Dream for Gated {
    fn name(&self) -> String {
        "gated".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        Tidy.dream(context).await?;
        self.0.acquire().await.unwrap().forget();
        match context.instructions() {
            "fail" => Err(Error::Model("no credit".into())),
            "panic" => panic!("a faulty dream"),
            _ => Ok(()),
        }
    }
}

/// Gives a server a dream that ends once for each permit of `gate`.
pub fn dreaming(server: Server, gate: &Arc<Semaphore>) -> Server {
    let limits = Limits { lease: Duration::from_millis(400), ..Limits::default() };
    server.with_dream(Arc::new(Gated(gate.clone())), Options { limits, ..Options::default() }).unwrap()
}

async fn start() -> (Api, Arc<Semaphore>) {
    let gate = Arc::new(Semaphore::new(0));
    let api = Api::with(|server| dreaming(server, &gate)).await;
    api.store.write("deploy.md", NOTE).await.unwrap();
    for id in ["s1", "s2"] {
        api.store.transcripts().await.unwrap().append(id, [Event::user("Hello.")]).await.unwrap();
    }
    (api, gate)
}

fn inputs(store: &str, sessions: &[&str]) -> Value {
    json!([{ "type": "memory_store", "memory_store_id": store }, { "type": "sessions", "session_ids": sessions }])
}

/// A valid request, with `changes`.
pub fn request(api: &Api, changes: Value) -> Value {
    let mut request = json!({ "inputs": inputs(api.store.id(), &["s1"]), "model": "m" });
    request.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    request
}

fn in_place(api: &Api, instructions: &str) -> Value {
    let behavior = json!({ "type": "update_existing", "memory_store_id": api.store.id() });
    request(api, json!({ "output_behavior": behavior, "instructions": instructions }))
}

/// Starts a dream, and gives its route once it is running.
async fn run(api: &Api, request: Value) -> String {
    let route = format!("{DREAMS}/{}", text(&api.post(DREAMS, request).await.ok()["id"]));
    once(api, &route, "session_id").await;
    route
}

/// The dream, once `field` is set.
async fn once(api: &Api, route: &str, field: &str) -> Value {
    for _ in 0..2000 {
        let dream = api.get(route).await.ok();
        if !dream[field].is_null() {
            return dream;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("{route} never got its {field}")
}

#[tokio::test]
async fn by_default_the_result_is_a_new_store_and_the_input_stays() {
    let (api, gate) = start().await;
    let changes =
        json!({ "inputs": inputs(api.store.id(), &["s2", "s1"]), "model": { "id": "m2", "speed": "standard" } });
    let route = run(&api, request(&api, changes.clone())).await;
    api.post(&format!("{route}/archive"), json!({})).await.invalid("not ended");
    gate.add_permits(1);
    let dream = once(&api, &route, "ended_at").await;
    assert_eq!((text(&dream["status"]), &dream["model"]), ("completed", &changes["model"]));
    assert_eq!(dream["inputs"], inputs(api.store.id(), &["s1", "s2"]));

    let output = api.workspace.store(text(&dream["outputs"][0]["memory_store_id"])).await.unwrap();
    assert_eq!(output.read("MEMORY.md").await.unwrap().text, INDEX);
    assert_eq!(api.all("memories?", "path").await, json!(["/deploy.md"]));
    api.post(&format!("{route}/cancel"), json!({})).await.invalid("completed");
    api.delete(&api.base).await.ok();
    api.get(&route).await.missing();
    assert_eq!(api.all(&format!("{DREAMS}?"), "id").await, json!([]));
}

#[tokio::test]
async fn one_dream_at_a_time_updates_a_store_and_keeps_writes_made_meanwhile() {
    let (api, gate) = start().await;
    let racing = futures_util::future::join_all((0..8).map(|_| api.post(DREAMS, in_place(&api, "go")))).await;
    let (mut won, lost): (Vec<_>, Vec<_>) = racing.into_iter().partition(|reply| reply.status == 200);
    assert_eq!(won.len(), 1);
    lost.into_iter().for_each(|reply| drop(reply.refused(409, "conflict_error")));
    let route = format!("{DREAMS}/{}", text(&won.remove(0).ok()["id"]));
    once(&api, &route, "session_id").await;
    api.create("/live.md", "Written meanwhile.").await;

    gate.add_permits(1);
    let dream = once(&api, &route, "ended_at").await;
    assert_eq!(dream["outputs"], json!([{ "type": "memory_store", "memory_store_id": api.store.id() }]));
    assert_eq!(api.all("memories?view=full", "content").await, json!([INDEX, NOTE, "Written meanwhile."]));
    let own = format!("memory_versions?session_id={}", text(&dream["session_id"]));
    assert_eq!(api.all(&own, "path").await, json!(["/MEMORY.md"]));
}

#[tokio::test]
async fn a_dream_that_fails_dies_or_is_canceled_leaves_its_input_whole() {
    let (api, gate) = start().await;
    for (instructions, kind) in [("fail", "model_error"), ("panic", "interrupted")] {
        let route = run(&api, in_place(&api, instructions)).await;
        gate.add_permits(1);
        let dream = once(&api, &route, "ended_at").await;
        assert_eq!((text(&dream["status"]), text(&dream["error"]["type"])), ("failed", kind));
        assert!(api.post(&format!("{route}/archive"), json!({})).await.ok()["archived_at"].is_string());
    }
    let cancel = format!("{}/cancel", run(&api, in_place(&api, "go")).await);
    let canceled = api.post(&cancel, json!({})).await.ok();
    gate.add_permits(1);
    assert_eq!(api.post(&cancel, json!({})).await.ok(), canceled);

    for (query, statuses) in [
        ("".into(), json!(["canceled"])),
        ("include_archived=true".into(), json!(["canceled", "failed", "failed"])),
        ("include_archived=true&statuses[]=failed&statuses[]=running".into(), json!(["failed", "failed"])),
        (
            format!("include_archived=true&created_at[lt]={}", text(&canceled["created_at"])),
            json!(["failed", "failed"]),
        ),
    ] {
        assert_eq!(api.all(&format!("{DREAMS}?limit=1&{query}"), "status").await, statuses, "{query}");
    }
    api.stop.send(()).unwrap();
    api.serving.await.unwrap();
    assert!(api.store.get("MEMORY.md").await.unwrap().is_none());
}

#[tokio::test]
async fn a_proposal_that_no_longer_fits_fails_and_waits_for_review() {
    let (api, gate) = start().await;
    api.store.write("copy.md", NOTE).await.unwrap();
    let route = run(&api, in_place(&api, "go")).await;
    for path in ["deploy.md", "copy.md"] {
        api.store.write(path, format!("{NOTE}Edited in {path}.\n")).await.unwrap();
    }
    gate.add_permits(1);
    let dream = once(&api, &route, "ended_at").await;
    assert_eq!(dream["error"]["type"], "conflict_error", "{dream}");
    assert_eq!(api.all("memories?", "path").await, json!(["/copy.md", "/deploy.md"]));
    let job = api.store.dreams().await.unwrap().job(text(&dream["id"])).await.unwrap();
    assert_eq!(job.review, Some(Review::Open));
}

#[tokio::test]
async fn running_dreams_are_capped_and_stopping_ends_them() {
    let (api, _gate) = start().await;
    for _ in 0..16 {
        api.post(DREAMS, request(&api, json!({}))).await.ok();
    }
    assert_eq!(api.post(DREAMS, request(&api, json!({}))).await.status, 429);
    api.stop.send(()).unwrap();
    api.serving.await.unwrap();
    let jobs = api.store.dreams().await.unwrap().jobs().await.unwrap();
    assert!(jobs.len() == 16 && jobs.iter().all(|job| job.error.is_some()), "{jobs:?}");
}

#[tokio::test]
async fn bad_requests_start_nothing() {
    let (api, _gate) = start().await;
    let store = api.store.id();
    for (changes, cause) in [
        (json!({ "inputs": [] }), "exactly one"),
        (json!({ "inputs": inputs(store, &[]) }), "1 to"),
        (json!({ "inputs": inputs(store, &["s1", "s2", "s1"]) }), "twice"),
        (json!({ "model": "" }), "256"),
        (json!({ "model": { "id": "m", "speed": "fast" } }), "standard"),
        (json!({ "model": { "id": "m", "base_url": api.url } }), "`model`"),
        (json!({ "base_url": api.url }), "unknown field"),
        (json!({ "instructions": "x".repeat(4097) }), "4096"),
        (json!({ "output_behavior": { "type": "update_existing", "memory_store_id": "other" } }), "input store"),
    ] {
        api.post(DREAMS, request(&api, changes)).await.invalid(cause);
    }
    for inputs in [inputs(store, &["s3"]), inputs("memstore_0", &["s1"])] {
        api.post(DREAMS, request(&api, json!({ "inputs": inputs }))).await.missing();
    }
    api.get(&format!("{DREAMS}/..%2Fstores")).await.missing();
    api.get(&format!("{DREAMS}?statuses[]=asleep")).await.invalid("running");
    api.workspace.archive(store).await.unwrap();
    api.post(DREAMS, request(&api, json!({}))).await.invalid("archived");
    assert!(api.store.dreams().await.unwrap().jobs().await.unwrap().is_empty());

    let without = Api::start().await;
    without.post(DREAMS, request(&without, json!({}))).await.invalid("--model");
}
