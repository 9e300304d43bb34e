use dreamstore::{
    Actor, Change, Commit, Cursor, Query, Store, StoreDetails, StoreExt,
    erase::{Erasure, Needle},
    secrets::Secrets,
    transcript::{Event, Role, Update},
};
use serde_json::json;

use crate::{MARKER, erase, erasure, in_memory, quote};

#[tokio::test]
async fn only_what_holds_the_text_changes_and_the_trail_remains() {
    let (_, store) = in_memory().await;
    let clean = store.write("a.md", "Before.").await.unwrap();
    let write =
        Change::write("a.md".parse().unwrap(), format!("Key {MARKER}.\r\nRest.")).citing([quote("Rest.", MARKER, "s")]);
    let held = store.commit(Commit::by(Actor::session("s")).with(write)).await.unwrap().into_version().unwrap();
    let other = store.write("b.md", "Other.").await.unwrap();

    let counted = store.erase(&erasure(MARKER).dry_run(true)).await.unwrap();
    assert_eq!(store.status().await.unwrap().position(), other.position());
    let mut receipt = store.erase(&erasure(MARKER).by(Actor::user("ada"))).await.unwrap();
    assert_eq!((receipt.notes, receipt.versions, receipt.evidence), (1, 0, 1));
    receipt.dry_run = true;
    assert_eq!(receipt, counted);

    let now = store.read("a.md").await.unwrap();
    assert_eq!((now.text.as_str(), now.record.evidence[0].quote.as_str()), ("Key [erased].\r\nRest.", "[erased]"));
    let trail = store.version(held.id).await.unwrap();
    assert_eq!((trail.created_by, trail.created_at, trail.path), (held.created_by, held.created_at, held.path));
    assert_eq!((trail.content_sha256, trail.redacted_by), (None, Some(Actor::user("ada"))));
    assert_eq!([store.version(clean.id).await.unwrap(), store.version(other.id).await.unwrap()], [clean, other]);

    let position = store.status().await.unwrap().position();
    assert_eq!(erase(&store, MARKER).await.notes, 0);
    assert_eq!(store.status().await.unwrap().position(), position);
}

#[tokio::test]
async fn paths_that_come_out_alike_keep_their_notes() {
    let (_, store) = in_memory().await;
    for number in 1..=3 {
        store.write(format!("key-{number}{number}/note.md"), format!("Note {number}")).await.unwrap();
    }
    store.delete("key-33/note.md").await.unwrap();
    assert!(store.erase(&Erasure::of(Needle::pattern(r"key-\d+").unwrap())).await.unwrap().is_complete());
    let notes = store.load(store.list(&Default::default()).await.unwrap()).await.unwrap();
    assert_eq!(notes.iter().map(|note| note.text.as_str()).collect::<Vec<_>>(), ["Note 2", "Note 1"]);
    assert_eq!(notes[1].path.as_str(), "/[erased]/note.md");
    assert!(!format!("{:?}", store.versions(&Query::since(0)).await.unwrap()).contains("key-"));
    store.verify().await.unwrap();
}

#[tokio::test]
async fn archived_full_and_forked_stores_are_reached_and_others_are_not() {
    let (workspace, store) = in_memory().await;
    store.write("full.md", format!("{}1234", "x".repeat(102_396))).await.unwrap();
    workspace.fork("team", None, "child").await.unwrap();
    let grandchild = workspace.fork("child", None, "grandchild").await.unwrap();
    workspace.delete("child").await.unwrap();
    workspace.archive("team").await.unwrap();
    let details = StoreDetails { metadata: [("1234".into(), Some("1234".into()))].into(), .."pin 1234".into() };
    let other = workspace.create(details).await.unwrap();
    other.write("a.md", "1234").await.unwrap();

    assert_eq!(erase(&store, "1234").await.notes, 2);
    assert!(grandchild.read("full.md").await.unwrap().text.ends_with("x[erased]"));
    assert_eq!(other.read("a.md").await.unwrap().text, "1234");
    let receipt = workspace.erase(&erasure("1234")).await.unwrap();
    assert_eq!((receipt.notes, receipt.details, receipt.stores.len()), (1, 1, 3));
    assert_eq!(workspace.info("pin [erased]").await.unwrap().metadata["[erased]"], "[erased]");
}

#[tokio::test]
async fn the_words_that_records_are_made_of_can_be_erased() {
    let (_, store) = in_memory().await;
    let transcripts = store.transcripts().await.unwrap();
    let words = ["assistant", "text", "2026", "first_time", "\"role\":", "jsonl", "transcripts", "erased"];
    let time: jiff::Timestamp = "2026-05-08T13:56:00Z".parse().unwrap();
    transcripts.append("s", words.map(|word| Event::assistant(word).at(time))).await.unwrap();
    for word in words {
        assert_eq!(erase(&store, word).await.events, 1, "{word}");
    }
    for (event, number) in transcripts.read("s", ..).await.unwrap().into_iter().zip(0..) {
        assert_eq!(
            (event.number, event.role, event.time, &*event.text),
            (number, Role::Assistant, Some(time), "[erased]")
        );
    }
}

#[tokio::test]
async fn importing_again_does_not_bring_the_text_back() {
    let ((_, store), dir) = (in_memory().await, tempfile::tempdir().unwrap());
    let text = format!("My key is {MARKER}, really.");
    let rows = [
        json!({"session": "a", "id": "e1", "role": "user", "text": text}),
        json!({"session": "b", "role": "user", "name": MARKER, "text": text}),
        json!({"session": "b", "role": "user", "text": "Thanks."}),
        json!({"session": "b", "role": "user", "time": "2026-05-08", "text": MARKER}),
    ];
    std::fs::write(dir.path().join("log.jsonl"), rows.map(|row| row.to_string()).join("\n")).unwrap();
    let transcripts = store.transcripts().await.unwrap();
    transcripts.import([dir.path()]).await.unwrap();
    let cursor = transcripts.cursor().await.unwrap();
    assert_eq!(erase(&store, MARKER).await.events, 3);
    assert_eq!(transcripts.import([dir.path()]).await.unwrap().added, 0);

    assert!(matches!(
        transcripts.changes(cursor).await.unwrap().updates[..],
        [Update::Rewritten { .. }, Update::Rewritten { .. }]
    ));
    let late = transcripts.changes(Cursor::default()).await.unwrap().updates;
    assert!(matches!(late[0], Update::Added { .. }) && !format!("{late:?}").contains(MARKER));
}

#[tokio::test]
async fn ids_that_hold_the_text_are_named_until_their_transcript_is_forgotten() {
    let ((_, store), id) = (in_memory().await, format!("chat {MARKER}"));
    store.transcripts().await.unwrap().append(&id, [Event::user("Hi")]).await.unwrap();
    let receipt = store.erase(&erasure(MARKER)).await.unwrap();
    assert!(receipt.unreached[0].reason.contains("forget") && !format!("{receipt:?}").contains(MARKER));
    store.forget_transcript(&id, Actor::Host).await.unwrap();
    assert_eq!(erase(&store, MARKER).await.paths, 2);
}

#[tokio::test]
async fn a_scan_finds_each_secret_once_and_they_can_be_erased_unseen() {
    let ((_, store), token) = (in_memory().await, format!("ghp_{}", "Zq7".repeat(12)));
    for text in [format!("\nUse {token}"), format!("\nUse {token}!"), "Gone.".into()] {
        store.write("a.md", text).await.unwrap();
    }
    let unmasked = store.transcripts().await.unwrap().with_secrets(Secrets::none());
    unmasked.append("s", [Event::user("Hi"), Event::user(&token)]).await.unwrap();
    let leaks = store.scan(&Secrets::default()).await.unwrap();
    let found: Vec<_> = leaks.iter().map(|leak| (leak.line, leak.current, leak.event, &*leak.excerpt)).collect();
    assert_eq!(found, [(2, false, None, "Use [secret: GitHub token]"), (1, true, Some(1), "[secret: GitHub token]")]);
    assert!(store.erase(&Erasure::of(Needle::secrets(Secrets::default()))).await.unwrap().is_complete());
    assert_eq!(store.scan(&Secrets::default()).await.unwrap(), []);
}
