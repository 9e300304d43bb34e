//! `links`.

use dreamstore::{MemoryPath, Prefix, links::Graph};
use serde_json::json;

use crate::{
    app::{App, Outcome},
    output::{self, BAD, FAINT, STRONG, clean_line},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Report dead links and orphans, or the links to one page
    #[command(after_help = "Examples:\n  dreamstore links team\n  dreamstore links team --to deploy.md")]
    Links {
        store: String,
        /// List the links to this page
        #[arg(long, value_name = "PATH")]
        to: Option<MemoryPath>,
    },
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let Self::Links { store, to } = self;
        let progress = output::progress("Reading pages");
        let graph = Graph::of(&app.reader(&store).await?, Prefix::root()).await?;
        drop(progress);
        if let Some(page) = to {
            if graph.pages().all(|known| *known != page) {
                return Err(dreamstore::Error::NotFound(page.to_string()).into());
            }
            let edges = graph.backlinks(&page);
            return app
                .show(&edges, |out| edges.iter().try_for_each(|edge| writeln!(out, "{}:{}", edge.from, edge.line)));
        }
        let (broken, orphans) = (graph.dead_links(), graph.orphans());
        let (pages, links) = (graph.pages().len(), graph.edges().count() + broken.len());
        app.show(&json!({ "pages": pages, "links": links, "broken": broken, "orphans": orphans }), |out| {
            for dead in &broken {
                write!(out, "{}:{} {BAD}{}{BAD:#}", dead.from, dead.line, clean_line(&dead.target))?;
                dead.likely.iter().try_for_each(|page| write!(out, " {FAINT}{page}?{FAINT:#}"))?;
                writeln!(out)?;
            }
            orphans.iter().try_for_each(|page| writeln!(out, "{page} {FAINT}has no link to it{FAINT:#}"))?;
            writeln!(
                out,
                "{STRONG}{pages} pages, {links} links, {} dead, {} orphans{STRONG:#}",
                broken.len(),
                orphans.len()
            )
        })
    }
}
