//! The language model that a dream calls.
