//! `import`, `export` and `sync`.

use std::path::PathBuf;

use dreamstore::{
    Error, Position, Snapshot,
    folder::{self, Overwrite, Reason, Skipped, Transfer},
};

use crate::{
    app::{App, Author, Outcome},
    output::{self, NOTICE, clean_line},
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
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let choice = |overwrite| if overwrite { Overwrite::Yes } else { Overwrite::No };
        match self {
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
