//! Long-term memory for agents: versioned text files in stores that many agents share, and dreams
//! that improve them between conversations. It runs in your process, on a directory or S3.
//!
// The tutorial links to pages of the manual. These come first, and so send those links to modules.
//! [sessions]: session
//! [transcripts]: transcript
//! [dreams]: dream
//! [models]: model
//! [history]: history
//! [erasure]: erase
//! [embeddings]: embed
//!
#![doc = include_str!("../docs/tutorial.md")]
//!
//! # Where to look
//!
//! | To | Start with |
//! |---|---|
//! | Open a store, and read and write it | [`Workspace`], [`StoreExt`], [`Commit`] |
//! | Give an agent memory | [`session`] |
//! | Record, import and search conversations | [`transcript`], [`search`], [`embed`] |
//! | Improve the notes offline | [`dream`], [`model`] |
//! | See who wrote what, and undo it | [`history`], [`links`] |
//! | Work with real files | [`folder`] |
//! | Remove a text for good | [`erase`], [`secrets`] |
//! | Write a backend | [`Store`], [`rules`], [`backend`] |

#[cfg(feature = "agents")]
pub mod agents;
mod apart;
pub mod backend;
pub mod dream;
pub mod embed;
pub mod erase;
mod error;
#[cfg(feature = "eval")]
pub mod eval;
pub mod folder;
mod freshness;
pub mod history;
#[doc(hidden)]
pub mod json;
pub mod links;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod merge;
pub mod model;
#[cfg(feature = "report")]
mod page;
mod private;
mod project;
mod records;
pub mod replicate;
#[cfg(feature = "report")]
pub mod report;
pub mod search;
pub mod secrets;
#[cfg(feature = "server")]
pub mod server;
pub mod session;
mod spans;
mod store;
mod task;
#[cfg(feature = "testing")]
pub mod testing;
mod text;
pub mod transcript;
#[cfg(feature = "ui")]
pub mod ui;
mod words;
mod workspace;

pub use self::{
    error::{Error, Result},
    freshness::as_one_read,
    project::Project,
    store::*,
    workspace::{
        ChangedStore, DreamRound, Exported, FeedCursor, NamedStore, PERSONAL, RevertPreview, StoreChanges,
        StoreDetails, StoreFailure, StoreInfo, StoreJob, Workspace,
    },
};

/// Compiles and runs the examples in the manual.
#[cfg(all(doctest, feature = "cli", feature = "testing"))]
mod manual {
    macro_rules! pages {
        ($($name:ident: $file:literal),* $(,)?) => {$(
            #[doc = include_str!(concat!("../", $file))]
            struct $name;
        )*};
    }
    pages! {
        Readme: "README.md",
        Agents: "docs/agents.md",
        Backends: "docs/backends.md",
        Dreams: "docs/dreams.md",
        Embeddings: "docs/embeddings.md",
        Erasure: "docs/erasure.md",
        Folders: "docs/folders.md",
        Gate: "docs/gate.md",
        History: "docs/history.md",
        Mcp: "docs/mcp.md",
        Models: "docs/models.md",
        ObjectStorage: "docs/object-storage.md",
        Policy: "docs/policy.md",
        Recall: "docs/recall.md",
        Report: "docs/report.md",
        Search: "docs/search.md",
        Secrets: "docs/secrets.md",
        Server: "docs/server.md",
        Sessions: "docs/sessions.md",
        Stores: "docs/stores.md",
        Tenants: "docs/tenants.md",
        Transcripts: "docs/transcripts.md",
        Ui: "docs/ui.md",
    }
}
