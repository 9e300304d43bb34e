//! Test support: the conformance suite for backends, and a scripted model for dreams.

pub mod conformance;
mod scripted;

pub use self::scripted::ScriptedModel;
