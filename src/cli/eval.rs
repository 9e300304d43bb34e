//! `eval`.

use dreamstore::eval::{Condition, Evaluation, Row};

use crate::{
    app::{App, Outcome},
    models::ModelFlags,
    output::{self, STRONG},
};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  dreamstore eval --model openai:my-model --base-url http://localhost:8080/v1 --questions 12"
)]
pub struct Command {
    #[command(flatten)]
    models: ModelFlags,
    /// Questions for each condition
    #[arg(long, value_name = "N", default_value_t = 12)]
    questions: usize,
    /// Run only these conditions
    #[arg(long, value_delimiter = ',', value_name = "CONDITION")]
    only: Vec<Condition>,
    /// The same seed gives the same tasks
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let evaluation = Evaluation { model: self.models.required()?, questions: self.questions, seed: self.seed };
        let progress = output::progress("Evaluating");
        let rows = evaluation.run(if self.only.is_empty() { &Condition::ALL } else { &self.only }).await?;
        drop(progress);
        app.show(&rows, |out| {
            writeln!(
                out,
                "{STRONG}{:<30} {:>9} {:>6} {:>9} {:>10}{STRONG:#}",
                "Condition", "Score", "Stale", "Invented", "Tokens"
            )?;
            rows.iter().try_for_each(|Row { name, right, total, tokens, stale, invented, .. }| {
                let [stale, invented] =
                    [stale, invented].map(|count| count.map_or(String::new(), |count| count.to_string()));
                writeln!(out, "{name:<30} {:>9} {stale:>6} {invented:>9} {tokens:>10}", format!("{right}/{total}"))
            })
        })
    }
}
