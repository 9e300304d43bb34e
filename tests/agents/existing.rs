//! What `init` brings in.

use serde_json::json;

use crate::home::{Home, INIT};

fn folder(home: &Home, dir: &str) -> String {
    format!(".claude/projects/{}", home.text(dir).replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

fn codex_log(home: &Home, file: &str, dir: &str, text: &str) {
    let message = json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] });
    let rows = [("session_meta", json!({ "id": text, "cwd": home.path(dir) })), ("response_item", message)];
    let row = |(kind, payload)| json!({ "timestamp": "2026-05-08T10:00:00Z", "type": kind, "payload": payload });
    home.put(file, &rows.map(|parts| format!("{}\n", row(parts))).concat());
}

fn said_in(home: &Home, dir: &str) -> Vec<String> {
    let hits = home.json(dir, &["grep", "said", "--in", "transcripts"]);
    let mut said =
        Vec::from_iter(hits.as_array().unwrap().iter().map(|hit| hit["snippet"].as_str().unwrap().to_owned()));
    said.sort();
    said
}

#[test]
fn each_log_and_memory_folder_goes_to_its_own_project() {
    let home = Home::new();
    ["shop", "my.blog", "secret"].iter().for_each(|dir| home.repository(dir));
    home.git("shop", &["worktree", "add", "-q", "../fix"]);
    let (shop, fix, blog) = (folder(&home, "shop"), folder(&home, "fix"), folder(&home, "my.blog"));
    home.log(&format!("{fix}/s1.jsonl"), "fix", "s1", "said 1");
    home.log(&format!("{fix}/s1/subagents/agent-a.jsonl"), "my.blog", "a", "said 2");
    home.log(&format!("{}/s2.jsonl", folder(&home, "secret")), "secret", "s2", "said in secret");
    codex_log(&home, ".codex/sessions/2026/05/08/rollout-1.jsonl", "shop/src", "said 3");
    codex_log(&home, ".codex/archived_sessions/rollout-2.jsonl", "my.blog", "said 4");
    for (folder, text) in
        [(&shop, "Of the shop."), (&blog, "Of the blog."), (&folder(&home, "secret"), "Of the secret.")]
    {
        home.put(&format!("{folder}/memory/note.md"), text);
    }
    home.put(".claude/projects/-no-such-place/memory/note.md", "Of nobody.");

    let said = home.run("", &[&INIT[..], &["--exclude", "secret"]].concat()).ok();
    assert!(said.contains("4 events and 2 notes") && said.contains("-no-such-place"), "{said}");
    assert_eq!(
        (said_in(&home, "shop"), said_in(&home, "my.blog")),
        (["said 1", "said 2", "said 3"].map(String::from).into(), vec!["said 4".into()])
    );
    assert_eq!(home.run("fix", &["cat", "note.md"]).ok(), "Of the shop.");
    assert_eq!(home.run("my.blog", &["cat", "note.md"]).ok(), "Of the blog.");
    assert!(["in secret", "the secret", "Of nobody"].iter().all(|text| !home.holds(text)));
}

#[test]
fn a_repeat_adds_new_notes_and_undoes_no_edit() {
    let home = Home::new();
    home.repository("shop");
    let put = |file: &str, text: &str| home.put(&format!("{}/memory/{file}", folder(&home, "shop")), text);
    put("MEMORY.md", "- [A](a.md)\n- [B](b.md)\n");
    ["a.md", "b.md", "people/ada.md"].iter().for_each(|file| drop(put(file, "Old.")));
    home.run("", &INIT).ok();
    home.feed("shop", &["write", "a.md"], "Corrected.").ok();
    home.run("shop", &["rm", "b.md"]).ok();
    home.run("shop", &["forget", ".", "people/"]).ok();
    home.feed("shop", &["write", "MEMORY.md"], "- [A, corrected](a.md)").ok();

    put("MEMORY.md", "- [A](a.md)\n- [B](b.md)\n- [C](c.md)\n");
    put("c.md", "A new one.");
    for _ in 0..2 {
        home.run("", &INIT).ok();
        assert_eq!(home.run("shop", &["cat", "MEMORY.md"]).ok(), "- [A, corrected](a.md)\n- [C](c.md)\n");
        assert_eq!(home.run("shop", &["cat", "a.md"]).ok(), "Corrected.");
        home.run("shop", &["cat", "b.md"]).fails(1, "does not exist");
        home.run("shop", &["cat", "people/ada.md"]).fails(1, "does not exist");
    }
}

#[test]
fn a_repeat_follows_what_the_hooks_saw_of_a_session() {
    let home = Home::set_up();
    ["shop", "secret"].iter().for_each(|dir| home.repository(dir));
    home.git("shop", &["worktree", "add", "-q", "../fix"]);
    home.run("", &["project", "exclude", "secret"]).ok();
    for (session, dirs) in [("in a worktree", &["fix"][..]), ("that wandered", &["shop", "secret"])] {
        let log = format!("{}/{session}.jsonl", folder(&home, dirs[0]));
        for dir in dirs {
            let event = json!({
                "hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": home.path(dir),
                "transcript_path": home.path(&log),
            });
            home.feed(dir, &["hook"], event.to_string()).ok();
            home.log(&log, dir, session, &format!("said by one {session}"));
        }
    }
    home.git("shop", &["worktree", "remove", "../fix"]);
    home.put("shop/.claude/settings.local.json", r#"{"autoMemoryDirectory": "~/moved"}"#);
    home.put("moved/note.md", "Kept elsewhere.");
    home.run("", &INIT).ok();
    assert_eq!(said_in(&home, "shop"), ["said by one in a worktree"]);
    assert_eq!(home.run("shop", &["cat", "note.md"]).ok(), "Kept elsewhere.");
}
