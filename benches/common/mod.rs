//! What the benchmarks share. Each figure is printed beside a baseline from the same run.
#![allow(dead_code, reason = "each benchmark uses a part")]

use std::time::{Duration, Instant};

/// A scratch folder on the build's disk; the system's temporary folder is often RAM.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Prose-like text of exactly `bytes` bytes, the same for the same seed. Word frequencies follow
/// Zipf's law over 50,000 words.
pub fn note(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::with_capacity(bytes + 16);
    while text.len() < bytes {
        text.push_str(&word(50_000f64.powf(random.f64()) as usize));
        text.push(if random.u8(..12) == 0 { '\n' } else { ' ' });
    }
    text.truncate(bytes);
    text
}

/// The word of this frequency rank, from 1.
pub fn word(mut rank: usize) -> String {
    let mut word = String::new();
    while rank > 0 {
        word.extend([b"bdfgklmnprtvz"[rank % 13] as char, b"aiou"[rank / 13 % 4] as char]);
        rank /= 52;
    }
    word + "x"
}

/// How long `work` takes.
pub async fn time<T>(work: impl Future<Output = T>) -> Duration {
    let start = Instant::now();
    std::hint::black_box(work.await);
    start.elapsed()
}

/// The median time of `runs` calls, each given its number.
pub async fn median<T>(runs: usize, mut work: impl AsyncFnMut(usize) -> T) -> Duration {
    let mut times = Vec::with_capacity(runs);
    for run in 0..runs {
        times.push(time(work(run)).await);
    }
    middle(times)
}

pub fn middle(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Prints our time beside a baseline's, with ours over theirs.
pub fn compare(work: &str, ours: Duration, baseline: &str, theirs: Duration) {
    println!("{work:<46} {ours:>10.1?}   {baseline:<34} {theirs:>10.1?}   {:>6.2}x", ours.div_duration_f64(theirs));
}

/// The most RAM that this process has held, in megabytes, where the system says.
pub fn peak_megabytes() -> Option<u64> {
    peak_megabytes_of(std::process::id())
}

pub fn peak_megabytes_of(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? / 1000)
}
