//! A copy up to one position, which then goes its own way.

use futures_util::TryStreamExt;

use super::{copy::Copier, detached::synced_folders};
use crate::{
    Actor, Change, Commit, CommitId, Error, MemoryId, MemoryPath, Operation, Position, Prefix, Query, Record, Result,
    Store, StoreExt, VersionId,
    error::if_found,
    store::{Action, PAGE, Redact},
};

/// Fills the empty store `to` with the history of `from` up to position `at`, or up to now, and
/// returns that position.
///
/// What was redacted or pruned since stays gone: a memory whose version at `at` has been redacted is
/// deleted in the fork. The fork is not archived, and has none of the source's dreams
/// or synced folders.
pub async fn fork(from: &dyn Store, at: Option<Position>, to: &dyn Store) -> Result<Position> {
    if to.status().await?.position() > 0 {
        return Err(Error::Conflict("a fork needs an empty store".into()));
    }
    let mut copier = Copier::new(from, to).await?;
    let at = at.unwrap_or(copier.began);
    from.status().await?.check_readable(at)?;
    copier.copy_through(at).await?;
    follow_removals(from, at, at, to).await?;
    if to.status().await?.settings.archived {
        to.configure(|settings| settings.archived = false).await?;
    }
    delete_records(to, synced_folders()?).await?;
    // Their record of what was read is about transcripts that the fork does not have.
    delete_records(to, MemoryPath::system("dreams")?.as_folder()).await?;
    Ok(at)
}

async fn delete_records(store: &dyn Store, folder: Prefix) -> Result<()> {
    let mut records = store.walk(folder).try_chunks(PAGE);
    while let Some(page) = records.try_next().await.map_err(|failed| failed.1)? {
        let deletions = page.iter().map(|record| Change::delete(record.memory_id));
        store.commit(Commit::by(Actor::Host).with_all(deletions)).await?;
    }
    Ok(())
}

/// Removes from `to`, which shares the history of `from` up to `shared`, whatever `from` has removed
/// from that history after position `since`.
pub(crate) async fn follow_removals(from: &dyn Store, shared: Position, since: Position, to: &dyn Store) -> Result<()> {
    let is_shared = |marker: &Record| marker.previous.is_some_and(|about| about.position() <= shared);
    for operation in [Operation::Pruned, Operation::Redacted] {
        let mut pages = from.pages(Query::markers(operation, since));
        while let Some(mut page) = pages.try_next().await? {
            page.retain(is_shared);
            if operation == Operation::Pruned {
                prune(page, shared, to).await?;
            } else {
                for marker in page {
                    redact(from, marker, to).await?;
                }
            }
        }
    }
    copy_tombstones(from, to).await?;
    to.purge().await
}

/// Without those made since the fork's position, an import could bring the removed text into it.
async fn copy_tombstones(from: &dyn Store, to: &dyn Store) -> Result<()> {
    let mut records = from.memories(MemoryPath::system("tombstones")?.as_folder());
    while let Some(record) = records.try_next().await? {
        if to.head(&record.path, None).await?.is_none() {
            to.commit(Commit::from(Change::write(record.path, record.text)).dated(record.record.created_at)).await?;
        }
    }
    Ok(())
}

/// Repeats prune markers under new ids. The fork needs them even where the versions were gone
/// before it began, since they set its horizon.
async fn prune(markers: Vec<Record>, shared: Position, to: &dyn Store) -> Result<()> {
    let (now, commit_id) = (to.status().await?.position(), CommitId::unique());
    let renumber = |(index, marker)| {
        let id = VersionId::new(now.max(shared) + 1, index, commit_id);
        Action::Copy(Box::new(Record { id, commit_id, memory_id: MemoryId(id), ..marker }), None).into()
    };
    let commit = Commit::by(Actor::Host).with_id(commit_id).with_all(markers.into_iter().enumerate().map(renumber));
    to.commit(commit).await.map(drop)
}

async fn redact(from: &dyn Store, marker: Record, to: &dyn Store) -> Result<()> {
    let Some(id) = marker.previous else { return Ok(()) };
    let (Some(source), Some(own)) = (if_found(from.version(id).await)?, if_found(to.version(id).await)?) else {
        return Ok(());
    };
    let depth = match (&source.redacted_at, &source.path) {
        (None, _) => Redact::Annotations,
        (Some(_), Some(_)) => Redact::Content,
        (Some(_), None) => Redact::Everything,
    };
    let commit = || Commit::for_erasure(marker.created_by.clone()).dated(marker.created_at);
    let mut redacted = vec![id];
    if depth > Redact::Annotations && own.is_live() && to.latest(own.memory_id).await?.is_some_and(|last| last.id == id)
    {
        let deletion = to.commit(commit().with(Change::delete(own.memory_id))).await?.into_version()?;
        // A deletion keeps the path that it freed.
        redacted.extend((depth == Redact::Everything).then_some(deletion.id));
    } else if own == source {
        return Ok(());
    }
    to.commit(commit().with_all(redacted.into_iter().map(|id| Action::Redact(id, depth).into()))).await.map(drop)
}
