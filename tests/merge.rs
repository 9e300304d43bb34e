//! The three-way merge, and the write that uses it.

use dreamstore::{Actor, Commit, Error, StoreExt, backend::MemoryStore, merge};

/// Merges texts whose lines are written as words.
fn words(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let lines = |words: &str| words.split_whitespace().map(|word| format!("{word}\n")).collect::<String>();
    merge::text(&lines(base), &lines(ours), &lines(theirs)).map(|text| text.lines().collect::<Vec<_>>().join(" "))
}

#[test]
fn edits_to_different_lines_merge() {
    for (base, ours, theirs, merged) in [
        ("a z", "a o z", "a t z", "a t o z"),
        ("", "o", "t", "t o"),
        ("a b c", "A b c", "a B c", "A B c"),
        ("a b c", "a c", "a b C", "a C"),
        ("a b", "a B", "a b t", "a B t"),
        ("a b", "a o b", "a B", "a o B"),
        ("a b c d", "a d", "a b", "a"),
        ("a b", "A B", "a t b", "A t B"),
        ("a b c", "A B c", "a B C", "A B C"),
        ("a b c", "", "a t b c", "t"),
        ("a b c z", "X Y z", "a t b u c z", "X Y t u z"),
        ("a z", "a x z", "a x t z", "a x t z"),
        ("a z", "A o z", "A z", "A o z"),
        ("a z", "A t z", "a t z", "A t z"),
    ] {
        assert_eq!(words(base, ours, theirs).as_deref(), Some(merged), "{base} | {ours} | {theirs}");
    }
}

#[test]
fn different_changes_to_one_line_conflict() {
    for (base, ours, theirs) in [("a b", "a o", "a t"), ("a b c", "a c", "a B c"), ("a b c", "X Y", "a t b C")] {
        assert_eq!(words(base, ours, theirs), None, "{base} | {ours} | {theirs}");
        assert_eq!(words(base, theirs, ours), None, "{base} | {theirs} | {ours}");
    }
}

#[test]
fn line_endings_never_glue_or_conflict() {
    for (base, ours, theirs, merged) in [
        ("a", "a\no", "a\nt", "a\nt\no"),
        ("a", "a\no\n", "A", "A\no\n"),
        ("a\n", "a\no", "a\nt\n", "a\nt\no"),
        ("a\r\nb", "a\r\nb\r\no", "a\r\nb\r\nt", "a\r\nb\r\nt\r\no"),
        ("a\nb\n", "a\r\nb\r\n", "a\nB\nt\n", "a\r\nB\r\nt\r\n"),
        ("a\r\nb\r\n", "a\nb\no\n", "t\r\na\r\nb\r\n", "t\na\nb\no\n"),
        ("a\r\nb\nc\n", "a\r\nb\nC\n", "A\r\nb\nc\n", "A\r\nb\nC\n"),
        ("a\n", "\u{feff}a\n", "t\na\n", "\u{feff}t\na\n"),
    ] {
        assert_eq!(merge::text(base, ours, theirs).as_deref(), Some(merged), "{base:?} | {ours:?} | {theirs:?}");
    }
}

#[test]
fn random_edits_keep_each_new_line_and_drop_each_removed_one() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut merges = 0;
    for _ in 0..5000 {
        let base: Vec<_> = (0..random.usize(..10)).map(|n| format!("b{n}")).collect();
        let [ours, theirs] = ["o", "t"].map(|side| {
            let mut lines = base.clone();
            for n in 0..random.usize(..4) {
                let at = random.usize(..=lines.len());
                let end = lines.len().min(at + random.usize(..3));
                lines.splice(at..end, random.bool().then(|| format!("{side}{n}")));
            }
            lines
        });
        let Some(merged) = words(&base.join(" "), &ours.join(" "), &theirs.join(" ")) else {
            assert!(base.iter().any(|line| !ours.contains(line) && !theirs.contains(line)), "{ours:?} {theirs:?}");
            continue;
        };
        merges += 1;
        for (side, other) in [(&ours, &theirs), (&theirs, &ours)] {
            let expected: Vec<_> = side.iter().filter(|line| !base.contains(line) || other.contains(line)).collect();
            let found: Vec<_> = merged.split(' ').filter(|word| side.iter().any(|line| line == word)).collect();
            assert_eq!(found, expected, "{base:?} {ours:?} {theirs:?}");
        }
    }
    assert!(merges > 3000);
}

#[test]
fn a_large_repetitive_text_finishes() {
    let mut random = fastrand::Rng::with_seed(2);
    let [base, ours, theirs]: [String; 3] =
        [(); 3].map(|()| (0..50_000).map(|_| ["a\n", "b\n", "c\n"][random.usize(..3)]).collect());
    let (ours, theirs) = (ours + "ours\n", theirs + "theirs\n");
    assert!(merge::text(&base, &ours, &theirs).is_none_or(|text| text.contains("ours") && text.contains("theirs")));
}

#[tokio::test]
async fn a_merged_write_follows_a_rename_and_refuses_a_conflict_or_a_redacted_base() {
    let store = MemoryStore::default();
    let write = |base, text| merge::write(&store, base, text, Commit::by(Actor::user("ada")));
    let base = store.write("a.md", "key: hunter2\nend\n").await.unwrap().id;
    store.write("a.md", "key: in the vault\nend\n").await.unwrap();
    store.rename("a.md", "b.md").await.unwrap();

    assert_eq!(write(base, "key: hunter2\nend\nmore\n").await.unwrap().created_by, Actor::user("ada"));
    assert_eq!(store.read("b.md").await.unwrap().text, "key: in the vault\nend\nmore\n");
    assert!(matches!(write(base, "key: hunter3\nend\n").await, Err(Error::Conflict(_))));
    store.redact(base, Actor::Host).await.unwrap();
    assert!(matches!(write(base, "key: hunter2\nend\nagain hunter2\n").await, Err(Error::Redacted(_))));
    store.delete("b.md").await.unwrap();
    assert!(matches!(write(base, "x").await, Err(Error::Conflict(_))));
}
