//! Copying, forking and watching a store.
