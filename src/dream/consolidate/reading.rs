//! Asking a model what is worth remembering in a chunk.

use std::collections::BTreeSet;

use futures_util::{FutureExt, future::BoxFuture};

use super::{
    chunks::{self, Chunk, Entry},
    claims::{NEARBY, Reference, Refused},
    findings::Reading,
};
use crate::{
    Error, Result, StoreExt,
    dream::{
        Context,
        checks::Weight,
        context::{Question, spend, tokens},
        desk::one_line,
        index_path,
        words::{self, Words, clip},
    },
    links::FrontMatter,
    model::Model,
};

pub(super) struct Reader<'d> {
    context: &'d Context,
    model: &'d dyn Model,
    system: String,
    room: usize,
}

impl<'d> Reader<'d> {
    pub fn new(context: &'d Context, model: &'d dyn Model, prompt: &str) -> Result<Self> {
        let system = context.system(prompt);
        Ok(Self { context, model, room: context.room(&system)?, system })
    }

    /// The rest is for what memory already says.
    pub fn room_for_events(&self) -> usize {
        self.room - self.room / 8
    }

    /// `None` if the model's answers could not be used.
    pub async fn read(&self, number: usize, chunk: &Chunk) -> Result<Option<Reading>> {
        let whole = async {
            self.read_entries(format!("read/{number}-"), number, chunks::load(self.context, chunk).await?).await
        };
        self.context.once_some(&format!("read/{number}"), whole).await
    }

    /// Reads in halves whatever is too long for the window, or for one answer.
    fn read_entries(&self, key: String, number: usize, entries: Vec<Entry>) -> BoxFuture<'_, Result<Option<Reading>>> {
        async move {
            let cause = match self.ask(number, &entries).await {
                Err(Error::ContextWindow(cause)) => cause,
                answer => return answer,
            };
            let advice =
                "even for a few lines; set the window to the model's own, since a quarter of it is for the answer";
            let halves = chunks::halve(&entries).ok_or_else(|| Error::Model(format!("{cause}, {advice}")))?;
            let mut whole = Reading::default();
            for (half, side) in halves.into_iter().zip(['a', 'b']) {
                let key = format!("{key}{side}");
                let reading = self.context.once_some(&key, self.read_entries(key.clone(), number, half)).await?;
                let Some(reading) = reading else { return Ok(None) };
                whole.findings.extend(reading.findings);
                whole.held.extend(reading.held);
            }
            Ok(Some(whole))
        }
        .boxed()
    }

    async fn ask(&self, number: usize, entries: &[Entry]) -> Result<Option<Reading>> {
        let records = chunks::render(entries, |_| true);
        if records.is_empty() {
            return Ok(Some(Reading::default()));
        }
        let spare = self.room.checked_sub(tokens(&records) + 20).ok_or(Error::ContextWindow("one event".into()))?;
        let known = self.known(entries, spare.min(self.room / 8)).await?;
        let mut sessions: Vec<_> = entries.iter().map(|entry| entry.session.as_str()).collect();
        sessions.dedup();
        let about = format!("Read {} events of {}", entries.len(), sessions.join(", "));
        let material = |records: &str| format!("ALREADY IN MEMORY\n{known}\nRECORDS\n{records}");
        let question = |about, material| Question { model: self.model, about, system: &self.system, material };
        let reference = Reference::new(entries, &known);
        let first = |answer| std::future::ready(Ok((reference.check(self.context, number, answer), Vec::new())));
        let Some((mut reading, refused)) = self.context.ask_checked(question(about, material(&records)), first).await?
        else {
            return Ok(None);
        };
        if refused.is_empty() {
            return Ok(Some(reading));
        }
        // The repair is shown only the events around what failed, and not the whole chunk again.
        let cited: Vec<_> = refused.iter().flat_map(Refused::events).collect();
        let near = chunks::render(entries, |n| cited.iter().any(|cited| cited.abs_diff(n) <= NEARBY));
        let about = include_str!("again.md").replace("{refused}", &serde_json::json!(refused).to_string());
        let again = question(about.clone(), format!("{}\n{about}", material(&near)));
        match self.context.ask_checked(again, first).await {
            Ok(Some((repaired, _))) => {
                reading.findings.extend(repaired.findings);
                reading.held = repaired.held;
            }
            Ok(None) | Err(Error::ContextWindow(_)) => {}
            Err(error) => return Err(error),
        }
        Ok(Some(reading))
    }

    /// The lines of memory that share most with the events, so that the reader can see a contradiction.
    async fn known(&self, entries: &[Entry], mut allowance: usize) -> Result<String> {
        let said =
            entries.iter().filter(|entry| entry.weight != Weight::None).map(|entry| clip(&entry.event.text, 1500));
        let mut paths = vec![index_path()];
        // Each stretch of conversation has its own subjects.
        let said: Vec<_> = said.collect();
        for stretch in said.chunks(said.len().div_ceil(8).max(4)) {
            paths.extend(self.context.related_notes(&words::keywords(stretch, 24), 3).await?);
        }
        let (focus, mut seen, mut lines): (Words, _, _) = (said.iter().collect(), BTreeSet::new(), Vec::new());
        for path in paths.into_iter().filter(|path| seen.insert(path.clone())) {
            let Some(note) = self.context.draft().base().get(&path).await? else { continue };
            for line in FrontMatter::of(&note.text).body.lines().filter(|line| !words::is_structure(line)) {
                let claim = words::claim(line);
                let score = claim.covered_by(&focus) * claim.shared(&focus).min(6) as f32;
                lines.push((score, format!("{}\n", serde_json::json!(one_line(clip(line.trim(), 400))))));
            }
        }
        lines.sort_by(|a, b| b.0.total_cmp(&a.0));
        lines.retain(|(score, line)| *score > 0.0 && spend(&mut allowance, tokens(line)));
        let known: String = lines.into_iter().map(|(_, line)| line).collect();
        Ok(if known.is_empty() {
            "(nothing related)\n".into()
        } else {
            self.context.dreams.checker.secrets.mask(&known).into_owned()
        })
    }
}
