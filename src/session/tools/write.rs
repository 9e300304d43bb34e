//! What every write goes through.

use super::{Turn, no_such_path};
use crate::{
    Actor, Commit, CommitId, Error, MemoryPath, Query, Record, Result, Sha256, StoreExt,
    error::if_kept,
    session::{
        Call, Reply,
        call::MEMORY,
        command::Write,
        edit::Edit,
        erased,
        place::{Attached, Place},
        refuse,
    },
    task::retry_stale,
    text::lines,
};

/// Where a write goes, and the commit to make it in.
pub(super) struct PendingWrite<'j> {
    pub attached: &'j Attached,
    pub path: MemoryPath,
    pub shown: String,
    pub commit: Commit,
    /// Whether it came through the standard tool, whose replies are documented.
    pub standard: bool,
}

impl<'s> Turn<'s> {
    pub(super) async fn write(&self, call: &Call, path: &str, write: &Write, reason: &str) -> Result<Reply> {
        let (attached, path, shown) = self.writable(path, write).await?;
        self.admit_label("reason", reason).await?;
        attached.keep_apart().await?;
        let _turn = self.session.writing.lock().await;
        // The actor is the bare session id, which is also the id of the session's transcript.
        let message = self.client.map_or_else(|| reason.into(), |client| format!("[{client}] {reason}"));
        let commit = Commit::by(Actor::Session(self.session.id.clone())).message(message.trim_end());
        let mut pending = PendingWrite { attached, path, shown, commit, standard: call.name == MEMORY };
        if let Some(id) = self.commit_id(call) {
            let earlier = Query { commit: Some(id), space: None, oldest_first: true, limit: 1, ..Query::default() };
            match attached.store().versions(&earlier).await?.pop() {
                None => pending.commit = pending.commit.with_id(id),
                Some(earlier) if let Some(reply) = pending.repeat(write, &earlier).await? => {
                    return Ok(Reply::ok(reply));
                }
                Some(_) => {}
            }
        }
        let attempt = || async {
            match write {
                Write::Edit(edit) => self.edit(&pending, edit).await,
                Write::Delete => self.delete(&pending).await,
                Write::Rename { to, relink } => self.rename(&pending, to, *relink).await,
            }
        };
        // A remark that cannot be worked out, as in a damaged store, must not stop the write.
        let remark =
            if pending.standard { String::new() } else { self.consequences(&pending, write).await.unwrap_or_default() };
        let reply = retry_stale(attempt).await.map_err(|error| pending.explain(error))?;
        Ok(if reply.is_error { reply } else { Reply::ok(reply.text + &remark) })
    }

    pub(super) async fn writable(&self, path: &str, write: &Write) -> Result<(&'s Attached, MemoryPath, String)> {
        match self.session.locate(path).await? {
            Some(Place { attached, .. }) if !attached.is_writable() => Err(Error::ReadOnly(attached.at.clone())),
            Some(Place { attached, path: Some(path), shown }) => Ok((attached, path, shown)),
            _ => refuse(match write {
                Write::Edit(edit) => missing(edit, path),
                Write::Delete => format!("Error: Cannot delete the {path} directory itself"),
                Write::Rename { .. } => format!("Error: Cannot rename or replace the {path} directory itself"),
            }),
        }
    }

    /// Some servers reuse call ids, so the input counts too: two bytes of its hash, since a commit's
    /// id outlives erasure and must not confirm a guess. [`PendingWrite::repeat`] tells the rest apart.
    fn commit_id(&self, call: &Call) -> Option<CommitId> {
        let id = call.id.as_ref().filter(|id| !id.is_empty())?;
        let Sha256([first, second, ..]) = Sha256::of(call.input.to_string());
        Some(CommitId::from_key(&format!("{:?} {id:?} {} {first} {second}", self.session.id, call.name)))
    }

    /// Refuses a path or reason that holds a secret or erased text.
    pub(super) async fn admit_label(&self, what: &str, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if let Some(secret) = self.session.secrets.find(text).first() {
            return refuse(format!("Error: Nothing was saved: the {what} looks like a secret ({})", secret.kind));
        }
        if !self.session.erased(&lines(text).collect::<Vec<_>>()).await?.is_empty() {
            return refuse(format!("Error: Nothing was saved: the {what} repeats text that was erased from memory"));
        }
        Ok(())
    }
}

impl PendingWrite<'_> {
    /// The reply to give again, if `earlier` is what this same call wrote.
    async fn repeat(&self, write: &Write, earlier: &Record) -> Result<Option<String>> {
        let store = self.attached.store();
        let text_of = async |version| if_kept(store.read_version(version).await).map(|kept| Some(kept?.text));
        let is_here = |path: &MemoryPath| *path == self.path || self.path.as_folder().contains(path);
        let here = earlier.path.as_ref().is_none_or(is_here);
        Ok(match write {
            Write::Delete => (here && !earlier.is_live()).then(|| self.deleted()),
            Write::Rename { to, .. } => {
                store.head(&self.path, Some(earlier.position())).await?.is_none().then(|| self.renamed(to))
            }
            Write::Edit(_) if !here || !earlier.is_live() => None,
            Write::Edit(edit) => {
                let old = match earlier.previous {
                    Some(previous) => text_of(previous).await?.unwrap_or_default(),
                    None => String::new(),
                };
                let new = text_of(earlier.id).await?;
                let is_its_work = |new: &String| {
                    let (own, changed) = (edit.text(), erased::added(&old, new));
                    match edit {
                        Edit::Create(_) => changed.iter().all(|line| own.contains(line)),
                        _ => lines(own).all(|line| new.contains(line)),
                    }
                };
                let reply = |new: &str| self.acknowledge(edit, &old, new) + &self.overflow(new);
                new.as_ref().is_none_or(is_its_work).then(|| reply(new.as_deref().unwrap_or_default()))
            }
        })
    }

    /// Puts a store's refusal in terms of the paths that the model knows.
    fn explain(&self, error: Error) -> Error {
        match error {
            Error::TooLarge { what, size, limit } => {
                Error::TooLarge { what: what.replace(self.path.as_str(), &self.shown), size, limit }
            }
            Error::PathTaken { path, taken_by, .. } if path.as_folder().contains(&taken_by) => {
                Error::Invalid(format!("Error: {} already exists, as a directory", self.shown))
            }
            Error::PathTaken { taken_by, .. } => {
                let file = self.attached.show(taken_by.as_str()).unwrap_or_else(|| self.attached.at.clone());
                Error::Invalid(format!("Error: {file} already exists, as a file. Choose another path"))
            }
            Error::PreconditionFailed { .. } => {
                Error::Invalid(format!("Error: {} keeps changing. Try again", self.shown))
            }
            Error::InvalidPath { reason, .. } => Error::Invalid(format!("Error: A new path is invalid: {reason}")),
            other => other,
        }
    }
}

pub(super) fn missing(edit: &Edit, path: &str) -> String {
    match edit {
        Edit::Replace { .. } => format!("Error: {}", no_such_path(path)),
        Edit::Insert { .. } => format!("Error: The path {path} does not exist"),
        Edit::Create(_) | Edit::Append(_) => format!("Error: {path} is a directory. Name a file inside it"),
    }
}
