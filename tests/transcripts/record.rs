use dreamstore::{
    Cursor, Error, Workspace,
    transcript::{Event, Transcripts, Update},
};

use crate::{texts, transcripts};

#[tokio::test]
async fn any_range_reads_across_chunks() {
    let transcripts = transcripts();
    let event = |n: u64| Event::user(format!("{n} {}", "x".repeat(20_000)));
    assert_eq!(transcripts.append("s", (0..30).map(event)).await.unwrap(), 0..30);
    for n in 30..50 {
        assert_eq!(transcripts.append("s", [event(n)]).await.unwrap(), n..n + 1);
    }
    for (start, end) in [(0, 0), (0, 1), (5, 7), (6, 31), (29, 50), (49, 90), (70, 80)] {
        let read = transcripts.read("s", start..end).await.unwrap();
        assert_eq!(read.iter().map(|event| event.number).collect::<Vec<_>>(), Vec::from_iter(start..end.min(50)));
        assert!(read.iter().all(|event| event.text.starts_with(&format!("{} ", event.number))));
    }
    assert!(matches!(transcripts.read("other", ..).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn the_list_gives_any_id_with_its_count_and_times() {
    let transcripts = transcripts();
    let time = |second| jiff::Timestamp::from_second(second).unwrap();
    let mut ids = ["..", "a", "a/b", "a-b", "cafe\u{301}", "café", "100%"];
    for id in ids {
        for second in (0..70).rev() {
            transcripts.append(id, [Event::user("hi").at(time(second))]).await.unwrap();
        }
    }
    ids.sort();
    let list = transcripts.list().await.unwrap();
    assert_eq!(list.iter().map(|info| info.id.as_str()).collect::<Vec<_>>(), ids);
    assert!(
        list.iter().all(|info| (info.events, info.first_time, info.last_time) == (70, Some(time(0)), Some(time(69))))
    );
    assert_eq!(transcripts.info("..").await.unwrap(), list[0]);
}

#[tokio::test]
async fn a_result_finds_its_call_though_ids_are_reused() {
    let transcripts = transcripts();
    for tool in ["read", "bash"] {
        transcripts.append("s", [Event::tool_call("call_0", tool, "{}")]).await.unwrap();
        transcripts.append("s", [Event::tool_result("call_0", "done")]).await.unwrap();
    }
    let events = transcripts.read("s", ..).await.unwrap();
    assert_eq!([events[1].name.as_deref(), events[3].name.as_deref()], [Some("read"), Some("bash")]);
    assert_eq!(transcripts.call_of("s", &events[1]).await.unwrap().as_ref(), Some(&events[0]));
    assert_eq!(transcripts.event("s", &events[2].id).await.unwrap().as_ref(), Some(&events[2]));
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_writers_lose_and_repeat_nothing() {
    let shared = transcripts();
    let writers = (0..6).map(|writer| {
        let own = Transcripts::new(shared.store().clone());
        tokio::spawn(async move {
            for n in 0..30 {
                let everyone = Event::user("shared").with_id(format!("e{n}"));
                own.append("s", [everyone, Event::assistant(format!("{writer} {n}"))]).await.unwrap();
            }
        })
    });
    for writer in writers.collect::<Vec<_>>() {
        writer.await.unwrap();
    }
    let events = shared.read("s", ..).await.unwrap();
    assert_eq!(events.len(), 30 + 6 * 30);
    assert_eq!(texts(&events).iter().filter(|text| **text == "shared").count(), 30);
}

#[tokio::test]
async fn the_feed_gives_only_what_is_new() {
    let store = Workspace::open("memory://").await.unwrap().create("team").await.unwrap();
    let transcripts = store.transcripts().await.unwrap();
    transcripts.append("s", [Event::user("one")]).await.unwrap();
    let cursor = transcripts.changes(Cursor::default()).await.unwrap().cursor;
    transcripts.append("s", [Event::user("two")]).await.unwrap();
    let feed = transcripts.changes(cursor).await.unwrap();
    let events = transcripts.read("s", 1..).await.unwrap();
    assert_eq!(feed.updates, [Update::Added { transcript: "s".into(), events }]);
    assert_eq!(transcripts.changes(feed.cursor).await.unwrap().cursor, feed.cursor);
}

#[tokio::test]
async fn secrets_are_masked_as_they_are_recorded() {
    let transcripts = transcripts();
    let input = serde_json::json!({"command": format!("cat <<END\nghp_{}\nEND", "a1".repeat(18))});
    transcripts.append("s", [Event::tool_call("c", "bash", input)]).await.unwrap();
    let events = transcripts.read("s", ..).await.unwrap();
    assert_eq!(texts(&events), [r#"{"command":"cat <<END\n[secret: GitHub token]\nEND"}"#]);
}
