//! `write`, `cat`, `ls`, `mv` and `rm`.

use dreamstore::{
    Absent, Change, Content, Error, Item, Listing, MemoryPath, Position, Prefix, Sha256, Store, StoreExt, VersionId,
};
use serde_json::json;

use crate::{
    app::{App, Author, Outcome, read_input},
    output::{self, FAINT, STRONG, minute},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save standard input as a memory
    #[command(after_help = "Example:\n  echo 'Run make ship.' | dreamstore write team deploy.md -m 'From the runbook'")]
    Write {
        store: String,
        path: MemoryPath,
        /// Only if the memory does not exist yet
        #[arg(long, conflicts_with = "if_sha256")]
        if_absent: bool,
        #[command(flatten)]
        edit: Edit,
    },
    /// Print a memory's exact bytes
    #[command(after_help = "Example:\n  dreamstore cat team deploy.md --at 12")]
    Cat {
        store: String,
        path: MemoryPath,
        /// One of its versions, from `log`
        #[arg(long, value_name = "ID")]
        version: Option<VersionId>,
        /// As it was at this position
        #[arg(long, value_name = "POSITION", conflicts_with = "version")]
        at: Option<Position>,
    },
    /// List memories in path order
    #[command(after_help = "Example:\n  dreamstore ls team people/ --depth 1")]
    Ls {
        store: String,
        /// The folder to list
        #[arg(default_value = "/")]
        prefix: Prefix,
        /// Show only the folder for anything deeper than this; 0 has no limit
        #[arg(long, default_value_t = 0)]
        depth: usize,
        /// As it was at this position
        #[arg(long, value_name = "POSITION")]
        at: Option<Position>,
    },
    /// Move a memory, keeping its history
    #[command(after_help = "Example:\n  dreamstore mv team deploy.md ops/deploy.md")]
    Mv {
        store: String,
        #[arg(value_parser = note_or_folder)]
        from: MemoryPath,
        to: MemoryPath,
        /// Rewrite the links to it in the same commit; FROM may then be a folder
        #[arg(long, conflicts_with = "if_sha256")]
        relink: bool,
        #[command(flatten)]
        edit: Edit,
    },
    /// Delete a memory, keeping its history
    #[command(after_help = "Example:\n  dreamstore rm team deploy.md -m 'We no longer deploy by hand'")]
    Rm {
        store: String,
        #[arg(value_parser = note_or_folder)]
        path: MemoryPath,
        #[command(flatten)]
        edit: Edit,
    },
}

#[derive(clap::Args)]
pub struct Edit {
    /// Only if the content still has this hash
    #[arg(long, value_name = "HEX")]
    if_sha256: Option<Sha256>,
    #[command(flatten)]
    author: Author,
}

impl Edit {
    async fn commit(&self, app: &App, store: &dyn Store, mut change: Change) -> Outcome {
        if let Some(hash) = self.if_sha256 {
            change = change.when(hash);
        }
        let record = store.commit(self.author.commit().with(change)).await?.into_version()?;
        app.show(&record, |out| output::version(out, &record))
    }
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        match self {
            Self::Write { store, path, if_absent, edit } => {
                let store = app.writer(&store).await?;
                let input = read_input(store.status().await?.settings.max_memory_bytes.into())?;
                let change = Change::write(path, Content::from_utf8(input)?);
                edit.commit(app, &store, if if_absent { change.when(Absent) } else { change }).await
            }
            Self::Mv { store, from, to, edit, relink: true } => {
                let store = app.writer(&store).await?;
                let changes = store.search().await?.links(Prefix::root()).rename(&from, &to).await?;
                let records = store.commit(edit.author.commit().with_all(changes)).await?.versions;
                app.show(&records, |out| records.iter().try_for_each(|record| output::version(out, record)))
            }
            Self::Mv { store, from, to, edit, relink: false } => {
                let store = app.writer(&store).await?;
                refuse_folder(&store, &from, "add --relink to move all of it").await?;
                edit.commit(app, &store, Change::rename(from, to)).await
            }
            Self::Rm { store, path, edit } => {
                let store = app.writer(&store).await?;
                refuse_folder(&store, &path, "list its notes with `dreamstore ls` and remove each").await?;
                edit.commit(app, &store, Change::delete(path)).await
            }
            Self::Cat { store, path, version, at } => {
                let store = app.reader(&store).await?;
                let memory = match (version, at) {
                    (Some(id), _) => version_of(&store, &path, id).await?,
                    (None, Some(position)) => store.read_at(path, position).await?,
                    (None, None) => store.read(path).await?,
                };
                output::raw(memory.text.as_bytes())
            }
            Self::Ls { store, prefix, depth, at } => {
                let store = app.reader(&store).await?;
                let at = Some(at.unwrap_or(store.status().await?.position()));
                let listing = Listing { at, limit: usize::MAX, ..Listing::of(prefix) };
                list(app, &store.browse(&listing, depth).await?.items)
            }
        }
    }
}

fn note_or_folder(text: &str) -> dreamstore::Result<MemoryPath> {
    text.strip_suffix('/').unwrap_or(text).parse()
}

async fn refuse_folder(store: &dyn Store, path: &MemoryPath, advice: &str) -> Outcome {
    if store.list(&Listing { limit: 1, ..Listing::of(path.as_folder()) }).await?.is_empty() {
        return Ok(());
    }
    Err(Error::Invalid(format!("{path} is a folder; {advice}")).into())
}

/// A version of the memory that is, or at that time was, at `path`.
async fn version_of(store: &dyn Store, path: &MemoryPath, id: VersionId) -> Outcome<dreamstore::Memory> {
    let memory = store.read_version(id).await?;
    if memory.path != *path && store.memory_at(path).await? != memory.record.memory_id {
        return Err(Error::Invalid(format!("{id} is a version of {}, not of {path}", memory.path)).into());
    }
    Ok(memory)
}

fn list(app: &App, items: &[Item]) -> Outcome {
    #[derive(serde::Serialize)]
    #[serde(untagged)]
    enum Row<'i> {
        Memory(&'i dreamstore::Record),
        Folder(serde_json::Value),
    }
    let rows = items.iter().map(|item| match item {
        Item::Memory(record) => Row::Memory(record),
        Item::Folder(folder) => Row::Folder(json!({ "path": folder, "content_sha256": null })),
    });
    app.show(&rows.collect::<Vec<_>>(), |out| {
        items.iter().try_for_each(|item| match item {
            Item::Memory(record) => {
                let (size, time) = (record.content_size_bytes.unwrap_or(0), minute(record.created_at));
                writeln!(out, "{FAINT}{size:>8} {time}{FAINT:#} {}", item.path())
            }
            Item::Folder(folder) => writeln!(out, "{:26}{STRONG}{folder}{STRONG:#}", ""),
        })
    })
}
