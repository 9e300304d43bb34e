//! Erasing, forgetting and pruning.
