//! The behaviour that every [`Store`] must have, as checks that panic on a fault.
//!
//! [`conformance!`](crate::conformance!) makes a test of each; [`check_all`] runs them in turn.
//! [`backend`] adds the checks of a whole [`Backend`](crate::backend::Backend).

#![allow(missing_docs, reason = "each check's name says what it proves")]

pub mod backend;
mod commits;
mod history;
mod races;
mod removal;
mod tree;

use std::{path::PathBuf, sync::Arc};

use crate::{Error, Listing, MemoryPath, Result, Store};

/// Every check, for the macro to call.
#[doc(hidden)]
pub mod checks {
    pub use super::{commits::*, history::*, races::*, removal::*, tree::*};
}

/// Defines one `#[test]` for each conformance check. Its argument is given an empty folder, and
/// returns a future of a new, empty store. Attributes before it go on every test.
///
/// ```
/// # use dreamstore::backend::MemoryStore;
/// dreamstore::conformance!(|_dir| async { Ok(MemoryStore::default()) });
/// ```
#[macro_export]
macro_rules! conformance {
    ($(#[$attribute:meta])* |$dir:pat_param| $open:expr) => {
        $crate::each_conformance_check!(test [$(#[$attribute])*] (|$dir| $open));
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! each_conformance_check {
    (@test [$(#[$attribute:meta])*] $open:tt $check:ident) => {
        #[test]
        $(#[$attribute])*
        fn $check() {
            use $crate::testing::conformance::{block_on, checks, run};
            block_on(run($open, checks::$check));
        }
    };
    (@await $passed:tt $open:tt $check:ident) => {
        run($open, checks::$check).await;
        $passed.push(stringify!($check));
    };
    (@each $how:tt $with:tt $open:tt $($check:ident)*) => {
        $($crate::each_conformance_check!(@$how $with $open $check);)*
    };
    ($how:tt $with:tt $open:tt) => {
        $crate::each_conformance_check!(@each $how $with $open
            content_is_kept_byte_for_byte
            any_character_is_kept_in_a_record
            a_memory_keeps_its_id_through_renames
            a_path_excludes_those_above_and_below
            listings_are_paged_in_path_order
            listings_roll_up_folders_by_depth
            settings_limit_size_and_stay_out_of_listings
            an_archived_store_takes_only_removals
            a_stale_hash_changes_nothing
            a_repeated_write_adds_no_version
            every_kind_of_precondition_is_tested
            a_commit_is_atomic
            changes_see_those_before_them
            a_commit_id_applies_once
            versions_outlive_their_memory
            versions_are_found_by_any_field
            the_past_can_be_read_and_listed
            the_feed_gives_whole_commits_in_order
            random_commits_match_a_plain_map
            a_history_can_be_copied_in
            redaction_removes_one_version
            redaction_spares_a_renamed_copy
            partial_redaction_keeps_the_rest
            pruning_keeps_current_versions
            racing_edits_have_one_winner
            racing_creates_never_overlap
            racing_repeats_apply_once
            read_modify_writes_lose_nothing
            readers_never_see_half_a_commit
            a_dropped_commit_strands_nobody
        );
    };
}

/// Runs every check, each on a new store from `open`, and returns their names.
pub async fn check_all<S, F>(open: impl Fn(PathBuf) -> F) -> Vec<&'static str>
where
    S: Store + 'static,
    F: Future<Output = Result<S>>,
{
    let mut passed = Vec::new();
    each_conformance_check!(await passed (&open));
    passed
}

#[doc(hidden)]
pub async fn run<S, F>(open: impl FnOnce(PathBuf) -> F, check: impl AsyncFnOnce(Arc<dyn Store>) -> Result<()>)
where
    S: Store + 'static,
    F: Future<Output = Result<S>>,
{
    let dir = tempfile::tempdir().unwrap();
    let store = Arc::new(open(dir.path().into()).await.unwrap());
    check(store.clone()).await.unwrap();
    crate::StoreExt::verify(&store).await.unwrap();
}

/// Runs on several threads, so that the races are real.
#[doc(hidden)]
pub fn block_on(test: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_all().build().unwrap().block_on(test);
}

type Subject = Arc<dyn Store>;

fn path(text: &str) -> MemoryPath {
    text.parse().unwrap()
}

async fn paths(store: &Subject, listing: Listing) -> Result<Vec<String>> {
    Ok(store.list(&listing).await?.into_iter().map(|record| record.path.unwrap().to_string()).collect())
}

/// Asserts that a result is an error of this variant.
macro_rules! assert_refused {
    ($result:expr, $variant:ident) => {
        match $result {
            Err(Error::$variant { .. }) => {}
            other => panic!("wanted Error::{}, got {:?}", stringify!($variant), other.map(drop)),
        }
    };
}
use assert_refused;
