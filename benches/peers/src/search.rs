//! The search row, whose peers are search engines.

use std::{path::Path, time::Duration};

use dreamstore::{Actor, Change, Commit, Store, search::Filter};
use tantivy::{
    Index, IndexWriter, Searcher, TantivyDocument,
    collector::TopDocs,
    doc,
    query::QueryParser,
    schema::{Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions},
    snippet::SnippetGenerator,
};

use crate::{
    Row,
    common::{median, scratch},
    fts5::{Fts5, query},
    peer::Dreamstore,
    work::{LARGE, path, text},
};

/// Bare tantivy, with stemming and the stored texts in one segment.
struct Tantivy {
    searcher: Searcher,
    parser: QueryParser,
    body: Field,
}

impl Tantivy {
    fn build(dir: &Path, texts: impl Iterator<Item = String>) -> Self {
        let mut schema = Schema::builder();
        let indexing =
            TextFieldIndexing::default().set_tokenizer("en_stem").set_index_option(IndexRecordOption::WithFreqs);
        let body = schema.add_text_field("body", TextOptions::from(STORED).set_indexing_options(indexing));
        let index = Index::create_in_dir(dir, schema.build()).unwrap();
        let mut writer: IndexWriter = index.writer_with_num_threads(1, 1 << 30).unwrap();
        for text in texts {
            writer.add_document(doc!(body => text)).unwrap();
        }
        writer.commit().unwrap();
        let searcher = index.reader().unwrap().searcher();
        assert_eq!(searcher.segment_readers().len(), 1);
        Self { searcher, parser: QueryParser::for_index(&index, vec![body]), body }
    }

    /// The snippets of the ten best texts that hold any word of `query`.
    fn top_ten(&self, query: &str) -> Vec<String> {
        let query = self.parser.parse_query(query).unwrap();
        let best = self.searcher.search(&query, &TopDocs::with_limit(10).order_by_score()).unwrap();
        let snippets = SnippetGenerator::create(&self.searcher, &query, self.body).unwrap();
        let texts = best.into_iter().map(|(_, address)| self.searcher.doc::<TantivyDocument>(address).unwrap());
        texts.map(|text| snippets.snippet_from_doc(&text).fragment().into()).collect()
    }
}

/// Times a second pass, since the system may drop one engine's files from RAM while the others are built.
async fn time_queries(count_hits: impl AsyncFn(&str) -> usize) -> Duration {
    let pass = async || median(101, async |run| assert_eq!(count_hits(&query(run)).await, 10)).await;
    pass().await;
    pass().await
}

/// The median of 101 queries of three words for the top 10 of 100,000 notes, with snippets.
pub async fn search() -> Row {
    let (dir, bare) = (scratch(), scratch());
    let store = Dreamstore::empty(dir.path()).await.0;
    for first in (0..LARGE).step_by(1000) {
        let write = |number| Change::write(path(number).parse().unwrap(), text(number, 0));
        store.commit(Commit::by(Actor::Host).with_all((first..first + 1000).map(write))).await.unwrap();
    }
    let (search, all) = (store.search().await.unwrap(), Filter::default());
    search.refresh().await.unwrap();
    let texts = || (0..LARGE).map(|number| text(number, 0));
    let (fts5, tantivy) = (Fts5::build(dir.path().join("fts5.db"), texts()), Tantivy::build(bare.path(), texts()));
    let ours = time_queries(async |query| search.find(query, &all, 10).await.unwrap().len()).await;
    let fts5 = time_queries(async |query| fts5.top_ten(query).len()).await;
    let tantivy = time_queries(async |query| tantivy.top_ten(query).len()).await;
    Row { ours, peers: vec![("FTS5", fts5), ("tantivy", tantivy)], bare_append: None }
}
