//! Guessing which page a dead link meant.

use std::collections::HashMap;

use super::{
    Graph,
    resolve::{last_segment, without_extension},
};
use crate::MemoryPath;

const MOST_SHOWN: usize = 5;

/// The words of every page's name and title.
pub(super) struct NameWords<'g> {
    by_letters: HashMap<String, Vec<&'g MemoryPath>>,
    by_word: HashMap<String, Vec<&'g MemoryPath>>,
}

#[derive(Clone)]
pub(super) struct Guess {
    pub likely: Vec<MemoryPath>,
    /// There is one likely page, and it is safe to repoint the link without asking.
    pub evident: bool,
}

impl<'g> NameWords<'g> {
    pub fn of(graph: &'g Graph) -> Self {
        let mut names = Self { by_letters: HashMap::new(), by_word: HashMap::new() };
        let add = |pages: &mut Vec<_>, path| pages.extend((pages.last() != Some(&path)).then_some(path));
        for (path, page) in &graph.pages {
            for name in page.aliases.iter().chain(&page.title).map(|name| &**name).chain([path.file_name()]) {
                add(names.by_letters.entry(letters(&words(name))).or_default(), path);
            }
            words(path.file_name()).into_iter().for_each(|word| add(names.by_word.entry(word).or_default(), path));
        }
        names
    }

    pub fn guess(&self, target: &str) -> Guess {
        let wanted = words(last_segment(target));
        let guess = |pages: Vec<&MemoryPath>, evident| Guess {
            evident: evident && pages.len() == 1,
            likely: pages.into_iter().take(MOST_SHOWN).cloned().collect(),
        };
        if let Some(same) = self.by_letters.get(&letters(&wanted)).filter(|_| !wanted.is_empty()) {
            return guess(same.iter().copied().take(MOST_SHOWN).collect(), true);
        }
        let rarest =
            wanted.iter().map(|word| self.by_word.get(word).map_or(&[][..], Vec::as_slice)).min_by_key(|p| p.len());
        let holds_all = |page: &&MemoryPath| words(page.file_name()).windows(wanted.len()).any(|run| run == wanted);
        let longer: Vec<_> = rarest.unwrap_or_default().iter().copied().filter(holds_all).take(MOST_SHOWN).collect();
        // A title that is the end of another names a different thing, as York and New York do.
        let is_slug = |name: &str| !name.contains(|letter: char| letter.is_uppercase() || letter == ' ');
        let is_qualified = |page: &&MemoryPath| is_slug(page.file_name()) && narrows(&words(page.file_name()), &wanted);
        let evident = is_slug(last_segment(target)) && longer.first().is_some_and(is_qualified);
        guess(longer, evident)
    }
}

/// The words run together, but for numbers: `v1.2` is not `v12`.
fn letters(words: &[String]) -> String {
    let mut letters = String::new();
    for word in words {
        let between_digits = letters.ends_with(char::is_numeric) && word.starts_with(char::is_numeric);
        letters.extend([if between_digits { "." } else { "" }, word]);
    }
    letters
}

/// Whether `name` is `wanted` with a qualifier in front, as `buyer-escrow-agreement` is. Words
/// behind make another thing (`api-gateway` is no `api`), and so does a negation. One word is too
/// little to go by: `mercury` is not `freddie-mercury`.
fn narrows(name: &[String], wanted: &[String]) -> bool {
    name.strip_suffix(wanted).is_some_and(|front| {
        let negated = front.last().is_some_and(|word| ["no", "non", "not", "anti", "un"].contains(&word.as_str()));
        !negated && wanted.len() > 1
    })
}

/// Splits at punctuation and at camel case. `+` and `#` stay, to tell C from C++.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lowercase = false;
    for letter in without_extension(name).chars() {
        let kept = letter.is_alphanumeric() || matches!(letter, '+' | '#');
        if !kept || after_lowercase && letter.is_uppercase() {
            words.push(String::new());
        }
        words.last_mut().into_iter().filter(|_| kept).for_each(|word| word.extend(letter.to_lowercase()));
        after_lowercase = letter.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}
