//! Dreaming over every store that is due, within one budget.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{ChangedStore, FeedCursor, Workspace};
use crate::{
    Content, Error, MemoryPath, Result, Sha256, Store, StoreExt,
    dream::{Dream, Failure, FailureKind, Job, JobStatus, Limits, Options, Progress, Schedule},
    task::retry_stale,
};

/// What one call of [`Workspace::dream_due`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DreamRound {
    /// The jobs that it ran, in order, completed or not.
    pub dreamt: Vec<StoreJob>,
    /// The stores in which no job could be run, such as damaged ones. They stay due.
    pub failed: Vec<StoreFailure>,
    /// How many changed stores the budget did not reach. The next call starts with them.
    pub left: usize,
    /// The model calls of all its jobs.
    pub calls: u64,
    /// Their tokens, in and out.
    pub tokens: u64,
}

/// A job of a [`DreamRound`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StoreJob {
    /// The id of its store.
    pub store: String,
    /// The job as it ended.
    pub job: Job,
}

/// A store that a [`DreamRound`] had to pass over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StoreFailure {
    /// The store's id.
    pub store: String,
    /// What went wrong.
    pub error: Failure,
}

/// The stores that have changed since one dream last dealt with them. It is a record of the feed's store.
#[derive(Default, Serialize, Deserialize)]
struct Queue {
    cursor: FeedCursor,
    /// Each id, with the cursor at which its latest change was read. The longest waiting is first.
    stores: Vec<(String, FeedCursor)>,
}

/// What came of one store's turn.
enum Turn {
    /// With the progress that the job had made before, if it was continued.
    Ran(Box<Job>, Progress),
    /// It is too soon, or another host is at work there.
    Later,
    /// It cannot become due without changing again.
    Idle,
}

impl Workspace {
    /// Runs `dream` in each store that has changed and is [due](crate::dream::Dreams::run_if_due), one
    /// after another. The calls, tokens and time of `options.limits` are for all of them together.
    ///
    /// It follows the [feed](Self::changes), so it opens no store that is unchanged since its last dream.
    /// A store that fails, or that the budget does not reach, stays due. Several hosts may call this at once.
    ///
    /// ```
    /// # use dreamstore::{StoreExt, Workspace, dream::{Options, Schedule, Tidy}};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// # let workspace = Workspace::open("memory://").await?;
    /// workspace.create("alice").await?.write("diet.md", "No peanuts.").await?;
    /// let nightly = || workspace.dream_due(&Tidy, Options::default(), Schedule::default());
    /// assert_eq!(nightly().await?.dreamt.len(), 1);
    /// assert_eq!(nightly().await?.dreamt.len(), 0);
    /// # Ok(()) }
    /// ```
    pub async fn dream_due(&self, dream: &dyn Dream, options: Options, schedule: Schedule) -> Result<DreamRound> {
        self.check_writable()?;
        options.check()?;
        if options.sessions.is_some() {
            return Err(Error::Invalid("named transcripts belong to one store; run the dream in that store".into()));
        }
        let (began, feed) = (Instant::now(), self.shared.feed.open_to_read(false).await?);
        // A store with too few new sessions leaves the queue, so each such rule has a queue of its own.
        let name = format!("queues/{:.16}-{}.json", Sha256::of(dream.name()), schedule.new_sessions);
        let path = MemoryPath::system(&name)?;
        let queue = Queue::edit(&*feed, &path, |queue| self.catch_up(queue, schedule)).await?;

        let (mut round, mut done, mut tried) = (DreamRound::default(), BTreeMap::new(), HashSet::new());
        let mut waiting = queue.stores.iter();
        while let Some(limits) = round.rest_of(options.limits, began.elapsed())
            && let Some((id, cursor)) = waiting.next()
        {
            tried.insert(id);
            match self.take_turn(id, dream, Options { limits, ..options.clone() }, schedule).await {
                Ok(Turn::Ran(job, before)) => {
                    round.calls += job.progress.calls.saturating_sub(before.calls);
                    round.tokens += job.progress.usage.total().saturating_sub(before.usage.total());
                    done.extend((job.status == JobStatus::Completed).then_some((id, cursor)));
                    let is_spent = was_capped(&job);
                    round.dreamt.push(StoreJob { store: id.clone(), job: *job });
                    if is_spent {
                        break;
                    }
                }
                Ok(Turn::Later) => {}
                Ok(Turn::Idle) | Err(Error::Archived | Error::StoreDeleted) => _ = done.insert(id, cursor),
                Err(error) => round.failed.push(StoreFailure { store: id.clone(), error: error.into() }),
            }
        }
        round.left = waiting.len();

        // Those that had their turn go to the back, so that one large store cannot take every budget.
        let settle = |mut queue: Queue| async {
            queue.stores.retain(|(id, cursor)| done.get(id) != Some(&cursor));
            queue.stores.sort_by_key(|(id, _)| tried.contains(id));
            Ok(queue)
        };
        Queue::edit(&*feed, &path, settle).await.map(|_| round)
    }

    async fn catch_up(&self, mut queue: Queue, schedule: Schedule) -> Result<Queue> {
        let changes = self.changes(queue.cursor).await?;
        // Discarding a proposal makes its sessions new again. A dream's own records must not make it due, though.
        let matters = |store: &&ChangedStore| {
            store.notes || store.transcripts || store.deleted || store.records && schedule.new_sessions > 0
        };
        let mut changed: BTreeMap<_, _> =
            changes.stores.iter().filter(matters).map(|store| (store.id.clone(), changes.cursor)).collect();
        for (id, cursor) in &mut queue.stores {
            *cursor = changed.remove(id).unwrap_or(*cursor);
        }
        queue.stores.extend(changed);
        Ok(Queue { cursor: changes.cursor, ..queue })
    }

    async fn take_turn(&self, id: &str, dream: &dyn Dream, options: Options, schedule: Schedule) -> Result<Turn> {
        let Some((info, _)) = self.shared.catalog.get(id).await? else { return Ok(Turn::Idle) };
        if info.archived_at.is_some() || info.unfinished {
            return Ok(Turn::Idle);
        }
        let dreams = self.attach(info).await?.dreams().await?;
        let last = dreams.jobs().await?.into_iter().find(|job| job.dream == dream.name());
        // A job that an earlier budget cut short has waited long enough.
        let every = if last.as_ref().is_some_and(was_capped) { Duration::ZERO } else { schedule.every };
        if let Some(job) = dreams.run_if_due(dream, options, Schedule { every, ..schedule }).await? {
            let before = last.filter(|last| last.id == job.id).map(|last| last.progress);
            return Ok(Turn::Ran(job.into(), before.unwrap_or_default()));
        }
        let unread: HashSet<_> = dreams.unread().await?.into_iter().map(|span| span.session).collect();
        Ok(if unread.len() < schedule.new_sessions { Turn::Idle } else { Turn::Later })
    }
}

impl Queue {
    /// Saves what `edit` makes of the queue at `path`, starting again if another host saves first.
    async fn edit<F>(feed: &dyn Store, path: &MemoryPath, edit: impl Fn(Self) -> F) -> Result<Self>
    where
        F: Future<Output = Result<Self>>,
    {
        retry_stale(|| async {
            let saved = feed.get(path).await?;
            let queue = edit(saved.as_ref().map_or(Ok(Self::default()), |saved| saved.json())?).await?;
            feed.write_if(path, Content::json(&queue)?, saved.map(|saved| saved.record.id)).await.map(|_| queue)
        })
        .await
    }
}

impl DreamRound {
    /// What is left of `budget` after this round's jobs and `elapsed`, unless one of its caps is used up.
    fn rest_of(&self, budget: Limits, elapsed: Duration) -> Option<Limits> {
        let rest = |cap: u64, spent: u64| (spent == 0 || spent < cap).then(|| cap - spent);
        let time = budget.time.checked_sub(elapsed)?;
        Some(Limits {
            calls: rest(budget.calls, self.calls)?,
            tokens: rest(budget.tokens, self.tokens)?,
            time,
            ..budget
        })
    }
}

fn was_capped(job: &Job) -> bool {
    job.error.as_ref().is_some_and(|failure| failure.kind == FailureKind::Capped)
}
