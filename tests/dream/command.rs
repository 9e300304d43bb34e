use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use dreamstore::model::Request;
use serde_json::{Value, json};

use crate::{common::cli::Cli, script};

#[test]
fn a_tidy_dream_is_run_shown_applied_and_reverted() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "a.md"], "# Title \x1b[31m").ok();
    let job = cli.json(&["dream", "run", "team"]);
    let id = job["id"].as_str().unwrap();
    assert_eq!((&job["status"], &cli.json(&["dream", "list", "team"])[0]["id"]), (&json!("completed"), &job["id"]));
    let shown = cli.run(&["dream", "show", "team", id]).ok();
    assert!(
        shown.contains("/MEMORY.md\n   1 proposed") && shown.contains("dream apply team") && !shown.contains('\x1b'),
        "{shown}"
    );
    assert!(cli.run(&["dream", "show", "team", id, "--diff"]).ok().contains("+++ b/MEMORY.md"));
    cli.run(&["cat", "team", "MEMORY.md"]).fails(1, "does not exist");
    cli.run(&["dream", "apply", "team", id]).ok();
    assert_eq!(cli.json(&["links", "team"]), json!({ "pages": 2, "links": 1, "broken": [], "orphans": [], "cut": [] }));
    cli.run(&["dream", "revert", "team", id]).ok();
    assert_eq!(cli.json(&["links", "team"])["orphans"], json!(["/a.md"]));
    cli.run(&["dream", "show", "team", "../x"]).fails(1, "does not exist");
}

#[test]
fn reverting_a_dream_as_a_writer_marks_its_job() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "a.md"], "# Title").ok();
    let job = cli.json(&["dream", "run", "team", "--auto-apply"]);
    let id = job["id"].as_str().unwrap();
    cli.run(&["dream", "apply", "team", id, "--as", "copy"]).ok();
    for store in ["team", "copy"] {
        assert_eq!(cli.json(&["revert", store, "--dream", id, "-m", "Why"])["versions"][0]["message"], "Why");
    }
    assert_eq!(cli.json(&["dream", "list", "team"])[0]["review"], "reverted");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_endpoint_without_a_model_is_refused() {
    let (cli, url) = (Cli::new(), endpoint(Arc::default(), 0).await);
    cli.run(&["dream", "run", "team", "--base-url", &url]).fails(2, "--model");
    assert_eq!(cli.json(&["dream", "list", "team"]), json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn estimating_a_wiki_makes_no_store() {
    let (cli, url) = (Cli::new(), endpoint(Arc::default(), 0).await);
    cli.feed(&["write", "team", "a.md"], "# Title").ok();
    let estimate = ["wiki", "build", "map", "--from", "team", "--model", "openai:m", "--base-url", &url, "--estimate"];
    let cost = cli.json(&estimate);
    assert_eq!(cli.json(&["store", "list"]).as_array().unwrap().len(), 1);
    cli.run(&["store", "create", "map"]).ok();
    assert_eq!(cli.json(&estimate), cost);
}

#[tokio::test(flavor = "multi_thread")]
async fn logs_are_imported_into_a_folder_and_dreamed_over_within_it() {
    let (cli, url) = (Cli::new(), endpoint(Arc::default(), 0).await);
    let logs = tempfile::tempdir().unwrap();
    for user in ["ada", "bob"] {
        let log = logs.path().join(format!("{user}.jsonl"));
        let event = json!({ "session": user, "role": "user", "text": format!("a => Calls {user} daily.") });
        std::fs::write(&log, format!("{event}\n")).unwrap();
        cli.run(&["transcripts", "import", "team", log.to_str().unwrap(), "--within", user]).ok();
    }
    cli.run(&["dream", "run", "team", "--model", "openai:m", "--base-url", &url, "--auto-apply", "--within", "bob"])
        .ok();
    assert_eq!(cli.run(&["cat", "team", "bob/Calls.md"]).ok(), "- Calls bob daily.\n");
    cli.run(&["cat", "team", "ada/Calls.md"]).fails(1, "does not exist");
}

/// An OpenAI-compatible endpoint that answers faithfully, but never to its call number `hang_at`.
async fn endpoint(calls: Arc<AtomicUsize>, hang_at: usize) -> String {
    let answer = move |axum::Json(body): axum::Json<Value>| async move {
        if calls.fetch_add(1, Ordering::SeqCst) + 1 == hang_at {
            std::future::pending::<()>().await;
        }
        let request = Request::new("", body["messages"][1]["content"].as_str().unwrap(), 0);
        let text = if script::is_reading(&request) {
            script::read(&request)
        } else {
            json!({ "edits": script::file(&request) })
        };
        let message = json!({ "role": "assistant", "content": format!("```json\n{text}\n```") });
        axum::Json(json!({ "choices": [{ "message": message, "finish_reason": "stop" }] }))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_dream_resumes_without_paying_for_finished_chunks() {
    let (cli, calls) = (Cli::new(), Arc::new(AtomicUsize::new(0)));
    let url = endpoint(calls.clone(), 3).await;
    let event = |n| json!({ "session": format!("s{n}"), "role": "user", "text": format!("{}\nt => fact x{n}", "chatter ".repeat(1000)) });
    std::fs::write(cli.dir.path().join("log.jsonl"), (0..4).map(|n| format!("{}\n", event(n))).collect::<String>())
        .unwrap();
    cli.run(&["transcripts", "import", "team", "log.jsonl"]).ok();
    let run =
        ["dream", "run", "team", "--model", "openai:m", "--base-url", &url, "--window", "8000", "--parallel", "1"];
    let mut child = cli.command(&run).spawn().unwrap();
    while calls.load(Ordering::SeqCst) < 3 && child.try_wait().unwrap().is_none() {
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let id = cli.json(&["dream", "list", "team"])[0]["id"].as_str().unwrap().to_owned();
    cli.run(&["dream", "resume", "team", &id, "--max-calls", "1"]).fails(1, "limit of 1 model calls");
    cli.run(&["dream", "apply", "team", &id]).fails(1, "cannot be reviewed: the dream reached its limit");
    assert_eq!(cli.json(&["dream", "resume", "team", &id])["status"], "completed");
    // Four chunks, the call that hung, and one to write.
    assert_eq!(calls.load(Ordering::SeqCst), 6);
    cli.run(&["dream", "apply", "team", &id]).ok();
    assert!(cli.run(&["blame", "team", "fact.md"]).ok().contains("session s3"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_of_facts_has_a_limit() {
    let (cli, url) = (Cli::new(), endpoint(Arc::default(), 0).await);
    std::fs::write(cli.dir.path().join("facts"), " ".repeat((1 << 20) + 1)).unwrap();
    cli.run(&[
        "wiki",
        "build",
        "map",
        "--from",
        "team",
        "--model",
        "openai:m",
        "--base-url",
        &url,
        "--refine",
        "facts",
    ])
    .fails(1, "over 1 MiB");
}
