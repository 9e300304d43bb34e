//! The rules of the gate, one to a file, in the order in which [`Gate::judge`](super::Gate::judge) runs them.
//!
//! A rule holds a change for a *fault*, which code is sure of, or for a *doubt*, which only a person
//! or a model can settle. To add one, add a file here, a line there, and a row in `docs/gate.md`.

pub mod moves;

pub mod structure;

pub mod claims;
pub mod values;

pub mod removals;

pub mod time;

pub mod tool_output;

pub mod refusals;

pub mod corrections;

pub mod notes;

pub mod links;
