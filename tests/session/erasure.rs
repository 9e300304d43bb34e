//! An open session does not bring back what was erased.

use dreamstore::{
    Actor,
    erase::{Erasure, Needle, Retention, prune},
    transcript::Event,
};

use super::*;

const OLD: &str = "# Doors\ncode: marker-4471\nback door sticks\n";
const CLEAN: &str = "# Doors\ncode: [erased]\nback door sticks\n";

async fn erase(store: &NamedStore, path: &str) {
    let old = store.read(path).await.unwrap().record.id;
    store.write(path, CLEAN).await.unwrap();
    store.redact(old, Actor::Host).await.unwrap();
}

#[tokio::test]
async fn the_old_view_is_refused_however_it_is_sent() {
    let store = store_with(&[("a.md", OLD)]).await;
    let session = open(&store);
    let old_view = session.memory(view(A)).await.ok();
    erase(&store, "a.md").await;
    for looked_again in [false, true] {
        for input in
            [create(A, OLD), create("/memories/b.md", OLD), insert(A, 0, OLD), replace(A, "[erased]", "marker-4471")]
        {
            let reply = session.memory(input).await.error();
            assert!(!reply.contains("marker"), "{looked_again}: {reply}");
        }
        session.memory(view(A)).await.ok();
    }
    session.memory(create(A, &format!("{CLEAN}front door too\n"))).await.ok();
    session.memory(create("/memories/b.md", "back door sticks\n")).await.ok();
    session.memory(replace(A, "[erased]", "ask Ada")).await.ok();

    session
        .record([Event::tool_call("c1", "memory", create(A, OLD)), Event::tool_result("c1", old_view)])
        .await
        .unwrap();
    for event in store.transcripts().await.unwrap().read(session.id(), ..).await.unwrap() {
        assert!(!event.text.contains("marker") && event.text.contains("back door sticks"), "{}", event.text);
    }
}

#[tokio::test]
async fn the_context_and_its_record_drop_an_erased_index() {
    let store = store_with(&[("MEMORY.md", OLD)]).await;
    let session = open(&store);
    assert!(session.context().await.unwrap().contains("marker"));
    erase(&store, "MEMORY.md").await;
    session.record([Event::user("Hello.")]).await.unwrap();
    let recorded = store.transcripts().await.unwrap().read(session.id(), ..1).await.unwrap().remove(0).text;
    assert!(recorded.contains(CLEAN));
    assert_eq!(session.context().await.unwrap(), recorded);
    session.memory(create("/memories/MEMORY.md", OLD)).await.error();
}

#[tokio::test]
async fn a_resumed_session_keeps_no_text_and_restores_none() {
    let (store, dir) = (store_with(&[("a.md", OLD)]).await, tempfile::tempdir().unwrap());
    let run = async |input| {
        Session::new([store.mount(Access::ReadWrite).state_in(dir.path())]).unwrap().resume("s1").memory(input).await
    };
    run(view(A)).await.ok();
    erase(&store, "a.md").await;
    run(create(A, OLD)).await.fails("has been removed");
    run(create(A, OLD)).await.fails("has been removed");
    run(view(A)).await.ok();
    run(create(A, OLD)).await.fails("line 2 would bring back");
    run(create(A, &format!("{CLEAN}more\n"))).await.ok();
    assert!(["marker", "a.md"].iter().all(|text| common::files_holding(dir.path(), text).is_empty()));
}

#[tokio::test]
async fn what_any_tool_showed_is_refused_in_any_sentence_once_it_is_erased() {
    let long = format!("{} the code is marker-4471 for now {}", "before ".repeat(200), "after ".repeat(200));
    let readings = [
        ("memory", view(A)),
        ("memory_search", json!({"query": "doors code"})),
        ("memory_search", json!({"query": "now"})),
        ("memory_transcript", json!({"session": "s1"})),
    ];
    for ((tool, input), pruning) in readings.iter().flat_map(|reading| [(reading, false), (reading, true)]) {
        let store = store_with(&[("a.md", OLD)]).await;
        store.transcripts().await.unwrap().append("s1", [Event::user(&long)]).await.unwrap();
        let session = open(&store);
        assert!(call(&session, tool, input.clone()).await.ok().contains("marker-4471"), "{input}");

        store.erase(&Erasure::of(Needle::text("marker-4471").unwrap())).await.unwrap();
        if pruning {
            prune(&store, Retention { newest: Some(1), ..Retention::default() }, Actor::Host).await.unwrap();
        }
        session.memory(create("/memories/b.md", "Fine.\n- Type (marker-4471) in.\n")).await.fails("line 2 would");
        session.memory(create("/memories/b.md", "back door sticks\nThe code is in the safe.\n")).await.ok();
    }
}

#[tokio::test]
async fn a_forgotten_note_or_transcript_is_not_written_back() {
    let store = store_with(&[("a.md", "- Ada is allergic to nuts\n")]).await;
    store.transcripts().await.unwrap().append("s1", [Event::user("Bob is leaving in May.")]).await.unwrap();
    let session = open(&store);
    call(&session, "memory_search", json!({"query": "allergic leaving"})).await.ok();
    store.forget_memory("a.md", Actor::Host).await.unwrap();
    store.forget_transcript("s1", Actor::Host).await.unwrap();
    for text in ["Ada is allergic to nuts.", "* He said: Bob is leaving in May"] {
        session.memory(create("/memories/b.md", text)).await.fails("would bring back");
    }
}

#[tokio::test]
async fn a_prune_alone_refuses_nothing() {
    let store = store_with(&[("a.md", OLD)]).await;
    let session = open(&store);
    session.memory(view(A)).await.ok();
    store.write("a.md", "Rewritten.\n").await.unwrap();
    prune(&store, Retention { newest: Some(1), ..Retention::default() }, Actor::Host).await.unwrap();
    session.memory(create("/memories/b.md", OLD)).await.ok();
}
