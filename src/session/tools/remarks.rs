//! What the named tools add to a reply, so that the model keeps the index and the links whole.

use super::{Turn, one_line, write::PendingWrite};
use crate::{
    MemoryPath, Result, StoreExt,
    links::{self, Moves},
    session::{INDEX, command::Write, edit::Edit},
};

const MOST_LINKS: usize = 10;

impl Turn<'_> {
    /// Names each index that someone else has changed since the model last heard of it.
    pub(super) async fn changed_indexes(&self) -> Result<String> {
        let mut remark = String::new();
        for attached in &self.session.mounts {
            let Some(index) = attached.open(self.session).await?.store().head(&attached.index()?, None).await? else {
                continue;
            };
            let is_known = self.is_own(&index)
                || Some(index.position()) <= attached.seen.marks().began
                || attached.seen.latest(index.memory_id).is_some_and(|seen| seen.newest() == index.id);
            if !is_known && attached.announced_index.lock().replace(index.id) != Some(index.id) {
                let (at, author) = (&attached.at, one_line(&index.created_by.to_string()));
                remark += &format!("\nNote: the index {at}/{INDEX} was changed by {author}. Read it for what is new.");
            }
        }
        Ok(remark)
    }

    /// What `write` would leave for the model to mend.
    pub(super) async fn consequences(&self, pending: &PendingWrite<'_>, write: &Write) -> Result<String> {
        let paths = async || Ok::<_, crate::Error>(pending.files().await?.into_iter().filter_map(|file| file.path));
        match write {
            Write::Edit(edit @ (Edit::Create(_) | Edit::Append(_))) => pending.unlisted(edit.text()).await,
            Write::Edit(_) | Write::Rename { relink: true, .. } => Ok(String::new()),
            Write::Delete => pending.dead_links(&Vec::from_iter(paths().await?), &Moves::new()).await,
            Write::Rename { to, .. } => {
                let (_, to, _) = self.writable(to, write).await?;
                let moves = paths().await?.map(|path| Ok((path.clone(), pending.destination(&path, &to)?)));
                pending.dead_links(&[], &moves.collect::<Result<_>>()?).await
            }
        }
    }
}

impl PendingWrite<'_> {
    async fn unlisted(&self, text: &str) -> Result<String> {
        let (store, root, index) = (self.attached.store(), &self.attached.mount.root, self.attached.index()?);
        if self.path == index || store.head(&self.path, None).await?.is_some() {
            return Ok(String::new());
        }
        let listing = store.get(&index).await?.map(|index| index.text).unwrap_or_default();
        // An index may also name a note in plain words or as code.
        let names =
            |inside| listing.split(|c: char| c.is_whitespace() || "`,:;".contains(c)).any(|word| word == inside);
        if root.strip(&self.path).is_some_and(names)
            || links::links_to(root.clone(), (&index, &listing), (&self.path, text))
        {
            return Ok(String::new());
        }
        let at = &self.attached.at;
        Ok(format!(
            "\nNote: this new note is not in the index. Link to it from {at}/{INDEX} if every session should know of it."
        ))
    }

    async fn dead_links(&self, deleted: &[MemoryPath], moves: &Moves) -> Result<String> {
        let search = self.attached.mount.companions.search().await?;
        let dead = search.links(self.attached.mount.root.clone()).broken_by(deleted, moves).await?;
        if dead.is_empty() {
            return Ok(String::new());
        }
        let mut remark = String::from("\nNote: this leaves dead links. Correct or remove them:");
        let shown = dead.iter().take(MOST_LINKS).filter_map(|link| self.attached.show(&link.to_string()));
        remark.extend(shown.map(|link| format!("\n{link}")));
        remark.extend((dead.len() > MOST_LINKS).then(|| format!("\nand {} more", dead.len() - MOST_LINKS)));
        Ok(remark)
    }
}
