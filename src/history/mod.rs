//! Diff, blame, restore and revert.
