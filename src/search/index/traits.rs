//! What filters and ranking need to know of a passage, in 32 bits.

use crate::{
    search::text::{Cue, Cues},
    transcript::Role,
};

/// From the lowest bit: the role (3), a spare bit, whether it is first (1), the cues
/// (5), the number of passages (8), and the hash of the values (14).
#[derive(Clone, Copy, Default)]
pub struct Traits(pub u32);

/// Where a passage stands.
#[derive(Clone, Copy)]
pub struct Placement {
    /// That of its event. A note has none.
    pub role: Option<Role>,
    /// Its number among the passages of its note or event, and how many those are.
    pub number: usize,
    pub passages: usize,
}

impl Traits {
    pub fn new(placement: Placement, cues: Cues, values: u64) -> Self {
        let Placement { role, number, passages } = placement;
        let role = Role::ALL.iter().position(|&known| Some(known) == role).unwrap_or(7) as u32;
        let (first, cues) = (u32::from(number == 0), u32::from(cues.0 & 0x1f));
        Self(role | first << 4 | cues << 5 | (passages.min(255) as u32) << 10 | (values as u32) << 18)
    }

    pub fn role(self) -> Option<Role> {
        Role::ALL.get(self.0 as usize & 7).copied()
    }

    /// Whether a person or the model said it.
    pub fn is_said(self) -> bool {
        matches!(self.role(), Some(Role::User | Role::Assistant))
    }

    /// Whether it opens its note or event.
    pub fn is_first(self) -> bool {
        self.0 & 1 << 4 != 0
    }

    pub fn has(self, cue: Cue) -> bool {
        Cues((self.0 >> 5 & 0x1f) as u8).has(cue)
    }

    /// How many passages its note or event has, or 255 if it has more.
    pub fn passages(self) -> u8 {
        (self.0 >> 10) as u8
    }

    /// Whether the two have the same numbers, negations and speaker.
    pub fn has_values_of(self, other: Self) -> bool {
        self.0 >> 18 == other.0 >> 18
    }
}
