//! The terms of the index that may stand for one word or date of a query.

use std::collections::BTreeSet;

use jiff::ToSpan;
use tantivy::Term;

use super::query::{Part, Word};
use crate::{
    Result,
    search::{
        Scope,
        index::{Segment, TEXT, Tag},
        text::{days, foreign, inherited, version_start},
    },
    words::{self, values::Day},
};

/// What an occurrence counts for, where one of the word itself counts 1.
const RELATED: f32 = 0.5;
pub const NEARLY: f32 = 0.8;
/// People tell of a day during the week after it.
const DAYS_TOLD_LATER: i64 = 7;
/// Stems that share fewer letters are not related.
const LEAST_SHARED_LETTERS: usize = 5;
const MOST_RELATED_TERMS: usize = 200;

pub struct Form {
    pub term: Term,
    /// What an occurrence counts for.
    pub share: f32,
    /// Whether it makes a passage a match, or only adds to the score of one.
    pub matches: bool,
}

impl Form {
    pub fn text(term: &str, share: f32) -> Self {
        Self { term: Term::from_field_text(TEXT, term), share, matches: true }
    }
}

/// The forms of `word` itself: its stem in each language, and for a number the versions that it starts.
pub fn of_spelling(word: &str, stem: &str, segment: &Segment) -> Vec<Form> {
    let mut forms = vec![Form::text(stem, 1.0)];
    if word.starts_with(|first: char| first.is_ascii_digit()) {
        forms.push(Form::text(&version_start(stem), RELATED));
    } else if words::is_latin(word) {
        forms.extend(segment.languages().iter().map(|&language| Form::text(&foreign(language, word), 1.0)));
    }
    forms
}

/// Those, with the headings that hold it.
pub fn of_word(word: &Word, segment: &Segment, scope: Scope) -> Vec<Form> {
    let mut forms = of_spelling(&word.text, &word.stem, segment);
    if scope == Scope::Notes && word.part == Part::Subject {
        forms.push(Form { matches: false, ..Form::text(&inherited(&word.stem), NEARLY) });
    }
    forms
}

/// The other words of its family.
pub fn related(word: &Word, segment: &Segment) -> Result<Vec<Form>> {
    let mut forms = Vec::new();
    let letters: Vec<_> = word.stem.chars().collect();
    if letters.len() >= LEAST_SHARED_LETTERS && letters.iter().all(|letter| letter.is_alphabetic()) {
        let start: String = letters[..LEAST_SHARED_LETTERS.max(letters.len() - 4)].iter().collect();
        let terms = segment.terms_from(&start, MOST_RELATED_TERMS)?;
        forms.extend(terms.iter().filter(|term| is_related(&letters, term)).map(|term| Form::text(term, RELATED)));
    }
    Ok(forms)
}

/// Whether two stems differ only in a short ending, as those of "allergy" and "allergic" do.
fn is_related(stem: &[char], term: &str) -> bool {
    let (shared, length) = (term.chars().zip(stem).take_while(|(a, b)| a == *b).count(), term.chars().count());
    let (is_extension, ending) = (shared == length.min(stem.len()), length.max(stem.len()) - shared);
    let longest = match (is_extension, shared > LEAST_SHARED_LETTERS) {
        (true, true) => 4,
        (true, false) => 3,
        (false, true) => 2,
        (false, false) => 0,
    };
    (1..=longest).contains(&ending) && term.chars().all(char::is_alphabetic)
}

/// The parts of a word such as `python3.12`, all of which a text must hold to match.
pub fn parts(word: &Word) -> Vec<String> {
    let parts = words::parts(&word.text);
    // The 18 of `v18` is the word. The 3 of `s3` is not.
    let stand_for_it = parts.len() > 1 || word.text.starts_with('v');
    if stand_for_it { parts } else { Vec::new() }
}

/// The mentions of a day, and the events on it. Those match only if the query `is_all_dates`.
pub fn of_day(readings: &[Day], is_all_dates: bool) -> Vec<Form> {
    let mut forms = Vec::new();
    for &day in readings {
        let on = |day, share, matches| Form { term: Tag::Date.term(days::term(day)), share, matches };
        forms.extend([Form::text(&days::term(day), 1.0), on(day, 1.0, is_all_dates)]);
        if day.year.is_some() && day.day.is_some() {
            forms.push(Form::text(&days::of_any_year(day), NEARLY));
        }
        // Any leap year has every day.
        let date = Day { year: day.year.or(Some(2000)), ..day }.exact();
        let later = (1..=DAYS_TOLD_LATER).filter_map(|days| date?.checked_add(days.days()).ok()).map(days::of_date);
        forms.extend(later.map(|later| on(Day { year: day.year.and(later.year), ..later }, RELATED, false)));
    }
    forms
}

/// The stems of the words that one slip of the fingers turns into `word`. People seldom miss the
/// first letter, and many words differ only in that.
pub fn corrections(word: &str) -> BTreeSet<String> {
    let letters: Vec<_> = word.chars().collect();
    let alphabet = if words::is_latin(word) { 'a'..='z' } else { 'а'..='я' };
    let mut stems = BTreeSet::new();
    for at in 1..=letters.len() {
        let (before, rest) = letters.split_at(at);
        let mut add = |middle: &[char], skipped| {
            let after = rest.get(skipped..).into_iter();
            stems.extend(after.map(|after| words::stem(&String::from_iter([before, middle, after].concat()))));
        };
        add(&[], 1);
        if let [first, second, ..] = *rest {
            add(&[second, first], 2);
        }
        for letter in alphabet.clone() {
            add(&[letter], 0);
            add(&[letter], 1);
        }
    }
    stems
}
