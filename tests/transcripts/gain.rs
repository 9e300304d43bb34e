//! Importing what a growing log has gained.

use std::{fs, sync::Arc};

use dreamstore::transcript::{Event, Transcripts};
use serde_json::{Value, json};

use crate::{
    common::counting::Counting,
    dialogue,
    formats::{self, claude},
    import, jsonl, other_agents, speakers, transcripts,
};

async fn everything(transcripts: &Transcripts) -> Vec<(String, Vec<Event>)> {
    let mut all = Vec::new();
    for info in transcripts.list().await.unwrap() {
        all.push((format!("{} {}", info.id, info.details), transcripts.read(&info.id, ..).await.unwrap()));
    }
    all
}

#[tokio::test]
async fn a_log_that_grows_by_any_steps_gives_what_it_gives_whole() {
    let yes = vec![json!({"role": "user", "content": "yes"}); 6];
    let logs = [
        formats::claude_log(),
        formats::codex_log(),
        speakers::claude_log(),
        speakers::codex_log(),
        other_agents::pi_log(),
        yes,
    ];
    for (seed, log) in (0..60).zip(logs.iter().cycle()) {
        let (whole, growing, dir) = (transcripts(), transcripts(), tempfile::tempdir().unwrap());
        import(&whole, log).await;
        let (bytes, path, mut random) =
            (jsonl(log).into_bytes(), dir.path().join("log.jsonl"), fastrand::Rng::with_seed(seed));
        let mut length = 0;
        while length < bytes.len() {
            length = bytes.len().min(length + random.usize(..bytes.len() / 4));
            fs::write(&path, &bytes[..length]).unwrap();
            if random.u8(..5) == 0 {
                growing.import([&path]).await.unwrap();
            }
            let report = Transcripts::new(growing.store().clone()).import_gain(&path).await.unwrap();
            assert_eq!((report.skipped_lines, report.skipped_files), (vec![], vec![]), "seed {seed}");
        }
        assert_eq!(everything(&growing).await, everything(&whole).await, "seed {seed}");
    }
}

fn turn(number: u32) -> Value {
    let time = jiff::Timestamp::from_second(1_778_000_000 + i64::from(number)).unwrap();
    claude(number, "user", format!("{number} {}", "x".repeat(2000)).into(), json!({"timestamp": time}))
}

#[tokio::test]
async fn neither_the_log_nor_the_transcript_is_read_again() {
    let store = Arc::new(Counting::default());
    let (transcripts, file) = (Transcripts::new(store.clone()), tempfile::NamedTempFile::new().unwrap());
    let mut log: Vec<_> = (0..2000).map(turn).collect();
    let mut gain = async |row| {
        log.push(row);
        fs::write(&file, jsonl(&log)).unwrap();
        let report = transcripts.import_gain(&file).await.unwrap();
        (report.added, report.repeated, store.take_reads())
    };
    gain(turn(2000)).await;
    assert!(matches!(gain(turn(2001)).await, (1, 0, ..20)));
    assert!(matches!(gain(turn(3)).await, (0, 1, _)), "an old row that is logged again is still known");
}

#[tokio::test]
async fn a_rewritten_log_is_read_whole() {
    let (transcripts, file) = (transcripts(), tempfile::NamedTempFile::new().unwrap());
    for texts in [&["one", "two"][..], &["six", "ten", "two"], &["end"]] {
        let rows = texts.iter().map(|text| json!({"session": "s", "id": text, "role": "user", "text": text}));
        fs::write(&file, jsonl(&Vec::from_iter(rows))).unwrap();
        transcripts.import_gain(&file).await.unwrap();
    }
    assert_eq!(
        dialogue(&transcripts, "s").await,
        ["one", "two", "six", "ten", "end"].map(|text| format!("user: {text}"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn hooks_that_race_add_each_event_once() {
    let (shared, file) = (transcripts(), tempfile::NamedTempFile::new().unwrap());
    let mut racers = Vec::new();
    for _ in 0..40 {
        std::io::Write::write_all(&mut &file, b"{\"session\": \"s\", \"role\": \"user\", \"text\": \"yes\"}\n")
            .unwrap();
        let (own, path) = (Transcripts::new(shared.store().clone()), file.path().to_owned());
        racers.push(tokio::spawn(async move { own.import_gain(path).await.unwrap().added }));
        tokio::task::yield_now().await;
    }
    let added: u64 = futures_util::future::try_join_all(racers).await.unwrap().into_iter().sum();
    assert_eq!((added, shared.import_gain(&file).await.unwrap().added), (40, 0));
}
