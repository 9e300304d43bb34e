use std::sync::Arc;

use dreamstore::{
    Actor, Change, Evidence, MemoryPath, Query, Source, Store, StoreExt,
    dream::{Consolidate, Limits, Options, Review, Selection},
    transcript::Event,
};
use serde_json::json;

use crate::{Bed, Edits, script, write};

/// Every version of everything, the library's own records included.
async fn stored(bed: &Bed) -> String {
    let versions = bed.store.versions(&Query { space: None, limit: 1000, ..Query::default() }).await.unwrap();
    bed.store.load(versions).await.unwrap().into_iter().map(|memory| memory.text).collect()
}

#[tokio::test]
async fn a_forgotten_transcript_leaves_nothing_in_a_dream_that_read_it() {
    for calls in [2, 100] {
        let bed = Bed::with(&[]).await;
        bed.record("chat-1", 1, [Event::user("t => Deploys use make ship.")]).await;
        bed.record("chat-2", 2, [Event::user("t => Backups go to plumtiger.")]).await;
        let model = script::editing(|request| {
            let mut edits = script::file(request);
            edits.as_array_mut().unwrap().push(json!({ "path": "uncited.md", "text": "It is all in plumtiger." }));
            edits
        });
        let options = Options { limits: Limits { calls, ..Limits::default() }, ..Options::default() };
        let job = bed.dreams.run(&Consolidate::new(Arc::new(model)), options).await.unwrap();
        assert!(stored(&bed).await.contains("plumtiger"));

        bed.store.forget_transcript("chat-2", Actor::Host).await.unwrap();
        let left = stored(&bed).await;
        assert!(!left.contains("plumtiger") && !left.contains("Backups"), "{left}");
        assert_eq!(bed.dreams.exchanges(&job.id).await.unwrap(), []);
        if calls == 100 {
            assert_eq!(bed.dreams.apply(&job.id, &Selection::all()).await.unwrap().review, Some(Review::Applied));
            assert_eq!(Vec::from_iter(bed.notes().await.into_keys()), ["/Deploys.md", "/MEMORY.md"]);
        }
    }
}

#[tokio::test]
async fn the_changes_that_need_a_forgotten_one_go_with_it() {
    let bed = Bed::with(&[("b.md", "Keep.\nPort 5432\n")]).await;
    bed.record("chat", 1, [Event::user("Tea at noon")]).await;
    let source = Source::Event { session: "chat".into(), event: "@0".into() };
    let quote = Evidence { line: "Tea".into(), quote: "Tea".into(), source, said_at: None, tool_output: false };
    let edits: [Change; 4] = [
        write("tea.md", "# Drinks\nTea\n").citing([quote]),
        write("MEMORY.md", "- [Drinks](tea.md)\n"),
        write("b.md", "Keep.\n"),
        write("ports.md", "Port 5432\n"),
    ];
    let (job, proposal) = bed.propose(&Edits(edits.into())).await;
    assert_eq!((proposal.files.len(), proposal.changes.len()), (4, 5), "{proposal:?}");
    bed.store.forget_transcript("chat", Actor::Host).await.unwrap();
    assert_eq!(bed.dreams.proposal(&job.id).await.unwrap().forgotten, [3, 4, 5]);
    assert_eq!(bed.dreams.job(&job.id).await.unwrap().waiting, 2);
    let applied = bed.dreams.apply(&job.id, &Selection::all()).await.unwrap().applied;
    assert_eq!(applied, ["b.md", "ports.md"].map(|path| path.parse::<MemoryPath>().unwrap()));
}
