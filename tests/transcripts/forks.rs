//! Forks whose copied rows keep their ids and do not name their source.

use dreamstore::{Actor, backend::MemoryStore, erase::forget_transcript, transcript::Transcripts};
use serde_json::{Value, json};

use crate::{formats::claude, import, jsonl, texts, transcripts};

fn log(session: &str, rows: &[u32]) -> Vec<Value> {
    let row = |&n: &u32| {
        claude(n, "user", format!("row {n}").into(), json!({"sessionId": session, "isCompactSummary": n == 9}))
    };
    rows.iter().map(row).collect()
}

async fn everything(transcripts: &Transcripts) -> Vec<String> {
    let mut all = Vec::new();
    for info in transcripts.list().await.unwrap() {
        all.push(format!("{}: {}", info.id, texts(&transcripts.read(&info.id, ..).await.unwrap()).join(", ")));
    }
    all
}

#[tokio::test]
async fn each_row_is_stored_once_whether_the_logs_come_together_or_apart() {
    let logs = [log("a", &[1, 2, 9, 3]), log("b", &[1, 2, 4]), log("c", &[1, 2, 4, 5]), log("d", &[9, 3, 6])];
    let (together, apart, dir) = (transcripts(), transcripts(), tempfile::tempdir().unwrap());
    for (place, log) in logs.iter().enumerate() {
        std::fs::write(dir.path().join(format!("{place}.jsonl")), jsonl(log)).unwrap();
        import(&apart, log).await;
    }
    together.import([dir.path()]).await.unwrap();
    for transcripts in [together, apart] {
        assert_eq!(transcripts.import([dir.path()]).await.unwrap().added, 0);
        assert_eq!(
            everything(&transcripts).await,
            ["a: row 1, row 2, row 9, row 3", "b: row 4", "c: row 5", "d: row 6"]
        );
    }
}

#[tokio::test]
async fn a_fork_does_not_bring_back_a_forgotten_session() {
    let transcripts = transcripts();
    import(&transcripts, &log("a", &[1, 2])).await;
    for _ in 0..2 {
        forget_transcript(&transcripts, "a", &MemoryStore::default(), Actor::Host).await.unwrap();
    }
    assert_eq!(import(&transcripts, &log("b", &[1, 2, 3])).await.forgotten, 2);
    assert_eq!(everything(&transcripts).await, ["b: row 3"]);
}

#[tokio::test]
async fn sessions_that_share_only_ids_stay_apart() {
    let transcripts = transcripts();
    for (session, text) in [("a", "tea"), ("b", "gin")] {
        import(&transcripts, &[claude(1, "user", text.into(), json!({"sessionId": session}))]).await;
    }
    assert_eq!(everything(&transcripts).await, ["a: tea", "b: gin"]);
}
