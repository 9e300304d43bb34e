//! `search`, `grep` and `reindex`.

use std::time::Duration;

use dreamstore::{
    Prefix,
    search::{Address, Filter, Found, Hit, Pattern, Progress, Request, Scope, Search},
    transcript::Role,
};

use crate::{
    app::{App, Failure, Outcome},
    output::{self, FAINT, STRONG, clean, clean_line, minute},
    time::Period,
};

/// These bound the output, which is held in RAM before it is printed.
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
        filter: FilterFlags,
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
        filter: FilterFlags,
    },
    /// Bring the search index up to date, vectors included; it resumes where it was stopped
    #[command(after_help = "Example:\n  dreamstore reindex team")]
    Reindex { store: String },
}

#[derive(clap::Args)]
pub struct FilterFlags {
    /// Only notes, or only transcripts
    #[arg(long = "in", value_name = "notes|transcripts")]
    scope: Option<Scope>,
    /// Only notes in this folder
    #[arg(long, value_name = "PREFIX", conflicts_with_all = ["session", "role"])]
    path: Option<Prefix>,
    /// Only this session's events
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only user, assistant, tool_call, tool_result, supplied or context events; can be repeated. Context is
    /// left out otherwise
    #[arg(long)]
    role: Vec<Role>,
    #[command(flatten)]
    period: Period,
    /// Also show this many lines or events on each side of a hit
    #[arg(short = 'C', long, value_name = "N")]
    context: Option<usize>,
}

#[derive(serde::Serialize)]
struct HitWithContext {
    #[serde(flatten)]
    hit: Hit,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    context: Vec<Hit>,
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        match self {
            Self::Search { store, query, limit, filter } => {
                let search = app.reader(&store).await?.search().await?;
                let request = filter.narrow(Request::new(query).limit(limit));
                let found = with_progress("Searching", &search, search.find_with(&request)).await?;
                filter.show(app, &search, found).await
            }
            Self::Grep { store, pattern, regex, ignore_case, limit, filter } => {
                let pattern = if regex { Pattern::regex(&pattern) } else { Pattern::exact(&pattern) };
                let pattern = if ignore_case { pattern.and_then(|pattern| pattern.ignoring_case()) } else { pattern };
                let pattern = pattern.map_err(Failure::usage)?;
                let search = app.reader(&store).await?.search().await?;
                let request = Request::matching(pattern).limit(limit.unwrap_or(usize::MAX).min(MOST_HITS + 1));
                filter.show(app, &search, search.grep_with(&filter.narrow(request)).await?).await
            }
            Self::Reindex { store } => {
                let search = app.reader(&store).await?.search().await?;
                with_progress("Indexing", &search, search.refresh()).await?;
                if !search.has_embedder() {
                    search.remove_vectors().await?;
                }
                let done @ Progress { indexed, embedded, .. } = search.progress();
                app.show(&done, |out| writeln!(out, "Up to date: indexed {indexed} passages, and embedded {embedded}."))
            }
        }
    }
}

/// Shows how far the index has come while `work` runs: on a terminal as it goes, and elsewhere in a
/// line every few seconds.
async fn with_progress<T>(doing: &'static str, search: &Search, work: impl Future<Output = T>) -> T {
    const TICK: Duration = Duration::from_millis(200);
    const TICKS_TO_A_LINE: usize = 10;
    let (bar, mut work, mut ticks) = (output::progress(doing), std::pin::pin!(work), 0);
    loop {
        if let Ok(done) = tokio::time::timeout(TICK, &mut work).await {
            return done;
        }
        let message = match search.progress() {
            Progress { indexed: 0, waiting: 0, .. } => continue,
            Progress { indexed, waiting: 0, .. } => format!("{indexed} passages indexed"),
            Progress { embedded, waiting, .. } => format!("{embedded} of {} passages embedded", embedded + waiting),
        };
        ticks += 1;
        if bar.is_hidden() && ticks % TICKS_TO_A_LINE == 0 {
            output::tell(&message);
        }
        bar.set_message(message);
    }
}

impl FilterFlags {
    fn narrow<Q>(&self, request: Request<Q>) -> Request<Q> {
        let Self { scope, path, session, role, period: Period { since, until }, .. } = self;
        let (scope, prefix) = (scope.or(path.as_ref().map(|_| Scope::Notes)), path.clone().unwrap_or_default());
        let filter = Filter { scope, prefix, session: session.clone(), role: None, since: *since, until: *until };
        request.filter(filter).roles(role.iter().copied())
    }

    async fn show(&self, app: &App, search: &Search, found: Found) -> Outcome {
        let Found { hits, warnings, .. } = found;
        warnings.iter().for_each(output::warn);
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
            rows.push(HitWithContext { hit, context });
        }
        if rows.is_empty() && !app.json {
            output::tell("Nothing matches.");
        }
        app.show(&rows, |out| {
            for HitWithContext { hit, context } in &rows {
                for shown in if context.is_empty() { std::slice::from_ref(hit) } else { context } {
                    let style = if shown.address == hit.address || context.len() == 1 { STRONG } else { FAINT };
                    write!(out, "{style}{}{style:#}", clean_line(&shown.address))?;
                    if let Address::Event { role, name, time, .. } = &shown.address {
                        let name = name.iter().map(|name| format!(" {}", clean_line(name)));
                        let details: String = name.chain(time.map(|time| format!(" {}", minute(time)))).collect();
                        write!(out, " {FAINT}{role}{details}{FAINT:#}")?;
                    }
                    if let Some(details) = &shown.details {
                        write!(out, " {FAINT}({}){FAINT:#}", clean_line(details))?;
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
