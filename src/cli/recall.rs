//! `recall`.

use std::io::{self, IsTerminal};

use serde_json::json;

use crate::{
    app::{App, Outcome},
    output::{self, clean},
    session::SessionArgs,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dreamstore recall team 'how do we deploy?'\n  \
                        dreamstore recall team 'and the rollback?' --session s1 --tokens 500")]
pub struct Command {
    #[command(flatten)]
    args: SessionArgs,
    /// What the user said in this turn
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// The most that the block may take
    #[arg(long, value_name = "N", default_value_t = 2000)]
    tokens: usize,
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let recall = self.args.open(app, false).await?.recall(&self.text, self.tokens).await?;
        recall.warnings.iter().for_each(output::warn);
        if !app.json && !io::stdout().is_terminal() {
            return output::raw(recall.text.as_bytes());
        }
        let passages: Vec<_> = recall.passages.iter().map(|(_, hit)| hit).collect();
        app.show(&json!({ "text": recall.text, "passages": passages }), |out| write!(out, "{}", clean(&recall.text)))
    }
}
