use dreamstore::{
    Error,
    secrets::Secrets,
    transcript::{Role, Transcripts},
};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::{common, dialogue, import, import_as, jsonl, texts, transcripts};

fn said<const N: usize>(texts: [&str; N]) -> [Value; N] {
    texts.map(|text| json!({"session": "s", "role": "user", "text": text}))
}

#[tokio::test]
async fn events_with_no_ids_import_once_and_true_repeats_stay() {
    let transcripts = transcripts();
    let days = [&said(["yes", "yes"])[..], &said(["yes", "yes", "no"]), &said(["later", "yes"])];
    for (day, added) in days.into_iter().zip([2, 1, 2]).chain(days.into_iter().zip([0; 3])) {
        assert_eq!(import(&transcripts, day).await.added, added);
    }
    assert_eq!(texts(&transcripts.read("s", ..).await.unwrap()), ["yes", "yes", "no", "later", "yes"]);
}

#[tokio::test]
async fn bad_lines_are_counted_while_the_rest_imports() {
    let transcripts = transcripts();
    let [first, last] = said(["first", "last"]);
    let cut_emoji =
        r#"{"session": "s", "role": "User", "text": "\\ud83d \ud83d\ude00 \ud83d", "time": "2026-05-08 13:56"}"#;
    let bad_time = json!({"session": "s", "role": "user", "text": "", "time": "01/02/2026"});
    let file = format!("\u{feff}torn\"}}\r\n\r\n{first}\r\n{}\n{bad_time}\n{cut_emoji}\n{last}", "x".repeat(33 << 20));
    let report = import_as(&transcripts, "log.jsonl", file).await;
    assert_eq!((report.added, report.unreadable_lines, report.huge_lines), (3, 2, 1));
    assert_eq!(report.skipped_lines.iter().map(|problem| problem.line.unwrap()).collect::<Vec<_>>(), [1, 4, 5]);
    assert_eq!(texts(&transcripts.read("s", ..).await.unwrap()), ["first", "\\ud83d 😀 \u{fffd}", "last"]);
}

#[tokio::test]
async fn a_strange_or_missing_file_is_named() {
    let report = import_as(&transcripts(), "notes.md", "# Notes").await;
    assert!(report.skipped_files[0].to_string().contains("notes.md: it is in no known format"));
    assert!(matches!(transcripts().import(["no-such-log"]).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_compressed_log_is_read_through_all_its_frames() {
    let transcripts = transcripts();
    let frames =
        said(["one", "two"]).map(|row| compress_to_vec(jsonl(&[row]).as_bytes(), CompressionLevel::Fastest)).concat();
    let cut = import_as(&transcripts, "log.jsonl.zst", &frames[..frames.len() - 9]).await;
    assert_eq!((cut.added, cut.skipped_files.len()), (1, 1));
    import_as(&transcripts, "log.jsonl.zst", frames).await;
    assert_eq!(dialogue(&transcripts, "s").await, ["user: one", "user: two"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_imports_add_each_event_once() {
    let (shared, dir) = (transcripts(), tempfile::tempdir().unwrap());
    let rows: Vec<_> = (0..40_000).flat_map(|n| said([["yes", "no"][n % 3 / 2]])).collect();
    std::fs::write(dir.path().join("log.jsonl"), jsonl(&rows)).unwrap();
    let racers = [(); 3].map(|()| {
        let (own, path) = (Transcripts::new(shared.store().clone()), dir.path().to_owned());
        tokio::spawn(async move { own.import([path]).await.unwrap().added })
    });
    let added: u64 = futures_util::future::try_join_all(racers).await.unwrap().into_iter().sum();
    assert_eq!((added, shared.info("s").await.unwrap().events), (40_000, 40_000));
}

#[tokio::test]
#[ignore = "needs DREAMSTORE_DATA"]
async fn real_logs_import_once_with_no_machine_text_as_the_user_and_no_false_alarm() {
    let (transcripts, folders) =
        (transcripts().with_secrets(Secrets::none()), ["claude-code-logs", "codex-logs"].map(common::data));
    let first = transcripts.import(&folders).await.unwrap();
    assert_eq!((first.unreadable_lines, first.huge_lines, first.skipped_files.len()), (0, 0, 0));
    assert_eq!(transcripts.import(&folders).await.unwrap().added, 0);
    let mut prompts = 0;
    for info in transcripts.list().await.unwrap() {
        for event in transcripts.read(&info.id, ..).await.unwrap().iter().filter(|event| event.role == Role::User) {
            assert!(!event.text.starts_with('<') && !event.text.starts_with("[Request"), "{}", event.text);
            prompts += 1;
        }
    }
    assert!(prompts > 0);
    for file in
        ["locomo", "memory-folders", "wikis"].into_iter().flat_map(|set| walkdir::WalkDir::new(common::data(set)))
    {
        let file = file.unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        assert_eq!(Secrets::default().find(&text), [], "{}", file.path().display());
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_store_among_the_logs_is_never_opened() -> dreamstore::Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let store = dreamstore::Workspace::open(dir.path().join("memory")).await?.create("team").await?;
    let database = dir.path().join("memory").join(store.id()).join("store.db");
    std::os::unix::fs::symlink(&database, dir.path().join("link.jsonl")).unwrap();
    let transcripts = store.transcripts().await?;
    assert!(!format!("{:?}", transcripts.import([dir.path()]).await?).contains(dir.path().to_str().unwrap()));
    assert!(format!("{:?}", transcripts.import([database]).await?).contains("part of a store"));
    Ok(())
}

#[tokio::test]
async fn a_line_of_too_many_values_is_skipped_but_commas_in_text_are_no_values() {
    let [commas] = said([&"\",".repeat(250_001)]);
    let report = import(&transcripts(), &[json!({"x": vec![0; 250_000]}), commas]).await;
    assert_eq!((report.added, report.huge_lines), (1, 1));
}

#[tokio::test]
async fn a_document_is_limited_event_by_event() {
    let row = |values| json!({"session": "s", "role": "user", "text": "hi", "x": vec![0; values]});
    let wide = json!([row(130_000), row(130_000)]).to_string();
    assert_eq!(import_as(&transcripts(), "log.json", wide).await.added, 2);
    let threads = json!({"threads": vec![json!({}); 130_000]}).to_string();
    for past in
        [json!([row(250_000)]).to_string(), threads, "[".repeat(251_000), format!("[\"{}", "a".repeat(32 << 20))]
    {
        let report = import_as(&transcripts(), "log.json", past).await;
        assert!(report.skipped_files[0].reason.contains("over 32 MiB or 250,000 values"), "{report:?}");
    }
}

#[tokio::test]
async fn a_file_that_gives_no_event_is_given_up_on() {
    let blank = import_as(&transcripts(), "log.jsonl", "\n".repeat(1_000_001)).await;
    assert!(blank.skipped_files[0].reason.contains("1,000,000 lines went by with no event"));
    if cfg!(unix) {
        let endless = transcripts().import(["/dev/zero"]).await.unwrap();
        assert!(endless.skipped_files[0].reason.contains("256 MiB went by with no event"));
    }
}
