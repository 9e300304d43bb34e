//! Carries what a model has seen from one process of its session to the next.
//!
//! The file is never synced: if its end is lost, the model only seems to have seen less.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use super::seen::{Entry, SeenFiles};
use crate::{Error, Result, Sha256, private, task::blocking};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub(super) struct Journal(PathBuf);

impl Journal {
    pub async fn open(dir: &Path, session: &str, seen: &SeenFiles) -> Result<Self> {
        let (dir, file) = (dir.to_owned(), dir.join(format!("{:.32}.jsonl", Sha256::of(session))));
        let journal = Self(file.clone());
        let read = move || match fs::read(&file) {
            Ok(bytes) => Ok(crate::json::sound_lines(&bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                remove_idle(&dir);
                Ok(Vec::new())
            }
            Err(error) => Err(Error::io(file, error)),
        };
        seen.restore(blocking(read).await?);
        Ok(journal)
    }

    /// The call has happened whether or not this works, so a failure is only logged.
    pub async fn append(&self, entries: Vec<Entry>) {
        if entries.is_empty() {
            return;
        }
        let file = self.0.clone();
        let write = move || {
            file.parent().map_or(Ok(()), private::create_dir)?;
            let lines = entries.iter().filter_map(|entry| serde_json::to_string(entry).ok());
            let lines: String = lines.flat_map(|line| ["\n".into(), line]).collect();
            let opened = File::options().create(true).append(true).open(&file);
            opened.and_then(|mut opened| opened.write_all(lines.as_bytes())).map_err(|e| Error::io(file, e))
        };
        if let Err(error) = blocking(write).await {
            tracing::warn!(error.type = error.kind(), "the session's next process will not know what this one saw");
        }
    }
}

fn remove_idle(dir: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let ours = name
            .to_str()
            .and_then(|name| name.strip_suffix(".jsonl"))
            .is_some_and(|stem| stem.len() == 32 && stem.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let idle = entry.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        if ours && idle > Some(KEPT_FOR) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
