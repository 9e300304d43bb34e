//! Runs the same work on dreamstore and its peers, and prints the best peer's time over ours.
//!
//! `cargo run --release -- [--json] [NAME…]`, where each NAME picks one row. `PEERS=SQLite,fjall` leaves the
//! other stores out.

#[path = "../../common/mod.rs"]
mod common;
#[cfg(feature = "search")]
#[path = "../../search/fts5.rs"]
mod fts5;
mod peer;
#[cfg(feature = "search")]
mod search;
mod work;

use std::{process::ExitCode, time::Duration};

const NAMES: &[&str] = &[
    "write",
    "concurrent_write",
    "read",
    "first_read",
    "history",
    "import",
    #[cfg(feature = "search")]
    "search",
];

/// The time that one piece of work took each contender.
pub struct Row {
    ours: Duration,
    peers: Vec<(&'static str, Duration)>,
    /// What the disk takes to append the text to a file.
    bare_append: Option<Duration>,
}

impl Row {
    fn ratio(&self) -> f64 {
        self.peers.iter().map(|(_, time)| time.div_duration_f64(self.ours)).fold(f64::INFINITY, f64::min)
    }

    fn print(&self, name: &str) {
        println!("{name:<17} {:>10.1?} {:>8.2}x", self.ours, self.ratio());
        for (peer, time) in &self.peers {
            println!("  {peer:<15} {time:>10.1?} {:>8.2}x", time.div_duration_f64(self.ours));
        }
        if let Some(time) = self.bare_append {
            println!("  a bare append and fdatasync takes {time:.1?}");
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let (flags, chosen): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument == "--json");
    if let Some(unknown) = chosen.iter().find(|name| !NAMES.contains(&name.as_str())) {
        eprintln!("unknown argument {unknown}: use --json or any of {}", NAMES.join(", "));
        return ExitCode::from(2);
    }
    let (json, mut ratios) = (!flags.is_empty(), serde_json::Map::new());
    if !json {
        println!("A ratio is the peer's time over ours, and a row's is its best peer's. * allows only one process.");
    }
    for &name in NAMES.iter().filter(|&name| chosen.is_empty() || chosen.iter().any(|one| one == name)) {
        let row = match name {
            "write" => work::write().await,
            "concurrent_write" => work::concurrent_write().await,
            "read" => work::read().await,
            "history" => work::history().await,
            "first_read" => work::first_read().await,
            #[cfg(feature = "search")]
            "search" => search::search().await,
            _ => work::import().await,
        };
        ratios.insert(name.into(), row.ratio().into());
        if !json {
            row.print(name);
        }
    }
    if json {
        println!("{}", serde_json::Value::Object(ratios));
    }
    ExitCode::SUCCESS
}
