//! Forgetting and scanning in a store that is not a workspace's, and so has no forks or search index.

use std::collections::BTreeSet;

use super::{
    forget::Forgotten,
    needle::Needle,
    places::Places,
    scan::{Leak, Scanned},
    subject::{Traces, memories_at, memories_in},
};
use crate::{Actor, IntoPath, MemoryId, Prefix, Result, Store, secrets::Secrets, transcript::Transcripts};

/// Deletes the memory at `path` and redacts all its history, returning once the bytes are gone. Those
/// that were deleted at that path earlier go too.
pub async fn forget_memory(store: &dyn Store, path: impl IntoPath, actor: Actor) -> Result<Forgotten> {
    forget_memories(store, &memories_at(store, path.into_path()?).await?, actor).await
}

/// [Forgets](forget_memory) every memory in `folder`, at any depth, and those that were deleted there.
/// One that was moved out of it stays.
pub async fn forget_folder(store: &dyn Store, folder: &Prefix, actor: Actor) -> Result<Forgotten> {
    forget_memories(store, &memories_in(store, folder).await?, actor).await
}

async fn forget_memories(store: &dyn Store, memories: &BTreeSet<MemoryId>, actor: Actor) -> Result<Forgotten> {
    let (traces, mut forgotten) = (Traces::of_memories(store, memories).await?, Forgotten::default());
    Places::default().with_notes(store, None).forget(&traces, &actor, &mut forgotten).await.map(|()| forgotten)
}

/// Removes a transcript, and the quotes of it in `notes`, returning once the bytes are gone. Its id
/// can never be recorded or imported again.
pub async fn forget_transcript(
    transcripts: &Transcripts,
    id: &str,
    notes: &dyn Store,
    actor: Actor,
) -> Result<Forgotten> {
    let (traces, events) = Traces::of_transcript(transcripts.store(), id).await?;
    let places = Places::default().with_transcripts(Ok(transcripts.store())).with_notes(notes, None);
    let mut forgotten = Forgotten { events, ..Forgotten::default() };
    places.forget(&traces, &actor, &mut forgotten).await.map(|()| forgotten)
}

/// The secrets in a store's synced folders, and then in its notes, history, transcripts and records,
/// newest first. One that runs through many versions of a note is given once.
pub async fn scan(store: &dyn Store, secrets: &Secrets) -> Result<Vec<Leak>> {
    let (needle, mut scanned) = (Needle::secrets(secrets.clone()), Scanned::default());
    Places::default().with_notes(store, None).scan(&needle, &mut scanned).await.map(|()| scanned.leaks)
}
