//! How likely a passage is to be what was wanted, whatever its words.

use std::sync::LazyLock;

use super::Query;
use crate::{
    search::{Scope, index::Traits, text::Cue},
    transcript::Role,
};

/// A note is what someone chose to keep, and has fewer neighbours to score for than an event has.
pub const NOTE: f32 = 1.7;
const TOOL_CALL: f32 = 0.72;
/// What a tool answered or a person pasted.
const MATERIAL: f32 = 0.92;
/// Each passage of a long text is a chance of a stray match, so it counts for a power of their number.
const ANSWER_POWER: f32 = -0.08;
const OTHER_POWER: f32 = -0.27;
/// A long event opens with its point.
const OPENING: f32 = 1.33;
/// For a person who speaks of themselves.
const OWN_AFFAIRS: f32 = 1.15;
/// For all but the person's words and the notes, when the query says "I".
const NOT_THEIR_WORDS: f32 = 0.56;
const TELLS_TIME: f32 = 1.2;
const NAMED_SPEAKER: f32 = 1.6;
/// Short remarks hold fewer facts.
const LENGTH_POWER: f32 = 0.07;

fn when(holds: bool, factor: f32) -> f32 {
    if holds { factor } else { 1.0 }
}

/// A prior that no passage exceeds.
pub fn highest(scope: Scope, query: &Query, names_speaker: bool) -> f32 {
    let opening = OPENING * 2_f32.powf(ANSWER_POWER).max(OWN_AFFAIRS * 2_f32.powf(OTHER_POWER));
    match scope {
        Scope::Notes => NOTE,
        Scope::Transcripts => {
            opening.max(OWN_AFFAIRS) * when(query.asks_for_time, TELLS_TIME) * when(names_speaker, NAMED_SPEAKER)
        }
    }
}

pub fn of(traits: Traits, query: &Query, is_by_named_speaker: bool) -> f32 {
    static POWERS: LazyLock<[[f32; 256]; 2]> = LazyLock::new(|| {
        [ANSWER_POWER, OTHER_POWER].map(|power| std::array::from_fn(|passages| (passages.max(1) as f32).powf(power)))
    });
    let Some(role) = traits.role() else { return NOTE };
    let kind = match role {
        Role::User => when(traits.has(Cue::Oneself) || traits.has(Cue::Group), OWN_AFFAIRS),
        Role::Assistant => 1.0,
        Role::ToolCall => TOOL_CALL,
        _ => MATERIAL,
    };
    kind * POWERS[usize::from(role != Role::Assistant)][usize::from(traits.passages())]
        * when(traits.is_first() && traits.passages() > 1, OPENING)
        * when(query.is_about_self && role != Role::User, NOT_THEIR_WORDS)
        * when(query.asks_for_time && traits.is_said() && traits.has(Cue::Time), TELLS_TIME)
        * when(is_by_named_speaker, NAMED_SPEAKER)
}

/// The factor for an event's passage of `length`, where the mean is 1.
pub fn of_length(length: f32) -> f32 {
    (length + 0.02).min(2.0).powf(LENGTH_POWER)
}
