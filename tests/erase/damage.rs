//! A store with one damaged note or event, or with a part missing.

use std::{fs, path::PathBuf};

use crate::{
    MARKER, assert_gone,
    common::{cli::Cli, files_holding},
};

/// Two notes and two transcripts, of which `a.md` and `s1` say "spoilt".
fn filled() -> Cli {
    let cli = Cli::new();
    for (note, session, word) in [("a.md", "s1", "spoilt"), ("b.md", "s2", "sound")] {
        cli.feed(&["write", "team", note], format!("A {word} note, {MARKER}.\n")).ok();
        let event = serde_json::json!({"session": session, "role": "user", "text": format!("A {word} event.")});
        fs::write(cli.dir.path().join("log.jsonl"), event.to_string()).unwrap();
        cli.run(&["transcripts", "import", "team", "log.jsonl"]).ok();
    }
    cli
}

fn spoil(cli: &Cli, text: &str) {
    for file in files_holding(&cli.root(), text) {
        let mut bytes = fs::read(&file).unwrap();
        let at = memchr::memmem::find(&bytes, text.as_bytes()).unwrap();
        bytes[at] ^= 1;
        fs::write(file, bytes).unwrap();
    }
}

fn transcripts_of(cli: &Cli) -> PathBuf {
    cli.root().join(format!("{}.transcripts", cli.json(&["store", "show", "team"])["id"].as_str().unwrap()))
}

#[test]
fn verify_names_each_damaged_note_and_transcript_until_it_is_forgotten() {
    let cli = filled();
    spoil(&cli, "spoilt note");
    spoil(&cli, "spoilt event");
    cli.run(&["verify", "team"]).fails(1, "/a.md");
    cli.run(&["verify", "team"]).fails(1, "transcripts/s1");
    assert_eq!(cli.json(&["forget", "team", "--transcript", "s1"])["events"], 1);
    cli.run(&["verify", "team"]).fails(1, "/a.md");
    cli.run(&["forget", "team", "a.md"]).ok();
    assert!(cli.run(&["verify", "team"]).ok().contains("Sound"));
    assert_gone(&cli.root(), "poilt");
}

#[test]
fn without_its_transcripts_a_store_is_not_sound_and_its_notes_can_still_be_erased() {
    for whole_folder in [false, true] {
        let cli = filled();
        match whole_folder {
            true => fs::remove_dir_all(transcripts_of(&cli)).unwrap(),
            false => fs::remove_file(transcripts_of(&cli).join("store.db")).unwrap(),
        }
        cli.run(&["verify", "team"]).fails(1, "transcripts is damaged");
        cli.run(&["forget", "team", "a.md"]).ok();
        cli.feed(&["erase", "team"], MARKER).fails(1, "may remain");
        assert_gone(&cli.root(), MARKER);
    }
}

#[test]
fn export_sync_and_erase_go_on_past_a_damaged_note_and_name_it() {
    let cli = filled();
    spoil(&cli, "spoilt note");
    for (command, dir) in [("export", "exported"), ("sync", "synced")] {
        cli.run(&[command, "team", dir]).fails(1, "a.md: the note is damaged");
        assert_eq!(files_holding(&cli.dir.path().join(dir), "note,").len(), 1);
    }
    let erased = cli.feed(&["erase", "team"], MARKER);
    assert!(erased.status == 1 && erased.stdout.contains("/a.md: it is damaged"), "{}", erased.stdout);
    assert_eq!(cli.run(&["cat", "team", "b.md"]).ok(), "A sound note, [erased].\n");

    cli.run(&["forget", "team", "a.md"]).ok();
    cli.run(&["sync", "team", "synced"]).ok();
    cli.feed(&["erase", "team"], MARKER).ok();
    assert_gone(&cli.root(), MARKER);
}
