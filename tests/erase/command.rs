use crate::{MARKER, assert_gone, common::cli::Cli};

#[test]
fn erase_reads_its_text_from_standard_input_and_never_prints_it() {
    let cli = Cli::new();
    cli.feed(&["write", "team", &format!("{MARKER}.md")], format!("Key: {MARKER}\n")).ok();
    cli.feed(&["erase", "team"], "ab\n").fails(1, "too short");
    cli.feed(&["erase", "team"], "x".repeat(2 << 20)).fails(1, "64 KiB");
    let counted = cli.feed(&["erase", "team", "--dry-run"], MARKER).ok();
    assert!(counted.contains("Would erase") && !counted.contains(MARKER));
    let receipt = cli.feed(&["--json", "erase"], format!("\u{feff}{MARKER}\r\n")).ok();
    assert!(receipt.contains(r#""notes":1"#) && !receipt.contains(MARKER));
    assert_eq!(cli.run(&["cat", "team", "[erased].md"]).ok(), "Key: [erased]\n");
    assert_gone(&cli.root(), MARKER);
}

#[test]
fn erase_fails_while_a_place_is_out_of_reach() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "a.md", "--session", MARKER], "Hi").ok();
    cli.feed(&["erase", "team"], MARKER).fails(1, "may remain");
}

#[test]
fn scan_prune_and_forget() {
    let cli = Cli::new();
    for text in ["one", "two", "postgres://app:hunter2@db"] {
        cli.feed(&["write", "team", "a.md"], text).ok();
    }
    let scanned = cli.run(&["scan", "team"]).ok();
    assert!(scanned.contains("/a.md:1") && !scanned.contains("hunter2"));
    cli.run(&["prune", "team"]).fails(2, "--older-than");
    assert_eq!(cli.json(&["prune", "team", "--older-than", "90d"])["versions"], 0);
    assert_eq!(cli.json(&["prune", "team", "--keep", "2"])["versions"], 1);
    assert_eq!(cli.json(&["forget", "team", "a.md"])["versions"], 2);
    assert_gone(&cli.root(), "hunter2");
}

#[test]
fn a_path_that_a_fork_shares_is_listed_once() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "a.md"], MARKER).ok();
    cli.run(&["store", "fork", "team", "trial"]).ok();
    assert_eq!(cli.feed(&["erase", "team"], MARKER).ok().matches("/a.md").count(), 1);
}

#[test]
fn erase_never_says_that_it_found_nothing_and_then_fails() {
    let cli = Cli::new();
    cli.run(&["sync", "team", "notes"]).ok();
    std::fs::remove_dir_all(cli.dir.path().join("notes")).unwrap();
    let ran = cli.feed(&["erase", "team"], MARKER);
    assert!(ran.stdout.starts_with("Not reached") && ran.status == 1, "{}", ran.stdout);
    let ran = cli.run(&["scan", "team"]);
    assert!(ran.stderr.contains("Not searched") && ran.stdout.contains("could be searched"), "{}", ran.stdout);
}

#[test]
fn a_folder_is_forgotten_only_when_asked_for_as_one() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "people/ada.md"], MARKER).ok();
    assert!(cli.run(&["forget", "team", "people"]).stderr.contains("give /people/"));
    cli.run(&["forget", "team", "/"]).fails(2, "store delete");
    assert_eq!(cli.json(&["forget", "team", "people/"])["versions"], 1);
    assert_gone(&cli.root(), MARKER);
}

#[test]
fn deleting_a_store_names_its_forks_or_takes_them_along() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "a.md"], MARKER).ok();
    for (from, to) in [("team", "first"), ("first", "second"), ("second", "third")] {
        cli.run(&["store", "fork", from, to]).ok();
    }
    let said = cli.run(&["store", "delete", "team"]).ok();
    assert!(["first", "second", "third"].iter().all(|fork| said.contains(&format!("Its fork {fork}"))), "{said}");
    assert_eq!(cli.json(&["store", "delete", "first", "--with-forks"])["deleted_forks"][1]["name"], "third");
    assert_gone(&cli.root(), MARKER);
}
