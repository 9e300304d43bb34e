//! The `memory_20250818` tool and its documented replies.

use dreamstore::{Actor, Query, Store};

use super::*;

#[tokio::test]
async fn successes_have_the_documented_words() {
    let store = store_with(&[(".hidden", ""), ("d/e/deep.md", ""), ("d/k.md", &"k".repeat(1536))]).await;
    let session = open(&store).with_id("s1");
    for (input, reply) in [
        (create(A, "one\ntwo\n"), "File created successfully at: /memories/a.md"),
        (insert(A, 1, "between"), "The file /memories/a.md has been edited."),
        (view(A), "Here's the content of /memories/a.md with line numbers:\n     1\tone\n     2\tbetween\n     3\ttwo"),
        (view_range(A, 3, -1), "Here's the content of /memories/a.md with line numbers:\n     3\ttwo"),
        (
            json!({"command": "str_replace", "path": A, "old_str": "tween"}),
            "The memory file has been edited. Here is the snippet showing the change (with line numbers):\n     \
             1\tone\n     2\tbe\n     3\ttwo",
        ),
        (
            view("/memories"),
            "Here're the files and directories up to 2 levels deep in /memories, excluding hidden items and \
             node_modules:\n4K\t/memories\n11B\t/memories/a.md\n4K\t/memories/d/\n4K\t/memories/d/e/\n\
             1.5K\t/memories/d/k.md",
        ),
        (rename(A, "/memories/b.md"), "Successfully renamed /memories/a.md to /memories/b.md"),
        (delete("/memories/d"), "Successfully deleted /memories/d"),
    ] {
        assert_eq!(session.memory(input).await.ok(), reply);
    }
    let moved = store.read("b.md").await.unwrap();
    assert_eq!((moved.text.as_str(), moved.record.created_by), ("one\nbe\ntwo\n", Actor::session("s1")));
}

#[tokio::test]
async fn failures_have_the_documented_words_and_change_nothing() {
    let store = store_with(&[("a.md", "x\ny\nx\n"), ("d/b.md", "aaa")]).await;
    let (session, no) = (open(&store), "/memories/no.md");
    for (input, reply) in [
        (view(no), "The path /memories/no.md does not exist. Please provide a valid path."),
        (create(A, ""), "Error: File /memories/a.md already exists"),
        (replace(no, "x", ""), "Error: The path /memories/no.md does not exist. Please provide a valid path."),
        (replace("/memories/d", "x", ""), "Error: The path /memories/d does not exist. Please provide a valid path."),
        (replace(A, "z", ""), "No replacement was performed, old_str `z` did not appear verbatim in /memories/a.md."),
        (
            replace(A, "x", ""),
            "No replacement was performed. Multiple occurrences of old_str `x` in lines: 1, 3. Please ensure it is unique",
        ),
        (insert(no, 0, "x"), "Error: The path /memories/no.md does not exist"),
        (
            insert(A, 4, "x"),
            "Error: Invalid `insert_line` parameter: 4. It should be within the range of lines of the file: [0, 3]",
        ),
        (delete(no), "Error: The path /memories/no.md does not exist"),
        (rename(no, "/memories/c.md"), "Error: The path /memories/no.md does not exist"),
        (rename(A, "/memories/d"), "Error: The destination /memories/d already exists"),
        (delete("/memories"), "Error: Cannot delete the /memories directory itself"),
        (view("/memoriesX/b.md"), "Path must start with /memories, got: /memoriesX/b.md"),
    ] {
        assert_eq!(session.memory(input).await.error(), reply);
    }
    for (input, cause) in [
        (create("/memories/../x", ""), "Invalid path"),
        (create("/memories/d", ""), "as a directory"),
        (create("/memories/a.md/b", ""), "/memories/a.md already exists, as a file"),
        (create(no, &"x".repeat(102_401)), "/memories/no.md, in bytes, is too large"),
        (rename("/memories/d", "/memories/d/e"), "inside itself"),
        (rename("/memories", no), "directory itself"),
        (replace("/memories/d/b.md", "aa", "b"), "Multiple occurrences"),
        (replace(A, "", "b"), "empty"),
        (view_range(A, 3, 2), "view_range"),
        (json!({"command": "create", "path": no}), "`file_text` parameter is required"),
        (json!({"command": "view", "path": 7}), "must be a string"),
        (json!({"command": "undo"}), "Unknown command"),
        (json!("{not json"), "not valid JSON"),
    ] {
        session.memory(input).await.fails(cause);
    }
    assert_eq!(store.status().await.unwrap().position(), 2);
}

#[tokio::test]
async fn a_directory_moves_or_goes_in_one_commit() {
    let store = store_with(&[("d/a.md", "a"), ("d/e/b.md", "b"), ("d.md", "stays")]).await;
    let session = open(&store);
    session.memory(rename("/memories/d/", "/memories/f")).await.ok();
    assert_eq!(text(&store, "f/e/b.md").await, "b");
    session.memory(delete("/memories/f")).await.ok();
    let positions: Vec<_> = store.versions(&Query::since(3)).await.unwrap().iter().map(|v| v.position()).collect();
    assert_eq!(positions, [4, 4, 5, 5]);
    assert_eq!(text(&store, "d.md").await, "stays");
}

#[tokio::test]
async fn a_repeated_call_applies_once_and_a_reused_id_does_not_hide_a_new_one() {
    let store = store_with(&[]).await;
    let b = "/memories/b.md";
    for input in
        [create(A, "a\n"), insert(A, 1, "b"), insert(A, 2, "c"), replace(A, "a", "aa"), rename(A, b), delete(b)]
    {
        let call = Call::new("memory", input).with_id("call_0");
        let before = store.status().await.unwrap().position();
        let first = open(&store).with_id("s1").call(&call).await.ok();
        assert_eq!(open(&store).with_id("s1").call(&call).await.ok(), first);
        assert_eq!(store.status().await.unwrap().position(), before + 1);
    }
    // Enough calls under one id for some of their commit ids to collide.
    let session = open(&store);
    for n in 0..1200 {
        let input = json!({"path": format!("log{}.md", n % 40), "content": format!("line {n};")});
        session.call(&Call::new("memory_append", input).with_id("call_0")).await.ok();
    }
    assert_eq!(store.status().await.unwrap().position(), 1206);
}

#[tokio::test]
async fn long_views_say_how_to_get_the_rest() {
    let long: String = (1..=3000).map(|n| format!("line {n}\n")).collect();
    let store = store_with(&[("a.md", &long), ("wide.md", &"é".repeat(20_000))]).await;
    for n in 0..450 {
        store.write(format!("many/{n:03}.md"), "").await.unwrap();
    }
    let session = open(&store);
    for (path, expected) in [(A, 3000), ("/memories/many", 450)] {
        let (mut input, mut found) = (view(path), std::collections::BTreeSet::new());
        loop {
            let reply = session.memory(input).await.ok();
            assert!(reply.len() < 16_500);
            found.extend(viewed(&reply).into_iter().filter(|line| line != path));
            let Some((_, next)) = reply.split_once("view_range [") else { break };
            input = view_range(path, next.split(',').next().unwrap().parse().unwrap(), -1);
        }
        assert_eq!(found.len(), expected);
    }
    assert_eq!(viewed(&session.memory(view("/memories")).await.ok()).len(), 4, "a big folder hides no sibling");
    assert!(session.memory(view("/memories/wide.md")).await.ok().contains("view_range [1, 1]"));
    assert_eq!(viewed(&session.memory(view_range("/memories/wide.md", 1, 1)).await.ok()), ["é".repeat(20_000)]);
}

#[tokio::test]
async fn edits_respect_crlf_a_bom_and_a_missing_final_newline() {
    let store = store_with(&[("a.md", "\u{feff}a\r\nb\r\nc")]).await;
    let session = open(&store);
    assert!(session.memory(view(A)).await.ok().ends_with("1\ta\n     2\tb\n     3\tc"));
    for input in [replace(A, "a\nb", "A\nB"), replace(A, "\nc", "\nC"), insert(A, 0, "top\n"), insert(A, 4, "d\ne")] {
        session.memory(input).await.ok();
    }
    assert_eq!(text(&store, "a.md").await, "\u{feff}top\r\nA\r\nB\r\nC\r\nd\r\ne\r\n");
}
