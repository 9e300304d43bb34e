//! Content, paths, listings and settings.

use super::{Error, Subject, assert_refused, path, paths};
use crate::{Actor, Change, Commit, Evidence, Listing, Query, Result, Sha256, Source, StoreExt};

pub async fn content_is_kept_byte_for_byte(store: Subject) -> Result<()> {
    let sizes = [999, 1000, 1001, 32_000, 32_001, 102_400].map(|size| "x".repeat(size));
    for text in ["", "\u{feff}a\r\nb\0", "cafe\u{301} 記憶"].into_iter().chain(sizes.iter().map(String::as_str)) {
        let record = store.write("cafe\u{301}.md", text).await?;
        assert_eq!(record.content_sha256, Some(Sha256::of(text)));
        assert_eq!(record.content_size_bytes, Some(text.len() as u32));
        let read = store.read("/café.md").await?;
        assert_eq!((read.text.as_str(), read.record), (text, record));
    }
    assert_refused!(store.read("/CAFÉ.md").await, NotFound);
    Ok(())
}

pub async fn any_character_is_kept_in_a_record(store: Subject) -> Result<()> {
    let odd = "a\0b'\"\\%_\n😀";
    let source = Source::Event { session: odd.into(), event: odd.into() };
    let evidence = [Evidence { line: odd.into(), quote: odd.into(), source, said_at: None, tool_output: false }];
    let change = Change::write(path("%_'\\/a"), "").citing(evidence);
    let written = store.commit(Commit::by(Actor::user(odd)).message(odd).with(change)).await?.versions;
    store.write("xy'\\/a", "").await?;
    assert_eq!(store.versions(&Query { actor: Some(Actor::user(odd)), ..Query::default() }).await?, written);
    assert_eq!(store.list(&Listing { after: Some("/\0".into()), ..Listing::of("%_'\\".parse()?) }).await?, written);
    Ok(())
}

pub async fn a_memory_keeps_its_id_through_renames(store: Subject) -> Result<()> {
    let id = store.write("a", "text").await?.memory_id;
    for (from, to) in [("a", "b"), ("b", "b/inside"), ("b/inside", "b")] {
        assert_eq!(store.rename(from, to).await?.memory_id, id);
        assert!(store.get(from).await?.is_none());
        let moved = store.read_memory(id).await?;
        assert_eq!((moved.path, moved.text.as_str()), (path(to), "text"));
    }
    assert_refused!(store.change(Change::update(id, None, None)).await, Invalid);
    store.change(Change::delete(id)).await?;
    assert_refused!(store.read_memory(id).await, NotFound);
    assert_refused!(store.delete("b").await, NotFound);
    assert_ne!(store.write("b", "text").await?.memory_id, id);
    store.change(Change::revive(id, path("c"), "back")).await?;
    assert_eq!(store.read_memory(id).await?.text, "back");
    assert_refused!(store.change(Change::revive(id, path("d"), "twice")).await, PreconditionFailed);
    Ok(())
}

pub async fn a_path_excludes_those_above_and_below(store: Subject) -> Result<()> {
    let held = store.write("a/b", "").await?;
    store.write("other", "").await?;
    for taken in ["a", "a/b", "a/b/c/d"] {
        for change in [Change::create(path(taken), ""), Change::rename(path("other"), path(taken))] {
            let Err(Error::PathTaken { taken_by, memory, .. }) = store.change(change).await else {
                panic!("{taken} was not refused as taken");
            };
            assert_eq!((taken_by, memory), (path("a/b"), held.memory_id));
        }
    }
    for free in ["a.md", "a0", "A", "a/bc"] {
        store.write(free, "").await?;
    }
    assert_refused!(store.rename("a/b", "a").await, PathTaken);
    Ok(())
}

pub async fn listings_are_paged_in_path_order(store: Subject) -> Result<()> {
    let sorted = ["/B", "/a.md", "/a/1", "/a/2/x", "/a/3", "/a0", "/ab/1", "/é", "/😀"];
    for name in sorted.iter().rev() {
        store.write(*name, "").await?;
    }
    assert_eq!(paths(&store, Listing::default()).await?, sorted);
    let folder = Listing { limit: 2, ..Listing::of("/a/".parse()?) };
    assert_eq!(paths(&store, folder.clone()).await?, ["/a/1", "/a/2/x"]);
    assert_eq!(paths(&store, Listing { after: Some("/a/2/x".into()), ..folder.clone() }).await?, ["/a/3"]);
    assert!(paths(&store, Listing { after: Some("/z".into()), ..folder.clone() }).await?.is_empty());
    assert!(paths(&store, Listing { limit: 0, ..folder }).await?.is_empty());
    Ok(())
}

pub async fn listings_roll_up_folders_by_depth(store: Subject) -> Result<()> {
    let big = (0..100).map(|n| format!("a/{n}"));
    let names = big.chain(["a.md", "a0", "b/c/d", "b/e"].map(String::from));
    store.commit(Commit::by(Actor::Host).with_all(names.map(|name| Change::create(path(&name), "")))).await?;
    for (prefix, wanted) in [("/", &["/a.md", "/a/", "/a0", "/b/"][..]), ("/b/", &["/b/c/", "/b/e"])] {
        for limit in [1, 2, 20] {
            let mut listing = Listing { limit, ..Listing::of(prefix.parse()?) };
            let mut seen = Vec::new();
            while seen.is_empty() || listing.after.is_some() {
                let page = store.browse(&listing, 1).await?;
                assert!((1..=limit).contains(&page.items.len()));
                seen.extend(page.items.iter().map(|item| item.path().to_owned()));
                listing.after = page.next;
            }
            assert_eq!(seen, wanted);
        }
    }
    Ok(())
}

pub async fn settings_limit_size_and_stay_out_of_listings(store: Subject) -> Result<()> {
    assert_refused!(store.write("big", "x".repeat(102_401)).await, TooLarge);
    assert_eq!(store.status().await?.position(), 0);
    store.configure(|settings| settings.max_memory_bytes = 200_000).await?;
    store.write("big", "x".repeat(102_401)).await?;
    assert_eq!(store.status().await?.settings.max_memory_bytes, 200_000);
    assert_eq!(paths(&store, Listing::default()).await?, ["/big"]);
    assert_eq!(store.versions(&Default::default()).await?.len(), 1);
    Ok(())
}

pub async fn an_archived_store_takes_only_removals(store: Subject) -> Result<()> {
    let first = store.write("a", "1").await?;
    store.configure(|settings| settings.archived = true).await?;
    assert_refused!(store.write("a", "2").await, Archived);
    assert_refused!(store.write("b", "2").await, Archived);
    assert_refused!(store.rename("a", "b").await, Archived);
    assert_eq!(store.read("a").await?.text, "1");
    store.delete("a").await?;
    store.redact(first.id, Actor::Host).await.map(drop)
}
