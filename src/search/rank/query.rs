//! What a query asks for. It has no syntax, so any text is valid.

use jiff::civil::Date;

use crate::{text::clip, words};

/// The rest of a longer query is ignored.
const MOST_BYTES: usize = 16 << 10;
const MOST_TERMS: usize = 256;

pub struct Query {
    /// Its terms, without common words unless it has no others.
    pub terms: Vec<String>,
    /// Those that may name a day, a month or a year.
    pub dates: Vec<String>,
    /// A question's answer need not repeat any of its words.
    pub is_question: bool,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let text = clip(text, MOST_BYTES);
        let mut terms = words::content(text).1.iter().map(|word| words::stem(word)).collect::<Vec<_>>();
        if terms.is_empty() {
            terms = words::all(text).iter().map(|word| words::stem(word)).collect();
        }
        terms.truncate(MOST_TERMS);
        let opening = text.split_whitespace().next().unwrap_or_default().to_lowercase();
        let is_question = text.trim_end().ends_with(['?', '？'])
            || ["what", "when", "where", "which", "who", "why", "how"].contains(&opening.as_str());
        Self { dates: dates(text, &terms), terms, is_question }
    }
}

fn dates(text: &str, terms: &[String]) -> Vec<String> {
    let pieces = text.split(|character: char| !character.is_ascii_digit() && character != '-');
    if let Some(date) = pieces.filter(|piece| piece.contains('-')).find_map(|piece| piece.parse::<Date>().ok()) {
        return words::of_date(date).into();
    }
    static MONTHS: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| {
        (1..=12).map(|month| words::of_date(jiff::civil::date(2000, month, 1))[1].clone()).collect()
    });
    // A small number is a day only beside a month.
    let names_month = terms.iter().any(|term| MONTHS.contains(term));
    let is_date = |term: &&String| MONTHS.contains(term) || term.parse::<u16>().is_ok_and(|n| n > 31 || names_month);
    terms.iter().filter(is_date).cloned().collect()
}
