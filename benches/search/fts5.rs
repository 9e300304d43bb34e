//! SQLite's FTS5, the baseline for search.

use std::{collections::HashSet, path::Path, sync::LazyLock};

use rusqlite::Connection;

/// The same English ones that search has.
static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let lists = include_str!("../../src/words/common.txt").lines().filter_map(|line| line.strip_prefix("any: "));
    lists.flat_map(str::split_whitespace).collect()
});

pub struct Fts5(Connection);

impl Fts5 {
    /// Indexes `texts` with stemming, into one segment, with a cache that holds all of it.
    pub fn build(file: impl AsRef<Path>, texts: impl Iterator<Item = String>) -> Self {
        let connection = Connection::open(file).unwrap();
        let run = |script| connection.execute_batch(script).unwrap();
        run("PRAGMA cache_size = -1000000; CREATE VIRTUAL TABLE docs USING fts5(text, tokenize = porter); BEGIN");
        for text in texts {
            connection.prepare_cached("INSERT INTO docs VALUES (?)").unwrap().execute([text]).unwrap();
        }
        run("INSERT INTO docs (docs) VALUES ('optimize'); COMMIT");
        Self(connection)
    }

    /// The place and snippet of the ten best texts, by BM25, that hold any word of `query` but
    /// the stop words.
    pub fn top_ten(&self, query: &str) -> Vec<(usize, String)> {
        let words = query.split(|character: char| !character.is_alphanumeric());
        let words = words.filter(|word| !word.is_empty() && !STOP_WORDS.contains(&*word.to_lowercase()));
        let any = words.map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ");
        if any.is_empty() {
            return Vec::new();
        }
        let sql =
            "SELECT rowid - 1, snippet(docs, 0, '', '', '…', 32) FROM docs WHERE docs MATCH ? ORDER BY rank LIMIT 10";
        let mut statement = self.0.prepare_cached(sql).unwrap();
        let rows = statement.query_map([any], |row| Ok((row.get::<_, u32>(0)? as usize, row.get(1)?)));
        rows.unwrap().map(Result::unwrap).collect()
    }
}

/// Three words of the generated notes, from common to rare, without the 20 that would be stop words.
pub fn query(seed: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    [(); 3].map(|()| crate::common::word((20.0 * 2500f64.powf(random.f64())) as usize)).join(" ")
}
