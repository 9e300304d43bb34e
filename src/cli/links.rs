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
        let (store, progress) = (app.reader(&store).await?, output::progress("Reading pages"));
        if let Some(page) = to {
            let links = store.search().await?.links(Prefix::root()).backlinks(&page).await?;
            drop(progress);
            return app
                .show(&links, |out| links.iter().try_for_each(|link| writeln!(out, "{}:{}", link.from, link.line)));
        }
        let graph = Graph::of(&store, Prefix::root()).await?;
        drop(progress);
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
