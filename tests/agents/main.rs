//! `init`, `hook`, `status` and the models that go through an agent's command.
#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;

mod clients;
mod dreams;
mod existing;
mod home;
mod hook;
mod init;
mod mock;
mod projects;
