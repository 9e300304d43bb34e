//! From the paths that a model uses to the paths of mounted stores, and back.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::{Access, INDEX, Mount, Session, journal::Journal, refuse, seen::SeenFiles, shown::Shown};
use crate::{
    Error, Memory, MemoryPath, Prefix, Result, Store, VersionId, apart, text::abridge, transcript::Transcripts,
};

pub(super) const ROOT: &str = "/memories";

/// A mount, with what its session knows about it.
pub(super) struct Attached {
    pub mount: Mount,
    /// Where the model finds it, with no closing slash.
    pub at: String,
    pub number: usize,
    pub seen: SeenFiles,
    pub shown: Shown,
    pub reads: Mutex<BTreeMap<MemoryPath, u64>>,
    /// The version of the index whose change a reply last told of.
    pub announced_index: Mutex<Option<VersionId>>,
    journal: OnceCell<Option<Journal>>,
    kept_apart: OnceCell<()>,
}

impl Attached {
    pub fn all(mounts: Vec<Mount>) -> Result<Vec<Self>> {
        let lone = mounts.len() == 1;
        let mut all = Vec::<Self>::new();
        for (number, mount) in mounts.into_iter().enumerate() {
            Error::check_size("a mount's instructions, in characters,", mount.instructions.chars().count(), 4096)?;
            if !mount.root.as_str().starts_with('/') {
                return refuse("only notes can be mounted");
            }
            if all.iter().any(|other| other.mount.name == mount.name) {
                return refuse(format!("two mounts are called `{}`; give one another name", mount.name));
            }
            let at = if lone { ROOT.into() } else { format!("{ROOT}/{}", mount.name) };
            let (seen, shown, reads, announced_index, journal, kept_apart) = Default::default();
            all.push(Self { mount, at, number, seen, shown, reads, announced_index, journal, kept_apart });
        }
        if all.is_empty() { refuse("a session needs at least one mount") } else { Ok(all) }
    }

    pub fn store(&self) -> &dyn Store {
        &*self.mount.store
    }

    pub fn is_writable(&self) -> bool {
        self.mount.access == Access::ReadWrite
    }

    pub fn is_whole(&self) -> bool {
        self.mount.root.is_root()
    }

    pub fn shows_transcripts(&self) -> bool {
        self.mount.has_transcripts
    }

    /// All of the store's transcripts or, if only a folder is mounted, those that belong to it.
    pub async fn transcripts(&self) -> Result<Transcripts> {
        let all = self.mount.companions.transcripts().await?;
        Ok(if self.is_whole() { all } else { all.within(self.mount.root.clone()) })
    }

    /// Tells dreams to keep the mounted folder apart, before the session puts anything there.
    pub async fn keep_apart(&self) -> Result<()> {
        if self.is_whole() || !self.is_writable() {
            return Ok(());
        }
        self.kept_apart.get_or_try_init(|| apart::add(self.store(), &self.mount.root)).await.copied()
    }

    pub fn index(&self) -> Result<MemoryPath> {
        self.mount.root.join(INDEX)
    }

    /// A path or folder of the store as the model sees it, unless it is outside the mount.
    pub fn show(&self, stored: &str) -> Option<String> {
        stored.strip_prefix(self.mount.root.as_str()).map(|inside| format!("{}/{inside}", self.at))
    }

    /// On first use, recalls what earlier processes of the session saw and notes where the store stands.
    pub async fn open(&self, session: &Session) -> Result<&Self> {
        let open = async || {
            let journal = match &self.mount.state {
                Some(dir) if session.resumable => Some(Journal::open(dir, &session.id, &self.seen).await?),
                _ => None,
            };
            if self.seen.marks().began.is_none() {
                let position = self.store().status().await?.position();
                self.seen.mark(|marks| marks.began = Some(position));
            }
            Ok::<_, Error>(journal)
        };
        if !self.journal.initialized() {
            Box::pin(self.journal.get_or_try_init(open)).await?;
        }
        Ok(self)
    }

    /// Counts one read or recall of `note`, for this session and for the store.
    pub fn count_read(&self, note: &Memory) {
        *self.reads.lock().entry(note.path.clone()).or_default() += 1;
        self.mount.reads.count(note.record.memory_id);
    }

    /// Leaves what the model has seen for the session's next process.
    pub async fn save(&self) {
        self.mount.reads.save().await;
        if let Some(Some(journal)) = self.journal.get() {
            journal.append(self.seen.take_news()).await;
        }
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.mount.reads.save_in_background();
    }
}

/// Where in a mount a model's path leads.
pub(super) struct Place<'s> {
    pub attached: &'s Attached,
    /// The path in the store; `None` for the top of the mount.
    pub path: Option<MemoryPath>,
    /// The path for replies.
    pub shown: String,
}

impl Place<'_> {
    pub fn folder(&self) -> Prefix {
        self.path.as_ref().map_or_else(|| self.attached.mount.root.clone(), MemoryPath::as_folder)
    }
}

impl Session {
    /// `None` is `/memories` itself, when it holds several mounts.
    pub(super) async fn locate(&self, path: &str) -> Result<Option<Place<'_>>> {
        let Some(rest) = path.strip_prefix(ROOT).filter(|rest| rest.is_empty() || rest.starts_with('/')) else {
            return refuse(format!("Path must start with {ROOT}, got: {}", abridge(path, 200)));
        };
        let rest = rest.trim_matches('/');
        let (attached, inside) = match &self.mounts[..] {
            [lone] => (lone, rest),
            _ if rest.is_empty() => return Ok(None),
            several => {
                let (name, inside) = rest.split_once('/').unwrap_or((rest, ""));
                let Some(attached) = several.iter().find(|attached| attached.mount.name == name) else {
                    let tops: Vec<_> = several.iter().map(|attached| attached.at.as_str()).collect();
                    let (path, tops) = (abridge(path, 200), tops.join(", "));
                    return refuse(format!("The path {path} does not exist. Please provide a path inside: {tops}"));
                };
                (attached, inside)
            }
        };
        let stored = match (!inside.is_empty()).then(|| attached.mount.root.join(inside)).transpose() {
            Err(Error::InvalidPath { reason, .. }) => {
                return refuse(format!("Error: Invalid path {}: {reason}", abridge(path, 200).escape_debug()));
            }
            stored => stored?,
        };
        Ok(Some(Place { attached: attached.open(self).await?, path: stored, shown: path.trim_end_matches('/').into() }))
    }

    /// The place that `path` names or, for `/memories` above several mounts, the top of each.
    pub(super) async fn locate_all(&self, path: &str) -> Result<Vec<Place<'_>>> {
        if let Some(place) = self.locate(path).await? {
            return Ok(vec![place]);
        }
        let mut tops = Vec::new();
        for attached in &self.mounts {
            tops.push(Place { attached: attached.open(self).await?, path: None, shown: attached.at.clone() });
        }
        Ok(tops)
    }
}
