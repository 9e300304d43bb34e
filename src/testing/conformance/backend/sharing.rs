//! Several handles on one store, and what a backend has to keep beside the versions.

use futures_util::future::join_all;

use super::{Backends, open_both};
use crate::{
    Actor, Change, Commit, Error, Listing, Result, StoreExt, StoreUsage,
    backend::Open,
    testing::conformance::{assert_refused, path, paths},
};

pub async fn every_handle_sees_each_commit(backends: Backends) -> Result<()> {
    let mut handles = open_both(&backends, "s").await?.to_vec();
    handles.push(backends[0].open("s", Open::Existing).await?);
    let mut last = None;
    for (round, writer) in handles.iter().cycle().take(9).enumerate() {
        let written = writer.write_if("a", round.to_string(), last).await?;
        for reader in &handles {
            // Whichever kind of read comes first has to notice the commit.
            match round / 3 {
                0 => assert_eq!(reader.read("a").await?.record, written),
                1 => assert_eq!(reader.list(&Listing::default()).await?, std::slice::from_ref(&written)),
                _ => assert_eq!(reader.latest(written.memory_id).await?.as_ref(), Some(&written)),
            }
            assert_eq!(reader.status().await?.cursor, (&written).into());
            assert_refused!(reader.write_if("a", "stale", last).await, PreconditionFailed);
        }
        last = Some(written.id);
    }
    Ok(())
}

pub async fn every_handle_loses_redacted_text(backends: Backends) -> Result<()> {
    let handles = open_both(&backends, "s").await?;
    let leak = handles[0].write("a", "hunter2").await?;
    handles[0].write("a", "see the vault").await?;
    for handle in &handles {
        assert_eq!(handle.read_version(leak.id).await?.text, "hunter2");
    }
    handles[0].redact(leak.id, Actor::Host).await?;
    for handle in &handles {
        assert_eq!(handle.contents(&[leak.id]).await?, [None]);
        assert_refused!(handle.read_version(leak.id).await, Redacted);
    }
    Ok(())
}

pub async fn a_refused_commit_holds_up_no_other(backends: Backends) -> Result<()> {
    let [store, other] = open_both(&backends, "s").await?;
    // These are sent together, so a backend that batches has to plan each on top of the others.
    let commits = (0..40).map(|n| {
        let (draft, name) = (path(&format!("draft{n}")), path(&format!("{}", n / 2)));
        store.commit(Commit::from(Change::create(draft.clone(), n.to_string())).with(Change::rename(draft, name)))
    });
    let outcomes = join_all(commits).await;
    for (name, pair) in outcomes.chunks(2).enumerate() {
        let winner = match pair {
            [Ok(_), Err(Error::PathTaken { .. })] => 2 * name,
            [Err(Error::PathTaken { .. }), Ok(_)] => 2 * name + 1,
            other => panic!("wanted one commit to take the path and one to be refused, got {other:?}"),
        };
        assert_eq!(other.read(name.to_string()).await?.text, winner.to_string());
    }
    assert_eq!(other.verify().await?.position, 20);
    Ok(())
}

pub async fn a_commit_id_outlives_its_versions(backends: Backends) -> Result<()> {
    let [store, other] = open_both(&backends, "s").await?;
    let first = Commit::from(Change::write(path("a"), "old"));
    store.commit(first.clone()).await?;
    let current = store.write("a", "new").await?;
    store.change(Change::prune_before(current.id)).await?;
    store.purge().await?;
    for handle in [store, other] {
        assert_eq!(handle.commit(first.clone()).await?.position, 1);
        assert_eq!(handle.read("a").await?.record, current);
    }
    Ok(())
}

pub async fn usage_is_stored_with_each_commit(backends: Backends) -> Result<()> {
    let [store, other] = open_both(&backends, "s").await?;
    let expect = async |notes, note_bytes, history_bytes| {
        let wanted = StoreUsage { notes, note_bytes, history_bytes, ..StoreUsage::default() };
        other.status().await.map(|status| assert_eq!(status.usage(), Some(wanted)))
    };
    let first = store.write("a", "1").await?;
    store.write("a", "22").await?;
    store.write("b", "4444").await?;
    expect(2, 6, 1).await?;
    let moved = other.rename("a", "c").await?;
    store.delete("b").await?;
    expect(1, 2, 7).await?;
    store.redact(first.id, Actor::Host).await?;
    expect(1, 2, 6).await?;
    store.change(Change::prune_before(moved.id)).await?;
    expect(1, 2, 4).await?;
    assert_eq!(paths(&other, Listing::default()).await?, ["/c"]);
    Ok(())
}
