//! The HTTP API, on real sockets.

mod api;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod dreams;
mod guards;
mod memories;
mod stores;
