use serde_json::{Value, json};

use crate::{common::cli::Cli, formats::claude, jsonl};

#[test]
fn processes_import_together_then_list_and_show() {
    let cli = Cli::new();
    let rows = (0..3000).map(|n| json!({"session": "s1", "id": n, "role": (["user", "assistant"][n % 2]), "text": format!("\u{1b}line {n}")}));
    std::fs::write(cli.dir.path().join("log.jsonl"), jsonl(&rows.collect::<Vec<_>>())).unwrap();
    let racers = [(); 3].map(|()| cli.command(&["transcripts", "import", "team", "log.jsonl"]).spawn().unwrap());
    assert!(racers.into_iter().all(|racer| racer.wait_with_output().unwrap().status.success()));

    let list = cli.json(&["transcripts", "list", "team"]);
    assert_eq!((&list[0]["id"], &list[0]["events"]), (&json!("s1"), &json!(3000)));
    let shown = cli.run(&["transcripts", "show", "team", "s1", "--from", "5", "--role", "user", "-n", "1"]).ok();
    assert_eq!(shown, "6 user 6\n    \\u{1b}line 6\n");
    cli.run(&["transcripts", "show", "team", "s2"]).fails(1, "does not exist");
}

#[test]
fn a_named_file_in_no_known_format_fails() {
    let cli = Cli::new();
    std::fs::write(cli.dir.path().join("notes.txt"), "Hello").unwrap();
    cli.run(&["transcripts", "import", "team", "notes.txt"]).fails(1, "notes.txt: it is in no known format");
}

#[test]
fn one_project_is_imported_listed_by_day_and_opened_at_an_address() {
    let cli = Cli::new();
    let dir = cli.dir.path();
    for folder in ["shop/.git", "shop/src", "shop-old", "logs/p/memory"] {
        std::fs::create_dir_all(dir.join(folder)).unwrap();
    }
    std::fs::write(dir.join("shop/.git/HEAD"), "").unwrap();
    std::fs::write(dir.join("logs/p/memory/MEMORY.md"), "# Notes").unwrap();
    for (session, cwd) in [("in#1", "shop/src"), ("out", "shop-old")] {
        let extra = json!({"sessionId": session, "cwd": dir.join(cwd), "gitBranch": "main"});
        let rows = [1, 2, 3].map(|n| claude(n, "user", format!("{session} {n}").into(), extra.clone()));
        std::fs::write(dir.join(format!("logs/p/{session}.jsonl")), jsonl(&rows)).unwrap();
    }
    let mut import = cli.command(&["--json", "transcripts", "import", "team", "logs", "--project", "shop"]);
    let report: Value = serde_json::from_slice(&import.env("TZ", "NZST-12").output().unwrap().stdout).unwrap();
    assert_eq!([&report["added"], &report["unselected"], &report["skipped_files"]], [&json!(3), &json!(1), &json!([])]);
    cli.run(&["transcripts", "import", "team", "logs", "--project", "logs/p"]).fails(1, "no session in these logs");

    let list = cli.run(&["transcripts", "list", "team"]).ok();
    assert!(
        list.contains("2026-05-09 01:56 +12:00  claude-code · ") && list.ends_with("src · branch main\n"),
        "{list}"
    );
    assert_eq!(cli.json(&["transcripts", "list", "team", "--day", "2026-05-08"]), json!([]));
    assert_eq!(cli.json(&["transcripts", "list", "team", "--since", "2026-05-09"])[0]["opening"], "in#1 1");

    let hit = cli.run(&["search", "team", "2"]).ok();
    let id = "00000000-0000-4000-8000-000000000002";
    let addresses = [format!("session in#1, event {id}"), format!("in#1#{id}"), "in#1#1".into()];
    assert!(addresses.iter().any(|address| hit.contains(address)), "{hit}");
    for address in &addresses {
        assert_eq!(cli.json(&["transcripts", "show", "team", address])[0]["text"], "in#1 2");
    }
    assert_eq!(cli.json(&["transcripts", "show", "team", &addresses[0], "-C", "1"]).as_array().unwrap().len(), 3);
    cli.run(&["transcripts", "show", "team", "in#1#9"]).fails(1, "event \"9\"");
}

#[test]
fn logs_that_give_no_events_fail() {
    let cli = Cli::new();
    std::fs::create_dir(cli.dir.path().join("logs")).unwrap();
    cli.run(&["transcripts", "import", "team", "logs"]).fails(1, "found no logs");
    std::fs::write(cli.dir.path().join("logs/a.jsonl"), r#"{"type": "mode", "sessionId": "s"}"#).unwrap();
    cli.run(&["transcripts", "import", "team", "logs"]).fails(1, "a.jsonl: it holds no events");
}
