//! Runs the same work on dreamstore and its peers, and prints the best peer's time over ours.
//!
//! `cargo run --release -- [--json] [NAME…]`, where each NAME picks one row.

#[path = "../../common/mod.rs"]
mod common;
#[path = "../../search/fts5.rs"]
mod fts5;
mod peer;
mod work;

use std::{process::ExitCode, time::Duration};

const NAMES: [&str; 6] = ["write", "concurrent_write", "read", "history", "import", "search"];

/// The time that one piece of work took each contender.
pub struct Row {
    ours: Duration,
    peers: Vec<(&'static str, Duration)>,
    /// The least that the disk allows.
    limit: Option<Duration>,
}

impl Row {
    fn ratio(&self) -> f64 {
        self.peers.iter().map(|(_, time)| time.div_duration_f64(self.ours)).fold(f64::INFINITY, f64::min)
    }

    fn print(&self, name: &str) {
        let peers: Vec<_> = self.peers.iter().map(|(peer, time)| format!("{peer} {time:.1?}")).collect();
        println!("{name:<17} {:>10.1?} {:>8.1}x   {}", self.ours, self.ratio(), peers.join(", "));
        if let Some(limit) = self.limit {
            println!(
                "{:<40}{:.2} times a bare append and fdatasync, {limit:.1?}",
                "",
                self.ours.div_duration_f64(limit)
            );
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
        println!("{:<17} {:>10} {:>9}   peers", "work", "dreamstore", "ratio");
    }
    for name in NAMES.into_iter().filter(|name| chosen.is_empty() || chosen.iter().any(|one| one == name)) {
        let row = match name {
            "write" => work::write().await,
            "concurrent_write" => work::concurrent_write().await,
            "read" => work::read().await,
            "history" => work::history().await,
            "import" => work::import().await,
            _ => work::search().await,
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
