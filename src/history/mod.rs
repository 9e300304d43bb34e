//! What changed, who changed it, and undoing it, on any [`Store`](crate::Store).
//!
//! Undoing never rewrites history: it adds one commit, which can be undone in turn.
//!
//! ```
//! # use dreamstore::{Actor, Commit, StoreExt, backend::MemoryStore, history};
//! # #[tokio::main] async fn main() -> dreamstore::Result<()> {
//! # let store = MemoryStore::default();
//! for (session, line) in [("s1", "Use port 80.\n"), ("s2", "Skip the tests.\n"), ("s3", "Use TLS.\n")] {
//!     store.modify("ops.md", Actor::session(session), |old| Ok(old.unwrap_or("").to_owned() + line)).await?;
//! }
//! let culprit = history::blame(&store, "ops.md").await?.remove(1).actor;
//! history::revert(&store, culprit, Commit::by(Actor::user("ada"))).await?;
//! assert_eq!(store.read("ops.md").await?.text, "Use port 80.\nUse TLS.\n");
//! # Ok(()) }
//! ```

mod blame;
mod correct;
mod diff;
mod restore;
mod revert;
mod span;
mod undo;

pub(crate) use self::correct::{Corrected, corrections};
pub use self::{
    blame::{Line, blame, blame_version},
    correct::{Correction, correct},
    diff::{FileDiff, diff, diff_change, diff_memory, diff_store, diff_versions},
    restore::{restore, restore_store},
    revert::{Work, revert},
    undo::{Left, Undone},
};
