//! `search` and `grep`.

use dreamstore::{
    Prefix,
    search::{Address, Filter, Hit, Pattern, Scope, Search},
    transcript::Role,
};

use crate::{
    app::{App, Failure, Outcome},
    output::{self, FAINT, STRONG, clean, clean_line, minute},
    time::Period,
};

/// What is printed is first held in RAM.
const MOST_HITS: usize = 100_000;
const MOST_CONTEXT_BYTES: usize = 64 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the notes and events that best match some words or a question
    #[command(after_help = "Examples:\n  dreamstore search team 'how do we deploy?'\n  \
                            dreamstore search team rollback --in transcripts --role user -C 1")]
    Search {
        store: String,
        /// Any text; it has no syntax
        #[arg(allow_hyphen_values = true)]
        query: String,
        /// At most this many
        #[arg(short = 'n', long, default_value_t = 10)]
        limit: usize,
        #[command(flatten)]
        options: Options,
    },
    /// Find every line and event that holds an exact text or a regular expression
    #[command(
        after_help = "Examples:\n  dreamstore grep team 'make ship'\n  dreamstore grep team -iE 'port \\d+' --path ops/"
    )]
    Grep {
        store: String,
        #[arg(allow_hyphen_values = true)]
        pattern: String,
        /// Take the pattern as a regular expression
        #[arg(short = 'E', long)]
        regex: bool,
        /// Match any letter case
        #[arg(short, long)]
        ignore_case: bool,
        /// At most this many, up to 100,000
        #[arg(short = 'n', long)]
        limit: Option<usize>,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(clap::Args)]
pub struct Options {
    /// Only notes, or only transcripts
    #[arg(long = "in", value_name = "notes|transcripts")]
    scope: Option<Scope>,
    /// Only notes in this folder
    #[arg(long, value_name = "PREFIX", conflicts_with_all = ["session", "role"])]
    path: Option<Prefix>,
    /// Only this session's events
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only user, assistant, tool_call, tool_result or context events; context is left out otherwise
    #[arg(long)]
    role: Option<Role>,
    #[command(flatten)]
    period: Period,
    /// Also show this many lines or events on each side of a hit
    #[arg(short = 'C', long, value_name = "N")]
    context: Option<usize>,
}

#[derive(serde::Serialize)]
struct Row {
    #[serde(flatten)]
    hit: Hit,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    context: Vec<Hit>,
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        match self {
            Self::Search { store, query, limit, options } => {
                let search = app.reader(&store).await?.search().await?;
                let progress = output::progress("Searching");
                let hits = search.find(&query, &options.filter(), limit).await?;
                drop(progress);
                options.show(app, &search, hits).await
            }
            Self::Grep { store, pattern, regex, ignore_case, limit, options } => {
                let pattern = if regex { Pattern::regex(&pattern) } else { Pattern::exact(&pattern) };
                let pattern = if ignore_case { pattern.and_then(|pattern| pattern.ignoring_case()) } else { pattern };
                let pattern = pattern.map_err(Failure::usage)?;
                let search = app.reader(&store).await?.search().await?;
                let hits =
                    search.grep(&pattern, &options.filter(), limit.unwrap_or(usize::MAX).min(MOST_HITS + 1)).await?;
                options.show(app, &search, hits).await
            }
        }
    }
}

impl Options {
    fn filter(&self) -> Filter {
        let Self { scope, path, session, role, period: Period { since, until }, .. } = self;
        let (scope, prefix) = (scope.or(path.as_ref().map(|_| Scope::Notes)), path.clone().unwrap_or_default());
        Filter { scope, prefix, session: session.clone(), role: *role, since: *since, until: *until }
    }

    async fn show(&self, app: &App, search: &Search, hits: Vec<Hit>) -> Outcome {
        let (found, mut rows, mut bytes) = (hits.len(), Vec::new(), 0);
        for hit in hits.into_iter().take(MOST_HITS) {
            if bytes > MOST_CONTEXT_BYTES {
                break;
            }
            let context = match self.context {
                Some(radius) => search.around(&hit.address, radius).await?,
                None => Vec::new(),
            };
            bytes += context.iter().map(|hit| size_of::<Hit>() + hit.snippet.len()).sum::<usize>();
            rows.push(Row { hit, context });
        }
        if rows.is_empty() && !app.json {
            output::tell("Nothing matches.");
        }
        app.show(&rows, |out| {
            for Row { hit, context } in &rows {
                for shown in if context.is_empty() { std::slice::from_ref(hit) } else { context } {
                    let style = if shown.address == hit.address || context.len() == 1 { STRONG } else { FAINT };
                    write!(out, "{style}{}{style:#}", clean_line(&shown.address))?;
                    if let Address::Event { role, name, time, .. } = &shown.address {
                        let name = name.iter().map(|name| format!(" {}", clean_line(name)));
                        let details: String = name.chain(time.map(|time| format!(" {}", minute(time)))).collect();
                        write!(out, " {FAINT}{role}{details}{FAINT:#}")?;
                    }
                    writeln!(out, "\n  {}", clean(&shown.snippet).replace('\n', "\n  "))?;
                }
            }
            Ok(())
        })?;
        if rows.len() < found {
            output::tell(format!("Cut after {} matches. Narrow the search to see the rest.", rows.len()));
        }
        Ok(())
    }
}
