//! Where transcripts keep text, and how one is removed for good.

use futures_util::TryStreamExt;

use super::{Details, chunk, folders::relist};
use crate::{
    Actor, Change, Commit, Error, Listing, MemoryId, Record, Result, Store, StoreExt,
    records::{Fixed, RecordKind},
    store::{Action, Redact, batches},
};

/// Changing an id would let an import add the text again.
pub(crate) const IDS: Fixed = Fixed {
    fields: &["id"],
    place: "the id of a transcript or an event",
    reason: "ids keep an import from adding events again; forget that transcript, then erase again",
};

pub(crate) const CHUNKS: RecordKind = RecordKind {
    folder: "system:/transcripts/",
    fixed: Some(IDS),
    check: |chunk| chunk::decode(&chunk.path, &chunk.text, |_| true).map(drop),
    ..RecordKind::PLAIN
};

/// These are empty, and named after transcripts. An import makes a missing one again.
pub(crate) const ROOTS: RecordKind =
    RecordKind { folder: "system:/transcript-roots/", is_hosts: |_| true, ..RecordKind::PLAIN };

/// These are empty too, and list the transcripts of each folder.
pub(crate) const LISTED: RecordKind = RecordKind { folder: "system:/transcript-folders/", ..ROOTS };

/// Shows `read` the text of each event that can still be read, and counts the events. Fails with
/// [`Error::NotFound`] unless the transcript is there or was forgotten.
pub(crate) async fn read_texts(store: &dyn Store, id: &str, mut read: impl FnMut(&str)) -> Result<u64> {
    let chunks: Vec<_> = store.walk(chunk::folder(id)?).try_collect().await?;
    if chunks.is_empty() && store.head(&chunk::tombstone(id)?, None).await?.is_none() {
        return Err(Error::NotFound(format!("transcript {id:?}")));
    }
    // A damaged chunk holds at least one event.
    let firsts = chunks.iter().filter_map(|chunk| chunk::locate(chunk.path.as_ref()?));
    let mut count = firsts.map(|(_, first)| first + 1).max().unwrap_or(0);
    for batch in batches(chunks) {
        for chunk in store.load_sound(batch).await?.memories {
            for event in chunk::decode(&chunk.path, &chunk.text, |_| true).unwrap_or_default() {
                read(&event.text);
                count = count.max(event.number + 1);
            }
        }
    }
    Ok(count)
}

/// Removes a transcript's events unread, and keeps its id from being used again. Gives the record of
/// its details, if it has one, which has to go with all its history.
pub(crate) async fn remove(store: &dyn Store, id: &str, actor: &Actor) -> Result<Option<MemoryId>> {
    super::write_tombstone(store, id, actor).await?;
    loop {
        let chunks = store.list(&Listing::of(chunk::folder(id)?)).await?;
        if chunks.is_empty() {
            unlist(store, id).await?;
            return crate::error::if_found(store.memory_at(chunk::details_path(id)?).await);
        }
        // The paths stay, since they tell followers which transcript went.
        let remove = |chunk: &Record| {
            [Change::delete(chunk.memory_id).when(chunk.id), Action::Redact(chunk.id, Redact::Content).into()]
        };
        match store.commit(Commit::by(actor.clone()).with_all(chunks.iter().flat_map(remove))).await {
            Ok(_) | Err(Error::PreconditionFailed { .. }) => {}
            Err(error) => return Err(error),
        }
    }
}

/// The transcripts that were [removed](remove), and whose details are still there.
pub(crate) async fn removed_with_details(store: &dyn Store) -> Result<Vec<String>> {
    let (mut ids, mut records) = (Vec::new(), store.walk(chunk::details_root()));
    while let Some(record) = records.try_next().await? {
        if let Some(id) = chunk::named_by(&record)
            && store.head(&chunk::tombstone(&id)?, None).await?.is_some()
        {
            ids.push(id);
        }
    }
    Ok(ids)
}

async fn unlist(store: &dyn Store, id: &str) -> Result<()> {
    let details = store.load_sound(Vec::from_iter(store.head(&chunk::details_path(id)?, None).await?)).await?.memories;
    let Some(folder) = details.first().and_then(|record| Details::of(record).folder) else { return Ok(()) };
    let changes = relist(store, id, Some(&folder), None).await?;
    store.commit(Commit::by(Actor::Host).with_all(changes)).await.map(drop)
}
