use dreamstore::{
    Actor, Change, Error, MemoryPath, Query, Store, StoreExt,
    dream::{Dream, Options, Review, Selection, Tidy},
    erase::{Erasure, Needle},
};

use crate::{Bed, Cited, delete, write};

fn only(path: &str) -> Selection {
    Selection::files([path.parse().unwrap()])
}

#[tokio::test]
async fn applying_merges_with_later_writes_in_one_commit_and_can_be_reverted() {
    let bed = Bed::with(&[("a.md", "one\ntwo\n")]).await;
    let (job, _) = bed.propose(&Cited(vec![write("a.md", "zero\none\ntwo\n"), write("new.md", "dreamed\n")])).await;
    bed.store.write("a.md", "one\ntwo\nthree\n").await.unwrap();
    bed.store.rename("a.md", "b.md").await.unwrap();
    bed.store.write("new.md", "live\n").await.unwrap();
    let live = bed.notes().await;
    for _ in 0..2 {
        assert_eq!(bed.dreams.apply(&job.id, &Selection::all()).await.unwrap().review, Some(Review::Applied));
    }
    assert_eq!(bed.text("b.md").await, "zero\none\ntwo\nthree\n");
    assert_eq!(bed.text("new.md").await.lines().count(), 2);
    let dreamed = Query { actor: Some(Actor::Dream(job.id.as_str().into())), ..Query::default() };
    let dreamed = bed.store.versions(&dreamed).await.unwrap();
    assert!(dreamed.len() == 2 && dreamed[0].commit_id == dreamed[1].commit_id);
    assert!(bed.dreams.discard(&job.id).await.is_err());
    bed.dreams.revert(&job.id, Actor::Host).await.unwrap();
    assert_eq!((bed.notes().await, bed.dreams.job(&job.id).await.unwrap().review), (live, Some(Review::Reverted)));
}

#[tokio::test]
async fn a_conflict_names_its_file_and_the_others_can_still_be_applied() {
    let path = |text: &str| text.parse::<MemoryPath>().unwrap();
    for (dreamed, live) in [
        (write("a.md", "colour red"), write("a.md", "colour green")),
        (write("a.md", "colour red"), delete("a.md")),
        (delete("a.md").because("stale"), write("a.md", "colour blue\nmore")),
        (delete("a.md").because("stale"), write("other.md", "[[a]]")),
        (write("a.md", "colour blue\n[[other]]"), Change::rename(path("other.md"), path("moved.md"))),
    ] {
        let bed = Bed::with(&[("a.md", "colour blue"), ("other.md", "")]).await;
        let (job, _) = bed.propose(&Cited(vec![dreamed, write("b.md", "fine")])).await;
        bed.store.change(live).await.unwrap();
        let before = bed.notes().await;
        let error = bed.dreams.apply(&job.id, &Selection::all()).await.unwrap_err();
        assert!(matches!(error, Error::Conflict(_)) && error.to_string().contains("/a.md"), "{error}");
        assert_eq!(bed.notes().await, before);
        assert_eq!(bed.dreams.apply(&job.id, &only("b.md")).await.unwrap().review, Some(Review::Open));
        assert_eq!(bed.text("b.md").await, "fine");
    }
}

#[tokio::test]
async fn a_duplicate_is_not_deleted_once_the_note_that_was_kept_has_changed() {
    let bed =
        Bed::with(&[("MEMORY.md", "[a](a.md)"), ("a.md", "Prefer small commits"), ("b.md", "Prefer small commits")])
            .await;
    let (job, _) = bed.propose(&Tidy).await;
    bed.store.write("a.md", "Something else").await.unwrap();
    assert!(bed.dreams.apply(&job.id, &Selection::all()).await.unwrap_err().is_conflict());
}

#[tokio::test]
async fn half_of_a_move_is_refused() {
    let bed = Bed::with(&[("a.md", "Keep.\nPort 5432\n")]).await;
    let (job, _) = bed.propose(&Cited(vec![write("a.md", "Keep.\n"), write("b.md", "Port 5432\n")])).await;
    assert!(bed.dreams.apply(&job.id, &only("a.md")).await.unwrap_err().is_conflict());
    bed.dreams.apply(&job.id, &only("b.md")).await.unwrap();
    assert_eq!(bed.dreams.apply(&job.id, &only("a.md")).await.unwrap().review, Some(Review::Applied));
}

#[tokio::test]
async fn a_redacted_base_is_not_brought_back() {
    let bed = Bed::with(&[("a.md", "password hunter2\n")]).await;
    let leak = bed.store.read("a.md").await.unwrap().record.id;
    let (job, _) = bed.propose(&Cited(vec![write("a.md", "password hunter2\nmore\n")])).await;
    bed.store.write("a.md", "clean\n").await.unwrap();
    bed.store.redact(leak, Actor::Host).await.unwrap();
    bed.dreams.apply(&job.id, &Selection::all()).await.unwrap();
    assert_eq!(bed.text("a.md").await, "clean\nmore\n");
    assert!(!bed.dreams.proposal(&job.id).await.unwrap().diff().contains("hunter2"));
}

#[tokio::test]
async fn a_change_to_a_note_that_was_erased_from_applies_without_the_erased_text() {
    let bed = Bed::with(&[("a.md", "mascot hunter2\n"), ("b.md", "mascot hunter2\n")]).await;
    let edits = vec![write("a.md", "mascot hunter2\nmore\n"), write("b.md", "the mascot is hunter2\n")];
    let (job, _) = bed.propose(&Cited(edits)).await;
    bed.store.erase(&Erasure::of(Needle::text("hunter2").unwrap())).await.unwrap();
    assert!(!format!("{:?}", bed.dreams.proposal(&job.id).await.unwrap()).contains("hunter"));
    bed.dreams.apply(&job.id, &Selection::all()).await.unwrap();
    assert_eq!(bed.text("a.md").await, "mascot [erased]\nmore\n");
    assert_eq!(bed.text("b.md").await, "the mascot is [erased]\n");
}

#[tokio::test]
async fn a_proposal_that_an_erasure_has_not_reached_is_refused() {
    let bed = Bed::with(&[("a.md", "mascot hunter2\n")]).await;
    let leak = bed.store.read("a.md").await.unwrap().record.id;
    let (job, _) = bed.propose(&Cited(vec![write("a.md", "the mascot is hunter2\n")])).await;
    bed.store.change(write("a.md", "mascot [erased]\n").because("[erased]")).await.unwrap();
    bed.store.redact(leak, Actor::Host).await.unwrap();
    assert!(bed.dreams.apply(&job.id, &Selection::all()).await.unwrap_err().is_conflict());
}

#[tokio::test]
async fn chained_passes_can_be_saved_as_a_new_store() {
    let bed = Bed::with(&[("a.md", "1")]).await;
    let (job, _) = bed.propose(&Cited(vec![write("b.md", "2")]).then(Tidy)).await;
    let saved = bed.store.save_dream_as(&job.id, "dreamed").await.unwrap();
    assert_eq!(saved.read("MEMORY.md").await.unwrap().text, "- [a.md](a.md)\n- [b.md](b.md)\n");
    assert_eq!((bed.notes().await.len(), bed.workspace.stores().await.unwrap().len()), (1, 2));
    bed.dreams.discard(&job.id).await.unwrap();
    assert!(bed.dreams.apply(&job.id, &Selection::all()).await.is_err());
}

#[tokio::test]
async fn what_passes_applies_itself_and_the_rest_waits() {
    let bed = Bed::with(&[]).await;
    let auto = Options { auto_apply: true, ..Options::default() };
    let job = bed.dreams.run(&Cited(vec![write("a.md", "1"), write("b.md", "[[dead]]")]), auto).await.unwrap();
    assert_eq!((job.review, job.waiting), (Some(Review::Open), 1));
    assert_eq!(Vec::from_iter(bed.notes().await), [("/a.md".into(), "1".into())]);
}
