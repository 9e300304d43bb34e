//! A store for each user: the pools, the feed of changes, and dreaming over all that are due.

#[path = "../common/cli.rs"]
#[allow(dead_code, reason = "these tests use a part")]
mod cli;
#[path = "../../benches/common/mod.rs"]
mod common;
#[path = "../common/counting.rs"]
mod counting;
mod due;
mod feed;
mod folders;
mod forks;
#[path = "../../examples/multi_user.rs"]
#[allow(dead_code, reason = "the test has no use for its `main`")]
mod multi_user;
mod pools;
mod probe;
mod service;
#[path = "../../benches/common/users.rs"]
mod users;

use dreamstore::{NamedStore, transcript::Event};

async fn say(store: &NamedStore, session: &str) {
    store.transcripts().await.unwrap().append(session, [Event::user("I moved to Lyon.")]).await.unwrap();
}
