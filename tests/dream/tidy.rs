use dreamstore::{
    Prefix, StoreExt,
    dream::{Review, Tidy},
    links::Graph,
};

use crate::Bed;

#[tokio::test]
async fn it_merges_repairs_and_lists_and_then_finds_nothing() {
    let index = "\u{feff}# Mine\r\n\r\n- [Second](b.md) — my own words\r\n- [Guide](guide.md)";
    let bed = Bed::with(&[
        ("MEMORY.md", index),
        ("a.md", "Use `make ship` on port 8080.\n"),
        ("b.md", "Use `make ship` on port 8080.\n"),
        ("guide.md", "[first](a.md#top) [[b]] [old](docs/Style_Guide.md) `[[a]]`\n"),
        ("notes/style-guide.md", "---\nname: Style\ndescription: Tabs: never\n---\nSpaces.\n"),
    ])
    .await;
    let before = bed.notes().await;
    let (job, proposal) = bed.propose(&Tidy).await;
    assert!(proposal.passed() && proposal.diff().contains("--- a/a.md\n+++ /dev/null\n"), "{proposal:?}");
    assert_eq!((job.summary.unwrap().losses, bed.notes().await), (0, before));

    bed.dreams.apply(&job.id, &Default::default()).await.unwrap();
    assert!(bed.store.get("a.md").await.unwrap().is_none());
    assert_eq!(bed.text("guide.md").await, "[first](b.md#top) [[b]] [old](notes/style-guide.md) `[[a]]`\n");
    assert_eq!(bed.text("MEMORY.md").await, format!("{index}\r\n- [Style](notes/style-guide.md) — Tabs: never\r\n"));
    let (again, proposal) = bed.propose(&Tidy).await;
    assert_eq!((again.review, proposal.files), (Some(Review::Applied), Vec::new()));
}

#[tokio::test]
async fn an_evident_link_is_repointed_and_an_ambiguous_one_reported() {
    let pages = [
        ("buyer-form-escrow-agreement.md", "E"),
        ("car-lease.md", "C"),
        ("office-lease.md", "O"),
        ("x.md", "[[lease]]"),
    ];
    let bed = Bed::with(&pages).await;
    for n in 0..9 {
        bed.store.write(format!("deals/{n}.md"), format!("Deal {n}: [[escrow-agreement|escrow]]")).await.unwrap();
    }
    let proposal = bed.apply(&Tidy).await;
    let graph = Graph::of(&bed.store, Prefix::root()).await.unwrap();
    assert_eq!(graph.backlinks(&pages[0].0.parse().unwrap()).len(), 9 + 1);
    assert_eq!(bed.text("x.md").await, "[[lease]]");
    assert_eq!(
        proposal.remarks,
        [r#"/x.md:1: the link to "lease" is dead; it may mean /car-lease.md or /office-lease.md"#]
    );
}

#[tokio::test]
async fn it_leaves_alone_what_only_looks_the_same_or_is_pinned() {
    let bed = Bed::with(&[
        ("MEMORY.md", "---\nPinned: True\n---\n[a](a.md) [b](b.md) [[style]]"),
        ("a.md", "Same."),
        ("b.md", "Same."),
        ("code-style.md", ""),
        ("empty.md", ""),
        ("alice/status.md", "On leave"),
        ("bob/status.md", "On leave"),
        ("alice/salary.md", "3"),
        ("v12.md", "[pay](bob/salary.md) [[v1.2]]"),
        ("links.md", "[[v1.2]]"),
        ("one/start.md", "[next](next.md)"),
        ("one/next.md", "1"),
        ("two/start.md", "[next](next.md)"),
        ("two/next.md", "2"),
    ])
    .await;
    let (_, proposal) = bed.propose(&Tidy).await;
    assert_eq!((proposal.diff(), proposal.held), (String::new(), Vec::new()));
}

#[tokio::test]
async fn the_index_is_filled_only_to_its_budget() {
    let bed = Bed::with(&[]).await;
    for n in 0..230 {
        bed.store.write(format!("{n}.md"), n.to_string()).await.unwrap();
    }
    assert!(bed.apply(&Tidy).await.remarks[0].starts_with("30 notes"));
    assert_eq!(bed.text("MEMORY.md").await.lines().count(), 200);
    assert!(bed.apply(&Tidy).await.files.is_empty());
}

#[tokio::test]
async fn it_merges_no_notes_whose_names_tell_them_apart() {
    let (template, status) = (
        "---\ntags: [people]\n---\n## Meetings\n",
        "Ann and Raj share a desk, and are on leave until further notice is given by the office.",
    );
    let same = [
        ("People/Ann Lee.md", template),
        ("People/Raj Patel.md", template),
        ("Templates/Person.md", template),
        ("Ann.md", status),
        ("Raj.md", status),
        ("hosts/db-1.md", "Runs Debian."),
        ("hosts/db-2.md", "Runs Debian."),
        ("王伟.md", "在上海。"),
        ("李娜.md", "在上海。"),
        ("deploy.md", "Deploy with make ship."),
        ("deploy copy.md", "Deploy with make ship."),
        ("notes/deploying.md", "Deploy with make ship."),
    ];
    let bed = Bed::with(&same).await;
    assert_eq!(bed.apply(&Tidy).await.summary().deleted, 2);
    let notes = bed.notes().await;
    assert!(same[..10].iter().all(|(path, _)| notes.contains_key(&format!("/{path}"))), "{notes:?}");
}

#[tokio::test]
async fn a_name_that_ends_another_is_no_target_and_links_do_not_pass_while_one_is_dead() {
    let text = "[[Mercury]] [[mercury]] [[New York]]";
    let bed = Bed::with(&[("a.md", text), ("Freddie Mercury.md", "F"), ("East New York.md", "E")]).await;
    let proposal = bed.apply(&Tidy).await;
    assert_eq!(bed.text("a.md").await, text);
    assert!(proposal.checks().contains(&(dreamstore::dream::Check::Links, 3)), "{:?}", proposal.checks());
}
