//! The page that the live `ui` and the exported `report` share.
//!
//! The script in `web` asks [`Question`]s and draws the answers, which [`Views`] gives as JSON. The live
//! page asks a server, and the report carries its answers with it. No string ever becomes markup.

pub mod views;

use serde::Serialize;

pub use self::views::{Question, Views};
use crate::{Error, Result};

macro_rules! web_files {
    ($($name:literal),* $(,)?) => { concat!($(include_str!(concat!("web/", $name))),*) };
}

const SHELL: &str = web_files!("shell.html");
const STYLE: &str = web_files!(
    "style/base.css",
    "style/frame.css",
    "style/parts.css",
    "style/diffs.css",
    "style/notes.css",
    "style/charts.css",
);
/// The modules become one, so each comes after those whose constants it uses as it loads.
const SCRIPT: &str = web_files!(
    "core/dom.js",
    "core/format.js",
    "core/patch.js",
    "core/source.js",
    "core/router.js",
    "core/theme.js",
    "parts/basics.js",
    "parts/forms.js",
    "parts/paging.js",
    "parts/events.js",
    "parts/quotes.js",
    "parts/excerpt.js",
    "parts/diff.js",
    "parts/undo.js",
    "parts/lines.js",
    "parts/editor.js",
    "parts/checks.js",
    "parts/proposed-change.js",
    "parts/graph.js",
    "parts/treemap.js",
    "views/stores.js",
    "views/overview.js",
    "views/notes.js",
    "views/changes.js",
    "views/dreams.js",
    "views/context.js",
    "views/size.js",
    "views/links.js",
    "views/search.js",
    "views/conversations.js",
    "views/erase.js",
    "frame.js",
    "keyboard.js",
    "main.js",
);

/// The whole page. It carries `export` as its data, or without that asks the server that it came from.
pub fn document(export: Option<&impl Serialize>) -> Result<String> {
    let shell = SHELL
        .replace("{connect}", if export.is_some() { "'none'" } else { "'self'" })
        .replace("{nonce}", &hex::encode(crate::store::random::<16>()))
        .replace("{style}", STYLE)
        .replace("{script}", &without_imports(SCRIPT));
    let (start, end) = shell.split_once("{data}").unwrap_or_default();
    Ok([start, &inert_json(&export)?, end].concat())
}

/// JSON with no `<` in it, so that nothing in it can end the element that holds it.
pub fn inert_json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value).map_err(|error| Error::storage("encoding the page", error))?;
    Ok(json.replace('<', r"\u003c"))
}

fn without_imports(script: &str) -> String {
    regex::Regex::new("(?m)^import [^;]*;").expect("a valid pattern").replace_all(script, "").into()
}
