//! The HTTP API, on real sockets.
#![cfg(all(feature = "cli", feature = "testing"))]

mod api;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod dreams;
mod guards;
mod memories;
mod stores;
