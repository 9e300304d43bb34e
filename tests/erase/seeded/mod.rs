//! Random sequences of every feature around an erasure. Afterwards no piece of the marker may be in any
//! byte or any output, unless the receipt named the place.

mod dreams;
mod world;

use std::{
    fs,
    path::{Path, PathBuf},
};

use dreamstore::{Result, erase::Erased};

use self::world::World;
use crate::{erasure, seeds};

/// Two lines in mixed case, so that numbering, splitting and lower-casing all change it.
const MARKER: &str = "Qz7Heliotrope Jx4Marzipan\nWv9Sandalwood";
const STEPS_BEFORE: usize = 24;
const STEPS_AFTER: usize = 16;

/// A flaw put into a run, to show that the run would find it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    SkipsTranscriptsAndForks,
    SkipsFolders,
    NamesNothing,
    ImportsBlindly,
    SessionsStartAfresh,
}

/// The surroundings of any six bytes of the marker, in any letter case, in UTF-8 or UTF-16.
fn piece_in(bytes: &[u8]) -> Option<String> {
    let bytes: Vec<_> = bytes.iter().filter(|&&byte| byte != 0).map(u8::to_ascii_lowercase).collect();
    let marker = MARKER.to_lowercase();
    let mut pieces = marker.split_whitespace().flat_map(|word| word.as_bytes().windows(6));
    let at = pieces.find_map(|piece| memchr::memmem::find(&bytes, piece))?;
    Some(String::from_utf8_lossy(&bytes[at.saturating_sub(80)..bytes.len().min(at + 60)]).into())
}

/// The pieces in the files and names under `dir`, but for those that the receipt named.
fn leaks_under(dir: &Path, receipt: &Erased) -> Vec<String> {
    let is_named = |file: &Path| receipt.unreached.iter().any(|named| file.starts_with(&named.place));
    let entries = walkdir::WalkDir::new(dir).follow_links(true).into_iter().flatten().map(|entry| entry.into_path());
    let leak = |file: PathBuf| {
        let bytes = [file.as_os_str().as_encoded_bytes(), &fs::read(&file).unwrap_or_default()].concat();
        Some(format!("{}: {}", file.display(), piece_in(&bytes)?))
    };
    entries.filter(|file| !is_named(file)).filter_map(leak).collect()
}

/// What leaked.
async fn run(seed: u64, flaw: Flaw) -> Result<Vec<String>> {
    let mut world = World::new(seed, flaw).await?;
    for _ in 0..STEPS_BEFORE {
        world.step().await?;
    }
    let (team, reached) = (world.stores[0].clone(), world.reached());
    let aside = |dir: &Path| dir.with_extension("aside");
    let mut receipt = match flaw {
        Flaw::SkipsTranscriptsAndForks => erasure(MARKER).run(&[&team]).await?,
        Flaw::SkipsFolders => {
            let desk = world.desk(0);
            fs::rename(&desk, aside(&desk)).unwrap();
            let receipt = team.erase(&erasure(MARKER)).await?;
            fs::rename(aside(&desk), &desk).unwrap();
            receipt
        }
        _ => team.erase(&erasure(MARKER)).await?,
    };
    if matches!(flaw, Flaw::NamesNothing | Flaw::SkipsFolders) {
        receipt.unreached.clear();
    }
    let mut leaks: Vec<_> = reached.iter().flat_map(|dir| leaks_under(dir, &receipt)).collect();

    world.erased(format!("{receipt:?}"))?;
    for _ in 0..STEPS_AFTER {
        world.step().await?;
    }
    world.show_everything().await?;
    leaks.extend(world.reached().iter().flat_map(|dir| leaks_under(dir, &receipt)));
    leaks.extend(world.outputs.iter().filter_map(|output| piece_in(output.as_bytes())));
    Ok(leaks)
}

#[tokio::test]
async fn no_piece_is_left_or_comes_back_unless_the_receipt_named_the_place() {
    for seed in 0..seeds(6) {
        let leaks = run(seed, Flaw::None).await.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(leaks, [""; 0], "seed {seed}");
    }
}

#[tokio::test]
async fn each_flaw_is_found() {
    use Flaw::*;
    'flaws: for flaw in [SkipsTranscriptsAndForks, SkipsFolders, NamesNothing, ImportsBlindly, SessionsStartAfresh] {
        for seed in 0..20 {
            if !run(seed, flaw).await.unwrap().is_empty() {
                continue 'flaws;
            }
        }
        panic!("no seed showed {flaw:?}");
    }
}
