//! Dreams. Scripted models test the mechanics here, never the quality of a prompt.

mod checks;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod consolidate;
mod eval;
mod forgetting;
mod jobs;
mod proposals;
mod scale;
mod script;
mod tidy;
mod wiki;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use dreamstore::{
    Actor, Change, Commit, NamedStore, Prefix, Result, Store, StoreExt, Workspace,
    dream::{Check, Context, Dream, Dreams, Job, JobStatus, Options, Proposal, Selection},
    transcript::Event,
};
use futures_util::TryStreamExt;

mod on_a_draft {
    //! A draft keeps no redactions or settings, so it takes the checks that need neither.
    use dreamstore::{
        Snapshot, Store,
        backend::MemoryStore,
        dream::Draft,
        testing::conformance::{checks, run},
    };

    #[tokio::test]
    async fn it_behaves_as_a_store() {
        let open = |_| async {
            let base: std::sync::Arc<dyn Store> = std::sync::Arc::new(MemoryStore::default());
            Draft::over(Snapshot::now(base).await?).await
        };
        run(open, checks::random_commits_match_a_plain_map).await;
        run(open, checks::versions_are_found_by_any_field).await;
        run(open, checks::read_modify_writes_lose_nothing).await;
    }
}

/// A store in RAM with its dreams.
struct Bed {
    workspace: Workspace,
    store: NamedStore,
    dreams: Dreams,
}

impl Bed {
    async fn with(notes: &[(&str, &str)]) -> Self {
        let workspace = Workspace::open("memory://").await.unwrap();
        let store = workspace.create("team").await.unwrap();
        for (path, text) in notes {
            store.write(*path, *text).await.unwrap();
        }
        Self { dreams: store.dreams().await.unwrap(), store, workspace }
    }

    /// Records events as said on a day of May 2026.
    async fn record(&self, session: &str, day: u8, events: impl IntoIterator<Item = Event>) {
        let time: jiff::Timestamp = format!("2026-05-{day:02}T12:00:00Z").parse().unwrap();
        self.store.transcripts().await.unwrap().append(session, events.into_iter().map(|e| e.at(time))).await.unwrap();
    }

    async fn propose(&self, dream: &dyn Dream) -> (Job, Proposal) {
        let job = self.dreams.run(dream, Options::default()).await.unwrap();
        assert_eq!(job.status, JobStatus::Completed, "{:?}", job.error);
        let proposal = self.dreams.proposal(&job.id).await.unwrap();
        (job, proposal)
    }

    async fn apply(&self, dream: &dyn Dream) -> Proposal {
        let (job, proposal) = self.propose(dream).await;
        self.dreams.apply(&job.id, &Selection::all()).await.unwrap();
        proposal
    }

    async fn text(&self, path: &str) -> String {
        self.store.read(path).await.unwrap().text
    }

    async fn notes(&self) -> BTreeMap<String, String> {
        self.store
            .memories(Prefix::root())
            .map_ok(|note| (note.path.to_string(), note.text))
            .try_collect()
            .await
            .unwrap()
    }
}

/// A downstream dream that makes the given changes.
struct Edits(Vec<Change>);

#[async_trait]
impl Dream for Edits {
    fn name(&self) -> String {
        "edits".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let draft: Arc<dyn Store> = Arc::new(context.draft().clone());
        draft.commit(Commit::by(Actor::Host).with_all(self.0.clone())).await.map(drop)
    }
}

fn write(path: &str, text: &str) -> Change {
    Change::write(path.parse().unwrap(), text).because("a test")
}

fn delete(path: &str) -> Change {
    Change::delete(path.parse::<dreamstore::MemoryPath>().unwrap())
}

fn held(proposal: &Proposal) -> Vec<Check> {
    proposal.held.iter().map(|held| held.check).collect()
}
