//! Notes as real files: [`import`] a directory, [`export`] to one, or keep a [`Folder`] in step with a store.
//!
//! `DIR/a.md` is the note `/a.md`. Links are never followed, and nothing is read from or written to
//! `.git`, dreamstore's own directories, or a directory inside that is synced by itself.

mod copies;
mod disk;
mod export;
mod ignored;
mod import;
mod names;
mod scan;
mod skipped;
mod sync;
mod tombstones;

#[cfg(feature = "agents")]
pub(crate) use self::tombstones::Tombstones;
pub use self::{
    export::export,
    import::import,
    skipped::{Overwrite, Reason, Skipped, Transfer},
    sync::{Conflict, Folder, Synced},
};
pub(crate) use self::{
    names::is_safe_name,
    sync::{REGISTRY, erase_in_folders, forget_in_folders, search_folders},
    tombstones::Tombstone,
};
