//! What search reads in a text: its passages, their terms, and the cues in their wording.

mod cues;
mod cut;
pub mod days;
mod passage;
mod terms;

pub use self::{
    cues::{Cue, Cues},
    passage::{Passage, Text, hash},
    terms::{Analysis, Analyzer, Sketch, foreign, inherited, version_start},
};
