//! What `init` tells and asks the person.

use std::{
    fmt::Display,
    io::{self, Write},
};

use dreamstore::agents::{Agent, InstallPlan};

use crate::{
    app::{Failure, Outcome},
    output::{self, STRONG, clean_line},
};

pub struct Console {
    /// Every question gets its default.
    pub asks_nothing: bool,
    /// Standard output is kept for the JSON.
    pub json: bool,
}

impl Console {
    pub fn say(&self, line: impl Display) -> Outcome {
        match self.json {
            true => output::tell(line),
            false => writeln!(anstream::stdout(), "{line}")?,
        }
        Ok(())
    }

    pub fn show(&self, plans: &[(Agent, InstallPlan)]) -> Outcome {
        for (agent, plan) in plans {
            let state = if plan.edits.is_empty() { ": nothing to change" } else { "" };
            self.say(format_args!("{STRONG}{agent}{STRONG:#}{state}"))?;
            for edit in &plan.edits {
                self.say(format_args!("  {}", clean_line(edit.path.display())))?;
                edit.changes.iter().try_for_each(|change| self.say(format_args!("    {}", clean_line(change))))?;
            }
        }
        Ok(())
    }

    /// A question whose default is yes.
    pub fn agrees(&self, question: &str) -> Outcome<bool> {
        loop {
            match self.ask(&format!("{question} [Y/n]"))?.to_lowercase().as_str() {
                "" | "y" | "yes" => return Ok(true),
                "n" | "no" => return Ok(false),
                _ => output::tell("Answer y or n."),
            }
        }
    }

    /// The answer, which is empty for the default.
    pub fn ask(&self, question: &str) -> Outcome<String> {
        let mut answer = String::new();
        if !self.asks_nothing {
            write!(anstream::stderr(), "{STRONG}{question}{STRONG:#} ")?;
            if io::stdin().read_line(&mut answer)? == 0 {
                output::tell("");
                return Err(Failure::usage("nobody answered, so nothing was changed; add --yes to take every default"));
            }
        }
        Ok(answer.trim().into())
    }
}
