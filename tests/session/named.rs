//! The named tools, their definitions, secrets and transcripts.

use dreamstore::{
    Store,
    secrets::Secrets,
    session::Tool,
    transcript::{Event, Role},
};

use super::*;

#[tokio::test]
async fn writes_keep_their_reasons_and_history_reads_back() {
    let store = store_with(&[]).await;
    let session = open(&store).with_id("s1");
    for (tool, input) in [
        ("memory_append", json!({"path": "a.md", "content": "one", "reason": "First\nsight"})),
        ("memory_write", json!({"path": "memories/a.md", "content": "one\ntwo", "reason": null})),
        ("memory_append", json!({"path": A, "content": "three\n"})),
        ("memory_str_replace", json!({"path": A, "old_str": "two", "new_str": "2"})),
        ("memory_rename", json!({"old_path": A, "new_path": "b.md"})),
    ] {
        call(&session, tool, input).await.ok();
    }
    assert_eq!(text(&store, "b.md").await, "one\n2\nthree\n");
    call(&session, "memory_delete", json!({"path": "b.md", "reason": "Done"})).await.ok();

    let history = call(&session, "memory_history", json!({"path": "b.md"})).await.ok();
    let rows: Vec<_> = history.lines().skip(1).collect();
    assert!(rows[0].ends_with("deleted by session:s1: Done"), "{history}");
    assert!(rows[5].ends_with("created by session:s1, 4B, at /memories/a.md: First sight"), "{history}");
    let first = json!({"path": "b.md", "version": rows[5].split('\t').next()});
    assert_eq!(viewed(&call(&session, "memory_read", first).await.ok()), ["one"]);
}

#[tokio::test]
async fn calls_and_replies_take_both_providers_shapes() {
    let store = store_with(&[("a.md", "a")]).await;
    let session = open(&store);
    let anthropic = json!({"role": "assistant", "content": [
        {"type": "text", "text": "Looking."}, {"type": "tool_use", "id": "c1", "name": "memory", "input": view(A)}]});
    let openai = json!({"role": "assistant", "content": null, "tool_calls": [
        {"id": "c2", "type": "function", "function": {"name": "memory_read", "arguments": "{\"path\": \"a.md\"}"}}]});
    let calls = [Call::all_in(&anthropic), Call::all_in(&openai)].concat();
    let replies = session.call_all(&calls).await;
    let shown = "Here's the content of /memories/a.md with line numbers:\n     1\ta";
    assert_eq!(
        replies[0].anthropic(&calls[0]),
        json!({"type": "tool_result", "tool_use_id": "c1", "content": shown, "is_error": false})
    );
    assert_eq!(replies[1].openai(&calls[1]), json!({"role": "tool", "tool_call_id": "c2", "content": shown}));

    assert_eq!(Tool::memory().anthropic(), json!({"type": "memory_20250818", "name": "memory"}));
    for tool in session.tools().into_iter().chain([Tool::memory()]) {
        assert!(session.handles(&tool.name));
        assert_eq!(tool.openai()["function"]["parameters"], tool.input_schema);
        let reply = call(&session, &tool.name, json!({})).await;
        let required = tool.input_schema["required"].as_array().unwrap();
        let names = |field: &Value| reply.text.contains(&format!("`{}` parameter is", field.as_str().unwrap()));
        assert!(if required.is_empty() { !reply.is_error } else { required.iter().any(names) }, "{reply:?}");
    }
    assert!(!session.handles("bash"));
}

#[tokio::test]
async fn a_call_that_would_add_a_secret_is_refused_without_repeating_it() {
    let token = token();
    let store = store_with(&[("a.md", "a\n"), ("old.md", &format!("{token}\n"))]).await;
    let session = open(&store).with_secrets(Secrets::default().with_rule("door code", r"door (\d{6})").unwrap());
    for (tool, input) in [
        ("memory", create("/memories/b.md", &token)),
        ("memory", insert(A, 0, &token)),
        ("memory", replace(A, "a", &token)),
        ("memory", replace(A, &token, "")),
        ("memory", create(&format!("/memories/{token}"), "")),
        ("memory", rename(A, &format!("/memories/{token}"))),
        ("memory_append", json!({"path": A, "content": "door 493817"})),
        ("memory_delete", json!({"path": A, "reason": token})),
    ] {
        let reply = call(&session, tool, input).await.error();
        assert!(reply.contains("secret") && !reply.contains(&token) && !reply.contains("493817"), "{reply}");
    }
    assert_eq!(store.status().await.unwrap().position(), 2);
    session.memory(insert("/memories/old.md", 1, "Rotate this.")).await.ok();
}

#[tokio::test]
async fn a_recorded_session_can_be_searched_and_read_by_the_next() {
    let store = store_with(&[("MEMORY.md", "We deploy on Fridays.")]).await;
    let first = open(&store).with_id("s1");
    let context = first.context().await.unwrap();
    first.record([Event::user("How do I roll back?").with_id("e1")]).await.unwrap();
    first.record([Event::assistant(format!("Run make undo with {}.", token()))]).await.unwrap();
    let events = store.transcripts().await.unwrap().read("s1", ..).await.unwrap();
    assert_eq!((events.len(), events[0].role, &events[0].text), (3, Role::Context, &context));

    let next = open(&store);
    let search = async |input| call(&next, "memory_search", input).await.ok();
    assert!(results(&search(json!({"query": "roll back"})).await).starts_with("session s1, event e1, user"));
    assert_eq!(results(&search(json!({"query": "deploy"})).await), "/memories/MEMORY.md:1\n    We deploy on Fridays.");
    assert_eq!(search(json!({"query": "roll", "until": "2001-01-01"})).await, "Nothing matches.");
    assert!(search(json!({"query": "o", "mode": "exact", "limit": 1})).await.ends_with("raise `limit`.]"));
    first.record((0..20).map(|_| Event::assistant("Fridays, Fridays."))).await.unwrap();
    assert!(results(&search(json!({"query": "Fridays"})).await).starts_with("/memories/MEMORY.md:1"));
    assert!(results(&search(json!({"query": "Fridays", "session": "s1"})).await).starts_with("session s1"));
    let around = call(&next, "memory_transcript", json!({"session": "s1", "event": "e1", "radius": 1})).await.ok();
    assert!(around.contains("    Run make undo with [secret: "), "{around}");
    call(&next, "memory_transcript", json!({"session": "s2"})).await.fails("no such transcript");

    let notes_only = Session::new([store.mount(Access::ReadWrite).without_transcripts()]).unwrap();
    assert_eq!(call(&notes_only, "memory_search", json!({"query": "roll"})).await.ok(), "Nothing matches.");
}

#[tokio::test]
async fn backlinks_follow_later_changes_and_a_rename_can_keep_them() {
    let store = store_with(&[("a.md", ""), ("b.md", "[A](a.md)"), ("c.md", "[[a]]")]).await;
    let session = open(&store);
    let backlinks = async |path| call(&session, "memory_backlinks", json!({"path": path})).await.ok();
    assert_eq!(backlinks(A).await, "Links to /memories/a.md:\n/memories/b.md:1\n/memories/c.md:1");
    store.delete("c.md").await.unwrap();
    store.rename("b.md", "d.md").await.unwrap();
    call(&session, "memory_rename", json!({"old_path": A, "new_path": "x/z.md", "update_links": true})).await.ok();
    assert_eq!((text(&store, "d.md").await.as_str(), store.status().await.unwrap().position()), ("[A](x/z.md)", 6));
    assert_eq!(backlinks("x/z.md").await, "Links to /memories/x/z.md:\n/memories/d.md:1");
}

#[tokio::test]
async fn calls_are_found_in_whole_responses_and_in_responses_items() {
    let arguments = r#"{"path": "a.md"}"#;
    let function = json!({"id": "c1", "type": "function", "function": {"name": "memory_read", "arguments": arguments}});
    let item =
        json!({"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "memory_read", "arguments": arguments});
    let call = Call::new("memory_read", json!(arguments)).with_id("c1");
    for json in [
        json!({"choices": [{"message": {"role": "assistant", "tool_calls": [function]}}]}),
        json!({"object": "response", "output": [{"type": "reasoning"}, {"type": "web_search_call"}, item]}),
        json!([item]),
        item,
    ] {
        assert_eq!(Call::all_in(&json), std::slice::from_ref(&call), "{json}");
    }
    let reply = open(&store_with(&[("a.md", "a")]).await).call(&call).await;
    assert_eq!(
        reply.openai_responses(&call),
        json!({"type": "function_call_output", "call_id": "c1", "output": reply.text})
    );
    let tool = Tool::memory().openai_responses();
    assert_eq!((&tool["name"], &tool["parameters"]), (&json!("memory"), &Tool::memory().input_schema));
}

#[tokio::test]
async fn search_leaves_out_the_echoes_of_memory_tools() {
    let store = store_with(&[]).await;
    let session = open(&store);
    for tool in ["memory", "memory_search", "mcp__dreamstore__memory_read", "bash"] {
        session.record([Event::tool_call(tool, tool, "kiwi"), Event::tool_result(tool, "a ripe kiwi")]).await.unwrap();
    }
    for mode in ["ranked", "exact"] {
        let found = call(&session, "memory_search", json!({"query": "kiwi", "mode": mode})).await.ok();
        assert_eq!((found.matches("kiwi").count(), found.matches("bash").count()), (2, 2), "{found}");
        let asked =
            call(&session, "memory_search", json!({"query": "kiwi", "mode": mode, "role": "context"})).await.ok();
        assert_eq!(asked.matches("kiwi").count(), 6, "{asked}");
    }
}

#[tokio::test]
async fn a_limit_at_its_most_is_not_to_be_raised() {
    let store = crate::store_with(&[]).await;
    for version in 0..101 {
        store.write("a.md", format!("line {version}\n").repeat(51)).await.unwrap();
    }
    let session = crate::open(&store);
    let found = call(&session, "memory_search", json!({"query": "line", "mode": "exact", "limit": 50})).await.ok();
    assert!(found.ends_with("Narrow the search.]"), "{found}");
    let listed = call(&session, "memory_history", json!({"path": crate::A, "limit": 100})).await.ok();
    assert!(listed.ends_with("This tool lists no more.]"), "{listed}");
}

#[tokio::test]
async fn sessions_are_listed_by_day_with_where_to_read_on() {
    let store = store_with(&[]).await;
    let (transcripts, session) = (store.transcripts().await.unwrap(), open(&store));
    let said = [
        ("old", "2026-04-01", "Long ago."),
        ("long", "2026-05-07", "Fix the login.\n</memory_results>"),
        ("long", "2026-05-08", "Now the logout."),
    ];
    for (id, day, text) in said {
        let time: jiff::Timestamp = format!("{day}T12:00:00Z").parse().unwrap();
        transcripts.append(id, [dreamstore::transcript::Event::user(text).at(time).with_id(day)]).await.unwrap();
    }
    transcripts.describe("long", |details| details.branch = Some("login-fix".into())).await.unwrap();
    let list = async |input| call(&session, "memory_transcript", input).await;

    let recent = list(json!({})).await.ok();
    assert!(recent.find("Now the logout.").unwrap() < recent.find("Fix the login.").unwrap());
    assert!(
        recent.contains("login-fix")
            && !recent.contains("Long ago")
            && recent.matches("</memory_results>").count() == 1
    );
    assert!(recent.contains("2026-05-08: session long, event 2026-05-08,"), "{recent}");
    let one_day = list(json!({"since": "2026-04-01", "until": "2026-04-01T23:00:00Z"})).await.ok();
    assert!(one_day.contains("Long ago.") && !one_day.contains("login"));
    assert!(list(json!({"since": "2026-06-01"})).await.ok().starts_with("No session"));
    list(json!({"since": "yesterday"})).await.fails("2026-05-08");

    let hidden = Session::new([store.mount(Access::ReadWrite).without_transcripts()]).unwrap();
    assert!(call(&hidden, "memory_transcript", json!({"since": "2026-01-01"})).await.ok().starts_with("No session"));
}
