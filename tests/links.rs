//! The link graph.

mod common;

use dreamstore::{
    Actor, Commit, MemoryPath, Prefix, Store, StoreExt,
    backend::MemoryStore,
    links::{Graph, Links},
};

async fn store(pages: &[(&str, &str)]) -> MemoryStore {
    let store = MemoryStore::default();
    for (path, text) in pages {
        store.write(*path, *text).await.unwrap();
    }
    store
}

async fn graph(store: &MemoryStore) -> Graph {
    Graph::of(store, Prefix::root()).await.unwrap()
}

fn path(text: &str) -> MemoryPath {
    text.parse().unwrap()
}

async fn rename(store: &MemoryStore, from: &str, to: &str) {
    let changes = Links::new(store, Prefix::root()).rename(&path(from), &path(to)).await.unwrap();
    store.commit(Commit::by(Actor::Host).with_all(changes)).await.unwrap();
}

#[tokio::test]
async fn every_spelling_of_a_link_finds_its_page_and_follows_a_rename() {
    let target = "---\nname: Shipping\naliases:\n  - Release steps\n---\n";
    for (written, renamed) in [
        ("[x](../ops/Café%20Plan.md)", "[x](../new%20home/plan.md)"),
        ("[`](`](<../ops/Cafe\u{301} Plan.md#top> \"title\")", "[`](`](<../new%20home/plan.md#top> \"title\")"),
        ("[x](/OPS/caf%C3%A9%20plan)", "[x](/new%20home/plan.md)"),
        ("[x](/memories/ops/Café%20Plan.md)", "[x](/memories/new%20home/plan.md)"),
        ("[x][r]\n\n[r]: ../ops/Café%20Plan.md 'title'", "[x][r]\n\n[r]: ../new%20home/plan.md 'title'"),
        ("\u{feff}a\r\n\r\n[[café plan]]\r\n", "\u{feff}a\r\n\r\n[[plan]]\r\n"),
        ("[[Café Plan#Steps|the plan]]", "[[plan#Steps|the plan]]"),
        ("| [[Café Plan\\|plan]] |", "| [[plan\\|plan]] |"),
        ("![[ops/Café Plan.md]]", "![[plan]]"),
        ("[[release steps]]", "[[release steps]]"),
        ("[[Shipping]]", "[[Shipping]]"),
    ] {
        let store = store(&[("ops/Café Plan.md", target), ("notes/a.md", written)]).await;
        assert_eq!(graph(&store).await.backlinks(&path("ops/Café Plan.md")).len(), 1, "{written}");
        rename(&store, "ops/Café Plan.md", "new home/plan.md").await;
        assert_eq!(store.read("notes/a.md").await.unwrap().text, renamed);
        assert_eq!(graph(&store).await.backlinks(&path("new home/plan.md")).len(), 1, "{renamed}");
    }
}

#[tokio::test]
async fn what_is_not_a_link_to_a_page_is_neither_live_nor_dead() {
    let text = "`[[a]]`\n\n```\n[x](a.md)\n```\n\n    [[a]]\n\n[x](https://e.com/a.md) [x](#top) [x](mailto:a@e.com) \
                ![x](a.png) [x](../outside.md) [x](dir/) \\[[a]\\] <!-- [[a]] -->";
    let graph = graph(&store(&[("page.md", text), ("dir/data.json", "[[1, 2]]")]).await).await;
    assert_eq!((graph.edges().count(), graph.dead_links()), (0, Vec::new()));
    assert_eq!(graph.orphans().len(), 2);
}

#[tokio::test]
async fn a_dead_link_has_an_evident_target_only_when_one_page_fits() {
    let text = "[[escrow-agreement]]\n[[lease]]\n[[api]]\n[x](old/PiraBench.md)\n[[disclosure-form]]\n[[nothing]]";
    let pages = [
        "buyer-form-escrow-agreement",
        "car-lease",
        "office-lease",
        "api-gateway",
        "pira-bench",
        "non-disclosure-form",
    ];
    let store = store(&[("page.md", text)]).await;
    for page in pages {
        store.write(format!("{page}.md"), "").await.unwrap();
    }
    let found: Vec<_> = graph(&store).await.dead_links().iter().map(|d| (d.line, d.likely.len(), d.evident)).collect();
    assert_eq!(found, [(1, 1, true), (2, 2, false), (3, 1, false), (4, 1, true), (5, 1, false), (6, 0, false)]);
}

#[tokio::test]
async fn moving_a_folder_mends_links_in_and_out_in_one_commit() {
    let pages = [("MEMORY.md", "[a/x.md](a/x.md) [[x]]"), ("a/x.md", "[y](y.md) [up](../MEMORY.md)"), ("a/y.md", "")];
    let store = store(&pages).await;
    rename(&store, "a", "b/c").await;
    assert_eq!(store.status().await.unwrap().position(), 4);
    assert_eq!(store.read("MEMORY.md").await.unwrap().text, "[b/c/x.md](b/c/x.md) [[x]]");
    assert_eq!(store.read("b/c/x.md").await.unwrap().text, "[y](y.md) [up](../../MEMORY.md)");
}

#[tokio::test]
async fn a_moved_page_keeps_its_images_and_folders() {
    let kept = "![](/top.png) ![[x.png]] ![](https://e.com/x.png) [b]";
    let text = format!("![i](img/x%20y.png \"t\") [dir](a/) [p](f.pdf#page=2) {kept}\n\n[b]: a/b.md");
    let store = store(&[("page.md", &text), ("a/b.md", "![](in.png) ![](../out.png) [up](..)")]).await;
    rename(&store, "page.md", "a/page.md").await;
    let moved = format!("![i](../img/x%20y.png \"t\") [dir](./) [p](../f.pdf#page=2) {kept}\n\n[b]: b.md");
    assert_eq!(store.read("a/page.md").await.unwrap().text, moved);
    rename(&store, "a", "c/d").await;
    assert_eq!(store.read("c/d/b.md").await.unwrap().text, "![](in.png) ![](../../out.png) [up](../../)");
}

#[tokio::test]
async fn a_rename_does_not_capture_links_to_a_page_of_the_same_name() {
    let store = store(&[("from.md", "[[plan]]"), ("deep/plan.md", ""), ("other.md", "")]).await;
    rename(&store, "other.md", "plan.md").await;
    assert_eq!(store.read("from.md").await.unwrap().text, "[[deep/plan]]");
}

#[tokio::test]
async fn random_markup_can_be_read_and_rewritten() {
    let pieces = [
        "[",
        "]",
        "[[",
        "]]",
        "(",
        ")",
        "](",
        "[[a]]",
        "[x](a.md)",
        "[r]: a.md",
        "[r]",
        "a",
        "a.md",
        "é",
        "|",
        "#",
        "\\",
        "`",
        "\n",
        "\n\n",
        "> ",
        "- ",
        "<",
        ">",
        "!",
        "%",
        " ",
        "../",
        "/",
        "\r\n",
        "---\n",
        "^",
        "\t",
        "\u{feff}",
        "*",
    ];
    let cases = std::env::var("DREAMSTORE_FUZZ_CASES").map_or(1500, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: String = (0..random.usize(..16)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let store = store(&[("a.md", ""), ("page.md", &text)]).await;
        let linked = !graph(&store).await.backlinks(&path("a.md")).is_empty();
        rename(&store, "a.md", "b.md").await;
        assert_eq!(store.read("page.md").await.unwrap().text != text, linked, "seed {seed}: {text:?}");
    }
}

mod indexed {
    use std::sync::Arc;

    use dreamstore::{Change, search::Search};

    use super::{common::counting::Counting, *};

    #[tokio::test]
    async fn backlinks_and_renames_read_only_the_pages_that_bear_on_them() {
        let store = Arc::new(Counting::default());
        let note = |n| Change::write(path(&format!("old/{n}.md")), format!("[next]({}.md)", n + 1));
        store.commit(Commit::by(Actor::Host).with_all((0..1000).map(note))).await.unwrap();
        let search = Search::new(store.clone());
        search.refresh().await.unwrap();
        store.write("late.md", "\n[[7]]").await.unwrap();
        store.take_reads();
        let links = search.links(Prefix::root());
        let found = links.backlinks(&path("old/7.md")).await.unwrap();
        let found: Vec<_> = found.iter().map(|link| (link.from.as_str(), link.line)).collect();
        assert_eq!(found, [("/late.md", 2), ("/old/6.md", 1)]);
        assert_eq!(links.rename(&path("old/7.md"), &path("seven.md")).await.unwrap().len(), 3);
        let reads = store.take_reads();
        assert!(reads < 60, "{reads}");
    }

    /// Few names, so that pages share them and aliases shadow them.
    fn random_page(random: &mut fastrand::Rng) -> (MemoryPath, String) {
        let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
        let names = ["a", "A", "b", "c", "d", "e", "é"];
        let page = path(&format!("{}{}.md", pick(&["", "x/", "y/", "x/z/"]), pick(&names)));
        let mut text = pick(&["", "", "---\nname: @\n---\n"]).replace('@', pick(&names));
        for _ in 0..2 {
            let forms = ["[[@]]\n", "[[@]]\n", "[[x/@]]\n", "[l](@.md)\n", "[l](../@)\n", "[l](/memories/y/@.md)\n"];
            text += &pick(&forms).replace('@', pick(&names));
        }
        (page, text)
    }

    #[tokio::test]
    async fn lookups_agree_with_the_whole_graph() {
        for seed in 0..150 {
            let (mut random, store) = (fastrand::Rng::with_seed(seed), Arc::new(MemoryStore::default()));
            for _ in 0..10 {
                let (page, text) = random_page(&mut random);
                store.write(page, text).await.unwrap();
            }
            let search = Search::new(store.clone());
            if seed % 3 == 0 {
                search.refresh().await.unwrap();
            }
            let (links, whole) = (search.links(Prefix::root()), graph(&store).await);
            for page in whole.pages() {
                let found: Vec<_> =
                    links.backlinks(page).await.unwrap().into_iter().map(|l| (l.from, l.line)).collect();
                let wanted: Vec<_> = whole.backlinks(page).iter().map(|edge| (edge.from.clone(), edge.line)).collect();
                assert_eq!(found, wanted, "seed {seed}: {page}");
            }

            let (from, (to, _)) = (whole.pages().nth(seed as usize % 4).unwrap(), random_page(&mut random));
            if whole.pages().all(|page| *page != to) {
                store.commit(Commit::by(Actor::Host).with_all(links.rename(from, &to).await.unwrap())).await.unwrap();
                let (after, moved) = (graph(&store).await, |page| if page == from { &to } else { page });
                for edge in whole.edges() {
                    let kept =
                        after.edges_from(moved(edge.from)).any(|e| (e.line, e.to) == (edge.line, moved(edge.to)));
                    assert!(kept, "seed {seed}: {edge:?}, when {from} moves to {to}");
                }
            }
        }
    }
}

#[tokio::test]
async fn a_page_too_long_to_parse_is_named_and_stops_only_the_renames_that_it_may_bear_on() {
    let store = dreamstore::Workspace::open("memory://").await.unwrap().create("team").await.unwrap();
    store.configure(|settings| settings.max_memory_bytes = 2 << 20).await.unwrap();
    let long = format!("Text\n{} [x](My%20Plan.md)", ">".repeat(1 << 20));
    for (path, text) in [("long.md", &*long), ("my plan.md", "plan"), ("other.md", "other")] {
        store.write(path, text).await.unwrap();
    }
    assert!(Graph::of(&store, Prefix::root()).await.unwrap().cut_pages().eq([&path("long.md")]));
    let search = store.search().await.unwrap();
    search.find("plan", &Default::default(), 1).await.unwrap();
    for links in [Links::new(&store, Prefix::root()), search.links(Prefix::root())] {
        let found = links.backlinks(&path("my plan.md")).await.unwrap();
        assert_eq!((found.len(), found[0].line, found[0].unsure), (1, 2, true));
        for from in ["my plan.md", "long.md"] {
            let refusal = links.rename(&path(from), &path("new.md")).await.unwrap_err();
            assert!(refusal.to_string().contains("/long.md is over 1 MiB"), "{refusal}");
        }
        links.rename(&path("other.md"), &path("new.md")).await.unwrap();
    }
}

#[tokio::test]
async fn links_past_the_most_that_are_held_are_cut() {
    let (store, dense) = (store(&[("z.md", "[[a]]")]).await, "[[z]]".repeat(20_000));
    for number in 10..23 {
        store.write(format!("{number}.md"), &*dense).await.unwrap();
    }
    let graph = graph(&store).await;
    assert!(graph.cut_pages().eq([&path("22.md")]));
    assert_eq!((graph.edges().count(), graph.dead_links().len()), (251_300, 1));
}
