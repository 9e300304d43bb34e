//! Test support for backends and dreams.
