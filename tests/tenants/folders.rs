//! A folder for each user, through the command.

use serde_json::json;

use crate::cli::Cli;

#[test]
fn a_session_sees_only_its_folder_even_if_the_stores_name_has_a_colon() {
    let cli = Cli::new();
    cli.run(&["store", "create", "org:acme"]).ok();
    cli.feed(&["write", "org:acme", "ada/MEMORY.md"], "Likes plums.").ok();
    cli.feed(&["write", "org:acme", "bob/MEMORY.md"], "Likes pears.").ok();
    let client = json!({ "name": "test", "version": "1" });
    let params = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let initialize = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params });
    for shown in [
        cli.run(&["context", "org:acme", "--within", "ada"]).ok(),
        cli.feed(&["mcp", "--read-write", "org:acme:ada"], format!("{initialize}\n")).ok(),
    ] {
        assert!(shown.contains("plums") && !shown.contains("pears"), "{shown}");
    }
}
