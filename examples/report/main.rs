//! Makes up a small team's memory, with a dream that waits for review and one that failed, and writes its report.
//!
//! `cargo run --features report --example report -- report.html [WORKSPACE]`
//!
//! Given a directory, it keeps the workspace there, for `dreamstore --root WORKSPACE ui`.

mod lessons;

use dreamstore::{
    Actor, Change, Commit, Store, StoreDetails, Workspace,
    dream::{Options, Selection},
    report,
};
use jiff::{SignedDuration, Timestamp};

use self::lessons::{EARLIER, LATER, Learn, Unreachable};

/// Each note follows a line of `=== ACTOR | PATH | REASON`.
const NOTES: &str = include_str!("notes.txt");

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let file = arguments.next().unwrap_or("report.html".into());
    let workspace = Workspace::open(arguments.next().unwrap_or("memory://".into())).await?;
    let description = Some("What the agents have learned while building and running the ferry booking service.".into());
    let store = workspace.create(StoreDetails { description, .."harbor".into() }).await?;

    let mut time = Timestamp::now() - SignedDuration::from_hours(24 * 30);
    for note in NOTES.split("=== ").skip(1) {
        let (header, text) = note.split_once('\n').ok_or("a note has no text")?;
        let [actor, path, reason] = header.split(" | ").collect::<Vec<_>>()[..] else { return Err(header.into()) };
        time += SignedDuration::from_hours(41);
        let commit = Commit::by(actor.parse::<Actor>()?).message(reason).dated(time);
        store.commit(commit.with(Change::write(path.parse()?, text))).await?;
    }
    for lesson in EARLIER.iter().chain(LATER) {
        store.transcripts().await?.append(lesson.session, lesson.conversation()).await?;
    }

    let dreams = store.dreams().await?;
    let applied = dreams.run(&Learn(EARLIER), Options::default()).await?;
    dreams.apply(&applied.id, &Selection::all()).await?;
    dreams.run(&Learn(LATER), Options::default()).await?;
    dreams.run(&Unreachable, Options::default()).await?;

    std::fs::write(&file, report::render(&store, &report::Options::default()).await?)?;
    println!("Open {file} in a browser.");
    Ok(())
}
