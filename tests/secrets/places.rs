//! Credentials that only their place gives away. In the tables `§` is the credential, and `⏎` a line break.

use dreamstore::secrets::Secrets;

const CHOSEN: [&str; 10] = [
    "hunter2",
    "sunshine",
    "Summer2024!",
    "P@ssw0rd",
    "482913",
    "tiger",
    "password123",
    "Tr0ub4dor-3",
    "größe99",
    "MyDogRex",
];
const ISSUED: [&str; 3] = ["Zq7Lw2Xv9Kp4Rt6Yb8Nc", "3f9a1c7e5b2d4086a1c3f9a1c7e5b2d4", "k7x2m9q4w8e1r5t3y6u0"];

fn rows(table: &str) -> impl Iterator<Item = String> {
    table.lines().map(|row| row.replace('⏎', "\n"))
}

/// A text by itself, among other lines, in a tool call's JSON, and in a log that quotes that.
fn settings(text: &str) -> [String; 4] {
    let call = serde_json::json!({"command": format!("cd shop\n{text}\nls"), "timeout": 5}).to_string();
    [text.into(), format!("First\r\n{text}\r\nLast"), serde_json::json!({"input": call}).to_string(), call]
}

/// The rows in which something else is masked than exactly the credential.
fn mistakes(table: &str, credentials: &[&str]) -> Vec<String> {
    let (secrets, mut mistakes) = (Secrets::default(), Vec::new());
    for row in rows(table) {
        let texts =
            credentials.iter().flat_map(|secret| settings(&row.replace('§', secret)).map(|text| (secret, text)));
        let mut wrong = texts.filter(|(secret, text)| {
            let found: Vec<_> = secrets.find(text).into_iter().map(|found| &text[found.range]).collect();
            found != [**secret] || !secrets.find(&secrets.mask(text)).is_empty()
        });
        mistakes.extend(wrong.next().map(|(_, text)| format!("{text} => {}", secrets.mask(&text))));
    }
    mistakes
}

#[test]
fn a_password_is_masked_however_plain() {
    let mistakes = mistakes(include_str!("passwords.txt"), &[&CHOSEN[..], &ISSUED].concat());
    assert!(mistakes.is_empty(), "{mistakes:#?}");
}

#[test]
fn a_token_is_masked_by_its_name_or_place() {
    let mistakes = mistakes(include_str!("tokens.txt"), &ISSUED);
    assert!(mistakes.is_empty(), "{mistakes:#?}");
}

#[test]
fn code_placeholders_and_hashes_are_left_alone() {
    let secrets = Secrets::default();
    let mistakes: Vec<_> = rows(include_str!("harmless.txt"))
        .filter_map(|row| settings(&row).into_iter().find(|text| !secrets.find(text).is_empty()))
        .map(|text| secrets.mask(&text).into_owned())
        .collect();
    assert!(mistakes.is_empty(), "{mistakes:#?}");
}

#[test]
fn odd_and_long_values_are_masked_whole() {
    let long = "Zq7Lw2Xv9Kp4".repeat(100);
    for (row, secret) in [
        ("password = \"§\"", "correct horse battery staple"),
        ("password: '§'", "it's-a$ecret;(1)"),
        ("DB_PASSWORD=§", "a&b;c#d,9"),
        ("postgresql://app:§@db/x", "Zq7Lw2/x9"),
        ("Authorization: Basic §", "YW5uOmh1bnRlcjI="),
        ("{\"refresh_token\": \"§\"}", &long),
        ("TOKEN=§ make", &long),
    ] {
        assert_eq!(mistakes(row, &[secret]), [""; 0]);
    }
}

#[test]
fn no_mix_of_rows_panics_or_leaves_a_mask_to_be_masked_again() {
    let all = [include_str!("passwords.txt"), include_str!("tokens.txt"), include_str!("harmless.txt")].concat();
    let (all, secrets) = (Vec::from_iter(all.chars()), Secrets::default());
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let pieces = (0..8).flat_map(|_| all[random.usize(..all.len())..].iter().take(random.usize(..30)));
        let text = String::from_iter(pieces).replace('§', CHOSEN[seed as usize % CHOSEN.len()]);
        let masked = secrets.mask(&text);
        let again = secrets.find(&masked);
        assert!(again.iter().all(|secret| !masked[secret.range.clone()].starts_with("[secret")), "seed {seed}");
    }
}
