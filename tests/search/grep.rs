use dreamstore::{
    Error, StoreExt,
    search::{Filter, Pattern},
};

use crate::open;

#[tokio::test]
async fn grep_finds_each_matching_line_whatever_ends_it() {
    let store = open("memory://").await;
    let search = store.search().await.unwrap();
    let grep = async |pattern: dreamstore::Result<Pattern>, limit| {
        let hits = search.grep(&pattern.unwrap(), &Filter::default(), limit).await.unwrap();
        hits.iter().map(|hit| format!("{} {}", hit.address, hit.snippet)).collect::<Vec<_>>()
    };
    let text = "port 80 or port 81\n\na.c (x)\nabc\nPort 443\n";
    for text in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        store.write("a", text).await.unwrap();
        assert_eq!(grep(Pattern::exact("a.c (x"), 9).await, ["/a:3 a.c (x)"]);
        assert_eq!(grep(Pattern::exact("(x)\nab"), 9).await, ["/a:3-4 a.c (x)\nabc"]);
        assert_eq!(grep(Pattern::exact("port"), 9).await, ["/a:1 port 80 or port 81"]);
        let ports = || Pattern::regex(r"^port.*\d$").and_then(|pattern| pattern.ignoring_case());
        assert_eq!(grep(ports(), 9).await, ["/a:1 port 80 or port 81", "/a:5 Port 443"]);
        assert_eq!(grep(ports(), 1).await.len(), 1);
        assert_eq!(grep(Pattern::exact(""), 9).await.len(), 5);
    }
    store.write("a", format!("{0}needle{0}", "語".repeat(9000))).await.unwrap();
    let long = grep(Pattern::exact("needle"), 9).await.remove(0);
    assert!(long.starts_with("/a:1 …語") && long.contains("needle") && long.ends_with("語…") && long.len() < 420);
}

#[test]
fn a_bad_pattern_is_refused() {
    assert!(matches!(Pattern::regex("(a"), Err(Error::Invalid(_))));
    let wide = format!("(?i){}", r"[\x00-\x{10ffff}]".repeat(900));
    for slow in ["((a{999}){999}){999}", "(?:[ab]*a[ab]{1000}){90}[^ab]", &wide, r"\w{1000}"] {
        assert!(Pattern::regex(slow).unwrap_err().to_string().contains("too large"), "{slow}");
    }
    for usual in [r"\w{50}", "^.{1000}", &[r"[Pp]ort \d+ is open"; 60].join("|"), &"text ".repeat(1000)] {
        Pattern::regex(usual).unwrap();
    }
    assert!(matches!(Pattern::exact(&"a".repeat(20_000)), Err(Error::TooLarge { .. })));
}
