//! Usage, export, backup and pruning, through the library and the command, at a size and at ten times that.
//!
//! The argument is the number of notes in the smaller store, 300 by default. Each has three versions of 500 bytes,
//! and for every three notes there is a transcript of ten events.

mod common;

use std::{path::Path, process::Stdio, time::Duration};

use common::{note, scratch, time};
use dreamstore::{
    Actor, Change, Commit, NamedStore, Result, Store, Workspace,
    erase::{Retention, prune},
    transcript::Event,
};

const STORE: &str = "ada";

#[derive(Clone, Copy, Debug)]
enum Work {
    Usage,
    Export,
    FirstCopy,
    UnchangedCopy,
    CopyAfterTenWrites,
    PruneHistory,
    PruneTranscripts,
    CopyAfterPrunes,
}

impl Work {
    const ALL: [Self; 8] = [
        Self::Usage,
        Self::Export,
        Self::FirstCopy,
        Self::UnchangedCopy,
        Self::CopyAfterTenWrites,
        Self::PruneHistory,
        Self::PruneTranscripts,
        Self::CopyAfterPrunes,
    ];

    async fn by_library(self, dir: &Path, [live, backup]: &[Workspace; 2]) -> Result<()> {
        let (store, newest) = (live.store(STORE).await?, Retention { newest: Some(1), ..Retention::default() });
        match self {
            Self::Usage => store.usage().await.map(drop),
            Self::Export => store.export_all(dir.join("export")).await.map(drop),
            Self::PruneHistory => prune(&store, newest, Actor::Host).await.map(drop),
            Self::PruneTranscripts => store.prune_transcripts(newest, Actor::Host).await.map(drop),
            _ => live.copy_to(STORE, backup).await.map(drop),
        }
    }

    async fn by_command(self, dir: &Path) {
        let line = match self {
            Self::Usage => "store usage ada",
            Self::Export => "store export ada export",
            Self::PruneHistory => "prune ada --keep 1",
            Self::PruneTranscripts => "prune ada --transcripts --keep 1",
            _ => "store copy ada backup",
        };
        let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_dreamstore"));
        command.current_dir(dir).env("DREAMSTORE_ROOT", "live").args(line.split(' ')).stdout(Stdio::null());
        assert!(command.status().await.unwrap().success());
    }
}

/// Writes one version of each of the first `notes` notes, ten in a commit.
async fn write(store: &NamedStore, notes: u64) -> Result<()> {
    for first in (0..notes).step_by(10) {
        let change = |n| Change::write(format!("notes/{n}.md").parse().unwrap(), note(fastrand::u64(..), 500));
        store.commit(Commit::by(Actor::Host).with_all((first..first + 10).map(change))).await?;
    }
    Ok(())
}

async fn measure(notes: u64, by_command: bool) -> Result<Vec<Duration>> {
    let dir = scratch();
    let both = [Workspace::open(dir.path().join("live")).await?, Workspace::open(dir.path().join("backup")).await?];
    let store = both[0].create(STORE).await?;
    for _ in 0..3 {
        write(&store, notes).await?;
    }
    for session in 0..notes / 3 {
        let events = (0..10).map(|n| Event::user(note(session << 8 | n, 300)));
        store.transcripts().await?.append(&format!("s{session}"), events).await?;
    }
    let mut times = Vec::new();
    for work in Work::ALL {
        if matches!(work, Work::CopyAfterTenWrites) {
            write(&store, 10).await?;
        }
        times.push(match by_command {
            true => time(work.by_command(dir.path())).await,
            false => time(async { work.by_library(dir.path(), &both).await.unwrap() }).await,
        });
    }
    Ok(times)
}

#[tokio::main]
async fn main() -> Result<()> {
    let small: u64 = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(300);
    let mut columns = Vec::new();
    print!("{:<20}", "");
    for (face, by_command) in [("library", false), ("command", true)] {
        for notes in [small, 10 * small] {
            let runs = [
                measure(notes, by_command).await?,
                measure(notes, by_command).await?,
                measure(notes, by_command).await?,
            ];
            columns.push(runs);
            print!("{:>16}", format!("{face}, {notes}"));
        }
    }
    for (row, work) in Work::ALL.iter().enumerate() {
        print!("\n{:<20}", format!("{work:?}"));
        columns.iter().for_each(|runs| print!("{:>16.1?}", common::middle(runs.iter().map(|run| run[row]).collect())));
    }
    println!();
    Ok(())
}
