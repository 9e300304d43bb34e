//! The processes of a simulation. Each gives back its last handle.

use std::sync::Arc;

use dreamstore::{
    Actor, Change, Commit, Error, Listing, Query, Record, Result, Sha256, Store, StoreExt, backend::Open,
};
use tokio::time::{sleep, timeout};

use super::{Edit, Map, Process, Told, World, tolerate};
use crate::{holding, objects};

impl Edit {
    fn change(&self) -> Change {
        let at = |path: &String| path.parse::<dreamstore::MemoryPath>().unwrap();
        match self {
            Self::Write { path, text } => Change::write(at(path), text),
            Self::Replace { path, old, text } => Change::write(at(path), text).when(Sha256::of(old)),
            Self::Rename { from, to } => Change::rename(at(from), at(to)),
            Self::Delete { path } => Change::delete(at(path)),
        }
    }
}

async fn invent(world: &World, store: &dyn Store, text: String) -> Edit {
    let first = world.below(5);
    let (path, other) = (format!("/{first}"), format!("/{}", (first + 1 + world.below(4)) % 5));
    match world.below(10) {
        0 => Edit::Delete { path },
        1 => Edit::Rename { from: path, to: other },
        2..=4 => match tolerate(store.get(&path).await).flatten() {
            Some(seen) => Edit::Replace { path, old: seen.text, text },
            None => Edit::Write { path, text },
        },
        _ => Edit::Write { path, text },
    }
}

/// Writers make the checkpoints too, every few commits.
pub async fn write(world: Arc<World>, name: usize) -> Process {
    let mut process = world.start(Open::Create).await;
    for round in 0..5 {
        sleep(world.time_below(300)).await;
        let send = |caller| send(&world, &process.store, format!("{name}.{round}.{caller}"));
        tokio::join!(send(0), send(1));
        if world.below(5) == 0 {
            world.crash(&mut process).await;
        }
    }
    process
}

async fn send(world: &World, store: &dyn Store, name: String) {
    let mut edits = Vec::new();
    for n in 0..=world.below(3) {
        edits.push(invent(world, store, format!("<text {name}.{n}>")).await);
    }
    let changes = edits.iter().enumerate().map(|(n, edit)| edit.change().because(format!("<message {name}.{n}>")));
    let commit = Commit::by(Actor::session(&name)).with_all(changes);
    let mut told = Told::NotApplied;
    for _ in 0..=world.below(3) {
        let patience = world.time_below(if world.below(5) == 0 { 60 } else { 600_000 });
        match timeout(patience, store.commit(commit.clone())).await {
            Ok(Ok(receipt)) => {
                assert!(!matches!(told, Told::Applied(at) if at != receipt.position), "a repeat got another receipt");
                told = Told::Applied(receipt.position);
                let acknowledged = &mut world.story.lock().unwrap().acknowledged;
                *acknowledged = receipt.position.max(*acknowledged);
            }
            Ok(Err(Error::PreconditionFailed { .. } | Error::PathTaken { .. } | Error::NotFound(_))) => {
                assert!(!matches!(told, Told::Applied(_)), "a repeat was refused");
            }
            Ok(Err(Error::OutcomeUnknown { .. })) | Err(_) if told == Told::NotApplied => told = Told::Nothing,
            Ok(failed) => drop(tolerate(failed)),
            Err(_) => {}
        }
    }
    world.story.lock().unwrap().commits.insert(commit.id(), (edits, told));
}

pub async fn read(world: Arc<World>) -> Process {
    world.start(Open::Create).await;
    let process = world.start(Open::ReadOnly).await;
    for _ in 0..6 {
        sleep(world.time_below(1000)).await;
        tolerate(look(&world, &process.store).await);
    }
    process
}

async fn look(world: &World, store: &dyn Store) -> Result<()> {
    let (floor, erased) = {
        let story = world.story.lock().unwrap();
        (story.acknowledged, story.erased.iter().map(|(id, _)| *id).collect::<Vec<_>>())
    };
    assert!(store.contents(&erased).await?.iter().all(Option::is_none), "erased content was served");
    let position = store.status().await?.position();
    assert!(position >= floor, "a read missed an acknowledged commit");
    let memories = store.load(store.list(&Listing { at: Some(position), ..Listing::default() }).await?).await?;
    let view: Map = memories.into_iter().map(|memory| (memory.path.to_string(), memory.text)).collect();
    world.story.lock().unwrap().views.push((position, view));
    Ok(())
}

pub async fn erase(world: Arc<World>) -> Process {
    let mut process = world.start(Open::Create).await;
    for _ in 0..4 {
        sleep(world.time_below(800)).await;
        let Some(Some(texts)) = tolerate(redact_one(&world, &process.store).await) else { continue };
        let before = objects(&world.server).await;
        // An eraser that gives up or crashes leaves the purge to the next open.
        let patience = world.time_below(if world.below(3) == 0 { 150 } else { 600_000 });
        if timeout(patience, process.store.purge()).await.ok().and_then(tolerate).is_none() {
            world.crash(&mut process).await;
        }
        // A stalled process can upload an old copy afterwards; the judge looks for those.
        let mut after = objects(&world.server).await;
        after.retain(|key, _| before.contains_key(key));
        texts.iter().for_each(|text| assert_eq!(holding(&after, text), [""; 0], "{text} outlived its purge"));
    }
    process
}

/// Redacts an old version, and gives the texts that only it held.
async fn redact_one(world: &World, store: &dyn Store) -> Result<Option<Vec<String>>> {
    let log = store.versions(&Query::default()).await?;
    let replaced = |old: &&Record| old.content_sha256.is_some() && log.iter().any(|new| new.previous == Some(old.id));
    let candidates: Vec<_> = log.iter().filter(replaced).collect();
    // Often among the newest, so that both erasers want one pack.
    let Some(&victim) = candidates.get(world.below(4)) else { return Ok(None) };
    let mut texts: Vec<_> = victim.message.iter().map(ToString::to_string).collect();
    if log.iter().filter(|other| other.content_sha256 == victim.content_sha256).count() == 1 {
        texts.extend(store.load(vec![victim.clone()]).await?.pop().map(|memory| memory.text));
    }
    store.commit(Change::redact(victim.id).into()).await?;
    world.story.lock().unwrap().erased.push((victim.id, texts.clone()));
    Ok(Some(texts))
}
