//! Showing dreams to the person who reviews them.

use std::io::{self, Write};

use dreamstore::dream::{Check, Dreams, Exchange, FileChange, Job, JobStatus, Loss, Progress, Proposal, Review};
use indicatif::ProgressBar;
use serde_json::json;

use crate::{
    app::{App, Outcome},
    output::{self, BAD, FAINT, GOOD, NOTICE, STRONG, clean, clean_line, minute},
};

pub fn progress(bar: ProgressBar) -> impl Fn(&Progress) + Send + Sync {
    move |Progress { stage, done, total, calls, usage, .. }| {
        let filled = (done * 20).checked_div(*total).unwrap_or(0);
        let gauge = "█".repeat(filled) + &"░".repeat(20 - filled);
        bar.set_message(format!("{gauge} {stage} {done}/{total}, {calls} calls, {} tokens", usage.total()));
    }
}

/// One job on one line.
pub fn headline(out: &mut dyn Write, job: &Job) -> io::Result<()> {
    let colour = if matches!(job.status, JobStatus::Failed | JobStatus::Canceled) { BAD } else { GOOD };
    write!(out, "{NOTICE}{}{NOTICE:#} {FAINT}{}{FAINT:#} {}", job.id, minute(job.created_at), clean_line(&job.dream))?;
    write!(out, " {colour}{}{colour:#}", job.status)?;
    match (job.review, job.summary, &job.error, &job.progress) {
        (Some(review), Some(summary), ..) => writeln!(out, ", {review}: {summary}"),
        (.., Some(failure), _) => writeln!(out, ": {}", clean_line(&failure.message)),
        (.., Progress { stage, done, total: total @ 1.., .. }) => {
            writeln!(out, ": {} {done}/{total}", clean_line(stage))
        }
        _ => writeln!(out),
    }
}

/// A job with its proposal, if it has one.
pub async fn show(app: &App, store: &str, dreams: &Dreams, job: &Job) -> Outcome {
    let proposal = if job.status == JobStatus::Completed { Some(dreams.proposal(&job.id).await?) } else { None };
    let mut shown = json!(job);
    shown["usage"] = json!(job.progress.usage);
    if let Some(proposal @ Proposal { files, held, remarks, .. }) = &proposal {
        let checks: Vec<_> =
            proposal.checks().iter().map(|(check, held)| json!({ "check": check, "passed": *held == 0 })).collect();
        (shown["files"], shown["held"], shown["remarks"]) = (json!(files), json!(held), json!(remarks));
        (shown["checks"], shown["diff"]) = (json!(checks), json!(proposal.diff()));
    }
    app.show(&shown, |out| {
        proposal.iter().try_for_each(|proposal| review(out, proposal))?;
        headline(out, job)?;
        let Progress { calls, usage, .. } = job.progress;
        if calls > 0 {
            let (written, cached) = (usage.output_tokens, usage.cache_read_input_tokens);
            writeln!(
                out,
                "{calls} model calls; {} tokens in ({cached} cached), {written} out",
                usage.total() - written
            )?;
        }
        let next = match job.status {
            JobStatus::Failed | JobStatus::Canceled => "resume",
            _ if job.review == Some(Review::Open) => "apply",
            _ => return Ok(()),
        };
        let store = if store.contains(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)) { "STORE" } else { store };
        writeln!(out, "Next: {STRONG}dreamstore dream {next} {store} {}{STRONG:#}", job.id)
    })
}

fn review(out: &mut dyn Write, proposal: &Proposal) -> io::Result<()> {
    for file in &proposal.files {
        output::diff(out, &file.diff().to_string())?;
        if !file.reason.is_empty() {
            writeln!(out, "  {NOTICE}why{NOTICE:#}   {}", clean_line(&file.reason))?;
        }
        let mut quoted = std::collections::HashSet::new();
        // What the note itself said is in the diff already.
        let from_elsewhere = file.evidence.iter().filter(|each| each.source.to_string() != file.path.as_str());
        for each in from_elsewhere.filter(|each| quoted.insert((&each.source, &each.quote))) {
            let doubt = if each.tool_output { ", tool output" } else { "" };
            let (quote, source) = (clean_line(&each.quote), clean_line(&each.source));
            writeln!(out, "  {NOTICE}quote{NOTICE:#} “{quote}” {FAINT}{source}{doubt}{FAINT:#}")?;
        }
        file.losses.iter().try_for_each(|loss| lost(out, loss))?;
        writeln!(out)?;
    }
    for (held, number) in proposal.held.iter().zip(1..) {
        let path = held.path.as_ref().map_or(String::new(), |path| format!(" from {path}"));
        writeln!(out, "{BAD}Held {number}{BAD:#}{path} ({} check): {}", held.check, clean_line(&held.reason))?;
        held.removes.iter().try_for_each(|line| writeln!(out, "  {FAINT}-{}{FAINT:#}", clean_line(line)))?;
        held.adds.iter().try_for_each(|line| writeln!(out, "  {FAINT}+{}{FAINT:#}", clean_line(line)))?;
        if held.check == Check::ToolOutput {
            writeln!(out, "  To let it in, apply with --accept {number}")?;
        }
    }
    proposal.remarks.iter().try_for_each(|remark| writeln!(out, "{NOTICE}Note{NOTICE:#} {}", clean_line(remark)))?;
    let mark = |(check, held): (Check, usize)| match held {
        0 => format!("{GOOD}✓{GOOD:#} {check}"),
        _ => format!("{BAD}✗ {check} ({held}){BAD:#}"),
    };
    writeln!(out, "Checks: {}", proposal.checks().into_iter().map(mark).collect::<Vec<_>>().join("  "))
}

fn lost(out: &mut dyn Write, Loss { line, items }: &Loss) -> io::Result<()> {
    let items = if items.is_empty() { String::new() } else { format!("{} in ", items.join(", ")) };
    writeln!(out, "  {BAD}lost{BAD:#}  {}“{}”", clean_line(items), clean_line(line))
}

pub fn losses(app: &App, changes: &[(String, FileChange)]) -> Outcome {
    let row = |(dream, file): &(String, FileChange)| json!({ "dream": dream, "path": file.path, "reason": file.reason, "losses": file.losses });
    app.show(&changes.iter().map(row).collect::<Vec<_>>(), |out| {
        changes.iter().try_for_each(|(dream, file)| {
            writeln!(out, "{NOTICE}{dream}{NOTICE:#} {STRONG}{}{STRONG:#}: {}", file.path, clean_line(&file.reason))?;
            file.losses.iter().try_for_each(|loss| lost(out, loss))
        })
    })
}

pub fn exchanges(app: &App, exchanges: &[Exchange]) -> Outcome {
    app.show(exchanges, |out| {
        exchanges.iter().try_for_each(|Exchange { time, asked, answer, usage, .. }| {
            writeln!(out, "{FAINT}{}, {} tokens{FAINT:#}", minute(*time), usage.total())?;
            writeln!(out, "{STRONG}{}{STRONG:#}\n{}\n", clean(asked.trim_end()), clean(answer.trim_end()))
        })
    })
}
