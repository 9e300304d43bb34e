//! What the named tools say of the index and of links.

use super::*;

#[tokio::test]
async fn a_delete_or_a_rename_names_the_links_that_it_leaves_dead() {
    let files = [
        ("MEMORY.md", "- [A](ops/a.md)\n- [[b]]\n- [Gone already](gone.md)\n"),
        ("ops/a.md", "See [B](b.md) and [C](../c.md)."),
        ("ops/b.md", "Back to [A](a.md)."),
        ("c.md", "Alone."),
    ];
    let cases = [
        ("memory_delete", json!({"path": "ops/a.md"}), &["MEMORY.md:1", "ops/b.md:1"][..]),
        ("memory_delete", json!({"path": "ops"}), &["MEMORY.md:1", "MEMORY.md:2"]),
        ("memory_delete", json!({"path": "MEMORY.md"}), &[]),
        ("memory_rename", json!({"old_path": "ops", "new_path": "old/ops"}), &["MEMORY.md:1", "old/ops/a.md:1"]),
        ("memory_rename", json!({"old_path": "ops", "new_path": "old/ops", "update_links": true}), &[]),
    ];
    for (tool, input, dead) in cases {
        let reply = call(&open(&store_with(&files).await), tool, input).await.ok();
        assert_eq!(Vec::from_iter(reply.lines().filter_map(|line| line.strip_prefix("/memories/"))), dead, "{reply}");
        assert_eq!(reply.contains("dead links"), !dead.is_empty());
    }
}

#[tokio::test]
async fn a_new_note_that_the_index_does_not_name_is_pointed_out_once() {
    let session =
        open(&store_with(&[("MEMORY.md", "- [A](my%20a.md)\n- [[B]]\n- `ops/c.md`, on ops\n- data.md\n")]).await);
    for (path, is_missing) in
        [("my a.md", false), ("b.md", false), ("ops/c.md", false), ("a.md", true), ("a.md", false)]
    {
        let reply = call(&session, "memory_append", json!({"path": path, "content": "x"})).await.ok();
        assert_eq!(reply.contains("not in the index"), is_missing, "{path}: {reply}");
    }
    assert_eq!(
        session.memory(create("/memories/z.md", "x")).await.ok(),
        "File created successfully at: /memories/z.md"
    );
}

#[tokio::test]
async fn each_change_that_another_makes_to_the_index_is_told_once() {
    let store = store_with(&[("MEMORY.md", "- One\n")]).await;
    let session = open(&store);
    session.context().await.unwrap();
    let tells = async |tool, input| call(&session, tool, input).await.text.contains("/memories/MEMORY.md was changed");
    assert!(!tells("memory_append", json!({"path": "MEMORY.md", "content": "- Its own"})).await);
    store.write("MEMORY.md", "- Two\n").await.unwrap();
    assert!(tells("memory_list", json!({})).await && !tells("memory_list", json!({})).await);
    store.write("MEMORY.md", "- Three\n").await.unwrap();
    assert!(!tells("memory_read", json!({"path": "MEMORY.md"})).await, "it has just been read");
}
