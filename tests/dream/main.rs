//! Dreams. Scripted models test the mechanics here, never the quality of a prompt.

mod ageing;
mod answers;
mod checks;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod consolidate;
mod eval;
mod folders;
mod forgetting;
mod gate;
mod jobs;
mod preferences;
mod proposals;
mod reading;
mod review;
mod scale;
mod script;
mod tidy;
mod time;
mod wiki;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use dreamstore::{
    Actor, Change, Commit, Evidence, NamedStore, Prefix, Result, Source, Store, StoreExt, Workspace,
    dream::{Check, Context, Draft, Dream, Dreams, Job, JobStatus, Options, Proposal, Selection},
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
    /// With notes that were written before any conversation.
    async fn with(notes: &[(&str, &str)]) -> Self {
        let workspace = Workspace::open("memory://").await.unwrap();
        let store = workspace.create("team").await.unwrap();
        for (path, text) in notes {
            let long_ago = "2026-01-01T00:00:00Z".parse().unwrap();
            store.commit(Commit::from(Change::write(path.parse().unwrap(), *text)).dated(long_ago)).await.unwrap();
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

/// Like [`Edits`], with a person's word for every line that it adds or removes.
struct Cited(Vec<Change>);

#[async_trait]
impl Dream for Cited {
    fn name(&self) -> String {
        "edits".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let trial = Draft::over(context.draft().base().clone()).await?;
        let mut evidence = Vec::new();
        for version in trial.commit(Commit::by(Actor::Host).with_all(self.0.clone())).await?.versions {
            let path = version.path.unwrap();
            let [old, new] = [trial.base().get(&path).await?, trial.get(&path).await?]
                .map(|note| note.map(|note| note.text).unwrap_or_default());
            let only_in = |text: &str, other: &str| {
                Vec::from_iter(text.lines().filter(|line| other.lines().all(|same| same != *line)).map(String::from))
            };
            for line in
                [only_in(&old, &new), only_in(&new, &old)].concat().into_iter().filter(|line| !line.trim().is_empty())
            {
                let said = context.transcripts().unwrap().append("said", [Event::user(&line)]).await?;
                let source = Source::Event { session: "said".into(), event: format!("@{}", said.start) };
                evidence.push(Evidence { quote: line.clone(), line, source, said_at: None, tool_output: false });
            }
        }
        Edits(self.0.iter().map(|change| change.clone().citing(evidence.clone())).collect()).dream(context).await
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
