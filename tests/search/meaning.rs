use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use dreamstore::{
    Actor, Change, Commit, Error, NamedStore, Result, Store, StoreExt,
    embed::{Embedder, Purpose},
    search::{Found, Request, Search, Warning},
    transcript::Event,
};

use crate::{NOTHING, names, open, record};

/// Words of like meaning. Each group is a dimension, and any other text has one by its length.
const GROUPS: [&[&str]; 3] = [&["puppy", "hound"], &["sedan", "vehicle"], &["espresso", "caffeine"]];
const DIMENSIONS: usize = 80;

#[derive(Default)]
struct Thesaurus {
    /// Makes it another model, with vectors of the same length.
    shift: usize,
    is_down: AtomicBool,
    /// How many texts with a meaning it was given to store.
    embedded: AtomicUsize,
    /// Holds up the embedding of those while it is locked.
    gate: tokio::sync::Mutex<()>,
}

#[async_trait::async_trait]
impl Embedder for Thesaurus {
    async fn embed(&self, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        if self.is_down.load(SeqCst) {
            return Err(Error::Model("the server is down".into()));
        }
        let mut vectors = vec![vec![0.0; DIMENSIONS]; texts.len()];
        for (text, vector) in texts.iter().zip(&mut vectors) {
            let group = GROUPS.iter().position(|words| words.iter().any(|word| text.contains(word)));
            if group.is_some() && purpose == Purpose::Passage {
                self.embedded.fetch_add(1, SeqCst);
                drop(self.gate.lock().await);
            }
            vector[group.unwrap_or(GROUPS.len() + text.len() % 64) + self.shift] = 1.0;
        }
        Ok(vectors)
    }
}

async fn search(store: &NamedStore, model: &Arc<Thesaurus>) -> Search {
    store.search().await.unwrap().with_embedder(model.clone())
}

async fn ask(search: &Search, query: &str) -> Found {
    search.find_with(&Request::new(query).patience(std::time::Duration::MAX)).await.unwrap()
}

fn vectors(root: impl AsRef<Path>, store: &NamedStore) -> PathBuf {
    root.as_ref().join(store.id()).join("cache/search/notes/vectors")
}

#[tokio::test]
async fn a_passage_is_found_by_its_meaning_as_soon_as_it_is_written() {
    let root = tempfile::tempdir().unwrap();
    for location in [root.path(), Path::new("memory://")] {
        let (store, model) = (open(location).await, Arc::default());
        let search = search(&store, &model).await;
        store.write("ada.md", "- Drives an old sedan.\n- Adopted a puppy in June.").await.unwrap();
        record(&store, "s", [Event::user("I live on espresso.")]).await;
        for (query, place) in [("hound", "/ada.md"), ("vehicle", "/ada.md"), ("caffeine", "s/@0")] {
            let Found { hits, warnings, .. } = ask(&search, query).await;
            assert_eq!((names(&hits), warnings), (vec![place.into()], vec![]));
            assert!(hits[0].relevance.unwrap().meaning.unwrap() > 0.99);
        }
        assert_eq!(names(&ask(&search, "zebra").await.hits), NOTHING);
    }
}

#[tokio::test]
async fn vectors_outlive_the_process_and_an_edit_but_not_their_model() {
    let root = tempfile::tempdir().unwrap();
    let note = |pet| format!("# Car\nA sedan. {}\n# Pet\n{pet}", "It is grey. ".repeat(40));
    open(&root).await.write("a.md", note("A puppy.")).await.unwrap();
    let embeds = async |shift| {
        let model = Arc::new(Thesaurus { shift, ..Thesaurus::default() });
        let search = search(&open(&root).await, &model).await;
        search.refresh().await.unwrap();
        assert_eq!(names(&ask(&search, "hound").await.hits), ["/a.md"]);
        model.embedded.load(SeqCst)
    };
    assert_eq!([embeds(0).await, embeds(0).await], [2, 0]);
    open(&root).await.write("a.md", note("A brown puppy.")).await.unwrap();
    assert_eq!([embeds(0).await, embeds(5).await, embeds(5).await], [1, 2, 0]);

    let file = vectors(&root, &open(&root).await);
    let bytes = fs::read(&file).unwrap();
    for spoilt in [&bytes[..bytes.len() - 3], &bytes[..20], b"", &[&bytes[..bytes.len() - 1], b"x"].concat()] {
        fs::write(&file, spoilt).unwrap();
        assert!(embeds(5).await > 0 && embeds(5).await == 0);
    }
}

#[tokio::test]
async fn a_failing_embedder_leaves_words_working_and_says_so() {
    let (store, model) = (open("memory://").await, Arc::<Thesaurus>::default());
    let search = search(&store, &model).await;
    store.write("a.md", "A puppy.").await.unwrap();
    model.is_down.store(true, SeqCst);
    let Found { hits, warnings, .. } = ask(&search, "puppy").await;
    assert_eq!(names(&hits), ["/a.md"]);
    assert!(matches!(&warnings[..], [Warning::EmbedderFailed(cause)] if cause.contains("is down")));
    assert!(search.refresh().await.is_err());
    model.is_down.store(false, SeqCst);
    assert_eq!(names(&ask(&search, "hound").await.hits), ["/a.md"]);
}

#[tokio::test]
async fn a_large_import_is_found_by_words_while_its_vectors_catch_up() {
    let (store, model) = (open("memory://").await, Arc::<Thesaurus>::default());
    // More than are compared in full.
    let list = |note| (0..14).map(|item| format!("- An espresso, cup {note}.{item}\n")).collect::<String>();
    let notes = (0..600).map(|n| Change::write(format!("{n}.md").parse().unwrap(), list(n)));
    store.commit(Commit::by(Actor::Host).with_all(notes)).await.unwrap();
    store.write("pet.md", "A puppy.").await.unwrap();
    let (search, gate) = (search(&store, &model).await, model.gate.lock().await);
    let Found { hits, warnings, .. } = ask(&search, "puppy").await;
    assert_eq!((names(&hits), warnings), (vec!["/pet.md".into()], vec![Warning::VectorsBehind { passages: 601 }]));
    drop(gate);
    while search.progress().embedded < 601 {
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    assert_eq!(names(&ask(&search, "hound").await.hits), ["/pet.md"]);
}

#[tokio::test]
async fn a_vector_is_erased_with_its_text_even_by_a_process_with_no_embedder() {
    let root = tempfile::tempdir().unwrap();
    let (store, model) = (open(&root).await, Arc::default());
    let (search, size) = (search(&store, &model).await, || fs::read(vectors(&root, &store)).unwrap().len());
    store.write("kept.md", "A sedan.").await.unwrap();
    search.refresh().await.unwrap();
    let before = size();
    let secret = store.write("secret.md", "A puppy.").await.unwrap();
    search.refresh().await.unwrap();
    assert!(size() > before);
    store.delete("secret.md").await.unwrap();
    open(&root).await.redact(secret.id, Actor::Host).await.unwrap();
    assert_eq!(size(), before);
    assert_eq!(names(&ask(&search, "hound").await.hits), NOTHING);
    assert_eq!(names(&ask(&search, "vehicle").await.hits), ["/kept.md"]);
    assert_eq!(model.embedded.load(SeqCst), 2);
    search.remove_vectors().await.unwrap();
    assert!(!vectors(&root, &store).exists());
}

#[tokio::test]
async fn a_text_that_is_erased_while_it_is_embedded_gets_no_vector() {
    let root = tempfile::tempdir().unwrap();
    let (store, model) = (open(&root).await, Arc::<Thesaurus>::default());
    let secret = store.write("secret.md", "A puppy.").await.unwrap();
    let (search, gate) = (search(&store, &model).await, model.gate.lock().await);
    let erase = async {
        while model.embedded.load(SeqCst) == 0 {
            tokio::task::yield_now().await;
        }
        let eraser = open(&root).await;
        eraser.delete("secret.md").await.unwrap();
        eraser.redact(secret.id, Actor::Host).await.unwrap();
        drop(gate);
    };
    tokio::join!(search.refresh(), erase).0.unwrap();
    assert!(!vectors(&root, &store).exists());
}
