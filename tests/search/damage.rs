use std::{fs, path::Path};

use dreamstore::{StoreExt, transcript::Event};

use crate::{
    common::{cli::Cli, files_holding},
    open, record,
};

/// Changes stored bytes behind the store's back.
fn replace(root: &Path, from: &str, to: &str) {
    for file in files_holding(root, from).iter().filter(|file| file.ends_with("store.db")) {
        let bytes = fs::read(file).unwrap();
        fs::write(file, regex::bytes::Regex::new(from).unwrap().replace_all(&bytes, to.as_bytes())).unwrap();
    }
}

#[test]
fn search_and_grep_go_on_past_damage_and_name_it_until_it_is_mended() {
    for is_indexed in [false, true] {
        let cli = Cli::new();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let store = open(cli.root()).await;
            for (name, text) in [("sound", "A kiwi."), ("hurt", "A kiwi, ORIGINAL.")] {
                store.write(format!("{name}.md"), text).await.unwrap();
                record(&store, &format!("{name}-talk"), [Event::user(text)]).await;
            }
        });
        cli.run(&if is_indexed { ["reindex", "team"] } else { ["log", "team"] }).ok();
        replace(&cli.root(), "ORIGINAL", "SPOILED!");
        for command in ["search", "grep", "search"] {
            let ran = cli.run(&[command, "team", "kiwi"]);
            assert!(ran.stderr.contains("/hurt.md is damaged") && ran.stderr.contains("hurt-talk"), "{}", ran.stderr);
            assert_eq!(ran.ok().matches("A kiwi.").count(), 2);
        }
        replace(&cli.root(), "SPOILED!", "ORIGINAL");
        assert_eq!(cli.json(&["search", "team", "kiwi"]).as_array().unwrap().len(), 4);
    }
}
