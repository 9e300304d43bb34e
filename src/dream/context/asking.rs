//! Calling a model within a job's limits, and having it repair what fails a check.

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::Context;
use crate::{
    Change, Content, Error, Result,
    dream::{jobs::ledger, words::clip},
    model::{Message, Model, Reply, Request, Stop, Usage},
    store::unique_id,
};

const MOST_REPAIRS: usize = 2;
/// What the list of faults in a repair turn may take.
const REPAIR_TOKENS: usize = 800;
/// This many unusable answers in a row mean that the model is not up to the work.
const MOST_FAILURES: usize = 4;
const MOST_REPLY_BYTES: usize = 256 << 10;

/// More tokens than most tokenizers make of `text`.
pub(in crate::dream) fn tokens(text: &str) -> usize {
    // In twelfths of a token: prose packs several letters into one, hashes and code do not.
    let cost = |byte: u8| match byte {
        b'a'..=b'z' | b' ' => 4,
        _ => 6,
    };
    text.bytes().map(cost).sum::<usize>().div_ceil(12)
}

/// Takes `cost` out of what is `left`, if that much is.
pub(in crate::dream) fn spend(left: &mut usize, cost: usize) -> bool {
    left.checked_sub(cost).map(|rest| *left = rest).is_some()
}

/// One model call, as a job's log keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exchange {
    /// When the answer came.
    pub time: Timestamp,
    /// What was asked. The notes and events shown are named and not copied, so forgetting one of
    /// them leaves no second copy here.
    pub asked: String,
    /// The answer.
    pub answer: String,
    /// What it cost.
    pub usage: Usage,
}

/// What this run has spent or set aside.
#[derive(Default)]
pub(super) struct Meter {
    calls: u64,
    tokens: u64,
    failures: usize,
}

/// A request whose answer is a JSON object.
pub(in crate::dream) struct Question<'q> {
    pub model: &'q dyn Model,
    /// For the log.
    pub about: String,
    pub system: &'q str,
    pub material: String,
}

impl Context {
    /// Calls `model` within the job's limits, counts the usage and logs the answer beside `about`.
    /// Fails with [`Error::Capped`] in place of a call that could pass a limit.
    pub async fn ask(&self, model: &dyn Model, about: &str, request: &Request) -> Result<Reply> {
        let lease = self.lease.as_ref().ok_or_else(|| Error::Invalid("an estimate cannot call a model".into()))?;
        let reserved = self.reserve(request)?;
        let reply = model.complete(request).await?;
        let usage = reply.usage;
        // A model that reports no usage is charged what was set aside.
        if usage.total() > 0 {
            let mut meter = self.meter.lock();
            meter.tokens = (meter.tokens - reserved).saturating_add(usage.total());
        }
        self.report(|progress| {
            progress.calls += 1;
            progress.usage += usage;
        });
        let mask = |text| self.dreams.checker.secrets.mask(clip(text, MOST_REPLY_BYTES)).into_owned();
        let exchange = Exchange { time: Timestamp::now(), asked: mask(about), answer: mask(&reply.text), usage };
        let path = ledger::log(&self.job.id)?.join(&format!("{}.json", unique_id("call")))?;
        lease.commit([Change::create(path, Content::json(&exchange)?)]).await?;
        Ok(reply)
    }

    fn reserve(&self, request: &Request) -> Result<u64> {
        let (limits, needed) = (self.limits(), size(request));
        if needed > limits.window as usize {
            return Err(Error::ContextWindow(format!("about {needed} tokens, in a window of {}", limits.window)));
        }
        let mut meter = self.meter.lock();
        if meter.calls >= limits.calls {
            return Err(Error::Capped(format!("{} model calls", limits.calls)));
        }
        if meter.tokens.saturating_add(needed as u64) > limits.tokens {
            return Err(Error::Capped(format!("{} tokens", limits.tokens)));
        }
        meter.calls += 1;
        meter.tokens += needed as u64;
        Ok(needed as u64)
    }

    /// The tokens of material that fit beside `system`, the answer and a repair turn.
    pub(in crate::dream) fn room(&self, system: &str) -> Result<usize> {
        let taken = self.limits().output_tokens() as usize + REPAIR_TOKENS + tokens(system);
        let room = (self.limits().window as usize).saturating_sub(taken);
        if room < 1500 {
            return Err(Error::Invalid(
                "the instructions leave no room in the window; shorten them or widen it".into(),
            ));
        }
        Ok(room)
    }

    /// `prompt` followed by the host's instructions, which are the same for every call.
    pub(in crate::dream) fn system(&self, prompt: &str) -> String {
        match self.instructions().trim() {
            "" => prompt.into(),
            purpose => format!("{prompt}\n# What this memory is for, in its owner's words\n\n{purpose}\n"),
        }
    }

    /// Asks until `check` finds no fault or the repairs run out, and gives what `check` made of the
    /// last answer that could be read; `None` if none could.
    ///
    /// Fails with [`Error::ContextWindow`] if the material or its answer is too long: split it.
    pub(in crate::dream) async fn ask_checked<A: DeserializeOwned, T, F>(
        &self,
        question: Question<'_>,
        check: impl Fn(A) -> F,
    ) -> Result<Option<T>>
    where
        F: Future<Output = Result<(T, Vec<String>)>>,
    {
        let Question { model, mut about, system, material } = question;
        let mut request = Request::new(system, &material, self.limits().output_tokens());
        let mut best = None;
        for _ in 0..=MOST_REPAIRS {
            let reply = self.ask(model, &about, &request).await?;
            let cut = match reply.stop {
                _ if reply.text.len() > MOST_REPLY_BYTES => Some("the answer was cut short at its limit of 256 KiB"),
                Stop::CutShort => Some("the answer was cut short"),
                _ => None,
            };
            let faults = match (reply.stop, first_object(clip(&reply.text, MOST_REPLY_BYTES))) {
                (Stop::Refused, _) => break,
                (_, Err(_)) if let (Some(cut), None) = (cut, &best) => {
                    self.count_failure(Some(cut))?;
                    return Err(Error::ContextWindow(cut.into()));
                }
                (_, Err(error)) => vec![format!("The answer is not the JSON object that was asked for: {error}")],
                (_, Ok(answer)) => {
                    let (checked, faults) = check(answer).await?;
                    best = Some(checked);
                    faults
                }
            };
            if faults.is_empty() {
                break;
            }
            let faults: String =
                faults.iter().map(|fault| format!("- {}\n", clip(fault, 400).replace('\n', " "))).collect();
            about = include_str!("repair.md").replace("{faults}", clip(&faults, 2 * REPAIR_TOKENS - 400));
            request.messages.extend([Message::Assistant(reply), Message::User(about.clone())]);
            if size(&request) > self.limits().window as usize {
                request.messages = vec![Message::User(format!("{material}\n\n{about}"))];
            }
        }
        self.count_failure(best.is_none().then_some("the answer was not what was asked for")).map(|()| best)
    }

    fn count_failure(&self, failure: Option<&str>) -> Result<()> {
        let mut meter = self.meter.lock();
        meter.failures = if failure.is_some() { meter.failures + 1 } else { 0 };
        // Halving a chunk that is cut short can fail a few times before it succeeds.
        if let Some(last) = failure.filter(|_| meter.failures >= MOST_FAILURES + self.limits().parallel) {
            return Err(Error::Model(format!(
                "its answers cannot be used ({last}); try a more capable model, or a wider window"
            )));
        }
        Ok(())
    }
}

fn size(request: &Request) -> usize {
    let turns: usize = request.messages.iter().map(|message| tokens(message.text())).sum();
    tokens(&request.system) + turns + request.max_output_tokens as usize
}

/// The first JSON object of the right shape, whatever prose or fence is around it.
pub(crate) fn first_object<A: DeserializeOwned>(answer: &str) -> Result<A, String> {
    let parse = |start: usize| A::deserialize(&mut serde_json::Deserializer::from_str(&answer[start..]));
    let mut attempts = answer.match_indices('{').take(8).map(|(start, _)| parse(start));
    let first = attempts.next().ok_or("it holds no JSON")?;
    first.or_else(|error| attempts.find_map(Result::ok).ok_or(error.to_string()))
}
