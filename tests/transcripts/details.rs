use dreamstore::{
    Workspace,
    erase::{Erasure, Needle},
    transcript::{Event, ImportOptions},
};
use jiff::{civil::date, tz};
use serde_json::{Value, json};

use crate::{
    formats::{claude, codex, codex_turn, uuid},
    import, jsonl, transcripts,
};

#[tokio::test]
async fn details_are_masked_and_listed() {
    let transcripts = transcripts();
    let title = format!("Rotate ghp_{}", "a1".repeat(18));
    transcripts.describe("a/b", |details| details.title = Some(title.clone())).await.unwrap();
    transcripts.append("a/b", [Event::user("hi")]).await.unwrap();
    transcripts.describe("a/b", |details| details.branch = Some("main".into())).await.unwrap();
    let list = transcripts.list().await.unwrap();
    assert_eq!(list[0].details.to_string(), "\"Rotate [secret: GitHub token]\" · branch main");
    assert_eq!(list, [transcripts.info("a/b").await.unwrap()]);
}

#[tokio::test]
async fn an_event_keeps_the_offset_that_its_log_gave() {
    let transcripts = transcripts();
    let times = ["2026-05-08T23:30:00-07:00", "2026-05-09T06:30:00Z", "2026-05-09 06:30"];
    let rows = times.map(|time| json!({"session": "s", "role": "user", "time": time, "text": time}));
    import(&transcripts, &rows).await;
    let events = transcripts.read("s", ..).await.unwrap();
    assert!(events.iter().all(|event| event.time == events[0].time));
    assert_eq!(Vec::from_iter(events.iter().map(|event| event.local_day().unwrap().day())), [8, 9, 9]);
}

#[tokio::test]
async fn claude_code_gives_its_first_directory_last_branch_and_best_title() {
    let transcripts = transcripts();
    let said = |number, cwd, branch| claude(number, "user", "hi".into(), json!({"cwd": cwd, "gitBranch": branch}));
    let summary = |leaf: &Value| json!({"type": "summary", "summary": format!("Up to {leaf}"), "leafUuid": leaf});
    let mut log = vec![said(1, "/shop", "main"), said(2, "/shop/src", "fix"), summary(&json!("elsewhere"))];
    let mut shown = async |more: &[Value]| {
        log.extend_from_slice(more);
        import(&transcripts, &log).await;
        transcripts.details("s").await.unwrap().to_string()
    };
    assert_eq!(shown(&[]).await, "claude-code · /shop · branch fix");
    assert!(shown(&[summary(&said(2, "", "")["uuid"])]).await.starts_with("\"Up to"));
    let titles =
        [json!({"type": "custom-title", "customTitle": "Mine"}), json!({"type": "ai-title", "aiTitle": "Its"})];
    assert_eq!(shown(&titles).await, "\"Mine\" · claude-code · /shop · branch fix");
}

#[tokio::test]
async fn an_offset_comes_from_the_log_or_else_the_given_zone() {
    let (transcripts, dir) = (transcripts(), tempfile::tempdir().unwrap());
    let meta = codex("session_meta", json!({"id": uuid(0), "cwd": "/shop", "git": {"branch": "main"}}));
    let zone = codex("turn_context", json!({"timezone": "America/Los_Angeles"}));
    let log = [vec![meta], codex_turn(1, "one"), vec![zone], codex_turn(2, "two")].concat();
    std::fs::write(dir.path().join("log.jsonl"), jsonl(&log)).unwrap();
    let options = ImportOptions::default().time_zone(tz::offset(9).to_time_zone()).speaker("Ada");
    transcripts.import_with([dir.path()], &options).await.unwrap();
    let offsets: Vec<_> = transcripts.read(&uuid(0), ..).await.unwrap().iter().map(|event| event.offset).collect();
    assert_eq!(offsets, [9, 9, -7, -7].map(|hours| Some(tz::offset(hours))));
    assert_eq!(transcripts.details(&uuid(0)).await.unwrap().to_string(), "Ada · codex · /shop · branch main");
}

#[tokio::test]
async fn a_session_is_listed_on_each_local_day_that_it_has_events() {
    let transcripts = transcripts();
    let rows = [("long", "04T09:00Z"), ("late", "06T23:30-07:00"), ("early", "06T00:30+09:00"), ("long", "08T09:00Z")];
    let rows =
        rows.map(|(id, time)| json!({"session": id, "role": "user", "time": format!("2026-05-{time}"), "text": time}));
    import(&transcripts, &rows).await;
    let sixth = transcripts.by_day(date(2026, 5, 6)..date(2026, 5, 7)).await.unwrap();
    assert_eq!(Vec::from_iter(sixth.iter().map(|part| &part.info.id)), ["early", "late"]);
    let all = transcripts.by_day(..).await.unwrap();
    assert_eq!(Vec::from_iter(all.iter().map(|part| part.day.day())), [4, 6, 6, 8]);
    assert_eq!((all[3].first_event, all[3].events, all[3].opening.as_deref()), (1, 1, Some("08T09:00Z")));
}

#[tokio::test]
async fn an_erased_title_does_not_come_back_with_its_log() {
    let store = Workspace::open("memory://").await.unwrap().create("team").await.unwrap();
    let transcripts = store.transcripts().await.unwrap();
    let log = [claude(1, "user", "hi".into(), Value::Null), json!({"type": "ai-title", "aiTitle": "About Zebulon"})];
    import(&transcripts, &log).await;
    store.erase(&Erasure::of(Needle::text("Zebulon").unwrap())).await.unwrap();
    import(&transcripts, &log).await;
    assert_eq!(transcripts.details("s").await.unwrap().title.as_deref(), Some("About [erased]"));
}
