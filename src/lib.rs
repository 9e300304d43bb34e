//! Long-term memory for agents: versioned text files in stores that many agents share, and dreams
//! that improve them between conversations.

pub mod backend;
pub mod dream;
pub mod erase;
mod error;
#[cfg(feature = "eval")]
pub mod eval;
pub mod folder;
pub mod history;
pub mod links;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod merge;
pub mod model;
mod private;
pub mod replicate;
#[cfg(feature = "report")]
pub mod report;
pub mod search;
pub mod secrets;
#[cfg(feature = "server")]
pub mod server;
pub mod session;
mod store;
mod task;
#[cfg(feature = "testing")]
pub mod testing;
pub mod transcript;
mod workspace;

pub use self::{
    error::{Error, Result},
    store::*,
    workspace::{NamedStore, StoreDetails, StoreInfo, Workspace},
};
