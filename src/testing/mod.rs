//! Test support for backends and dreams.

mod scripted;

pub use self::scripted::ScriptedModel;
