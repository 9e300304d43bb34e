//! A credential that has been recognised once is known wherever the conversation repeats it.

use std::{borrow::Cow, collections::VecDeque, ops::RangeInclusive};

use super::{
    Secret, Secrets, joined, masked,
    value::{Needs, is_credential},
};

const MOST_REMEMBERED: usize = 32;
/// A shorter value may be an ordinary word or number, and a longer one has a format of its own.
const BYTES: RangeInclusive<usize> = 8..=256;

/// The latest credentials of one conversation, each with its kind. They are kept only in RAM.
#[derive(Default)]
pub(crate) struct Repeats(VecDeque<(String, String)>);

impl Repeats {
    /// Like [`Secrets::mask`], and also masks what this or an earlier text has shown to be a credential.
    pub fn mask<'t>(&mut self, secrets: &Secrets, text: &'t str) -> Cow<'t, str> {
        let mut found = secrets.find(text);
        for Secret { kind, range } in &found {
            let value = &text[range.clone()];
            if BYTES.contains(&value.len())
                && is_credential(value, Needs::Mixed)
                && self.0.iter().all(|(known, _)| known != value)
            {
                self.0.truncate(MOST_REMEMBERED - 1);
                self.0.push_front((value.into(), (*kind).into()));
            }
        }
        for (value, kind) in &self.0 {
            found.extend(text.match_indices(value).map(|(at, _)| Secret { kind, range: at..at + value.len() }));
        }
        masked(text, joined(found))
    }
}
