//! Dreams that hooks start, with a script in place of the agent's command.

use serde_json::{Value, json};

use crate::{
    home::{Home, INIT, eventually},
    mock::NOTHING_TO_KEEP,
};

fn with_claude(script: &str) -> Home {
    let home = Home::new();
    home.install("claude", script);
    home.run("", &[&INIT[..], &["--model", "claude-code"]].concat()).ok();
    home
}

fn answer(is_error: bool, result: &str) -> String {
    format!(
        "echo '{}'",
        json!({ "is_error": is_error, "result": result, "usage": { "input_tokens": 70, "output_tokens": 7 } })
    )
}

fn status(home: &Home, dir: &str) -> Value {
    home.json(dir, &["status", "."])["stores"][0].take()
}

#[test]
fn one_dream_runs_at_a_time_and_no_hook_waits_for_it() {
    let wait = "echo run >> ~/runs; until [ -e ~/go ] || [ ! -e ~/runs ]; do sleep 0.05; done";
    let home = with_claude(&format!("{wait}; {}", answer(false, NOTHING_TO_KEEP)));
    home.say("shop", "s1", "Hello.");
    eventually("the dream calls its model", || home.path("runs").exists());
    for (dir, session) in [("shop", "s2"), ("shop", "s3"), ("blog", "s4")] {
        home.say(dir, session, "Hello again.");
    }
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(home.get("runs"), "run\n");
    home.put("go", "");
    home.settle();

    home.say("shop", "s5", "The next is due tomorrow.");
    home.settle();
    assert_eq!(home.json("shop", &["dream", "list"]).as_array().unwrap().len(), 1);
    let shop = status(&home, "shop");
    assert_eq!(
        (&shop["sessions"], &shop["unread_sessions"], &shop["tokens_spent"]),
        (&json!(4), &json!(3), &json!(77))
    );
    assert!(shop["last_capture"].is_string());
}

#[test]
fn a_missing_login_or_a_spent_quota_is_named_and_leaves_the_sessions_unread() {
    let cases = [
        (answer(true, "Not logged in · Please run /login"), "claude auth login"),
        (answer(true, "You have hit your limit · resets 3pm"), "quota of `claude` is spent"),
        ("echo 'error: unknown option --safe-mode' >&2; exit 1".into(), "up to date"),
    ];
    for (script, said) in cases {
        let home = with_claude(&script);
        home.say("shop", "s1", "Hello.");
        eventually("the failure is logged", || home.json("shop", &["status"])["failures"][0].is_object());
        assert!(home.run("shop", &["status"]).ok().contains(said));
        assert_eq!(status(&home, "shop")["unread_sessions"], 1);
        home.run("shop", &["dream", "run", "--model", "codex"]).fails(1, "`codex` is not on the PATH");
    }
}

#[test]
fn with_no_model_nothing_is_spent_and_the_next_session_hears_of_a_proposal() {
    let home = Home::new();
    home.install("claude", "touch ~/spent");
    home.run("", &INIT).ok();
    home.feed("shop", &["write", "a.md"], "# Not in the index").ok();
    home.say("shop", "s1", "Hello.");
    home.settle();
    assert!(!home.path("spent").exists() && !home.start("shop", "s2").contains("review"));

    let ran = home.run("shop", &["dream", "run"]);
    assert!(ran.stderr.contains("will not read the 1 unread"), "{}", ran.stderr);
    let id = status(&home, "shop")["proposals_waiting"][0].take();
    let command = format!("dreamstore dream show . {}", id.as_str().unwrap());
    assert!(home.start("shop", "s3").lines().any(|line| line.contains(&command)));
    assert!(!home.start("blog", "s4").contains("review"));
    home.run("shop", &["dream", "apply", id.as_str().unwrap()]).ok();
    assert!(!home.start("shop", "s5").contains("review"));
}

#[test]
fn a_dreams_own_run_is_never_captured() {
    let event = r#"{\"hook_event_name\": \"Stop\", \"session_id\": \"own\", \"cwd\": \"$HOME/shop\", \"transcript_path\": \"$HOME/own.jsonl\"}"#;
    let hook = format!("echo \"{event}\" | '{}' hook", env!("CARGO_BIN_EXE_dreamstore"));
    let home = with_claude(&format!("{hook}; {}", answer(false, NOTHING_TO_KEEP)));
    home.log("own.jsonl", "shop", "own", "The request of a dream.");
    home.say("shop", "s1", "Hello.");
    eventually("the dream ends", || status(&home, "shop")["last_dream"]["status"] == "completed");
    assert_eq!(
        (&status(&home, "shop")["sessions"], &home.json("shop", &["status"])["failures"]),
        (&json!(1), &json!([]))
    );
}
