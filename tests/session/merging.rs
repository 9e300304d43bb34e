//! No edit is lost, and no reasonable one is refused.

use std::collections::HashSet;

use super::*;

/// A session that viewed `seen`, after which someone else made the file `now`.
async fn stale(seen: &str, now: &str) -> (NamedStore, Session) {
    let store = store_with(&[("a.md", seen)]).await;
    let session = open(&store);
    session.memory(view(A)).await.ok();
    store.write("a.md", now).await.unwrap();
    (store, session)
}

#[tokio::test]
async fn stale_edits_merge() {
    for (seen, now, input, merged) in [
        ("a\n", "a\nt\n", create(A, "a\no\n"), "a\nt\no\n"),
        ("a\nb\n", "t\nu\na\nb\n", insert(A, 1, "o"), "t\nu\na\no\nb\n"),
        ("a\nb\nc\n", "c\n", insert(A, 3, "o"), "c\no\n"),
        ("a\nb\n", "A\nB\n", insert(A, 1, "o"), "A\no\nB\n"),
        ("a\n", "a\nsame\n", insert(A, 1, "same"), "a\nsame\nsame\n"),
        ("a\nz\n", "a\nt\nz\n", replace(A, "a\nz", "a\no\nz"), "a\nt\no\nz\n"),
        ("todo\n", "todo\ntodo too\n", replace(A, "todo", "done"), "done\ntodo too\n"),
        ("- a\n", "- a (checked)\n", replace(A, "- a", "- a\n- o"), "- a (checked)\n- o\n"),
        ("| x | y |\n", "| X | y |\n", replace(A, "y", "Y"), "| X | Y |\n"),
    ] {
        let (store, session) = stale(seen, now).await;
        assert!(session.memory(input).await.ok().contains("They were kept"));
        assert_eq!(text(&store, "a.md").await, merged);
    }
}

#[tokio::test]
async fn a_conflict_shows_the_current_text_and_the_next_try_builds_on_it() {
    for input in [create(A, "count: 2\n"), replace(A, "count: 1", "count: 2")] {
        let (store, session) = stale("count: 1\n", "count: 10\n").await;
        session.memory(input).await.fails("     1\tcount: 10");
        assert_eq!(text(&store, "a.md").await, "count: 10\n");
        session.memory(create(A, "count: 11\n")).await.ok();
        assert_eq!(text(&store, "a.md").await, "count: 11\n");
    }
}

#[tokio::test]
async fn lines_that_a_merge_brought_in_survive_later_overwrites() {
    let (store, session) = stale("a\nb\n", "A\nb\nt\n").await;
    for input in [create(A, "a\nb\no\n"), insert(A, 3, "p"), replace(A, "o", "O"), create(A, "a\nO\np\nq\n")] {
        session.memory(input).await.ok();
    }
    assert_eq!(text(&store, "a.md").await, "A\nt\nO\np\nq\n");
}

#[tokio::test]
async fn an_overwrite_keeps_the_lines_outside_a_partial_view() {
    let store = store_with(&[("a.md", "a\nsame\nc\nsame\ne\n")]).await;
    let session = open(&store);
    session.memory(view_range(A, 1, 2)).await.ok();
    session.memory(insert(A, 1, "b")).await.ok();
    session.memory(create(A, "a\nb\n")).await.ok();
    assert_eq!(text(&store, "a.md").await, "a\nb\nc\nsame\ne\n");

    session.memory(view_range(A, 3, -1)).await.ok();
    session.memory(create(A, "new\n")).await.ok();
    assert_eq!(text(&store, "a.md").await, "new\n", "two parts add up to the whole");
}

#[tokio::test]
async fn a_listing_or_a_blind_edit_is_not_a_view() {
    let store = store_with(&[("a.md", "a\n")]).await;
    let session = open(&store);
    session.memory(view("/memories")).await.ok();
    session.memory(insert(A, 1, "b")).await.ok();
    session.memory(create(A, "b\n")).await.fails("already exists");
    session.memory(delete(A)).await.ok();
}

#[tokio::test]
async fn the_calls_of_one_turn_refer_to_what_was_seen_before_it() {
    for (inputs, merged) in [
        (vec![insert(A, 1, "x"), insert(A, 2, "y")], "t\na\nx\nb\ny\n"),
        (vec![create(A, "a\nb\nx\n"), create(A, "a\nb\ny\n")], "t\na\nb\nx\ny\n"),
        (vec![replace(A, "a", "A"), view(A), create(A, "a\nb\ny\n")], "t\nA\nb\ny\n"),
        (vec![insert(A, 2, "x"), replace(A, "x", "y")], "t\na\nb\ny\n"),
    ] {
        let calls: Vec<_> = inputs.into_iter().map(|input| Call::new("memory", input)).collect();
        for overlapping in [false, true] {
            let (store, session) = stale("a\nb\n", "t\na\nb\n").await;
            let replies = match overlapping {
                true => futures_util::future::join_all(calls.iter().map(|call| session.call(call))).await,
                false => session.call_all(&calls).await,
            };
            replies.into_iter().for_each(|reply| drop(reply.ok()));
            assert_eq!(text(&store, "a.md").await, merged);
        }
    }
}

#[tokio::test]
async fn deleting_what_has_changed_takes_a_second_look() {
    let (store, session) = stale("a\n", "a\nnews\n").await;
    session.memory(insert(A, 0, "own")).await.ok();
    session.memory(view("/memories")).await.ok();
    session.memory(delete(A)).await.fails("\tnews");
    session.memory(delete(A)).await.ok();

    store.write("d/listed.md", "a").await.unwrap();
    store.write("d/same.md", "a").await.unwrap();
    session.memory(view("/memories/d")).await.ok();
    store.write("d/listed.md", "b").await.unwrap();
    store.write("d/new.md", "c").await.unwrap();
    session.memory(delete("/memories/d")).await.fails("mean to:\n/memories/d/listed.md\n/memories/d/new.md");
    session.memory(delete("/memories/d")).await.ok();
}

#[tokio::test]
async fn what_was_seen_follows_a_rename_but_not_a_replacement() {
    let (store, session) = stale("a\n", "a\nt\n").await;
    session.memory(rename(A, "/memories/b.md")).await.ok();
    session.memory(create("/memories/b.md", "a\no\n")).await.ok();
    assert_eq!(text(&store, "b.md").await, "a\nt\no\n");
    store.delete("b.md").await.unwrap();
    store.write("b.md", "another\n").await.unwrap();
    session.memory(create("/memories/b.md", "a\no\n")).await.fails("already exists");
}

#[tokio::test]
async fn an_edit_of_a_file_that_another_renamed_says_where_it_went() {
    let append = Call::new("memory_append", json!({"path": A, "content": "o"}));
    for edit in [Call::new("memory", create(A, "a\no\n")), Call::new("memory", replace(A, "a", "o")), append] {
        let (store, session) = stale("a\n", "a\nt\n").await;
        store.rename("a.md", "b.md").await.unwrap();
        let refusal = session.call(&edit).await.error();
        assert!(refusal.contains("renamed to /memories/b.md"), "{refusal}");
        assert_eq!((viewed(&refusal), store.get("a.md").await.unwrap()), (vec!["a".into(), "t".into()], None));

        session.memory(create(A, "separate\n")).await.ok();
        assert_eq!(text(&store, "b.md").await, "a\nt\n");
    }
}

#[tokio::test]
async fn a_vacated_path_is_free_unless_the_model_is_mistaken_about_it() {
    let (store, session) = stale("a\n", "a\nt\n").await;
    session.memory(rename(A, "/memories/b.md")).await.ok();
    session.memory(create(A, "after its own rename\n")).await.ok();
    store.delete("a.md").await.unwrap();
    session.memory(create(A, "after a deletion\n")).await.ok();
    store.rename("a.md", "c.md").await.unwrap();
    open(&store).memory(create(A, "by a session that never saw it\n")).await.ok();

    let inside = Session::new([store.mount(Access::ReadWrite).within("d".parse().unwrap())]).unwrap();
    inside.memory(create(A, "a\n")).await.ok();
    store.rename("d/a.md", "outside.md").await.unwrap();
    inside.memory(create(A, "after it left the mount\n")).await.ok();
}

/// Each agent keeps the file in mind as a model does: what it last viewed, with its own edits.
#[tokio::test]
async fn random_agents_neither_lose_nor_revive_nor_repeat_a_line() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let store = store_with(&[("a.md", "<start>\n")]).await;
        let mut agents: Vec<_> = (0..3).map(|_| (open(&store), None::<Vec<String>>)).collect();
        let mut expected = HashSet::from(["<start>".to_owned()]);
        for step in 0..40 {
            let (session, mind) = &mut agents[random.usize(..3)];
            let Some(mut lines) = mind.clone().filter(|_| random.u8(..6) > 0) else {
                *mind = Some(viewed(&session.memory(view(A)).await.ok()));
                continue;
            };
            let (at, kind) = (random.usize(..=lines.len()), random.u8(..6));
            let old = (kind >= 3 && at < lines.len()).then(|| lines.remove(at));
            let new = (old.is_none() || random.bool()).then(|| format!("<{step}>"));
            lines.splice(at..at, new.clone());
            let ended = |lines: &[String]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
            let input = match (&old, &new) {
                (None, Some(new)) if kind % 2 == 0 => insert(A, at as i64, new),
                (Some(old), new) if kind % 2 == 0 => replace(A, &format!("{old}\n"), &ended(new.as_slice())),
                _ => create(A, &ended(&lines)),
            };
            let reply = session.memory(input).await;
            if reply.is_error {
                assert!(old.is_some(), "seed {seed}: an insertion was refused: {}", reply.text);
                *mind = Some(viewed(&reply.text));
                continue;
            }
            *mind = Some(lines);
            expected.retain(|line| Some(line) != old.as_ref());
            expected.extend(new);
            let now = text(&store, "a.md").await;
            assert_eq!(now.lines().map(String::from).collect::<HashSet<_>>(), expected, "seed {seed}, step {step}");
            assert_eq!(now.lines().count(), expected.len(), "seed {seed}, step {step}");
        }
    }
}
