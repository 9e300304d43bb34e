//! Seeing what an undo will touch.

use dreamstore::{Actor, Change, Commit, Store, StoreExt, history};

use crate::{by_ada, store_of};

#[tokio::test]
async fn a_preview_changes_nothing_and_is_what_the_undo_then_does() {
    let store = store_of(&[("edited.md", "a\nb\n"), ("gone.md", "c\n")]).await;
    let write = |path: &str, text| Change::write(path.parse().unwrap(), text);
    let gone = Change::delete(store.memory_at("gone.md").await.unwrap());
    let work = Commit::by(Actor::session("s1")).with_all([write("edited.md", "A\nB\n"), write("new.md", "d\n"), gone]);
    let work = store.commit(work).await.unwrap().commit_id;
    let before = store.write("edited.md", "A\ntheirs\n").await.unwrap().position();

    let preview = store.preview_revert(work).await.unwrap();
    assert_eq!(store.status().await.unwrap().position(), before);
    assert_eq!((preview.files.len(), preview.left.len()), (3, 1));
    let undone = history::revert(&store, work, by_ada()).await.unwrap();
    assert_eq!(history::diff_store(&store, before, undone.position).await.unwrap(), preview.files);
    assert_eq!(undone.left, preview.left);
    assert_eq!(store.preview_revert(work).await.unwrap().files, []);
}
