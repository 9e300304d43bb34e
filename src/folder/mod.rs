//! Notes as real files: [`import`] a directory, [`export`] to one, or keep a [`Folder`] in step with a store.
//!
//! `DIR/a.md` is the note `/a.md`. Links are never followed, and nothing is read from or written to
//! `.git` or dreamstore's own directories.

mod disk;
mod export;
mod import;
mod names;
mod reimport;
mod scan;
mod skipped;
mod sync;

pub use self::{
    export::export,
    import::import,
    skipped::{Overwrite, Reason, Skipped, Transfer},
    sync::{Conflict, Folder, FolderErasure, Synced, erase_in_folders},
};
