//! Mutated calls never panic, leave their mounts, or change anything when they fail.

use dreamstore::{Query, Store, transcript::Event};
use fastrand::Rng;

use super::*;

const PIECES: [&str; 30] = [
    "",
    "\n",
    "\r\n",
    "\r",
    "\n\n",
    "a\n",
    "b\n",
    "line one\n",
    "a",
    "é",
    "e\u{301}",
    "日本",
    "\u{feff}",
    "\0",
    "\t",
    "/",
    "..",
    ".",
    "/memories",
    "/own",
    "/fixed",
    "system:/",
    "/a.md",
    "MEMORY.md",
    "[[a]]",
    "[x](a.md)",
    "<!--",
    "-->",
    "---\n",
    "[erased]",
];

fn junk(random: &mut Rng) -> String {
    (0..random.usize(..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn mutate(random: &mut Rng, value: &Value) -> Value {
    let number = |random: &mut Rng| [0, 1, -1, 2, 3, 5, 999, i64::MAX, i64::MIN][random.usize(..9)];
    match (random.u8(..12), value.as_str()) {
        (0, _) => Value::Null,
        (1, _) => json!(number(random)),
        (2, _) => json!([number(random), number(random)]),
        (3, _) => json!(junk(random).repeat(random.usize(..3000))),
        (4..9, Some(text)) => {
            let (before, after) = text.split_at(text.floor_char_boundary(random.usize(..=text.len())));
            json!([before, &junk(random), after].concat())
        }
        _ => json!(junk(random)),
    }
}

fn any_call(random: &mut Rng, tools: &[String]) -> Call {
    let path = |random: &mut Rng| {
        let files =
            ["own/a.md", "own/a.md", "own/a.md", "own/MEMORY.md", "own/d", "own/d/b.md", "own", "fixed/a.md", ""];
        format!("/memories/{}", files[random.usize(..files.len())])
    };
    let command = ["view", "view", "create", "create", "str_replace", "insert", "delete", "rename"][random.usize(..8)];
    let mode = ["ranked", "exact", "regex", "exact"][random.usize(..4)];
    let mut input = json!({
        "command": command, "path": path(random), "old_path": path(random), "new_path": path(random),
        "file_text": junk(random) + &junk(random), "content": junk(random), "old_str": junk(random),
        "new_str": junk(random), "insert_text": junk(random), "insert_line": random.u8(..4),
        "view_range": random.bool().then(|| [random.u8(1..3), random.u8(2..5)]), "query": junk(random), "mode": mode,
        "update_links": random.bool(), "session": random.bool().then_some("s0"), "reason": null, "limit": null,
        "radius": null, "event": null, "since": null, "version": null,
    });
    for value in input.as_object_mut().unwrap().values_mut() {
        if random.u8(..16) == 0 {
            *value = mutate(random, value);
        }
    }
    let tool = if random.bool() { "memory" } else { &tools[random.usize(..tools.len())] };
    Call::new(tool, input).with_id(format!("c{}", random.u8(..3)))
}

async fn run(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let store = store_with(&[("outside.md", "PRIVATE a [[a]]"), ("in/a.md", "a\nb\n")]).await;
    store.transcripts().await.unwrap().append("s0", [Event::user("PRIVATE a")]).await.unwrap();
    let fixed = named_store("fixed", &[("a.md", "a")]).await;
    let own = store.mount(Access::ReadWrite).named("own").within("in".parse().unwrap());
    let sessions = [(); 2].map(|()| Session::new([own.clone(), fixed.mount(Access::ReadOnly)]).unwrap());
    // A folder's first write also makes the record that keeps it apart in dreams.
    let first = json!({"command": "create", "path": "/memories/own/first.md", "file_text": "a"});
    assert!(!sessions[0].memory(first).await.is_error);
    let tools: Vec<_> = sessions[0].tools().into_iter().map(|tool| tool.name).collect();
    for _ in 0..300 {
        let (session, call) = (&sessions[random.usize(..2)], any_call(&mut random, &tools));
        let before = store.status().await.unwrap().position();
        let reply = session.call(&call).await;
        let written = store.versions(&Query::since(before)).await.unwrap();
        let inside = written.iter().all(|version| version.path.as_ref().unwrap().as_str().starts_with("/in/"));
        assert!(inside && (written.is_empty() || !reply.is_error), "seed {seed}: {call:?} {reply:?}");
        let leaks = ["PRIVATE", "outside", "a background task"].iter().any(|text| reply.text.contains(text));
        assert!(!leaks && reply.text.len() < 150_000, "seed {seed}: {} {:.300}", call.name, reply.text);
        if random.u8(..100) == 0 {
            session.context().await.unwrap();
        }
    }
    assert_eq!(fixed.status().await.unwrap().position(), 1);
    store.verify().await.unwrap();
}

#[tokio::test]
async fn mutated_calls_stay_in_bounds() {
    for seed in 0..4 {
        run(seed).await;
    }
}

#[tokio::test]
#[ignore = "runs for two minutes"]
async fn many_mutated_calls_stay_in_bounds() {
    let start = std::time::Instant::now();
    for seed in (4..).take_while(|_| start.elapsed().as_secs() < 120) {
        run(seed).await;
        println!("seed {seed} passed");
    }
}
