//! `tool` and `context`, as real processes.

use std::{
    io::{BufRead, BufReader, Write},
    time::Duration,
};

use super::{common::cli::Cli, *};

const TABLE: &str = "/memories/facts.md";
const FACTS: usize = 57;

fn once(cli: &Cli, session: &str, input: Value) -> Reply {
    serde_json::from_str(&cli.feed(&["tool", "team", "--session", session], input.to_string()).ok()).unwrap()
}

#[test]
fn each_line_gets_one_reply() {
    let cli = Cli::new();
    let named = json!({"name": "memory_search", "input": {"query": "tea"}});
    let input = format!("\u{feff}{}\r\n\nnot json\n{named}", create(A, "Likes tea."));
    let output = cli.feed(&["tool", "team", "--session", "s1"], input).ok();
    let replies: Vec<Reply> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(replies.iter().map(|reply| reply.is_error).collect::<Vec<_>>(), [false, true, true, false]);
    assert!(replies[1].text.contains("blank") && replies[3].text.contains("/memories/a.md:1"));
    assert_eq!(cli.json(&["log", "team"])[0]["created_by"], "session:s1");
    let turn = json!([insert(A, 0, "x"), insert(A, 1, "y")]).to_string();
    assert!(cli.feed(&["tool", "team", "--session", "s1"], turn).ok().starts_with("[{"));
    assert_eq!(cli.run(&["cat", "team", "a.md"]).ok(), "x\nLikes tea.\ny\n");
    assert!(cli.feed(&["tool", "team", "--read-only"], delete(A).to_string()).ok().contains("read-only"));
    cli.run(&["tool", "nobody"]).fails(1, "does not exist");
}

#[test]
fn a_session_remembers_from_one_process_to_the_next() {
    let cli = Cli::new();
    cli.feed(&["write", "team", "MEMORY.md"], "a\n").ok();
    let (index, context) = ("/memories/MEMORY.md", cli.run(&["context", "team", "--session", "s1"]).ok());
    cli.feed(&["write", "team", "MEMORY.md"], "t\na\n").ok();
    once(&cli, "s2", create(index, "x\n")).fails("already exists");
    once(&cli, "s1", insert(index, 1, "b")).ok();
    once(&cli, "s1", create(index, "a\nb\nc\n")).ok();
    once(&cli, "s1", delete(index)).fails("has changed");
    assert_eq!(cli.run(&["cat", "team", "MEMORY.md"]).ok(), "t\na\nb\nc\n");
    assert_eq!(cli.run(&["context", "team", "--session", "s1"]).ok(), context);
    assert!(cli.json(&["context", "team"])["text"].as_str().unwrap().contains("t\na\nb\nc\n"));
}

/// Views the table and adds each of its facts in one of three ways. Nothing may be refused.
fn agent(cli: &Cli, number: usize, seed: u64) {
    let (mut random, id) = (fastrand::Rng::with_seed(seed * 8 + number as u64), format!("agent{number}"));
    let mut process = cli.command(&["tool", "team", "--session", &id]).spawn().unwrap();
    let (mut input, mut output) = (process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()));
    let mut send = |call: Value| {
        if number == 0 {
            return once(cli, &id, call).ok();
        }
        let mut line = String::new();
        writeln!(input, "{call}").and_then(|()| output.read_line(&mut line)).unwrap();
        serde_json::from_str::<Reply>(&line).unwrap().ok()
    };
    for fact in (number..FACTS).step_by(8) {
        let mut lines = viewed(&send(view(TABLE)));
        std::thread::sleep(Duration::from_micros(random.u64(..8000)));
        let (row, at) = (format!("| {fact} | fact {fact} |"), lines.len() - 2);
        send(match random.u8(..3) {
            0 => insert(TABLE, at as i64, &row),
            1 => replace(TABLE, &lines[at - 1..].join("\n"), &format!("{}\n{row}\n\nEnd.", lines[at - 1])),
            _ => {
                lines.insert(at, row);
                create(TABLE, &lines.join("\n"))
            }
        });
    }
    drop(input);
    assert!(process.wait().unwrap().success());
}

fn share_a_table(seed: u64) {
    let cli = &Cli::new();
    cli.feed(&["write", "team", "facts.md"], "| n | fact |\n|---|---|\n\nEnd.\n").ok();
    std::thread::scope(|scope| (0..8).for_each(|number| drop(scope.spawn(move || agent(cli, number, seed)))));
    let table = cli.run(&["cat", "team", "facts.md"]).ok();
    let mut facts: Vec<usize> = table.lines().filter_map(|row| row.split(' ').nth(1)?.parse().ok()).collect();
    facts.sort();
    assert_eq!(facts, Vec::from_iter(0..FACTS), "seed {seed}: {table}");
    assert!(table.trim_end().ends_with("|\n\nEnd.") && table.lines().count() == FACTS + 4, "seed {seed}: {table}");
}

#[test]
fn eight_processes_keep_all_57_facts() {
    (0..3).for_each(share_a_table);
}

#[test]
#[ignore = "takes minutes"]
fn eight_processes_keep_all_57_facts_100_times() {
    (0..100).for_each(share_a_table);
}

#[test]
fn a_line_past_a_limit_is_refused_and_the_next_is_answered() {
    let wide = json!({"command": "view", "path": "/memories", "x": vec![0; 250_000]});
    let input = format!("{wide}\n{}\n{}\n{}", json!(wide.to_string()), json!(vec![0; 1001]), create(A, "Tea."));
    let output = Cli::new().feed(&["tool", "team", "--session", &"s".repeat(512)], input).ok();
    let replies: Vec<Reply> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (reply, limit) in replies.iter().zip(["limit is 250000", "limit is 250000", "1000 calls"]) {
        assert!(reply.is_error && reply.text.contains(limit), "{reply:?}");
    }
    assert!(!replies[3].is_error, "{:?}", replies[3]);
}
