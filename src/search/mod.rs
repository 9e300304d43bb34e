//! Ranked search and grep.
