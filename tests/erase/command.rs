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
