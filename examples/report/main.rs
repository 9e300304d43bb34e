//! Makes up a small team's memory, with a dream waiting for review, and writes its report.
//!
//! `cargo run --features report --example report -- report.html`

use async_trait::async_trait;
use dreamstore::{
    Actor, Change, Commit, Evidence, Result, Source, Store, StoreDetails, StoreExt, Workspace,
    dream::{Context, Dream, Options, Selection},
    report,
    transcript::Event,
};
use jiff::{SignedDuration, Timestamp};

/// Each note follows a line of `=== ACTOR | PATH | REASON`.
const NOTES: &str = include_str!("notes.txt");

/// Stands in for a model: it replaces the `old` words in one note, citing an event of a transcript.
struct Learn {
    path: &'static str,
    old: &'static str,
    line: &'static str,
    reason: &'static str,
    session: &'static str,
    quote: &'static str,
}

#[async_trait]
impl Dream for Learn {
    fn name(&self) -> String {
        "learn".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let note = context.draft().read(self.path).await?;
        let text = if self.old.is_empty() {
            format!("{}{}\n", note.text, self.line)
        } else {
            note.text.replace(self.old, self.line)
        };
        let source = Source::Event { session: self.session.into(), event: "e1".into() };
        let evidence =
            Evidence { line: self.line.into(), quote: self.quote.into(), source, said_at: None, tool_output: false };
        let change = Change::write(note.path, text).because(self.reason).citing([evidence]);
        context.draft().commit(change.into()).await.map(drop)
    }
}

const LESSONS: [Learn; 3] = [
    Learn {
        path: "ops/deploy.md",
        old: "",
        line: "- Wait for the canary's error rate to settle before widening.",
        reason: "A rollout was widened too early",
        session: "release-41",
        quote: "next time let the canary's error rate settle before you widen it",
    },
    Learn {
        path: "ops/deploy.md",
        old: "- Ship with `make release` from `main`.",
        line: "- Ship with `make ship` from `main`; it also tags the image.",
        reason: "The release command was replaced",
        session: "release-42",
        quote: "make release is gone. Use make ship, it tags the image for you",
    },
    Learn {
        path: "people/ada.md",
        old: "",
        line: "- Wants schema changes in their own pull request.",
        reason: "A preference that Ada stated in review",
        session: "review-118",
        quote: "please always put schema changes in their own PR",
    },
];

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let description = Some("What the agents have learned while building and running the ferry booking service.".into());
    let store = Workspace::open("memory://").await?.create(StoreDetails { description, .."harbor".into() }).await?;
    let mut time = Timestamp::now() - SignedDuration::from_hours(24 * 30);
    for note in NOTES.split("=== ").skip(1) {
        let (header, text) = note.split_once('\n').ok_or("a note has no text")?;
        let [actor, path, reason] = header.split(" | ").collect::<Vec<_>>()[..] else { return Err(header.into()) };
        time += SignedDuration::from_hours(41);
        let commit = Commit::by(actor.parse::<Actor>()?).message(reason).dated(time);
        store.commit(commit.with(Change::write(path.parse()?, text))).await?;
    }
    for lesson in &LESSONS {
        store.transcripts().await?.append(lesson.session, [Event::user(lesson.quote).with_id("e1")]).await?;
    }

    let (dreams, [first, second, third]) = (store.dreams().await?, LESSONS);
    let applied = dreams.run(&first, Options::default()).await?;
    dreams.apply(&applied.id, &Selection::all()).await?;
    dreams.run(&second.then(third), Options::default()).await?;

    let file = std::env::args().nth(1).unwrap_or("report.html".into());
    std::fs::write(&file, report::render(&store, &report::Options::default()).await?)?;
    println!("Open {file} in a browser.");
    Ok(())
}
