//! What a dream reads follows what it touches, and not the size of the store.

use std::sync::Arc;

use dreamstore::{
    Actor, Commit, Store, StoreExt,
    backend::MemoryStore,
    dream::{Consolidate, Dreams, Options, Review, Wiki},
    search::Search,
    testing::ScriptedModel,
    transcript::{Event, Transcripts},
};
use serde_json::json;

use crate::{
    Bed,
    common::counting::Counting,
    script::{editing, id_of, material},
    write,
};

/// Notes that each link to the next, with a page of contents that lists the first.
async fn store_of(notes: usize) -> Arc<Counting> {
    let note = |n| write(&format!("old/{n}.md"), &format!("w{n} s{n} [x{n}]({}.md){:1000}", (n + 1) % notes, ""));
    let store = Arc::new(Counting::default());
    store.commit(Commit::by(Actor::Host).with_all((0..notes).map(note))).await.unwrap();
    store.write("old/index.md", "[[0]]").await.unwrap();
    store
}

#[tokio::test]
async fn consolidating_reads_no_more_of_a_large_store() {
    let mut reads = Vec::new();
    for notes in [1100, 3300] {
        let store = store_of(notes).await;
        store.write("MEMORY.md", "- [Old](old/index.md)\n- [Db](db.md)\n").await.unwrap();
        store.write("db.md", "The database port is 5432.\n").await.unwrap();
        store.write("guide.md", "See [[db]].").await.unwrap();
        let (search, transcripts) = (Search::new(store.clone()), Transcripts::new(Arc::new(MemoryStore::default())));
        transcripts.append("s1", [Event::user("db => The database port is 5433.")]).await.unwrap();
        search.refresh().await.unwrap();
        let model = editing(|r| match material(r).contains("5432") {
            true => json!([
                { "path": "ports.md", "text": "The database port is 5433.\n[[guide]]", "cite": ["f1"],
                  "remove": [id_of(r, "5432")], "why": "it moved" },
            ]),
            false => json!([]),
        });
        let dreams = Dreams::new(store.clone()).with_transcripts(transcripts).with_search(search);
        store.take_reads();
        let options = Options { auto_apply: true, ..Options::default() };
        let job = dreams.run(&Consolidate::new(Arc::new(model)), options).await.unwrap();
        reads.push(store.take_reads());
        assert_eq!(job.review, Some(Review::Applied), "{:?}", dreams.proposal(&job.id).await);
        assert_eq!(store.read("guide.md").await.unwrap().text, "See [[ports]].");
    }
    assert!(reads[1] < reads[0] + 200, "{reads:?}");
}

#[tokio::test]
async fn a_wiki_reads_no_more_of_a_large_source() {
    let mut reads = Vec::new();
    for notes in [2100, 4200] {
        let source = store_of(notes).await;
        let model = Arc::new(ScriptedModel::new(|_| Ok(json!({ "tasks": [] }).to_string())));
        source.take_reads();
        let (_, proposal) = Bed::with(&[]).await.propose(&Wiki::new(model, source.clone()).rounds(1).share(1.0)).await;
        reads.push(source.take_reads());
        assert!(proposal.remarks[0].contains("at most 0.00 times its sources"), "{proposal:?}");
    }
    assert_eq!(reads[0], reads[1]);
}
