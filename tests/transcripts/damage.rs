//! One damaged chunk or event beside sound ones.

use std::{fs, path::Path, sync::Arc};

use dreamstore::{
    Actor, Cursor, Query, Space, Store, StoreExt,
    backend::{LocalStore, MemoryStore, Open},
    erase::forget_transcript,
    transcript::{Event, Transcripts},
};

use crate::{texts, transcripts};

async fn open(dir: &Path) -> Transcripts {
    Transcripts::new(Arc::new(LocalStore::open(dir, Open::Create).await.unwrap()))
}

/// Transcript `s` has three chunks of two events, and the bytes of the event `word` are changed.
async fn with_damaged(word: &str) -> (tempfile::TempDir, Transcripts) {
    let dir = tempfile::tempdir().unwrap();
    let transcripts = open(dir.path()).await;
    for pair in [["alpha", "bravo"], ["charlie", "delta"], ["echo", "foxtrot"]] {
        transcripts.append("s", pair.map(Event::user)).await.unwrap();
    }
    transcripts.append("t", [Event::user("sound")]).await.unwrap();
    drop(transcripts);
    let mut bytes = fs::read(dir.path().join("store.db")).unwrap();
    let places: Vec<_> = memchr::memmem::find_iter(&bytes, word).collect();
    places.into_iter().for_each(|place| bytes[place] = b'#');
    fs::write(dir.path().join("store.db"), bytes).unwrap();
    let transcripts = open(dir.path()).await;
    (dir, transcripts)
}

fn damaged(events: &[Event]) -> Vec<u64> {
    events.iter().filter(|event| event.is_damaged()).map(|event| event.number).collect()
}

#[tokio::test]
async fn reading_and_recording_go_on_past_a_damaged_chunk_until_it_is_forgotten() {
    for (word, lost) in [("alpha", [0, 1]), ("delta", [2, 3]), ("foxtrot", [4, 5])] {
        let (_dir, transcripts) = with_damaged(word).await;
        let list = transcripts.list().await.unwrap();
        assert_eq!((list.len(), list[0].events, list[0].is_damaged), (2, 6, word == "foxtrot"));
        assert_eq!(transcripts.append("s", [Event::user("golf").with_id("g")]).await.unwrap(), 6..7);
        let events = transcripts.read("s", ..).await.unwrap();
        assert_eq!((events.len(), damaged(&events)), (7, lost.to_vec()));
        assert!(events[lost[0] as usize].text.contains("transcript \"s\" is damaged"));
        assert_eq!(transcripts.changes(Cursor::default()).await.unwrap().updates.len(), 5);

        assert!(transcripts.store().verify().await.is_err());
        forget_transcript(&transcripts, "s", &MemoryStore::default(), Actor::Host).await.unwrap();
        transcripts.store().verify().await.unwrap();
        assert_eq!(texts(&transcripts.read("t", ..).await.unwrap()), ["sound"]);
    }
}

#[tokio::test]
async fn a_line_that_does_not_decode_costs_only_itself() {
    let transcripts = transcripts();
    transcripts.append("s", ["alpha", "bravo", "charlie"].map(Event::user)).await.unwrap();
    let store = transcripts.store();
    let record = store.versions(&Query { space: Some(Space::System), ..Query::default() }).await.unwrap().remove(0);
    let chunk = store.read_version(record.id).await.unwrap();
    store.write(chunk.path, chunk.text.replace("\"bravo\"", "bravo").replace("\"events\"", "events")).await.unwrap();
    let events = transcripts.read("s", ..).await.unwrap();
    assert_eq!((damaged(&events), events[2].text.as_str()), (vec![1], "charlie"));
    assert_eq!(transcripts.info("s").await.unwrap().events, 3);
}
