use dreamstore::erase::Needle;
use serde_json::json;

#[test]
fn a_text_is_found_however_often_it_was_escaped() {
    let secret = "pä\"ss\\w/😀\nrd";
    let needle = Needle::text(secret).unwrap();
    let (mut text, mut erased) = (format!("a\t{secret}\"b"), "a\t[erased]\"b".to_owned());
    for _ in 0..4 {
        assert_eq!(needle.erase_from(&text).unwrap(), erased);
        (text, erased) = (json!(text).to_string(), json!(erased).to_string());
    }
    assert_eq!(needle.erase_from(r#"<p\u00E4\"ss\\w\/\ud83d\ude00\r\nrd>"#).unwrap(), "<[erased]>");
    assert_eq!(needle.erase_from("pa\u{308}\"ss\\w/😀\r\nrd").unwrap(), "[erased]");
}

#[test]
fn what_is_short_or_broken_is_refused_without_being_repeated() {
    for text in ["", " \n", "abc\n"] {
        assert!(Needle::text(text).unwrap_err().to_string().contains("too short"));
    }
    for pattern in ["", ".*", r"\w+", "hunter2|a", "hunter2("] {
        assert!(!Needle::pattern(pattern).unwrap_err().to_string().contains("hunter2"));
    }
    assert!(!format!("{:?}", Needle::text("hunter2").unwrap()).contains("hunter2"));
}

#[test]
fn no_needle_outlives_its_own_erasure() {
    let parts = ["[erased]", "eras", "d]", "[e", "x", "é", "\\", "n", "\"", "u00e9", "\n"];
    for seed in 0..1000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = |length| (0..length).map(|_| parts[random.usize(..parts.len())]).collect::<String>();
        let (wanted, around) = (text(3), text(12));
        let needle = if seed % 50 == 0 { Needle::pattern("(?s).{4}") } else { Needle::text(&wanted) };
        let Ok(needle) = needle else { continue };
        let held = format!("{around}{wanted}{around}");
        assert!(!needle.is_in(&needle.erase_from(&held).unwrap_or(held)), "seed {seed}");
    }
}
