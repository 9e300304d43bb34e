//! Wording that tells what kind of remark a text is, whatever it is about.

use std::{ops::BitOrAssign, sync::LazyLock};

use foldhash::HashMap;

#[derive(Clone, Copy)]
pub enum Cue {
    /// It ends with a question mark.
    Asks,
    /// "I", "my".
    Oneself,
    /// "We", "our".
    Group,
    /// "Yesterday", "last week".
    Time,
    /// "Now", "instead", "switched".
    Change,
    Negation,
    /// A word that frames a question and is not its subject: "mention", "remind".
    Framing,
}

/// The labels in `cues.txt`.
const LABELS: [(&str, Cue); 6] = [
    ("self", Cue::Oneself),
    ("group", Cue::Group),
    ("time", Cue::Time),
    ("change", Cue::Change),
    ("negation", Cue::Negation),
    ("framing", Cue::Framing),
];

/// A set of cues, a bit for each.
#[derive(Clone, Copy, Default)]
pub struct Cues(pub u8);

impl Cues {
    pub fn of_word(word: &str) -> Self {
        static WORDS: LazyLock<HashMap<&str, Cues>> = LazyLock::new(|| {
            let mut words = HashMap::<_, Cues>::default();
            for (label, cue) in LABELS {
                let lists =
                    include_str!("cues.txt").lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix(':'));
                lists.flat_map(str::split_whitespace).for_each(|word| *words.entry(word).or_default() |= cue.into());
            }
            words
        });
        WORDS.get(word).copied().unwrap_or_default()
    }

    /// The cue of a text's last sign.
    pub fn of_ending(text: &str) -> Self {
        if text.trim_end().ends_with(['?', '？', '؟']) { Cue::Asks.into() } else { Self::default() }
    }

    pub fn has(self, cue: Cue) -> bool {
        self.0 & Self::from(cue).0 != 0
    }
}

impl From<Cue> for Cues {
    fn from(cue: Cue) -> Self {
        Self(1 << cue as u8)
    }
}

impl BitOrAssign for Cues {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
