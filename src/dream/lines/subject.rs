//! What a text is about, as far as its words can tell.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
};

use super::prose;
use crate::words::{self, CommonIn, Purpose, values};

/// Words agree if their stems agree this far, which also matches the starts of compounds.
const KEY_CHARS: usize = 6;
/// A word in more lines than this does not help to find one.
const MOST_LINES_FOR_A_WORD: usize = 200;

#[derive(Clone)]
struct Word {
    /// Its stem in English and in its own language, and those of its parts.
    keys: Vec<String>,
    range: Range<usize>,
    script: Script,
    case: Case,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Spaced,
    /// One or two characters of Chinese, Japanese, Korean or Thai: about half a word.
    Unspaced,
    /// Likewise, but a run of it is one borrowed word however long it is.
    Katakana,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Lower,
    /// A capital that may only start a sentence.
    Initial,
    Name,
}

/// The words that carry a text's meaning.
#[derive(Clone, Default)]
pub(in crate::dream) struct Subject {
    words: Vec<Word>,
    keys: HashSet<String>,
    /// Its sentences may start with a verb that changes with the speaker, as Spanish ones do.
    is_foreign: bool,
}

impl Subject {
    pub fn of(text: &str) -> Self {
        let (language, mut subject) = (words::content(text).0, Self::default());
        subject.is_foreign = language != words::Language::ENGLISH;
        let key = |stem: String| {
            if stem.contains(|c: char| c.is_ascii_digit()) { stem } else { stem.chars().take(KEY_CHARS).collect() }
        };
        words::each(text, Purpose::Query, |word, range| {
            if CommonIn::of(word).text_in(language) {
                return;
            }
            let script = match word.chars().next().unwrap_or_default() {
                '\u{30a0}'..='\u{30ff}' => Script::Katakana,
                '\u{e01}'..='\u{eff}' | '\u{3005}'.. => Script::Unspaced,
                _ => Script::Spaced,
            };
            let keys = vec![key(words::stem(word)), key(words::stem_in(language, word))];
            subject.keys.extend(keys.iter().cloned());
            if script != Script::Spaced {
                subject.keys.extend(word.chars().map(String::from));
            }
            match subject.words.last_mut().filter(|whole| whole.range == range && script == Script::Spaced) {
                Some(whole) => whole.keys.extend(keys),
                None => subject.words.push(Word { keys, case: case_at(text, range.start), range, script }),
            }
        });
        // A code such as `Python3.12` also stands for its letters.
        if text.contains(|c: char| c.is_ascii_digit()) {
            words::each(text, Purpose::Text, |part, range| {
                let is_in_code =
                    part.len() > 2 && part.len() < range.len() && part.bytes().all(|byte| byte.is_ascii_lowercase());
                subject.keys.extend(is_in_code.then(|| key(words::stem(part))));
            });
        }
        subject
    }

    /// The words of a line or quote apart from its numbers, dates and times, which are compared as values.
    pub fn of_claim(line: &str) -> Self {
        let mut text = prose(line);
        for value in values::find(&text).into_iter().rev() {
            if value.is_a_quantity() {
                text.replace_range(value.range, " , ");
            }
        }
        Self::of(&text)
    }

    pub fn extend(&mut self, other: &Self) {
        self.words.extend(other.words.iter().cloned());
        self.keys.extend(other.keys.iter().cloned());
    }

    /// About how many words it has.
    pub fn len(&self) -> f32 {
        self.words.iter().map(Word::weight).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn has_a_capital(&self) -> bool {
        self.words.iter().any(|word| word.case != Case::Lower)
    }

    fn has(&self, word: &Word) -> bool {
        word.keys.iter().any(|key| self.keys.contains(key))
    }

    /// The words that `other` lacks.
    pub fn without(&self, other: &Self) -> Self {
        let words: Vec<_> = self.words.iter().filter(|word| !other.has(word)).cloned().collect();
        Self {
            keys: words.iter().flat_map(|word| word.keys.iter().cloned()).collect(),
            words,
            is_foreign: self.is_foreign,
        }
    }

    /// How many different words the two have in common. Three characters in a row are one word.
    pub fn shared(&self, other: &Self) -> usize {
        let mut seen = HashSet::new();
        let shared: Vec<_> = self.words.iter().filter(|word| other.has(word) && seen.insert(&word.keys[0])).collect();
        let runs = shared.chunk_by(|a, b| a.script != Script::Spaced && a.range.contains(&b.range.start));
        runs.map(|run| if run[0].script == Script::Unspaced { run.len().div_ceil(2) } else { 1 }).sum()
    }

    /// The share of these words that `other` has too; 1 if there are none.
    pub fn covered_by(&self, other: &Self) -> f32 {
        let covered = |word: &Word| match word.script {
            _ if other.has(word) => word.weight(),
            Script::Unspaced => {
                let known = word.keys[0].chars().filter(|character| other.keys.contains(&character.to_string()));
                word.weight() * known.count() as f32 / 3.0
            }
            _ => 0.0,
        };
        if self.is_empty() { 1.0 } else { self.words.iter().map(covered).sum::<f32>() / self.len() }
    }

    /// Whether each holds a different name in the same place: "lives in Berlin", "lives in Lisbon".
    pub fn names_another_than(&self, other: &Self) -> bool {
        let is_alike =
            self.without(other).words.len() == 1 && other.without(self).words.len() == 1 && self.words.len() > 1;
        self.swaps(other).any(|cases| match cases {
            (Case::Name, Case::Name) => true,
            (Case::Lower, _) | (_, Case::Lower) => false,
            _ => is_alike && !(self.is_foreign || other.is_foreign),
        })
    }

    /// Whether each holds a different word in the same place: "staging database", "test database".
    pub fn differs_in_a_word_from(&self, other: &Self) -> bool {
        let goes_before = |a: &Self, b: &Self| -> HashSet<String> {
            let pairs = a
                .words
                .windows(2)
                .filter(|pair| pair[0].script == Script::Spaced && pair[0].range.end + 3 >= pair[1].range.start);
            pairs.filter(|pair| !b.has(&pair[0]) && b.has(&pair[1])).map(|pair| pair[1].keys[0].clone()).collect()
        };
        !goes_before(self, other).is_disjoint(&goes_before(other, self))
    }

    /// The cases of each two words, one from either side and unknown to the other, that have the same neighbour.
    fn swaps<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = (Case, Case)> + 's {
        let own = |of: &'s Self, against: &'s Self| {
            let capitals =
                (0..of.words.len()).filter(move |&at| of.words[at].case != Case::Lower && !against.has(&of.words[at]));
            capitals
                .take(16)
                .map(move |at| (of.words[at].case, [at.wrapping_sub(1), at + 1].map(|near| of.words.get(near))))
        };
        let is_same = |(a, b): (&Option<&Word>, &Option<&Word>)| a.zip(*b).is_some_and(|(a, b)| a.keys[0] == b.keys[0]);
        own(self, other).flat_map(move |(ours, near)| {
            own(other, self)
                .filter(move |(_, theirs)| near.iter().zip(theirs).any(is_same))
                .map(move |(theirs, _)| (ours, theirs))
        })
    }

    /// The names in `text`, which this was made from, that `other` lacks.
    pub fn names_missing_from<'t>(&self, other: &Self, text: &'t str) -> Vec<&'t str> {
        let missing = self.words.iter().filter(|word| word.case == Case::Name && !other.has(word));
        missing.filter_map(|word| text.get(word.range.clone())).collect()
    }
}

impl Word {
    fn weight(&self) -> f32 {
        match self.script {
            Script::Spaced => 1.0,
            Script::Unspaced => 0.6,
            Script::Katakana => 0.3,
        }
    }
}

fn case_at(text: &str, start: usize) -> Case {
    let before = text[..start].trim_end_matches([' ', '*', '_', '(', '[', '"', '“']);
    match text[start..].starts_with(char::is_uppercase) {
        false => Case::Lower,
        true if before.ends_with(|c: char| c.is_alphanumeric() || c == ',') => Case::Name,
        true => Case::Initial,
    }
}

impl<T: AsRef<str>> FromIterator<T> for Subject {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut all = Self::default();
        texts.into_iter().for_each(|text| all.extend(&Self::of(text.as_ref())));
        all
    }
}

/// A search query of the `most` words that best stand for `texts`: the frequent, and the long.
pub(in crate::dream) fn keywords(texts: &[impl AsRef<str>], most: usize) -> String {
    let mut counts = BTreeMap::<String, usize>::new();
    texts
        .iter()
        .flat_map(|text| words::content(text.as_ref()).1)
        .for_each(|word| *counts.entry(word).or_default() += 1);
    let mut ranked: Vec<_> = counts.into_iter().filter(|(word, _)| (2..=24).contains(&word.len())).collect();
    ranked.sort_by_key(|(word, count)| std::cmp::Reverse((*count).min(4) * word.len().min(8)));
    ranked.into_iter().take(most).map(|(word, _)| word).collect::<Vec<_>>().join(" ")
}

/// Many lines, among which to find those on a subject without comparing it with each.
#[derive(Default)]
pub(in crate::dream) struct Pool(HashMap<String, Vec<usize>>);

impl Pool {
    pub fn add(&mut self, id: usize, subject: &Subject) {
        subject.keys.iter().for_each(|key| self.0.entry(key.clone()).or_default().push(id));
    }

    /// The ids of the lines that share words with `subject`, those that share most first.
    pub fn near(&self, subject: &Subject) -> Vec<usize> {
        let mut counts = BTreeMap::<usize, usize>::new();
        let lists =
            subject.keys.iter().filter_map(|key| self.0.get(key)).filter(|ids| ids.len() <= MOST_LINES_FOR_A_WORD);
        lists.flatten().for_each(|id| *counts.entry(*id).or_default() += 1);
        let mut ids: Vec<_> = counts.keys().copied().collect();
        ids.sort_by_key(|id| std::cmp::Reverse(counts[id]));
        ids
    }
}
