//! Showing dreams to the person who reviews them.

use std::{
    collections::{BTreeMap, HashSet},
    io::{self, Write},
};

use dreamstore::dream::{
    Action, Check, Dreams, Exchange, FileChange, Job, JobStatus, Loss, Progress, Proposal, ProposedChange, Review,
    State,
};
use indicatif::ProgressBar;
use serde_json::json;

use crate::{
    app::{App, Outcome},
    output::{BAD, FAINT, GOOD, NOTICE, STRONG, clean, clean_line, is_shell_word, minute},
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
        (Some(Review::Open), Some(summary), ..) if job.waiting > 0 => {
            writeln!(out, ", open ({} to review): {summary}", job.waiting)
        }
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
    if let Some(proposal @ Proposal { changes, forgotten, files, held, remarks, .. }) = &proposal {
        let checks: Vec<_> =
            proposal.checks().iter().map(|(check, held)| json!({ "check": check, "passed": *held == 0 })).collect();
        (shown["files"], shown["held"], shown["remarks"]) = (json!(files), json!(held), json!(remarks));
        (shown["changes"], shown["forgotten"]) = (json!(changes), json!(forgotten));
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
        let store = if is_shell_word(store) { store } else { "STORE" };
        let command =
            |verb: &str, flags: &str| format!("{STRONG}dreamstore dream {verb} {store} {}{flags}{STRONG:#}", job.id);
        let waiting: Vec<_> = proposal.iter().flat_map(Proposal::waiting).collect();
        if matches!(job.status, JobStatus::Failed | JobStatus::Canceled) {
            writeln!(out, "Next: {}", command("resume", ""))?;
        } else if let Some(stuck) = waiting.iter().find(|change| matches!(change.state, State::Conflicts { .. })) {
            writeln!(out, "Next: {}", command("reject", &format!(" --change {}", stuck.number)))?;
        } else if waiting.iter().any(|change| change.state == State::Proposed) {
            writeln!(out, "Next: {}", command("apply", ""))?;
        }
        let is_usable = |change: &&&ProposedChange| match &change.hold {
            Some(hold) => !matches!(hold.check, Check::Form | Check::Pinned | Check::Secrets),
            None => change.state == State::Proposed,
        };
        match waiting.iter().filter(is_usable).min_by_key(|change| change.hold.is_none()).map(|change| change.number) {
            Some(number) => writeln!(
                out,
                "One at a time: {} or {STRONG}reject{STRONG:#}, with {STRONG}--reason{STRONG:#}",
                command("apply", &format!(" --change {number}"))
            ),
            None => Ok(()),
        }
    })
}

/// Where a proposal's changes stand after a decision.
pub async fn show_counts(app: &App, dreams: &Dreams, job: &Job) -> Outcome {
    let mut counts = BTreeMap::<_, usize>::new();
    for change in dreams.proposal(&job.id).await?.changes {
        *counts.entry(change.state.name()).or_default() += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(state, count)| format!("{count} {state}")).collect();
    app.show(job, |out| {
        headline(out, job)?;
        if counts.is_empty() { Ok(()) } else { writeln!(out, "Changes: {}", counts.join(", ")) }
    })
}

fn review(out: &mut dyn Write, proposal: &Proposal) -> io::Result<()> {
    let mut by_note: Vec<_> = proposal.changes.iter().collect();
    by_note.sort_by_key(|change| &change.path);
    for changes in by_note.chunk_by(|a, b| a.path == b.path) {
        writeln!(out, "{STRONG}{}{STRONG:#}", changes[0].path)?;
        changes.iter().try_for_each(|each| change(out, each))?;
        writeln!(out)?;
    }
    if !proposal.forgotten.is_empty() {
        writeln!(out, "{NOTICE}Forgotten with their source{NOTICE:#} {}", numbers(&proposal.forgotten))?;
    }
    proposal.remarks.iter().try_for_each(|remark| writeln!(out, "{NOTICE}Note{NOTICE:#} {}", clean_line(remark)))?;
    let mark = |(check, faults): (Check, usize)| match faults {
        0 => format!("{GOOD}✓{GOOD:#} {check}"),
        _ => format!("{BAD}✗ {check} ({faults}){BAD:#}"),
    };
    writeln!(out, "Checks: {}", proposal.checks().into_iter().map(mark).collect::<Vec<_>>().join("  "))
}

fn change(out: &mut dyn Write, change: &ProposedChange) -> io::Result<()> {
    let colour = match change.state {
        State::Proposed => NOTICE,
        State::Applied => GOOD,
        State::Held | State::Conflicts { .. } => BAD,
        _ => FAINT,
    };
    write!(out, "{STRONG}{:>4}{STRONG:#} {colour}{}{colour:#}", change.number, clean_line(&change.state))?;
    match (&change.action, &change.follows[..]) {
        (Action::Delete, _) => write!(out, "; deletes the note")?,
        (Action::MoveFrom(from), _) => write!(out, "; moves it from {from}")?,
        (Action::Edit, []) => {}
        (Action::Edit, leaders) => write!(out, " {FAINT}(goes with {}){FAINT:#}", numbers(leaders))?,
    }
    writeln!(out, "{}", if change.reworded.is_some() { " (reworded)" } else { "" })?;
    for (lines, sign, colour) in [(&change.removes[..], '-', BAD), (change.lines(), '+', GOOD)] {
        let mut shown = lines.iter().filter(|line| !line.trim().is_empty());
        shown.try_for_each(|line| writeln!(out, "     {colour}{sign} {}{colour:#}", clean_line(line)))?;
    }
    if let Some(hold) = change.hold.as_ref().filter(|hold| hold.check != Check::Refused) {
        writeln!(out, "     {BAD}{} check{BAD:#}: {}", hold.check, clean_line(&hold.reason))?;
    }
    if !change.reason.is_empty() && change.follows.is_empty() {
        writeln!(out, "     {NOTICE}why{NOTICE:#}   {}", clean_line(&change.reason))?;
    }
    let mut quoted = HashSet::new();
    // A quote of a removed line would repeat what is shown above.
    let from_elsewhere =
        change.evidence.iter().filter(|each| change.removes.iter().all(|line| line.trim() != each.quote));
    for each in from_elsewhere.filter(|each| change.follows.is_empty() && quoted.insert((&each.source, &each.quote))) {
        let doubt = if each.tool_output { ", tool output" } else { "" };
        let (quote, source) = (clean_line(&each.quote), clean_line(&each.source));
        writeln!(out, "     {NOTICE}quote{NOTICE:#} “{quote}” {FAINT}{source}{doubt}{FAINT:#}")?;
    }
    let items: Vec<_> = change.losses.iter().flat_map(|loss| &loss.items).map(String::as_str).collect();
    if items.is_empty() { Ok(()) } else { writeln!(out, "     {BAD}lost{BAD:#}  {}", clean_line(items.join(", "))) }
}

fn numbers(numbers: &[usize]) -> String {
    match numbers {
        [first, _, _, .., last] if last - first + 1 == numbers.len() => format!("{first} to {last}"),
        _ => numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(", "),
    }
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
        if exchanges.is_empty() {
            writeln!(out, "No model calls: it made none, or something that it read has been forgotten.")?;
        }
        exchanges.iter().try_for_each(|Exchange { time, asked, answer, usage, .. }| {
            writeln!(out, "{FAINT}{}, {} tokens{FAINT:#}", minute(*time), usage.total())?;
            writeln!(out, "{STRONG}{}{STRONG:#}\n{}\n", clean(asked.trim_end()), clean(answer.trim_end()))
        })
    })
}
