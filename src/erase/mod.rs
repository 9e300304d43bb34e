//! Removing things for good, from any [`Store`]: a text wherever it is, one memory or transcript,
//! or old history. [`Workspace`](crate::Workspace) has the same calls for a store with its
//! transcripts, forks, index and synced folders. No agent's tool leads here.

mod copies;
mod escapes;
mod finding;
mod forget;
mod json;
mod log;
mod needle;
mod prune;
mod receipt;
mod scan;
mod sweep;

pub(crate) use self::forget::{Subject, forget_subject, remove_memories};
use self::sweep::Sweep;
pub use self::{
    forget::{Forgotten, Unsupported, forget_memory, forget_transcript},
    needle::Needle,
    prune::{Pruned, Retention, prune},
    receipt::{Erased, Unreached},
    scan::{Leak, scan},
};
use crate::{Actor, Result, Store};

/// How often to go back for what other writers added meanwhile.
const MOST_PASSES: usize = 20;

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
        self.finish(&mut self.sweeps(stores), &mut receipt).await.map(|_| receipt)
    }

    pub(crate) fn receipt(&self) -> Erased {
        Erased { dry_run: self.dry_run, ..Erased::default() }
    }

    pub(crate) fn sweeps<'e>(&'e self, stores: &[&'e dyn Store]) -> Vec<Sweep<'e>> {
        stores.iter().map(|store| Sweep::new(*store, self)).collect()
    }

    /// Brings every sweep to the end of its store's log, and purges. True if anything was found.
    pub(crate) async fn finish(&self, sweeps: &mut [Sweep<'_>], receipt: &mut Erased) -> Result<bool> {
        let (mut purged, mut ever_found) = (false, false);
        for _ in 0..MOST_PASSES {
            let mut found = false;
            for sweep in &mut *sweeps {
                found |= sweep.pass(receipt).await?;
            }
            ever_found |= found;
            // The last pass follows the purge, which takes long enough for others to write.
            if self.dry_run || purged && !found {
                return Ok(ever_found);
            }
            // Even with nothing found, an earlier call may have stopped short of this.
            for sweep in &*sweeps {
                sweep.store.purge().await?;
            }
            purged = true;
        }
        receipt.cannot_reach("new writes", "a writer keeps adding the text; stop it, then erase again");
        Ok(true)
    }
}
