//! `transcripts import`.

use std::{
    collections::HashSet,
    io::{self, Write},
    path::PathBuf,
};

use dreamstore::{
    Error, Project,
    transcript::{ImportOptions, Imported},
};

use crate::{
    app::{App, Outcome},
    output::{self, GOOD, NOTICE, clean_line},
};

/// How many skipped lines or files are named for people; `--json` has more.
const MOST_NAMED: usize = 10;

#[derive(clap::Args)]
pub struct Import {
    store: String,
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    paths: Vec<PathBuf>,
    /// Only the sessions that started in this directory, or anywhere in its git repository and worktrees
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// The person's name, for sessions whose logs give none
    #[arg(long, value_name = "NAME")]
    speaker: Option<String>,
    /// The folder of the notes that these sessions belong to, which dreams keep apart from the rest
    #[arg(long, value_name = "FOLDER")]
    within: Option<dreamstore::Prefix>,
}

impl Import {
    pub async fn run(self, app: &App) -> Outcome {
        let mut options = self.speaker.iter().fold(ImportOptions::default(), ImportOptions::speaker);
        if let Some(wanted) = self.project.as_ref().map(Project::of) {
            options = options.only(move |directory| {
                let project = Project::of(directory);
                // A repository that is gone, or on another machine, is known only by its path.
                project == wanted || !directory.exists() && project.root().starts_with(wanted.root())
            });
        }
        let transcripts = app.writer(&self.store).await?.transcripts().await?;
        let transcripts = self.within.iter().cloned().fold(transcripts, |all, folder| all.within(folder));
        let progress = output::progress("Importing");
        let report = transcripts.import_with(&self.paths, &options).await?;
        drop(progress);
        app.show(&report, |out| summary(out, &report))?;
        self.failure(&report).map_or(Ok(()), |cause| Err(Error::Invalid(cause).into()))
    }

    fn failure(&self, report: &Imported) -> Option<String> {
        // A folder may well hold other files; one that was asked for by name has to be a log.
        let was_named = |path: &str| self.paths.iter().any(|named| named.display().to_string() == path);
        if let Some(file) = report.skipped_files.iter().find(|file| report.files == 0 || was_named(&file.path)) {
            return Some(file.to_string());
        }
        (report.transcripts == 0).then(|| match &self.project {
            Some(project) if report.unselected > 0 => {
                format!("no session in these logs started in {}", project.display())
            }
            _ => "found no logs there; give a log, or a folder that holds some".into(),
        })
    }
}

fn summary(out: &mut dyn Write, report: &Imported) -> io::Result<()> {
    let Imported {
        files, transcripts, added, repeated, forgotten, unreadable_lines, huge_lines, unknown_lines, ..
    } = report;
    writeln!(
        out,
        "{GOOD}Added {added} events{GOOD:#} from {files} files of {transcripts} transcripts; {repeated} were already there."
    )?;
    if *forgotten > 0 {
        writeln!(out, "Left out {forgotten} events of forgotten transcripts.")?;
    }
    if report.unselected > 0 {
        writeln!(out, "Left out {} sessions of other projects, or of no known directory.", report.unselected)?;
    }
    if !report.skipped_lines.is_empty() {
        writeln!(
            out,
            "{NOTICE}Skipped lines:{NOTICE:#} {unreadable_lines} unreadable, {huge_lines} too large, {unknown_lines} of unknown types"
        )?;
        // Past the first few, only new reasons, so that every unknown type is named.
        let mut reasons = HashSet::new();
        let lines = report.skipped_lines.iter().enumerate();
        let lines = lines.filter(|(place, line)| reasons.insert(&line.reason) || *place < MOST_NAMED);
        lines.map(|(_, line)| line).try_for_each(|line| writeln!(out, "  {}", clean_line(line)))?;
    }
    if !report.skipped_files.is_empty() {
        writeln!(out, "{NOTICE}Skipped files:{NOTICE:#} {}", report.skipped_files.len())?;
        report.skipped_files.iter().take(MOST_NAMED).try_for_each(|file| writeln!(out, "  {}", clean_line(file)))?;
    }
    Ok(())
}
