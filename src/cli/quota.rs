//! `store usage` and `store quota`.

use dreamstore::{NamedStore, Quota, Store, StoreExt, StoreUsage};

use crate::{
    app::{App, Outcome},
    output::FAINT,
};

#[derive(clap::Args)]
#[command(
    after_help = "A size is a number of bytes, or has a unit such as 500kB, 10MB or 1GiB. `none` removes a limit. \
    Deleting, erasing and pruning always work.\n\nExample:\n  dreamstore store quota ada --note-bytes 1MB --transcript-bytes 100MB"
)]
pub struct SetQuota {
    store: String,
    /// The number of current notes
    #[arg(long, value_name = "N", value_parser = limit)]
    notes: Option<Limit>,
    /// The size of the current notes
    #[arg(long, value_name = "SIZE", value_parser = limit)]
    note_bytes: Option<Limit>,
    /// The size of the current notes and all their past versions
    #[arg(long, value_name = "SIZE", value_parser = limit)]
    note_and_history_bytes: Option<Limit>,
    /// The size of the transcripts
    #[arg(long, value_name = "SIZE", value_parser = limit)]
    transcript_bytes: Option<Limit>,
}

/// `None` is no limit.
#[derive(Clone, Copy)]
struct Limit(Option<u64>);

fn limit(text: &str) -> Result<Limit, &'static str> {
    const ADVICE: &str = "write a whole number, a size such as 10MB, or none";
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let factor = match unit.trim_start() {
        "none" if number.is_empty() => return Ok(Limit(None)),
        "" | "b" => 1,
        "k" | "kb" => 1000,
        "m" | "mb" => 1_000_000,
        "g" | "gb" => 1_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        _ => return Err(ADVICE),
    };
    number.parse::<u64>().ok().and_then(|number| number.checked_mul(factor)).map(Some).map(Limit).ok_or(ADVICE)
}

impl SetQuota {
    pub async fn run(self, app: &App) -> Outcome {
        let given = [self.notes, self.note_bytes, self.note_and_history_bytes, self.transcript_bytes];
        if given.iter().all(Option::is_none) {
            return show(app, &app.reader(&self.store).await?).await;
        }
        let store = app.writer(&self.store).await?;
        let set = |Quota { notes, note_bytes, note_and_history_bytes, transcript_bytes, .. }: &mut Quota| {
            for (limit, given) in [notes, note_bytes, note_and_history_bytes, transcript_bytes].into_iter().zip(given) {
                *limit = given.map_or(*limit, |Limit(new)| new);
            }
        };
        store.configure(|settings| set(&mut settings.quota)).await?;
        show(app, &store).await
    }
}

pub async fn show(app: &App, store: &NamedStore) -> Outcome {
    #[derive(serde::Serialize)]
    struct Shown {
        #[serde(flatten)]
        usage: StoreUsage,
        total_bytes: u64,
        quota: Quota,
    }
    let (usage, quota) = (store.usage().await?, store.status().await?.settings.quota);
    let rows = [
        ("notes", usage.notes, quota.notes),
        ("note bytes", usage.note_bytes, quota.note_bytes),
        ("note and history bytes", usage.note_bytes + usage.history_bytes, quota.note_and_history_bytes),
        ("transcript bytes", usage.transcript_bytes, quota.transcript_bytes),
        ("other record bytes", usage.record_bytes, None),
        ("total bytes", usage.total_bytes(), None),
    ];
    app.show(&Shown { usage, total_bytes: usage.total_bytes(), quota }, |out| {
        rows.into_iter().try_for_each(|(label, used, limit)| {
            let limit = limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
            writeln!(out, "{FAINT}{label:<23}{FAINT:#}{used:>12}{limit}")
        })
    })
}
