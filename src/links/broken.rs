//! What a change to a few pages does to links.

use super::{Backlink, Destination, Focus, Graph, Links, Moves};
use crate::{MemoryPath, Prefix, Result, StoreExt};

impl Links<'_> {
    /// The links that lead to a page now, and would lead nowhere after these deletions and moves.
    /// Each is named by where its page would then be.
    pub(crate) async fn broken_by(&self, deleted: &[MemoryPath], moves: &Moves) -> Result<Vec<Backlink>> {
        let mut focus = Focus::default();
        for path in deleted.iter().chain(moves.keys()) {
            let text = self.store.read(path).await?.text;
            focus.links_to(path, &text);
            if let Some(to) = moves.get(path) {
                focus.links_in(path, &text);
                focus.links_to(to, "");
            }
        }
        let before = self.graph(&focus).await?;
        let mut after = before.moved(moves);
        deleted.iter().for_each(|path| after.set(path, None));
        let mut broken = Vec::new();
        for page in before.pages() {
            let from = moves.get(page).unwrap_or(page);
            let dying =
                after.dead_in(from).filter(|link| matches!(before.destination(page, link), Destination::Page(_)));
            broken.extend(dying.map(|link| Backlink { from: from.clone(), line: link.line, unsure: false }));
        }
        broken.dedup();
        Ok(broken)
    }
}

/// Whether the page `from` links to the page `to`. Each is given with its text.
pub(crate) fn links_to(root: Prefix, from: (&MemoryPath, &str), to: (&MemoryPath, &str)) -> bool {
    let mut graph = Graph::empty(root);
    [from, to].into_iter().for_each(|(path, text)| graph.set(path, Some(text)));
    graph.edges_from(from.0).any(|edge| edge.to == to.0)
}
