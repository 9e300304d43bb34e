//! What `init` does to the agents' settings.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::{
    common::cli::finish,
    home::{Home, INIT},
};

const UNDO: [&str; 2] = ["init", "--undo"];
const FILES: [&str; 4] = [".claude/settings.json", ".claude.json", ".codex/hooks.json", ".codex/config.toml"];

const THEIR_HOOKS: &str = r#"{
    "zebra": 1.50,
    "hooks": {
        "Stop": [
            {
                "hooks": [{"type": "command", "command": "notify dreamstore hook"}]
            }
        ]
    },
    "permissions": {
        "allow": ["Bash(ls)"]
    }
}
"#;
const THEIR_STATE: &str = "{\n  \"userID\": \"u\",\n  \"mcpServers\": {\n    \"docs\": {\"command\": \"docs\"}\n  }\n}";
const THEIR_CONFIG: &str =
    "# Mine.\nmodel = 'gpt'   # the usual\n\n[mcp_servers.docs]\ncommand = \"docs\"\n\n[tui]\npet = \"cat\"\n";

fn read(home: &Home, file: &str) -> Value {
    serde_json::from_str(home.get(file).trim_start_matches('\u{feff}')).unwrap()
}

#[test]
fn other_settings_stay_a_repeat_changes_nothing_and_undo_gives_each_file_back() {
    let forms: [fn(&str) -> String; 2] = [str::to_owned, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    for form in forms {
        let home = Home::new();
        let before = [THEIR_HOOKS, THEIR_STATE, THEIR_HOOKS, THEIR_CONFIG].map(form);
        FILES.iter().zip(&before).for_each(|(file, text)| drop(home.put(file, text)));
        let said = home.run("", &INIT).ok();
        assert!(FILES.iter().chain(&["/hooks", "nothing is spent"]).all(|part| said.contains(part)), "{said}");
        for file in [FILES[0], FILES[2]] {
            let stop = &read(&home, file)["hooks"]["Stop"];
            assert_eq!(stop[0]["hooks"][0]["command"], "notify dreamstore hook");
            assert!(stop[1]["hooks"][0]["command"].as_str().unwrap().ends_with(" hook"));
        }
        assert_eq!(read(&home, FILES[0])["permissions"]["allow"], json!(["Bash(ls)", "mcp__dreamstore"]));
        assert_eq!(read(&home, FILES[1])["mcpServers"]["dreamstore"]["args"][1], home.text(".dreamstore"));

        let after = FILES.map(|file| home.get(file));
        assert_eq!(home.run("", &INIT).ok().matches("nothing to change").count(), 2);
        assert_eq!(FILES.map(|file| home.get(file)), after);
        home.run("", &UNDO).ok();
        assert_eq!(FILES.map(|file| home.get(file)), before);
    }
}

#[test]
fn undo_removes_the_files_that_init_made_and_keeps_the_memory() {
    let home = Home::set_up();
    home.feed("shop", &["write", "a.md"], "kept").ok();
    home.run("", &UNDO).ok();
    assert!(FILES.iter().all(|file| !home.path(file).exists()));
    assert_eq!(home.run("shop", &["cat", "a.md"]).ok(), "kept");
    assert!(home.run("shop", &["status"]).ok().contains("not set up"));
}

#[test]
fn the_installed_hook_runs_through_a_shell_and_follows_a_new_workspace() {
    let home = Home::set_up();
    let root = home.text("it's $HOME; `elsewhere`");
    home.run("", &[&["--root", &root], &INIT[..]].concat()).ok();
    home.feed("shop", &["write", "MEMORY.md"], "- Ship on Fridays.").ok();
    for file in [FILES[0], FILES[2]] {
        let groups = read(&home, file)["hooks"]["SessionStart"].take();
        assert_eq!(groups.as_array().unwrap().len(), 1);
        let event = json!({ "hook_event_name": "SessionStart", "session_id": file, "cwd": home.path("shop") });
        let mut shell = home.command("/bin/sh", "shop");
        let ran = finish(shell.args(["-c", groups[0]["hooks"][0]["command"].as_str().unwrap()]), event.to_string());
        assert!(ran.ok().contains("Ship on Fridays."));
    }
    assert_eq!(home.json("", &["status"])["workspace"], root);
}

#[test]
fn nothing_changes_before_every_question_is_answered_or_if_a_file_is_broken() {
    let home = Home::new();
    assert!(home.run("", &["status"]).ok().contains("run `dreamstore init`"));
    assert!(home.run("", &["init", "--dry-run"]).ok().contains("SessionStart"));
    home.feed("", &["init"], "n\n").ok();
    home.feed("", &["init"], "y\n").fails(2, "--yes");
    home.run("", &["init", "--yes", "--model", "gpt"]).fails(2, "claude-code");
    home.run("", &["init", "--yes", "--exclude", "mistyped"]).fails(1, "mistyped");
    for (file, text) in [(FILES[3], "key = \"hunter2"), (FILES[2], "{\"hooks\": []}"), (FILES[0], "{\"a\": ")] {
        home.put(file, text);
        let ran = home.run("", &INIT);
        assert!(!ran.stderr.contains("hunter2"));
        ran.fails(1, file);
        assert_eq!(home.get(file), text);
    }
    assert!(!home.path(".dreamstore").exists() && !home.path(FILES[1]).exists());
}

#[test]
fn only_a_model_that_is_named_is_scheduled() {
    let home = Home::new();
    let model = || home.json("", &["status"])["dreaming"]["model"].take();
    home.feed("", &["init"], "\nno\n\n").ok();
    assert_eq!(model(), Value::Null);
    home.feed("", &["init"], "n\nsomething\ncodex\n").ok();
    home.run("", &INIT).ok();
    assert_eq!(model(), "codex");
    home.run("", &[&INIT[..], &["--model", "none"]].concat()).ok();
    assert_eq!(model(), Value::Null);
}

#[test]
fn only_the_agents_that_are_found_are_set_up_wherever_their_folders_are() {
    let mut home = Home::empty();
    assert!(home.run("", &INIT).ok().contains("Neither"));
    home.install("claude", "exit 1");
    home.variables.push(("CLAUDE_CONFIG_DIR", home.text("moved")));
    home.run("", &INIT).ok();
    assert!(home.get("moved/settings.json").contains("Stop") && home.get("moved/.claude.json").contains("--project"));
    assert!([".codex", ".claude", ".claude.json"].iter().all(|path| !home.path(path).exists()));
}

#[test]
fn a_linked_file_stays_linked_and_keeps_its_permissions() {
    let home = Home::new();
    let real = home.put("dotfiles/claude.json", "{}");
    std::fs::set_permissions(&real, std::fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, home.path(FILES[0])).unwrap();
    home.run("", &INIT).ok();
    assert!(home.get("dotfiles/claude.json").contains("Stop"));
    home.run("", &UNDO).ok();
    assert_eq!(read(&home, FILES[0]), json!({}));
    assert!(home.path(FILES[0]).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_server_of_their_own_under_our_name_is_kept_and_they_are_told() {
    let home = Home::new();
    let theirs = "mcp_servers = { dreamstore = { command = 'dreamstore', args = ['mcp', '--read-write', 'team'] } }\n";
    home.put(FILES[3], theirs);
    assert!(home.run("", &INIT).ok().contains("Codex has an MCP server of your own"));
    home.run("", &UNDO).ok();
    assert_eq!(home.get(FILES[3]), theirs);

    home.put(FILES[3], "mcp_servers = { docs = { command = 'docs' } }\n");
    home.run("", &INIT).ok();
    assert!(home.get(FILES[3]).contains("--project") && home.run("", &INIT).ok().contains("Codex: nothing to change"));
}
