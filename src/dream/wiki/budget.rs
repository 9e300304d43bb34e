//! Sharing a wiki's room out among the pages of a round.

use super::{LEAST_GROWTH, MOST_GROWTH};

/// The weight of a page that its planner did not weigh, and of the sources that are still unread.
pub(super) const USUAL_WEIGHT: u64 = 2;
pub(super) const MOST_WEIGHT: u64 = 10;
/// A page that reads no new source, such as a comparison, counts as one with this much.
const LEAST_SOURCE_BYTES: u64 = 1500;

/// The bytes that each page may grow by, given its weight and the size of its unread sources. Of the
/// room that is `left`, the sources that no task has yet keep their share, and later rounds a tenth.
pub(super) fn allowances(pages: &[(u64, u64)], left: u64, other_bytes: u64) -> Vec<u64> {
    let claims: Vec<_> = pages.iter().map(|&(weight, bytes)| (weight * bytes.max(LEAST_SOURCE_BYTES)) as f64).collect();
    let claimed: f64 = claims.iter().sum();
    let mut room = 0.9 * left as f64 * claimed / (claimed + (USUAL_WEIGHT * other_bytes) as f64).max(1.0);
    let least = LEAST_GROWTH.min(left / pages.len().max(1) as u64);
    // A page never needs more bytes than its sources have. What it cannot use is shared among the other pages.
    let most = |at: usize| (pages[at].1.max(LEAST_SOURCE_BYTES) + LEAST_GROWTH).min(MOST_GROWTH) as f64;
    let mut order: Vec<_> = (0..pages.len()).collect();
    order.sort_by(|&a, &b| (most(a) / claims[a]).total_cmp(&(most(b) / claims[b])));
    let (mut allowances, mut unserved, mut spare) = (vec![0; pages.len()], claimed, left - least * pages.len() as u64);
    for at in order {
        let share = (room * claims[at] / unserved).min(most(at));
        (room, unserved) = (room - share, unserved - claims[at]);
        let more = (share as u64).saturating_sub(least).min(spare);
        (allowances[at], spare) = (least + more, spare - more);
    }
    allowances
}
