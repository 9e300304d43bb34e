//! Making a batch of commits durable: plan, upload, create the next slot, and again if that is lost.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use tokio::time::Instant;

use super::{
    format::{MOST_PACK_BYTES, Pack, Removal, Row},
    log::Amended,
    store::Shared,
    turns::Turns,
};
use crate::{
    Commit, Error, Position, Receipt, Result, Status, VersionId,
    backend::BatchWriter,
    rules::{Batch, Body, Step},
};

/// Planning one change takes about as long as hashing this much.
const BYTES_PER_CHANGE: u64 = 2048;

pub(super) struct Committer {
    shared: Arc<Shared>,
    turns: Turns,
    has_written: bool,
}

#[async_trait]
impl BatchWriter for Committer {
    async fn write(&mut self, commits: Arc<[Commit]>) -> Result<Vec<Result<Receipt>>> {
        // A process that commits once and exits would cut a checkpoint in the background short.
        if !std::mem::replace(&mut self.has_written, true) {
            self.shared.checkpoint_if_nearly_due().await;
        }
        self.try_all(&commits).await
    }
}

impl Committer {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { turns: Turns::new(shared.log.writer), shared, has_written: false }
    }

    /// Plans against the index as it is: winning the next slot proves that it was up to date.
    async fn try_all(&mut self, commits: &Arc<[Commit]>) -> Result<Vec<Result<Receipt>>> {
        let shared = self.shared.clone();
        let (mut caught_up, mut waited) = (false, false);
        loop {
            let began = Instant::now();
            let Batch { base, status, steps, outcomes } = plan(&shared, commits.clone()).await?;
            if steps.is_empty() {
                if caught_up {
                    return shared.log.check_exists().await.map(|()| outcomes);
                }
            } else if !waited && self.turns.must_wait(&shared.log.latest()) {
                self.turns.wait(&shared.log).await?;
                shared.adopt(shared.log.latest(), Vec::new()).await?;
                waited = true;
                continue;
            } else {
                let amended = self.store(base, status, steps).await?;
                self.turns.record(matches!(amended, Amended::Written(_)), began.elapsed());
                match amended {
                    Amended::Written(_) => return Ok(outcomes),
                    Amended::Outdated => waited = false,
                    Amended::Unknown(error) => {
                        let unknown = |commit: &Commit| Error::outcome_unknown(commit.id, error.clone());
                        return Ok(commits.iter().map(|commit| Err(unknown(commit))).collect());
                    }
                }
            }
            shared.catch_up().await?;
            caught_up = true;
        }
    }

    async fn store(&self, base: Position, status: Status, steps: Vec<Step>) -> Result<Amended> {
        let shared = &self.shared;
        let Some(contents) = contents_of(shared, &steps).await? else { return Ok(Amended::Outdated) };
        let packs = pack(base, steps, &contents);
        let added = packs.len() as u32;
        let amended = shared.publish(packs, |manifest, uploaded| {
            let unchanged = manifest.status.position() == base;
            manifest.status = status;
            manifest.packs.extend(uploaded);
            manifest.unmerged = manifest.unmerged.saturating_add(added);
            self.turns.leave(manifest);
            unchanged
        });
        let amended = amended.await?;
        if let Amended::Written(manifest) = &amended {
            // A large import would only push out what is being read.
            if contents.values().map(Bytes::len).sum::<usize>() < shared.options.cache_bytes / 8 {
                let state = shared.state.read();
                contents.into_iter().for_each(|(id, bytes)| state.keep(id, Bytes::copy_from_slice(&bytes)));
            }
            shared.start_checkpoint_if_due(manifest.unmerged, added);
        }
        Ok(amended)
    }
}

async fn plan(shared: &Arc<Shared>, commits: Arc<[Commit]>) -> Result<Batch> {
    let changes: u64 = commits.iter().map(|commit| commit.changes.len() as u64).sum();
    let plan_all = move |shared: &Shared| Batch::plan(&shared.state.read().index, &commits);
    shared.compute(changes * BYTES_PER_CHANGE, plan_all).await
}

/// Each new version's content. A renamed memory gets its own copy, so that every version can be
/// erased by rewriting one pack. `None` if what was to be copied has been removed since the plan.
async fn contents_of(shared: &Arc<Shared>, steps: &[Step]) -> Result<Option<HashMap<VersionId, Bytes>>> {
    let bodies = steps.iter().filter_map(|step| match step {
        Step::Append { record, body, .. } if record.content_sha256.is_some() => Some((record.id, body)),
        _ => None,
    });
    let bodies: Vec<_> = bodies.collect();
    let earlier = bodies.iter().filter_map(|(_, body)| if let Body::SameAs(id) = body { Some(*id) } else { None });
    let earlier: Vec<_> = earlier.collect();
    let stored: HashMap<_, _> = earlier.iter().zip(shared.contents(&earlier).await?).collect();
    let mut contents = HashMap::<_, Bytes>::with_capacity(bodies.len());
    for (id, body) in bodies {
        let bytes = match body {
            Body::None => continue,
            Body::Bytes(bytes) => Some(bytes),
            Body::SameAs(earlier) => contents.get(earlier).or(stored[earlier].as_ref()),
        };
        let Some(bytes) = bytes.cloned() else { return Ok(None) };
        contents.insert(id, bytes);
    }
    Ok(Some(contents))
}

fn pack(as_of: Position, steps: Vec<Step>, contents: &HashMap<VersionId, Bytes>) -> Vec<Pack> {
    let (mut packs, mut removals, mut bytes) = (Vec::new(), Vec::new(), 0);
    let mut open = Pack { as_of, ..Pack::default() };
    for step in steps {
        match step {
            Step::Redact { record, .. } => removals.push(Removal::leaving(&record)),
            Step::Prune { memory, through } => removals.push(Removal::Prune { memory, through }),
            Step::Append { record, .. } => {
                let content = contents.get(&record.id).cloned();
                let row = Row { record, removals: std::mem::take(&mut removals) };
                if bytes > 0 && bytes + row.weight() > MOST_PACK_BYTES {
                    packs.push(std::mem::replace(&mut open, Pack { as_of, ..Pack::default() }));
                    bytes = 0;
                }
                bytes += row.weight();
                open.push(row, content);
            }
        }
    }
    packs.push(open);
    packs
}
