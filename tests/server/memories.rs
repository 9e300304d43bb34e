//! Memories and their versions.

use dreamstore::{Actor, Change, Commit, Sha256, Store, StoreExt};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    api::{Api, text},
    common::files_holding,
};

fn expecting(content: &str) -> Value {
    json!({ "type": "content_sha256", "content_sha256": Sha256::of(content) })
}

#[tokio::test]
async fn a_memory_keeps_its_id_and_its_bytes() {
    let (api, content) = (Api::start().await, "\u{feff}café\r\n\0");
    let (route, made) = api.create("/a.md", content).await;
    assert_eq!((&made["content"], &made["content_sha256"]), (&Value::Null, &json!(Sha256::of(content))));
    assert_eq!(api.get(&format!("{route}?view=basic")).await.ok(), made);
    assert_eq!(api.get(&route).await.ok()["content"], content);

    let moved = api.post(&format!("{route}?view=full"), json!({ "path": "/b/c.md", "content": null })).await.ok();
    assert_eq!(
        (&moved["id"], &moved["created_at"], text(&moved["content"])),
        (&made["id"], &made["created_at"], content)
    );
    assert_ne!(moved["updated_at"], made["updated_at"]);
    assert_eq!(api.get("memories?view=full").await.ok()["data"], json!([moved]));

    assert_eq!(api.delete(&route).await.ok(), json!({ "id": made["id"], "type": "memory_deleted" }));
    api.get(&route).await.missing();
    api.post(&route, json!({ "content": "" })).await.missing();
    api.delete(&route).await.missing();
    api.get("memories/memory_id").await.missing();
}

#[tokio::test]
async fn preconditions_and_taken_paths() {
    let api = Api::start().await;
    let (route, made) = api.create("/a", "one").await;
    let edit = json!({ "content": "two", "precondition": expecting("one") });
    let edited = api.post(&route, edit.clone()).await.ok();
    assert_eq!(api.post(&route, edit).await.ok(), edited, "a repeat succeeds and adds no version");
    let stale = "memory_precondition_failed_error";
    api.post(&route, json!({ "content": "three", "precondition": expecting("one") })).await.refused(409, stale);
    api.delete(&format!("{route}?expected_content_sha256={}", Sha256::of("one"))).await.refused(409, stale);

    for path in ["/a", "/a/b"] {
        let error = api
            .post("memories", json!({ "path": path, "content": "two" }))
            .await
            .refused(409, "memory_path_conflict_error");
        assert_eq!((&error["conflicting_memory_id"], text(&error["conflicting_path"])), (&made["id"], "/a"));
    }

    api.post(&route, json!({ "precondition": expecting("two") })).await.invalid("needs new content");
    api.post(&route, json!({ "content": "", "precondition": { "type": "content_sha256" } }))
        .await
        .invalid("content_sha256");
    api.post(&route, json!({ "content": "", "preconditon": expecting("one") })).await.invalid("preconditon");
    api.delete(&format!("{route}?expected_content_sha256=")).await.invalid("SHA-256");
    api.delete(&format!("{route}?expected_sha256=1")).await.invalid("expected_content_sha256");
    api.send("DELETE", &route, r#"{"expected_content_sha256":"1"}"#).await.invalid("query");
    api.delete(&format!("{route}?beta=true&expected_content_sha256={}", Sha256::of("two"))).await.ok();
}

#[tokio::test]
async fn paths_are_refused_not_corrected() {
    let api = Api::start().await;
    let (route, _) = api.create("/caf\u{e9}", &"x".repeat(102_400)).await;
    for path in ["a.md", "/cafe\u{301}.md", "/a/", "/", "", "/a//b", "/../a", "/a\u{200b}", &"/a".repeat(21)] {
        api.post("memories", json!({ "path": path, "content": "" })).await.invalid("invalid path");
        api.post(&route, json!({ "path": path })).await.invalid("invalid path");
    }
    api.post("memories", json!({ "path": "/b", "content": null })).await.invalid("null");
    api.post(&route, json!({ "content": "x".repeat(102_401) })).await.invalid("102400");
}

#[tokio::test]
async fn listing_by_prefix_depth_and_view() {
    let api = Api::start().await;
    for path in ["/a/1", "/a/b/2", "/a/b/3", "/a/c", "/ab"] {
        api.create(path, "").await;
    }
    assert_eq!(api.all("memories?limit=2&path_prefix=/a/", "path").await, json!(["/a/1", "/a/b/2", "/a/b/3", "/a/c"]));
    assert_eq!(api.all("memories?limit=1&path_prefix=/a/&depth=1", "path").await, json!(["/a/1", "/a/b/", "/a/c"]));
    assert_eq!(api.all("memories?depth=1&order_by=path", "type").await, json!(["memory_prefix", "memory"]));
    for (query, cause) in [("path_prefix=/a", "\"/a/\""), ("depth=2", "depth"), ("view=all", "basic or full")] {
        api.get(&format!("memories?{query}")).await.invalid(cause);
    }

    let many = (0..30).map(|n| Change::create(format!("n/{n}").parse().unwrap(), "text"));
    api.store.commit(Commit::by(Actor::Host).with_all(many)).await.unwrap();
    for list in ["memories", "memory_versions"] {
        for (query, items) in [("", 20), ("limit=100", 35), ("limit=100&view=full", 20)] {
            assert_eq!(api.get(&format!("{list}?{query}")).await.ok()["data"].as_array().unwrap().len(), items);
        }
    }
}

#[tokio::test]
async fn versions_are_attributed_filtered_and_redacted() {
    let api = Api::start().await;
    let (route, made) = api.create("/a.md", "the launch code").await;
    let first = format!("memory_versions/{}", text(&made["memory_version_id"]));
    let redact = format!("{first}/redact");
    api.send("POST", &redact, "").await.invalid("current");
    api.store.modify("a.md", Actor::session("s1"), |_| Ok("nothing".into())).await.unwrap();
    api.delete(&route).await.ok();
    api.store.write("b.md", "other").await.unwrap();

    let version = api.get(&first).await.ok();
    assert_eq!((text(&version["content"]), text(&version["created_by"]["type"])), ("the launch code", "api_actor"));
    let (key, time) = (text(&version["created_by"]["api_key_id"]), text(&version["created_at"]));
    for (filter, operations) in [
        (format!("memory_id={}", text(&made["id"])), json!(["deleted", "modified", "created"])),
        (format!("api_key_id={key}"), json!(["deleted", "created"])),
        ("session_id=s1".into(), json!(["modified"])),
        (format!("session_id=s1&api_key_id={key}"), json!([])),
        ("operation=created".into(), json!(["created", "created"])),
        (format!("created_at[gte]={time}&created_at[lte]={time}"), json!(["created"])),
    ] {
        assert_eq!(api.all(&format!("memory_versions?limit=1&{filter}"), "operation").await, operations, "{filter}");
    }

    let redacted = api.send("POST", &redact, "").await.ok();
    assert!(["path", "content", "content_sha256", "content_size_bytes"].iter().all(|field| redacted[field].is_null()));
    assert_eq!(redacted["redacted_by"], version["created_by"]);
    assert_eq!((api.get(&first).await.ok(), api.send("POST", &redact, "").await.ok()), (redacted.clone(), redacted));
    assert_eq!(api.all("memory_versions?view=full", "content").await, json!(["other", null, "nothing", null]));
    assert!(files_holding(api.dir.path(), "the launch code").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn sixty_four_clients_lose_no_write() {
    let api = Api::start().await;
    let (shared, _) = api.create("/shared.md", "").await;
    let client = async |n: usize| {
        for own in 0..5 {
            api.create(&format!("/{n}/{own}"), &format!("{n} {own}")).await;
        }
        loop {
            let seen = text(&api.get(&shared).await.ok()["content"]).to_owned();
            let reply =
                api.post(&shared, json!({ "content": format!("{seen}{n}\n"), "precondition": expecting(&seen) })).await;
            if reply.status != 409 {
                break reply.ok();
            }
        }
    };
    join_all((0..64).map(client)).await;

    let mut lines: Vec<usize> =
        api.store.read("shared.md").await.unwrap().text.lines().map(|n| n.parse().unwrap()).collect();
    lines.sort();
    assert_eq!(lines, Vec::from_iter(0..64));
    for (n, own) in (0..320).map(|write| (write / 5, write % 5)) {
        assert_eq!(api.store.read(format!("{n}/{own}")).await.unwrap().text, format!("{n} {own}"));
    }
    api.store.verify().await.unwrap();
}

#[tokio::test]
async fn a_write_may_not_add_a_secret() {
    let (api, key) = (Api::start().await, format!("ghp_{}", "a1B2c3D4e5F6".repeat(3)));
    let holding = json!({ "path": "/a.md", "content": format!("Token:\n{key}") });
    api.post("memories", holding.clone()).await.invalid("line 2 looks like a secret");
    api.post("memories", json!({ "path": format!("/{key}"), "content": "" })).await.invalid("path looks like a secret");
    let route = format!("memories/{}", api.store.write("a.md", "Clean").await.unwrap().memory_id);
    api.post(&route, holding.clone()).await.invalid("GitHub token");
    assert!(files_holding(api.dir.path(), &key).is_empty());

    // One that the host stored does not lock the memory.
    api.store.write("a.md", key.as_str()).await.unwrap();
    api.post(&route, holding.clone()).await.ok();
    Api::with(|server| server.with_secrets(dreamstore::secrets::Secrets::none()))
        .await
        .post("memories", holding)
        .await
        .ok();
}
