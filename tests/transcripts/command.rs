use serde_json::json;

use crate::{common::cli::Cli, jsonl};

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
