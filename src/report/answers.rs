//! The answers that a report carries in place of a server.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, value::RawValue};

use crate::{
    Error, Result,
    page::{Question, inert_json},
};

/// Each answer, under its question's JSON.
#[derive(Default, Serialize)]
pub struct Answers(BTreeMap<String, Box<RawValue>>);

impl Answers {
    pub fn add(&mut self, question: &Question, answer: &Value) -> Result<()> {
        self.add_within(&mut { usize::MAX }, question, answer).map(drop)
    }

    /// Adds the answer if `allowance` has room for it, and says whether it had.
    pub fn add_within(&mut self, allowance: &mut usize, question: &Question, answer: &Value) -> Result<bool> {
        let failed = |error| Error::storage("encoding the report", error);
        let answer = RawValue::from_string(inert_json(answer)?).map_err(failed)?;
        let fits = spend(allowance, answer.get().len());
        if fits {
            self.0.insert(serde_json::to_string(question).map_err(failed)?, answer);
        }
        Ok(fits)
    }
}

/// Takes `bytes` out of `allowance`, if it has that many.
pub fn spend(allowance: &mut usize, bytes: usize) -> bool {
    allowance.checked_sub(bytes).map(|left| *allowance = left).is_some()
}
