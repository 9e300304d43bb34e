//! `hook`, fed the events that agents send.

use serde_json::{Value, json};

use crate::home::{Home, eventually, lines_shown, log_of, long_index};

const FACT: &str = "The staging database listens on port 5439.";
const QUESTION: &str = "Which port does the staging database listen on?";

fn events(home: &Home, dir: &str) -> u64 {
    let list = home.json(dir, &["transcripts", "list"]);
    list.as_array().unwrap().iter().map(|info| info["events"].as_u64().unwrap()).sum()
}

fn failures(home: &Home) -> Vec<Value> {
    let status: Value = serde_json::from_str(&home.run("", &["--json", "status"]).stdout).unwrap();
    status["failures"].as_array().unwrap().clone()
}

#[test]
fn what_is_said_is_recalled_in_a_worktree_and_in_no_other_project() {
    let home = Home::set_up();
    ["shop", "old/shop"].iter().for_each(|dir| home.repository(dir));
    home.git("shop", &["worktree", "add", "-q", "../fix"]);
    home.feed("shop", &["write", "MEMORY.md"], "- Ship on Fridays.").ok();
    home.feed("", &["write", "personal", "MEMORY.md"], "- Ada likes short answers.").ok();
    home.say("shop", "s1", FACT);
    home.settle();

    let details = &home.json("fix", &["transcripts", "list"])[0];
    assert_eq!(
        [&details["directory"], &details["agent"], &details["speaker"]],
        [&home.text("shop"), "claude-code", "ada"]
    );

    let (near, far) = (home.start("fix", "s2"), home.start("old/shop", "s3"));
    assert!(near.contains("Fridays") && near.contains("short answers"), "{near}");
    assert!(!far.contains("Fridays") && far.contains("short answers"), "{far}");
    assert!(home.prompt("fix", "s2", QUESTION).contains("5439"));
    assert_eq!(home.prompt("old/shop", "s3", QUESTION), "");
    assert_eq!(home.prompt("shop", "s1", QUESTION), "", "the session knows what was said in it");
    assert_eq!(failures(&home), [] as [Value; 0]);
}

#[test]
fn compaction_brings_the_current_index_and_lets_recall_repeat() {
    let home = Home::set_up();
    home.say("shop", "s1", FACT);
    home.settle();
    home.start("shop", "s2");
    assert!(home.prompt("shop", "s2", QUESTION).contains("5439"));
    assert_eq!(home.prompt("shop", "s2", QUESTION), "");
    home.feed("shop", &["write", "MEMORY.md"], "- Ship on Fridays.").ok();
    assert!(home.hook("shop", "s2", "SessionStart", json!({ "source": "compact" })).contains("Fridays"));
    assert!(home.prompt("shop", "s2", QUESTION).contains("5439"));
}

#[test]
fn the_context_fits_both_agents_and_names_what_it_leaves_out() {
    let home = Home::set_up();
    home.feed("shop", &["write", "MEMORY.md"], long_index()).ok();
    home.feed("shop", &["write", "personal", "MEMORY.md"], "- Ada likes short answers.").ok();
    let context = home.start("shop", "s1");
    assert!(context.len() < 10_000 && context.contains("short answers"));
    assert!((90..200).contains(&lines_shown(&context)));
}

#[test]
fn a_session_stays_with_the_project_that_it_began_in() {
    let home = Home::set_up();
    home.say("shop", "s0", FACT);
    home.start("shop", "s1");
    assert_eq!(home.prompt("other", "s1", QUESTION), "");
    home.say("other", "s1", "Said after a change of directory.");
    home.settle();
    assert_eq!((events(&home, "shop"), events(&home, "other")), (2, 0));
}

#[test]
fn lines_that_come_after_the_last_hook_are_captured_too() {
    let home = Home::set_up();
    home.say("shop", "killed", FACT);
    home.settle();
    home.log(&log_of("killed"), "shop", "killed", "Said just before the terminal was closed.");
    home.start("shop", "next");
    eventually("the rest is captured", || events(&home, "shop") == 2);

    home.log("logs/agent-1.jsonl", "shop", "helper", "Look for the port.");
    for log in ["logs/agent-1.jsonl", "logs/never-written.jsonl"] {
        home.hook("shop", "next", "SubagentStop", json!({ "agent_transcript_path": home.path(log) }));
    }
    home.settle();
    assert_eq!((events(&home, "shop"), failures(&home)), (3, vec![]));
}

#[test]
fn an_excluded_directory_gives_nothing_and_gets_nothing() {
    let home = Home::set_up();
    home.repository("clients/acme");
    home.git("clients/acme", &["worktree", "add", "-q", "../../fix"]);
    home.feed("", &["write", "personal", "MEMORY.md"], "- Ada likes short answers.").ok();
    home.run("", &["project", "exclude", "clients"]).ok();
    home.start("shop", "visitor");
    for (dir, session) in [("clients/acme/src", "s1"), ("fix", "s2"), ("clients/acme", "visitor")] {
        assert_eq!(home.hook(dir, session, "SessionStart", json!({ "source": "resume" })), "");
        home.say(dir, session, FACT);
    }
    home.say("shop", "visitor", "Back again.");
    assert!(home.run("fix", &["status"]).ok().contains("left out"));
    home.run("fix", &["ls"]).fails(1, "left out");
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    let asks = [("initialize", hello), ("tools/list", json!({}))].map(|(method, params)| {
        format!("{}\n", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
    });
    assert!(home.feed("fix", &["mcp", "--project"], asks.concat()).ok().contains(r#""tools":[]"#));

    home.run("", &["project", "include", "clients/acme"]).fails(1, "as part of");
    home.run("", &["project", "include", "clients"]).ok();
    home.say("fix", "s3", "Now it may be kept.");
    home.settle();
    assert!(home.holds("may be kept") && !home.holds("5439"));
}

#[test]
fn no_failure_reaches_the_agent_and_status_shows_each() {
    let home = Home::set_up();
    let prompt = r#"{"hook_event_name": "Stop", "session_id": "s", "cwd": ".", "source": ["private words"]}"#;
    for input in [&b""[..], b"\xff\xfe", b"{}", prompt.as_bytes()] {
        let ran = home.feed("", &["hook"], input);
        assert_eq!((ran.status, ran.stdout + &ran.stderr), (0, String::new()));
    }
    home.hook("shop", "s1", "SomeNewEvent", json!({}));
    assert_eq!(failures(&home).len(), 4);
    assert!(!home.holds("private words"));

    home.put(&log_of("s2"), "This is no log.\n");
    home.hook("shop", "s2", "Stop", json!({}));
    home.settle();
    assert!(home.run("shop", &["status"]).ok().contains("s2.jsonl"));

    std::fs::remove_dir_all(home.path(".dreamstore/catalog")).unwrap();
    assert_eq!(home.start("shop", "s3"), "");
    assert!(failures(&home).iter().any(|failure| failure["during"] == "SessionStart"));
    home.put(".dreamstore/agents/settings.json", "{");
    assert_eq!(home.start("shop", "s4"), "");
    home.run("shop", &["status"]).fails(1, "settings.json is not valid");
}

#[test]
fn a_hook_that_cannot_finish_gives_up() {
    let home = Home::set_up();
    let mut hook = home.command(env!("CARGO_BIN_EXE_dreamstore"), "").arg("hook").spawn().unwrap();
    let _never_closed = hook.stdin.take();
    assert!(hook.wait().unwrap().success());
    assert!(failures(&home)[0]["message"].as_str().unwrap().contains("went on without it"));
}
