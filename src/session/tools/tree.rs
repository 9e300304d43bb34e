//! Deleting and renaming a file or a whole folder, each in one commit.

use futures_util::TryStreamExt;

use super::{Turn, write::PendingWrite};
use crate::{
    Change, Error, Listing, MemoryPath, Record, Result, Store, StoreExt, merge,
    session::{
        Reply,
        command::{Lines, Write},
        place::Attached,
        refuse,
        seen::Seen,
    },
};

const MOST_NAMED: usize = 50;

impl Turn<'_> {
    pub(super) async fn delete(&self, pending: &PendingWrite<'_>) -> Result<Reply> {
        let PendingWrite { attached, shown, .. } = pending;
        let files = pending.files().await?;
        let is_file = files.first().is_some_and(|file| file.path.as_ref() == Some(&pending.path));
        let mut changed = Vec::new();
        for file in &files {
            if self.has_news(attached, file, is_file).await? {
                changed.push(file);
            }
        }
        if changed.is_empty() {
            let deletions = files.iter().map(|file| Change::delete(file.memory_id).when(file.id));
            return pending.apply(deletions).await.map(|()| Reply::ok(pending.deleted()));
        }

        let mut reply = format!("Error: {shown} was not deleted: it has changed since you saw it. ");
        if is_file && let Some(current) = attached.store().get(&pending.path).await? {
            reply += "Delete it again if you still mean to.\n";
            reply += &attached.view(&current, shown, Lines::ALL).await?;
        } else {
            reply += "Look at these files, and delete it again if you still mean to:";
            let paths = changed.iter().filter_map(|file| attached.show(file.path.as_ref()?.as_str()));
            reply.extend(paths.take(MOST_NAMED).map(|path| format!("\n{path}")));
            reply.extend((changed.len() > MOST_NAMED).then(|| format!("\nand {} more", changed.len() - MOST_NAMED)));
        }
        for file in changed {
            let spans = attached.seen.latest(file.memory_id).and_then(|seen| seen.spans);
            attached.seen.set(file.memory_id, Seen { noticed: file.id, spans });
        }
        Ok(Reply::error(reply))
    }

    /// Whether deleting `file` would take text that the model cannot have meant.
    async fn has_news(&self, attached: &Attached, file: &Record, named: bool) -> Result<bool> {
        let Some(seen) = self.seen(attached, file.memory_id) else {
            return Ok(!named && !self.is_own(file) && Some(file.position()) > attached.seen.marks().began);
        };
        let store = attached.store();
        if seen.noticed == file.id
            || store.version(seen.noticed).await.is_ok_and(|then| then.content_sha256 == file.content_sha256)
        {
            return Ok(false);
        }
        let Some(current) = store.load(vec![file.clone()]).await?.pop() else { return Ok(true) };
        let Some(believed) = attached.seen_text(Some(&seen), &current).await? else { return Ok(true) };
        merge::off_thread(believed.text.len() + current.text.len(), move || Ok(!believed.covers(&current.text))).await
    }

    pub(super) async fn rename(&self, pending: &PendingWrite<'_>, to: &str, relink: bool) -> Result<Reply> {
        let (attached, destination, shown) = self.writable(to, &Write::Rename { to: to.into(), relink }).await?;
        if attached.number != pending.attached.number {
            return refuse(
                "Error: Cannot rename from one store to another. Create the file there, then delete it here",
            );
        }
        self.admit_label("path", &shown).await?;
        let (store, files, folder) = (attached.store(), pending.files().await?, pending.path.as_folder());
        if exists(store, &destination).await? {
            return refuse(format!("Error: The destination {shown} already exists"));
        }
        if folder.contains(&destination) {
            return refuse(format!("Error: Cannot move {} inside itself", pending.shown));
        }
        let changes = if relink {
            let search = attached.mount.companions.search().await?;
            search.links(attached.mount.root.clone()).rename(&pending.path, &destination).await?
        } else {
            let moved = |path: &MemoryPath| Ok(Change::rename(path, pending.destination(path, &destination)?));
            files.iter().filter_map(|file| file.path.as_ref()).map(moved).collect::<Result<_>>()?
        };
        pending.apply(changes).await.map(|()| Reply::ok(pending.renamed(to)))
    }
}

impl PendingWrite<'_> {
    /// The file at the path, or every file in that folder.
    pub(super) async fn files(&self) -> Result<Vec<Record>> {
        let store = self.attached.store();
        let files = match store.head(&self.path, None).await? {
            Some(file) => vec![file],
            None => store.walk(self.path.as_folder()).try_collect().await?,
        };
        if files.is_empty() { refuse(format!("Error: The path {} does not exist", self.shown)) } else { Ok(files) }
    }

    /// Where one of those files goes when the path is renamed `to` another.
    pub(super) fn destination(&self, file: &MemoryPath, to: &MemoryPath) -> Result<MemoryPath> {
        self.path.as_folder().strip(file).map_or_else(|| Ok(to.clone()), |inside| to.as_folder().join(inside))
    }

    async fn apply(&self, changes: impl IntoIterator<Item = Change>) -> Result<()> {
        let commit = self.commit.clone().with_all(changes);
        match self.attached.store().commit(commit).await {
            // Someone else has just moved or deleted one of the files, so look again.
            Err(Error::NotFound(path))
                if self.attached.store().status().await.is_ok_and(|now| !now.settings.deleted) =>
            {
                Err(Error::PreconditionFailed { path, current: None })
            }
            outcome => outcome.map(drop),
        }
    }

    pub(super) fn deleted(&self) -> String {
        format!("Successfully deleted {}", self.shown)
    }

    pub(super) fn renamed(&self, to: &str) -> String {
        format!("Successfully renamed {} to {}", self.shown, to.trim_end_matches('/'))
    }
}

async fn exists(store: &dyn Store, path: &MemoryPath) -> Result<bool> {
    let inside = Listing { limit: 1, ..Listing::of(path.as_folder()) };
    Ok(store.head(path, None).await?.is_some() || !store.list(&inside).await?.is_empty())
}
