//! `links`.

use dreamstore::{
    MemoryPath, Prefix,
    links::{DeadLink, Graph},
};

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

#[derive(serde::Serialize)]
struct LinkReport<'g> {
    pages: usize,
    links: usize,
    broken: &'g [DeadLink],
    orphans: &'g [&'g MemoryPath],
    cut: &'g [&'g MemoryPath],
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let Self::Links { store, to } = self;
        let (store, progress) = (app.reader(&store).await?, output::progress("Reading pages"));
        if let Some(page) = to {
            let links = store.search().await?.links(Prefix::root()).backlinks(&page).await?;
            drop(progress);
            return app.show(&links, |out| links.iter().try_for_each(|link| writeln!(out, "{link}")));
        }
        let graph = Graph::of(&store, Prefix::root()).await?;
        drop(progress);
        let (broken, orphans) = (graph.dead_links(), graph.orphans());
        let (pages, links) = (graph.pages().len(), graph.edges().count() + broken.len());
        let cut: Vec<_> = graph.cut_pages().collect();
        app.show(&LinkReport { pages, links, broken: &broken, orphans: &orphans, cut: &cut }, |out| {
            for dead in &broken {
                write!(out, "{}:{} {BAD}{}{BAD:#}", dead.from, dead.line, clean_line(&dead.target))?;
                dead.likely.iter().try_for_each(|page| write!(out, " {FAINT}{page}?{FAINT:#}"))?;
                writeln!(out)?;
            }
            orphans.iter().try_for_each(|page| writeln!(out, "{page} {FAINT}has no link to it{FAINT:#}"))?;
            for page in &cut {
                writeln!(out, "{page} {FAINT}is over 1 MiB or has too many links; split it to have all read{FAINT:#}")?;
            }
            writeln!(
                out,
                "{STRONG}{pages} pages, {links} links, {} dead, {} orphans{STRONG:#}",
                broken.len(),
                orphans.len()
            )
        })
    }
}
