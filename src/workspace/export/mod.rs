//! All that a store holds, as files that a person can read. `README.txt` gives the layout.

mod files;
mod text;

use std::{collections::HashMap, path::Path};

use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::json;

use self::files::ExportFolder;
use super::NamedStore;
use crate::{
    Loaded, Memory, MemoryPath, Prefix, Query, Record, Result, Snapshot, Space, Store, StoreExt,
    error::if_found,
    store::batches,
    transcript::{TranscriptInfo, Transcripts, chunk},
};

/// What [`NamedStore::export_all`] wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// Current notes.
    pub notes: u64,
    /// Versions of notes, the current ones included.
    pub versions: u64,
    /// Transcripts.
    pub transcripts: u64,
    /// Their events.
    pub events: u64,
    /// The library's own current records, those of dreams included.
    pub records: u64,
    /// What was too damaged to read, and so is missing.
    pub damaged: Vec<String>,
}

impl NamedStore {
    /// Writes all that the store holds to `dir`, which must be new or empty: its details, notes, history and
    /// transcripts, and what dreams have kept. Only the files' owner can read them, and a `README.txt` explains them.
    ///
    /// The notes and their history are from one position. It holds a few megabytes of text at a time.
    ///
    /// ```
    /// # use dreamstore::{StoreExt, Workspace};
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (store, dir) = (Workspace::open("memory://").await?.create("ada").await?, tempfile::tempdir()?);
    /// store.write("likes.md", "Green tea.").await?;
    /// store.export_all(&dir).await?;
    /// assert_eq!(std::fs::read_to_string(dir.path().join("notes/likes.md"))?, "Green tea.");
    /// # Ok(()) }
    /// ```
    pub async fn export_all(&self, dir: impl AsRef<Path> + Send) -> Result<Exported> {
        let (snapshot, usage) = (Snapshot::now(self.clone()).await?, self.usage().await?);
        let folder = ExportFolder::create(dir.as_ref().into()).await?;
        folder.write("README.txt".into(), include_str!("README.txt").into()).await?;

        let mut export = Export { folder, done: Exported::default() };
        export.done.notes = export.current(&snapshot, Prefix::root()).await?;
        export.done.records = export.current(&snapshot, Prefix::system()).await?;
        export.history(&snapshot).await?;
        let transcripts = self.transcripts().await?;
        for info in transcripts.list().await? {
            // One that is forgotten or pruned meanwhile is no longer part of the store.
            if_found(export.transcript(&transcripts, &info).await)?;
        }

        let status = snapshot.status().await?;
        let about = json!({
            "store": self.info(),
            "position": status.position(),
            "settings": status.settings,
            "usage": usage,
            "exported": export.done,
        });
        export.folder.write("store.json".into(), format!("{about:#}\n")).await?;
        Ok(export.done)
    }
}

struct Export {
    folder: ExportFolder,
    done: Exported,
}

impl Export {
    /// Writes the current memories in `prefix`, and counts them. [`history`](Self::history) names the damaged ones.
    async fn current(&self, store: &dyn Store, prefix: Prefix) -> Result<u64> {
        let (mut count, mut batches) = (0, store.sound_memories(prefix));
        while let Some(Loaded { memories, .. }) = batches.try_next().await? {
            let files = memories.into_iter().map(|memory| (file_name(&memory.path), readable(memory)));
            count += self.folder.write_all(files.collect()).await?.len() as u64;
        }
        Ok(count)
    }

    async fn history(&mut self, store: &dyn Store) -> Result<()> {
        #[derive(Serialize)]
        struct Line<'r> {
            #[serde(flatten)]
            record: &'r Record,
            file: Option<&'r str>,
        }
        let [mut for_people, mut for_programs] =
            ["history.txt", "history.jsonl"].map(|name| self.folder.long_file(name.into()));
        let mut pages = store.pages(Query::since(0));
        while let Some(page) = pages.try_next().await? {
            for batch in batches(page) {
                let Loaded { memories, damaged } = store.load_sound(batch.clone()).await?;
                self.done.damaged.extend(damaged.iter().map(ToString::to_string));
                let version_file = |version: Memory| (version.record.id, (version_name(&version), readable(version)));
                let (ids, files): (Vec<_>, Vec<_>) = memories.into_iter().map(version_file).unzip();
                let names: HashMap<_, _> = ids.into_iter().zip(self.folder.write_all(files).await?).collect();
                for record in &batch {
                    let file = names.get(&record.id).map(String::as_str);
                    for_programs.push(&text::json_line(&Line { record, file })?).await?;
                    if record.space == Space::Notes {
                        for_people.push(&text::version(record, file)).await?;
                        self.done.versions += 1;
                    }
                }
            }
        }
        for_people.flush().await?;
        for_programs.flush().await
    }

    async fn transcript(&mut self, transcripts: &Transcripts, info: &TranscriptInfo) -> Result<()> {
        let [mut for_people, mut for_programs] = ["txt", "jsonl"]
            .map(|extension| self.folder.long_file(format!("transcripts/{}.{extension}", chunk::escaped(&info.id))));
        for_people.push(&text::transcript(info)).await?;
        for_programs.push(&text::json_line(info)?).await?;
        let mut events = transcripts.events(&info.id, ..);
        while let Some(event) = events.try_next().await? {
            if event.is_damaged() {
                self.done.damaged.push(format!("event {} of transcript {:?}", event.number, info.id));
            }
            for_people.push(&text::event(&event)).await?;
            for_programs.push(&text::json_line(&event)?).await?;
            self.done.events += 1;
        }
        self.done.transcripts += 1;
        for_people.flush().await?;
        for_programs.flush().await
    }
}

fn file_name(path: &MemoryPath) -> String {
    match Prefix::system().strip(path) {
        None => format!("notes{path}"),
        Some(record) if record.starts_with("dreams/") => record.into(),
        Some(record) => format!("records/{record}"),
    }
}

/// Such as `history/notes/people/ada.md/00000012.md`, for the version at position 12.
fn version_name(version: &Memory) -> String {
    let extension = Path::new(version.path.file_name()).extension().and_then(|it| it.to_str()).unwrap_or("txt");
    format!("history/{}/{:08}.{extension}", file_name(&version.path), version.record.position())
}

fn readable(memory: Memory) -> String {
    match memory.path.space() {
        Space::Notes => memory.text,
        Space::System => text::spread_out(memory.text),
    }
}
