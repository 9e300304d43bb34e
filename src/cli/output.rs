//! Text for terminals.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anstyle::{AnsiColor, Style};
use dreamstore::Record;

use crate::failure::Outcome;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const NOTICE: Style = AnsiColor::Yellow.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// Escapes the characters in stored text that could control a terminal or reorder its text. Tabs and
/// line breaks stay.
pub fn clean(text: impl Display) -> String {
    let mut cleaned = String::new();
    for character in text.to_string().replace("\r\n", "\n").chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || character.is_control() && !matches!(character, '\n' | '\t') {
            cleaned.extend(character.escape_default());
        } else {
            cleaned.push(character);
        }
    }
    cleaned
}

/// Like [`clean`], on one line.
pub fn clean_line(text: impl Display) -> String {
    clean(text).replace(['\n', '\t'], " ")
}

/// Writes exact bytes to standard output.
pub fn raw(bytes: &[u8]) -> Outcome {
    let mut out = io::stdout().lock();
    out.write_all(bytes)?;
    Ok(out.flush()?)
}

/// Writes a line to standard error, where a failure has nowhere left to be reported.
pub fn tell(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// Writes a warning on one line to standard error.
pub fn warn(warning: impl Display) {
    tell(format_args!("{NOTICE}warning:{NOTICE:#} {}", clean_line(warning)));
}

/// Whether a suggested command can hold `word` without quotes.
pub fn is_shell_word(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

pub fn minute(time: jiff::Timestamp) -> impl Display {
    time.strftime("%Y-%m-%d %H:%M")
}

/// One version on one line.
pub fn version(out: &mut dyn Write, record: &Record) -> io::Result<()> {
    let path = record.path.as_ref().map_or("-", |path| path.as_str());
    write!(
        out,
        "{NOTICE}{}{NOTICE:#} {FAINT}@{} {}{FAINT:#}",
        record.id,
        record.position(),
        minute(record.created_at)
    )?;
    write!(out, " {:<8} {STRONG}{path}{STRONG:#} by {}", record.operation, clean_line(&record.created_by))?;
    if let Some(by) = &record.redacted_by {
        write!(out, " {BAD}(redacted by {}){BAD:#}", clean_line(by))?;
    }
    match &record.message {
        Some(message) => writeln!(out, ": {}", clean_line(message)),
        None => writeln!(out),
    }
}

/// A unified diff, coloured.
pub fn diff(out: &mut dyn Write, unified: &str) -> io::Result<()> {
    clean(unified).lines().try_for_each(|line| {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => STRONG,
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            [b'@', ..] => FAINT,
            _ => Style::new(),
        };
        writeln!(out, "{style}{line}{style:#}")
    })
}

/// Shows on a terminal that long work is under way, and disappears when dropped.
pub fn progress(doing: &'static str) -> indicatif::ProgressBar {
    let style = indicatif::ProgressStyle::with_template("{spinner} {prefix} {wide_msg} {elapsed}");
    let bar = indicatif::ProgressBar::new_spinner().with_prefix(doing).with_finish(indicatif::ProgressFinish::AndClear);
    bar.set_style(style.expect("a valid template"));
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
    }
    bar
}

/// A count of versions, with those that `log` does not show set apart.
pub fn version_count(all: u64, records: u64) -> String {
    match records {
        0 => format!("{all} versions of notes"),
        _ => format!("{} versions of notes and {records} of dreamstore's own records", all - records),
    }
}
