//! A model corrects a wrong note from a transcript, as a proposal.
//!
//! `cargo run --features cli --example dream -- anthropic:claude-sonnet-5`, or `openai:NAME` with a
//! base URL after it. The key comes from the provider's usual variable.

use anstyle::{AnsiColor, Style};
use dreamstore::{
    StoreExt, Workspace,
    dream::{Consolidate, Options, Selection},
    history, model,
    transcript::Event,
};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().ok_or("name a model: anthropic:NAME, or openai:NAME [BASE_URL]")?;
    let model = model::connect(&name, arguments.next().as_deref())?;

    let store = Workspace::open("memory://").await?.create("team").await?;
    store.write("MEMORY.md", "- [Deploying](deploy.md) — how to release\n").await?;
    store.write("deploy.md", "# Deploying\n\nAlways deploy with `make deploy`.\n").await?;
    let conversation = [
        Event::user("Deploy the site, please."),
        Event::tool_call("1", "bash", "make deploy"),
        Event::tool_result("1", "make: *** No rule to make target 'deploy'.").failed(true),
        Event::user("We replaced that with make ship. And never ship on a Friday."),
    ];
    store.transcripts().await?.append("monday", conversation).await?;

    let bar = indicatif::ProgressBar::no_length();
    let shown = bar.clone();
    let dreams = store.dreams().await?.on_progress(move |progress| {
        shown.set_length(progress.total as u64);
        shown.set_position(progress.done as u64);
    });
    let options = Options { instructions: "How this team builds and ships.".into(), ..Options::default() };
    let job = dreams.run(&Consolidate::new(model), options).await?;
    bar.finish_and_clear();
    if let Some(failure) = job.error {
        return Err(failure.message.into());
    }

    let proposal = dreams.proposal(&job.id).await?;
    for line in proposal.diff().lines() {
        let style = match line.chars().next() {
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        anstream::println!("{style}{line}{style:#}");
    }
    println!("{}, for {} tokens\n", proposal.summary(), job.progress.usage.total());

    dreams.apply(&job.id, &Selection::all()).await?;
    for line in history::blame(&store, "deploy.md").await? {
        line.evidence.iter().for_each(|each| println!("{}\n    from {}: {:?}", line.text, each.source, each.quote));
    }
    Ok(())
}
