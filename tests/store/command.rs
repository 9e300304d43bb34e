use dreamstore::Sha256;

use crate::common::{cli::Cli, files_holding};

#[test]
fn a_memory_is_written_moved_logged_and_redacted() {
    let cli = Cli::new();
    let text = "\u{feff}token LEAKED\r\n";
    let written = cli.feed(&["--json", "write", "team", "a.md", "--session", "s1", "-m", "why"], text).ok();
    let written: serde_json::Value = serde_json::from_str(&written).unwrap();
    let (id, hash) = (written["id"].as_str().unwrap(), Sha256::of(text).to_string());
    assert_eq!((&written["path"], &written["operation"]), (&"/a.md".into(), &"created".into()));
    assert_eq!(cli.json(&["ls", "team"])[0]["content_sha256"], hash);
    cli.run(&["redact", "team", id]).fails(1, "is current");

    cli.feed(&["write", "team", "a.md", "--if-sha256", &hash], "clean").ok();
    cli.feed(&["write", "team", "a.md", "--if-sha256", &hash], "late").fails(3, "read it again");
    cli.run(&["mv", "team", "a.md", "dir/b.md"]).ok();
    cli.feed(&["write", "team", "dir"], "").fails(3, "taken");
    assert_eq!(cli.run(&["cat", "team", "dir/b.md", "--version", id]).ok(), text);
    assert_eq!(cli.run(&["cat", "team", "a.md", "--at", "2"]).ok(), "clean");
    assert_eq!(cli.json(&["ls", "team", "--depth", "1"])[0]["path"], "/dir/");

    cli.run(&["rm", "team", "dir/b.md"]).ok();
    assert!(cli.json(&["redact", "team", id])["redacted_at"].is_string());
    assert!(files_holding(&cli.root(), "LEAKED").is_empty());
    let log = cli.json(&["log", "team", "dir/b.md"]);
    let authors: Vec<_> = log.as_array().unwrap().iter().map(|version| &version["created_by"]).collect();
    assert_eq!(authors, ["user:ada", "user:ada", "user:ada", "session:s1"]);
    assert_eq!(cli.json(&["verify", "team"])["memories"], 0);
}

#[test]
fn bad_input_names_its_cause_and_changes_nothing() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "../a"], "").fails(2, "invalid path");
    cli.feed(&["write", "team", "a"], b"caf\xe9").fails(1, "not UTF-8");
    cli.feed(&["write", "team", "a"], "x".repeat(102_401)).fails(1, "102400");
    cli.feed(&["write", "team", "a", "--if-sha256", "abc"], "").fails(2, "64 hex digits");
    cli.feed(&["write", "nobody", "a"], "").fails(1, "store create");
    cli.run(&["--root", "elsewhere", "ls", "team"]).fails(1, "does not exist");
    assert!(!cli.dir.path().join("elsewhere").exists());
    assert_eq!(cli.json(&["store", "show", "team"])["position"], 0);
}

#[test]
fn stores_are_managed() {
    let cli = Cli::new();
    cli.run(&["store", "update", "team", "--name", "crew", "--metadata", "a=b", "--max-memory-bytes", "4"]).ok();
    assert_eq!(cli.json(&["store", "list"])[0]["metadata"]["a"], "b");
    cli.feed(&["write", "crew", "a"], "12345").fails(1, "limit is 4");
    cli.run(&["store", "archive", "crew"]).ok();
    cli.feed(&["write", "crew", "a"], "1").fails(1, "archived");
    assert_eq!(cli.json(&["store", "list"]), serde_json::json!([]));
    cli.run(&["store", "delete", "crew"]).ok();
    assert_eq!(cli.json(&["store", "list", "--all"]), serde_json::json!([]));
}

#[test]
fn stored_text_cannot_drive_the_terminal() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "a", "-m", "\x1b]0;title\x07\u{9b}2J", "--session", "\x1b[31m"], "").ok();
    let mut log = cli.command(&["log", "team"]);
    let shown = String::from_utf8(log.env("CLICOLOR_FORCE", "1").output().unwrap().stdout).unwrap();
    assert!(shown.contains(r"\u{1b}]0;title\u{7}\u{9b}2J") && shown.contains(r"session:\u{1b}[31m"), "{shown}");
    assert!(!cli.run(&["log", "team"]).ok().contains('\x1b'));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "a"], "x".repeat(100_000)).ok();
    let mut child = cli.command(&["cat", "team", "a"]).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(unix)]
#[test]
fn a_write_that_the_disk_refuses_changes_nothing() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "a"], "before").ok();
    std::fs::write(cli.dir.path().join("big"), "x".repeat(100_000)).unwrap();
    let script = r#"trap '' XFSZ; ulimit -f 100; "$0" --root workspace write team a < big"#;
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", script, env!("CARGO_BIN_EXE_dreamstore")]).current_dir(&cli.dir).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("space"), "{output:?}");
    assert_eq!(cli.run(&["cat", "team", "a"]).ok(), "before");
    cli.run(&["verify", "team"]).ok();
}

#[cfg(unix)]
#[tokio::test]
async fn erasing_reaches_what_a_refused_write_left_in_the_log() {
    let cli = Cli::new();
    let _keeps_the_log = dreamstore::Workspace::open(cli.root()).await.unwrap().store("team").await.unwrap();
    std::fs::write(cli.dir.path().join("big"), "LEAKED ".repeat(14_000)).unwrap();
    let script = r#"trap '' XFSZ; ulimit -f 100; "$0" --root workspace write team a < big"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_dreamstore")]).current_dir(&cli.dir).output().unwrap();
    // Another process looks, since closing these files here would drop this one's locks.
    let holds =
        || std::process::Command::new("grep").args(["-rq", "LEAKED"]).arg(cli.root()).status().unwrap().success();
    assert!(holds());
    cli.feed(&["erase", "team"], "LEAKED").ok();
    assert!(!holds());
}

#[test]
fn arguments_that_could_never_work_are_wrong_usage() {
    let cli = Cli::new();
    for (line, cause) in [
        ("cat team a.md --version 7", "--version"),
        ("redact team 7", "VERSION"),
        ("ls team a//b", "invalid path"),
        ("revert team --commit abc", "abc"),
        ("log team --since yesterday", "give a date"),
        ("prune team --older-than=-1d", "length of time"),
        ("dream run team --window 10", "at least 8000"),
        ("dream run team --model gpt", "is not a model"),
        ("wiki build map --from team", "needs a model"),
        ("wiki build map --from team --share 0", "above 0"),
        ("serve --listen no-port", "HOST:PORT"),
    ] {
        cli.run(&Vec::from_iter(line.split(' '))).fails(2, cause);
    }
}

#[test]
fn versions_of_notes_are_counted_apart_from_records() {
    let cli = Cli::new();
    for size in ["10", "20"] {
        cli.feed(&["write", "team", "a.md"], size).ok();
        cli.run(&["store", "update", "team", "--max-memory-bytes", size]).ok();
    }
    assert!(cli.run(&["verify", "team"]).ok().contains(" 2 versions of notes and 2 of dreamstore's own records"));
    assert!(cli.run(&["prune", "team", "--keep", "1"]).ok().contains(" 1 versions of notes and 1 of"));
}

#[test]
fn a_folder_is_refused_with_what_to_do() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "dir/a.md"], "").ok();
    for folder in ["dir", "dir/"] {
        cli.run(&["mv", "team", folder, "new"]).fails(1, "is a folder; add --relink");
        cli.run(&["rm", "team", folder]).fails(1, "is a folder; list its notes");
    }
    cli.run(&["mv", "team", "dir/", "new", "--relink"]).ok();
}

#[test]
fn an_unexpanded_home_folder_is_refused() {
    let cli = Cli::new();
    cli.run(&["--root", "~/memory", "store", "create", "team"]).fails(1, "home folder in full");
    assert!(!cli.dir.path().join("~").exists());
}
