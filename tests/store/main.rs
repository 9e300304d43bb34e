//! The core, the in-memory and local backends, workspaces, and their commands.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod local;
mod long_log;
mod paths;
mod pools;
mod processes;
mod workspace;

mod in_memory {
    dreamstore::conformance!(|_| async { Ok(dreamstore::backend::MemoryStore::default()) });
}

mod on_disk {
    use dreamstore::backend::{LocalStore, Open};
    dreamstore::conformance!(|dir| LocalStore::open(dir, Open::Create));
}
