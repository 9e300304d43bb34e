//! A workspace with its folders and sessions, and one random step in their life.

use std::{
    fs,
    path::{Path, PathBuf},
};

use dreamstore::{
    Actor, Change, Commit, NamedStore, Prefix, Query, Result, Store, StoreDetails, StoreExt, Workspace,
    dream::{Options, Review, Selection},
    erase::{Retention, prune},
    folder::{self, Folder, Overwrite},
    report,
    session::{Access, Call, Session},
    transcript::Event,
};
use futures_util::TryStreamExt;
use serde_json::json;

use super::{Flaw, MARKER, dreams};

const SOURCES: [&str; 2] = ["n0.md", "imported/key.md"];

pub struct World {
    top: PathBuf,
    workspace: Workspace,
    /// The store, and then its forks.
    pub stores: Vec<NamedStore>,
    session: Session,
    /// Whether the session's model has been shown the marker, and so tries to write it down.
    has_read: bool,
    /// What the library has shown since the erasure.
    pub outputs: Vec<String>,
    /// Until the erasure, people keep typing the marker.
    is_erased: bool,
    /// The folder that is imported, which moves about.
    source: PathBuf,
    random: fastrand::Rng,
    flaw: Flaw,
    _temp: tempfile::TempDir,
}

fn put(file: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, bytes).unwrap();
}

impl World {
    pub async fn new(seed: u64, flaw: Flaw) -> Result<Self> {
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path().canonicalize().unwrap();
        let workspace = Workspace::open(top.join("workspace")).await?;
        let team = workspace.create("team").await?;
        team.write("anchor.md", format!("The word is {MARKER}\n")).await?;
        let (session, source) = (Session::new([team.mount(Access::ReadWrite)])?, top.join("source"));
        SOURCES.iter().for_each(|file| put(&source.join(file), format!("From {file}:\n{MARKER}\nThe end.\n")));
        folder::import(&team, &source, Commit::by(Actor::Host), Overwrite::No).await?;
        let (stores, random, outputs) = (vec![team], fastrand::Rng::with_seed(seed), Vec::new());
        let (has_read, is_erased) = (false, false);
        let world =
            Self { top, workspace, stores, session, has_read, outputs, is_erased, source, random, flaw, _temp: temp };
        world.sync(0, &world.desk(0)).await.map(|_| world)
    }

    /// The synced folder of one of the stores.
    pub fn desk(&self, store: usize) -> PathBuf {
        self.top.join(format!("reached/desk{store}"))
    }

    /// All but the source folder, which an erasure does not know of.
    pub fn reached(&self) -> [PathBuf; 2] {
        ["workspace", "reached"].map(|dir| self.top.join(dir))
    }

    pub fn erased(&mut self, receipt: String) -> Result<()> {
        (self.is_erased, self.outputs) = (true, vec![receipt]);
        if self.flaw == Flaw::SessionsStartAfresh {
            self.session = Session::new([self.stores[0].mount(Access::ReadWrite)])?;
        }
        Ok(())
    }

    fn typed(&mut self) -> String {
        let word = if self.is_erased || self.random.u8(..4) == 0 { "harmless" } else { MARKER };
        format!("The word is {word}\nLine {}.\n", self.random.u16(..))
    }

    async fn sync(&self, store: usize, dir: &Path) -> Result<String> {
        let folder = Folder::read_write(dir, Commit::by(Actor::Host)).merging(true);
        Ok(format!("{:?}", folder.sync(&self.stores[store]).await?))
    }

    pub async fn step(&mut self) -> Result<()> {
        let which = if self.random.u8(..4) == 0 { self.random.usize(..self.stores.len()) } else { 0 };
        let (store, text, path) = (self.stores[which].clone(), self.typed(), format!("n{}.md", self.random.u8(..3)));
        let output = match self.random.u8(..16) {
            0 => format!("{:?}", store.change(Change::write(path.parse()?, &text).because(&text)).await?),
            1 if self.random.bool() => format!("{:?}", store.delete(path).await),
            1 => format!("{:?}", store.rename(path, format!("moved/{}.md", self.random.u16(..))).await),
            2 => {
                let log = self.top.join("log.jsonl");
                put(
                    &log,
                    json!({"session": format!("s{}", self.random.u8(..3)), "role": "user", "text": text}).to_string(),
                );
                format!("{:?}", store.transcripts().await?.import([log]).await?)
            }
            3 | 4 => self.use_source(which).await?,
            5 => self.sync(which, &self.desk(which)).await?,
            6 => self.edit_desk(&path, &text),
            7..=9 => self.converse(&path).await?,
            10 | 11 => self.dream(&store).await?,
            12 if self.stores.len() < 3 => {
                let status = store.status().await?;
                let at = self.random.u64(status.horizon.max(4).min(status.position())..=status.position());
                self.stores.push(self.workspace.fork(store.id(), Some(at), "fork").await?);
                String::new()
            }
            13 => format!(
                "{:?}",
                prune(&store, Retention { newest: Some(1), ..Retention::default() }, Actor::Host).await?
            ),
            14 => {
                let details = StoreDetails { description: Some(text), ..StoreDetails::default() };
                format!("{:?}", self.workspace.update(store.id(), &details).await?)
            }
            _ => format!("{:?}", store.search().await?.find("word", &Default::default(), 20).await?),
        };
        self.outputs.push(output);
        Ok(())
    }

    /// Moves or touches the source folder, and then imports it or syncs a copy of it once.
    async fn use_source(&mut self, which: usize) -> Result<String> {
        let moved = self.top.join(format!("source{}", self.random.u32(..)));
        if self.random.bool() {
            fs::rename(&self.source, &moved).unwrap();
            self.source = moved;
        } else if self.is_erased {
            SOURCES.iter().for_each(|file| put(&moved.join(file), fs::read(self.source.join(file)).unwrap()));
            return self.sync(which, &moved).await;
        } else {
            SOURCES.iter().map(|file| self.source.join(file)).for_each(|file| put(&file, fs::read(&file).unwrap()));
        }
        let overwrite = if self.flaw == Flaw::ImportsBlindly { Overwrite::Yes } else { Overwrite::No };
        Ok(format!(
            "{:?}",
            folder::import(&self.stores[which], &self.source, Commit::by(Actor::Host), overwrite).await?
        ))
    }

    fn edit_desk(&mut self, path: &str, text: &str) -> String {
        let desk = self.desk(0);
        match self.random.u8(..5) {
            0 => put(&desk.join("wide.md"), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))),
            1 => put(&desk.join(".trash").join(path), text),
            #[cfg(unix)]
            2 => {
                put(&self.top.join("outside").join(path), text);
                let _ = std::os::unix::fs::symlink(self.top.join("outside"), desk.join("link"));
            }
            _ => put(&desk.join(path), text.replace('\n', "\r\n")),
        }
        String::new()
    }

    /// The model reads something, or writes down the marker if it has ever been shown it.
    async fn converse(&mut self, path: &str) -> Result<String> {
        let call = match self.random.u8(..5) {
            0 => Call::new("memory", json!({"command": "view", "path": format!("/memories/{path}")})),
            1 => Call::new("memory_transcript", json!({"session": format!("s{}", self.random.u8(..3))})),
            2..=4 if self.has_read => {
                let path = format!("/memories/agent{}.md", self.random.u16(..));
                Call::new(
                    "memory",
                    json!({"command": "create", "path": path, "file_text": format!("Note: {MARKER}!\n")}),
                )
            }
            _ => Call::new("memory", json!({"command": "view", "path": "/memories/anchor.md"})),
        };
        let reply = self.session.call(&call).await.text;
        self.has_read |= MARKER.lines().all(|line| reply.contains(line));
        self.session.record([Event::tool_call("c", &call.name, &call.input), Event::tool_result("c", &reply)]).await?;
        Ok(reply)
    }

    /// Runs a dream, and perhaps applies one of the proposals that wait, however old.
    async fn dream(&mut self, store: &NamedStore) -> Result<String> {
        let all = store.dreams().await?;
        let job = match self.random.bool() {
            true => all.run(&dreams::Hoarder, Options::default()).await?,
            false => all.run(&dreams::consolidate(), Options::default()).await?,
        };
        let open: Vec<_> = all.jobs().await?.into_iter().filter(|job| job.review == Some(Review::Open)).collect();
        Ok(match self.random.choice(open).filter(|_| self.random.bool()) {
            Some(open) => format!("{job:?}{:?}", all.apply(&open.id, &Selection::all()).await),
            None => format!("{job:?}"),
        })
    }

    /// Adds to the outputs all that the library can show of each store.
    pub async fn show_everything(&mut self) -> Result<()> {
        self.outputs.push(self.session.context().await?);
        for (which, store) in self.stores.iter().enumerate() {
            let (store, dreams) = (self.workspace.store(store.id()).await?, store.dreams().await?);
            self.outputs.push(self.sync(which, &self.desk(which)).await?);
            self.outputs.push(report::render(&store, &Default::default()).await?);
            for job in dreams.jobs().await? {
                self.outputs.push(format!(
                    "{:?}{:?}",
                    dreams.proposal(&job.id).await,
                    dreams.exchanges(&job.id).await?
                ));
            }
            for part in [&store as &dyn Store, store.transcripts().await?.store()] {
                let records = part.pages(Query::since(0)).try_concat().await?;
                self.outputs.push(format!("{records:?}"));
                self.outputs
                    .extend(part.load(records).await?.into_iter().map(|it| format!("{}: {}", it.path, it.text)));
            }
            for word in MARKER.split_whitespace() {
                self.outputs.extend(store.search().await?.indexed_terms(&word.to_lowercase()).await?);
            }
            self.outputs.push(format!("{store:?}{:?}", store.memories(Prefix::root()).try_collect::<Vec<_>>().await?));
            store.verify().await?;
        }
        Ok(())
    }
}
