use dreamstore::{
    Actor, Change, Error, StoreExt,
    transcript::{Event, Update},
};

use crate::{MARKER, assert_gone, on_disk, quote};

#[tokio::test]
async fn a_memory_goes_with_its_history_its_old_paths_and_its_forks() {
    let (dir, workspace, store) = on_disk().await;
    store.write("ada.md", "Moved away").await.unwrap();
    store.rename("ada.md", "kept.md").await.unwrap();
    store.write("ada.md", MARKER).await.unwrap();
    store.delete("ada.md").await.unwrap();
    store.write("old-name.md", MARKER).await.unwrap();
    store.rename("old-name.md", "ada.md").await.unwrap();
    let fork = workspace.fork("team", None, "fork").await.unwrap();

    assert_eq!(store.forget_memory("ada.md", Actor::Host).await.unwrap().versions, 6);
    assert_gone(dir.path(), MARKER);
    assert_gone(dir.path(), "old-name");
    assert_eq!(fork.get("ada.md").await.unwrap(), None);
    assert_eq!(store.read("kept.md").await.unwrap().text, "Moved away");
    assert!(matches!(store.forget_memory("ada.md", Actor::Host).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_transcript_goes_for_good_and_names_the_lines_that_rested_on_it() {
    let (dir, _, store) = on_disk().await;
    let transcripts = store.transcripts().await.unwrap();
    for id in ["s1", "s1", "s2"] {
        transcripts.append(id, [Event::user(if id == "s1" { MARKER } else { "Tea" })]).await.unwrap();
    }
    let evidence = [quote("- Gin", MARKER, "s1"), quote("- Tea", MARKER, "s1"), quote("- Tea", "Tea", "s2")];
    store.change(Change::write("a.md".parse().unwrap(), "- Gin\n- Tea\n").citing(evidence)).await.unwrap();
    let cursor = transcripts.cursor().await.unwrap();

    let forgotten = store.forget_transcript("s1", Actor::Host).await.unwrap();
    assert_eq!((forgotten.events, &forgotten.unsupported[0].lines[..]), (2, &["- Gin".to_owned()][..]));
    assert_eq!(transcripts.changes(cursor).await.unwrap().updates, [Update::Removed { transcript: "s1".into() }]);
    assert!(transcripts.append("s1", [Event::user(MARKER)]).await.unwrap_err().to_string().contains("forgotten"));
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, serde_json::json!({"session": "s1", "role": "user", "text": MARKER}).to_string()).unwrap();
    assert_eq!(transcripts.import([&log]).await.unwrap().forgotten, 1);
    assert_gone(dir.path(), MARKER);
    assert_eq!(transcripts.list().await.unwrap().len(), 1);
    assert_eq!(store.forget_transcript("s1", Actor::Host).await.unwrap().events, 0);
}

#[tokio::test]
async fn a_folder_goes_whole_with_what_was_deleted_from_it() {
    let (dir, workspace, store) = on_disk().await;
    for path in ["people/ada.md", "people/old/bob.md", "elsewhere.md"] {
        store.write(path, MARKER).await.unwrap();
    }
    for path in ["people/moved.md", "people.md", "people-2/eve.md"] {
        store.write(path, "Stays.").await.unwrap();
    }
    store.delete("people/old/bob.md").await.unwrap();
    store.rename("elsewhere.md", "people/in.md").await.unwrap();
    store.rename("people/moved.md", "out.md").await.unwrap();
    workspace.fork("team", None, "fork").await.unwrap();

    let folder = "people/".parse().unwrap();
    assert_eq!(store.forget_folder(&folder, Actor::Host).await.unwrap().versions, 8);
    for trace in [MARKER, "bob.md", "elsewhere"] {
        assert_gone(dir.path(), trace);
    }
    assert_eq!(store.verify().await.unwrap().memories, 3);
    assert!(matches!(store.forget_folder(&folder, Actor::Host).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_transcripts_details_go_with_it() {
    let (dir, _, store) = on_disk().await;
    let transcripts = store.transcripts().await.unwrap();
    transcripts.append("s1", [Event::user("Hi.")]).await.unwrap();
    for title in [MARKER, "Later"] {
        transcripts.describe("s1", |details| details.title = Some(title.into())).await.unwrap();
    }
    store.forget_transcript("s1", Actor::Host).await.unwrap();
    assert_gone(dir.path(), MARKER);
}

#[tokio::test]
async fn an_id_that_holds_the_text_can_be_erased_once_its_transcript_is_forgotten() {
    let (dir, _, store) = on_disk().await;
    let (log, id) = (tempfile::NamedTempFile::new().unwrap(), format!("chat {MARKER}"));
    let message = serde_json::json!({"role": "user", "content": "Hi."});
    let line = serde_json::json!({"type": "user", "sessionId": id, "uuid": "u1", "parentUuid": null, "cwd": "/work", "message": message});
    std::fs::write(&log, line.to_string()).unwrap();
    store.transcripts().await.unwrap().import([&log]).await.unwrap();

    assert!(!store.erase(&crate::erasure(&id)).await.unwrap().is_complete());
    store.forget_transcript(&id, Actor::Host).await.unwrap();
    crate::erase(&store, &id).await;
    assert_gone(dir.path(), MARKER);
}
