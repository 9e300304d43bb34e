//! Damaged objects, unfit servers and refused requests.

use std::{sync::Arc, time::Duration};

use dreamstore::{
    Actor, Change, Commit, Error, Evidence, Result, Sha256, Source, StoreExt, Workspace,
    backend::{Backend, ObjectBackend, Open},
};
use object_store::{ObjectStoreExt, memory::InMemory};

use crate::{
    backend, create,
    network::{Fate, Fault, Kind, Network},
    objects,
};

/// A store with every kind of row, entry and pack.
async fn specimen() -> Result<InMemory> {
    let server = InMemory::new();
    let store = create(backend(server.clone()).checkpoint_every(4)).await?;
    let source = Source::Event { session: "s".into(), event: "e".into() };
    let evidence = [Evidence { line: "line".into(), quote: "quote".into(), source, tool_output: false, said_at: None }];
    let first = store.change(Change::write("é/a".parse()?, "one").because("why").citing(evidence.clone())).await?;
    let pair = ["b", "c"].map(|path| Change::write(path.parse().unwrap(), path).citing(evidence.clone()));
    store.commit(Commit::by(Actor::session("s")).message("both").with_all(pair)).await?;
    store.rename("é/a", "d").await?;
    store.redact(first.id, Actor::user("ann")).await?;
    store.commit(Change::prune_before(store.delete("b").await?.id).into()).await?;
    store.purge().await?;
    store.configure(|settings| settings.max_memory_bytes = 100).await?;
    tokio::time::sleep(Duration::from_secs(1)).await;
    Ok(server)
}

async fn verify(server: InMemory) -> Result<()> {
    backend(server).open("s", Open::ReadOnly).await?.verify().await.map(drop)
}

#[tokio::test(start_paused = true)]
async fn verify_names_any_object_that_is_changed_cut_short_or_missing() -> Result<()> {
    let sound = specimen().await?;
    let mut all = objects(&sound).await;
    all.retain(|key, _| key.starts_with("w/s/"));
    let last_slot = all.keys().rfind(|key| key.contains("/log/")).unwrap();
    for (key, bytes) in &all {
        let flip = |at: usize| Some([&bytes[..at], &[!bytes[at]], &bytes[at + 1..]].concat());
        let cut = |length: usize| Some(bytes[..length].to_vec());
        let mut damages = vec![flip(0), flip(bytes.len() / 2), flip(bytes.len() - 1), cut(0), cut(bytes.len() - 1)];
        // Without these two a store is whole, and without its last slot it is one step older.
        damages.extend((key != last_slot && !key.ends_with("checkpoint") && !key.ends_with(".json")).then_some(None));
        for damage in damages {
            let server = sound.fork();
            match damage {
                Some(bytes) => drop(server.put(&key.as_str().into(), bytes.into()).await.unwrap()),
                None => server.delete(&key.as_str().into()).await.unwrap(),
            }
            let outcome = verify(server).await;
            assert!(matches!(&outcome, Err(Error::Damaged { what, .. }) if what.ends_with(key)), "{key}: {outcome:?}");
        }
    }
    verify(sound).await
}

fn mutate(random: &mut fastrand::Rng, bytes: &mut Vec<u8>) {
    const NUMBERS: [&str; 6] = ["0", "1", "65536", "4294967295", "68719476735", "18446744073709551615"];
    let at = random.usize(..=bytes.len());
    let span = at..bytes.len().min(at + random.usize(..12));
    match random.u8(..6) {
        0 => drop(bytes.drain(span)),
        1 => drop(bytes.splice(at..at, bytes[span].to_vec())),
        2 => drop(bytes.splice(span, std::iter::repeat_n(0xff, random.usize(..10)).chain([1]))),
        3 => {
            let start = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(at);
            let end = (start..bytes.len()).find(|&at| !bytes[at].is_ascii_digit()).unwrap_or(bytes.len());
            bytes.splice(start..end, random.choice(NUMBERS).unwrap().bytes());
        }
        _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
    }
}

/// Mutates an object and mends its checksum, so that the damage reaches the decoder.
fn forge(random: &mut fastrand::Rng, key: &str, bytes: &[u8]) -> Vec<u8> {
    let mut mutated = |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        (0..random.u8(1..3)).for_each(|_| mutate(random, &mut bytes));
        bytes
    };
    let mut reseal = |sealed: &[u8]| {
        let payload = mutated(&sealed[16..]);
        [format!("{:.16}", Sha256::of(&payload)).as_bytes(), &payload].concat()
    };
    if key.contains("/packs/") {
        let (header, contents) = bytes[8..].split_at(u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize);
        let header = reseal(header);
        [&(header.len() as u64).to_le_bytes()[..], &header, contents].concat()
    } else if key.ends_with(".json") || key.ends_with("absent") {
        mutated(bytes)
    } else {
        reseal(bytes)
    }
}

/// `FUZZ_SEEDS` sets how many objects to forge.
#[tokio::test(start_paused = true)]
async fn forged_objects_cause_no_panic_or_hang() -> Result<()> {
    let sound = specimen().await?;
    let all: Vec<_> = objects(&sound).await.into_iter().collect();
    let last_slot = all.iter().rposition(|(key, _)| key.contains("/log/")).unwrap();
    let (mut accepted, seeds) = (0, std::env::var("FUZZ_SEEDS").map_or(300, |seeds| seeds.parse().unwrap()));
    for seed in 0..seeds {
        let (mut random, server) = (fastrand::Rng::with_seed(seed), sound.fork());
        // The packs sort after the log, whose last slot matters most.
        let from = if random.bool() { 0 } else { last_slot };
        let (key, bytes) = &all[random.usize(from..all.len())];
        let forged = forge(&mut random, key, bytes);
        server.put(&key.as_str().into(), forged.clone().into()).await.unwrap();
        let exercise = async move {
            let store = backend(server).checkpoint_every(2).open("s", Open::Existing).await?;
            let (verified, old) = (store.verify().await, store.write("c", "new").await?.previous);
            store.commit(Commit::by(Actor::Host).with_all(old.map(Change::redact))).await?;
            store.purge().await?;
            store.verify().await.and(verified)
        };
        let outcome = tokio::spawn(tokio::time::timeout(Duration::from_secs(3600), exercise)).await;
        let shown = format!("{outcome:?}");
        // A panic in one of the backend's own tasks arrives as one of these two errors.
        let survived = matches!(outcome, Ok(Ok(_))) && !shown.contains("OutcomeUnknown") && !shown.contains("Panic");
        assert!(survived, "{key} as {}: {shown}", forged.escape_ascii());
        accepted += u64::from(matches!(outcome, Ok(Ok(Ok(_)))));
    }
    println!("{accepted} of {seeds} forgeries still made a sound store");
    assert!(accepted < seeds / 2);
    Ok(())
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let server = InMemory::new();
    server.put(&"w/s/store.json".into(), r#"{"format": 2, "shards": []}"#.into()).await.unwrap();
    assert!(matches!(create(backend(server)).await, Err(Error::NewerFormat { found: 2, .. })));
}

#[tokio::test]
async fn a_server_that_ignores_create_if_absent_can_only_be_read() -> Result<()> {
    let server = InMemory::new();
    create(backend(server.clone())).await?.write("a", "1").await?;
    let careless = Network::new(Arc::new(server), |_, _| Fate::of(Fault::IgnoresCondition));
    for mode in [Open::Create, Open::Existing] {
        let refusal = careless.backend().open("s", mode).await.err().unwrap().to_string();
        assert!(refusal.contains("ignores create-if-absent"), "{refusal}");
    }
    careless.backend().open("s", Open::ReadOnly).await?.read("a").await.map(drop)
}

#[tokio::test]
async fn read_only_credentials_read_and_are_told_what_they_cannot_write() -> Result<()> {
    let server = InMemory::new();
    Workspace::on(Arc::new(backend(server.clone())), Open::Create).await?.create("team").await?.write("a", "1").await?;
    let reads_only =
        |kind, _: &str| Fate::of(if matches!(kind, Kind::Get | Kind::List) { Fault::None } else { Fault::Denied });
    let backend = Arc::new(Network::new(Arc::new(server), reads_only).backend());
    let team = Workspace::on(backend.clone(), Open::ReadOnly).await?.store("team").await?;
    assert_eq!((team.read("a").await?.text.as_str(), team.verify().await?.memories), ("1", 1));
    let refusal = Workspace::on(backend, Open::Existing).await.err();
    assert!(matches!(&refusal, Some(Error::Denied { what, .. }) if what.starts_with("bucket/w/")), "{refusal:?}");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn an_outcome_that_cannot_be_learned_is_not_called_a_failure() -> Result<()> {
    let server = InMemory::new();
    let late = |kind, key: &str| match kind == Kind::Create && key.contains("/log/") {
        true => Fate::of(Fault::Late(Duration::from_secs(5))),
        false => Fate::default(),
    };
    let store = create(Network::new(Arc::new(server.clone()), late).backend()).await?;
    let commit = Commit::from(Change::create("a".parse()?, "1"));
    assert!(matches!(store.commit(commit.clone()).await, Err(Error::OutcomeUnknown { .. })));
    tokio::time::sleep(Duration::from_secs(10)).await;
    let healed = create(backend(server)).await?;
    assert_eq!((healed.read("a").await?.text.as_str(), healed.commit(commit).await?.position), ("1", 1));
    Ok(())
}

#[test]
fn a_malformed_url_is_explained() {
    for (url, advice) in [
        ("s3:///prefix", "bucket's name"),
        ("s3://key:hunter2@bucket/prefix", "bucket's name"),
        ("s3://bucket/a/../b", "illegal"),
        ("ftp://bucket/prefix", "give a directory"),
        ("s3://bucket/prefix?stale=1s", "the options are"),
        ("s3://bucket/prefix?cache_mb=1GB", "whole number"),
        ("s3://bucket/prefix?staleness=-1s", "500ms"),
    ] {
        let message = ObjectBackend::from_url(url).err().unwrap().to_string();
        assert!(message.contains(advice) && !message.contains("hunter2"), "{message}");
    }
    let backend = ObjectBackend::from_url("s3://bucket/prefix/?staleness=500ms&cache_dir=/var/my%20cache").unwrap();
    assert!(backend.cache_dir("s").unwrap().starts_with("/var/my cache"));
}

#[tokio::test]
async fn a_prefix_is_spelled_as_given() -> Result<()> {
    use dreamstore::backend::object_store::{ObjectStore, path::Path};
    let server = Arc::new(InMemory::new());
    create(ObjectBackend::new(server.clone(), "équipe~1")).await?;
    let listed = server.list_with_delimiter(None).await.unwrap();
    assert_eq!(listed.common_prefixes, [Path::parse("équipe~1").unwrap()]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_conflict_that_asks_for_another_try_does_not_fail_the_upload_of_a_pack() -> Result<()> {
    let left = std::sync::atomic::AtomicI32::new(2);
    let conflict = move |kind, key: &str| {
        let is_due =
            kind == Kind::Put && key.contains("/packs/") && left.fetch_sub(1, std::sync::atomic::Ordering::Relaxed) > 0;
        Fate::of(if is_due { Fault::FalseConflict } else { Fault::None })
    };
    let store = create(Network::new(Arc::new(InMemory::new()), conflict).backend()).await?;
    store.write("a.md", "text").await?;
    assert_eq!(store.verify().await?.memories, 1);
    Ok(())
}

#[tokio::test]
async fn a_damaged_note_in_a_pack_holds_up_no_other_and_can_be_forgotten() -> Result<()> {
    let server = Arc::new(InMemory::new());
    let notes = [("a.md", "sound pin 4711"), ("b.md", "spoilt"), ("c.md", "sound too")];
    let changes = notes.map(|(path, text)| Change::write(path.parse().unwrap(), text));
    create(backend(server.clone())).await?.commit(Commit::by(Actor::Host).with_all(changes)).await?;
    for (key, bytes) in objects(&server).await {
        if let Some(at) = memchr::memmem::find(&bytes, b"spoilt") {
            server.put(&key.as_str().into(), [&bytes[..at], b"S", &bytes[at + 1..]].concat().into()).await.unwrap();
        }
    }
    let (store, dir) = (create(backend(server.clone())).await?, tempfile::tempdir().unwrap());
    let exported = dreamstore::folder::export(&store, dir.path(), Default::default()).await?;
    assert_eq!((exported.written, exported.skipped[0].path.as_str()), (2, "b.md"));
    let receipt = dreamstore::erase::Erasure::of(dreamstore::erase::Needle::text("4711")?).run(&[&store]).await?;
    assert!(receipt.notes == 1 && receipt.unreached[0].place.ends_with("/b.md"), "{receipt:?}");
    dreamstore::erase::forget_memory(&store, "b.md", Actor::Host).await?;
    store.verify().await.map(drop)
}
