//! Stores and their transcripts.

use dreamstore::Workspace;
use serde_json::json;

use crate::api::{Api, text};

const STORES: &str = "/v1/memory_stores";

#[tokio::test]
async fn a_store_is_made_patched_archived_and_deleted() {
    let api = Api::start().await;
    let made = api.post(STORES, json!({ "name": "ada", "metadata": { "a": "1", "b": "2" } })).await.ok();
    assert_eq!((text(&made["type"]), text(&made["description"])), ("memory_store", ""));
    let route = format!("{STORES}/{}", text(&made["id"]));
    assert_eq!(api.get(&route).await.ok(), made);

    let patch = json!({ "name": null, "description": "Hers", "metadata": { "a": null, "c": "3" } });
    let patched = api.post(&route, patch).await.ok();
    assert_eq!((text(&patched["name"]), &patched["metadata"]), ("ada", &json!({ "b": "2", "c": "3" })));
    api.post(STORES, json!({})).await.invalid("needs a name");
    api.post(&route, json!({ "name": "n".repeat(256) })).await.invalid("255");

    let (memories, note) = (format!("{route}/memories"), json!({ "path": "/a.md", "content": "" }));
    let memory = format!("{memories}/{}", text(&api.post(&memories, note).await.ok()["id"]));
    assert!(api.send("POST", &format!("{route}/archive"), "").await.ok()["archived_at"].is_string());
    api.post(&route, json!({ "name": "b" })).await.invalid("archived");
    api.post(&memory, json!({ "content": "b" })).await.invalid("archived");
    api.delete(&memory).await.ok();
    assert_eq!(api.all(&format!("{STORES}?"), "name").await, json!(["team"]));
    assert_eq!(api.all(&format!("{STORES}?include_archived=true"), "name").await, json!(["ada", "team"]));

    assert_eq!(api.delete(&route).await.ok(), json!({ "id": made["id"], "type": "memory_store_deleted" }));
    for gone in [&route, &memories] {
        api.get(gone).await.missing();
    }
    api.delete(&format!("{STORES}/team")).await.missing();
}

#[tokio::test]
async fn stores_are_listed_newest_first_within_inclusive_times() {
    let api = Api::start().await;
    let mut times = Vec::new();
    for name in ["a", "b", "c"] {
        let made = api.post(STORES, json!({ "name": name })).await.ok();
        times.push(format!("{:.6}", text(&made["created_at"]).parse::<jiff::Timestamp>().unwrap()));
    }
    assert_eq!(api.all(&format!("{STORES}?beta=true&limit=3"), "name").await, json!(["c", "b", "a", "team"]));
    let period = format!("{STORES}?limit=1&created_at[gte]={}&created_at%5Blte%5D={}", times[0], times[1]);
    assert_eq!(api.all(&period, "name").await, json!(["b", "a"]));
    for (query, cause) in [
        ("limit=0", "1 to 100"),
        ("limit=101", "1 to 100"),
        ("page=x", "next_page"),
        ("created_at[gte]=May", "created_at"),
    ] {
        api.get(&format!("{STORES}?{query}")).await.invalid(cause);
    }
}

#[tokio::test]
async fn a_store_that_another_process_deletes_is_gone_at_once() {
    let api = Api::start().await;
    let (memory, _) = api.create("/a.md", "A").await;
    Workspace::open(api.dir.path()).await.unwrap().delete("team").await.unwrap();
    api.post(&memory, json!({ "content": "B" })).await.missing();
    api.post("memories", json!({ "path": "/b.md", "content": "B" })).await.missing();
    api.get(&memory).await.missing();
}

#[tokio::test]
async fn transcripts_are_uploaded_in_repeatable_parts_and_read_back() {
    let api = Api::start().await;
    let event = |n: u32| json!({ "id": format!("e{n}"), "role": "user", "text": format!("Turn {n}") });
    api.post("transcripts/s%2F1", json!({ "events": [event(0), event(1)] })).await.ok();
    let grown = api.post("transcripts/s%2F1", json!({ "events": [event(1), event(2)] })).await.ok();
    assert_eq!((text(&grown["id"]), grown["events"].as_u64()), ("s/1", Some(3)));
    assert_eq!(api.get("transcripts/s%2F1").await.ok(), grown);
    api.post("transcripts/t", json!({ "events": [event(0)] })).await.ok();
    assert_eq!(api.all("transcripts?limit=1", "id").await, json!(["s/1", "t"]));
    assert_eq!(api.all("transcripts/s%2F1/events?limit=2", "text").await, json!(["Turn 0", "Turn 1", "Turn 2"]));

    let late = json!({ "role": "user", "text": "Late.", "time": "2026-05-08T23:30:00-07:00" });
    api.post("transcripts/west", json!({ "events": [late] })).await.ok();
    assert_eq!(api.all("transcripts/west/events?", "utc_offset_seconds").await, json!([-7 * 3600]));

    api.post("transcripts/u", json!({ "events": [{ "role": "boss", "text": "" }] })).await.invalid("tool_result");
    api.post("transcripts/u", json!({ "events": [] })).await.invalid("empty");
    api.get("transcripts/u/events").await.missing();
}

#[tokio::test]
async fn details_that_hold_a_secret_are_refused() {
    let (api, secret) = (Api::start().await, "Use postgres://app:Hx72kLq9zP@db");
    api.post(STORES, json!({ "name": "a", "description": secret })).await.invalid("the store's description");
    let route = format!("{STORES}/{}", text(&api.post(STORES, json!({ "name": "a" })).await.ok()["id"]));
    api.post(&route, json!({ "metadata": { "how": secret } })).await.invalid("looks like a secret");
}
