use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use dreamstore::{
    Actor, Error, Result, Store, StoreExt,
    backend::MemoryStore,
    dream::{
        Consolidate, Context, Dream, Dreams, FailureKind, Job, JobStatus, Limits, Options, Review, Schedule, Selection,
        Tidy,
    },
    transcript::Event,
};
use tokio::{sync::Notify, task::JoinHandle};

use crate::{
    Bed,
    script::{faithful, is_reading},
};

/// Writes its name once it is let go.
#[derive(Default)]
struct Gated {
    name: &'static str,
    started: Notify,
    gate: Notify,
}

#[async_trait]
impl Dream for Gated {
    fn name(&self) -> String {
        "gated".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        self.started.notify_one();
        self.gate.notified().await;
        context.draft().write("by.md", self.name).await.map(drop)
    }
}

impl Gated {
    fn open(name: &'static str) -> Self {
        let dream = Self { name, ..Self::default() };
        dream.gate.notify_one();
        dream
    }

    /// A job that is running, with its id.
    async fn running(bed: &Bed, options: Options) -> (Arc<Self>, JoinHandle<Result<Job>>, String) {
        let (dream, dreams) = (Arc::new(Self { name: "first", ..Self::default() }), bed.dreams.clone());
        let own = dream.clone();
        let run = tokio::spawn(async move { dreams.run(&*own, options).await });
        dream.started.notified().await;
        (dream, run, bed.dreams.jobs().await.unwrap().remove(0).id)
    }
}

fn limited(edit: impl FnOnce(&mut Limits)) -> Options {
    let mut options = Options::default();
    edit(&mut options.limits);
    options
}

/// Six sessions that take a request each in the smallest window.
async fn six_sessions() -> Bed {
    let bed = Bed::with(&[]).await;
    for n in 0..6 {
        bed.record(&format!("s{n}"), 1, [Event::user(format!("{}\nt => fact number x{n}.", "chatter ".repeat(1000)))])
            .await;
    }
    bed
}

#[tokio::test]
async fn a_capped_job_resumes_without_paying_again() {
    for cap in [limited(|l| (l.calls, l.window) = (4, 8000)), limited(|l| (l.tokens, l.window) = (15_000, 8000))] {
        let (bed, model) = (six_sessions().await, faithful());
        let dream = Consolidate::new(model.clone());
        let estimate = bed.dreams.estimate(&dream, cap.clone()).await.unwrap();
        assert!(model.requests().is_empty() && bed.dreams.jobs().await.unwrap().is_empty());
        let capped = bed.dreams.run(&dream, cap.clone()).await.unwrap();
        assert_eq!((capped.status, capped.error.unwrap().kind), (JobStatus::Failed, FailureKind::Capped));
        assert!(
            (1..=cap.limits.calls).contains(&capped.progress.calls)
                && capped.progress.usage.total() <= cap.limits.tokens
        );
        assert_eq!(bed.dreams.unread().await.unwrap().len(), 6);

        let done = bed.dreams.resume(&capped.id, &dream, Limits { window: 8000, ..Limits::default() }).await.unwrap();
        assert_eq!(model.requests().iter().filter(|request| is_reading(request)).count(), 6);
        assert_eq!((done.progress.calls, bed.dreams.exchanges(&done.id).await.unwrap().len()), (7, 7));
        let spent = done.progress.usage.total();
        assert!((spent / 3..spent * 3).contains(&estimate.tokens), "{estimate:?} for {spent}");
        bed.dreams.apply(&done.id, &Selection::all()).await.unwrap();
        assert_eq!(bed.text("fact.md").await.lines().count(), 6);
    }
}

#[tokio::test]
async fn only_new_events_are_read_and_discarding_makes_them_new_again() {
    let bed = Bed::with(&[]).await;
    bed.record("s1", 1, [Event::user("t => first fact")]).await;
    let (first, _) = bed.propose(&Consolidate::new(faithful())).await;
    bed.record("s1", 2, [Event::user("t => second fact")]).await;
    assert_eq!(bed.dreams.unread().await.unwrap()[0].events, 1..2);
    bed.apply(&Consolidate::new(faithful())).await;
    bed.dreams.discard(&first.id).await.unwrap();
    assert_eq!(bed.dreams.unread().await.unwrap()[0].events, 0..1);
}

#[tokio::test]
async fn a_job_goes_from_pending_to_archived() {
    let bed = Bed::with(&[("a.md", "")]).await;
    let pending = bed.dreams.create("tidy", Options::default()).await.unwrap();
    assert!(pending.status == JobStatus::Pending && bed.dreams.archive(&pending.id).await.is_err());
    assert_eq!(bed.dreams.start(&pending.id, &Tidy).await.unwrap().status, JobStatus::Completed);
    assert!(bed.dreams.cancel(&pending.id).await.is_err());
    assert!(bed.dreams.archive(&pending.id).await.unwrap().archived_at.is_some());
    for bad in [
        Options { instructions: "é".repeat(4097), ..Options::default() },
        Options { sessions: Some(vec!["x".into()]), ..Options::default() },
    ] {
        assert!(bed.dreams.run(&Tidy, bad).await.is_err());
    }
    assert_eq!(bed.dreams.jobs().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_job_stops_when_canceled_out_of_time_or_erased_from() {
    let bed = Bed::with(&[]).await;
    let (_, run, id) = Gated::running(&bed, limited(|l| l.lease = Duration::from_millis(200))).await;
    bed.store.dreams().await.unwrap().cancel(&id).await.unwrap();
    assert_eq!(run.await.unwrap().unwrap().status, JobStatus::Canceled);

    let late = bed.dreams.run(&Gated::default(), limited(|l| l.time = Duration::from_millis(10))).await.unwrap();
    assert_eq!(late.error.unwrap().kind, FailureKind::Capped);

    let leak = bed.store.write("a.md", "hunter2").await.unwrap();
    let (dream, run, _) = Gated::running(&bed, Options::default()).await;
    bed.store.delete("a.md").await.unwrap();
    bed.store.redact(leak.id, Actor::Host).await.unwrap();
    dream.gate.notify_one();
    assert_eq!(run.await.unwrap().unwrap().error.unwrap().kind, FailureKind::Interrupted);
}

#[tokio::test]
async fn a_stalled_run_cannot_commit_once_it_is_taken_over() {
    let bed = Bed::with(&[]).await;
    let (stalled, run, id) = Gated::running(&bed, Options { auto_apply: true, ..Options::default() }).await;
    bed.dreams.resume(&id, &Gated::open("second"), Limits::default()).await.unwrap();
    stalled.gate.notify_one();
    assert_eq!(run.await.unwrap().unwrap().status, JobStatus::Completed);
    assert_eq!(bed.dreams.proposal(&id).await.unwrap().changes[0].adds, ["second"]);
}

#[tokio::test]
async fn a_live_job_keeps_others_out_and_a_dead_one_is_taken_over() {
    let (bed, options) = (Bed::with(&[]).await, limited(|l| l.lease = Duration::from_secs(2)));
    let (_, run, id) = Gated::running(&bed, options.clone()).await;
    let second = Gated::open("second");
    assert_eq!(bed.dreams.run_if_due(&second, options.clone(), Schedule::default()).await.unwrap(), None);
    assert!(matches!(bed.dreams.run(&second, options.clone()).await, Err(Error::Conflict(_))));
    run.abort();
    let taken = bed.dreams.run(&second, options).await.unwrap();
    assert_eq!((taken.id, taken.status), (id, JobStatus::Completed));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_many_hosts_one_runs_when_the_dream_is_due() {
    let bed = six_sessions().await;
    let due = |new_sessions| {
        let (dreams, schedule) = (bed.dreams.clone(), Schedule { every: Duration::from_secs(3600), new_sessions });
        async move { dreams.run_if_due(&Consolidate::new(faithful()), Options::default(), schedule).await.unwrap() }
    };
    assert_eq!(due(7).await, None);
    let hosts: tokio::task::JoinSet<_> = (0..8).map(|_| due(6)).collect();
    assert_eq!(hosts.join_all().await.into_iter().flatten().count(), 1);
    assert_eq!((due(0).await, bed.dreams.jobs().await.unwrap().len()), (None, 1));
}

#[tokio::test]
async fn starting_and_resuming_wait_their_turn_too() {
    let (bed, options) = (Bed::with(&[]).await, limited(|l| l.lease = Duration::from_secs(2)));
    let [pending, canceled] = [
        bed.dreams.create("gated", Options::default()).await.unwrap(),
        bed.dreams.create("gated", Options::default()).await.unwrap(),
    ];
    bed.dreams.cancel(&canceled.id).await.unwrap();
    let (first, run, _) = Gated::running(&bed, options).await;
    assert!(matches!(bed.dreams.start(&pending.id, &Gated::open("second")).await, Err(Error::Conflict(_))));
    assert!(matches!(
        bed.dreams.resume(&canceled.id, &Gated::open("third"), Limits::default()).await,
        Err(Error::Conflict(_))
    ));
    first.gate.notify_one();
    run.await.unwrap().unwrap();
    assert_eq!(bed.dreams.start(&pending.id, &Gated::open("second")).await.unwrap().status, JobStatus::Completed);
}

#[tokio::test(start_paused = true)]
async fn heartbeats_leave_no_versions() {
    let bed = Bed::with(&[]).await;
    let (dream, run, _) = Gated::running(&bed, Options::default()).await;
    let position = bed.store.status().await.unwrap().position();
    tokio::time::sleep(Duration::from_secs(600)).await;
    assert_eq!(bed.store.status().await.unwrap().position(), position);
    dream.gate.notify_one();
    assert_eq!(run.await.unwrap().unwrap().status, JobStatus::Completed);
}

/// Refuses every commit while it is down.
#[derive(Default)]
struct Flaky {
    store: MemoryStore,
    is_down: AtomicBool,
}

#[async_trait]
impl Store for Flaky {
    async fn status(&self) -> Result<dreamstore::Status> {
        self.store.status().await
    }

    async fn head(&self, path: &dreamstore::MemoryPath, at: Option<u64>) -> Result<Option<dreamstore::Record>> {
        self.store.head(path, at).await
    }

    async fn list(&self, listing: &dreamstore::Listing) -> Result<Vec<dreamstore::Record>> {
        self.store.list(listing).await
    }

    async fn versions(&self, query: &dreamstore::Query) -> Result<Vec<dreamstore::Record>> {
        self.store.versions(query).await
    }

    async fn contents(&self, versions: &[dreamstore::VersionId]) -> Result<Vec<Option<bytes::Bytes>>> {
        self.store.contents(versions).await
    }

    async fn commit(&self, commit: dreamstore::Commit) -> Result<dreamstore::Receipt> {
        if self.is_down.load(Ordering::SeqCst) {
            return Err(Error::ReadOnly("a store that is down".into()));
        }
        self.store.commit(commit).await
    }

    async fn purge(&self) -> Result<()> {
        self.store.purge().await
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_heartbeat_does_not_fail_the_job() {
    let (store, dream) = (Arc::new(Flaky::default()), Gated::default());
    let outage = async {
        dream.started.notified().await;
        store.is_down.store(true, Ordering::SeqCst);
        tokio::time::sleep(Duration::from_secs(12)).await;
        store.is_down.store(false, Ordering::SeqCst);
        dream.gate.notify_one();
    };
    let dreams = Dreams::new(store.clone());
    assert_eq!(tokio::join!(dreams.run(&dream, Options::default()), outage).0.unwrap().status, JobStatus::Completed);
}

/// Lists a note, while another writer pins the index.
struct Outrun(dreamstore::NamedStore);

#[async_trait]
impl Dream for Outrun {
    fn name(&self) -> String {
        "outrun".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        self.0.write("MEMORY.md", "---\npinned: true\n---\n").await?;
        Tidy.dream(context).await
    }
}

#[tokio::test]
async fn a_proposal_that_failed_to_apply_itself_tries_again_at_the_next_run() {
    let bed = Bed::with(&[("MEMORY.md", ""), ("a.md", "A")]).await;
    let job =
        bed.dreams.run(&Outrun(bed.store.clone()), Options { auto_apply: true, ..Options::default() }).await.unwrap();
    assert_eq!(job.review, Some(Review::Open));
    bed.store.write("MEMORY.md", "").await.unwrap();
    bed.propose(&Gated::open("next")).await;
    assert_eq!(
        (bed.dreams.job(&job.id).await.unwrap().review, bed.text("MEMORY.md").await.as_str()),
        (Some(Review::Applied), "- [a.md](a.md)\n")
    );
}

#[tokio::test]
async fn old_read_marks_are_folded_into_one_record() {
    let (bed, dream) = (Bed::with(&[]).await, Consolidate::new(faithful()));
    for n in 0..40 {
        bed.record(&format!("s{}", n % 3), 1, [Event::user("Hello.")]).await;
        bed.propose(&dream).await;
    }
    let records = bed.store.versions(&dreamstore::Query { space: None, ..Default::default() }).await.unwrap();
    let marks = records
        .iter()
        .filter(|record| record.path.as_ref().is_some_and(|path| path.as_str().contains("/dreams/read/")));
    assert_eq!(marks.map(|record| if record.is_live() { 1 } else { -1 }).sum::<i32>(), 1 + 8);
    assert_eq!(bed.dreams.unread().await.unwrap(), []);
    bed.dreams.discard(&bed.dreams.jobs().await.unwrap()[39].id).await.unwrap();
    assert_eq!(bed.dreams.unread().await.unwrap()[0].session, "s0");
}
