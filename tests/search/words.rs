use dreamstore::{StoreExt, transcript::Event};

use crate::{NOTHING, found, may, open, record};

/// Each query finds its own note first, among all the others.
async fn check(notes: &[(&str, &[&str])]) {
    let store = open("memory://").await;
    let path = |at: usize| format!("/{}.md", "q".repeat(at + 1));
    for (at, (text, _)) in notes.iter().enumerate() {
        store.write(path(at), *text).await.unwrap();
    }
    for (at, (text, queries)) in notes.iter().enumerate() {
        for query in *queries {
            assert_eq!(found(&store, query).await.first(), Some(&path(at)), "{query:?} in {text:?}");
        }
    }
}

#[tokio::test]
async fn technical_words_are_found_as_people_type_them() {
    check(&[
        ("The renderer is in C++17.", &["C++", "c++17"]),
        ("Billing is in C#, and the rules in F#.", &["C#", "f#"]),
        ("Take vitamin C.", &["C"]),
        ("We run Python3.12 now.", &["Python3.12", "python 3.12", "3.12"]),
        ("The old box has Python 3.9.2.", &["Python3.9", "3.9", "v3.9.2"]),
        ("Section 12.3 of the lease.", &["12.3"]),
        ("Node went to v18.", &["18", "v18"]),
        ("It fails with TS2345.", &["TS2345", "2345", "ts 2345", "TS-2345"]),
        ("It uses gpt4o.", &["gpt-4o", "GPT4o", "gpt 4o"]),
        ("Summaries use claude-opus.", &["claudeopus", "opus"]),
        ("Rent is 1,200 a month.", &["1200", "1,200", "1'200"]),
        ("The deposit was 3400.", &["3,400"]),
        ("The frontend is slow.", &["front-end", "front end"]),
    ])
    .await;
}

#[tokio::test]
async fn inflections_and_accents_of_the_major_languages_are_found() {
    check(&[
        ("Мы закончили миграцию.", &["миграция", "закончить"]),
        ("Die Rechnungen liegen im Ordner.", &["Rechnung", "Wo liegt die Rechnung?"]),
        ("Die Häuser sind alt.", &["Haus", "Hauser"]),
        ("Les chevaux sont dans le pré.", &["cheval"]),
        ("Ya pagamos las facturas de la luz.", &["pagar", "factura"]),
        ("As reuniões são na sexta.", &["reunioes", "reunião"]),
        ("Abbiamo spostato le chiavi.", &["chiave", "spostare"]),
        ("De fietsen staan in het schuurtje.", &["fiets"]),
        ("ذهبت إلى المدرسة", &["مدرسة"]),
        ("كِتَاب جديد", &["كتاب", "الكتاب"]),
        ("Οι λογαριασμοί πληρώθηκαν.", &["λογαριασμός"]),
        ("Paweł and Søren met Işık in Đà Nẵng.", &["Pawel", "Soren", "isik", "da nang"]),
        ("Je bois du thé vert.", &["thé préféré"]),
        ("Allergic to shellfish.", &["Any allergies?"]),
    ])
    .await;
}

#[tokio::test]
async fn one_languages_rules_do_not_match_anothers_words() {
    let store = open("memory://").await;
    store.write("a", "The corn is in the field.").await.unwrap();
    store.write("b", "Das ist nicht gut.").await.unwrap();
    assert_eq!(found(&store, "cornern").await, NOTHING);
}

#[tokio::test]
async fn a_date_in_any_spelling_finds_that_day_alone() {
    let store = open("memory://").await;
    for (path, text) in [
        ("journal/2026-05-18.md", "Quiet day."),
        ("journal/2026-06-18.md", "Bought 5 plants in May's shop."),
        ("journal/2025-05-18.md", "Rain."),
        ("trip.md", "We fly on 3rd July 2026."),
    ] {
        store.write(path, text).await.unwrap();
    }
    for query in [
        "2026-05-18",
        "18 May 2026",
        "May 18th, 2026",
        "18.05.2026",
        "5/18/2026",
        "18. Mai 2026",
        "2026年5月18日",
        "2026/05/18",
    ] {
        assert_eq!(found(&store, query).await, ["/journal/2026-05-18.md"], "{query}");
    }
    assert_eq!(found(&store, "18 May").await.len(), 2);
    assert_eq!(found(&store, "2026-07-03").await, ["/trip.md"]);
    assert_eq!(found(&store, "2026-03-07").await, NOTHING);

    record(&store, "s", [Event::user("The roof leaks.").at(may(2)), Event::user("It is mended.").at(may(4))]).await;
    assert_eq!(found(&store, "2 May 2026").await, ["s/@0"]);
}

#[tokio::test]
async fn a_typo_is_forgiven_only_when_the_word_matches_nothing() {
    let store = open("memory://").await;
    for (path, text) in [("a", "The Kubernetes configuration."), ("b", "Fill in the form."), ("c", "Sell the farm.")] {
        store.write(path, text).await.unwrap();
    }
    for query in ["kuberntes", "kubrenetes", "configuraiton", "confiiguration", "fill kubernetis"] {
        assert!(found(&store, query).await.contains(&"/a".into()), "{query}");
    }
    assert_eq!(found(&store, "form").await, ["/b"]);
    assert_eq!(found(&store, "zebra").await, NOTHING);
}
