//! Removing things for good, from any [`Store`] and its synced folders: a text wherever it is, a memory,
//! a folder of them or a transcript, or old history and transcripts. [`Workspace`](crate::Workspace) has the same calls
//! for a store with its transcripts, forks and index. No agent's tool leads here.

mod any_store;
mod finding;
mod forget;
mod json;
mod kinds;
mod needle;
mod pieces;
mod places;
mod prune;
mod receipt;
mod scan;
mod subject;
mod sweep;
mod transcripts;
mod versions;
mod views;

pub use self::{
    any_store::{forget_folder, forget_memory, forget_transcript, scan},
    forget::{Forgotten, Unsupported},
    needle::Needle,
    prune::{Pruned, Retention, prune},
    receipt::{Erased, Unreached},
    scan::{Leak, Scanned},
    transcripts::{PrunedTranscripts, prune_transcripts},
};
pub(crate) use self::{
    forget::remove_memories,
    places::{Place, Places},
    subject::{Traces, memories_at, memories_in},
};
use crate::{Actor, Result, Store};

/// A request to erase a text from all that stores hold.
///
/// A current note gets a new version with `[erased]` in its place, and every version that held it
/// is redacted. Who changed what, and when, remains.
///
/// ```
/// # use dreamstore::{StoreExt, backend::MemoryStore, erase::{Erasure, Needle}};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let store = MemoryStore::default();
/// store.write("db.md", "The password is hunter2.").await?;
/// let receipt = Erasure::of(Needle::text("hunter2")?).run(&[&store]).await?;
/// assert!(receipt.is_complete());
/// assert_eq!(store.read("db.md").await?.text, "The password is [erased].");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Erasure {
    pub(crate) needle: Needle,
    pub(crate) actor: Actor,
    pub(crate) dry_run: bool,
}

impl Erasure {
    /// Erases `needle`, as [`Actor::Host`].
    pub fn of(needle: Needle) -> Self {
        Self { needle, actor: Actor::Host, dry_run: false }
    }

    /// Says who is erasing.
    pub fn by(self, actor: Actor) -> Self {
        Self { actor, ..self }
    }

    /// With `true`, only counts.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Erases from stores that feed each other, such as transcripts and then their notes, and returns
    /// once the bytes are gone. The text is not kept, so after an interruption call this again.
    pub async fn run(&self, stores: &[&dyn Store]) -> Result<Erased> {
        let mut receipt = self.receipt();
        let places = stores.iter().fold(Places::default(), |places, store| places.with_notes(*store, None));
        places.erase(self, &mut receipt).await?;
        Unreached::scrub(&mut receipt.unreached, &self.needle);
        Ok(receipt)
    }

    pub(crate) fn receipt(&self) -> Erased {
        Erased { dry_run: self.dry_run, ..Erased::default() }
    }
}
