use dreamstore::transcript::Event;

use crate::{common::cli::Cli, open};

#[tokio::test]
async fn search_and_grep_print_addresses_and_snippets() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "ops/deploy.md"], "Deploy with make ship --force.\x1b[2J").ok();
    let events = [Event::user("Did we deploy?").with_id("e1"), Event::assistant("Yes.").with_id("e2")];
    open(cli.root()).await.transcripts().await.unwrap().append("s1", events).await.unwrap();

    let notes = cli.json(&["search", "team", "deploying", "--in", "notes"]);
    assert_eq!((&notes[0]["path"], &notes[0]["first_line"]), (&"/ops/deploy.md".into(), &1.into()));
    let events = cli.json(&["search", "team", "deploying", "--in", "transcripts", "-C", "1"]);
    assert_eq!([&events[0]["session"], &events[0]["event"], &events[0]["snippet"]], ["s1", "e1", "Did we deploy?"]);
    assert_eq!(events[0]["context"][1]["snippet"], "Yes.");
    assert_eq!(cli.json(&["search", "team", "deploy", "--limit", "1"]).as_array().unwrap().len(), 1);
    assert_eq!(cli.json(&["search", "team", "zebra"]), serde_json::json!([]));

    let day = cli.json(&["log", "team"])[0]["created_at"].as_str().unwrap()[..10].to_owned();
    assert_eq!(cli.json(&["search", "team", "deploying", "--in", "notes", "--since", &day, "--until", &day]), notes);
    assert_eq!(cli.json(&["log", "team", "--since", "2999-01-01 00:00"]), serde_json::json!([]));

    let shown = "/ops/deploy.md:1\n  Deploy with make ship --force.\\u{1b}[2J\n";
    assert_eq!(cli.run(&["search", "team", "--force"]).ok(), shown);
    assert_eq!(cli.run(&["grep", "team", "-iE", "MAKE s.ip", "--path", "ops"]).ok(), shown);
    cli.run(&["grep", "team", "-E", "("]).fails(2, "not a regular expression");
    cli.run(&["search", "team", "x", "--in", "dreams"]).fails(2, "use notes or transcripts");
}

#[test]
fn processes_that_write_and_search_at_once_each_find_their_own_writes() {
    let cli = Cli::new();
    let filler = "filler ".repeat(9000);
    std::thread::scope(|scope| {
        for process in 0..4 {
            let (cli, filler) = (&cli, &filler);
            scope.spawn(move || {
                for round in 0..4 {
                    let (path, word) = (format!("/{process}"), format!("word{process}x{round}"));
                    cli.feed(&["write", "team", &path], format!("{word} {filler}")).ok();
                    assert_eq!(cli.json(&["search", "team", &word])[0]["path"], path);
                }
            });
        }
    });
}

#[test]
fn grep_says_when_it_stops_short() {
    let cli = Cli::new();
    for path in ["a", "b"] {
        cli.feed(&["write", "team", path], "a\n".repeat(50_001)).ok();
    }
    let ran = cli.run(&["grep", "team", "a"]);
    assert!(ran.stderr.contains("Cut after 100000 matches"), "{}", ran.stderr);
    assert_eq!(ran.ok().lines().count(), 200_000);
}

#[tokio::test]
async fn roles_repeat_an_age_is_a_time_and_an_address_opens() {
    let cli = Cli::new();
    let store = open(cli.root()).await;
    let old = Event::user("The kiwi was green.").at(crate::may(1) - jiff::SignedDuration::from_hours(24 * 3650));
    let events =
        [old, Event::user("A kiwi?").with_id("e1"), Event::assistant("One kiwi."), Event::tool_result("c", "kiwi")];
    crate::record(&store, "s1", events).await;
    store.transcripts().await.unwrap().describe("s1", |details| details.branch = Some("fruit".into())).await.unwrap();

    for command in ["search", "grep"] {
        let count = |flags: &[&str]| cli.json(&[&[command, "team", "kiwi"], flags].concat()).as_array().unwrap().len();
        assert_eq!(count(&["--role", "user", "--role", "tool_result"]), 3);
        assert_eq!((count(&["--since", "7d"]), count(&["--until", "2 weeks ago"])), (3, 1));
    }
    cli.run(&["search", "team", "kiwi", "--since", "soon"]).fails(2, "such as 7d");
    assert_eq!(cli.json(&["search", "team", "green"])[0]["details"]["branch"], "fruit");
    let shown = cli.run(&["search", "team", "kiwi", "--role", "user", "--since", "1h"]).ok();
    assert!(shown.starts_with("session s1, event e1 user") && shown.contains("fruit"), "{shown}");
    assert_eq!(cli.json(&["transcripts", "show", "team", "session s1, event e1"])[0]["text"], "A kiwi?");
}
