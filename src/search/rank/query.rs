//! What a query asks for. It has no syntax, so any text is valid.

use std::{collections::HashSet, ops::Range};

use crate::{
    search::text::{Cue, Cues, days::Signs},
    text::clip,
    words::{
        self, CommonIn, Language, Purpose,
        values::{self, Day},
    },
};

/// The rest of a longer query is ignored.
const MOST_BYTES: usize = 16 << 10;
const MOST_WORDS: usize = 256;
/// Up to this many words may be keywords. More are a sentence.
const MOST_KEYWORDS: usize = 3;

const QUESTION_WORDS: [&str; 7] = ["what", "when", "where", "which", "who", "why", "how"];
const ASKING_FOR_TIME: [&str; 11] = [
    "when",
    "how long",
    "date",
    "how many days",
    "how many weeks",
    "how many months",
    "wann",
    "quand",
    "cuándo",
    "quando",
    "когда",
];
const ADDRESSING: [&str; 2] = ["did you", "have you"];

pub struct Query {
    pub text: String,
    /// Without common words, unless it has no others.
    pub words: Vec<Word>,
    /// Those that it names, each with its readings: `01/02/2026` has two.
    pub days: Vec<Vec<Day>>,
    /// A question's answer need not repeat any of its words.
    pub is_question: bool,
    pub asks_for_time: bool,
    /// It says "I" or "my", so the answer is likely in the person's own words.
    pub is_about_self: bool,
}

pub struct Word {
    pub text: String,
    pub stem: String,
    pub part: Part,
    /// Where it first stands in the query.
    pub bytes: Range<usize>,
}

/// The part that a word plays in a query.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Subject,
    /// Other words of the query joined together, which a text may as well spell apart.
    Compound,
    /// It frames the question, as "mention" does.
    Framing,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let text = clip(text, MOST_BYTES);
        let (mut all, mut signs, mut cues) =
            (Vec::<(String, Range<usize>)>::new(), Signs::default(), Cues::of_ending(text));
        words::each(text, Purpose::Query, |word, bytes| all.push((word.into(), bytes)));
        words::each(text, Purpose::Text, |word, _| {
            signs.add(Signs::of_word(word));
            cues |= Cues::of_word(word);
        });
        let flat = format!(" {} ", all.iter().map(|(word, _)| &**word).collect::<Vec<_>>().join(" "));
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| flat.contains(&format!(" {phrase} ")));
        let is_question = cues.has(Cue::Asks) || all.first().is_some_and(|(word, _)| QUESTION_WORDS.contains(&&**word));

        let mut days = if signs.has_month() { values::days(text) } else { signs.days_in(text) };
        days.retain(|(_, day)| day.month.is_some());
        // A date matches as a whole. `3/5` and `1.2.24` may be other things, so they are words as well.
        let is_whole = |(bytes, day): &&(Range<usize>, Day)| {
            let written = &text[bytes.clone()];
            day.day.is_some()
                && (written.contains(|sign: char| sign.is_alphabetic() || sign == '-')
                    || written.matches('/').count() == 2)
        };
        let wholes: Vec<_> = days.iter().filter(is_whole).map(|(bytes, _)| bytes).collect();
        all.retain(|(_, bytes)| !wholes.iter().any(|date| date.start < bytes.end && bytes.start < date.end));
        let days: Vec<Vec<_>> = days
            .chunk_by(|a, b| a.0 == b.0)
            .take(MOST_WORDS)
            .map(|date| date.iter().map(|(_, day)| *day).collect())
            .collect();

        Self {
            words: searched(&all, is_question, !days.is_empty()),
            text: text.into(),
            days,
            is_question,
            asks_for_time: says(&ASKING_FOR_TIME),
            is_about_self: cues.has(Cue::Oneself) && !says(&ADDRESSING),
        }
    }
}

/// The words to look for, each stem once.
fn searched(all: &[(String, Range<usize>)], is_question: bool, names_day: bool) -> Vec<Word> {
    let language = Language::of(all.iter().map(|(word, _)| CommonIn::of(word)));
    let is_content = |word: &str| !CommonIn::of(word).text_in(language);
    let content = all.iter().filter(|(word, _)| is_content(word)).count();
    let mut words = Vec::new();
    for (at, (text, bytes)) in
        all.iter().enumerate().filter(|(_, (word, _))| is_content(word) || content == 0 && !names_day)
    {
        let part = match all.get(at + 1) {
            // A compound comes just before its parts.
            Some((next, same)) if same == bytes && text.len() > next.len() && text.starts_with(next) => Part::Compound,
            _ if Cues::of_word(text).has(Cue::Framing) && (is_question || content > MOST_KEYWORDS) => Part::Framing,
            _ => Part::Subject,
        };
        words.push(Word { stem: words::stem(text), text: text.clone(), part, bytes: bytes.clone() });
    }
    if (2..=MOST_KEYWORDS).contains(&all.len()) {
        for pair in all.windows(2).filter(|pair| pair[0].1.end + 1 == pair[1].1.start && words::is_latin(&pair[0].0)) {
            let (text, bytes) = (format!("{}{}", pair[0].0, pair[1].0), pair[0].1.start..pair[1].1.end);
            words.push(Word { stem: words::stem(&text), text, part: Part::Compound, bytes });
        }
    }
    let mut seen = HashSet::new();
    words.into_iter().filter(|word| seen.insert(word.stem.clone())).take(MOST_WORDS).collect()
}
