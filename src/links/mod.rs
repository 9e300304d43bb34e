//! The link graph of a store.
