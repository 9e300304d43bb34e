//! `wiki build`.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use dreamstore::{
    Error, NamedStore, Workspace,
    backend::Open,
    dream::{Job, RequiredFacts, Wiki},
    model::Model,
};

use crate::{
    app::{App, Failure, Outcome},
    models::ModelFlags,
    output::{self, STRONG, clean},
    start::JobFlags,
};

const MOST_FACTS_BYTES: u64 = 1 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build or update a wiki about another store, as a proposal to review
    #[command(after_help = "Example:
  dreamstore wiki build map --from contracts --model anthropic:claude-sonnet-5 \\
    --instructions 'Compare our vendors: liability, notice and governing law'")]
    Build {
        /// The store that holds the wiki; made if it is missing
        store: String,
        /// The store whose notes and transcripts it is about
        #[arg(long, value_name = "STORE")]
        from: String,
        #[command(flatten)]
        job: JobFlags,
        /// The most rounds of planning and writing
        #[arg(long, value_name = "N", default_value_t = 3)]
        rounds: usize,
        /// The size budget, as a share of the sources [default: 0.25, or 8000 bytes if that is more]
        #[arg(long, value_parser = share)]
        share: Option<f64>,
        /// Rewrite the instructions and build again until the wiki holds these facts: a JSON file
        /// such as [["Acme", "45 days"]]
        #[arg(long, value_name = "FILE", conflicts_with_all = ["auto_apply", "estimate"])]
        refine: Option<PathBuf>,
        /// The most builds when refining
        #[arg(long, value_name = "N", default_value_t = 3, requires = "refine")]
        attempts: usize,
    },
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let Self::Build { store, from, job, rounds, share, refine, attempts } = self;
        let (model, mut options) = (job.models.required()?, job.options()?);
        let from = app.reader(&from).await?.id().to_owned();
        let wiki = open(app, &from, model.clone()).await?.rounds(rounds).share(share);
        let target = match job.estimate {
            true => existing_or_empty(app, &store).await?,
            false => match app.writer(&store).await {
                Ok(existing) => existing,
                Err(_) => app.workspace(Open::Existing).await?.open_or_create(store.as_str()).await?,
            },
        };
        if target.id() == from {
            return Err(Failure::usage("a wiki needs a store of its own; give another name before --from"));
        }
        options.labels.extend([("from".into(), from), ("rounds".into(), rounds.to_string())]);
        options.labels.extend(share.map(|share| ("share".into(), share.to_string())));
        let dreams = target.dreams().await?;
        let Some(file) = refine else { return job.start(options, None).run(app, &store, dreams, &wiki).await };
        let facts = read_facts(&file)?;
        let bar = output::progress("Refining");
        let refined = dreams
            .on_progress(crate::proposals::progress(bar.clone()))
            .refine(&wiki, &facts, &*model, options, attempts)
            .await;
        bar.finish_and_clear();
        let record = refined?;
        app.show(&record, |out| {
            record
                .rounds
                .iter()
                .try_for_each(|round| writeln!(out, "{} scored {:.2}", round.dream, round.score.value))?;
            record.best().iter().try_for_each(|best| {
                writeln!(
                    out,
                    "{STRONG}Best: {}{STRONG:#}, with the instructions\n{}",
                    best.dream,
                    clean(&best.instructions)
                )
            })
        })
    }
}

fn read_facts(file: &Path) -> Result<RequiredFacts, Error> {
    let mut json = Vec::new();
    let read = File::open(file).and_then(|open| open.take(MOST_FACTS_BYTES + 1).read_to_end(&mut json));
    if read.map_err(|e| Error::io(file, e))? as u64 > MOST_FACTS_BYTES {
        return Err(Error::Invalid(format!("{} is over 1 MiB; give fewer facts", file.display())));
    }
    serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json))
        .map_err(|e| Error::Invalid(format!("{} is not a JSON array of arrays of terms: {e}", file.display())))
}

/// The store with this name, or else one in RAM that stands in for it.
async fn existing_or_empty(app: &App, name: &str) -> Outcome<NamedStore> {
    match app.workspace(Open::ReadOnly).await?.store(name).await {
        Err(Error::NotFound(_)) => Ok(Workspace::open("memory://").await?.create(name).await?),
        found => Ok(found?),
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share: &f64| share.is_finite() && *share > 0.0)
        .ok_or("give a share above 0, such as 0.25")
}

async fn open(app: &App, from: &str, model: Arc<dyn Model>) -> Outcome<Wiki> {
    let source = app.reader(from).await?;
    let wiki = Wiki::new(model, Arc::new(source.clone())).with_transcripts(source.transcripts().await?);
    Ok(wiki.with_search(source.search().await?))
}

/// The wiki that `job` was building.
pub async fn as_saved(app: &App, job: &Job, models: &ModelFlags) -> Outcome<Wiki> {
    let label = |key| job.options.labels.get(key).map_or("", String::as_str);
    let Ok(rounds) = label("rounds").parse() else {
        return Err(Error::Invalid(format!("a program began dream {}; resume it from that program", job.id)).into());
    };
    Ok(open(app, label("from"), models.required()?).await?.rounds(rounds).share(share(label("share")).ok()))
}
