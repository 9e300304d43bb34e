//! Asking a model what is worth remembering in a chunk.

use futures_util::{FutureExt, future::BoxFuture};
use serde::Deserialize;

use super::{
    chunks::{self, Chunk},
    entry::{Entry, ends},
    evidence::{Claimed, Records, Refused},
    findings::Reading,
    known, records,
};
use crate::{
    Error, Result,
    dream::{
        Check, Context, Hold, ProposedChange,
        answer::{Index, list},
        context::Prompt,
        edits::FALLBACK_NOTE,
        index_path,
        lines::{Subject, one_line},
    },
    model::Model,
    text::tokens,
};

const MOST_FINDINGS: usize = 400;
const MOST_OPENED: usize = 5;

#[derive(Deserialize)]
struct FindingsAnswer {
    #[serde(deserialize_with = "list")]
    findings: Vec<Claimed>,
    /// The events that the model wants to see in full.
    #[serde(default, deserialize_with = "list")]
    open: Vec<Index>,
}

pub(super) struct Reader<'d> {
    pub prompt: Prompt<'d>,
}

impl<'d> Reader<'d> {
    pub async fn new(context: &'d Context, model: &'d dyn Model) -> Result<Self> {
        Ok(Self { prompt: context.prompt(model, include_str!("read.md"), include_str!("read.json")).await? })
    }

    /// The rest is for what memory already says.
    pub fn room_for_events(&self) -> usize {
        self.prompt.room - known::allowance(self.prompt.room) - 100
    }

    /// `None` if the model's answers could not be used.
    pub async fn read(&self, number: usize, chunk: &Chunk) -> Result<Option<Reading>> {
        let whole = async {
            self.read_entries(format!("read/{number}-"), number, chunks::load(self.prompt.context, chunk).await?).await
        };
        self.prompt.context.once_some(&format!("read/{number}"), whole).await
    }

    /// Reads in halves whatever is too long for the window, or for one answer.
    fn read_entries(&self, key: String, number: usize, entries: Vec<Entry>) -> BoxFuture<'_, Result<Option<Reading>>> {
        async move {
            let cause = match self.ask(number, &entries).await {
                Err(Error::ContextWindow(cause)) => cause,
                answer => return answer,
            };
            let advice =
                "even for a few lines; check that the window is the model's own, or raise the limit on a reply";
            let halves = chunks::halve(&entries).ok_or_else(|| Error::Model(format!("{cause}, {advice}")))?;
            let mut whole = Reading::default();
            for (half, side) in halves.into_iter().zip(['a', 'b']) {
                let key = format!("{key}{side}");
                let reading = self.prompt.context.once_some(&key, self.read_entries(key.clone(), number, half)).await?;
                let Some(reading) = reading else { return Ok(None) };
                whole.findings.extend(reading.findings);
                whole.held.extend(reading.held);
            }
            Ok(Some(whole))
        }
        .boxed()
    }

    async fn ask(&self, chunk: usize, entries: &[Entry]) -> Result<Option<Reading>> {
        let (context, shown) = (self.prompt.context, records::render(entries, |_| true));
        if shown.is_empty() {
            return Ok(Some(Reading::default()));
        }
        let spare =
            self.prompt.room.checked_sub(tokens(&shown) + 20).ok_or(Error::ContextWindow("one event".into()))?;
        let known = known::related(context, entries, spare.min(known::allowance(tokens(&shown)))).await?;
        let mut sessions: Vec<_> = entries.iter().map(|entry| entry.session.as_str()).collect();
        sessions.dedup();
        let about = format!("Read {} events of {}", entries.len(), sessions.join(", "));
        let mut conversation = self.prompt.start(about, material(&known, &shown));
        let Some(FindingsAnswer { findings, open }) = conversation.answer("findings").await? else { return Ok(None) };
        let (mut reading, records) = (Reading::default(), Records { entries, known: &known, chunk });
        let mut refused = self.check(&records, findings, &mut reading);
        let opened: Vec<_> =
            open.into_iter().map(|Index(at)| at).filter(|at| *at < entries.len()).take(MOST_OPENED).collect();
        if !(refused.is_empty() && opened.is_empty()) {
            let (before, again) = (reading.findings.len(), self.ask_again(entries, &refused, &opened).await?);
            let again = self.check(&records, again, &mut reading);
            let later: Vec<_> = reading.findings[before..]
                .iter()
                .map(|finding| &finding.fact)
                .chain(again.iter().map(|each| &each.claimed.fact))
                .map(|fact| Subject::of(fact))
                .collect();
            refused.retain(|first| {
                later.iter().all(|later| Subject::of_claim(&first.claimed.fact).covered_by(later) < 0.6)
            });
            refused.extend(again);
        }
        for each in refused {
            reading.held.push(self.held(each).await?);
        }
        Ok(Some(reading))
    }

    /// Adds the findings that the records bear out to `reading`, and gives the others.
    fn check(&self, records: &Records, claimed: Vec<Claimed>, reading: &mut Reading) -> Vec<Refused> {
        if claimed.len() > MOST_FINDINGS {
            self.prompt
                .context
                .remark(format!("An answer had {} findings; only the first {MOST_FINDINGS} were used", claimed.len()));
        }
        let mut refused = Vec::new();
        for claimed in claimed.into_iter().take(MOST_FINDINGS) {
            match records.check(claimed) {
                Ok(finding) => reading.findings.extend(finding),
                Err(each) => refused.push(*each),
            }
        }
        refused
    }

    /// Shows only the events that were opened and those on each side of what failed, and not the whole chunk again.
    async fn ask_again(&self, entries: &[Entry], refused: &[Refused], opened: &[usize]) -> Result<Vec<Claimed>> {
        let mut entries = entries.to_vec();
        for &at in opened {
            let other_half = (0..entries.len())
                .filter(|&other| entries[other].event.answers(&entries[at].event) && other > at)
                .min();
            for at in other_half.into_iter().chain([at]) {
                entries[at].shown = Some(ends(&entries[at].event.text, self.prompt.room / opened.len()));
            }
        }
        let shown: Vec<_> = (0..entries.len()).filter(|&at| entries[at].shown.is_some()).collect();
        let rank = |at: usize| shown.partition_point(|&other| other < at);
        let wanted: Vec<_> =
            refused.iter().flat_map(|each| each.claimed.events()).chain(opened.iter().copied()).map(rank).collect();
        let near = records::render(&entries, |at| wanted.iter().any(|wanted| wanted.abs_diff(rank(at)) <= 1));
        let faults: String = refused
            .iter()
            .map(|each| format!("{}\n", serde_json::json!({ "finding": each.claimed, "fault": each.fault })))
            .collect();
        let request = format!(
            "{}\n{}",
            material("(not shown again)\n", &near),
            include_str!("again.md").replace("{refused}", &faults)
        );
        let about = format!("Open {} events, and repair {} findings", opened.len(), refused.len());
        match self.prompt.start(about, request).answer("findings").await {
            Err(Error::ContextWindow(_)) => Ok(Vec::new()),
            answer => Ok(answer?.map_or(Vec::new(), |answer: FindingsAnswer| answer.findings)),
        }
    }

    /// A refused finding, as a line for the note that is nearest to it.
    async fn held(&self, Refused { claimed, fault, grounds }: Refused) -> Result<ProposedChange> {
        let (context, line) = (self.prompt.context, format!("- {}", one_line(claimed.fact.trim())));
        let nearest = context
            .related_notes(crate::text::clip(&claimed.fact, 800), 2)
            .await?
            .into_iter()
            .find(|path| *path != index_path());
        let evidence = grounds.iter().map(|ground| ground.for_line(&line).evidence).collect();
        let change = ProposedChange {
            adds: vec![line],
            evidence,
            ..ProposedChange::to(nearest.map_or_else(|| FALLBACK_NOTE.parse(), Ok)?)
        };
        Ok(change.held(Hold::fault(Check::Evidence, fault)))
    }
}

fn material(known: &str, records: &str) -> String {
    format!("ALREADY IN MEMORY\n{known}\nRECORDS\n{records}")
}
