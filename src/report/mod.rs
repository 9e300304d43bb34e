//! One self-contained HTML page that shows what the agents have learned.
//!
//! The page is data and a small script that draws it. Stored text reaches the page only as text,
//! or as markup built here, and its content security policy allows no request and no other script.
//!
//! ```
//! # use dreamstore::{StoreExt, Workspace, report};
//! # #[tokio::main] async fn main() -> dreamstore::Result<()> {
//! # let store = Workspace::open("memory://").await?.create("team").await?;
//! store.write("deploy.md", "Run make ship.").await?;
//! let html = report::render(&store, &report::Options::default()).await?;
//! assert!(html.contains("Run make ship."));
//! # Ok(()) }
//! ```

mod changes;
mod dreams;
mod json;
mod markdown;
mod notes;

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    NamedStore, Position, Result, Snapshot, Store, StoreExt,
    session::{Access, Budget, INDEX, Mount, Session},
    task::blocking,
};

const SHELL: &str = include_str!("page/shell.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/parts.js"),
    include_str!("page/notes.js"),
    include_str!("page/changes.js"),
    include_str!("page/sizes.js"),
    include_str!("page/links.js"),
    include_str!("page/main.js"),
);

/// How to make a report.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many bytes of the page go to notes shown in full, the index and the newest first: 30 MB by
    /// default. With its HTML and blame, a note takes about three times its size. The others are listed by name.
    pub text_bytes: usize,
    /// What the index is measured against.
    pub budget: Budget,
    /// The `--root` to put in the commands that the page suggests.
    pub root: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { text_bytes: 30_000_000, budget: Budget::default(), root: None }
    }
}

#[derive(Serialize)]
struct Page {
    name: String,
    description: String,
    position: Position,
    made: Timestamp,
    /// How a suggested command starts, and how it names the store, quoted for a shell.
    command: [String; 2],
    #[serde(flatten)]
    notes: notes::Notes,
    changes: changes::Log,
    dreams: dreams::List,
    context: Context,
}

#[derive(Serialize)]
struct Context {
    text: String,
    budget: Budget,
    lines: usize,
    bytes: usize,
    left_out: usize,
    first_left_out: Option<usize>,
}

/// The report on `store` as it is now. It changes nothing.
pub async fn render(store: &NamedStore, options: &Options) -> Result<String> {
    let (info, snapshot) = (store.info(), Arc::new(Snapshot::now(store.clone()).await?));
    let root = options.root.iter().map(|root| format!(" --root={}", quoted(root))).collect::<String>();
    let is_plain = quoted(&info.name) == info.name && !info.name.starts_with('-');
    let page = Page {
        name: info.name.clone(),
        description: info.description.clone(),
        position: snapshot.cursor().position,
        made: Timestamp::now(),
        command: [format!("dreamstore{root}"), if is_plain { &info.name } else { &info.id }.clone()],
        notes: notes::gather(&snapshot, options.text_bytes).await?,
        changes: changes::gather(&snapshot).await?,
        dreams: dreams::gather(snapshot.clone()).await?,
        context: context(
            Mount::new(&info.name, snapshot.clone(), Access::ReadWrite).description(&info.description),
            &snapshot,
            options.budget,
        )
        .await?,
    };
    blocking(move || assemble(&page)).await
}

async fn context(mount: Mount, store: &dyn Store, budget: Budget) -> Result<Context> {
    let text = Session::new([mount.budget(budget)])?.context().await?;
    let fit = budget.fit(&store.get(INDEX).await?.map(|index| index.text).unwrap_or_default());
    Ok(Context {
        text,
        budget,
        lines: fit.lines,
        bytes: fit.bytes,
        left_out: fit.left_out,
        first_left_out: fit.first_left_out,
    })
}

fn assemble(page: &Page) -> Result<String> {
    let nonce = hex::encode(crate::store::random::<16>());
    let shell = SHELL.replace("{nonce}", &nonce).replace("{style}", STYLE).replace("{script}", SCRIPT);
    let (start, end) = shell.split_once("{data}").unwrap_or_default();
    Ok(json::after(start.into(), page)? + end)
}

/// `word` as one argument of a shell command.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// Keeps as many whole lines of `text` as fit in `allowance`, and says whether any were cut.
fn keep_whole_lines(text: &mut String, allowance: usize) -> bool {
    let is_over = text.len() > allowance;
    if is_over {
        text.truncate(crate::text::clip(text, allowance).rfind('\n').map_or(0, |end| end + 1));
        text.shrink_to_fit();
    }
    is_over
}
