//! `import`, `export` and `sync`.

use std::{collections::HashSet, path::PathBuf, time::Duration};

use dreamstore::{
    Error, Position, Prefix, Snapshot,
    folder::{self, Conflict, Folder, Overwrite, Reason, Skipped, Synced, Transfer},
};
use futures_util::{StreamExt, stream::BoxStream};

use crate::{
    app::{App, Author, Outcome},
    output::{self, NOTICE, clean_line},
    time::duration,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save every text file in a directory as a note, naming each file that is skipped
    #[command(after_help = "Example:\n  dreamstore import team ./notes -m 'From the old wiki'")]
    Import {
        store: String,
        dir: PathBuf,
        /// Also replace notes that text was erased from
        #[arg(long, visible_alias = "force")]
        overwrite: bool,
        #[command(flatten)]
        author: Author,
    },
    /// Write every note to a file in a directory
    #[command(after_help = "Example:\n  dreamstore export team ./notes")]
    Export {
        store: String,
        dir: PathBuf,
        /// Replace files that differ from their notes
        #[arg(long, visible_alias = "force")]
        overwrite: bool,
        /// As the store was at this position
        #[arg(long, value_name = "POSITION")]
        at: Option<Position>,
    },
    /// Keep a directory and a store in step, both ways
    #[command(
        after_help = "Edits on both sides are merged. If they collide, yours are kept in NAME.conflict-….md and the exit status is 3.\n\nExamples:\n  dreamstore sync team ./notes\n  dreamstore sync team ./notes --watch"
    )]
    Sync(SyncFlags),
}

#[derive(clap::Args)]
pub struct SyncFlags {
    store: String,
    dir: PathBuf,
    /// Keep syncing until interrupted
    #[arg(long)]
    watch: bool,
    /// The pause between syncs, such as 500ms or 1m
    #[arg(long, default_value = "1s", requires = "watch", value_name = "TIME", value_parser = duration)]
    every: Duration,
    /// Make the files read-only, and never upload
    #[arg(long)]
    read_only: bool,
    /// Only this folder of the store
    #[arg(long, default_value = "/")]
    prefix: Prefix,
    /// On a first sync, combine the files with the notes even if they look like two projects
    #[arg(long)]
    merge: bool,
    /// Stop treating the directory as synced, even if it is gone; its files stay
    #[arg(long, conflicts_with_all = ["watch", "read_only"])]
    detach: bool,
    #[command(flatten)]
    author: Author,
}

impl SyncFlags {
    async fn run(self, app: &App) -> Outcome {
        // Even a read-only folder tells the store where it is, if it may, so that erasure reaches it.
        let store = match app.writer(&self.store).await {
            Err(_) if self.read_only => app.reader(&self.store).await?,
            store => store?,
        };
        let folder = match self.read_only {
            true => Folder::read_only(&self.dir),
            false => Folder::read_write(&self.dir, self.author.commit()),
        };
        let folder = folder.within(self.prefix).merging(self.merge);
        if self.detach {
            folder.detach(&store).await?;
            return app.show(&serde_json::json!({ "detached": true }), |out| writeln!(out, "Detached"));
        }
        let progress = output::progress("Syncing");
        let synced = folder.sync(&store).await?;
        drop(progress);
        synced.skipped.iter().for_each(warn);
        show_synced(app, &synced)?;
        if self.watch {
            watch(app, folder.watch(&store, self.every), &synced).await
        } else if !synced.conflicts.is_empty() {
            Err(Error::Conflict("some edits were moved to copies; compare each with its note".into()).into())
        } else if synced.skipped.iter().any(|file| !file.reason.is_routine()) {
            Err(Error::Invalid("some files are not in step".into()).into())
        } else {
            Ok(())
        }
    }
}

/// Prints what changes, and each complaint once for as long as it lasts.
async fn watch(app: &App, mut syncs: BoxStream<'_, dreamstore::Result<Synced>>, first: &Synced) -> Outcome {
    let mut told: HashSet<_> = first.skipped.iter().map(|file| format!("skipped {file}")).collect();
    while let Some(outcome) = syncs.next().await {
        let complaints = match outcome {
            Ok(synced) => {
                if synced.changed() {
                    show_synced(app, &synced)?;
                }
                synced.skipped.iter().map(|file| format!("skipped {file}")).collect()
            }
            Err(
                error @ (Error::Storage { .. }
                | Error::StorageFull { .. }
                | Error::OutcomeUnknown { .. }
                | Error::PositionLost { .. }),
            ) => HashSet::from([format!("{error}; trying again")]),
            Err(error) => return Err(error.into()),
        };
        complaints.difference(&told).for_each(|complaint| output::tell(clean_line(complaint)));
        told = complaints;
    }
    Ok(())
}

fn show_synced(app: &App, synced: &Synced) -> Outcome {
    const MOST_LISTED: usize = 20;
    app.show(synced, |out| {
        if synced.refilled {
            writeln!(out, "{NOTICE}The folder was empty, so nothing was deleted.{NOTICE:#} To delete every note, use `dreamstore rm`.")?;
        }
        let Synced { downloaded, removed, merged, uploaded, deleted, .. } = synced;
        for (verb, paths) in [("removed", removed), ("downloaded", downloaded), ("merged", merged), ("deleted", deleted), ("uploaded", uploaded)] {
            match paths.len() > MOST_LISTED {
                true => writeln!(out, "{verb:<10} {} files", paths.len())?,
                false => paths.iter().try_for_each(|path| writeln!(out, "{verb:<10} {path}"))?,
            }
        }
        for Conflict { path, copy, .. } in &synced.conflicts {
            writeln!(out, "{NOTICE}conflict{NOTICE:#}   {}: your edits are in {}", clean_line(path), clean_line(copy))?;
        }
        if synced.changed() { Ok(()) } else { writeln!(out, "Nothing changed") }
    })
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let choice = |overwrite| if overwrite { Overwrite::Yes } else { Overwrite::No };
        match self {
            Self::Sync(sync) => sync.run(app).await,
            Self::Import { store, dir, overwrite, author } => {
                let (store, progress) = (app.writer(&store).await?, output::progress("Importing"));
                let done = folder::import(&store, dir, author.commit(), choice(overwrite)).await?;
                drop(progress);
                show(app, "Imported", &done)
            }
            Self::Export { store, dir, overwrite, at } => {
                let (store, progress) = (app.reader(&store).await?, output::progress("Exporting"));
                let done = match at {
                    Some(position) => {
                        folder::export(&Snapshot::at(store, position).await?, dir, choice(overwrite)).await?
                    }
                    None => folder::export(&store, dir, choice(overwrite)).await?,
                };
                drop(progress);
                show(app, "Exported", &done)?;
                if done.skipped.iter().any(|file| matches!(file.reason, Reason::Differs)) {
                    return Err(Error::Conflict("some files differ; pass --overwrite to replace them".into()).into());
                } else if !done.skipped.is_empty() {
                    return Err(Error::Invalid("some notes were not exported".into()).into());
                }
                Ok(())
            }
        }
    }
}

fn show(app: &App, verb: &str, done: &Transfer) -> Outcome {
    done.skipped.iter().for_each(warn);
    app.show(done, |out| {
        writeln!(out, "{verb} {}, unchanged {}, skipped {}", done.written, done.unchanged, done.skipped.len())
    })
}

fn warn(file: &Skipped) {
    output::tell(format_args!("{NOTICE}skipped{NOTICE:#} {}", clean_line(file)));
}
