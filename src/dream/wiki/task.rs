//! What a planner gives to a worker.

use serde::{Deserialize, Serialize};

use super::budget::USUAL_WEIGHT;
use crate::MemoryPath;

pub(super) const MOST_TASKS: usize = 24;

/// One worker's job. It alone may write `page` and `absorbs` in its round.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Task {
    pub page: MemoryPath,
    pub brief: String,
    pub read: Vec<String>,
    pub search: Vec<String>,
    pub absorbs: Vec<MemoryPath>,
    /// How much of its sources it should keep, beside other pages.
    #[serde(default = "usual_weight")]
    pub weight: u64,
}

fn usual_weight() -> u64 {
    USUAL_WEIGHT
}
