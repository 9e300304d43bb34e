//! Writers, readers, checkpoints and two erasers share a store over a faulty network, in simulated
//! time. Afterwards everything that they were told is checked against a plain map.
//!
//! `SIMULATION_SEEDS=5..6` picks the seeds; each repeats exactly.

mod actors;
mod judge;

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    panic::catch_unwind,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use dreamstore::{
    CommitId, Error, Position, Store, VersionId,
    backend::{Backend, Open},
};
use object_store::memory::InMemory;
use tokio::task::JoinSet;

use crate::network::{Fate, Fault, Kind, Network};

type Map = BTreeMap<String, String>;

#[derive(Clone, Debug)]
enum Edit {
    Write {
        path: String,
        text: String,
    },
    /// Only if the memory holds `old`.
    Replace {
        path: String,
        old: String,
        text: String,
    },
    Rename {
        from: String,
        to: String,
    },
    Delete {
        path: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Told {
    Applied(Position),
    NotApplied,
    Nothing,
}

/// What the actors did and saw.
#[derive(Default)]
struct Story {
    commits: HashMap<CommitId, (Vec<Edit>, Told)>,
    acknowledged: Position,
    views: Vec<(Position, Map)>,
    /// Each redaction that was acknowledged, with the texts that it must remove.
    erased: Vec<(VersionId, Vec<String>)>,
}

struct World {
    server: Arc<InMemory>,
    random: Mutex<fastrand::Rng>,
    /// The chance of a fault in each request; none once the actors are done.
    fault_rate: Mutex<f64>,
    /// A way in which the server breaks its contract.
    sabotage: Fault,
    story: Mutex<Story>,
}

/// One handle, whose requests stop arriving when it crashes.
struct Process {
    store: Arc<dyn Store>,
    crashed: Arc<AtomicBool>,
}

impl World {
    fn below(&self, bound: usize) -> usize {
        self.random.lock().unwrap().usize(..bound)
    }

    fn time_below(&self, millis: usize) -> Duration {
        Duration::from_millis(self.below(millis) as u64)
    }

    fn fate(&self, kind: Kind, key: &str) -> Fate {
        let unlucky = || self.random.lock().unwrap().f64() < *self.fault_rate.lock().unwrap();
        // A stall outlasts whole purges and checkpoints.
        let delay = || self.time_below(if unlucky() && self.below(4) == 0 { 3000 } else { 10 });
        let late = Fault::Late(self.time_below(1000));
        let faults = [Fault::Refused, Fault::ReplyLost, late, Fault::FalseConflict, Fault::OwnConflict];
        let fault = match (self.sabotage, kind) {
            (Fault::IgnoresCondition, Kind::Create) if key.contains("/log/") => self.sabotage,
            (Fault::IgnoresDelete, Kind::Delete) => self.sabotage,
            _ if unlucky() => faults[self.below(if kind == Kind::Create { 5 } else { 3 })],
            _ => Fault::None,
        };
        Fate { there: delay(), back: delay(), fault }
    }

    async fn start(self: &Arc<Self>, mode: Open) -> Process {
        loop {
            let crashed = Arc::new(AtomicBool::new(false));
            let (world, dead) = (self.clone(), crashed.clone());
            let network = Network::new(self.server.clone(), move |kind, key| match dead.load(Ordering::Relaxed) {
                true => Fate::of(Fault::Refused),
                false => world.fate(kind, key),
            });
            let backend = network.backend().checkpoint_every(2 + self.below(6) as u32);
            if let Some(store) = tolerate(backend.with_cache_bytes(self.below(2) << 20).open("s", mode).await) {
                return Process { store, crashed };
            }
        }
    }

    async fn crash(self: &Arc<Self>, process: &mut Process) {
        process.crashed.store(true, Ordering::Relaxed);
        *process = self.start(Open::Existing).await;
    }
}

/// Passes over the network's own faults, and over nothing else.
#[track_caller]
fn tolerate<T>(result: dreamstore::Result<T>) -> Option<T> {
    match result {
        Err(error @ (Error::Storage { .. } | Error::OutcomeUnknown { .. }))
            if error.to_string().contains("injected") =>
        {
            None
        }
        result => Some(result.unwrap()),
    }
}

async fn simulate(seed: u64, sabotage: Fault) -> [usize; 4] {
    let fault_rate = Mutex::new([0.0, 0.03, 0.1, 0.25][seed as usize % 4]);
    let random = Mutex::new(fastrand::Rng::with_seed(seed));
    let world = Arc::new(World { server: Arc::default(), random, fault_rate, sabotage, story: Mutex::default() });
    let mut actors = JoinSet::new();
    for name in 0..3 {
        actors.spawn(actors::write(world.clone(), name));
    }
    for _ in 0..2 {
        actors.spawn(actors::read(world.clone()));
        actors.spawn(actors::erase(world.clone()));
    }
    let survivors = tokio::time::timeout(Duration::from_secs(36_000), actors.join_all()).await.expect("no progress");
    *world.fault_rate.lock().unwrap() = 0.0;
    // Lets late requests and abandoned commits land.
    tokio::time::sleep(Duration::from_secs(3600)).await;
    judge::judge(&world, survivors).await
}

/// Counts commits that were acknowledged, commits of unknown fate, views and erasures; or gives the
/// first seed that fails.
fn run(seeds: Range<u64>, sabotage: Fault) -> Result<[usize; 4], u64> {
    seeds.into_iter().try_fold([0; 4], |totals, seed| {
        let runtime =
            || tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let counts = catch_unwind(|| runtime().block_on(simulate(seed, sabotage))).map_err(|_| seed)?;
        Ok(std::array::from_fn(|at| totals[at] + counts[at]))
    })
}

#[test]
fn no_acknowledged_commit_is_lost_repeated_or_seen_in_part() {
    let seeds = std::env::var("SIMULATION_SEEDS").unwrap_or("0..24".into());
    let (first, end) = seeds.split_once("..").expect("a range, such as 0..200");
    let outcome = run(first.parse().unwrap()..end.parse().unwrap(), Fault::None);
    let [acknowledged, unknown, views, erased] = outcome
        .unwrap_or_else(|seed| panic!("seed {seed} failed; repeat it with SIMULATION_SEEDS={seed}..{}", seed + 1));
    println!("{acknowledged} commits acknowledged, {unknown} of unknown fate, {views} views, {erased} erasures");
    assert!(acknowledged > 0 && views > 0);
}

#[test]
fn a_seed_repeats_exactly() {
    assert_eq!(run(0..4, Fault::None), run(0..4, Fault::None));
}

#[test]
fn the_simulation_notices_a_server_that_lets_slots_be_overwritten() {
    assert!(run(0..5, Fault::IgnoresCondition).is_err());
}

#[test]
fn the_simulation_notices_a_server_that_does_not_delete() {
    assert!(run(0..5, Fault::IgnoresDelete).is_err());
}
