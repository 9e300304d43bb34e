//! `report`.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use dreamstore::{Error, report};

use crate::{
    app::{App, Outcome},
    output::{self, clean_line},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write one HTML page that shows the notes, their history, dreams, sizes and links
    #[command(
        after_help = "The page is a copy of the notes, which `erase` cannot reach.\n\nExample:\n  dreamstore report team -o team.html"
    )]
    Report {
        store: String,
        /// The file to write, or - for standard output
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Give this many megabytes of the page to notes shown in full, and list the rest by name
        #[arg(long, default_value_t = 30, value_name = "N", value_parser = clap::value_parser!(u8).range(..=100))]
        text_mb: u8,
    },
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let Self::Report { store, output: file, text_mb } = self;
        // A large store takes a while, so this is found out first.
        if let Some(folder) = file.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
            let advice = "make it first, or give -o another path";
            return Err(Error::Invalid(format!("there is no folder {}; {advice}", folder.display())).into());
        }
        let (store, progress) = (app.reader(&store).await?, output::progress("Writing the report"));
        let root = root_flag(app);
        let options = report::Options { text_bytes: usize::from(text_mb) * 1_000_000, root, ..Default::default() };
        let html = report::render(&store, &options).await?;
        drop(progress);
        if file == *"-" {
            return output::raw(html.as_bytes());
        }
        write_private(&file, html.as_bytes()).map_err(|e| Error::io(&file, e))?;
        let path = file.display().to_string();
        app.show(&serde_json::json!({ "path": path, "bytes": html.len() }), |out| {
            writeln!(out, "Wrote {}", clean_line(&path))
        })
    }
}

/// The `--root` for the commands that the page suggests.
pub fn root_flag(app: &App) -> Option<String> {
    (app.root != *".dreamstore").then(|| app.root.display().to_string())
}

/// Writes a file that only its owner can open, whether or not it was there before.
fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create(true).truncate(true).open(path)?;
    // A device or a pipe is not ours to change.
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    file.write_all(bytes)
}
