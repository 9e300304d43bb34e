use dreamstore::{
    Actor, Change, Commit, Store, StoreExt,
    search::{Filter, Request},
};
use unicode_normalization::UnicodeNormalization;

use crate::{NOTHING, common, found, hits, names, open};

#[tokio::test]
async fn words_are_found_in_their_other_forms() {
    let store = open("memory://").await;
    let notes = [
        ("/1.md", "We deployed on Friday.", &["deploying", "DEPLOYS", "how do we deploy?"][..]),
        ("/2.md", "She bought a kayak.", &["buy", "kayaks"]),
        ("/3.md", "Call parseHTTPRequest first.", &["parse_http_request", "parsehttprequest", "http", "requests"]),
        ("/4.md", "See src/auth/token_store.rs", &["TokenStore", "auth/token_store.rs", "token"]),
        ("/5.md", "Café Zürich, Straße", &["cafe", "ZÜRICH", "zu\u{308}rich", "ｃａｆｅ", "strasse"]),
        ("/6.md", "我们用Redis做缓存。", &["缓存", "redis", "Redis缓存", "缓"]),
        ("/7.md", "コンテナの監視が必要です", &["監視", "コンテナ", "ｺﾝﾃﾅ"]),
        ("/8.md", "서울에서 배포했습니다", &["배포", "서울", &"서울".nfd().collect::<String>()]),
        ("/9.md", "To be or not to be", &["to be or not to be"]),
        ("/people/grace-hopper.md", "Admiral.", &["hopper", "people"]),
    ];
    for (path, text, _) in &notes {
        store.write(path, *text).await.unwrap();
    }
    for (path, _, queries) in &notes {
        for query in *queries {
            assert_eq!(found(&store, query).await, [*path], "{query}");
        }
    }
    assert_eq!(found(&store, "存款").await, NOTHING);
}

#[tokio::test]
async fn rare_words_and_names_rank_first() {
    let store = open("memory://").await;
    for number in 0..20 {
        store.write(format!("log/{number}.md"), "The server restarted.").await.unwrap();
    }
    store.write("other.md", "Postgres hosts billing data.").await.unwrap();
    store.write("postgres.md", "It hosts billing data.").await.unwrap();
    store.write("both.md", "The postgres server restarted.").await.unwrap();
    assert_eq!(found(&store, "postgres server").await[..3], ["/postgres.md", "/both.md", "/other.md"]);
}

#[tokio::test]
async fn any_string_is_a_query_and_any_text_has_a_snippet() {
    let store = open("memory://").await;
    let pieces = [
        "\"",
        "(",
        "*",
        "a:",
        " AND ",
        "-",
        "\\",
        "\0",
        "\r\n",
        "\n",
        "é",
        "İ",
        "ﷺ",
        "语言",
        "ｶﾞ",
        "゙",
        "🙂",
        "_",
        "xY",
        "9th",
        " ",
        "\u{feff}",
        "\u{301}",
        "ㄱ",
        "\u{1100}\u{1161}",
        "ゟ",
        "2026-13-45",
        "น้ำ",
        "゛",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let mut text = |most| (0..random.usize(..most)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
    for number in 0..20 {
        store.write(format!("{number}"), text(600)).await.unwrap();
    }
    let mut total = 0;
    for query in (0..150).map(|_| text(6)).chain(["xY ".repeat(500_000), "z".repeat(1 << 20)]) {
        let hits = hits(&store, &query, &Filter::default()).await;
        assert!(hits.iter().all(|hit| hit.snippet.len() <= 506), "{query:?}");
        total += hits.len();
    }
    assert!(total > 100);
    let search = store.search().await.unwrap();
    assert_eq!(search.find("xy", &Filter::default(), 0).await.unwrap(), []);
    assert!(search.find("xy", &Filter::default(), usize::MAX).await.unwrap().len() > 10);
}

#[tokio::test]
async fn a_hit_gives_the_passage_that_matches_best_and_can_be_read_around() {
    let store = open("memory://").await;
    let filler = "Nothing of interest is on this line.\n".repeat(30);
    let text = format!("A rollback is rare.\n{filler}Above.\n## Plan\nWe wrote the rollback plan.\n## Below\n{filler}");
    let search = store.search().await.unwrap();
    for text in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        store.write("plan.md", text).await.unwrap();
        let hits = hits(&store, "write rollbacks", &Filter::default()).await;
        assert_eq!(
            (&*hits[0].address.to_string(), &*hits[0].snippet),
            ("/plan.md:33-34", "## Plan\nWe wrote the rollback plan.")
        );
        assert!(hits[1].snippet.starts_with("A rollback is rare.\n") && hits.len() == 2);
        let around = search.around(&hits[0].address, 1).await.unwrap();
        assert_eq!(around[0].snippet, "Above.\n## Plan\nWe wrote the rollback plan.\n## Below");
        assert_eq!(around[0].address.to_string(), "/plan.md:32-35");
        assert_eq!(search.around(&hits[0].address, usize::MAX).await.unwrap()[0].address.to_string(), "/plan.md:1-65");
        assert_eq!(search.find_with(&Request::new("rollback").each_note_once()).await.unwrap().hits.len(), 1);
    }
}

#[tokio::test]
async fn a_name_finds_a_long_note_once_and_lifts_its_other_passages() {
    let store = open("memory://").await;
    let section = |n| format!("## Part {n}\n{}\n", "Nothing of interest is on this line. ".repeat(9));
    for name in ["postgres", "redis"] {
        let sections: String = (0..20).map(section).collect();
        store.write(format!("{name}.md"), format!("{sections}## Last\nBackups run nightly.")).await.unwrap();
    }
    assert_eq!(found(&store, "redis").await, ["/redis.md"]);
    let best = hits(&store, "redis backups", &Filter::default()).await.remove(0);
    assert_eq!((&*best.address.to_string(), &*best.snippet), ("/redis.md:41-42", "## Last\nBackups run nightly."));
}

#[tokio::test]
async fn front_matter_is_searched_and_the_body_is_shown() {
    let store = open("memory://").await;
    let note = "---\nname: Release steps\ndescription: How we ship\n---\n\nTag first, then run make publish.\n";
    for note in [note.into(), format!("\u{feff}{}", note.replace('\n', "\r\n"))] {
        store.write("a.md", note).await.unwrap();
        let hit = hits(&store, "how do we ship a release?", &Filter::default()).await.remove(0);
        assert_eq!((&*hit.address.to_string(), &*hit.snippet), ("/a.md:6", "Tag first, then run make publish."));
        assert_eq!(found(&store, "description").await, NOTHING);
    }
}

#[tokio::test]
async fn filters_apply_before_the_limit() {
    let store = open("memory://").await;
    let loud = (0..300).map(|n| Change::write(format!("teamwork/{n}.md").parse().unwrap(), "tea tea tea"));
    store.commit(Commit::by(Actor::Host).with_all(loud)).await.unwrap();
    let quiet = Change::write("team/deep/ada.md".parse().unwrap(), "Ada sometimes drinks a cup of tea at noon.");
    let long_ago = "2020-01-01T00:00:00Z".parse().unwrap();
    store.commit(Commit::by(Actor::Host).dated(long_ago).with(quiet)).await.unwrap();

    let until = Filter { until: Some(long_ago), ..Filter::default() };
    for filter in [Filter::notes("team".parse().unwrap()), Filter::notes("team/deep".parse().unwrap()), until] {
        assert_eq!(names(&hits(&store, "tea", &filter).await), ["/team/deep/ada.md"]);
    }
    assert_eq!(hits(&store, "tea", &Filter::notes("nowhere".parse().unwrap())).await, []);
    assert_eq!(hits(&store, "tea", &Filter::transcripts()).await, []);
}

#[tokio::test]
async fn the_librarys_own_records_are_never_found() {
    let store = open("memory://").await;
    store.configure(|settings| settings.max_memory_bytes = 4321).await.unwrap();
    assert_eq!(found(&store, "4321 settings").await, NOTHING);
    store.configure(|settings| settings.max_memory_bytes = 4322).await.unwrap();
    assert_eq!(found(&store, "4322 settings").await, NOTHING);
}

#[tokio::test]
#[ignore = "needs DREAMSTORE_DATA"]
async fn real_wikis_are_searchable_by_every_two_character_word() {
    let word = regex::Regex::new("[一-龥]{2}").unwrap();
    for wiki in ["wikis/llm-wiki-zh", "wikis/glossary-ja"] {
        let store = open("memory://").await;
        let (commit, overwrite) = (Commit::by(Actor::Host), dreamstore::folder::Overwrite::No);
        dreamstore::folder::import(&store, common::data(wiki), commit, overwrite).await.unwrap();
        let notes = store.load(store.list(&Default::default()).await.unwrap()).await.unwrap();
        let search = store.search().await.unwrap();
        for word in notes.iter().filter_map(|note| word.find_iter(&note.text).nth(20)).map(|word| word.as_str()) {
            let hits = search.find_with(&Request::new(word).each_note_once().limit(usize::MAX)).await.unwrap().hits;
            assert_eq!(hits.len(), notes.iter().filter(|note| note.text.contains(word)).count(), "{word}");
            let in_body = |note: &&dreamstore::Memory| note.text.rsplit("\n---").next().unwrap().contains(word);
            let shown = hits.iter().filter(|hit| hit.snippet.contains(word)).count();
            assert!(shown * 2 >= notes.iter().filter(in_body).count(), "{word}");
        }
    }
}
