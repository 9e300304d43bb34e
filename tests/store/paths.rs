use dreamstore::{Error, MemoryPath, Prefix, Space};

#[test]
fn paths_are_normalised() {
    let deep = "/a".repeat(20);
    let long = format!("/{}", "é".repeat(511));
    for (given, wanted) in [
        ("a.md", "/a.md"),
        ("/cafe\u{301}", "/café"),
        ("/.anthropic-memory-store", "/.anthropic-memory-store"),
        (r"/CON/a\b: *%.md", r"/CON/a\b: *%.md"),
        (&deep, &deep),
        (&long.replace('é', "e\u{301}"), &long),
    ] {
        assert_eq!(given.parse::<MemoryPath>().unwrap().as_str(), wanted);
    }
}

#[test]
fn bad_paths_name_their_fault() {
    for (given, fault) in [
        ("", "empty segment"),
        ("/a//b", "empty segment"),
        ("/a/", "empty segment"),
        ("/a/../b", "`..`"),
        ("./a", "`.`"),
        (&"/a".repeat(21), "20 segments"),
        (&"a".repeat(1024), "1,024 bytes"),
        (&"é".repeat(1 << 20), "1,024 bytes"),
        ("/a\0", "control"),
        ("/a\u{85}", "control"),
        ("/a\u{200b}", "format"),
        ("/a\u{2028}", "separator"),
    ] {
        let error = given.parse::<MemoryPath>().unwrap_err();
        assert!(matches!(error, Error::InvalidPath { .. }) && error.to_string().contains(fault), "{error}");
    }
}

#[test]
fn any_text_is_refused_or_is_a_stable_path_in_the_notes() {
    let pieces =
        ["/", ".", "..", "a", "system:", "\u{301}", "e", "\u{1100}", "\u{1161}", "\\", " ", "\u{feff}", "😀", "\n"];
    let mut random = fastrand::Rng::with_seed(1);
    let cases = std::env::var("DREAMSTORE_FUZZ_CASES").map_or(20_000, |cases| cases.parse().unwrap());
    for _ in 0..cases {
        let text: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        if let Ok(path) = text.parse::<MemoryPath>() {
            assert_eq!(path.space(), Space::Notes, "{text:?}");
            assert_eq!(path.as_str().parse::<MemoryPath>().unwrap(), path, "{text:?}");
            assert_eq!(path.parent().join(path.file_name()).unwrap(), path, "{text:?}");
        }
        assert!(text.parse::<Prefix>().map_or(true, |prefix| prefix.as_str().starts_with('/')), "{text:?}");
    }
}
